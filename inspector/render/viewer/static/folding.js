// Decides which rows of the aligned list are in sight, so that the first and the newest fit together.
import { expand } from "./dom.js"

const SHORTEST_FOLDED = 5
const MOST_FOLDS = 3
const GAP_ROWS = 3 // the height of a gap that shows code

// A row's key is its place, which stays the same when the thread grows.
/** @param {StretchRecord[]} stretches */
export function flatten(stretches) {
  const rows = stretches.flatMap((stretch) => {
    const [stored, sent] = [expand(stretch.stored), expand(stretch.sent)]
    const length = Math.max(stored.length, sent.length)
    const { fate = "", change = "" } = stretch
    return Array.from({ length }, (_, i) => ({
      fate,
      change,
      stored: stored[i],
      sent: sent[i],
      position: stretch.positions?.[i],
      fromEnd: length < SHORTEST_FOLDED ? 0 : length - i,
    }))
  })
  return rows.map((row, place) => ({ ...row, key: `row ${place}` }))
}

// Which of a list's messages fit in `room` lines: first those in `wishes`, in that order, and then the oldest.
// If any are left over, one line is needed to say so.
/** @param {number[]} indexes */
export function chosenLines(indexes, wishes, room) {
  if (indexes.length <= room) return indexes
  const wanted = new Set([...wishes.filter((index) => indexes.includes(index)), ...indexes.slice(0, room)])
  const chosen = [...wanted].slice(0, Math.max(room - 1, 1))
  return indexes.filter((index) => chosen.includes(index))
}

// Gives rows, and arrays of rows for folds. First each long stretch loses its start. If the list is still too long,
// all but its end is folded. `isPinned` rows stay in sight, and so do `isRevealed` ones, which may make it scroll.
// The stored messages in `wishes` stay in sight as far as they fit.
/** @param {Row[]} rows */
export function fold(rows, capacity, isPinned, isRevealed, wishes = []) {
  const pinned = rows.map(isPinned)
  const attempts = []
  for (let tail = capacity; tail >= 2; tail--) attempts.push((row) => row.fromEnd <= tail)
  for (let end = capacity; end >= 3; end--) attempts.push((row, i) => rows.length - i <= end && row.fromEnd <= end)
  attempts.push((_, i) => rows.length - i <= 2)
  const shows = (test, wished) => (row, i) => pinned[i] || wished.includes(row.stored) || test(row, i)
  const fits = (test, wished) => height(grouped(rows, shows(test, wished))) <= capacity
  let wished = wishes.filter((index) => rows.some((row) => row.stored === index))
  while (wished.length > 1 && !fits(attempts.at(-1), wished)) wished = wished.slice(0, -1)
  const isShown = shows(attempts.find((test) => fits(test, wished)) ?? attempts.at(-1), wished)
  return grouped(rows, (row, i) => isShown(row, i) || isRevealed(row))
}

/** @param {Row[]} rows */
function grouped(rows, isVisible) {
  const items = []
  rows.forEach((row, i) => {
    if (isVisible(row, i)) items.push(row)
    else if (Array.isArray(items.at(-1))) items.at(-1).push(row)
    else items.push([row])
  })
  return items
    .flatMap((item) => (Array.isArray(item) ? byFate(item) : [item]))
    .map((item) => (item.length === 1 ? item[0] : item))
}

// What was not sent is folded apart from what was, unless the two keep changing places.
/** @param {Row[]} rows */
function byFate(rows) {
  const runs = []
  for (const row of rows) {
    if (runs.at(-1)?.[0].fate === row.fate) runs.at(-1).push(row)
    else runs.push([row])
  }
  return runs.length <= MOST_FOLDS ? runs : [rows]
}

function height(items) {
  const first = items.findIndex((item) => fateOf(item) === "withheld")
  if (first < 0) return items.length
  const gap = items.slice(first, first + GAP_ROWS).findIndex((item) => fateOf(item) !== "withheld")
  return items.length + (gap < 0 ? 0 : GAP_ROWS - gap)
}

// Null for a fold of rows with different fates.
export function fateOf(item) {
  if (!Array.isArray(item)) return item.fate
  return item.every((row) => row.fate === item[0].fate) ? item[0].fate : null
}
