// Shows HTML that the server rendered and escaped, and reports clicks on [data-action] buttons back to it.
export default function ({ parentElement, data, setTriggerValue }) {
  const root = parentElement.querySelector(".si")
  if (root.drawn !== data.html) {
    const focused = root.contains(document.activeElement) && document.activeElement.dataset.action
    root.innerHTML = data.html
    root.drawn = data.html
    if (focused) root.querySelector(`[data-action="${focused}"]`)?.focus({ preventScroll: true })
  }
  root.onclick = (event) => {
    const { action, value } = event.target.closest("button[data-action]")?.dataset ?? {}
    if (action) setTriggerValue("event", { action, value, time: Date.now() })
    if (action === "findings") document.querySelector(".st-key-findings")?.scrollIntoView({ block: "start" })
    if (action === "finding") document.querySelector(".headline")?.scrollIntoView({ block: "end" })
  }
}
