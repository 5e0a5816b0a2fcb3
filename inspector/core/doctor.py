"""Rules that find why a thread lost, doubled or leaked something. Each cause is reported once, where it first shows."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from inspector.core.history import History, subgraph_name
from inspector.core.ledger import ledger_of, state_read, unread_by_summarizer
from inspector.core.messages import as_messages, to_json, turn_start, written_messages
from inspector.core.pairs import BrokenPair, broken_pairs
from inspector.core.records import REMOVE_ALL, Call, Checkpoint, Message
from inspector.core.secrets import MASK, redact
from inspector.core.words import counted, shortened

Severity = Literal["error", "warning", "info"]
PAYLOAD_BYTES = 16 * 1024
PAYLOAD_COPIES = 5
_NO_ID = "A RemoveMessage has no id, so it names no message."
_FAILED_SUMMARIES = (
    "error generating summary",
    "previous conversation was too long to summarize",
    "no previous conversation history",
)

CODES: dict[str, tuple[Severity, str]] = {
    "remove-not-applied": ("error", "Declare the list with the add_messages reducer; operator.add only appends."),
    "remove-unknown-id": ("error", "Take ids from the current state's messages, and remove each only once."),
    "orphan-tool-result": ("error", "Cut at a human message, or drop a tool call together with its results."),
    "unanswered-tool-call": ("error", "Add a ToolMessage for each call before going on, also when a tool fails."),
    "duplicate-messages": ("error", "Return and send only the new messages, and use the add_messages reducer."),
    "summary-is-error": ("error", "Raise trim_tokens_to_summarize or mend the call, then fork from the step before."),
    "secret-in-metadata": ("error", "Replace the key, and pass it with context= instead of in the config."),
    "remove-lost-in-subgraph": ("warning", "Remove in the parent graph, or with Command(graph=Command.PARENT)."),
    "remove-without-id": ("warning", "Let add_messages give messages their ids, then remove by those ids."),
    "node-error": ("warning", "Mend the cause, then resume with invoke(None, config)."),
    "repeated-payload": ("warning", "Keep it in a store or pass it with context=, and put a reference in state."),
    "summary-not-sent": ("warning", "Add the summary to the model's input in the node; storing it does nothing."),
    "question-not-sent": ("warning", "Trim only the earlier history, and always append the current turn."),
    "summarizer-skipped-messages": ("warning", "Show the summarizer all that goes: trim_tokens_to_summarize=None."),
    "removed-still-stored": ("info", "To erase the text, delete the thread, then VACUUM and truncate the WAL."),
}


@dataclass(frozen=True, slots=True)
class Finding:
    code: str
    severity: Severity
    thread_id: str
    checkpoint_id: str
    message: str
    fix: str


@dataclass(frozen=True, slots=True)
class Sighting:
    code: str
    checkpoint: Checkpoint
    message: str
    cause: str = ""  # sightings of one code with different causes are reported apart


def diagnose(history: History) -> list[Finding]:
    """Oldest first."""
    first: dict[tuple[str, str], Sighting] = {}
    for sighting in sorted((s for rule in RULES for s in rule(history)), key=lambda s: s.checkpoint.id):
        first.setdefault((sighting.code, sighting.cause), sighting)
    return [
        Finding(s.code, CODES[s.code][0], history.thread_id, s.checkpoint.id, s.message, CODES[s.code][1])
        for s in first.values()
    ]


def _stored_removals(history: History) -> Iterator[Sighting]:
    for row in history.checkpoints:
        for message in history.changes[row.id].added:
            if message.role == "remove":
                text = "A RemoveMessage was stored as an item of the list, so nothing was removed."
                yield Sighting("remove-not-applied", row, text)
                if not message.has_id:
                    yield Sighting("remove-without-id", row, _NO_ID)


def _written_removals(history: History) -> Iterator[Sighting]:
    for row in history.checkpoints:
        written = [(w.channel, m) for w in history.writes_at(row) for m in written_messages(w.value)]
        # Those added in the same step, and removals that a reducer stored instead of applying.
        known = {REMOVE_ALL, *(m.id for _, m in written if m.role != "remove")}
        known |= {m.id for child in history.children(row) for m in history.changes[child.id].added}
        for channel, removal in ((c, m) for c, m in written if m.role == "remove" and not row.problem):
            if not removal.id:
                yield Sighting("remove-without-id", row, _NO_ID)
            elif removal.id not in known and not _channel_holds(history, row, channel, removal.id):
                text = f"A RemoveMessage names {removal.id!r}, which is not in the list. add_messages raises on that."
                yield Sighting("remove-unknown-id", row, text)


def _channel_holds(history: History, row: Checkpoint, channel: str, message_id: str) -> bool:
    if channel in row.fields:
        return any(message.id == message_id for message in as_messages(row.fields[channel]) or ())
    return history.holds(row, message_id)


def _effective_removals(history: History) -> Iterator[Sighting]:
    for row in history.checkpoints:
        removed = history.changes[row.id].removed
        parents = row.metadata.get("parents")
        if removed and not row.namespace:
            text = f"{counted(len(removed), 'message')} left the state here; earlier checkpoints keep the text."
            yield Sighting("removed-still-stored", row, text)
        elif removed and isinstance(parents, dict):
            caller = history.get(str(parents.get(row.namespace.rpartition("|")[0])))
            for after in history.children(caller) if caller else ():
                if after.source == "loop" and (kept := [m for m in removed if history.holds(after, m.id)]):
                    name = subgraph_name(row.namespace)
                    text = f"Subgraph {name} removed {counted(len(kept), 'message')}, but its parent graph kept them."
                    yield Sighting("remove-lost-in-subgraph", row, text, name)


def _stored_pairs(history: History) -> Iterator[Sighting]:
    added = (message for change in history.changes.values() for message in change.added)
    if not any(message.tool_calls or message.role == "tool" for message in added):
        return
    reported: set[BrokenPair] = set()
    for row in history.checkpoints:
        # A pair that a node mends before the model next speaks did no harm.
        spoke = any(message.role == "ai" for message in history.changes[row.id].added)
        if spoke or not history.children(row) or history.errors(row):
            for pair in [pair for pair in broken_pairs(row.messages, may_be_pending=True) if pair not in reported]:
                reported.add(pair)
                first = row
                while (before := history.before(first)) and pair in broken_pairs(before.messages, may_be_pending=True):
                    first = before
                yield Sighting(pair.code, first, f"In the state, {pair.refusal}. Providers refuse such an input.")


def _duplicates(history: History) -> Iterator[Sighting]:
    for row in history.checkpoints:
        added = [message for message in history.changes[row.id].added if message.role != "remove"]
        before = history.before(row)
        ids = [message.id for message in added if message.has_id]
        if len(set(ids)) < len(ids) or (before and any(history.holds(before, key) for key in ids)):
            yield Sighting("duplicate-messages", row, "The list holds the same message id more than once.")
        elif before and not history.changes[row.id].removed and _repeats(before.messages, added):
            yield Sighting("duplicate-messages", row, "One step appended a run of messages that the list already held.")


def _repeats(stored: Sequence[Message], added: Sequence[Message]) -> bool:
    if len(added) < 2 or not stored:
        return False
    old, new = [message.content for message in stored], [message.content for message in added]
    if len(new) > len(old) and new[: len(old)] == old:  # the whole list again, and then something new
        return True
    return not _triples(old).isdisjoint(_triples([message.content for message in added if not message.has_id]))


def _triples(items: Sequence[object]) -> set[object]:
    return set(zip(items, items[1:], items[2:], strict=False))


def _failed_summaries(history: History) -> Iterator[Sighting]:
    for row in history.checkpoints:
        if row.summary and row.summary.text.casefold().startswith(_FAILED_SUMMARIES):
            text = f"The history was replaced by a placeholder, not a summary: “{shortened(row.summary.text, 120)}”"
            yield Sighting("summary-is-error", row, text)


def _credentials(history: History) -> Iterator[Sighting]:
    for row in history.checkpoints:
        for key, value in row.metadata.items():
            if isinstance(value, str) and MASK in value:  # the reader has masked it
                text = f"The config value {key!r} looks like a credential and is stored in clear text in the metadata."
                yield Sighting("secret-in-metadata", row, text, key)


def _node_errors(history: History) -> Iterator[Sighting]:
    for row in history.checkpoints:
        for write, error in zip(history.error_writes(row), history.errors(row), strict=True):
            named = write.task_path.removeprefix("~__pregel_pull, ")  # old files and Send tasks name no node
            node = named if named in row.next else " or ".join(dict.fromkeys(row.next)) or "A node"
            text = f"{node} raised {shortened(redact(error), 300)}"
            yield Sighting("node-error", row, text, f"{node} {error.partition('(')[0]}")


def _payloads(history: History) -> Iterator[Sighting]:
    sharing: dict[str, dict[str, list[Checkpoint]]] = {}  # by checkpoint and field: the rows that have that value
    runs: list[tuple[str, list[Checkpoint]]] = []
    for row in history.checkpoints:
        parent = history.parent(row)
        sharing[row.id] = {}
        for name in (name for name in row.fields if name not in row.by_reference):
            if parent and name in sharing[parent.id] and parent.fields[name] == row.fields[name]:
                run = sharing[parent.id][name]
            else:
                runs.append((name, run := []))
            run.append(row)
            sharing[row.id][name] = run
    for name, run in runs:
        size = len(to_json(run[0].fields[name]).encode(errors="replace")) if len(run) >= PAYLOAD_COPIES else 0
        if size > PAYLOAD_BYTES:
            text = f"{name!r} (about {size // 1024:,} KB) is copied unchanged into {len(run):,} checkpoints."
            yield Sighting("repeated-payload", run[0], text, name)


def _calls(history: History) -> Iterator[Sighting]:
    for row in history.checkpoints:
        for call in history.calls_at(row):
            for pair in broken_pairs(call.input):
                yield Sighting(pair.code, row, f"In the input of {call.node}, {pair.refusal}. Providers refuse that.")
            if _is_answer(history, row, call):
                yield from _omissions(history, row, call)
        if unread := unread_by_summarizer(history, row):
            text = f"{counted(len(unread), 'message')} left the state without the summarizer reading them."
            yield Sighting("summarizer-skipped-messages", row, text)


def _is_answer(history: History, row: Checkpoint, call: Call) -> bool:
    """Routers and graders need no history. An answer is a call whose reply joined the conversation."""
    reply = call.output
    added = history.changes[row.id].added
    joined = reply is not None and any(m.id == reply.id or m.content == reply.content for m in added)
    return joined and not history.is_summarizer(call)


def _omissions(history: History, row: Checkpoint, call: Call) -> Iterator[Sighting]:
    state, ledger = state_read(history, call), ledger_of(history, call)
    if state.summary and not ledger.got_summary:
        yield Sighting("summary-not-sent", row, f"The state holds a summary, but {call.node} did not send it.")
    question = state.messages[turn_start(state.messages)] if state.messages else None
    withheld = (
        question and question.role == "human" and question.id not in ledger.fates and history.holds(state, question.id)
    )
    if question and withheld and not any(question.text in message.text for message in call.input):
        yield Sighting("question-not-sent", row, f"{call.node} answered without getting the latest question.")


RULES: tuple[Callable[[History], Iterator[Sighting]], ...] = (
    _stored_removals,
    _written_removals,
    _effective_removals,
    _stored_pairs,
    _duplicates,
    _failed_summaries,
    _credentials,
    _node_errors,
    _payloads,
    _calls,
)
