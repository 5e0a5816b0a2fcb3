// Keeps a visitor's workspace token across reloads, out of the address bar. A host can strip the cookie, and a
// cross-site frame loses it, so the browser's storage holds a copy. The server asks for it when no cookie came.
export default function ({ data, setStateValue }) {
  let { token } = data
  try {
    if (data.isAsking) token = localStorage.getItem(data.name) ?? token
    localStorage.setItem(data.name, token)
  } catch {} // storage is forbidden here: only the cookie is left
  const secure = location.protocol === "https:" ? "; Secure" : ""
  // biome-ignore lint/suspicious/noDocumentCookie: the Cookie Store API needs HTTPS, and a classroom may have none
  document.cookie = `${data.name}=${token}; Path=/; Max-Age=${data.seconds}; SameSite=Lax${secure}`
  if (data.isAsking) setStateValue("kept", token)
}
