// Save as picture: draws the step once more, out of sight and with no controls, and turns that into a PNG.
import { el, link } from "./dom.js"

const [WIDTH, HEIGHT] = [1280, 720] // pixels
const PICTURE_SCALE = 2

/** @param {View} view */
export function pictureButton(view, Viewer) {
  const canDownload = window.origin !== "null" || window === window.top // a notebook's frame cannot
  return canDownload && link("Save as picture", () => savePicture(view, Viewer))
}

/** @param {View} view */
async function savePicture(view, Viewer) {
  const picture = el(".si.picture", { style: `width: ${WIDTH}px; height: ${HEIGHT}px` }, el(""))
  const holder = el("", { style: "position: fixed; left: -9999px; top: 0" }, picture)
  document.body.append(holder)
  const twin = new Viewer(picture.firstChild)
  const panels = [
    "stored",
    "sent",
    ...(view.step.summary ? ["summary"] : []),
    ...(view.step.removal ? ["removal"] : []),
  ]
  twin.show(view.thread, { panels, isPicture: true }, view.step.id)
  twin.goTo(view.step, view.callIndex)
  // A picture cannot be scrolled, so each list is moved up as far as it was scrolled.
  for (const list of picture.querySelectorAll(".body"))
    list.firstElementChild?.setAttribute("style", `margin-top: ${-list.scrollTop}px`)
  picture.prepend(el("style", viewerRules()))
  const html = new XMLSerializer()
    .serializeToString(picture)
    .toWellFormed()
    .replace(/[^\P{Cc}\n\t]/gu, "") // XML has no control characters
  holder.remove()
  const image = new Image()
  image.src = `data:image/svg+xml,${encodeURIComponent(`<svg xmlns="http://www.w3.org/2000/svg" width="${WIDTH}" height="${HEIGHT}"><foreignObject width="100%" height="100%">${html}</foreignObject></svg>`)}`
  await image.decode()
  const canvas = el("canvas", { width: WIDTH * PICTURE_SCALE, height: HEIGHT * PICTURE_SCALE })
  canvas.getContext("2d").drawImage(image, 0, 0, canvas.width, canvas.height)
  canvas.toBlob((file) => el("a", { href: URL.createObjectURL(file), download: `step-${view.step.label}.png` }).click())
}

function viewerRules() {
  return [...document.querySelectorAll("style")]
    .map((style) => style.textContent)
    .find((rules) => rules.includes(".si.picture"))
}
