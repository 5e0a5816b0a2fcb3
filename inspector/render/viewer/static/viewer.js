// The viewer: it draws the records that Python made, and keeps what is selected, opened and scrolled.
import { counted, el, expand, refill } from "./dom.js"
import { buildFind } from "./find.js"
import { drawHeadline } from "./headline.js"
import { buildChart, markChart } from "./input.js"
import { drawRemoval, drawSummary } from "./memory.js"
import { STATUS } from "./messages.js"
import { drawPairs } from "./pairs.js"
import { pictureButton } from "./picture.js"
import { drawTimeline, indexSteps, redrawRows } from "./timeline.js"

const ALL_PANELS = ["timeline", "stored", "sent", "summary", "removal"]
const LONG_THREAD = 30 // steps
const CHECKPOINT = "A checkpoint is a saved copy of the state. get_state_history lists them, one for each step."

// The browser owns the selection: `show` keeps the step, what is open and both scroll positions, unless it is given
// a step to go to. The host can set `onSelect` and `onAction`. The options are listed in types.d.ts.
export class Viewer {
  /** @type {ThreadRecord} */ thread
  /** @type {Options} */ options
  /** @type {StepRecord} */ step
  /** @type {CallRecord} */ call
  /** @type {Map<string, StepRecord>} */ steps
  /** @type {Record<string, HTMLElement>} */ parts
  /** @type {number[]} */ window // the places of the first and after the last row that the timeline has drawn
  /** @type {number} */ found // the message that Find went to
  /** @type {(stepId: string) => void} */ onSelect
  /** @type {(name: string, value: string, stepId: string) => void} */ onAction
  callIndex = -1
  query = ""
  opensFound = false
  showsIdle = false
  opened = new Set()
  revealed = new Set()
  cameFrom = new Map() // by step: the branch that ← last left it for, so that → returns there

  constructor(root) {
    this.root = root
    root.classList.add("viewer")
    root.viewer = this
    document.addEventListener("keydown", (event) => root.isConnected && this.onKey(event))
    new ResizeObserver(() => this.step && this.draw(this.isAtRest())).observe(root)
  }

  /** @param {ThreadRecord} thread @param {Options} options */
  show(thread, options, stepId) {
    const isOther = thread.id !== this.thread?.id
    const isNew = thread !== this.thread || JSON.stringify(options) !== JSON.stringify(this.options)
    const goesOn = !isOther && options.isFollowing && this.step?.id === this.thread.newest && this.isAtRest()
    Object.assign(this, { thread, options })
    Object.assign(STATUS, thread.statuses)
    if (!options.isRunning) this.live = null
    if (isNew) {
      this.steps = indexSteps(thread)
      if (isOther || !this.parts) this.build()
      this.fit()
    }
    const step =
      this.stepWith(stepId) ?? (isOther ? null : this.stepWith(this.step?.id)) ?? this.stepWith(thread.newest)
    if (!step) {
      Object.assign(this, { parts: null, step: null })
      refill(this.root, el("p.empty", "This thread has no checkpoints and no recorded calls."))
    } else if (goesOn && !stepId && step.id !== thread.newest) this.pick(this.stepWith(thread.newest))
    else if (isOther || step.id !== this.step?.id || step.calls?.at(-1).isPreview) this.goTo(step)
    else if (isNew) this.stay(step)
  }

  // The same step, from newer records.
  /** @param {StepRecord} step */
  stay(step) {
    const wasAtRest = this.isAtRest()
    Object.assign(this, { step, call: step.calls?.at(this.callIndex) ?? step.calls?.at(-1) })
    if (this.shows("timeline")) redrawRows(this)
    this.draw(wasAtRest && !this.options.isFollowing)
    if (wasAtRest) this.rest()
  }

  // Until the reader opens a message or scrolls, the viewer may move things.
  isAtRest() {
    return this.opened.size === 0 && this.restingAt === this.scrollPlaces()
  }

  // News from the server must wait: a browser drops a click if its button is replaced before the release.
  isPressed() {
    return Boolean(this.root.querySelector("button:active"))
  }

  rest() {
    this.restingAt = this.scrollPlaces()
  }

