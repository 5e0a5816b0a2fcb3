"""Whether the messages that were rebuilt from a DeltaChannel's writes are the real ones.

A store does not hold the channel's reducer, so `delta.py` assumes the usual one. A stored snapshot can confirm the
result. So can a call record, which has the ids of the messages that its node read.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from operator import attrgetter

from inspector.core.thread.records import Call, Checkpoint

GUESSED = "the stored messages were rebuilt without the graph's own reducer, and nothing confirms them"


def ids_read(rows: Sequence[Checkpoint], calls: Sequence[Call]) -> dict[str, tuple[str, ...]]:
    """By the id of each rebuilt checkpoint that a call read. A `Send` gives its node a list of its own."""
    rebuilt = {row.id: row for row in rows if row.messages_key in row.rebuilt}
    return {
        row.id: call.read_ids
        for call in calls
        if call.read_ids is not None and (row := rebuilt.get(call.checkpoint_id)) and call.node not in row.sends
    }


def guessed(rows: Sequence[Checkpoint], read: Mapping[str, tuple[str, ...]]) -> frozenset[str]:
    """The checkpoints that nothing confirms. One that a confirmed child only adds to is confirmed too."""
    unsure = {row.id: row for row in rows if row.messages_key in row.rebuilt and row.messages}
    for row in reversed(rows) if unsure else ():
        if row.id in read and read[row.id] == _ids(row):
            unsure.pop(row.id, None)
        parent = unsure.get(row.parent_id or "")
        if parent and row.id not in unsure and row.messages[: len(parent.messages)] == parent.messages:
            del unsure[parent.id]
    return frozenset(unsure)


def as_read(rows: Sequence[Checkpoint], read: Mapping[str, tuple[str, ...]]) -> tuple[Checkpoint, ...]:
    """Takes out the messages that a node did not find in the state, from that checkpoint on."""
    dropped: dict[str | None, frozenset[str]] = {}
    corrected = []
    for row in rows:
        gone = dropped.get(row.parent_id, frozenset()) if row.messages_key in row.rebuilt else frozenset()
        if row.id in read and read[row.id] == _ids(row):
            gone, messages = frozenset(), row.messages
        elif row.id in read and (by_id := {message.id: message for message in row.messages}).keys() >= set(
            read[row.id]
        ):
            gone = frozenset(by_id.keys() - read[row.id])
            messages = tuple(by_id[key] for key in read[row.id])
        else:
            messages = tuple(message for message in row.messages if message.id not in gone) if gone else row.messages
        dropped[row.id] = gone
        corrected.append(row if messages == row.messages else replace(row, messages=messages))
    return tuple(corrected)


def _ids(row: Checkpoint) -> tuple[str, ...]:
    return tuple(map(attrgetter("id"), row.messages))
