// Keeps the boards of the other steps in view, where surface.js finds them on a click.
export default function ({ data }) {
  globalThis.drawnAhead = data
}
