"""What a doctor rule is. Write a check, put `@rule(...)` above it, and the doctor runs it."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

from inspector.core.thread.history import History
from inspector.core.thread.messages import written_messages
from inspector.core.thread.records import Call, Checkpoint, Message, Write
from inspector.core.thread.summaries import is_summarizer
from inspector.core.verdicts.truncation import Count

Severity = Literal["error", "warning", "info"]


@dataclass(frozen=True)
class CheckedThread:
    """The thread that a rule checks."""

    history: History
    count: Count  # tokens

    @cached_property
    def calls(self) -> list[tuple[Checkpoint, Call]]:
        """Each recorded call with the step that shows it. One whose input a trace hides cannot be judged."""
        placed = ((row, call) for row in self.history.checkpoints for call in self.history.calls_at(row))
        return [(row, call) for row, call in placed if not call.provider.is_hidden]

    @cached_property
    def answers(self) -> list[tuple[Checkpoint, Call]]:
        """The calls that reply to the conversation. A `Send` worker gets its own input, so it is not one."""
        history = self.history
        return [
            (row, call)
            for row, call in self.calls
            if history.is_answer(call) and not is_summarizer(history, call) and not self._is_worker(call)
        ]

    def written_lists(self, row: Checkpoint) -> list[tuple[Message, ...]]:
        """What each task wrote to the message list in the step that made this checkpoint."""
        parent = self.history.parent(row) if row.source == "loop" else None
        writes = self.history.writes_at(parent) if parent and not (parent.problem or row.problem) else ()
        return [written_messages(write.value) for write in writes if write.channel == row.messages_key]

    def calls_before(self, row: Checkpoint, call: Call) -> list[Call]:
        """The calls that were made earlier in the same turn."""
        calls: list[Call] = []
        step: Checkpoint | None = row
        while step and not (step.source == "input" and not step.namespace):
            calls += self.history.calls_at(step)
            added = self.history.changes[step.id].added
            is_whole_run = step is row and self.history.read_by(call) is None  # stored with durability="exit"
            if is_whole_run or (step is not row and any(message.is_from_user for message in added)):
                break
            step = self.history.parent(step) or self.history.caller(step)
        return [other for other in calls if self.history.call_position[other.id] < self.history.call_position[call.id]]

    def _is_worker(self, call: Call) -> bool:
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
    reads_list: bool = False  # it judges the stored message list, which may have been rebuilt
    fix_code: str = ""  # from `fixes.py`
    explains: str = ""  # a pattern for the node errors that this fault causes


def rule(code: str, severity: Severity, fix: str, **options: Any) -> Callable[[Check], Rule]:
    """The options are the other fields of `Rule`."""
    return lambda check: Rule(code, severity, fix, check, **options)


def writer_of(read: Checkpoint, write: Write) -> str:
    """The node that made a write. Old files and Send tasks name none, so it can be any that was due."""
    named = write.task_path.removeprefix("~__pregel_pull, ")
    return named if named in read.next else " or ".join(dict.fromkeys(read.next))
