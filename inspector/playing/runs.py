"""A recording as the runs that a user's graph is given: each with its input, its answers and its model calls."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import takewhile
from typing import Any

from inspector.core.cost.usage import own_metadata
from inspector.core.scoring.transcript import Transcript
from inspector.core.secrets import MASK
from inspector.core.thread.history import History
from inspector.core.thread.interrupts import resume_values
from inspector.core.thread.messages import written_messages
from inspector.core.thread.records import Call, Checkpoint, Message, Write

_GOTO = "branch:to:"
_MOST_PARALLEL = 50  # tool calls in one reply, whose results are then at the end of the next input


@dataclass(frozen=True, slots=True)
class ToolResult:
    """What one tool call gave."""

    stored: Message
    own: Call | None = None  # the tool's run, as the Recorder saw it before any middleware
    update: Sequence[Write] | None = None  # what its task wrote; None if that was not saved
    is_for_parent: bool = False  # it went to the graph above the one that called it

    @property
    def about(self) -> dict[str, Any]:
        return json.loads(self.own.settings) if self.own and self.own.settings else {}

    @property
    def goto(self) -> list[str | None]:
        """None stands for a `Send`."""
        if self.own:
            return list(self.about.get("goto", ()))
        return [*goto_targets(self.update or ())] if self.is_for_parent else []


@dataclass
class Run:
    """One input, and all that followed until the next."""

    given: Any = None
    calls: list[Call] = field(default_factory=list)
    results: list[ToolResult] = field(default_factory=list)
    direct_results: list[Call] = field(default_factory=list)  # of tools that a node ran with no tool call
    resumes: list[Any] = field(default_factory=list)  # the answers to its interrupts
    updates: list[Checkpoint] = field(default_factory=list)  # what the app changed with update_state
    rows: list[Checkpoint] = field(default_factory=list)  # in every namespace
    configurable: dict[str, Any] = field(default_factory=dict)
    is_unfinished: bool = False  # it ended at a pause, a failure or a tool call
    has_failed: bool = False


def goto_targets(writes: Sequence[Write]) -> list[str]:
    return [write.channel.removeprefix(_GOTO) for write in writes if write.channel.startswith(_GOTO)]


def state_writes(writes: Sequence[Write]) -> list[Write]:
    return [write for write in writes if not write.channel.startswith(("branch:", "join:", "start:", "__"))]


def runs_by_order(transcript: Transcript, messages_key: str) -> list[Run]:
    """Only the conversation, for an agent that need not be the recorded one."""
    runs: list[Run] = []
    own = _own_results(transcript.history.tool_runs if transcript.history else ())
    for turn in transcript.turns:
        run = Run({messages_key: [*(() if runs else transcript.stored_prompt), *turn.given]})
        for reply in turn.replies:
            prompt = transcript.prompts.get(reply.id)
            if reply.role == "ai":
                run.calls.append(prompt.call if prompt else Call(reply.id, "", "", (), output=reply))
            else:
                run.results.append(ToolResult(reply, own.get(reply.tool_call_id), ()))
        run.is_unfinished = bool(turn.replies[-1].tool_calls)
        runs.append(run)
    return runs


def recorded_runs(history: History) -> list[Run]:
    line = history.line(history.latest)
    inner: dict[str, list[Checkpoint]] = {}
    for row in history.checkpoints:
        inner.setdefault(history.top(row).id, []).append(row)
    runs: list[Run] = []
    run_at: dict[str, Run] = {}
    for row in line:
        if not runs or _starts_run(history, row):
            runs.append(Run(None if row.source == "update" else _input_at(history, row)))
            runs[-1].configurable = {
                key: value for key, value in own_metadata(row.metadata).items() if MASK not in str(value)
            }
        run = run_at[row.id] = runs[-1]
        run.rows += inner[row.id]
        run.updates += [row] if row.source == "update" else []
        run.resumes += [value for step in inner[row.id] for value in resume_values(history.writes_at(step))]
        run.is_unfinished, run.has_failed = bool(row.next), bool(history.errors(row))

    def run_of(call: Call) -> Run | None:
        row = history.read_by(call) or history.row_of(call)
        if row:
            return run_at.get(history.top(row).id)
        return next((run for run in reversed(runs) if run.rows[0].time <= call.started), None)

    for call in history.calls:
        if found := run_of(call):
            found.calls.append(call)
    for run in runs:
        tool_runs = [each for each in history.tool_runs if run_of(each) is run or _answers_a_call_of(run, each)]
        run.results = _results(history, run, _own_results(tool_runs))
        run.direct_results = [each for each in tool_runs if each.output and not each.output.tool_call_id]
    return runs


def _answers_a_call_of(run: Run, tool_run: Call) -> bool:
    """Under durability="exit", a tool's run has no step to tell its place by."""
    asked = (
        each.id
        for call in run.calls
        if call.output and call.started <= tool_run.started
        for each in call.output.tool_calls
    )
    return bool(tool_run.output) and run.rows[-1].time >= tool_run.started and tool_run.output.tool_call_id in asked  # type: ignore[union-attr]


