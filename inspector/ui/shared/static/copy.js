// Browsers allow this only on HTTPS or localhost. Elsewhere the link's own box has a copy button.
export default function ({ data }) {
  navigator.clipboard?.writeText(data.text).catch(() => {})
}
