// The Checkpoints panel: steps by turn and by branch. A long thread is drawn only around the selected step.
import { counted, el, figure, link, refill, scrollWithin } from "./dom.js"
import { oneLine } from "./messages.js"

const AROUND = 60
const AROUND_IF_LONG = 20 // laying out rows is most of the time that a jump takes
const MORE = 200
const SOURCES = {
  input: "An input has arrived.",
  loop: "A node has run.",
  update: "update_state was called.",
  fork: "A branch starts here.",
}
const NO_CHECKPOINTER =
  "This graph has no checkpointer, so each state was recorded as its node began. Graphs with the same name and node names are shown together."

// Gives each step its turn and its place, and each branch's first step the step that it forked from.
/** @param {ThreadRecord} thread */
export function indexSteps(thread) {
  let place = 0
  for (const turn of thread.turns) {
    turn.first = place
    for (const step of thread.steps.slice(place, place + turn.steps)) Object.assign(step, { turn, place: place++ })
  }
  return new Map(thread.steps.map((step) => [step.id, step]))
}

/** @param {View} view */
export function drawTimeline(view, scrolls) {
  const { step, thread } = view
  const { timelineHead, steps, timelineFoot } = view.parts
  const arrow = (symbol, label, direction) =>
    el(
      "button.step",
      {
        onclick: () => view.move(direction),
        "aria-label": label,
        title: label,
        "data-key": label,
        "aria-disabled": String(!view.neighbour(step, direction)),
      },
      symbol,
    )
  refill(
    timelineHead,
    el("h3", thread.hasNoCheckpointer ? "Runs" : "Checkpoints"),
    arrow("‹", "Previous step (←)", -1),
    arrow("›", "Next step (→)", 1),
  )
  const [from, to] = view.window ?? [0, 0]
  const reach = thread.steps.length > MORE ? AROUND_IF_LONG : AROUND
  if (step.place < from || step.place >= to || !steps.querySelector(`[data-place="${step.place}"]`))
    drawRows(view, step.place - reach, step.place + reach)
  const hadFocus = steps.contains(document.activeElement)
  const before = steps.querySelector("[aria-current]")
  before?.removeAttribute("aria-current")
  before?.setAttribute("tabindex", "-1")
  const row = steps.querySelector(`[data-place="${step.place}"]`)
  row.setAttribute("aria-current", "step")
  row.removeAttribute("tabindex")
  if (hadFocus && scrolls) row.focus({ preventScroll: true })
  refill(
    timelineFoot,
    !step.isLoose &&
      el(
        ".place",
        { title: `source: ${step.source}` },
        SOURCES[step.source] ?? "",
        step.next ? [" Next: ", el("b", step.next)] : " The run is over.",
      ),
    el("", foldSwitch(view)),
    thread.hasNoCheckpointer && el("", NO_CHECKPOINTER),
    view.options.raw && !step.isLoose && link("Other fields and raw JSON", () => view.act("raw")),
    thread.steps.length > AROUND && stepField(view),
  )
  if (scrolls) scrollWithin(steps, row)
}

// After the thread has changed. The rows that were there keep their places, and new ones follow them.
/** @param {View} view */
export function redrawRows(view) {
  const [from, to] = view.window ?? [0, 0]
  drawRows(view, from, Math.max(to, view.step.place + AROUND))
}

/** @param {View} view */
function drawRows(view, start, stop) {
  const { steps } = view.thread
  const [from, to] = [Math.max(start, 0), Math.min(stop, steps.length)]
  view.window = [from, to]
  const more = (words, newFrom, newTo) => {
    const onclick = () => {
      const list = view.parts.steps
      const [top, height] = [list.scrollTop, list.scrollHeight]
      drawRows(view, newFrom, newTo)
      list.querySelector(`[data-place="${view.step.place}"]`).setAttribute("aria-current", "step")
      list.scrollTop = top + (newFrom < from ? list.scrollHeight - height : 0)
      const rows = [...list.querySelectorAll(".row")]
      const next =
        newFrom < from
          ? rows.findLast((row) => Number(row.dataset.place) < from)
          : rows.find((row) => Number(row.dataset.place) >= to)
      next?.focus({ preventScroll: true })
    }
    return el("button.fold", { onclick }, words)
  }
  refill(
    view.parts.steps,
    from > 0 && more(`▸ ${counted(from, "earlier step")}`, from - MORE, to),
    steps
      .slice(from, to)
      .flatMap((step) => [
        ...(step.place === step.turn.first || step.place === from ? heading(view, step.turn) : []),
        agentHeading(view, step),
        !view.isFolded(step) && stepRow(view, step),
      ]),
    to < steps.length && more(`▸ ${counted(steps.length - to, "later step")}`, from, to + MORE),
  )
}

