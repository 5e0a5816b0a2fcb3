"""The one rule for "did this stored message reach the model?", and where each input message came from.

sent      The input has the message, under any id, or a prompt has all of it.
changed   The input has it with other content, or a prompt has its text without its tool calls or attachments.
unknown   A prompt has a part of it, or has a very short text that may be there by chance.
          Or the provider manages the context, and may have given it to the model.
          Or the stored list was rebuilt by us, so the node may never have had it.
withheld  The input has no sign of it, or a client left it out, or the provider has replaced it with a summary.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from operator import attrgetter
from typing import Any

from inspector.core.thread.history import History
from inspector.core.thread.messages import attachments, turn_start
from inspector.core.thread.prompt import EVIDENCE_ID, REQUEST_ID, SUMMARY_ID, SYSTEM_ID
from inspector.core.thread.records import Call, Checkpoint, Message, Named, Summary
from inspector.core.thread.summaries import is_summarizer
from inspector.core.verdicts.pasting import Prompts, comparable_text, holds_text
from inspector.core.verdicts.provider_context import received


class Status(StrEnum):
    """What happened to a stored message, or where an input message came from."""

    STORED = "stored"
    SENT = "sent"
    WITHHELD = "withheld"
    CHANGED = "changed"
    UNKNOWN = "unknown"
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
_LEADING_PROMPTS = 4
PARTS = ("system", "summary", "history", "evidence", "question")


@dataclass(frozen=True, slots=True)
class StoredVsSent:
    """One call's input, compared with the state that the call read."""

    call: Call  # without the input that a provider is not known to have passed on
    state: Checkpoint
    origins: tuple[Status, ...]  # one for each input message
    stored: tuple[Message | None, ...]  # the stored message behind each input message
    fates: Mapping[str, Status]  # by stored id; a message that is absent was withheld
    pasted: frozenset[str]  # the stored ids that were found inside a prompt
    summary: Status | None  # sent, unknown or withheld; None when the state has no summary
    whole_at: int | None = None  # where the stored messages start, if the input has all of them in one piece
    management: str = ""  # what the provider did, if it manages the context
    is_settled: bool = True  # False: the provider may have given the model more than the input
    left_out: tuple[Message, ...] = ()  # the node passed them on, and the provider's client did not
    guessed: frozenset[str] = frozenset()  # ids that the input lacks, and that only our rebuilding puts in the state

    @property
    def got_summary(self) -> bool:
        return self.summary is Status.SENT

    def fate(self, message: Message) -> Status:
        return self.fates.get(message.id, Status.WITHHELD)

    def reached(self, message: Message) -> bool:
        return self.fate(message) in (Status.SENT, Status.CHANGED)

    def with_fate(self, *fates: Status) -> list[Message]:
        if self.whole_at is not None:
            return list(self.state.messages) if Status.SENT in fates else []
        return [message for message in self.state.messages if self.fate(message) in fates]


def state_read(history: History, call: Call) -> Checkpoint:
    """The state that a call is compared with. It has the summary that the call's own node wrote just before it."""
    history = history.around(call)
    state, result = _stored_state(history, call), history.result_of(call)
    if result and result.summary and result.summary != state.summary and _got_summary(history, call, result.summary):
        return replace(state, summary=result.summary)
    return state


def _got_summary(history: History, call: Call, summary: Summary) -> bool:
    """A summary that was written after the call can quote a message that the call got, so those do not count."""
    prompts = (message for message in call.input if message.is_summary or message.id not in history.numbers)
    return any(holds_text(message.text, summary.text) for message in prompts) and not is_summarizer(history, call)


