// The Summary field and RemoveMessage panels.
import { counted, diffText, el, expand, link, markdown, refill, rowsThatFit } from "./dom.js"
import { chosenLines } from "./folding.js"
import { messageList, nameMessages, statusMark } from "./messages.js"

const FEWEST_LINES = 3
const UNFOLDED = 10

/** @param {View} view */
export function drawSummary(view) {
  const { step, call, options } = view
  const summary = view.thread.summaries[step.summary]
  const hasSwitch = options.summarySwitch != null && view.canEdit()
  const toggle =
    hasSwitch &&
    el(
      "button.switch",
      {
        role: "switch",
        "aria-checked": String(options.summarySwitch),
        "data-key": "switch",
        onclick: () => view.act("switch"),
      },
      el("i"),
      "Send the summary to the model",
    )
  const head = [
    el("header", el("h3", "Summary field")),
    toggle,
    hasSwitch &&
      el(".why", el("code", { title: "The answer node builds its input with this line" }, options.summaryLine)),
  ]
  if (!summary) {
    const words =
      Object.keys(view.thread.summaries).length || hasSwitch || step.isLoose
        ? "No summary at this step. "
        : "This thread has none."
    const next = view.neighbour(step, 1)
    const offer = next?.summary
      ? link(`Step ${next.label} has one`, () => view.select(next.id))
      : hasSwitch && link("Write one", () => view.act("edit_summary"))
    return refill(view.parts.summary, head, el("p.empty", words, offer))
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
      !step.isLoose &&
        el(
          "span",
          "Written at ",
          link(`step ${written.label}`, () => view.select(written.id)),
        ),
      view.canEdit() &&
        summary.isField &&
        link("Edit", () => view.act("edit_summary"), { "aria-label": "Edit the summary" }),
    ),
    el(
      ".body",
      { tabindex: 0 },
      summary.place && el("p.soft", summary.place),
      el(".card.summary", summaryText(view, summary)),
      summary.html &&
        link(view.opened.has("exact summary") ? "Formatted" : "Exact text", () => view.toggle("exact summary"), {
          "data-key": "exact summary",
        }),
      summary.previous &&
        el(
          "p.soft",
          isChanged
            ? [el("ins", "added"), " and ", el("del", "dropped"), ` since step ${summary.previous}`]
            : "Same sentences as before.",
        ),
      unread.length > 0 && [
        el("p.notice.warning", "Removed, but never read by the summarizer:"),
        messageList(view, unread, chosenLines(unread, view.call?.pointed ?? [], FEWEST_LINES + 1), "unread", "removed"),
      ],
    ),
  )
}

/** @param {View} view @param {SummaryRecord} summary */
function summaryText(view, summary) {
  const { text, html, pieces } = summary
  if (view.opened.has("exact summary")) return el("pre", { dir: "auto" }, text)
  if (pieces.length) return diffText(pieces)
  return html ? markdown(html) : el(".text", { dir: "auto" }, text)
}

/** @param {CallRecord} call */
function gotIt(call) {
  if (!call?.summary) return null
  const words = {
    sent: `this call ${call.isPreview ? "would get" : "got"} it`,
    unknown: "unknown whether this call got it",
    withheld: "not sent in this call",
  }
  return statusMark(call.summary, words[call.summary])
}

/** @param {View} view */
export function drawRemoval(view) {
  const removal = view.thread.removals[view.step.removal]
  const remove =
    view.canEdit() && el("button.button", { onclick: () => view.act("remove"), "data-key": "remove" }, "Remove…")
  const head = el("header", el("h3", "RemoveMessage"), removal && remove)
  if (view.step.isLoose) return refill(view.parts.removal, head, el("p.empty", "Removals show only in checkpoints."))
  if (!removal)
    return refill(
      view.parts.removal,
      head,
      el("p.empty", view.step.rows ? "Nothing was removed." : ""),
      remove && el(".body", remove),
    )
  const side = (name, { step, messages }) =>
    el("", el("b", name), ` step ${step}`, el("span.soft", ` · ${counted(messages, "message")}`))
  const body = el(".body", { tabindex: 0 })
  refill(
    view.parts.removal,
    head,
    el(".sides.pair", side("Earlier", removal.sides[0]), side("Latest", removal.sides[1])),
    body,
  )
  const removed = removal.runs.filter((run) => run.change === "removed")
  const listed = new Set(removed.flatMap((run) => expand(run.messages)))
  const gone = expand((view.call ?? view.step).gone)
  const wishes = [...new Set([view.call?.pointed ?? [], view.thread.marked, view.call?.statements ?? []].flat())]
  const fitting = view.options.isUnfolded ? UNFOLDED : rowsThatFit(body)
  const room = Math.max(fitting - (removal.runs.length - removed.length) - 1, FEWEST_LINES)
  const older = wishes.slice(0, room - 1).filter((index) => gone.includes(index) && !listed.has(index))
  const lines = Math.ceil((room - older.length) / Math.max(removed.length, 1))
  const { reason } = removed.find((run) => run.step) ?? {}
  refill(
    body,
    older.length > 0 &&
      el(".older", el("span.soft", "Removed before both:"), messageList(view, older, older, "older", "removed")),
    removal.runs.map((run) => (run.change === "removed" ? removedRun(view, run, wishes, lines) : otherRun(view, run))),
    reason?.text && el(".why", el("span.soft", reason.text), el("code", reason.line)),
  )
}

// The messages under Earlier face a gap under Latest.
/** @param {View} view @param {RangeRecord} run */
function removedRun(view, run, wishes, room) {
  const indexes = expand(run.messages)
  const step = view.stepWith(run.step)
  const by =
    step &&
    el(
      "span",
      "at ",
      link(`step ${step.label}`, () => view.select(step.id)),
      ` by ${run.by}.`,
    )
  return el(
    ".pair.run",
    el("", messageList(view, indexes, chosenLines(indexes, wishes, room), `run ${indexes[0]}`, "stored")),
    el(
      ".gap",
      statusMark("removed", `${nameMessages(view.thread, indexes)} removed`),
      " ",
      by,
      run.survives && el("span", ` Still in ${run.survives}.`),
    ),
  )
}

/** @param {View} view @param {RangeRecord} run */
function otherRun(view, run) {
  const name = nameMessages(view.thread, expand(run.messages))
  const side = (words) => el(`.message.${run.change}`, el("span.line", el("b", name), ` ${words}`))
  if (run.change === "new") return el(".pair.run", el(".nothing"), side("new"))
  return el(".pair.run", side(""), side(run.change))
}
