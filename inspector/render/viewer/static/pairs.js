// "Stored in state" and "Sent to the model" as one aligned list.
import { counted, el, expand, figure, link, refill, rowsThatFit, scrollWithin } from "./dom.js"
import { fateOf, flatten, fold } from "./folding.js"
import { partsBar } from "./input.js"
import {
  messageLine,
  messageList,
  nameMessages,
  oneLine,
  openedMessage,
  STATUS,
  statusMark,
  WRAPPED_LENGTH,
} from "./messages.js"

const FACING_A_GAP = ["withheld", "pasted", "unknown"]
const ROOMY_ROWS = 1.6 // the height of a message whose text takes two lines
const NAME_LENGTH = 13
const UNFOLDED_AT_ONCE = 100
const RECORDER_HINT = 'from inspector import Recorder\nconfig["callbacks"] = [Recorder("calls.jsonl")]'

/** @param {View} view */
export function drawPairs(view, scrolls) {
  const { head, list, foot } = view.parts
  refill(head, view.shows("stored") && storedHead(view), view.shows("sent") && sentHead(view))
  refill(foot, notices(view), view.shows("sent") && view.options.reply !== false && !view.live && reply(view))
  const capacity = view.options.isUnfolded ? UNFOLDED_AT_ONCE : rowsThatFit(list)
  const fields = view.shows("stored") ? (view.step.fields ?? []).map(fieldLine) : []
  const rows = flatten((view.call ?? view.step).rows ?? [])
  const isFound = (row) => view.found != null && [row.stored, row.sent].includes(view.found)
  const found = view.opensFound && rows.find(isFound)
  if (found) view.opened.add(found.key)
  const shown = rows.filter((row) => isShown(view, row))
  const gone = noLongerStored(view)
  const room = capacity - fields.length - extraRows(view, shown) - gone.length
  const statements = view.shows("stored") ? (view.call?.statements ?? []).filter((index) => !view.pointerAt(index)) : []
  const items = fold(shown, room, pinner(view, shown), (row) => view.revealed.has(row.key) || isFound(row), statements)
  list.classList.toggle("roomy", !view.options.isUnfolded && ROOMY_ROWS * shown.length <= room)
  const content = [...gone, ...blocks(view, items), ...fields]
  refill(
    list,
    el(".rows", content.length ? content : emptyList(view)),
    view.live && liveRows(view.live),
    !view.call && view.shows("sent") && noCall(view),
  )
  list.querySelector(".message")?.removeAttribute("tabindex")
  if (found) scrollWithin(list, list.querySelector(".opened mark") ?? list.querySelector(".found") ?? list)
  else if (scrolls && (view.live || !view.opened.size)) {
    list.scrollTop = list.scrollHeight
    const pointed = !view.live && (list.querySelector(".told-of") ?? list.querySelector(".pointed"))
    if (pointed) scrollWithin(list, pointed)
  }
}

function liveRows({ question, reply }) {
  return el(
    ".live",
    question && el("p.text", { dir: "auto" }, el("span.soft", "user "), el("b", question)),
    el("p.text", { dir: "auto" }, el("span.soft", "AI "), `${reply}…`),
  )
}

/** @param {View} view @param {Row} row */
function isShown(view, row) {
  if (!view.shows("stored")) return row.fate !== ""
  return view.shows("sent") || row.stored != null
}

// Removed messages belong in the RemoveMessage panel. Where there is none, those that are pointed at come first here.
/** @param {View} view */
function noLongerStored(view) {
  const gone = view.shows("stored") && !view.shows("removal") ? expand((view.call ?? view.step).gone) : []
  if (!gone.length) return []
  const words = statusMark("removed", `No longer stored: ${nameMessages(view.thread, gone)}`)
  const lines = messageList(
    view,
    gone,
    gone.filter((index) => view.pointerAt(index)),
    "gone",
    "removed",
    words,
  )
  return lines.map((line) => el(".pair", line))
}

// The summary's text is in its own panel, if that is on screen.
/** @param {View} view */
function isSummaryElsewhere(view) {
  return view.shows("summary") && Boolean(view.step.summary) && !view.call?.isSummarizer
}

// A summary can take more than one row, and so can a message that is pointed at.
/** @param {View} view @param {Row[]} rows */
function extraRows(view, rows) {
  const hasSummary = !isSummaryElsewhere(view) && rows.some((row) => row.fate === "summary")
  return rows.filter((row) => view.pointerAt(row.stored)).length + (hasSummary ? 2 : 0)
}

