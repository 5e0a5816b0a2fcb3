// Shows HTML that the server rendered and escaped, and reports clicks on [data-action] elements back to it.
// A step that was drawn ahead is shown without waiting for the server, which then catches up.
const states = new WeakMap()
const PATIENCE = 5000 // milliseconds; after that a click counts as lost

export default function ({ parentElement, data, setTriggerValue }) {
  const root = parentElement.querySelector(".si")
  const state = states.get(root) ?? {}
  states.set(root, state)
  state.data = data

  const send = (element, value = element.dataset.value) => {
    const event = { action: element.dataset.action, value, time: Date.now() }
    const report = () => setTriggerValue("event", event)
    if (event.action !== "select") {
      // Edit or Remove means the step on the screen, so the server has to get there first.
      if (state.waiting) state.waiting.next = report
      else report()
    } else if (value !== state.waiting?.value) {
      const waiting = (state.waiting = { ...event, edition: data.edition })
      setTimeout(() => state.waiting === waiting && catchUp(root, state), PATIENCE)
      showAtOnce(root, state, element)
      holdOtherInput(root, state)
      requestAnimationFrame(() => setTimeout(report)) // Streamlit's own redraw would hold this frame up
    }
  }
  root.onclick = (event) => {
    if (event.target.matches(".skip")) return focusAfter(root)
    const button = event.target.closest("button[data-action]")
    if (!button) return
    send(button)
    if (button.matches(".pager")) state.paged = { list: button.parentElement, back: !button.previousElementSibling }
    // The link's step is shown in the panels at the top of the page.
    const headline = button.dataset.action === "finding" && document.querySelector(".headline")
    if (headline) {
      headline.scrollIntoView({ block: "end" })
      headline.focus({ preventScroll: true })
    }
  }
  root.onchange = (event) => event.target.dataset.action && send(event.target, event.target.value)
  root.onmouseover = root.onmouseleave = (event) => {
    const number = event.target.closest("[data-number]")?.dataset.number
    for (const card of root.querySelectorAll(".card[data-number]")) card.classList.toggle("twin", card.dataset.number === number)
  }

  document.removeEventListener("keydown", state.onKey)
  state.onKey = (event) => {
    const inTimeline = root.contains(event.target) && event.target.closest(".timeline")
    const move = { ArrowLeft: -1, ArrowRight: 1, ...(inTimeline && { ArrowUp: -1, ArrowDown: 1 }) }[event.key]
    const emptyChat = event.target.matches("[data-testid=stChatInputTextArea]") && !event.target.value
    const taken = event.target.closest("input, textarea, select, [role=slider], [role=tab], [role=radio], [role=radiogroup]")
    if (!move || event.altKey || event.metaKey || event.ctrlKey || (taken && !emptyChat)) return
    if (document.querySelector("[role=dialog]") || !(data.keys || inTimeline)) return
    const rows = [...root.querySelectorAll(".row")]
    const here = rows.indexOf(root.querySelector(".row[aria-current]") ?? event.target)
    const target = (here >= 0 && rows[here + move]) || root.querySelector(`[data-key=${move < 0 ? "back" : "forward"}]:enabled`)
    if (target || inTimeline) event.preventDefault()
    if (target) send(target)
  }
  document.addEventListener("keydown", state.onKey)

  // An answer to an earlier click is out of date on arrival.
  const { waiting } = state
  const sameEdition = waiting?.edition === data.edition
  if (!sameEdition || data.answered >= waiting.time) {
    catchUp(root, state)
    if (sameEdition) waiting.next?.()
  }
  return () => document.removeEventListener("keydown", state.onKey)
}

function catchUp(root, state) {
  state.waiting = null
  state.holding?.abort()
  if (state.html !== state.data.html) draw(root, state.data.html, state)
}

// Until the server has answered, the address names the old step, and any of Streamlit's controls would act on that.
// So a press on one is held back, and made again afterwards.
function holdOtherInput(root, state) {
  if (state.holding?.signal.aborted === false) return
  const { signal } = (state.holding = new AbortController())
  let again
  const hold = (event) => {
    if (!root.isConnected || event.target.closest(".si") || (event.type === "keydown" && event.key !== "Enter")) return
    event.stopImmediatePropagation()
    if (event.type !== "click" && event.type !== "keydown") return
    event.preventDefault()
    const control = event.target.closest("button, a, label")
    again = () => (control ? control.click() : event.target.dispatchEvent(new event.constructor(event.type, event)))
  }
  for (const type of ["pointerdown", "mousedown", "click", "keydown"]) window.addEventListener(type, hold, { capture: true, signal })
  signal.onabort = () => setTimeout(() => again?.())
}

function focusAfter(root) {
  const controls = [...document.querySelectorAll("button:enabled, textarea:enabled, input:enabled, [role=tab]")]
  controls.find((control) => root.compareDocumentPosition(control) === Node.DOCUMENT_POSITION_FOLLOWING && control.checkVisibility())?.focus()
}

function showAtOnce(root, state, element) {
  const { edition, boards, pieces } = globalThis.drawnAhead ?? {}
  const board = edition === state.data.edition && root.querySelector(".board") && boards[element.dataset.value]
  if (element.hasAttribute("aria-current")) return
  if (board) draw(root, board.map((number) => pieces[number]).join(""), state)
  else if (element.matches(".row")) {
    // Marked at least, so that a held arrow key goes on from here.
    root.querySelector(".row[aria-current]")?.removeAttribute("aria-current")
    element.setAttribute("aria-current", "step")
    state.html = null
  }
}
