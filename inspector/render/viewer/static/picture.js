// Save as picture: draws the step once more, out of sight and with no controls, and turns that into a PNG.
import { el, link } from "./dom.js"

const PICTURE_WIDTH = 1200 // pixels
const PICTURE_SCALE = 2

export function pictureButton(view, createViewer) {
  const canDownload = window.origin !== "null" || window === window.top // a notebook's frame cannot
  return canDownload && link("Save as picture", () => savePicture(view, createViewer))
}

async function savePicture(view, createViewer) {
  const picture = el(".si.picture", { style: `width: ${PICTURE_WIDTH}px` }, el(""))
  const holder = el("", { style: "position: fixed; left: -9999px; top: 0" }, picture)
  document.body.append(holder)
  const twin = createViewer(picture.firstChild)
  const panels = ["stored", "sent", ...(view.step.summary ? ["summary"] : [])]
  twin.show(view.thread, view.step.id, { panels, isPicture: true })
  twin.revealed = view.revealed
  twin.goTo(view.step, view.callIndex)
  const [width, height] = [picture.offsetWidth, picture.offsetHeight]
  picture.prepend(el("style", viewerRules()))
  const html = new XMLSerializer().serializeToString(picture).toWellFormed().replace(/[^\P{Cc}\n\t]/gu, "") // XML has no control characters
  holder.remove()
  const image = new Image()
  image.src = `data:image/svg+xml,${encodeURIComponent(`<svg xmlns="http://www.w3.org/2000/svg" width="${width}" height="${height}"><foreignObject width="100%" height="100%">${html}</foreignObject></svg>`)}`
  await image.decode()
  const canvas = el("canvas", { width: width * PICTURE_SCALE, height: height * PICTURE_SCALE })
  canvas.getContext("2d").drawImage(image, 0, 0, canvas.width, canvas.height)
  canvas.toBlob((file) => el("a", { href: URL.createObjectURL(file), download: `step-${view.step.label}.png` }).click())
}

function viewerRules() {
  return [...document.querySelectorAll("style")].map((style) => style.textContent).find((rules) => rules.includes(".si.picture"))
}
