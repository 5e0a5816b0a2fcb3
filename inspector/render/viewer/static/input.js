// What fills the input: one bar for the selected call, and a chart of every call.
import { counted, el, figure, link } from "./dom.js"

const FEWEST_CHARTED = 10 // calls
const FEWEST_PRESENTED = 40
const ESTIMATE = "An estimate that assumes a warm cache: the start that this input shares with an earlier call."
const FRAMING = "Every request adds these tokens, to start the reply."

/** @param {ThreadRecord} thread @param {CallRecord} call */
export function partsBar(thread, call) {
  const parts = thread.parts
    .map(([key, name], i) => ({ key, name, tokens: call.parts[i] }))
    .filter((part) => part.tokens)
  const segment = ({ key, name, tokens }) =>
    el(`i.part-${key}`, { style: `flex-grow: ${tokens}`, title: `${name}: ${counted(tokens, "token")}` })
  const entry = ({ key, name, tokens }) =>
    el("span", { title: key === "framing" && FRAMING }, el(`i.key.part-${key}`), `${name} ${figure(tokens)}`)
  return [
    el(".bar", { "aria-hidden": "true" }, parts.map(segment)),
    el(
      ".sub.legend",
      parts.map(entry),
      call.cached &&
        el(
          "abbr",
          { title: call.cached.startsWith("≈") ? ESTIMATE : "As the provider reported it." },
          `· ${call.cached}`,
        ),
      call.context && el("span", `· ${call.context} context tokens`),
    ),
  ]
}

/** @param {View} view */
export function buildChart(view) {
  const { thread } = view
  const failures = thread.steps.filter((step) => step.toolError != null)
  if (thread.chart.length < (view.options.isPresenting ? FEWEST_PRESENTED : FEWEST_CHARTED) || !view.shows("timeline"))
    return []
  const most = thread.chart.reduce((tokens, bar) => Math.max(tokens, bar.tokens), 1)
  const afterFailure = new Set(failures.map((step) => view.neighbour(step, 1)?.id))
  const bars = thread.chart.map((bar) => {
    const title = `Step ${view.stepWith(bar.step).label}: ${counted(bar.tokens, "token")}`
    const attributes = {
      title,
      "aria-label": title,
      tabindex: -1,
      style: stacked(thread, bar, most),
      onclick: () => view.select(bar.step, bar.call),
    }
    return el(`button.call.${afterFailure.has(bar.step) ? "failed" : ""}`, attributes)
  })
  const nextFailure = () => {
    const step = failures[(failures.indexOf(view.step) + 1) % failures.length]
    view.select(step.id)
    view.goToMessage(step.toolError)
  }
  const about = el(
    ".about",
    el("b", "Input of each call"),
    el("span.soft", `up to ${counted(most, "token")}`),
    failures.length > 0 && link(`! ${counted(failures.length, "tool error")}`, nextFailure),
  )
  return [about, el(`.bars.${bars.length > 150 ? "dense" : ""}`, bars)]
}

/** @param {ThreadRecord} thread @param {BarRecord} bar */
function stacked(thread, bar, most) {
  let below = 0
  const stops = thread.parts.map(([key], i) => {
    const from = below
    below += (100 * bar.parts[i]) / most
    return `var(--part-${key}) ${from}% ${below}%`
  })
  return `background-image: linear-gradient(to top, ${stops.join(", ")}, transparent 0)`
}

/** @param {View} view */
export function markChart(view) {
  const bars = view.parts.chart.querySelector(".bars")
  bars?.querySelector("[aria-current]")?.removeAttribute("aria-current")
  const index = view.thread.chart.findIndex(
    (bar) => bar.step === view.step.id && view.step.calls?.[bar.call] === view.call,
  )
  bars?.children[index]?.setAttribute("aria-current", "true")
}