  scrollPlaces() {
    return `${this.parts?.list.scrollTop} ${this.parts?.steps.scrollTop}`
  }

  // The question that is being answered, and the reply so far.
  showLive(live) {
    this.live = live
    if (this.step && !this.isPressed()) drawPairs(this, true)
  }

  build() {
    const part = (name, selector, ...rest) => {
      this.parts[name] = el(selector, ...rest)
      return this.parts[name]
    }
    const panel = (title) => ({ "aria-label": title })
    Object.assign(this, { parts: {}, window: null })
    const about = el(
      ".sub",
      el("abbr", { title: CHECKPOINT }, el("code", "get_state_history")),
      part("callCount", "span"),
    )
    const timeline = el(
      "section.panel.timeline",
      panel("Checkpoints"),
      part("timelineHead", "header"),
      !this.thread.hasNoCheckpointer && about,
      part("steps", ".body"),
      part("timelineFoot", "footer"),
    )
    const pairs = el(
      "section.panel.pairs",
      panel("Stored and sent"),
      part("head", ".heads"),
      part("list", ".body"),
      part("foot", ".foot"),
    )
    const memory = [
      part("summary", "section.panel.summary-panel", panel("Summary field")),
      part("removal", "section.panel.removal", panel("RemoveMessage")),
    ]
    const shown = memory.filter((_, i) => this.shows(["summary", "removal"][i]))
    refill(
      this.root,
      el(
        ".top",
        part("headline", "p.headline", { role: "status" }),
        part("model", "span.chip", "Replies: stand-in, not a language model"),
        this.shows("timeline") && [buildFind(this), pictureButton(this, Viewer)],
      ),
      part("check", ".check"),
      part("chart", ".chart"),
      part(
        "board",
        ".board",
        this.shows("timeline") && timeline,
        (this.shows("stored") || this.shows("sent")) && pairs,
        shown.length > 0 && el(".memory", shown),
      ),
    )
  }

  // What depends on the thread and not on the step, so that nothing jumps while stepping.
  fit() {
    const { board, callCount, chart, model } = this.parts
    callCount.textContent = this.thread.chart.length ? `● ${counted(this.thread.chart.length, "model call")}` : ""
    this.root.classList.toggle("unfolded", Boolean(this.options.isUnfolded))
    board.classList.toggle("with-memory", this.thread.hasMemory)
    board.classList.toggle(
      "with-agents",
      this.thread.steps.some((step) => step.agent),
    )
    board.classList.toggle(
      "with-tools",
      this.thread.messages.some((message) => message.calls),
    )
    board.classList.toggle("one-side", this.shows("stored") !== this.shows("sent"))
    model.hidden = !this.thread.byStandIn || Boolean(this.options.modelIsNamed)
    refill(chart, buildChart(this))
  }

  /** @param {StepRecord} step */
  goTo(step, callIndex = -1) {
    const isSame = step.id === this.step?.id
    Object.assign(this, { step, callIndex, call: step.calls?.at(callIndex) ?? step.calls?.at(-1) })
    if (!isSame) Object.assign(this, { opened: new Set(), revealed: new Set(), found: null })
    this.draw(true)
  }

  // With `scrolls`, the step's row and the end of its messages come into sight.
  draw(scrolls = false) {
    drawHeadline(this)
    markChart(this)
    const memory = [...this.root.querySelectorAll(".memory .body")].map((body) => body.scrollTop)
    if (this.shows("summary")) drawSummary(this)
    if (this.shows("removal")) drawRemoval(this)
    for (const [i, body] of this.root.querySelectorAll(".memory .body").entries())
      body.scrollTop = scrolls ? 0 : memory[i]
    if (this.shows("stored") || this.shows("sent")) drawPairs(this, scrolls)
    if (this.shows("timeline")) drawTimeline(this, scrolls)
    if (scrolls) this.rest()
    this.opensFound = false
  }

  shows(panel) {
    return (this.options.panels ?? ALL_PANELS).includes(panel)
  }

  stepWith(id) {
    return this.steps.get(id)
  }