// What is pointed at, the first prompts, and the newest errors stay in sight.
/** @param {View} view @param {Row[]} rows */
function pinner(view, rows) {
  const errors = rows.filter((row) => view.thread.messages[row.stored ?? row.sent]?.failure).slice(-3)
  const pointed = rows.filter((row) => view.pointerAt(row.stored ?? row.sent) || view.call?.notes[row.sent])
  return (row, i) =>
    errors.includes(row) || pointed.includes(row) || (i < 3 && row.stored == null && row.fate !== "unmatched")
}

/** @param {View} view */
function blocks(view, items) {
  const drawn = []
  let gap = null // the block that is being filled
  let hasShownCode = false
  for (const item of items) {
    const fate = fateOf(item)
    if (FACING_A_GAP.includes(fate) && view.shows("sent")) {
      if (gap?.fate !== fate) {
        gap = {
          fate,
          left: el(".left"),
          right: el(`.gap.${fate}`),
          indexes: [],
          hasCode: fate === "withheld" && !hasShownCode,
        }
        hasShownCode ||= gap.hasCode
        drawn.push(el(".pair", gap.left, gap.right))
      }
      gap.indexes = gap.indexes.concat([item].flat().map((row) => row.stored))
      if (view.shows("stored") || view.pointerAt(item.stored))
        gap.left.append(Array.isArray(item) ? foldLine(view, item) : storedLine(view, item))
      refill(gap.right, gapWords(view, gap))
    } else {
      gap = null
      drawn.push(Array.isArray(item) ? foldLine(view, item) : el(".pair", storedSide(view, item), sentSide(view, item)))
    }
    if (view.opened.has(item.key)) {
      gap = null
      const canEdit = item.stored != null && item.change !== "removed"
      drawn.push(openedMessage(view, item.stored ?? item.sent, item.key, { twin: item.sent, canEdit }))
    }
  }
  return drawn
}

/** @param {View} view @param {Row} row */
function storedLine(view, row) {
  const tags = [FACING_A_GAP.includes(row.fate) && row.fate, row.change]
  return messageLine(view, row.stored, { key: row.key, classes: `left.${row.fate}.${row.change}`, tags })
}

/** @param {View} view @param {Row} row */
function storedSide(view, row) {
  if (!view.shows("stored")) return null
  return row.stored == null ? el(".nothing") : storedLine(view, row)
}

/** @param {View} view @param {Row} row */
function sentSide(view, row) {
  if (!view.shows("sent") || row.sent == null) return null
  const shown = { key: row.key, classes: `right.${row.fate}`, position: row.position, note: view.call.notes[row.sent] }
  if (row.fate === "summary" && isSummaryElsewhere(view)) {
    return messageLine(view, row.sent, { ...shown, classes: "right.summary.short", words: "Σ the summary field →" })
  }
  return messageLine(view, row.sent, { ...shown, tags: row.fate === "sent" ? [] : [row.fate] })
}

/** @param {View} view */
function gapWords(view, { fate, indexes, hasCode }) {
  const name = el("b", nameMessages(view.thread, indexes))
  if (fate === "pasted") return el("span", name, " pasted into a prompt that the node wrote")
  if (fate === "unknown") return el("span", name, ": the input does not settle whether it was sent")
  const { text, line } = view.call.gap
  return [
    el("span", name, ` ${text}`),
    hasCode && line && el("code", { title: "earlier is the history before the current question" }, line),
  ]
}

/** @param {View} view @param {Row[]} rows */
function foldLine(view, rows) {
  const counts = new Map()
  for (const { fate, change } of rows) counts.set(fate || change, (counts.get(fate || change) ?? 0) + 1)
  const told = [...counts]
    .filter(([status]) => STATUS[status])
    .map(([status, count]) => `${figure(count)} ${STATUS[status][1]}`)
  const onclick = () => view.reveal(rows.slice(-UNFOLDED_AT_ONCE).map((row) => row.key))
  const name = nameMessages(
    view.thread,
    rows.map((row) => row.stored ?? row.sent),
  )
  return el(
    "button.fold",
    { onclick, "data-key": "fold" },
    `▸ ${name} · ${told.join(", ") || counted(rows.length, "message")}`,
    el("span.hint", "· show"),
  )
}

function fieldLine([name, operation, value]) {
  return el(
    ".pair",
    el(
      ".message.left.field",
      { title: value },
      el("span.role", "field"),
      el("span.line", el("b", name), ` ${value}`),
      el("span.mark", operation),
    ),
  )
}

/** @param {View} view */
function emptyList(view) {
  if (!view.step.rows)
    return el(
      "p.empty",
      view.options.canLoad
        ? "Loading this part of the thread…"
        : "This step's messages were left out, because the thread is very long.",
    )
  return el(
    "p.empty",
    view.step.count === null
      ? "This checkpoint cannot be read. The others are not affected."
      : "No messages at this step.",
  )
}

