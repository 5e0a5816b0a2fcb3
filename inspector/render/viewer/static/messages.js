// A message as one line, and opened.
import { counted, diffText, el, figure, link, markdown } from "./dom.js"

// The symbol and the words of each status. They come with the thread's records.
/** @type {Record<string, [string, string]>} */
export const STATUS = {}
const LINE_LENGTH = 200
export const WRAPPED_LENGTH = 1200 // of a line that may take several rows
const MOST_RANGES = 3
const SHOWN_AT_ONCE = 100
const LARGE_TOKENS = 200

export function statusMark(status, words = STATUS[status][1]) {
  return el(`span.mark.${status}`, `${STATUS[status][0]} ${words}`)
}

// Such as "#1–#6, #9". A range holds only messages that are in the list.
/** @param {ThreadRecord} thread @param {number[]} indexes */
export function nameMessages(thread, indexes) {
  const runs = []
  for (const { number } of indexes.map((index) => thread.messages[index])) {
    if (runs.at(-1)?.last === number - 1) runs.at(-1).last = number
    else runs.push({ first: number, last: number })
  }
  if (runs.length > MOST_RANGES || runs.some(({ first }) => !first)) return counted(indexes.length, "message")
  return runs.map(({ first, last }) => (first === last ? `#${first}` : `#${first}–#${last}`)).join(", ")
}

/** @param {MessageRecord} message */
export function oneLine(message, length = LINE_LENGTH) {
  const start = (text) => (text.length > length ? `${text.slice(0, length)}…` : text)
  if (message.role === "schemas") return [message.name]
  const calls = (message.calls ?? []).map(([name, given]) =>
    el("code", el("b", name), `(${start(given.replace(/^\s*{|}\s*$/g, ""))}) `),
  )
  const tool = message.role === "tool" && message.name && el("code", el("b", message.name), " → ")
  const attached = (message.attachments ?? []).map((kind) => `[${kind}] `)
  return [
    ...calls,
    tool,
    ...attached,
    start(message.line ?? message.text) || (calls.length || attached.length ? "" : "(empty)"),
  ]
}

// `tags` are statuses to name at the end of the line. `key` says which row opens.
/** @param {View} view */
export function messageLine(view, index, { key, classes = "", tags = [], position = 0, note = "", words = "" }) {
  const message = view.thread.messages[index]
  const pointer = view.pointerAt(index)
  const text =
    words ||
    (pointer && view.call?.quotes?.[index]) ||
    oneLine(message, tags.includes("summary") ? WRAPPED_LENGTH : LINE_LENGTH)
  const hasSize = message.role === "tool" || message.tokens >= LARGE_TOKENS
  return el(
    `button.message.${classes}.${pointer ? "pointed" : ""}.${message.failure ? "failed" : ""}.${view.found === index ? "found" : ""}.${view.call?.pointed?.[0] === index ? "told-of" : ""}`,
    {
      "data-key": `${key} ${classes}`,
      "data-role": message.role,
      tabindex: -1,
      "aria-expanded": String(view.opened.has(key)),
      onclick: () => view.toggle(key),
    },
    el("span.number", message.number ? `#${message.number}` : ""),
    el("span.role", message.role === "schemas" ? "tools" : message.role),
    el("span.line", { dir: "auto" }, text),
    canFollow(view, message) &&
      !pointer &&
      !classes.includes("right") &&
      el("span.follow", { title: "Follow this message", onclick: (event) => follow(view, message, event) }, "☆"),
    message.failure && el("span.mark.error", { title: message.failure }, "! error"),
    pointer && !classes.includes("right") && statusMark(pointer, tags.some(Boolean) ? "" : undefined), // leaves room for the text
    note && el("span.mark.note", note),
    position > 0 && el("span.mark.changed", { title: "The input is not in the stored order" }, `place ${position}`),
    tags.filter((tag) => STATUS[tag]).map((tag) => statusMark(tag)),
    hasSize && el("span.size", { title: "Size in tokens" }, figure(message.tokens)),
  )
}

