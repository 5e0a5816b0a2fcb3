"""What a removal did to the latest state, and what it left in earlier checkpoints."""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any, Literal

from inspector.core.thread.changes import align
from inspector.core.thread.history import History
from inspector.core.thread.records import Checkpoint, Message


def all_but_last(messages: Sequence[Message], keep: int) -> tuple[Message, ...]:
    return tuple(messages[: max(len(messages) - keep, 0)])


@dataclass(frozen=True, slots=True)
class MessageRange:
    """Neighbouring messages with one fate between an earlier snapshot and the latest."""

    change: Literal["removed", "kept", "edited", "new"]
    messages: tuple[Message, ...]
    removed_at: Checkpoint | None = None
    survives_in: tuple[Checkpoint, ...] = ()  # the checkpoints, on any branch, that hold all of these messages


class BranchRemovals:
    """The removals on one branch."""

    def __init__(self, history: History, tip: Checkpoint) -> None:
        self._history, self.latest = history, tip
        self.steps = [row for row in history.line(tip) if history.changes[row.id].removed]
        self._removed_at = {message.id: row for row in self.steps for message in history.changes[row.id].removed}

    def earlier_for(self, selected: Checkpoint) -> Checkpoint | None:
        """The snapshot to compare with the latest: the one just before a removal."""
        past = bisect_right(self.steps, selected.id, key=lambda row: row.id)
        is_next = past < len(self.steps) and self._history.before(self.steps[past]) is selected
        if is_next:
            return selected
        # The last removal so far, or else the first one to come.
        return self._history.before(self.steps[max(past - 1, 0)]) if self.steps else None

    def diff(self, earlier: Checkpoint) -> list[MessageRange]:
        def fate(pair: tuple[Message | None, Message | None]) -> tuple[Any, str]:
            old, new = pair
            if old and not new:
                return "removed", self._removed_at[old.id].id if old.id in self._removed_at else ""
            return "new" if not old else "kept" if old == new else "edited", ""

        runs = []
        for (change, step_id), pairs in groupby(align(earlier.messages, self.latest.messages), fate):
            messages = tuple(message for old, new in pairs if (message := new or old))
            holders = surviving_copies(self._history, *(m.id for m in messages)) if change == "removed" else ()
            runs.append(MessageRange(change, messages, self._history.get(step_id), holders))
        return runs


def default_earlier(history: History, selected: Checkpoint) -> Checkpoint:
    earlier = BranchRemovals(history, history.tip(selected)).earlier_for(selected)
    return earlier or (history.before(selected) if selected is history.tip(selected) else None) or selected


def removed_by(history: History, checkpoint: Checkpoint, message_id: str) -> Checkpoint | None:
    """The step on the way to a checkpoint that took a message out for good, if one did."""
    if history.holds(checkpoint, message_id):
        return None
    rows = reversed(history.ancestry(checkpoint))
    return next((row for row in rows if any(m.id == message_id for m in history.changes[row.id].removed)), None)


def surviving_copies(history: History, *message_ids: str) -> tuple[Checkpoint, ...]:
    """Every checkpoint, on any branch, that holds all of these messages."""
    shared = [range(len(history.checkpoints))]
    for spans in (history.spans.get(message_id, ()) for message_id in message_ids):
        overlaps = (range(max(a.start, b.start), min(a.stop, b.stop)) for a in shared for b in spans)
        shared = list(filter(None, overlaps))
    return tuple(row for span in shared for row in history.checkpoints[span.start : span.stop])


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
