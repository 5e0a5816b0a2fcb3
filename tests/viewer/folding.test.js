// The viewer's pure functions.
import assert from "node:assert/strict"
import { test } from "node:test"
import { expand } from "../../inspector/render/viewer/static/dom.js"
import { chosenLines, fateOf, flatten, fold } from "../../inspector/render/viewer/static/folding.js"
import { indented, nameMessages } from "../../inspector/render/viewer/static/messages.js"

const never = () => false
const rows = flatten([
  { fate: "withheld", stored: [[0, 30]] },
  { fate: "sent", stored: [[30, 40]], sent: [[30, 40]] },
])
const inSight = (items) => items.filter((item) => !Array.isArray(item)).map((row) => row.stored)

test("folding loses no row and keeps their order, whatever the room", () => {
  for (let room = 0; room <= 45; room++) assert.deepEqual(fold(rows, room, never, never).flat(), rows)
})

test("a folded list fits, and ends with the newest message", () => {
  for (let room = 8; room <= 45; room++) {
    const items = fold(rows, room, never, never)
    assert.ok(items.length <= room)
    assert.equal(items.at(-1).stored, 39)
  }
})

test("what was not sent is folded apart from what was", () => {
  assert.deepEqual(fold(rows, 8, never, never).filter(Array.isArray).map(fateOf), ["withheld", "sent"])
})

test("pinned and revealed rows stay in sight", () => {
  const shown = inSight(
    fold(
      rows,
      8,
      (row) => row.stored === 3,
      (row) => row.stored === 12,
    ),
  )
  assert.ok(shown.includes(3))
  assert.ok(shown.includes(12))
})

test("wishes are granted in their order, as far as they fit", () => {
  const shown = inSight(fold(rows, 10, never, never, [20, 2, 8, 14, 26]))
  assert.ok(shown.includes(20))
  assert.ok(!shown.includes(26))
})

test("a row keeps its key when its message gets another place in the table", () => {
  const [before, after] = [40, 47].map((place) => flatten([{ fate: "added", sent: [[place, place + 1]] }]))
  assert.equal(before[0].key, after[0].key)
})

test("a list that is too long shows its wishes first, and leaves a line for the rest", () => {
  assert.deepEqual(chosenLines(expand([[0, 8]]), [6, 99], 4), [0, 1, 6])
  assert.deepEqual(chosenLines([0, 1, 2], [], 3), [0, 1, 2])
})

test("messages are named by their numbers, or counted", () => {
  const thread = { messages: [1, 2, 3, 5, undefined].map((number) => ({ number })) }
  assert.equal(nameMessages(thread, [0, 1, 2, 3]), "#1–#3, #5")
  assert.equal(nameMessages(thread, [3, 4]), "2 messages")
})

test("indenting JSON changes no number and no text", () => {
  assert.equal(
    indented('{"id":12345678901234567890,"a":"x, {y}"}'),
    '{\n  "id": 12345678901234567890,\n  "a": "x, {y}"\n}',
  )
})
