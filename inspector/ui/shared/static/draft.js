// Puts a text into the chat box, before whatever has been typed there.
export default function ({ data }) {
  const box = document.querySelector("[data-testid=stChatInputTextArea]")
  if (!data.text || !box || box.value.includes(data.text)) return
  // React notices only a value that is set through the prototype.
  const { set } = Object.getOwnPropertyDescriptor(HTMLTextAreaElement.prototype, "value")
  set.call(box, [data.text, box.value].filter(Boolean).join("\n"))
  box.dispatchEvent(new Event("input", { bubbles: true }))
}
