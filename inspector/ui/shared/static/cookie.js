// Keeps a visitor's workspace token across reloads, out of the address bar. A host can strip the cookie, so the
// server asks for the token when none came. A frame on another site may use only a partitioned cookie.
export default function ({ data, setStateValue }) {
  let { token } = data
  if (data.isAsking) token = document.cookie.match(`(?:^|; )${data.name}=([^;]+)`)?.[1] ?? token
  try {
    if (data.isAsking) token = localStorage.getItem(data.name) ?? token
    localStorage.setItem(data.name, token)
  } catch {} // storage is forbidden here: only the cookie is left
  const secure = location.protocol === "https:" ? "; Secure" : ""
  const reach = window.top !== window && isSecureContext ? "None; Secure; Partitioned" : `Lax${secure}`
  // biome-ignore lint/suspicious/noDocumentCookie: the Cookie Store API needs HTTPS, and a classroom may have none
  document.cookie = `${data.name}=${token}; Path=/; Max-Age=${data.seconds}; SameSite=${reach}`
  if (data.isAsking) setStateValue("kept", token)
}
