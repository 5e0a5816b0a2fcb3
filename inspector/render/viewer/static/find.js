// Finds text in every message and summary of the thread. Enter goes to the next match, and Shift+Enter to the one before.
import { el } from "./dom.js"

/** @param {View} view */
export function buildFind(view) {
  const status = el("span.soft", { role: "status" })
  let at = -1
  /** @type {(query: string) => { index?: number, stepId?: string }[]} */
  const matches = (query) => {
    const holds = (text) => text.toLowerCase().includes(query.toLowerCase())
    const messages = view.thread.messages.flatMap((message, index) =>
      holds(message.text) || message.calls?.flat().some(holds) ? [{ index }] : [],
    )
    const summaries = Object.entries(view.thread.summaries).filter(([, summary]) => holds(summary.text))
    return [...messages, ...summaries.map(([stepId]) => ({ stepId }))]
  }
  const oninput = ({ target }) => {
    at = -1
    const query = target.value.trim()
    const count = query ? matches(query).length : 0
    status.textContent = query && `${count} found${count ? " · press Enter" : ""}`
  }
  const onkeydown = ({ key, shiftKey, target }) => {
    const query = target.value.trim()
    const found = key === "Enter" && query ? matches(query) : []
    if (!found.length) return
    at = (shiftKey ? Math.max(at, 0) - 1 + found.length : at + 1) % found.length
    status.textContent = `${at + 1} of ${found.length}`
    if (found[at].stepId) view.select(found[at].stepId)
    else view.goToMessage(found[at].index, query)
  }
  return el(
    ".find",
    status,
    el("input", {
      type: "search",
      placeholder: "Find in the thread",
      "aria-label": "Find in the thread",
      oninput,
      onkeydown,
    }),
  )
}
