// Gives the viewer the question that is being answered, and the reply so far.
export default function ({ data }) {
  document.querySelector(".viewer")?.viewer.showLive(data)
}
