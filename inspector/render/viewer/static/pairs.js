// "Stored in state" and "Sent to the model" as one aligned list.
import { counted, el, expand, figure, link, refill, scrollWithin } from "./dom.js"
import { fateOf, flatten, fold } from "./folding.js"
import { partsBar } from "./input.js"
import { messageLine, nameMessages, oneLine, openedMessage, STATUS, statusMark, WRAPPED_LENGTH } from "./messages.js"

const FACING_A_GAP = ["withheld", "pasted", "unknown"]
const ROW_EMS = 1.72 // as in viewer.css
const NAME_LENGTH = 13
const PICTURE_ROWS = 16
const UNFOLDED_AT_ONCE = 100
const RECORDER_HINT = 'from inspector import Recorder\nconfig["callbacks"] = [Recorder("calls.jsonl")]'

export function drawPairs(view, isNewStep) {
  const { head, list, foot } = view.parts
  refill(head, view.shows("stored") && storedHead(view), view.shows("sent") && sentHead(view))
  refill(foot, notices(view), view.shows("sent") && view.options.reply !== false && !view.live && reply(view))
  const capacity = view.options.isPicture ? PICTURE_ROWS : Math.floor(list.clientHeight / (Number.parseFloat(getComputedStyle(list).fontSize) * ROW_EMS))
  const fields = view.shows("stored") ? (view.step.fields ?? []).map(fieldLine) : []
  const rows = flatten((view.call ?? view.step).rows ?? [])
  const seen = new Map()
  for (const row of rows) {
    const pair = `${row.stored}:${row.sent}` // a message can be in the list twice
    seen.set(pair, (seen.get(pair) ?? 0) + 1)
    row.key = `${pair}:${seen.get(pair)}`
  }
  const isFound = (row) => view.found != null && [row.stored, row.sent].includes(view.found)
  const found = view.opensFound && rows.find(isFound)
  if (found) view.opened.add(found.key)
  const shown = withRemoved(view, rows.filter((row) => isShown(view, row)))
  const room = capacity - fields.length - extraRows(view, shown)
  const statements = view.shows("stored") ? (view.call?.statements ?? []).filter((index) => !view.pointerAt(index)) : []
  const { items, wished } = fold(shown, room, pinner(view, shown), (row) => view.revealed.has(row.key) || isFound(row), statements)
  view.keptInSight = wished
  const content = [...blocks(view, items), ...fields]
  refill(list, el(".rows", content.length ? content : emptyList(view)), view.live && liveRows(view.live), !view.call && view.shows("sent") && noCall(view))
  list.querySelector(".message")?.removeAttribute("tabindex")
  if (found) scrollWithin(list, list.querySelector(".opened mark") ?? list.querySelector(".found") ?? list)
  else if (isNewStep && (view.live || !view.opened.size)) {
    list.scrollTop = list.scrollHeight
    const pointed = !view.live && list.querySelector(".pointed")
    if (pointed) scrollWithin(list, pointed)
  }
}

function liveRows({ question, reply }) {
  return el(".live", question && el("p.text", { dir: "auto" }, el("span.soft", "user "), el("b", question)), el("p.text", { dir: "auto" }, el("span.soft", "AI "), `${reply}…`))
}

function isShown(view, row) {
  if (!view.shows("stored")) return row.fate !== ""
  return view.shows("sent") || row.stored != null
}

// One row stands for all that was removed. It faces the summary, or else is in the place of the first such message.
function withRemoved(view, rows) {
  const numberOf = (index) => view.thread.messages[index]?.number
  const gone = expand((view.call ?? view.step).gone).sort((a, b) => numberOf(a) - numberOf(b))
  if (!gone.length || !view.shows("stored")) return rows
  const summary = rows.find((row) => row.fate === "summary" && row.stored == null)
  if (summary) return rows.map((row) => (row === summary ? { ...row, gone } : row))
  const later = rows.findIndex((row) => numberOf(row.stored) > numberOf(gone[0]))
  return rows.toSpliced(later < 0 ? rows.length : later, 0, { fate: "gone", gone, key: "gone", fromEnd: 0 })
}

// A summary takes more than one row, and so can a message that is pointed at.
function extraRows(view, rows) {
  const pointed = rows.flatMap((row) => row.gone ?? row.stored).filter((index) => view.pointerAt(index))
  return pointed.length + (rows.some((row) => row.fate === "summary") ? 2 : 0)
}