def _own_results(tool_runs: Sequence[Call]) -> dict[str, Call]:
    return {each.output.tool_call_id: each for each in tool_runs if each.output and each.output.tool_call_id}


def _starts_run(history: History, row: Checkpoint) -> bool:
    """Under durability="exit", only the end of each run is stored."""
    parent = history.parent(row)
    is_whole_run = row.source == "loop" and parent is not None and row.step > parent.step + 1 and not parent.next
    return row.source == "input" or is_whole_run


def _input_at(history: History, row: Checkpoint) -> Any:
    """With the ids that its messages got when they were stored."""
    stored = next(iter(history.children(row)), row) if row.source == "input" else row
    added = history.changes[stored.id].added
    if row.given is None:
        return {
            stored.messages_key: list(takewhile(lambda message: message.role != "ai", added))
            if stored is row
            else list(added)
        }
    key = stored.messages_key
    if isinstance(row.given, dict) and key in row.given and all(message.has_id for message in added):
        is_each_new = len(written_messages(row.given[key])) == len(added)
        return {**row.given, key: list(added)} if is_each_new else row.given
    return row.given


def _results(history: History, run: Run, own: dict[str, Call]) -> list[ToolResult]:
    """A task's other writes go with the first result that it wrote."""
    asked_in = {each.id: call.namespace for call in run.calls if call.output for each in call.output.tool_calls}
    tasks: dict[tuple[str, str], list[Write]] = {}
    for row in sorted(run.rows, key=lambda row: -row.namespace.count(":")):  # a subgraph's own writes come first
        if row.source == "input":  # a subgraph's input repeats the results of others
            continue
        for write in history.writes_at(row):
            tasks.setdefault((row.id, write.task_id), []).append(write)
    found: dict[tuple[str, str], ToolResult] = {}
    for (row_id, _), writes in tasks.items():
        row = history.checkpoints[history.position[row_id]]
        update: Sequence[Write] = writes
        for message in (each for write in state_writes(writes) for each in written_messages(write.value)):
            key = (message.tool_call_id, message.text)
            if message.role == "tool" and key not in found and not history.holds(row, message.id or "?"):
                is_for_parent = len(row.namespace) < len(asked_in.get(message.tool_call_id, "")) and any(
                    step.namespace == asked_in[message.tool_call_id] for step in run.rows
                )
                found[key], update = ToolResult(message, own.get(message.tool_call_id), update, is_for_parent), ()
    stored = (message for row in run.rows for message in history.changes[row.id].added)
    sent = (message for call in run.calls for message in call.input[-_MOST_PARALLEL:])
    known = {call_id for call_id, _ in found}
    for message in (*stored, *sent, *(each.output for each in own.values() if each.output)):
        if message.tool_call_id in asked_in and message.tool_call_id not in known:
            known.add(message.tool_call_id)
            found[message.tool_call_id, message.text] = ToolResult(message, own.get(message.tool_call_id))
    return list(found.values())