// The `chosen` messages of a list, and a line that unfolds the others. `name` tells this list from others.
/** @param {View} view @param {number[]} indexes */
export function messageList(view, indexes, chosen, name, classes, heading = null) {
  const isShown = (index) => chosen.includes(index) || view.revealed.has(`${name} ${index}`)
  const hidden = indexes.filter((index) => !isShown(index))
  const lines = indexes.filter(isShown).flatMap((index) => {
    const key = `${name} ${index}`
    const line = messageLine(view, index, { key, classes })
    line.removeAttribute("tabindex")
    return view.opened.has(key) ? [line, openedMessage(view, index, key)] : [line]
  })
  const onclick = () => view.reveal(hidden.slice(0, SHOWN_AT_ONCE).map((index) => `${name} ${index}`))
  const hint = hidden.length > 0 && el("span.hint", "· show")
  const fold = el(
    "button.fold",
    { onclick, "data-key": `more ${name}` },
    heading ?? `▸ ${figure(hidden.length)} more`,
    hint,
  )
  if (heading) return [fold, ...lines]
  return hidden.length ? [...lines, fold] : lines
}

/** @param {View} view @param {MessageRecord} message */
function canFollow(view, message) {
  return Boolean(view.options.canFollow && message.number)
}

/** @param {View} view @param {MessageRecord} message */
function follow(view, message, event) {
  event.stopPropagation()
  view.act("follow", message.id)
}

// `twin` is what was sent in place of a changed message.
/** @param {View} view */
export function openedMessage(view, index, key, { twin = -1, canEdit = false } = {}) {
  const message = view.thread.messages[index]
  const isExact = view.opened.has(`exact ${key}`)
  const diff = view.thread.diffs[`${index}:${twin}`]
  const act = (words, action, label) => link(words, () => view.act(action, message.id), { "aria-label": label })
  const facts = [
    message.number && `#${message.number}`,
    message.role,
    counted(message.tokens, "token"),
    message.failure,
  ]
  return el(
    ".opened",
    el(
      ".meta",
      el("span.who", facts.filter(Boolean).join(" · ")),
      link(isExact ? "Formatted" : "Exact text", () => view.toggle(`exact ${key}`), { "data-key": `exact ${key}` }),
      canFollow(view, message) && link("Follow", (event) => follow(view, message, event)),
      canEdit && view.canEdit() && act("Edit", "edit", `Edit message ${message.number}`),
      view.options.editable && message.id && act("Really gone?", "gone", `Is message ${message.number} really gone?`),
    ),
    diff && view.call?.gap.line && el(".why", el("span.soft", view.call.gap.text), el("code", view.call.gap.line)),
    diff &&
      !isExact && [
        el(".soft", el("del", "stored but not sent"), " ", el("ins", "sent but not stored")),
        diffText(diff),
      ],
    diff &&
      isExact && [
        el("b", "Stored"),
        content(view, message, true),
        el("b", "Sent"),
        content(view, view.thread.messages[twin], true),
      ],
    !diff && content(view, message, isExact),
  )
}

/** @param {View} view @param {MessageRecord} message */
function content(view, message, isExact) {
  const isSearched = view.query && view.thread.messages[view.found] === message
  const block = (selector, text) => el(selector, { dir: "auto" }, isSearched ? highlighted(text, view.query) : text)
  let body = block(
    isExact || message.role === "tool" ? "pre" : ".text",
    message.isJson && !isExact ? indented(message.text) : message.text,
  )
  if (message.isJson && !isExact) body.className = "json"
  if (message.html && !isExact && !isSearched) body = markdown(message.html)
  return el(
    "",
    message.thinking && el(".soft", el("b", "Thinking"), block(".text", message.thinking)),
    message.compaction && el("", el("b", "The provider's summary"), block(".text", message.compaction)),
    message.text && body,
    (message.calls ?? []).map(([name, given]) => block("pre", `${name}(${isExact ? given : indented(given)})`)),
    (message.unread ?? []).map((kind) => el("span.chip", `${kind} block, not loaded`)),
    message.leftOut && el("p.notice.warning", `${counted(message.leftOut, "more character")} are left out here.`),
  )
}

function highlighted(text, query) {
  const pattern = new RegExp(`(${query.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&")})`, "i")
  return text.split(pattern).map((piece, i) => (i % 2 ? el("mark", piece) : piece))
}

// By tokens, since JSON.parse would round long numbers.
export function indented(json) {
  let depth = 0
  const newLine = () => `\n${"  ".repeat(Math.max(depth, 0))}`
  return json.replace(/"(?:[^"\\]|\\.)*"|\{\s*\}|\[\s*\]|[{}[\],:]|\s+/g, (token) => {
    if (token === "{" || token === "[") depth += 1
    if (token === "}" || token === "]") depth -= 1
    if (["{", "[", ","].includes(token)) return token + newLine()
    if (["}", "]"].includes(token)) return newLine() + token
    return token === ":" ? ": " : token.trim()
  })
}
