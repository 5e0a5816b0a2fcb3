"""Stored against sent: what became of each stored message in a call, and where each input message came from."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from itertools import takewhile
from typing import Any

from inspector.core.history import History
from inspector.core.messages import turn_start
from inspector.core.prompt import EVIDENCE_ID, REQUEST_ID, SUMMARY_ID, SYSTEM_ID
from inspector.core.records import Call, Checkpoint, Message, Named


class Status(StrEnum):
    STORED = "stored"
    SENT = "sent"
    WITHHELD = "withheld"
    CHANGED = "changed"
    NEW = "new"
    EDITED = "edited"
    REMOVED = "removed"
    FROM_STATE = "state"
    FROM_SUMMARY = "summary"
    EVIDENCE = "evidence"
    ADDED = "added"


_OURS = {
    SYSTEM_ID: Status.ADDED,
    REQUEST_ID: Status.ADDED,
    SUMMARY_ID: Status.FROM_SUMMARY,
    EVIDENCE_ID: Status.EVIDENCE,
}
_QUOTABLE = 12  # shorter texts turn up inside other messages by chance
PARTS = ("system", "summary", "history", "evidence", "question")


@dataclass(frozen=True, slots=True)
class Ledger:
    call: Call
    origins: tuple[Status, ...]  # one for each input message
    stored: tuple[Message | None, ...]  # the stored message behind each input message
    fates: Mapping[str, Status]  # by stored id; a message that is absent was withheld

    @property
    def got_summary(self) -> bool:
        return Status.FROM_SUMMARY in self.origins

    def fate(self, message: Message) -> Status:
        return self.fates.get(message.id, Status.WITHHELD)


def state_read(history: History, call: Call) -> Checkpoint:
    """The state that a call is set against."""
    if read := history.get(call.checkpoint_id):
        return read
    if not (result := history.result_of(call)):
        return Checkpoint("")
    # durability="exit" stores only the end of a run. The call saw the state before the run with what had been added
    # by then, unless it got a summary that this run wrote.
    before = history.before(result) or Checkpoint("")
    summary = result.summary if result.summary != before.summary and not history.is_summarizer(call) else None
    if summary and any(_within(summary.text.strip(), message.text) for message in call.input):
        state = result
    else:
        state = replace(result, messages=before.messages + history.changes[result.id].added, summary=before.summary)
    reply = call.output and call.output.id
    return replace(state, messages=tuple(takewhile(lambda message: message.id != reply, state.messages)))


def ledger_of(history: History, call: Call) -> Ledger:
    return build_ledger(state_read(history, call), call)


def build_ledger(state: Checkpoint, call: Call) -> Ledger:
    by_id = {message.id: message for message in reversed(state.messages)}
    stored = [by_id.get(message.id) for message in call.input]
    loose = [i for i, message in enumerate(call.input) if stored[i] is None and message.id not in _OURS]
    if loose:
        _match_by_content(state, call.input, stored, loose)
    origins = []
    fates = {}
    for message, source in zip(call.input, stored, strict=True):
        if source is None:
            origins.append(_OURS.get(message.id) or _origin(state, message))
            continue
        same = (message.text == source.text and message == source) or message.content == source.content
        fates[source.id] = Status.SENT if same else Status.CHANGED
        if state.summary and state.summary.message_id == source.id:
            origins.append(Status.FROM_SUMMARY)
        else:
            origins.append(Status.FROM_STATE if same else Status.CHANGED)
    # Prompt templates and LangChain's summarizer paste stored messages into one new message.
    pasted = "\n".join(call.input[i].text for i in loose if stored[i] is None and origins[i] is Status.ADDED)
    if pasted:
        fates |= {m.id: Status.CHANGED for m in state.messages if m.id not in fates and _pasted(m, pasted)}
    return Ledger(call, tuple(origins), tuple(stored), fates)


def _match_by_content(
    state: Checkpoint, sent: Sequence[Message], stored: list[Message | None], loose: list[int]
) -> None:
    """A node may rebuild messages under new ids. Equal ones pair up from the end, as trimming keeps the end."""
    taken = {message.id for message in stored if message}
    free: dict[object, list[Message]] = {}
    for message in state.messages:
        if message.id not in taken:
            free.setdefault(message.content, []).append(message)
    for index in reversed(loose):
        if candidates := free.get(sent[index].content):
            stored[index] = candidates.pop()


def _origin(state: Checkpoint, message: Message) -> Status:
    if state.summary and _within(state.summary.text.strip(), message.text):
        return Status.FROM_SUMMARY
    if any(_within(passage["page_content"], message.text) for passage in documents(state)):
        return Status.EVIDENCE
    return Status.ADDED


def _within(part: str, whole: str) -> bool:
    return bool(part) and (part in whole or _escaped(part) in whole)


def _escaped(text: str) -> str:
    return text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")


def _pasted(message: Message, prompt: str) -> bool:
    if any(call.id and call.id in prompt for call in message.tool_calls):
        return True
    if len(message.text) >= _QUOTABLE:
        return _within(message.text, prompt)
    # A short text counts only where a transcript frames it.
    return bool(message.text) and (f": {message.text}\n" in f"{prompt}\n" or f">{_escaped(message.text)}<" in prompt)


def documents(state: Checkpoint) -> list[dict[str, Any]]:
    """The fields of every LangChain `Document` in a state's lists."""
    items = (item for value in state.fields.values() if isinstance(value, list) for item in value)
    found = (item.data for item in items if isinstance(item, Named) and isinstance(item.data, dict))
    return [data for data in found if isinstance(data.get("page_content"), str)]


