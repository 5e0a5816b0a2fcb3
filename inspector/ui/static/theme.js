// Dialogs and popovers open outside the element that carries Streamlit's theme, so the body has to carry it too.
export default function () {
  const app = document.querySelector(".stApp")
  const copy = () => (document.body.style.colorScheme = getComputedStyle(app).colorScheme)
  const observer = new MutationObserver(copy)
  observer.observe(app, { attributeFilter: ["class"] })
  copy()
  return () => observer.disconnect()
}
