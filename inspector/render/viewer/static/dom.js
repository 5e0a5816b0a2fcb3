// Builds elements. Text always goes in as text, never as markup.

const ROW_EMS = 1.72 // as in viewer.css

// el("button.link", { title: "…", onclick }, "words", child). False and null children are skipped.
export function el(selector, ...parts) {
  const [tag, ...classes] = selector.split(".")
  const element = document.createElement(tag || "div")
  element.className = classes.filter(Boolean).join(" ")
  if (tag === "button") element.type = "button"
  for (const part of parts.flat(2)) {
    if (typeof part === "string" || part instanceof Node) element.append(part)
    else if (part) setAttributes(element, part)
  }
  return element
}

function setAttributes(element, attributes) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element[name] = value
    else if (value !== false && value != null) element.setAttribute(name, value)
  }
}

export const figure = new Intl.NumberFormat("en-US").format

export function counted(number, noun) {
  return `${figure(number)} ${noun}${number === 1 ? "" : "s"}`
}

// [[0, 2], [5, 6]] is 0, 1, 5.
export function expand(ranges = []) {
  return ranges.flatMap(([start, stop]) => Array.from({ length: stop - start }, (_, i) => start + i))
}

export function link(words, onclick, attributes = {}) {
  return el("button.link", { onclick, "data-key": words, ...attributes }, words)
}

// Replaces an element's children, and keeps the keyboard, and any typed text, in the control with the same data-key.
export function refill(element, ...children) {
  const focused = element.querySelector(":focus")
  element.replaceChildren(...children.flat(2).filter(Boolean))
  const twin = focused?.dataset.key && element.querySelector(`[data-key="${CSS.escape(focused.dataset.key)}"]`)
  if (!twin) return
  if (twin.matches("input")) twin.value = focused.value
  twin.focus({ preventScroll: true })
}

export function diffText(pieces) {
  const tags = { same: "span", added: "ins", dropped: "del" }
  return el(
    ".text",
    { dir: "auto" },
    pieces.map(([operation, text]) => [el(tags[operation], text), " "]),
  )
}

// Python makes this HTML, with raw HTML, images and links turned off.
export function markdown(html) {
  return Object.assign(el(".markdown", { dir: "auto" }), { innerHTML: html })
}

export function rowsThatFit(list) {
  return Math.floor(list.clientHeight / (Number.parseFloat(getComputedStyle(list).fontSize) * ROW_EMS))
}

export function scrollWithin(list, element) {
  const [outer, inner] = [list.getBoundingClientRect(), element.getBoundingClientRect()]
  const margin = Math.min(56, outer.height / 4)
  if (inner.bottom > outer.bottom - margin)
    list.scrollTop += Math.min(inner.bottom - outer.bottom + margin, inner.top - outer.top - margin)
  else if (inner.top < outer.top + margin) list.scrollTop += inner.top - outer.top - margin
}
