// Puts new HTML in place of the old, and keeps scrolling and focus where they belong. Joined to surface.js.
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
  if (state.paged) {
    // Reading goes on at the edge that was just crossed.
    const { list, back } = state.paged
    list.scrollTop = back ? list.scrollHeight : 0
    const row = list.querySelector(".row[aria-current]") ?? [...list.querySelectorAll(".row")].at(back ? -1 : 0)
    row?.removeAttribute("tabindex")
    row?.focus()
    state.paged = null
  }
  if (onRow) root.querySelector(`.${onRow}[aria-current]`)?.focus({ preventScroll: true })
}

function reveal(list, element) {
  const lowest = element.offsetTop + element.offsetHeight - list.clientHeight + 24
  list.scrollTop = Math.min(Math.max(list.scrollTop, lowest), element.offsetTop - 6)
}

// Changes only what differs. Laying all the panels out again would cost more than the rest of a click.
function patch(old, fresh) {
  const wanted = [...fresh.childNodes]
  // A long list slides by a few messages from step to step. The cards that stay are left where they are.
  const numberOf = (node) => node?.dataset?.number
  const staying = new Set(wanted.map(numberOf).filter(Boolean))
  const present = new Set([...old.childNodes].map(numberOf).filter(Boolean))
  wanted.forEach((node, index) => {
    const at = () => old.childNodes[index]
    if (present.has(numberOf(node))) while (at() && numberOf(at()) !== numberOf(node)) at().remove()
    const there = at()
    if (!there) old.append(node)
    else if (staying.has(numberOf(there)) && numberOf(there) !== numberOf(node)) there.before(node)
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
  while (old.childNodes.length > wanted.length) old.lastChild.remove()
}
