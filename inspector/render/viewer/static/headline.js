// The sentence above the panels, and under it a fact that is to check.
import { el, link, refill } from "./dom.js"

/** @param {View} view */
export function drawHeadline(view) {
  const { step, call, options } = view
  const isShown = options.headline !== false
  const said = view.isRetrying(step) && step.trouble ? "Trying again…" : (call ?? step).headline
  view.parts.headline.parentElement.hidden = !isShown
  refill(
    view.parts.headline,
    el("b", `${lead(view)}: `),
    said,
    call?.verdict && el("span.verdict", ` ${call.verdict}`),
    options.followed && [" ", link("Stop following", () => view.act("follow"))],
    call?.isToCheck &&
      options.judge && [options.followed ? " · " : " ", link(`Ask ${options.judge} to judge`, () => view.act("judge"))],
  )
  const legend = el("span.soft.about-marks", el("mark", "Marked"), " words differ")
  refill(view.parts.check, isShown && call?.check?.length > 0 && [...call.check.map(checkedSentence), legend])
}

/** @param {View} view */
function lead(view) {
  const { step, call, options } = view
  if (call?.isPreview) return "Preview"
  if (step.isLoose) return `Call ${step.label.split(" ")[1]}`
  return `${options.stepWord ?? "Step"} ${step.label}`
}

function checkedSentence(pieces, place) {
  const words = pieces.map(([text, differs]) => (differs ? el("mark", text) : text))
  return [el("span.soft", place ? "Summary" : "Said"), el("span", { dir: "auto" }, words)]
}