/** @param {View} view */
function noCall(view) {
  if (!view.step.rows) return null
  if (!view.thread.chart.length && !view.options.editable) {
    return el(
      ".no-call",
      el(
        "p",
        el("b", "Not recorded. "),
        "Checkpoints hold the state, not what a node sent. To see the real input, add two lines to your app.",
      ),
      el("pre", RECORDER_HINT),
    )
  }
  const nearest = view.nearestCall()
  return el(
    ".no-call",
    el("p", "No model call at this step."),
    nearest && link(`Go to the call at step ${nearest.label}`, () => view.select(nearest.id)),
  )
}

/** @param {View} view */
function storedHead(view) {
  const { step, call } = view
  return el(
    "",
    el("header", el("h3", "Stored in state"), el("span.figure", storedCount(step, call))),
    step.rebuilt &&
      el(
        ".sub",
        el(
          "span.chip",
          { title: "DeltaChannel stores changes, not values. They were replayed with the usual reducer." },
          `rebuilt from writes: ${step.rebuilt.join(", ")}`,
        ),
      ),
    call && largestLine(view),
  )
}

/** @param {StepRecord} step @param {CallRecord} call */
function storedCount(step, call) {
  const size = call?.stored ?? step.count
  if (size == null) return "unknown"
  if (step.count === null || size === step.count) return counted(size, "message")
  return `${counted(size, "message")} · ${figure(step.count)} after ${call.isSummarizer ? "this step" : "the reply"}`
}

/** @param {View} view */
function largestLine(view) {
  const largest = view.call.largest.filter((index) => view.thread.messages[index].tokens >= 100)
  const linkTo = (index) => {
    const { number, name, role, tokens } = view.thread.messages[index]
    const short = name?.length > NAME_LENGTH ? `${name.slice(0, NAME_LENGTH)}…` : name
    return link(`${number ? `#${number} ` : ""}${short ?? role} (${figure(tokens)})`, () => view.goToMessage(index))
  }
  return largest.length > 0 && el(".sub", "Largest sent:", largest.map(linkTo))
}

/** @param {View} view */
function sentHead(view) {
  const { step, call } = view
  const about = `A token is a piece of a word. Models count their input in tokens. This count is ${view.thread.counter}.`
  const tab = (other, i) =>
    el(
      "button.tab",
      { onclick: () => view.select(step.id, i), "aria-pressed": String(other === call), "data-key": `call ${i}` },
      `${i + 1}. ${other.title}${other.error ? " ✕" : ""}`,
    )
  return el(
    "",
    el(
      "header",
      el("h3", call?.isPreview ? "Would be sent" : "Sent to the model"),
      call &&
        el(
          "span.figure",
          `${counted(call.sent, "message")} · `,
          el("abbr", { title: about }, `≈ ${counted(call.tokens, "token")}`),
        ),
    ),
    step.calls?.length > 1 && el(".sub", "Calls at this step:", step.calls.map(tab)),
    call && partsBar(view.thread, call),
  )
}

/** @param {View} view */
function notices(view) {
  const { step, call } = view
  if (view.isRetrying(step)) return []
  const trouble = (step.trouble ?? []).filter(
    ([severity]) => severity !== "info" && !(severity === "error" && call?.error),
  )
  const all = [
    ...trouble,
    ...(call?.warnings ?? []).map((text) => ["warning", text]),
    ...(call?.error ? [["error", call.error]] : []),
  ]
  return all.map(([severity, text]) =>
    el(`p.notice.${severity}`, { dir: "auto" }, text[0].toUpperCase() + text.slice(1)),
  )
}

/** @param {View} view */
function reply(view) {
  const { call } = view
  if (call?.reply == null) return null
  const isOpen = view.opened.has("reply")
  const who = `${call.isSummarizer ? "Summarizer's reply" : "Reply"}${call.model ? ` from ${call.model}` : ""}: `
  const line = el(
    "button.said",
    { onclick: () => view.toggle("reply"), "aria-expanded": String(isOpen), "data-key": "reply" },
    el("span.two-lines", el("span.soft", who), el("bdi", oneLine(view.thread.messages[call.reply], WRAPPED_LENGTH))),
  )
  const again =
    view.canEdit() &&
    view.options.canAskAgain &&
    call.canAskAgain &&
    link("Ask again", () => view.act("again"), { title: "On a new branch, with the present settings" })
  return el(
    ".reply",
    el(".first", line, call.usage && el("span.soft.usage", call.usage), again),
    isOpen && openedMessage(view, call.reply, "reply"),
  )
}
