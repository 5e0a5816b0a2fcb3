"""What differs between two states. The truth comes from here, never from the writes table."""

from collections import Counter, defaultdict, deque
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from typing import Any, Literal

from inspector.core.thread.records import Checkpoint, Message
from inspector.core.words import sentences


@dataclass(frozen=True, slots=True)
class Change:
    """What one step did to the messages."""

    added: tuple[Message, ...] = ()
    removed: tuple[Message, ...] = ()
    edited: tuple[tuple[Message, Message], ...] = ()  # before and after, under one id
    inherited: tuple[Message, ...] = ()  # what a subgraph got from the graph that runs it

    @property
    def arrived(self) -> tuple[Message, ...]:
        return self.inherited + self.added


@dataclass(frozen=True, slots=True)
class FieldChange:
    """What one step did to another state field."""

    name: str
    operation: Literal["set", "changed", "cleared"]
    before: Any
    after: Any


@dataclass(frozen=True, slots=True)
class TextPiece:
    """A sentence of a text, and whether a later version has it."""

    operation: Literal["same", "added", "dropped"]
    text: str


def diff_messages(before: tuple[Message, ...], after: tuple[Message, ...]) -> Change:
    if after[: len(before)] == before:
        return Change(added=after[len(before) :])
    pairs = align(before, after)
    return Change(
        added=tuple(new for old, new in pairs if new and not old),
        removed=tuple(old for old, new in pairs if old and not new),
        edited=tuple((old, new) for old, new in pairs if old and new and old is not new and old != new),
    )


def align(before: tuple[Message, ...], after: tuple[Message, ...]) -> list[tuple[Message | None, Message | None]]:
    """Both lists in one order, each message beside its namesake. A repeated id pairs up in order."""
    places: defaultdict[str, deque[int]] = defaultdict(deque)
    for index, message in enumerate(after):
        places[message.id].append(index)
    partners = [places[message.id].popleft() if places[message.id] else None for message in before]
    new = deque(sorted(index for left in places.values() for index in left))
    pairs: list[tuple[Message | None, Message | None]] = []
    for message, partner in zip(before, partners, strict=True):
        while partner is not None and new and new[0] < partner:
            pairs.append((None, after[new.popleft()]))
        pairs.append((message, None if partner is None else after[partner]))
    return pairs + [(None, after[index]) for index in new]


def diff_fields(before: Mapping[str, Any], after: Mapping[str, Any]) -> list[FieldChange]:
    changes = [FieldChange(name, "cleared", value, None) for name, value in before.items() if name not in after]
    for name, value in after.items():
        if name not in before:
            changes.append(FieldChange(name, "set", None, value))
        elif before[name] != value:
            changes.append(FieldChange(name, "changed", before[name], value))
    return changes


def diff_text(before: str, after: str) -> list[TextPiece]:
    """Sentence by sentence: summaries are rewritten whole, and a word diff of two rewrites is confetti."""
    old, new = sentences(before), sentences(after)
    pieces = []
    for operation, i, j, k, m in SequenceMatcher(None, old, new).get_opcodes():
        if operation != "equal":
            pieces += [TextPiece("dropped", sentence) for sentence in old[i:j]]
        pieces += [TextPiece("same" if operation == "equal" else "added", sentence) for sentence in new[k:m]]
    return pieces


def message_spans(checkpoints: Sequence[Checkpoint]) -> dict[str, list[range]]:
    """For each message id, the runs of positions whose checkpoints hold it."""
    spans = defaultdict(list)
    since: dict[str, int] = {}
    copies: Counter[str] = Counter()
    previous: Checkpoint | None = None
    for index, checkpoint in enumerate(checkpoints):
        change = diff_messages(previous.messages if previous else (), checkpoint.messages)
        for message in change.added:
            copies[message.id] += 1
            since.setdefault(message.id, index)
        for message in change.removed:
            copies[message.id] -= 1
            if not copies[message.id]:
                spans[message.id].append(range(since.pop(message.id), index))
        previous = checkpoint
    for message_id, start in since.items():
        spans[message_id].append(range(start, len(checkpoints)))
    return dict(spans)