/** @param {View} view @param {TurnRecord} turn */
function heading(view, turn) {
  const words = turn.question != null && oneLine(view.thread.messages[turn.question]).at(-1)
  return [
    turn.note && el(".branch", `↳ ${turn.note}`),
    words && el(".turn", { dir: "auto", title: words }, `“${words}”`),
  ]
}

/** @param {View} view @param {StepRecord} step */
function agentHeading(view, step) {
  const { agent } = step
  if (!agent) return null
  const line = (words, index) =>
    index != null &&
    el(
      "button.told",
      { onclick: () => view.goToMessage(index), dir: "auto" },
      el("span.soft", words),
      oneLine(view.thread.messages[index]),
    )
  const given = agent.givenCount > 1 ? `Given ${counted(agent.givenCount, "message")}, with: ` : "Given: "
  return el(
    ".agent",
    el("b", agent.name),
    line(given, agent.given),
    line("Returned: ", agent.returned),
    agent.ending && el("div", agent.ending),
  )
}

/** @param {View} view */
function foldSwitch(view) {
  const idle = view.thread.steps.filter((step) => step.isIdle).length
  const onclick = () => {
    Object.assign(view, { showsIdle: !view.showsIdle, window: null })
    view.draw(true)
  }
  return (
    view.canFold() &&
    idle > 0 &&
    link(
      view.showsIdle ? "Hide the steps that change nothing" : `Show ${counted(idle, "step")} with no change`,
      onclick,
      { "data-key": "idle" },
    )
  )
}

/** @param {View} view @param {StepRecord} step */
function stepRow(view, step) {
  const [severity, trouble] = (!view.isRetrying(step) && step.trouble?.[0]) || []
  const failure = view.thread.messages[step.toolError]
  const changes = ["added", "removed", "edited"]
    .filter((change) => step[change])
    .map((change) => `${figure(step[change])} ${change}`)
    .join(", ")
  const holds =
    step.count !== null && !step.isLoose && `The state holds ${counted(step.count, "message")} after this step.`
  const detail = trouble ? `! ${trouble}` : failure ? `! ${step.detail}: ${failure.text.slice(0, 120)}` : step.detail
  const title = [
    `${step.name} ${detail ?? ""}`.slice(0, 300),
    holds,
    step.source && `source: ${step.source}\nnext: ${step.next || "nothing"}`,
  ]
    .filter(Boolean)
    .join("\n")
  return el(
    `button.row.${step.subgraph ? "nested" : ""}.${["input", "__start__"].includes(step.name) ? "quiet" : ""}`,
    { "data-place": step.place, "data-key": step.id, tabindex: -1, title, onclick: () => view.select(step.id) },
    el(
      "span.number",
      {
        title:
          step.label.endsWith("-1") && "LangGraph calls the first checkpoint step -1. The input is not stored yet.",
      },
      step.label.split(" ").at(-1),
    ),
    el(
      "span.line",
      el("b", step.name),
      step.hasCall && !step.isLoose && el("span.mark.sent", " ●"),
      el(`span.detail.${severity ?? (failure ? "error" : "")}`, ` ${detail ?? ""}`),
    ),
    changes && el("span.count", changes),
  )
}

/** @param {View} view */
function stepField(view) {
  const onchange = ({ target }) => {
    const step = view.thread.steps.find((each) => each.label === target.value.trim())
    target.setCustomValidity(step ? "" : "There is no such step.")
    if (!step) return target.reportValidity()
    target.value = ""
    view.select(step.id)
  }
  return el(
    "label",
    "Go to step ",
    el("input", { onchange, "data-key": "step", size: 5, placeholder: view.step.label }),
  )
}
