// The viewer: it draws the records that Python made, and keeps what is selected, opened and scrolled.
import { el, expand, link, refill } from "./dom.js"
import { buildFind } from "./find.js"
import { buildChart, markChart } from "./input.js"
import { drawRemoval, drawSummary } from "./memory.js"
import { drawPairs } from "./pairs.js"
import { pictureButton } from "./picture.js"
import { drawTimeline, indexSteps } from "./timeline.js"

const ALL_PANELS = ["timeline", "stored", "sent", "summary", "removal"]
const LONG_THREAD = 30 // steps
const CHECKPOINT = "A checkpoint is a saved copy of the state. get_state_history lists them, one for each step."

export function createViewer(root) {
  return new Viewer(root)
}

// Options: panels, arrowKeys, editable, raw, canLoad, canAskAgain, summarySwitch, modelIsNamed, stepWord, headline,
// reply, isRunning, isPresenting, isPicture, canFollow, followed, judge, summaryLine.
// The host can set onSelect(stepId) and onAction(name, value, stepId).
class Viewer {
  opened = new Set()
  revealed = new Set()
  cameFrom = new Map() // by step: the branch that ← last left it for, so that → returns there

  constructor(root) {
    this.root = root
    root.classList.add("viewer")
    root.viewer = this
    document.addEventListener("keydown", (event) => root.isConnected && this.onKey(event))
    new ResizeObserver(() => this.step && this.draw(true)).observe(root)
  }

  show(thread, stepId, options) {
    const isNew = thread !== this.thread || JSON.stringify(options) !== JSON.stringify(this.options)
    const isOther = thread.id !== this.thread?.id
    Object.assign(this, { thread, options })
    if (isNew) {
      this.steps = indexSteps(thread)
      if (isOther || !this.parts) this.build()
      this.fit()
    }
    const step = this.stepWith(stepId) ?? thread.steps.at(-1)
    if (!options.isRunning) this.live = null
    if (!step) {
      Object.assign(this, { parts: null, step: null })
      refill(this.root, el("p.empty", "This thread has no checkpoints and no recorded calls."))
    } else if (isNew || step !== this.step) this.goTo(step, step.id === this.step?.id && !step.calls?.at(-1).isPreview ? this.callIndex : -1)
  }

  // The question that is being answered, and the reply so far.
  showLive(live) {
    this.live = live
    if (this.step) drawPairs(this, true)
  }

  build() {
    const part = (name, selector, ...rest) => {
      this.parts[name] = el(selector, ...rest)
      return this.parts[name]
    }
    const panel = (title) => ({ "aria-label": title })
    this.parts = {}
    const about = el(".sub", el("abbr", { title: CHECKPOINT }, "Saved states"), "● model call")
    const timeline = el("section.panel.timeline", panel("Checkpoints"), part("timelineHead", "header"), !this.thread.hasNoCheckpointer && about, part("steps", ".body"), part("timelineFoot", "footer"))
    const pairs = el("section.panel.pairs", panel("Stored and sent"), part("head", ".heads"), part("list", ".body"), part("foot", ".foot"))
    const memory = [part("summary", "section.panel.summary-panel", panel("Summary field")), part("removal", "section.panel.removal", panel("RemoveMessage"))]
    const shown = memory.filter((_, i) => this.shows(["summary", "removal"][i]))
    refill(
      this.root,
      el(".top", part("headline", "p.headline", { role: "status" }), part("model", "span.chip", "Replies: stand-in, not a language model"), this.shows("timeline") && [buildFind(this), pictureButton(this, createViewer)]),
      part("check", ".check"),
      part("chart", ".chart"),
      part("board", ".board", this.shows("timeline") && timeline, (this.shows("stored") || this.shows("sent")) && pairs, shown.length > 0 && el(".memory", shown)),
    )
  }

  // What depends on the thread and not on the step, so that nothing jumps while stepping.
  fit() {
    const { board, chart, model } = this.parts
    this.window = null
    board.classList.toggle("with-memory", this.thread.hasMemory)
    board.classList.toggle("with-agents", this.thread.steps.some((step) => step.agent))
    board.classList.toggle("with-tools", this.thread.messages.some((message) => message.calls))
    board.classList.toggle("one-side", this.shows("stored") !== this.shows("sent"))
    model.hidden = !this.thread.byStandIn || Boolean(this.options.modelIsNamed)
    refill(chart, buildChart(this))
  }

  goTo(step, callIndex = -1) {
    const isSame = step.id === this.step?.id
    Object.assign(this, { step, callIndex, call: step.calls?.at(callIndex) ?? step.calls?.at(-1) })
    if (!isSame) Object.assign(this, { opened: new Set(), revealed: new Set(), found: null })
    this.draw(true)
  }

