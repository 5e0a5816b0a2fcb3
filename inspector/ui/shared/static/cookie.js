// Keeps a visitor's workspace token across reloads, out of the address bar. A host can strip the cookie, so the
// server asks for the token when none came. A frame on another site may be allowed only a partitioned cookie.
function readToken(name) {
  const inCookie = document.cookie.match(`(?:^|; )${name}=([^;]+)`)?.[1]
  try {
    return localStorage.getItem(name) ?? inCookie
  } catch {
    return inCookie // this page may not use storage
  }
}

function keepToken(name, token, seconds) {
  const reaches = [location.protocol === "https:" ? "Lax; Secure" : "Lax"]
  if (window.top !== window) reaches.push("None; Secure; Partitioned")
  // biome-ignore lint/suspicious/noDocumentCookie: the Cookie Store API needs HTTPS, and a classroom may have none
  for (const reach of reaches) document.cookie = `${name}=${token}; Path=/; Max-Age=${seconds}; SameSite=${reach}`
  try {
    localStorage.setItem(name, token)
  } catch {} // only the cookie is left
}

export default function ({ data, setStateValue }) {
  // `window` has it when the page may store nothing, and the server has restarted since.
  const token = (data.isAsking && (readToken(data.name) ?? window[data.name])) || data.token
  window[data.name] = token
  keepToken(data.name, token, data.seconds)
  if (data.isAsking) setStateValue("answer", { token, isKept: readToken(data.name) === token })
}
