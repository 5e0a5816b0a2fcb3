"""The records that the viewer's scripts draw.

In JSON, `has_call` is `hasCall`, and a field that has its default value is left out. A message is named by its place in
`ThreadRecord.messages`, and a list of messages by ranges of those places.
"""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import MISSING, dataclass, fields
from functools import cache
from typing import Any

from inspector.core.setup.reasons import Reason

Ranges = list[list[int]]  # each is a start and a stop
Pairs = Sequence[tuple[str, str]]
Marked = Sequence[tuple[str, bool]]  # a text in pieces, and whether each is marked


@dataclass(slots=True)
class MessageRecord:
    """One stored or sent message."""

    role: str
    text: str
    tokens: int
    step: str  # one that shows it
    id: str = ""
    number: int | None = None
    name: str = ""
    calls: Pairs = ()  # a tool's name, and the arguments
    failure: str = ""
    is_json: bool = False
    html: str = ""
    line: str = ""  # the start of the text without its Markdown
    attachments: Sequence[str] = ()
    unread: Sequence[str] = ()
    thinking: str = ""
    compaction: str = ""
    left_out: int = 0  # characters


@dataclass(slots=True)
class StretchRecord:
    """See `core.display.alignment.Stretch`."""

    fate: str = ""
    change: str = ""
    positions: Sequence[int] = ()
    stored: Ranges | None = None
    sent: Ranges | None = None


@dataclass(slots=True)
class CallRecord:
    """A model call, or the preview of one."""

    rows: Sequence[StretchRecord]
    stored: int | None  # how many messages it read. None: unknown.
    sent: int  # how many messages its input has
    tokens: int
    parts: Sequence[int]
    largest: Sequence[int]
    gap: Reason  # why stored messages were not sent
    summary: str | None
    notes: Mapping[int, str]
    context: str
    cached: str
    gone: Ranges | None = None  # removed before this call
    title: str = ""
    headline: str = ""
    verdict: str = ""  # about the messages that are pointed at
    pointed: Sequence[int] = ()  # first the one that the verdict is about
    quotes: Mapping[int, str] | None = None  # for a long one, the part that has the fact
    pointer: str = ""  # why they are: needed or followed
    check: Sequence[Marked] = ()  # for a fact to check: its sentence, and the summary's closest one
    statements: Sequence[int] = ()  # the user's that this call did not get, in the order in which to keep them in sight
    reply: int | None = None
    model: str = ""
    usage: str = ""
    error: str = ""
    warnings: Sequence[str] = ()
    can_ask_again: bool = False
    is_to_check: bool = False
    is_summarizer: bool = False
    is_preview: bool = False


@dataclass(slots=True)
class AgentRecord:
    """The heading of one run of a sub-agent."""

    name: str
    given: int | None  # the user's last message among those that it got
    given_count: int
    returned: int | None
    ending: str


@dataclass(slots=True)
class StepRecord:
    """A row of the timeline. Without `rows`, its details were left out."""

    id: str
    label: str
    name: str
    count: int | None  # None: unknown
    source: str = ""
    next: str = ""
    subgraph: str = ""
    agent: AgentRecord | None = None  # on the first step of its run
    is_idle: bool = False
    is_stuck: bool = False
    detail: str = ""
    has_call: bool = False
    is_loose: bool = False  # a call that belongs to no stored step
    tool_error: int | None = None
    trouble: Pairs = ()  # a severity, and the text
    added: int = 0
    removed: int = 0
    edited: int = 0
    rows: Sequence[StretchRecord] | None = None
    calls: Sequence[CallRecord] = ()
    headline: str = ""
    gone: Ranges | None = None  # removed up to this step
    fields: Sequence[tuple[str, str, str]] = ()  # the name, what happened, and the value
    rebuilt: Sequence[str] = ()
    summary: str = ""  # a key of `ThreadRecord.summaries`
    removal: str = ""  # a key of `ThreadRecord.removals`


@dataclass(slots=True)
class TurnRecord:
    """A heading in the timeline, for the next `steps` rows."""

    steps: int
    branch: int
    question: int | None = None
    note: str = ""
    forked_from: str = ""


@dataclass(slots=True)
class SummaryRecord:
    """One version of the summary, as a change to the one before."""

    text: str
    html: str
    pieces: Pairs
    previous: str
    place: str
    is_field: bool
    unread: Ranges


@dataclass(slots=True)
class RangeRecord:
    """Neighbouring messages with one fate between two snapshots."""

    change: str
    messages: Ranges
    step: str = ""
    by: str = ""
    survives: str = ""
    reason: Reason | None = None


@dataclass(slots=True)
class SideRecord:
    """One of the two snapshots that a removal is shown between."""

    step: str
    messages: int


@dataclass(slots=True)
class RemovalRecord:
    """An earlier snapshot beside the latest one."""

    sides: Sequence[SideRecord]
    runs: Sequence[RangeRecord]


@dataclass(slots=True)
class BarRecord:
    """One call in the chart of all calls."""

    step: str
    call: int  # its place among that step's calls
    parts: Sequence[int]
    tokens: int


@dataclass(slots=True)
class ThreadRecord:
    """All that the viewer gets."""

    id: str
    messages: Sequence[MessageRecord]
    diffs: Mapping[str, Pairs]  # by "STORED:SENT"
    turns: Sequence[TurnRecord]
    steps: Sequence[StepRecord]
    summaries: Mapping[str, SummaryRecord]  # by the step that wrote it
    removals: Mapping[str, RemovalRecord]  # by "EARLIER LATEST"
    chart: Sequence[BarRecord]
    parts: Pairs  # the key and the name of each part of an input
    counter: str
    marked: Sequence[int]
    by_stand_in: bool
    has_memory: bool
    has_no_checkpointer: bool
    left_out: int  # steps without details
    selected: str
    newest: str
    statuses: Mapping[str, tuple[str, str]]  # the symbol and the words of each


def records_json(records: ThreadRecord) -> str:
    """Safe inside a script element."""
    text = json.dumps(records, default=_as_object, ensure_ascii=False, separators=(",", ":")).replace("<", "\\u003c")
    return text.encode(errors="replace").decode()  # a damaged store can hold half a character


def _as_object(record: Any) -> dict[str, Any]:
    found = {}
    for name, key, default in _keys(record.__class__):
        value = getattr(record, name)
        is_default = value is None if default is None else default is not MISSING and not value
        if not is_default:
            found[key] = value
    return found


@cache
def _keys(kind: Any) -> list[tuple[str, str, Any]]:
    return [(each.name, re.sub(r"_(.)", lambda m: m[1].upper(), each.name), each.default) for each in fields(kind)]