  draw(isNewStep = false) {
    const { step, call } = this
    const lead = call?.isPreview ? "Preview" : step.isLoose ? `Call ${step.label.split(" ")[1]}` : `${this.options.stepWord ?? "Step"} ${step.label}`
    this.parts.headline.parentElement.hidden = this.options.headline === false
    refill(this.parts.headline, el("b", `${lead}: `), (call ?? step).headline ?? "", call?.verdict && el("span.verdict", ` ${call.verdict}`), this.options.followed && [" ", link("Stop following", () => this.act("follow"))], call?.isToCheck && this.options.judge && [" ", link(`Ask ${this.options.judge} to judge`, () => this.act("judge"))])
    const marked = (pieces) => el("span", { dir: "auto" }, pieces.map(([text, differs]) => (differs ? el("mark", text) : text)))
    refill(this.parts.check, this.options.headline !== false && call?.check?.map((pieces, i) => [el("span.soft", i ? "Summary" : "Said"), marked(pieces)]))
    markChart(this)
    if (this.shows("summary")) drawSummary(this)
    if (this.shows("removal")) drawRemoval(this)
    if (this.shows("stored") || this.shows("sent")) drawPairs(this, isNewStep)
    if (this.shows("timeline") && isNewStep) drawTimeline(this)
    this.opensFound = false
  }

  shows(panel) {
    return (this.options.panels ?? ALL_PANELS).includes(panel)
  }

  stepWith(id) {
    return this.steps.get(id)
  }

  canEdit() {
    return Boolean(this.options.editable) && !this.step.subgraph && !this.step.isLoose
  }

  pointerAt(index) {
    if (this.call?.pointed?.includes(index)) return this.call.pointer
    return this.thread.marked.includes(index) ? "marked" : null
  }

  // The step before or after, on the same branch.
  neighbour(step, direction) {
    let next = this.adjacent(step, direction)
    while (next && this.isFolded(next)) next = this.adjacent(next, direction)
    return next
  }

  canFold() {
    return this.thread.steps.length > LONG_THREAD || Boolean(this.options.isPresenting)
  }

  isFolded(step) {
    return step.isIdle && step !== this.step && this.canFold() && !this.showsIdle
  }

  adjacent(step, direction) {
    if (direction > 0 && this.cameFrom.has(step.id)) return this.stepWith(this.cameFrom.get(step.id))
    const other = this.thread.steps[step.place + direction]
    if (other?.turn.branch === step.turn.branch) return other
    return direction < 0 ? this.stepWith(step.turn.forkedFrom) : undefined
  }

  rowBeside(place, direction) {
    const step = this.thread.steps[place + direction]
    return step && this.isFolded(step) ? this.rowBeside(step.place, direction) : step
  }

  nearestCall() {
    let [later, earlier] = [this.step, this.step]
    while (later || earlier) {
      later &&= this.neighbour(later, 1)
      earlier &&= this.neighbour(earlier, -1)
      if (later?.hasCall || earlier?.hasCall) return later?.hasCall ? later : earlier
    }
    return null
  }

  // What the user does

  select(id, callIndex) {
    this.cameFrom.clear()
    this.pick(this.stepWith(id), callIndex)
  }

  move(direction) {
    const target = this.neighbour(this.step, direction)
    if (target && direction < 0) this.cameFrom.set(target.id, this.step.id)
    if (target) this.pick(target)
  }

  pick(step, callIndex) {
    const isOther = step !== this.step
    this.goTo(step, callIndex)
    if (isOther) this.onSelect?.(step.id)
  }

  goToMessage(index, query = "") {
    const has = (shown) => shown.rows?.some((stretch) => [...expand(stretch.stored), ...expand(stretch.sent)].includes(index))
    if (!has(this.call ?? this.step)) {
      const step = this.stepWith(this.thread.messages[index].step)
      this.select(step.id, step.calls?.findIndex((call) => has(call) || call.reply === index))
    }
    const isOnlyReply = !has(this.call ?? this.step) && this.call?.reply === index
    Object.assign(this, { found: index, query, opensFound: true, opened: new Set(isOnlyReply ? ["reply"] : []) })
    this.draw()
  }

  toggle(key) {
    if (!this.opened.delete(key)) this.opened.add(key)
    this.draw()
    this.root.querySelector(".message[aria-expanded=true]:focus")?.closest(".pair")?.nextElementSibling?.scrollIntoView({ block: "nearest" })
  }

  reveal(keys) {
    for (const key of keys) this.revealed.add(key)
    this.draw()
    if (!this.root.contains(document.activeElement)) this.root.querySelector(`[data-key^="${CSS.escape(keys[0])} "]`)?.focus({ preventScroll: true })
  }

  act(name, value = "") {
    this.onAction?.(name, value, this.step.id)
  }

  onKey(event) {
    const { key, target } = event
    const isInside = this.root.contains(target)
    const isEmptyChat = target.matches("textarea") && !target.value
    const isTaken = target.closest("input, textarea, select, [role=slider], [role=tab], [role=radio], [role=radiogroup]") && !isEmptyChat
    if (!this.step || event.altKey || event.metaKey || event.ctrlKey || isTaken || document.querySelector("[role=dialog]")) return
    const across = { ArrowLeft: -1, ArrowRight: 1 }[key]
    const down = { ArrowUp: -1, ArrowDown: 1 }[key]
    if (across && this.shows("timeline") && (isInside || this.options.arrowKeys)) this.move(across)
    else if (down && isInside && target.matches(".row")) this.select((this.rowBeside(Number(target.dataset.place), down) ?? this.step).id)
    else if (down && isInside && target.matches(".pairs :is(.message, .fold)")) {
      const lines = [...this.parts.list.querySelectorAll(".pair > button:first-of-type, .left > button, .fold")]
      lines[lines.findLastIndex((line) => line === target || line.nextElementSibling === target && target.matches(".right")) + down]?.focus()
    } else return
    event.preventDefault()
  }
}
