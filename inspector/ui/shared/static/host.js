// Holds the viewer on a Streamlit page. The viewer steps by itself, and then tells the server which step it shows.
// The server moves it only with a new order, so a reply that comes late moves nothing.
import { Viewer } from "../../../render/viewer/static/viewer.js"

const LOWEST = 330 // pixels
const PHONE_WIDTH = 640

export default function ({ parentElement, data, setStateValue, setTriggerValue }) {
  const host = parentElement.querySelector(".si")
  host.state ??= { viewer: new Viewer(host.firstElementChild) }
  const { state } = host
  state.cleanUp?.() // Streamlit runs this function for each update, but cleans up only after the last
  /** @type {Viewer} */
  const viewer = state.viewer
  const options = JSON.parse(data.options)
  viewer.onSelect = (step) => {
    if (!data.reports) return
    writeAddress(step)
    setStateValue("picked", { step, time: Date.now() + Math.random() })
  }
  viewer.onAction = (name, value, step) => setTriggerValue("action", { name, value, step, time: Date.now() })

  // It fills the window, but for the room that the page needs below it.
  const resize = () => {
    let top = 0
    for (let box = host; box; box = box.offsetParent) top += box.offsetTop
    const above = top < innerHeight / 2 ? top : innerHeight / 3 // further down, it takes two thirds of the window
    const lowest = innerWidth < PHONE_WIDTH ? innerHeight : LOWEST // on a phone, the page scrolls to it
    host.style.height = options.isUnfolded ? "" : `${Math.max(lowest, innerHeight - above - data.roomBelow)}px`
  }
  resize()
  const observer = new ResizeObserver(resize)
  observer.observe(host.closest(".st-key-page") ?? document.body)
  addEventListener("resize", resize)

  // In place of the present entry, so that Back leaves the thread with one press.
  function writeAddress(step) {
    const address = new URL(location.href)
    const named = address.searchParams.get("thread") ?? address.searchParams.get("view")
    if (named === null || named !== (options.addressed ?? viewer.thread.id)) return // the server is about to write it
    address.searchParams.set("checkpoint", step)
    history.replaceState(history.state, "", address)
  }

  let retry
  function update() {
    if (viewer.isPressed()) {
      retry = setTimeout(update, 50)
      return
    }
    const hasNewRecords = state.records !== data.records
    const thread = hasNewRecords ? JSON.parse(data.records) : viewer.thread
    const isOrdered = data.order !== state.order || thread.id !== viewer.thread.id || (hasNewRecords && !data.reports)
    Object.assign(state, { records: data.records, order: data.order })
    viewer.show(thread, options, isOrdered ? data.selected : null)
    if (data.reports && viewer.step) writeAddress(viewer.step.id)
  }

  state.cleanUp = () => {
    clearTimeout(retry)
    observer.disconnect()
    removeEventListener("resize", resize)
  }
  update()
  return state.cleanUp
}
