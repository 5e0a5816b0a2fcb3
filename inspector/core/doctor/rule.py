"""What a doctor rule is. Write a check, put `@rule(...)` above it, and the doctor runs it."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

from inspector.core.cost.prices import TokenCounter
from inspector.core.thread.history import History
from inspector.core.thread.messages import written_messages
from inspector.core.thread.records import Call, Checkpoint, Message, Write
from inspector.core.thread.summaries import is_summarizer
from inspector.core.thread.tool_pairs import BrokenPair, broken_in_inputs
from inspector.core.verdicts.truncation import Count

Severity = Literal["error", "warning", "info"]


@dataclass(frozen=True)
class CheckedThread:
    """The thread that a rule checks."""

    history: History
    count: Count  # tokens

    @cached_property
    def counter(self) -> TokenCounter:
        overhead = self.count([])
        return TokenCounter("", lambda message: self.count([message]) - overhead, overhead)

    @cached_property
    def every_call(self) -> list[tuple[Checkpoint, Call]]:
        """Each recorded call with the step that shows it. A call at no stored step is shown under its own id."""
        return [(self.history.row_of(call) or Checkpoint(call.id), call) for call in self.history.calls]

    @cached_property
    def calls(self) -> list[tuple[Checkpoint, Call]]:
        """Without those whose input a trace hides."""
        return [(row, call) for row, call in self.every_call if not call.provider.is_hidden]

    @cached_property
    def answers(self) -> list[tuple[Checkpoint, Call]]:
        """The calls that reply to the conversation, or failed to. A `Send` worker has its own input, so it is none."""
        history = self.history
        stored = {call.id for _, call in self.calls if history.around(call).is_answer(call)}
        nodes = {call.node for _, call in self.calls if call.id in stored}
        return [
            (row, call)
            for row, call in self.calls
            if (call.id in stored or (call.error and call.node in nodes))
            and not is_summarizer(history, call)
            and not self.is_worker(call)
        ]

    @cached_property
    def broken_pairs(self) -> dict[str, list[BrokenPair]]:
        """In each call's input."""
        return broken_in_inputs(self.history.calls)

    def written_lists(self, row: Checkpoint) -> list[tuple[Message, ...]]:
        """What each task wrote to the message list in the step that made this checkpoint."""
        parent = self.history.parent(row) if row.source == "loop" else None
        writes = self.history.writes_at(parent) if parent and not (parent.problem or row.problem) else ()
        return [written_messages(write.value) for write in writes if write.channel == row.messages_key]

    def calls_before(self, row: Checkpoint, call: Call) -> list[Call]:
        """The calls that were made earlier in the same turn."""
        calls: list[Call] = []
        step = self.history.get(row.id)
        if not step:
            calls = [other for other in self.history.calls if other.run and call.run and other.run.id == call.run.id]
        while step and not (step.source == "input" and not step.namespace):
            calls += self.history.calls_at(step)
            added = self.history.changes[step.id].added
            is_whole_run = step is row and self.history.read_by(call) is None  # stored with durability="exit"
            if is_whole_run or (step is not row and any(message.is_from_user for message in added)):
                break
            step = self.history.parent(step) or self.history.caller(step)
        return [other for other in calls if self.history.call_position[other.id] < self.history.call_position[call.id]]

    def is_worker(self, call: Call) -> bool:
        read = self.history.read_by(call)
        return read is not None and call.node in read.sends


@dataclass(frozen=True, slots=True)
class Sighting:
    """One place where a check saw its fault."""

    checkpoint: Checkpoint
    message: str
    cause: str = ""  # sightings of one rule with different causes are reported separately
    messages: Sequence[Message] = ()  # the stored messages that it is about
    node: str = ""  # by default, the one that wrote the checkpoint
    is_doubtful: bool = False  # the evidence does not settle it, so it is only reported as info
    is_in_input: bool = False  # it was seen in a call's input, so it does not rest on the stored list
    fix: str = ""  # where this cause needs another fix than the rule's own
    fix_code: str = ""  # and its code
    error: str = ""  # the failure that it is about, which another rule may explain


Check = Callable[[CheckedThread], Iterator[Sighting]]


@dataclass(frozen=True, slots=True)
class Rule:
    """One kind of fault: its code, how bad it is, what to do about it, and how to find it."""

    code: str
    severity: Severity
    fix: str
    check: Check | None  # None: it is about the whole store, and `combined` checks it
    needs_calls: bool = False
    needs_storage: bool = False
    checks_inputs: bool = False  # it also works on calls that come with no checkpoints
    is_general: bool = False  # it says only what was seen, and is silent where another rule names the cause
    reads_list: bool = False  # it judges the stored message list, which may have been rebuilt
    fix_code: str = ""  # from `fixes.py`
    explains: str = ""  # a pattern for the errors that this fault causes


def rule(code: str, severity: Severity, fix: str, **options: Any) -> Callable[[Check], Rule]:
    """The options are the other fields of `Rule`."""
    return lambda check: Rule(code, severity, fix, check, **options)


def writer_of(read: Checkpoint, write: Write) -> str:
    """The node that made a write. Old files and Send tasks name none, so it can be any that was due."""
    named = write.task_path.removeprefix("~__pregel_pull, ")
    return named if named in read.next else " or ".join(dict.fromkeys(read.next))