// What is pointed at, the first prompts, and the newest errors stay in sight.
function pinner(view, rows) {
  const errors = rows.filter((row) => view.thread.messages[row.stored ?? row.sent]?.failure).slice(-3)
  const pointed = rows.filter((row) => row.gone || view.pointerAt(row.stored ?? row.sent) || view.call?.notes[row.sent])
  return (row, i) => errors.includes(row) || pointed.includes(row) || (i < 3 && row.stored == null && row.fate !== "unmatched")
}

function blocks(view, items) {
  const drawn = []
  let gap = null // the block that is being filled
  let hasShownCode = false
  for (const item of items) {
    const fate = fateOf(item)
    if (FACING_A_GAP.includes(fate) && view.shows("sent")) {
      if (gap?.fate !== fate) {
        gap = { fate, left: el(".left"), right: el(`.gap.${fate}`), indexes: [], hasCode: fate === "withheld" && !hasShownCode }
        hasShownCode ||= gap.hasCode
        drawn.push(el(".pair", gap.left, gap.right))
      }
      gap.indexes = gap.indexes.concat([item].flat().map((row) => row.stored))
      if (view.shows("stored") || view.pointerAt(item.stored)) gap.left.append(Array.isArray(item) ? foldLine(view, item) : storedLine(view, item))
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

function storedLine(view, row) {
  const tags = [FACING_A_GAP.includes(row.fate) && row.fate, row.change]
  return messageLine(view, row.stored, { key: row.key, classes: `left.${row.fate}.${row.change}`, tags })
}

function storedSide(view, row) {
  if (!view.shows("stored")) return null
  if (row.gone) return removedLines(view, row.gone)
  return row.stored == null ? el(".nothing") : storedLine(view, row)
}

function removedLines(view, indexes) {
  const isListed = (index) => view.pointerAt(index) || view.keptInSight.includes(index) || view.revealed.has(`gone ${index}`)
  const hidden = indexes.filter((index) => !isListed(index))
  const onclick = () => view.reveal(hidden.slice(-UNFOLDED_AT_ONCE).map((index) => `gone ${index}`))
  const lines = indexes.filter(isListed).flatMap((index) => {
    const key = `gone ${index}`
    return [messageLine(view, index, { key, classes: "removed", tags: ["removed"] }), view.opened.has(key) && openedMessage(view, index, key)]
  })
  const words = statusMark("removed", `${nameMessages(view.thread, indexes)} removed from the state`)
  return el(".gone", el("button.fold", { onclick, "data-key": "gone", title: "Earlier checkpoints still hold them." }, words, hidden.length > 0 && el("span.hint", "· show")), lines)
}

function sentSide(view, row) {
  if (view.shows("sent") && view.call && row.fate === "gone") return el(".nothing")
  if (!view.shows("sent") || row.sent == null) return null
  const tags = row.fate === "sent" ? [] : [row.fate]
  return messageLine(view, row.sent, { key: row.key, classes: `right.${row.fate}`, tags, position: row.position, note: view.call.notes[row.sent] })
}

function gapWords(view, { fate, indexes, hasCode }) {
  const name = el("b", nameMessages(view.thread, indexes))
  if (fate === "pasted") return el("span", name, " pasted into a prompt that the node wrote")
  if (fate === "unknown") return el("span", name, ": the input does not settle whether it was sent")
  const { text, line } = view.call.gap
  return [el("span", name, ` ${text}`), hasCode && line && el("code", { title: "earlier is the history before the current question" }, line)]
}

function foldLine(view, rows) {
  const counts = new Map()
  for (const { fate, change } of rows) counts.set(fate || change, (counts.get(fate || change) ?? 0) + 1)
  const told = [...counts].filter(([status]) => STATUS[status]).map(([status, count]) => `${figure(count)} ${STATUS[status][1]}`)
  const onclick = () => view.reveal(rows.slice(-UNFOLDED_AT_ONCE).map((row) => row.key))
  const name = nameMessages(view.thread, rows.map((row) => row.stored ?? row.sent))
  return el("button.fold", { onclick, "data-key": "fold" }, `▸ ${name} · ${told.join(", ") || counted(rows.length, "message")}`, el("span.hint", "· show"))
}

function fieldLine([name, operation, value]) {
  return el(".pair", el(".message.left.field", { title: value }, el("span.role", "field"), el("span.line", el("b", name), ` ${value}`), el("span.mark", operation)))
}

function emptyList(view) {
  if (!view.step.rows) return el("p.empty", view.options.canLoad ? "Loading this part of the thread…" : "This step's messages were left out, because the thread is very long.")
  return el("p.empty", view.step.count === null ? "This checkpoint cannot be read. The others are not affected." : "No messages at this step.")
}

function noCall(view) {
  if (!view.step.rows) return null
  if (!view.thread.chart.length && !view.options.editable) {
    return el(".no-call", el("p", el("b", "Not recorded. "), "Checkpoints hold the state, not what a node sent. To see the real input, add two lines to your app."), el("pre", RECORDER_HINT))
  }
  const nearest = view.nearestCall()
  return el(".no-call", el("p", "No model call at this step."), nearest && link(`Go to the call at step ${nearest.label}`, () => view.select(nearest.id)))
}

function storedHead(view) {
  const { step, call } = view
  const size = (call ? call.stored : null) ?? step.count
  const isBefore = call && size !== step.count
  return el(
    "",
    el("header", el("h3", "Stored in state"), el("span.figure", size == null ? "unknown" : `${counted(size, "message")}${isBefore ? " before the reply" : ""}`)),
    step.rebuilt && el(".sub", el("span.chip", { title: "DeltaChannel stores changes, not values. They were replayed with the usual reducer." }, `rebuilt from writes: ${step.rebuilt.join(", ")}`)),
    call && largestLine(view),
  )
}

function largestLine(view) {
  const largest = view.call.largest.filter((index) => view.thread.messages[index].tokens >= 100)
  const linkTo = (index) => {
    const { number, name, role, tokens } = view.thread.messages[index]
    const short = name?.length > NAME_LENGTH ? `${name.slice(0, NAME_LENGTH)}…` : name
    return link(`${number ? `#${number} ` : ""}${short ?? role} (${figure(tokens)})`, () => view.goToMessage(index))
  }
  return largest.length > 0 && el(".sub", "Largest sent:", largest.map(linkTo))
}

function sentHead(view) {
  const { step, call } = view
  const about = `A token is a piece of a word. Models count their input in tokens. This count is ${view.thread.counter}.`
  const tab = (other, i) =>
    el("button.tab", { onclick: () => view.select(step.id, i), "aria-pressed": String(other === call), "data-key": `call ${i}` }, `${i + 1}. ${other.title}${other.error ? " ✕" : ""}`)
  return el(
    "",
    el("header", el("h3", call?.isPreview ? "Would be sent" : "Sent to the model"), call && el("span.figure", `${sentCount(view)} · `, el("abbr", { title: about }, `≈ ${counted(call.tokens, "token")}`))),
    step.calls?.length > 1 && el(".sub", "Calls at this step:", step.calls.map(tab)),
    call && partsBar(view.thread, call),
  )
}

function sentCount(view) {
  const { stored, sent } = view.call
  if (stored == null) return counted(sent, "message")
  return `${figure(sent)} ${view.shows("stored") ? "of them" : "from the state"}`
}

function notices({ step, call }) {
  const trouble = (step.trouble ?? []).filter(([severity]) => severity !== "info" && !(severity === "error" && call?.error))
  const all = [...trouble, ...(call?.warnings ?? []).map((text) => ["warning", text]), ...(call?.error ? [["error", call.error]] : [])]
  return all.map(([severity, text]) => el(`p.notice.${severity}`, { dir: "auto" }, text[0].toUpperCase() + text.slice(1)))
}

function reply(view) {
  const { call } = view
  if (call?.reply == null) return null
  const isOpen = view.opened.has("reply")
  const who = `${call.isSummarizer ? "Summarizer's reply" : "Reply"}${call.model ? ` from ${call.model}` : ""}: `
  const line = el("button.said", { onclick: () => view.toggle("reply"), "aria-expanded": String(isOpen), "data-key": "reply" }, el("span.soft", who), el("bdi", oneLine(view.thread.messages[call.reply], WRAPPED_LENGTH)))
  const again = view.canEdit() && view.options.canAskAgain && call.canAskAgain && link("Ask again", () => view.act("again"), { title: "On a new branch, with the present settings" })
  return el(".reply", el(".first", line, call.usage && el("span.soft.usage", call.usage), again), isOpen && openedMessage(view, call.reply, "reply"))
}
