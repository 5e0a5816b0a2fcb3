// Shows HTML that the server rendered and escaped, and reports clicks on [data-action] elements back to it.
const states = new WeakMap()

export default function ({ parentElement, data, setTriggerValue }) {
  const root = parentElement.querySelector(".si")
  const state = states.get(root) ?? {}
  states.set(root, state)

  const send = (element, value = element.dataset.value) => {
    if (element.matches(".row")) {
      // Marked at once, so that a held arrow key goes on from here and not from the last answer of the server.
      root.querySelector(".row[aria-current]")?.removeAttribute("aria-current")
      element.setAttribute("aria-current", "step")
      state.wanted = { value, at: Date.now() }
    }
    setTriggerValue("event", { action: element.dataset.action, value, nonce: Math.random() })
  }
  root.onclick = (event) => {
    const button = event.target.closest("button[data-action]")
    if (!button) return
    send(button)
    // The link's step is shown in the panels at the top of the page.
    if (button.dataset.action === "finding") document.querySelector(".headline")?.scrollIntoView({ block: "end" })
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
    const here = rows.findIndex((row) => row.hasAttribute("aria-current"))
    const target = (here >= 0 && rows[here + move]) || root.querySelector(`[data-key=${move < 0 ? "back" : "forward"}]:enabled`)
    if (!target || (here >= 0 && !target.matches(".row") && !root.querySelector(".timeline .pager"))) return
    event.preventDefault()
    send(target)
  }
  document.addEventListener("keydown", state.onKey)

  if (state.html !== data.html) draw(root, data.html, state)
  return () => document.removeEventListener("keydown", state.onKey)
}

function draw(root, html, state) {
  const stepOf = () => root.querySelector("[data-step]")?.dataset.step
  const [before, known] = [stepOf(), new Set(root.querySelectorAll("[data-scroll]"))]
  const onRow = root.contains(document.activeElement) && document.activeElement.closest(".row, .lane")?.classList[0]
  const fresh = document.createElement("template")
  fresh.innerHTML = state.html = html
  patch(root, fresh.content)

  for (const list of root.querySelectorAll("[data-scroll]")) {
    if (known.has(list) && before === stepOf()) continue
    if (list.dataset.start === "end") list.scrollTop = list.scrollHeight
    // What carries the point: the selected step, the summary, or the place where the history was cut.
    const pointed = ["[aria-current], .marked", ".card.summary", ".card.withheld:has(+ .sent)"].map((s) => list.querySelector(s)).find(Boolean)
    if (pointed) reveal(list, pointed)
  }
  const ahead = state.wanted && Date.now() - state.wanted.at < 400 && state.wanted.value !== stepOf()
  const wanted = ahead && [...root.querySelectorAll(".row")].find((row) => row.dataset.value === state.wanted.value)
  if (wanted) {
    root.querySelector(".row[aria-current]")?.removeAttribute("aria-current")
    wanted.setAttribute("aria-current", "step")
  }
  if (onRow) root.querySelector(`.${onRow}[aria-current]`)?.focus({ preventScroll: true })
}

function reveal(list, element) {
  const lowest = element.offsetTop + element.offsetHeight - list.clientHeight + 24
  list.scrollTop = Math.min(Math.max(list.scrollTop, lowest), element.offsetTop - 6)
}

// Changes only what differs. Laying all the panels out again would cost more than the server's whole answer.
function patch(old, fresh) {
  const wanted = [...fresh.childNodes]
  while (old.childNodes.length > wanted.length) old.lastChild.remove()
  wanted.forEach((node, index) => {
    const there = old.childNodes[index]
    if (!there) old.append(node)
    else if (there.isEqualNode(node)) return
    else if (there.nodeName !== node.nodeName || !(node instanceof Element)) there.replaceWith(node)
    else {
      for (const name of there.getAttributeNames()) if (!node.hasAttribute(name)) there.removeAttribute(name)
      for (const { name, value } of node.attributes) if (there.getAttribute(name) !== value) there.setAttribute(name, value)
      const value = node.value
      patch(there, node)
      if (there.matches("select, input")) there.value = value
    }
  })
}
