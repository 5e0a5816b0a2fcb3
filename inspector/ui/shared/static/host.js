// Holds the viewer on a Streamlit page. The viewer steps by itself, and then tells the server which step it shows.
import { createViewer } from "../../../render/viewer/static/viewer.js"

const LOWEST = 330 // pixels

export default function ({ parentElement, data, setStateValue, setTriggerValue }) {
  const host = parentElement.querySelector(".si")
  host.state ??= { viewer: createViewer(host.firstElementChild) }
  const { state } = host
  const { viewer } = state
  if (state.records !== data.records) {
    const thread = JSON.parse(data.records)
    if (!data.reports || thread.id !== state.thread?.id) state.pickedAt = null
    Object.assign(state, { records: data.records, thread })
  }
  viewer.onSelect = (step) => {
    state.pickedAt = Date.now() + Math.random()
    if (data.reports) setStateValue("picked", { step, time: state.pickedAt })
  }
  viewer.onAction = (name, value, step) => setTriggerValue("action", { name, value, step, time: Date.now() })

  // It fills the window, but for the room that the page needs below it.
  const resize = () => {
    let top = 0
    for (let box = host; box; box = box.offsetParent) top += box.offsetTop
    const above = top < innerHeight / 2 ? top : innerHeight / 3 // further down, it takes two thirds of the window
    host.style.height = `${Math.max(LOWEST, innerHeight - above - data.roomBelow)}px`
  }
  resize()
  const observer = new ResizeObserver(resize)
  observer.observe(host.closest(".st-key-page") ?? document.body)
  addEventListener("resize", resize)

  const isServerBehind = state.pickedAt && data.answered !== state.pickedAt
  viewer.show(state.thread, isServerBehind ? viewer.step.id : data.selected, JSON.parse(data.options))
  return () => {
    observer.disconnect()
    removeEventListener("resize", resize)
  }
}