def stored_statuses(history: History, checkpoint: Checkpoint, ledger: Ledger | None) -> list[Status]:
    """One status for each message of a checkpoint, given the call shown on its row."""
    change = history.changes[checkpoint.id]
    if ledger is None:
        edited = {after.id for _, after in change.edited}
        statuses = [Status.EDITED if message.id in edited else Status.STORED for message in checkpoint.messages]
    else:
        statuses = [ledger.fate(message) for message in checkpoint.messages]
        if ledger.call.checkpoint_id == checkpoint.id:  # a failed call: all that is here was there before it
            return statuses
    # From the end and by count, since under operator.add an id can stand in the list twice.
    unclaimed = Counter(message.id for message in change.added)
    for index in reversed(range(len(statuses))):
        if unclaimed.get(key := checkpoint.messages[index].id):
            unclaimed[key] -= 1
            # Under durability="exit" the state that the call read was never stored, and what it was sent is not new.
            if not (ledger and key in ledger.fates and not history.get(ledger.call.checkpoint_id)):
                statuses[index] = Status.NEW
    return statuses


def part_of_each(messages: Sequence[Message], origins: Sequence[Status]) -> list[str]:
    """Which of `PARTS` each input message belongs to."""
    names = {Status.FROM_SUMMARY: "summary", Status.EVIDENCE: "evidence", Status.ADDED: "system"}
    start = turn_start(messages)
    return [names.get(origin, "question" if i >= start else "history") for i, origin in enumerate(origins)]


def tokens_by_part(ledger: Ledger, count: Callable[[Message], int]) -> dict[str, int]:
    totals = dict.fromkeys(PARTS, 0)
    for message, part in zip(ledger.call.input, part_of_each(ledger.call.input, ledger.origins), strict=True):
        totals[part] += count(message)
    return totals


def unread_by_summarizer(history: History, checkpoint: Checkpoint) -> list[Message]:
    """Messages removed at a summarizing step that no summarizer call on the branch ever got."""
    if not any(history.is_summarizer(call) for call in history.calls_at(checkpoint)):
        return []
    unread = list(history.changes[checkpoint.id].removed)
    for row in reversed(history.ancestry(checkpoint)):
        if not any(history.holds(history.parent(row) or row, message.id) for message in unread):
            break
        for call in filter(history.is_summarizer, history.calls_at(row)):
            ledger = ledger_of(history, call)
            summary = state_read(history, call).summary
            carried = summary.message_id if summary and ledger.got_summary else None
            unread = [message for message in unread if message.id not in ledger.fates and message.id != carried]
    return unread
