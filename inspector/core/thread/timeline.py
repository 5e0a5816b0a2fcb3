"""The order of the timeline: branch by branch, and within a branch turn by turn."""

from dataclasses import dataclass, field
from itertools import groupby

from inspector.core.thread.agents import run_key
from inspector.core.thread.history import History
from inspector.core.thread.messages import last_question
from inspector.core.thread.records import Checkpoint, Message
from inspector.core.words import shortened


@dataclass(slots=True)
class TurnGroup:
    """The checkpoints of one turn on one branch, with those of its subgraphs."""

    branch: int
    question: Message | None
    forked_from: Checkpoint | None = None  # set on the first group of each later branch
    rows: list[Checkpoint] = field(default_factory=list)


def turn_groups(history: History) -> list[TurnGroup]:
    branches = {row.id: _branch_shown(history, row) for row in history.checkpoints}
    places = _places(history)
    groups: list[TurnGroup] = []
    for branch, members in groupby(
        sorted(history.checkpoints, key=lambda row: (branches[row.id], places[row.id])), lambda r: branches[r.id]
    ):
        for index, row in enumerate(members):
            if index == 0 or starts_turn(history, row):
                groups.append(TurnGroup(branch, None, history.parent(row) if index == 0 else None))
            groups[-1].rows.append(row)
    for group in groups:
        group.question = _question(history, group)
    return groups


def _places(history: History) -> dict[str, tuple[str, ...]]:
    """Keys to sort by time, but with the steps of each subgraph's run together, even if two ran side by side."""
    starts: dict[tuple[str, str], tuple[str, ...]] = {}
    places: dict[str, tuple[str, ...]] = {}
    for row in history.checkpoints:
        start: tuple[str, ...] = ()
        if row.namespace:
            key = run_key(history, row)
            start = starts.setdefault(key, (*places.get(key[1], ("",))[:-1], row.id))
        places[row.id] = (*start, row.id)
    return places


def is_idle(history: History, row: Checkpoint) -> bool:
    """Whether a step changed nothing and shows nothing, as an input's arrival or an idle middleware does."""
    before, change = history.before(row), history.changes[row.id]
    has_changed = change.added or change.removed or change.edited or (before and before.fields != row.fields)
    has_news = row.problem or history.calls_at(row) or history.errors(row) or history.interrupts(row)
    return not (has_changed or has_news or row.source in ("update", "fork") or history.is_stuck(row))


def _branch_shown(history: History, row: Checkpoint) -> int:
    """A subgraph's steps go with the step of the main graph that they led to."""
    top = history.top(row)
    if top is not row:
        top = next((child for child in history.children(top) if child.id > row.id), top)
    return history.branch[top.id]


def starts_turn(history: History, row: Checkpoint) -> bool:
    if row.namespace or row.source != "loop":
        return row.source == "input" and not row.namespace
    parent = history.parent(row)
    is_whole_run = parent is not None and row.step != parent.step + 1  # stored with durability="exit"
    return is_whole_run and any(message.is_from_user for message in history.changes[row.id].added)


def _question(history: History, group: TurnGroup) -> Message | None:
    """The user's words: the last of those that came in first, or else the newest that the turn found stored."""
    found_stored = [] if group.rows[0].source == "input" else [group.rows[-1].messages]
    for messages in (*(history.changes[row.id].added for row in group.rows), *found_stored):
        if asked := last_question(messages):
            return asked
    return None


def title_of(history: History) -> str:
    """The user's first words, or else the thread's id."""
    first = next((message.text for message in history.versions if message.is_from_user), "")
    return shortened(first, 60) or f"Thread {history.thread_id}"
