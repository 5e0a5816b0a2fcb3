"""What a removal did to the latest state, and what it left in earlier checkpoints."""

from collections.abc import Sequence
from itertools import groupby

from inspector.core.history import History
from inspector.core.records import Checkpoint, Message


def all_but_last(messages: Sequence[Message], keep: int) -> tuple[Message, ...]:
    return tuple(messages[: max(len(messages) - keep, 0)])


def removal_in_view(history: History, selected: Checkpoint) -> Checkpoint | None:
    """The branch's last removal at or before the selected step, or else its first one after."""
    removals = [row for row in history.line(selected) if history.changes[row.id].removed]
    past = [row for row in removals if history.position[row.id] <= history.position[selected.id]]
    return past[-1] if past else removals[0] if removals else None


def default_earlier(history: History, selected: Checkpoint) -> Checkpoint:
    """The snapshot to set against the latest: the one before the removal, when there is one."""
    removal = removal_in_view(history, selected)
    pivot = removal or (selected if selected is history.tip(selected) else None)
    return (history.before(pivot) if pivot else None) or selected


def removed_by(history: History, checkpoint: Checkpoint, message_id: str) -> Checkpoint | None:
    """The step on the way to a checkpoint that took a message out for good, if one did."""
    if history.holds(checkpoint, message_id):
        return None
    rows = reversed(history.ancestry(checkpoint))
    return next((row for row in rows if any(m.id == message_id for m in history.changes[row.id].removed)), None)


def surviving_copies(history: History, message_id: str) -> tuple[Checkpoint, ...]:
    """Every checkpoint, on any branch, that holds a message."""
    return tuple(
        row for span in history.spans.get(message_id, ()) for row in history.checkpoints[span.start : span.stop]
    )


def name_steps(history: History, checkpoints: Sequence[Checkpoint]) -> str:
    """`step 3`, or `steps 0–1, 4b–6b`."""
    runs = []
    for _, group in groupby(
        enumerate(checkpoints), lambda item: (item[1].step - item[0], history.branch[item[1].id], item[1].namespace)
    ):
        rows = [row for _, row in group]
        runs.append(
            (" to " if rows[0].step < 0 else "–").join(dict.fromkeys((history.label(rows[0]), history.label(rows[-1]))))
        )
    return f"{'step' if len(checkpoints) == 1 else 'steps'} {', '.join(runs)}"
