// The Summary field and RemoveMessage panels.
import { counted, diffText, el, expand, link, markdown, refill } from "./dom.js"
import { messageLine, nameMessages, openedMessage, statusMark } from "./messages.js"

const LISTED = 4

export function drawSummary(view) {
  const { step, call, options } = view
  const summary = view.thread.summaries[step.summary]
  const hasSwitch = options.summarySwitch != null && view.canEdit()
  const toggle = hasSwitch && el("button.switch", { role: "switch", "aria-checked": String(options.summarySwitch), "data-key": "switch", onclick: () => view.act("switch") }, el("i"), "Send the summary to the model")
  const head = [el("header", el("h3", "Summary field")), toggle, hasSwitch && el(".why", el("code", { title: "The answer node builds its input with this line" }, options.summaryLine))]
  if (!summary) {
    const words = Object.keys(view.thread.summaries).length || hasSwitch || step.isLoose ? "No summary at this step. " : "This thread has none."
    return refill(view.parts.summary, head, el("p.empty", words, hasSwitch && link("Write one", () => view.act("edit_summary"))))
  }
  const written = view.stepWith(step.summary)
  const isChanged = summary.pieces.some(([operation]) => operation !== "same")
  const unread = expand(summary.unread)
  refill(
    view.parts.summary,
    head,
    el(
      ".sub",
      !(call?.isSummarizer && written === step) && gotIt(call),
      !step.isLoose && el("span", "Written at ", link(`step ${written.label}`, () => view.select(written.id))),
      view.canEdit() && summary.isField && link("Edit", () => view.act("edit_summary"), { "aria-label": "Edit the summary" }),
    ),
    el(
      ".body",
      { tabindex: 0 },
      summary.place && el("p.soft", summary.place),
      el(".card.summary", summaryText(view, summary)),
      summary.html && link(view.opened.has("exact summary") ? "Formatted" : "Exact text", () => view.toggle("exact summary"), { "data-key": "exact summary" }),
      summary.previous && el("p.soft", isChanged ? [el("ins", "added"), " and ", el("del", "dropped"), ` since step ${summary.previous}`] : "Same sentences as before."),
      unread.length > 0 && [el("p.notice.warning", "Removed, but never read by the summarizer:"), messageList(view, unread, "unread")],
    ),
  )
}

function summaryText(view, { text, html, pieces }) {
  if (view.opened.has("exact summary")) return el("pre", { dir: "auto" }, text)
  if (pieces.length) return diffText(pieces)
  return html ? markdown(html) : el(".text", { dir: "auto" }, text)
}

function gotIt(call) {
  if (!call?.summary) return null
  const words = { sent: `this call ${call.isPreview ? "would get" : "got"} it`, unknown: "unknown whether this call got it", withheld: "not sent in this call" }
  return statusMark(call.summary, words[call.summary])
}

export function drawRemoval(view) {
  const removal = view.thread.removals[view.step.removal]
  const remove = view.canEdit() && el("button.button", { onclick: () => view.act("remove"), "data-key": "remove" }, "Remove…")
  const head = el("header", el("h3", "RemoveMessage"), removal && remove)
  if (view.step.isLoose) return refill(view.parts.removal, head, el("p.empty", "Removals show only in checkpoints."))
  if (!removal) return refill(view.parts.removal, head, el("p.empty", view.step.rows ? "Nothing was removed." : ""), remove && el(".body", remove))
  const side = (name, { step, messages }) => el("", el("b", name), ` step ${step}`, el("br"), counted(messages, "message"))
  const firstRemoved = removal.runs.find((run) => run.step)
  refill(
    view.parts.removal,
    head,
    el(".sides", side("Earlier", removal.sides[0]), el("span", "→"), side("Latest", removal.sides[1])),
    el(".body", { tabindex: 0 }, removal.runs.map((run) => removalRun(view, run, run === firstRemoved))),
  )
}

function removalRun(view, run, withReason) {
  const indexes = expand(run.messages)
  const name = nameMessages(view.thread, indexes)
  if (run.change !== "removed") {
    const words = { kept: "in both", edited: "in both, edited", new: "only in the latest" }
    return el(".run.soft", el("b", name), ` ${words[run.change]}`)
  }
  const step = view.stepWith(run.step)
  return el(
    ".run",
    el("", statusMark("removed", `${name} removed`), step && [" at ", link(`step ${step.label}`, () => view.select(step.id)), ` by ${run.by}.`], run.survives && ` Still in ${run.survives}.`),
    messageList(view, indexes, `run ${indexes[0]}`),
    withReason && run.reason?.text && el(".why", el("span.soft", run.reason.text), el("code", run.reason.line)),
  )
}

function messageList(view, indexes, name) {
  const isShown = (index, i) => i < LISTED - 1 || indexes.length <= LISTED || view.revealed.has(`${name} ${index}`) || view.pointerAt(index)
  const hidden = indexes.filter((index, i) => !isShown(index, i))
  const lines = indexes.filter(isShown).flatMap((index) => {
    const key = `${name} ${index}`
    const line = messageLine(view, index, { key, classes: "removed" })
    line.removeAttribute("tabindex")
    return [line, view.opened.has(key) && openedMessage(view, index, key)]
  })
  const onclick = () => view.reveal(hidden.slice(0, 100).map((index) => `${name} ${index}`))
  return el("", lines, hidden.length > 0 && el("button.fold", { onclick, "data-key": `more ${name}` }, `▸ ${hidden.length} more · show`))
}
