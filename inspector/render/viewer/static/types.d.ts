// What the scripts add to the records in shapes.d.ts.
type View = import("./viewer.js").Viewer

interface TurnRecord {
  first?: number // the place of its first step
}

interface StepRecord {
  turn?: TurnRecord
  place?: number
}

// One line of the aligned list. `stored` and `sent` are places in the thread's messages.
interface Row {
  key: string
  fate: string
  change: string
  stored?: number
  sent?: number
  position?: number
  fromEnd: number
}

interface Options {
  panels?: string[]
  headline?: boolean
  reply?: boolean
  stepWord?: string
  arrowKeys?: boolean // also while the focus is outside the viewer
  raw?: boolean // offers the raw JSON
  editable?: boolean
  canLoad?: boolean // the host can send the details of another step
  canAskAgain?: boolean
  canFollow?: boolean // a message
  followed?: boolean
  judge?: string
  summarySwitch?: boolean
  summaryLine?: string
  modelIsNamed?: boolean
  addressed?: string // what the address calls the thread, if not by its id
  isFollowing?: boolean // goes on to each new step, while it is on the newest
  isRunning?: boolean
  isPresenting?: boolean
  isUnfolded?: boolean // as tall as its messages
  isPicture?: boolean
}

// All of our elements are HTML ones.
interface ParentNode {
  querySelector(selectors: string): HTMLElement | null
  querySelectorAll(selectors: string): NodeListOf<HTMLElement>
}
