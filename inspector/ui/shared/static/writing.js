// The lesson's written answers. Typed text is a draft in this browser until the server sends the same text back.
// The hand-in is asked for together with the drafts, so it holds what is on screen.
const PAUSE = 400 // milliseconds after the last key
const RETRY = 2500

export default function ({ parentElement, data, setStateValue }) {
  const host = parentElement.querySelector(".writing")
  host.writing ??= new Writing(host, `inspector_drafts ${data.owner}`)
  const { writing } = host
  writing.tell = (sent) => setStateValue("sent", sent)
  writing.show(data)
  const retry = setInterval(() => writing.send(), RETRY)
  return () => clearInterval(retry)
}

const make = (tag, properties) => Object.assign(document.createElement(tag), properties)

class Writing {
  constructor(host, store) {
    Object.assign(this, { host, store, boxes: new Map(), download: null })
    this.drafts = new Map(JSON.parse(this.storage()?.getItem(store) ?? "[]"))
    this.button = make("button", { textContent: "Download the hand-in" })
    this.button.onclick = () => {
      this.download = Date.now()
      this.send()
      this.mark()
    }
  }

  storage() {
    try {
      return localStorage
    } catch {
      return null // a browser can forbid it in a frame
    }
  }

  show({ fields, hasHandIn, download, file }) {
    const layout = JSON.stringify(fields.map(({ key, label }) => [key, label]))
    if (layout !== this.layout) {
      this.boxes.clear()
      this.host.replaceChildren(...fields.map((field) => this.field(field)))
      if (hasHandIn) this.host.append(this.button)
      this.layout = layout
    }
    for (const { key, saved } of fields) {
      if (this.drafts.get(key) === saved) this.drafts.delete(key)
      const [{ box }, text] = [this.boxes.get(key), this.drafts.get(key) ?? saved]
      if (box.value !== text) box.value = text
    }
    if (this.download && download === this.download && !this.unsaved().length) {
      this.download = null
      make("a", { href: URL.createObjectURL(new Blob([file], { type: "text/html" })), download: "hand-in.html" }).click()
    }
    this.mark()
  }

  field({ key, label, longest, rows }) {
    const [box, status] = [make("textarea", { ariaLabel: label, maxLength: longest, rows }), make("small")]
    box.oninput = () => {
      this.drafts.set(key, box.value)
      this.mark()
      clearTimeout(this.pause)
      this.pause = setTimeout(() => this.send(), PAUSE)
    }
    box.onchange = () => this.send() // the field is left, so the text goes before the click that follows
    this.boxes.set(key, { box, status })
    const whole = make("label", { textContent: label })
    whole.append(box, status)
    return whole
  }

  unsaved() {
    return [...this.drafts].filter(([key]) => this.boxes.has(key))
  }

  mark() {
    this.storage()?.setItem(this.store, JSON.stringify([...this.drafts]))
    for (const [key, { box, status }] of this.boxes) {
      status.textContent = this.drafts.has(key) ? "Not saved yet" : box.value && "Saved"
    }
    this.button.textContent = this.download ? "Waiting for the server…" : "Download the hand-in"
  }

  send() {
    const unsaved = this.unsaved()
    if (unsaved.length || this.download) this.tell({ texts: Object.fromEntries(unsaved), download: this.download, time: Date.now() })
  }
}