  // A failure on the newest step is old news while the thread runs again.
  /** @param {StepRecord} step */
  isRetrying(step) {
    return Boolean(this.options.isRunning) && step.isStuck
  }

  canEdit() {
    return Boolean(this.options.editable) && !this.step.subgraph && !this.step.isLoose
  }

  pointerAt(index) {
    if (this.call?.pointed?.includes(index)) return this.call.pointer
    return this.thread.marked.includes(index) ? "marked" : null
  }

  // The step before or after, on the same branch.
  /** @param {StepRecord} step */
  neighbour(step, direction) {
    let next = this.adjacent(step, direction)
    while (next && this.isFolded(next)) next = this.adjacent(next, direction)
    return next
  }

  canFold() {
    return this.thread.steps.length > LONG_THREAD || Boolean(this.options.isPresenting)
  }

  /** @param {StepRecord} step */
  isFolded(step) {
    return step.isIdle && step !== this.step && this.canFold() && !this.showsIdle
  }

  /** @param {StepRecord} step */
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

  select(id, callIndex = -1) {
    this.cameFrom.clear()
    this.pick(this.stepWith(id), callIndex)
  }

  move(direction) {
    const target = this.neighbour(this.step, direction)
    if (target && direction < 0) this.cameFrom.set(target.id, this.step.id)
    if (target) this.pick(target)
  }

  /** @param {StepRecord} step */
  pick(step, callIndex = -1) {
    const isOther = step !== this.step
    this.goTo(step, callIndex)
    if (isOther) this.onSelect?.(step.id)
  }

  goToMessage(index, query = "") {
    const has = (shown) =>
      shown.rows?.some((stretch) => [...expand(stretch.stored), ...expand(stretch.sent)].includes(index))
    if (!has(this.call ?? this.step)) {
      const step = this.stepWith(this.thread.messages[index].step)
      this.select(
        step.id,
        step.calls?.findIndex((call) => has(call) || call.reply === index),
      )
    }
    const isOnlyReply = !has(this.call ?? this.step) && this.call?.reply === index
    Object.assign(this, { found: index, query, opensFound: true, opened: new Set(isOnlyReply ? ["reply"] : []) })
    this.draw()
  }

  toggle(key) {
    if (!this.opened.delete(key)) this.opened.add(key)
    this.draw()
    this.root
      .querySelector(".message[aria-expanded=true]:focus")
      ?.closest(".pair")
      ?.nextElementSibling?.scrollIntoView({ block: "nearest" })
  }

  reveal(keys) {
    for (const key of keys) this.revealed.add(key)
    this.draw()
    if (!this.root.contains(document.activeElement))
      this.root.querySelector(`[data-key^="${CSS.escape(keys[0])} "]`)?.focus({ preventScroll: true })
  }

  act(name, value = "") {
    this.onAction?.(name, value, this.step.id)
  }

  onKey(event) {
    const { key, target } = event
    const isInside = this.root.contains(target)
    const isEmptyChat = target.matches("textarea") && !target.value
    const isTaken =
      target.closest("input, textarea, select, [role=slider], [role=tab], [role=radio], [role=radiogroup]") &&
      !isEmptyChat
    if (
      !this.step ||
      event.altKey ||
      event.metaKey ||
      event.ctrlKey ||
      isTaken ||
      document.querySelector("[role=dialog]")
    )
      return
    const across = { ArrowLeft: -1, ArrowRight: 1 }[key]
    const down = { ArrowUp: -1, ArrowDown: 1 }[key]
    if (across && this.shows("timeline") && (isInside || this.options.arrowKeys)) this.move(across)
    else if (down && isInside && target.matches(".row"))
      this.select((this.rowBeside(Number(target.dataset.place), down) ?? this.step).id)
    else if (down && isInside && target.matches(".pairs :is(.message, .fold)")) {
      const lines = [...this.parts.list.querySelectorAll(".pair > button:first-of-type, .left > button, .fold")]
      lines[
        lines.findLastIndex(
          (line) => line === target || (line.nextElementSibling === target && target.matches(".right")),
        ) + down
      ]?.focus()
    } else return
    event.preventDefault()
  }
}
