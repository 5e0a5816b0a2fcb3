// Made from shapes.py. Do not edit.
interface Reason {
  text?: string
  line?: string
}

interface MessageRecord {
  role: string
  text: string
  tokens: number
  step: string
  id?: string
  number?: number | null
  name?: string
  calls?: [string, string][]
  failure?: string
  isJson?: boolean
  html?: string
  line?: string
  attachments?: string[]
  unread?: string[]
  thinking?: string
  compaction?: string
  leftOut?: number
}

interface StretchRecord {
  fate?: string
  change?: string
  positions?: number[]
  stored?: number[][] | null
  sent?: number[][] | null
}

interface CallRecord {
  rows: StretchRecord[]
  stored: number | null
  sent: number
  tokens: number
  parts: number[]
  largest: number[]
  gap: Reason
  summary: string | null
  notes: Record<number, string>
  context: string
  cached: string
  gone?: number[][] | null
  title?: string
  headline?: string
  verdict?: string
  pointed?: number[]
  quotes?: Record<number, string> | null
  pointer?: string
  check?: [string, boolean][][]
  statements?: number[]
  reply?: number | null
  model?: string
  usage?: string
  error?: string
  warnings?: string[]
  canAskAgain?: boolean
  isToCheck?: boolean
  isSummarizer?: boolean
  isPreview?: boolean
}

interface AgentRecord {
  name: string
  given: number | null
  givenCount: number
  returned: number | null
  ending: string
}

interface StepRecord {
  id: string
  label: string
  name: string
  count: number | null
  source?: string
  next?: string
  subgraph?: string
  agent?: AgentRecord | null
  isIdle?: boolean
  isStuck?: boolean
  detail?: string
  hasCall?: boolean
  isLoose?: boolean
  toolError?: number | null
  trouble?: [string, string][]
  added?: number
  removed?: number
  edited?: number
  rows?: StretchRecord[] | null
  calls?: CallRecord[]
  headline?: string
  gone?: number[][] | null
  fields?: [string, string, string][]
  rebuilt?: string[]
  summary?: string
  removal?: string
}

interface TurnRecord {
  steps: number
  branch: number
  question?: number | null
  note?: string
  forkedFrom?: string
}

interface SummaryRecord {
  text: string
  html: string
  pieces: [string, string][]
  previous: string
  place: string
  isField: boolean
  unread: number[][]
}

interface RangeRecord {
  change: string
  messages: number[][]
  step?: string
  by?: string
  survives?: string
  reason?: Reason | null
}

interface SideRecord {
  step: string
  messages: number
}

interface RemovalRecord {
  sides: SideRecord[]
  runs: RangeRecord[]
}

interface BarRecord {
  step: string
  call: number
  parts: number[]
  tokens: number
}

interface ThreadRecord {
  id: string
  messages: MessageRecord[]
  diffs: Record<string, [string, string][]>
  turns: TurnRecord[]
  steps: StepRecord[]
  summaries: Record<string, SummaryRecord>
  removals: Record<string, RemovalRecord>
  chart: BarRecord[]
  parts: [string, string][]
  counter: string
  marked: number[]
  byStandIn: boolean
  hasMemory: boolean
  hasNoCheckpointer: boolean
  leftOut: number
  selected: string
  newest: string
  statuses: Record<string, [string, string]>
}
