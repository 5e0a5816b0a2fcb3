"""Messages by checkpoint: where each one is stored, sent and removed."""

from collections.abc import Sequence
from dataclasses import dataclass

from inspector.core.thread.history import History
from inspector.core.thread.records import Checkpoint, Message
from inspector.core.verdicts.stored_vs_sent import Status, compare_call

_BEST_FIRST = (Status.SENT, Status.CHANGED, Status.UNKNOWN, Status.WITHHELD)


@dataclass(frozen=True, slots=True)
class Lifeline:
    """One message across the steps of a branch."""

    message: Message
    cells: tuple[Status | None, ...]  # one for each step; None where the message is absent


def living_messages(history: History, steps: Sequence[Checkpoint]) -> list[Message]:
    """The messages that these consecutive steps hold or remove."""
    first = steps[0]
    found = [*history.changes[first.id].removed, *first.messages]
    found += [message for step in steps[1:] for message in history.changes[step.id].arrived]
    return sorted({message.id: message for message in found}.values(), key=lambda m: history.numbers[m.id])


def lifelines(history: History, steps: Sequence[Checkpoint], messages: Sequence[Message]) -> list[Lifeline]:
    columns = [_column(history, step, messages) for step in steps]
    return [Lifeline(message, tuple(column[i] for column in columns)) for i, message in enumerate(messages)]


def _column(history: History, step: Checkpoint, messages: Sequence[Message]) -> list[Status | None]:
    change = history.changes[step.id]
    marks = dict.fromkeys((message.id for message in change.added), Status.NEW)
    comparisons = [compare_call(history, call) for call in history.calls_at(step)]
    removed = {message.id for message in change.removed}
    cells: list[Status | None] = []
    for message in messages:
        if not history.holds(step, message.id):
            cells.append(Status.REMOVED if message.id in removed else None)
        elif comparisons and (message.id not in marks or message.id in comparisons[-1].fates):
            cells.append(min((compared.fate(message) for compared in comparisons), key=_BEST_FIRST.index))
        else:
            cells.append(marks.get(message.id, Status.STORED))
    return cells
