"""Rules about tool calls and their results."""

from collections.abc import Iterator

from inspector.core.doctor.rule import Sighting, Subject, rule
from inspector.core.history import History
from inspector.core.pairs import BrokenPair, broken_pairs
from inspector.core.records import Checkpoint


@rule("orphan-tool-result", "error", "Cut at a human message, or drop a tool call together with its results.")
def orphan_tool_result(subject: Subject) -> Iterator[Sighting]:
    return _broken(subject, "orphan-tool-result")


@rule("unanswered-tool-call", "error", "Add a ToolMessage for each call before going on, also when a tool fails.")
def unanswered_tool_call(subject: Subject) -> Iterator[Sighting]:
    return _broken(subject, "unanswered-tool-call")


def _broken(subject: Subject, code: str) -> Iterator[Sighting]:
    history = subject.history
    added = (message for change in history.changes.values() for message in change.added)
    if any(message.tool_calls or message.role == "tool" for message in added):
        yield from _first_in_state(history, code)
    for row, call in subject.calls:
        if pair := next((pair for pair in broken_pairs(call.input) if pair.code == code), None):
            yield Sighting(row, f"In the input of {call.node}, {pair.refusal}. Providers refuse that.")
            return


def _first_in_state(history: History, code: str) -> Iterator[Sighting]:
    for row in history.checkpoints:
        # A pair that a node fixes before the model next speaks did no harm.
        spoke = any(message.role == "ai" for message in history.changes[row.id].added)
        if spoke or not history.children(row) or history.errors(row):
            for pair in (pair for pair in _broken_in(row) if pair.code == code):
                first = row
                while (before := history.before(first)) and pair in _broken_in(before):
                    first = before
                yield Sighting(first, f"In the state, {pair.refusal}. Providers refuse such an input.")
                return


def _broken_in(row: Checkpoint) -> list[BrokenPair]:
    return broken_pairs(row.messages, may_be_pending=True)
