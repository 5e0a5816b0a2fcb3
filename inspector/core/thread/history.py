"""One thread's checkpoints, writes and calls, with the indexes that every view needs."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from inspector.core.thread.changes import Change, diff_messages, message_spans
from inspector.core.thread.interrupts import requests_in, told
from inspector.core.thread.node_errors import NodeError, read_error
from inspector.core.thread.rebuilding import as_read, guessed, ids_read
from inspector.core.thread.records import Call, Checkpoint, Message, StoreItem, Write, size_of
from inspector.core.thread.replayed import Replayed
from inspector.core.thread.unsaved_runs import by_run, recorded_steps, with_recorded_numbers
from inspector.core.words import counted

AGENT_NAME = "lc_agent_name"  # in the metadata of an agent that has a name
_RECORD_BYTES = 2000  # a checkpoint or a call, without its messages


@dataclass(frozen=True, eq=False)
class History:
    """One thread, whichever source it came from. Every view and every check starts from this."""

    thread_id: str
    checkpoints: tuple[Checkpoint, ...]  # every namespace, oldest first
    writes: tuple[Write, ...] = ()
    calls: tuple[Call, ...] = ()
    secrets: frozenset[str] = field(default=frozenset(), repr=False)  # found in the store; call records mask them too
    shows_storage: bool = True  # False: the source gives states, but not how they are stored
    metadata: Mapping[str, object] = field(default_factory=dict)  # of the thread itself, where a server keeps any
    store_items: tuple[StoreItem, ...] = ()  # long-term memory as it is now, where it has been read
    tool_runs: tuple[Call, ...] = ()  # each tool's own result, before any middleware changed it
    damaged_calls: int = 0  # records of this thread that cannot be read
    calls_gap: str = ""  # why the export that they come from may lack some
    stored_bytes: int = 0  # of all its rows, where the source can tell
    latest_bytes: int = 0  # of the latest checkpoint
    has_pseudonyms: bool = False  # personal values were replaced when it was saved
    replaced_names: Sequence[str] = ()  # a short digest of each name that was replaced then
    replayed: Replayed | None = None

    @property
    def damage(self) -> str:
        """Empty if every call record could be read."""
        if self.calls_gap:
            return f"thread {self.thread_id!r} may lack calls, because {self.calls_gap}"
        records = counted(self.damaged_calls, "call record")
        return f"thread {self.thread_id!r} has {records} that cannot be read" if self.damaged_calls else ""

    def with_calls(self, calls: tuple[Call, ...], **more: Any) -> "History":
        """A call can also correct the messages that were rebuilt for the step that it read."""
        joined = replace(self, calls=calls, **more)
        read = ids_read(self.checkpoints, calls)
        if read and (corrected := as_read(self.checkpoints, read)) != self.checkpoints:
            return replace(joined, checkpoints=corrected)
        vars(joined)["changes"] = self.changes  # the slowest index does not depend on the calls
        return joined

    @cached_property
    def size(self) -> int:
        """About how many bytes of memory this takes. Checkpoints share their messages and unchanged values."""
        values: list[object] = [value for row in self.checkpoints for value in row.fields.values()]
        values += [write.value for write in self.writes if write.channel != "messages"]
        values += self.versions
        for call in self.calls:  # what a node adds to an input is at its start or its end
            values += [call.output, call.tools, *call.input[:2], *call.input[-2:]]
        references = sum(len(row.messages) for row in self.checkpoints) + sum(len(call.input) for call in self.calls)
        references += sum(len(call.read_ids or ()) for call in self.calls)
        values += [run.output for run in self.tool_runs]
        records = len(self.checkpoints) + len(self.calls)
        return _RECORD_BYTES * records + 8 * references + sum(map(size_of, {id(v): v for v in values}.values()))

    @cached_property
    def guessed(self) -> frozenset[str]:
        """The ids of the checkpoints whose messages were rebuilt by us, and may not be the real ones."""
        return guessed(self.checkpoints, ids_read(self.checkpoints, self.calls))

    @cached_property
    def position(self) -> dict[str, int]:
        return {checkpoint.id: index for index, checkpoint in enumerate(self.checkpoints)}

    def get(self, checkpoint_id: str | None) -> Checkpoint | None:
        index = self.position.get(checkpoint_id or "")
        return None if index is None else self.checkpoints[index]

    @cached_property
    def root(self) -> tuple[Checkpoint, ...]:
        return tuple(checkpoint for checkpoint in self.checkpoints if not checkpoint.namespace)

    @property
    def latest(self) -> Checkpoint:
        return (self.root or self.checkpoints)[-1]

    # Branches

    def parent(self, checkpoint: Checkpoint) -> Checkpoint | None:
        # A parent is always older, which also keeps a damaged store from forming a cycle.
        parent = self.get(checkpoint.parent_id)
        return parent if parent and self.position[parent.id] < self.position[checkpoint.id] else None

    @cached_property
    def _children(self) -> dict[str, list[Checkpoint]]:
        children = defaultdict(list)
        for checkpoint in self.checkpoints:
            if parent := self.parent(checkpoint):
                children[parent.id].append(checkpoint)
        return dict(children)

    def children(self, checkpoint: Checkpoint) -> Sequence[Checkpoint]:
        return self._children.get(checkpoint.id, ())

    @cached_property
    def branch(self) -> dict[str, int]:
        """A number for each checkpoint's branch. The first child carries its parent's on; later ones fork."""
        branches: dict[str, int] = {}
        forks = 0
        for checkpoint in self.checkpoints:
            parent = self.parent(checkpoint)
            if parent and self.children(parent)[0] is not checkpoint:
                forks += 1
                branches[checkpoint.id] = forks
            else:
                branches[checkpoint.id] = branches[parent.id] if parent else 0
        return branches

    @cached_property
    def _lines(self) -> dict[str, tuple[Checkpoint, ...]]:
        return {}

    def line(self, checkpoint: Checkpoint) -> tuple[Checkpoint, ...]:
        """The whole branch that a checkpoint is on, from the first checkpoint to the branch's end."""
        if checkpoint.id not in self._lines:
            own = [checkpoint]
            while children := self.children(own[-1]):
                own.append(children[0])
            line = [own[-1]]
            while parent := self.parent(line[-1]):
                line.append(parent)
            whole = tuple(reversed(line))
            self._lines.update({c.id: whole for c in whole if self.branch[c.id] == self.branch[checkpoint.id]})
        return self._lines[checkpoint.id]

    def ancestry(self, checkpoint: Checkpoint) -> tuple[Checkpoint, ...]:
        """From the first checkpoint to this one."""
        line = self.line(checkpoint)
        return line[: bisect_right(line, self.position[checkpoint.id], key=lambda c: self.position[c.id])]

    def tip(self, checkpoint: Checkpoint) -> Checkpoint:
        return self.line(checkpoint)[-1]

    @cached_property
    def _newest_tips(self) -> dict[str, Checkpoint]:
        tips: dict[str, Checkpoint] = {}
        for row in reversed(self.checkpoints):
            tips[row.id] = max((tips[child.id] for child in self.children(row)), key=lambda tip: tip.id, default=row)
        return tips

    def newest_tip(self, checkpoint: Checkpoint) -> Checkpoint:
        """Of all the branches that share a checkpoint, the end of the one that was last written."""
        return self._newest_tips[checkpoint.id]

    def label(self, checkpoint: Checkpoint) -> str:
        """A step's short name: `5`, `5b` on the second branch, `planner 1` inside a subgraph."""
        branch = self.branch[checkpoint.id]
        step = f"{checkpoint.step}{branch_name(branch) if branch else ''}"
        return (
            f"{checkpoint.metadata.get(AGENT_NAME) or subgraph_name(checkpoint.namespace)} {step}"
            if checkpoint.namespace
            else step
        )

    def nodes(self, checkpoint: Checkpoint) -> tuple[str, ...]:
        """The nodes that wrote a checkpoint. Inputs, forks and manual updates have none."""
        parent = self.parent(checkpoint)
        if checkpoint.source != "loop" or not parent:
            return ()
        # Early releases do not store enough to tell `next`, but do mark the nodes that have run.
        ran = parent.next or [name for name, seen in checkpoint.seen.items() if parent.seen.get(name, {}) != seen]
        return tuple(dict.fromkeys(name for name in ran if name != "__interrupt__"))

    def node(self, checkpoint: Checkpoint) -> str | None:
        """The step's nodes as one name, for display."""
        return ", ".join(self.nodes(checkpoint)) or None

    def caller(self, checkpoint: Checkpoint) -> Checkpoint | None:
        """For a subgraph's checkpoint, the checkpoint of the graph that was running the subgraph."""
        parents = checkpoint.metadata.get("parents")
        if not (checkpoint.namespace and isinstance(parents, dict) and parents):
            return None
        return self.get(str(parents[max(parents, key=lambda namespace: len(str(namespace)))]))

    def top(self, checkpoint: Checkpoint) -> Checkpoint:
        """The checkpoint of the main graph that was running a subgraph's step. For any other, itself."""
        while (caller := self.caller(checkpoint)) and len(caller.namespace) < len(checkpoint.namespace):
            checkpoint = caller
        return checkpoint

    # Messages

    def before(self, checkpoint: Checkpoint) -> Checkpoint | None:
        """The state that a checkpoint is compared with: its nearest readable ancestor."""
        parent = self.parent(checkpoint)
        while parent and parent.problem:
            parent = self.parent(parent)
        return parent

    @cached_property
    def changes(self) -> dict[str, Change]:
        changes = {}
        for checkpoint in self.checkpoints:
            before = self.before(checkpoint)
            old = before.messages if before else ()
            change = Change() if checkpoint.problem else diff_messages(old, checkpoint.messages)
            changes[checkpoint.id] = self._without_inherited(checkpoint, change)
        return changes

    def _without_inherited(self, checkpoint: Checkpoint, change: Change) -> Change:
        """A subgraph starts with messages of the graph that runs it. It did not add those."""
        caller = self.caller(checkpoint)
        if not caller or (self.parent(checkpoint) and self.node(checkpoint) != "__start__"):
            return change
        inherited = tuple(message for message in change.added if self.holds(caller, message.id))
        added = tuple(message for message in change.added if not self.holds(caller, message.id))
        return replace(change, added=added, inherited=inherited)

    @cached_property
    def versions(self) -> dict[Message, Checkpoint]:
        """Every form of every stored message, in order, each with the first checkpoint that holds it."""
        versions: dict[Message, Checkpoint] = {}
        for row in self.checkpoints:
            change = self.changes[row.id]
            for message in (*change.arrived, *(after for _, after in change.edited)):
                versions.setdefault(message, row)
        return versions

    @cached_property
    def numbers(self) -> dict[str, int]:
        """Each message's short number, in order of first appearance."""
        ids = dict.fromkeys(message.id for change in self.changes.values() for message in change.arrived)
        return with_recorded_numbers({message_id: number for number, message_id in enumerate(ids, 1)}, self.calls)

    @cached_property
    def spans(self) -> dict[str, list[range]]:
        return message_spans(self.checkpoints)

    def holds(self, checkpoint: Checkpoint, message_id: str) -> bool:
        return any(self.position[checkpoint.id] in span for span in self.spans.get(message_id, ()))

    # Writes

    @cached_property
    def _writes(self) -> dict[str, list[Write]]:
        writes = defaultdict(list)
        for write in self.writes:
            writes[write.checkpoint_id].append(write)
        return dict(writes)

    def writes_at(self, checkpoint: Checkpoint) -> Sequence[Write]:
        return self._writes.get(checkpoint.id, ())

    def error_writes(self, checkpoint: Checkpoint) -> list[Write]:
        return [write for write in self.writes_at(checkpoint) if write.channel == "__error__"]

    def errors(self, checkpoint: Checkpoint) -> list[NodeError]:
        return [read_error(told(write.value)) for write in self.error_writes(checkpoint)]

    def is_stuck(self, checkpoint: Checkpoint) -> bool:
        """Whether a run ended here with nodes still to run, and nothing has continued it."""
        return bool(checkpoint.next) and not self.children(checkpoint)

    @property
    def is_unfinished(self) -> bool:
        return bool(self.checkpoints and self.latest.next)

    def interrupts(self, checkpoint: Checkpoint) -> list[str]:
        return requests_in(self.writes_at(checkpoint))

    # Calls

    @cached_property
    def call_position(self) -> dict[str, int]:
        return {call.id: index for index, call in enumerate(self.calls)}

    @cached_property
    def _namespaces(self) -> dict[str, list[Checkpoint]]:
        namespaces = defaultdict(list)
        for checkpoint in self.checkpoints:
            namespaces[checkpoint.namespace].append(checkpoint)
        return dict(namespaces)

    def _place(self, call: Call) -> tuple[Checkpoint | None, Checkpoint | None]:
        """The checkpoint that a call's step read. If that was not stored, the one that ended its run instead."""
        if read := self.get(call.checkpoint_id):
            return read, None
        if not call.checkpoint_id:
            return None, None
        # A sub-agent without a checkpointer stores nothing, so its call belongs to the step that ran it.
        parts = call.namespace.split("|") if call.namespace else []
        for depth in range(len(parts), -1, -1):
            rows = self._namespaces.get("|".join(parts[:depth]), [])
            index = bisect_right(rows, call.checkpoint_id, key=lambda row: row.id)  # ids sort by time
            if index and depth < len(parts) and parts[depth].partition(":")[0] in rows[index - 1].next:
                return rows[index - 1], None
            if index < len(rows) and self._ends_unsaved_run(rows[index]):
                return None, rows[index]
        return None, None

    def _ends_unsaved_run(self, checkpoint: Checkpoint) -> bool:
        """Whether the steps before a checkpoint are missing, as under durability="exit", and were recorded here."""
        parent = self.parent(checkpoint)
        if checkpoint.source != "loop" or (parent and checkpoint.step == parent.step + 1):
            return False
        # Records from another store can have the same thread id, but they do not have the same messages.
        added = self.changes[checkpoint.id].added
        return not added or any({message.id, message.shown} & self._recorded for message in added)

    @cached_property
    def _recorded(self) -> set[str]:
        """The ids of the calls' newest messages, and the texts of their replies."""
        ids = {message.id for call in self.calls for message in (*call.input[-2:], call.output) if message}
        return (ids | {call.output.shown for call in self.calls if call.output}) - {""}

    def read_by(self, call: Call) -> Checkpoint | None:
        return self._place(call)[0]

    def result_of(self, call: Call) -> Checkpoint | None:
        """The checkpoint that a call helped to produce. A failed call has none."""
        if call.output is None:
            return None
        read, end_of_run = self._place(call)
        ran = [child for child in self.children(read) if child.source == "loop"] if read else []
        return next((child for child in ran if child.time >= call.started), ran[-1] if ran else end_of_run)

    def row_of(self, call: Call) -> Checkpoint | None:
        """Where a call is shown: on the checkpoint that it or its retry produced, or else on the one it read."""
        if result := self.result_of(call):
            return result
        read, end_of_run = self._place(call)
        if read is None:  # only the end of its run was stored, if anything
            return end_of_run
        retries = (row for row in self.children(read) if row.source == "loop" and row.time >= call.started)
        return next(retries, read)

    @cached_property
    def unplaced_calls(self) -> tuple[Call, ...]:
        """The calls that belong to no stored step."""
        return tuple(call for call in self.calls if not self.row_of(call))

    @cached_property
    def _unsaved_runs(self) -> dict[str, "History"]:
        runs = by_run(self.unplaced_calls)
        return {key: History(self.thread_id, recorded_steps(calls), calls=tuple(calls)) for key, calls in runs.items()}

    def around(self, call: Call) -> "History":
        """The steps that a call belongs to: this thread's, or those recorded in a run that had no checkpointer."""
        return self._unsaved_runs.get(call.run.id, self) if call.run and call.state else self

    def is_answer(self, call: Call) -> bool:
        """Whether a call's reply joined the conversation. That of a router or a grader does not."""
        reply, result = call.output, self.result_of(call)
        if not (reply and result):
            return False
        added = (message for message in self.changes[result.id].added if message.role == "ai")
        return any(message.id == reply.id or message.shown.strip() == reply.shown.strip() for message in added)

    @cached_property
    def _calls(self) -> dict[str, list[Call]]:
        calls = defaultdict(list)
        for call in self.calls:
            if row := self.row_of(call):
                calls[row.id].append(call)
        return dict(calls)

    def calls_at(self, checkpoint: Checkpoint) -> Sequence[Call]:
        return self._calls.get(checkpoint.id, ())


def branch_name(number: int) -> str:
    """a, b, … z, aa, ab, …"""
    return (branch_name(number // 26 - 1) if number >= 26 else "") + chr(ord("a") + number % 26)


def subgraph_name(namespace: str) -> str:
    return "/".join(part.partition(":")[0] for part in namespace.split("|"))