def _stored_state(history: History, call: Call) -> Checkpoint:
    read = history.read_by(call)
    is_stored = not call.run and history.get(call.checkpoint_id) is not None
    if call.state and not is_stored and (step := read or history.row_of(call)):
        return replace(step, messages=call.state.messages, summary=call.state.summary, fields=call.state.fields)
    if read:
        return read
    if not (result := history.result_of(call)):
        return Checkpoint("")
    # durability="exit" stores only the end of a run. The call saw the state before the run with what had been added
    # by then, unless it got a summary that this run wrote.
    before = history.before(result) or Checkpoint("")
    summary = result.summary if result.summary != before.summary and not is_summarizer(history, call) else None
    if summary and any(holds_text(message.text, summary.text) for message in call.input):
        state = result
    else:
        state = replace(result, messages=before.messages + history.changes[result.id].added, summary=before.summary)
    reply = _place_of_reply(state, call)
    return state if reply is None else replace(state, messages=state.messages[:reply])


def _place_of_reply(state: Checkpoint, call: Call) -> int | None:
    return next((i for i, message in enumerate(state.messages) if call.output and message.id == call.output.id), None)


def compare_call(history: History, call: Call) -> StoredVsSent:
    context, state = received(history, call), state_read(history, call)
    compared = compare_with_state(state, replace(call, input=context.messages))
    if context.management:
        compared = replace(
            compared, management=context.management, is_settled=context.is_settled, left_out=context.left_out
        )
    if not context.is_settled:
        unknown = dict.fromkeys((message.id for message in state.messages), Status.UNKNOWN)
        summary = Status.UNKNOWN if compared.summary is Status.WITHHELD else compared.summary
        return replace(compared, fates=unknown | dict(compared.fates), summary=summary)
    if state.id in history.guessed and not call.state:  # a message that the input lacks may not have been stored
        unknown = dict.fromkeys((message.id for message in state.messages), Status.UNKNOWN)
        sent = {key: fate for key, fate in compared.fates.items() if fate is Status.SENT}
        return replace(compared, fates=unknown | sent, guessed=frozenset(unknown.keys() - compared.fates.keys()))
    result = None if call.state or history.read_by(call) else history.result_of(call)
    if not result or _place_of_reply(result, call) is not None:
        return compared
    # The state at the time of the call was not stored. The last messages of the run may have come after the call.
    fates, added = dict(compared.fates), {message.id for message in history.changes[result.id].added}
    for message in reversed(compared.state.messages):
        if compared.reached(message) or message.id not in added:
            break
        fates[message.id] = Status.UNKNOWN
    return replace(compared, fates=fates)


def _compare_whole(state: Checkpoint, call: Call) -> StoredVsSent | None:
    """The usual case of a long thread, without a look at each message: the input is the state and a few prompts."""
    size = len(state.messages)
    starts = range(min(len(call.input) - size, _LEADING_PROMPTS) + 1)
    start = next((start for start in starts if call.input[start : start + size] == state.messages), None)
    if start is None or not size or (state.summary and state.summary.message_id):
        return None
    fates = dict.fromkeys(map(attrgetter("id"), state.messages), Status.SENT)
    added = call.input[:start] + call.input[start + size :]
    if any(message.id in fates for message in added):
        return None
    rest = compare_with_state(replace(state, messages=()), replace(call, input=added))
    origins = rest.origins[:start] + (Status.FROM_STATE,) * size + rest.origins[start:]
    stored = rest.stored[:start] + state.messages + rest.stored[start:]
    return StoredVsSent(call, state, origins, stored, fates, frozenset(), rest.summary, start)


