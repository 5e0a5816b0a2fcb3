"""Follows a graph's callbacks, to know the state that a node read when no checkpoint will hold it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, is_dataclass, replace
from dataclasses import fields as dataclass_fields
from typing import Any
from uuid import UUID

from langchain_core.documents import Document
from langchain_core.messages import BaseMessage
from langgraph.config import get_config
from pydantic import BaseModel

from inspector.core.thread.convert import to_checkpoint
from inspector.core.thread.records import Call, Checkpoint, GraphRun, Message, Named
from inspector.core.verdicts.pasting import holds_text
from inspector.core.verdicts.stored_vs_sent import documents
from inspector.models.conversion import to_record

_DEEPEST = 8  # levels of a state; a message's blocks are above this


@dataclass(slots=True)
class _Chain:
    """Anything that LangChain runs. It is a graph once a node has started under it."""

    name: str
    nodes: list[str] = field(default_factory=list)
    has_failed: bool = False  # or was interrupted
    last_call: tuple[str, Call] | None = None  # with its thread id


@dataclass(frozen=True, slots=True)
class _Task:
    """A node that is running."""

    graph_id: UUID | None
    state: dict[str, Any]


class GraphWatch:
    """It holds only what is running now."""

    def __init__(self) -> None:
        self._chains: dict[UUID | None, _Chain] = {}
        self._tasks: dict[str, _Task] = {}  # by LangGraph's namespace for the task
        self._namespaces: dict[UUID, str] = {}  # by the task's run id

    def started(self, run_id: UUID, inputs: object, details: Mapping[str, Any]) -> None:
        name, graph_id = str(details.get("name") or ""), details.get("parent_run_id")
        if not any(tag.startswith("graph:step:") for tag in details.get("tags") or ()):
            self._chains[run_id] = _Chain(name)
            return
        namespace = str((details.get("metadata") or {}).get("langgraph_checkpoint_ns", ""))
        # A node may change a list in place before it calls the model.
        state = {key: list(value) if isinstance(value, list) else value for key, value in _fields(inputs).items()}
        self._tasks[namespace], self._namespaces[run_id] = _Task(graph_id, state), namespace
        graph = self._chains.get(graph_id)
        if graph and name not in graph.nodes:
            graph.nodes.append(name)

    def failed(self, run_id: UUID) -> None:
        self._chains.pop(run_id, None)
        task = self._end_task(run_id)
        if task and (graph := self._chains.get(task.graph_id)):
            graph.has_failed = True

    def ended(self, run_id: UUID, outputs: object) -> tuple[str, Call] | None:
        """When a run with no checkpointer has finished: its last call, with the final state, to be saved again."""
        self._end_task(run_id)
        graph = self._chains.pop(run_id, None)
        if not (graph and graph.last_call) or graph.has_failed:
            return None
        thread_id, call = graph.last_call
        run = GraphRun(str(run_id), graph.name, tuple(graph.nodes))
        return thread_id, replace(call, run=run, final_state=_recorded_state(_fields(outputs), ()))

    def with_state(self, call: Call, namespace: str) -> Call:
        """For a call that is starting, in the node that makes it."""
        task, outer = self._tasks.get(namespace), self._tasks.get(namespace.partition("|")[0])
        if not (task and outer and call.checkpoint_id):
            return call
        settings = get_config().get("configurable", {})
        has_checkpointer = settings.get("__pregel_checkpointer", True) is not None
        # A subgraph that was compiled with checkpointer=False looks like any other from here.
        if has_checkpointer and settings.get("__pregel_durability") != "exit" and not call.namespace:
            return call
        state, graph = _recorded_state(task.state, call.input), self._chains.get(outer.graph_id)
        run = GraphRun(str(outer.graph_id), graph.name, tuple(graph.nodes)) if graph and not has_checkpointer else None
        return replace(call, state=state if state.messages or state.summary else None, run=run)

    def call_ended(self, thread_id: str, call: Call) -> None:
        if call.run and (graph := self._chains.get(UUID(call.run.id))):
            graph.last_call = (thread_id, call)

    def _end_task(self, run_id: UUID) -> _Task | None:
        return self._tasks.pop(self._namespaces.pop(run_id), None) if run_id in self._namespaces else None


def _recorded_state(values: Mapping[str, Any], sent: Sequence[Message]) -> Checkpoint:
    """Only the messages, the summary, and the documents that are in the input anyway. Other fields may hold keys."""
    state = to_checkpoint(Checkpoint(""), _plain(values, 0))
    pasted = [each for each in documents(state) if any(holds_text(m.text, each["page_content"]) for m in sent)]
    fields = {"documents": [Named("Document", each) for each in pasted]}
    return Checkpoint("", messages=state.messages, summary=state.summary, fields=fields)


def _fields(value: object) -> Mapping[str, Any]:
    """A state can be a dict, a pydantic model, a dataclass, or a bare list of messages."""
    if isinstance(value, Mapping):
        return value
    if isinstance(value, BaseModel):
        return dict(value)
    if is_dataclass(value) and not isinstance(value, type):
        return {each.name: getattr(value, each.name, None) for each in dataclass_fields(value)}
    return {"messages": value} if isinstance(value, list) else {}


def _plain(value: object, depth: int) -> Any:
    """Such a state can hold any object, so this serializes nothing and skips what it does not know."""
    if isinstance(value, str | int | float):
        return value
    if isinstance(value, BaseMessage):
        return to_record(value)
    if isinstance(value, Document):
        return Named("Document", {"page_content": value.page_content})
    if value is None or depth == _DEEPEST:
        return None
    if isinstance(value, list | tuple):
        return [_plain(item, depth + 1) for item in value]
    return {str(key): _plain(item, depth + 1) for key, item in _fields(value).items()}
