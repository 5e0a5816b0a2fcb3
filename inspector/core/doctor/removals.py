"""Rules about RemoveMessage."""

from collections.abc import Iterator

from inspector.core.doctor import fixes
from inspector.core.doctor.rule import CheckedThread, Sighting, rule, writer_of
from inspector.core.thread.history import History, subgraph_name
from inspector.core.thread.messages import as_messages, written_messages
from inspector.core.thread.records import REMOVE_ALL, Checkpoint, Message, Write
from inspector.core.words import counted


@rule(
    "remove-not-applied",
    "error",
    "Declare the list with the add_messages reducer; operator.add only appends.",
    fix_code=fixes.ADD_REDUCER,
)
def remove_not_applied(subject: CheckedThread) -> Iterator[Sighting]:
    for row, _ in _stored_removals(subject.history):
        yield Sighting(row, "A RemoveMessage was stored as an item of the list, so nothing was removed.")


@rule(
    "remove-unknown-id",
    "error",
    "Take ids from the current state's messages, and remove each only once.",
    explains="delete a message",
    reads_list=True,
)
def remove_unknown_id(subject: CheckedThread) -> Iterator[Sighting]:
    history = subject.history
    for row in history.checkpoints:
        written = _written(history, row)
        # Those added in the same step, and removals that a reducer stored instead of applying.
        known = {"", REMOVE_ALL, *(message.id for _, message in written if message.role != "remove")}
        known |= {message.id for child in history.children(row) for message in history.changes[child.id].added}
        for write, message in written:
            if message.id not in known and not _channel_holds(history, row, write.channel, message.id):
                text = f"A RemoveMessage names {message.id!r}, which is not in the list. add_messages raises on that."
                yield Sighting(row, text, node=writer_of(row, write))


@rule(
    "remove-lost-in-subgraph",
    "warning",
    "Remove in the parent graph, or with Command(graph=Command.PARENT).",
    reads_list=True,
)
def remove_lost_in_subgraph(subject: CheckedThread) -> Iterator[Sighting]:
    history = subject.history
    for row in history.checkpoints:
        removed, caller = history.changes[row.id].removed, history.caller(row)
        if not (removed and caller):
            continue
        for after in history.children(caller):
            kept = [message for message in removed if history.holds(after, message.id)]
            if kept and after.source == "loop":
                name = subgraph_name(row.namespace)
                text = f"Subgraph {name} removed {counted(len(kept), 'message')}, but its parent graph kept them."
                yield Sighting(row, text, name, kept)


@rule("remove-without-id", "warning", "Let add_messages give messages their ids, then remove by those ids.")
def remove_without_id(subject: CheckedThread) -> Iterator[Sighting]:
    history = subject.history
    written = [(row, m) for row in history.checkpoints for _, m in _written(history, row) if m.role == "remove"]
    for row, removal in (*written, *_stored_removals(history)):
        if not removal.has_id:
            yield Sighting(row, "A RemoveMessage has no id, so it names no message.")


@rule("removed-still-stored", "info", "To erase the text, delete the thread, then VACUUM and truncate the WAL.")
def removed_still_stored(subject: CheckedThread) -> Iterator[Sighting]:
    for row in subject.history.root:
        if removed := subject.history.changes[row.id].removed:
            text = f"{counted(len(removed), 'message')} left the state here; earlier checkpoints keep the text."
            yield Sighting(row, text, messages=removed)


def _stored_removals(history: History) -> list[tuple[Checkpoint, Message]]:
    return [(row, m) for row in history.checkpoints for m in history.changes[row.id].added if m.role == "remove"]


def _written(history: History, row: Checkpoint) -> list[tuple[Write, Message]]:
    """The messages that nodes wrote after a readable checkpoint, each with its write."""
    writes = () if row.problem else history.writes_at(row)
    return [(write, message) for write in writes for message in written_messages(write.value)]


def _channel_holds(history: History, row: Checkpoint, channel: str, message_id: str) -> bool:
    if channel in row.fields:
        return any(message.id == message_id for message in as_messages(row.fields[channel]) or ())
    return history.holds(row, message_id)