def compare_with_state(state: Checkpoint, call: Call) -> StoredVsSent:
    if whole := _compare_whole(state, call):
        return whole
    stored = _stored_twins(state.messages, call.input)
    origins, prompts, fates = [], [], {}
    for message, twin in zip(call.input, stored, strict=True):
        if twin:
            fates[twin.id] = Status.SENT if _is_unchanged(twin, message) else Status.CHANGED
        origins.append(_origin(state, message, twin))
        # Our own graph pastes nothing, and a message that is sent as it was stored is not a prompt.
        if message.id not in _OURS and not (twin and fates[twin.id] is Status.SENT):
            prompts.append(message.shown)
    search = Prompts(prompts)
    summary = _summary_fate(state, origins, search)
    if state.summary and state.summary.message_id and summary is not Status.WITHHELD:
        fates.setdefault(state.summary.message_id, summary or Status.UNKNOWN)
    pasted = _pasted_fates(state.messages, fates, search) if prompts else {}
    found = frozenset(key for key, fate in pasted.items() if fate is not Status.UNKNOWN)
    return StoredVsSent(call, state, tuple(origins), tuple(stored), fates | pasted, found, summary)


def _stored_twins(messages: Sequence[Message], sent: Sequence[Message]) -> list[Message | None]:
    """The stored message behind each input message: by id, then by content, then by the tool call that it is about."""
    by_id = {message.id: message for message in reversed(messages) if message.id}
    twins = [by_id.get(message.id) for message in sent]
    keys: tuple[Callable[[Message], object], ...] = (lambda message: message.fingerprint, _tool_call_ids)
    for key in keys:
        loose = defaultdict(list)
        for index, message in enumerate(sent):
            if twins[index] is None and message.id not in _OURS and key(message):
                loose[key(message)].append(index)
        if not loose:
            continue
        taken = {twin.id for twin in twins if twin}
        copies = defaultdict(list)
        for place, message in enumerate(messages):
            if message.id not in taken and key(message) in loose:
                copies[key(message)].append(place)
        counts = {content: len(loose[content]) for content in copies}
        for content, places in _choose_copies(copies, counts, _places_of(messages, taken)).items():
            for index, place in zip(reversed(loose[content]), reversed(places), strict=False):
                twins[index] = messages[place]
    return twins


def _tool_call_ids(message: Message) -> tuple[str, ...]:
    ids = [message.tool_call_id] if message.tool_call_id else [call.id for call in message.tool_calls]
    return (message.role, *ids) if any(ids) else ()


def _places_of(messages: Sequence[Message], ids: Collection[str]) -> set[int]:
    return {place for place, message in enumerate(messages) if message.id in ids} if ids else set()


def _choose_copies(
    copies: Mapping[Any, list[int]], counts: Mapping[Any, int], settled: set[int]
) -> dict[Any, list[int]]:
    """When the input has fewer copies of a message than the state, picks those among the other sent messages.

    `copies` holds places in the state. On a tie the newest wins, because trimming keeps the end.
    """
    settled = settled.union(*(places for key, places in copies.items() if counts[key] >= len(places)))
    first, last = min(settled, default=0), max(settled, default=0)

    def rank(place: int) -> tuple[int, int, int]:
        distance = max(first - place, place - last, 0) if settled else 0
        return distance, -len(settled.intersection((place - 1, place + 1))), -place

    return {key: sorted(sorted(places, key=rank)[: counts[key]]) for key, places in copies.items()}


def _is_unchanged(stored: Message, sent: Message) -> bool:
    if stored.fingerprint == sent.fingerprint:
        return True
    # LangChain rewrites content blocks before a callback sees them, so only their text and number are compared.
    same_text = replace(stored, blocks="").fingerprint == replace(sent, blocks="").fingerprint
    return same_text and len(attachments(stored)) == len(attachments(sent))


def _origin(state: Checkpoint, message: Message, twin: Message | None) -> Status:
    if twin and state.summary and (twin.is_summary or state.summary.message_id == twin.id):
        return Status.FROM_SUMMARY
    if twin:
        return Status.FROM_STATE if _is_unchanged(twin, message) else Status.CHANGED
    if message.id in _OURS:
        return _OURS[message.id]
    if state.summary and holds_text(message.text, state.summary.text):
        return Status.FROM_SUMMARY
    if any(holds_text(message.text, passage["page_content"]) for passage in documents(state)):
        return Status.EVIDENCE
    return Status.ADDED


