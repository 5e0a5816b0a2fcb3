// The lesson's written answers. Typed text is a draft in this browser until the server sends the same text back.
// The hand-in is asked for together with the drafts, so it holds what is on screen.
const PAUSE = 400 // milliseconds after the last key
const RETRY = 6000 // long, because each sending restarts the page's run and so can cancel a click

export default function ({ parentElement, data, setStateValue }) {
  const host = parentElement.querySelector(".writing")
  host.writing ??= new Writing(host, `inspector_drafts ${data.owner}`)
  const { writing } = host
  writing.tell = (sent) => setStateValue("sent", sent)
  writing.show(data)
  const retryIfDue = () => Date.now() - writing.sentAt > RETRY && writing.send()
  retryIfDue() // drafts from before a reload go at once
  clearInterval(host.retry) // Streamlit cleans up only after the last update
  host.retry = setInterval(retryIfDue, 1000)
  return () => clearInterval(host.retry)
}

const make = (tag, properties) => Object.assign(document.createElement(tag), properties)

class Writing {
  constructor(host, store) {
    Object.assign(this, { host, store, boxes: new Map(), drafts: new Map(), download: null, sentAt: 0 })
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

  show({ fields, hasHandIn, download, file, fileName }) {
    const layout = JSON.stringify(fields.map(({ key, label }) => [key, label]))
    if (layout !== this.layout) {
      this.boxes.clear()
      this.host.replaceChildren(...fields.map((field) => this.field(field)))
      if (hasHandIn) this.host.append(this.button)
      this.layout = layout
    }
    for (const { key, saved } of fields) {
      if (this.drafts.get(key) === saved) this.setDraft(key, null)
      const [{ box }, text] = [this.boxes.get(key), this.drafts.get(key) ?? saved]
      if (box.value !== text) box.value = text
    }
    if (this.download && download === this.download && !this.unsaved().length) {
      this.download = null
      make("a", { href: URL.createObjectURL(new Blob([file], { type: "text/html" })), download: fileName }).click()
    }
    this.mark()
  }

  field({ key, label, longest, rows, link }) {
    const [box, status] = [make("textarea", { ariaLabel: label, maxLength: longest, rows }), make("small")]
    const kept = this.storage()?.getItem(`${this.store} ${key}`)
    if (kept != null) this.drafts.set(key, kept)
    box.oninput = () => {
      this.setDraft(key, box.value)
      this.mark()
      clearTimeout(this.pause)
      this.pause = setTimeout(() => this.send(), PAUSE)
    }
    box.onchange = () => this.send() // the field is left, so the text goes before the click that follows
    this.boxes.set(key, { box, status })
    const whole = make("label")
    const question = make("span", { textContent: `${label} ` })
    if (link)
      question.append(
        make("a", { textContent: "See it on screen", href: `.${link}`, target: "_blank", className: "link" }),
      )
    whole.append(question, box, status)
    return whole
  }

  // Each draft is stored by itself, so that two tabs do not overwrite each other's.
  setDraft(key, text) {
    if (text === null) {
      this.drafts.delete(key)
      this.storage()?.removeItem(`${this.store} ${key}`)
    } else {
      this.drafts.set(key, text)
      this.storage()?.setItem(`${this.store} ${key}`, text)
    }
  }

  unsaved() {
    return [...this.drafts].filter(([key]) => this.boxes.has(key))
  }

  mark() {
    for (const [key, { box, status }] of this.boxes) {
      status.textContent = this.drafts.has(key) ? "Not saved yet" : box.value && "Saved"
    }
    this.button.textContent = this.download ? "Waiting for the server…" : "Download the hand-in"
  }

  send() {
    clearTimeout(this.pause)
    const unsaved = this.unsaved()
    if (!unsaved.length && !this.download) return
    this.sentAt = Date.now()
    this.tell({ texts: Object.fromEntries(unsaved), download: this.download, time: this.sentAt })
  }
}
