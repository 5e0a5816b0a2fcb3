// Streamlit opens dialogs and popovers at the end of the body, outside its theme and far down the tab order.
const FOCUSABLE = "a[href], button, input, select, textarea, [tabindex]"

export default function ({ data }) {
  const address = (svg) => `data:image/svg+xml,${encodeURIComponent(svg)}`
  document.querySelector("link[rel~=icon]").href = address(data.icon)
  document.body.style.setProperty("--si-logo", `url("${address(data.logo)}")`)
  const app = document.querySelector(".stApp")
  const copyTheme = () => (document.body.style.colorScheme = getComputedStyle(app).colorScheme)
  const observer = new MutationObserver(copyTheme)
  observer.observe(app, { attributeFilter: ["class"] })
  copyTheme()
  document.addEventListener("keydown", keepInPopover, true)
  document.addEventListener("keydown", saveOnEscape, true)
  return () => {
    observer.disconnect()
    document.removeEventListener("keydown", keepInPopover, true)
    document.removeEventListener("keydown", saveOnEscape, true)
  }
}

// Tab goes round an open popover and its button.
function keepInPopover(event) {
  if (event.key !== "Tab") return
  const opener = document.querySelector("[data-testid=stPopoverButton][aria-expanded=true]")
  const body = document.querySelector("[data-testid=stPopoverBody]")
  if (!opener || !body) return
  // While focus is outside a popover, its controls' tabindex is parked in data-tabindex.
  const isStop = (control) =>
    (control.tabIndex >= 0 || "tabindex" in control.dataset) && !control.disabled && control.checkVisibility()
  const stops = [...body.querySelectorAll(FOCUSABLE)].filter(isStop)
  const [first, last] = event.shiftKey ? [stops.at(-1), stops[0]] : [stops[0], stops.at(-1)]
  const isLast = event.target === last || (event.target.name && event.target.name === last?.name) // one radio group
  const next = isLast ? opener : body.contains(event.target) ? null : first
  if (!next) return
  event.preventDefault()
  next.focus()
}

// Streamlit saves a field when it loses focus. Escape would close the popover first, and the edit with it.
function saveOnEscape({ key, target }) {
  if (key === "Escape" && target.matches("[class*=st-key-saved_fields] :is(textarea, input)")) target.blur()
}