def _summary_fate(state: Checkpoint, origins: Sequence[Status], prompts: Prompts) -> Status | None:
    """Also claims the summary's place in the prompts: a message that the summary quotes was not itself sent."""
    if not state.summary:
        return None
    text = comparable_text(state.summary.text)
    if prompts.claim(text) or Status.FROM_SUMMARY in origins:
        return Status.SENT
    return Status.UNKNOWN if prompts.may_hold(text) else Status.WITHHELD


def _pasted_fates(messages: Sequence[Message], known: Collection[str], prompts: Prompts) -> dict[str, Status]:
    """The fates of the stored messages that have no twin in the input. Those that are left out were withheld."""
    copies = defaultdict(list)
    for place, message in enumerate(messages):
        if message.id not in known and message.role != "remove":
            copies[comparable_text(message.text)].append(place)
    without_text = [messages[place] for place in copies.pop("", ())]
    # Longest first, so that a message is not found inside another one that repeats it.
    counts = {text: prompts.claim(text) for text in sorted(copies, key=len, reverse=True)}
    fates = {}
    for text, places in _choose_copies(copies, counts, _places_of(messages, known)).items():
        for message in (messages[place] for place in places):
            is_whole = prompts.holds_tool_calls(message) and not attachments(message)
            fates[message.id] = Status.SENT if is_whole else Status.CHANGED
        if not places and prompts.may_hold(text):
            fates |= {messages[place].id: Status.UNKNOWN for place in copies[text]}
    is_transcript = bool(fates)
    for message in without_text:
        if message.tool_calls and prompts.holds_tool_calls(message):
            fates[message.id] = Status.SENT
        elif is_transcript:  # it has no text to look for
            fates[message.id] = Status.UNKNOWN
    return fates | {message.id: Status.UNKNOWN for message in messages if message.role == "unreadable"}


def documents(state: Checkpoint) -> list[dict[str, Any]]:
    """The fields of every LangChain `Document` in a state's lists."""
    items = (item for value in state.fields.values() if isinstance(value, list) for item in value)
    found = (item.data for item in items if isinstance(item, Named) and isinstance(item.data, dict))
    return [data for data in found if isinstance(data.get("page_content"), str)]


def part_of_each(messages: Sequence[Message], origins: Sequence[Status]) -> list[str]:
    """Which of `PARTS` each input message belongs to."""
    names = {Status.FROM_SUMMARY: "summary", Status.EVIDENCE: "evidence", Status.ADDED: "system"}
    start = turn_start(messages)
    return [names.get(origin, "question" if i >= start else "history") for i, origin in enumerate(origins)]


def tokens_by_part(compared: StoredVsSent, count: Callable[[Message], int]) -> dict[str, int]:
    totals = dict.fromkeys(PARTS, 0)
    for message, part in zip(compared.call.input, part_of_each(compared.call.input, compared.origins), strict=True):
        totals[part] += count(message)
    return totals


def unread_by_summarizer(history: History, checkpoint: Checkpoint) -> list[Message]:
    """Messages removed at a summarizing step that no summarizer call on the branch ever got."""
    if not any(is_summarizer(history, call) for call in history.calls_at(checkpoint)):
        return []
    unread = list(history.changes[checkpoint.id].removed)
    for row in reversed(history.ancestry(checkpoint)):
        if not any(history.holds(history.parent(row) or row, message.id) for message in unread):
            break
        # A summary can be written in pieces, so every call that was not an answer may have been a part of it.
        for call in (
            call
            for call in history.calls_at(row)
            if call.output and (is_summarizer(history, call) or not history.is_answer(call))
        ):
            read = compare_call(history, call).with_fate(Status.SENT, Status.CHANGED, Status.UNKNOWN)
            contents = {message.fingerprint for message in read}
            unread = [message for message in unread if message.fingerprint not in contents]
    return unread
