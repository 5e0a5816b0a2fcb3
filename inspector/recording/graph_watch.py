"""Follows a graph's callbacks, to know what a node read and which graph it belongs to."""

import os
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, is_dataclass, replace
from dataclasses import fields as dataclass_fields
from typing import Any
from uuid import UUID, uuid4
from weakref import WeakKeyDictionary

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
_PROCESS = uuid4().hex[:8]
_node_keys: WeakKeyDictionary[object, str] = WeakKeyDictionary()


class Converter:
    """Makes records of live messages. A run's calls repeat them, so each is converted once, unless it changes."""

    def __init__(self) -> None:
        self._known: dict[str | None, tuple[type, dict[str, Any], Message]] = {}  # by id, with a copy of its fields

    def __call__(self, message: BaseMessage) -> Message:
        known = self._known.get(message.id)
        if known and known[0] is type(message) and known[1] == vars(message):
            return known[2]
        record = to_record(message)
        if getattr(message, "artifact", None) is None:  # it can be any object, even one that cannot be compared
            self._known[message.id] = (type(message), _copied(vars(message)), record)
        return record


def _copied(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _copied(item) for key, item in value.items()}
    return list(map(_copied, value)) if isinstance(value, list) else value


@dataclass(slots=True)
class _Chain:
    """Anything that LangChain runs. It is a graph once a node has started under it."""

    name: str
    nodes: list[str] = field(default_factory=list)
    has_failed: bool = False  # or was interrupted
    last_call: tuple[str, Call] | None = None  # with its thread id
    convert: Converter = field(default_factory=Converter)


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
        run = GraphRun(str(run_id), graph.name, tuple(graph.nodes), call.run.node_key if call.run else "")
        return thread_id, replace(call, run=run, final_state=_recorded_state(_fields(outputs), (), graph.convert))

    def converter(self, namespace: str) -> Callable[[BaseMessage], Message]:
        task = self._tasks.get(namespace)
        graph = self._chains.get(task.graph_id) if task else None
        return graph.convert if graph else to_record

    def with_state(self, call: Call, namespace: str) -> Call:
        """For a call that is starting, in the node that makes it."""
        task, outer = self._tasks.get(namespace), self._tasks.get(namespace.partition("|")[0])
        if not (task and outer and call.checkpoint_id):
            return call
        settings = get_config().get("configurable", {})
        has_checkpointer = settings.get("__pregel_checkpointer", True) is not None
        # A subgraph that was compiled with checkpointer=False looks like any other from here.
        if has_checkpointer and settings.get("__pregel_durability") != "exit" and not call.namespace:
            return replace(call, read_ids=_message_ids(task.state))
        state, run = _recorded_state(task.state, call.input, self.converter(namespace)), None
        if not has_checkpointer and (graph := self._chains.get(outer.graph_id)):
            node_key = "" if call.namespace else _running_node_key(settings)
            run = GraphRun(str(outer.graph_id), graph.name, tuple(graph.nodes), node_key)
        read_ids = _message_ids(task.state) if has_checkpointer and call.namespace else None
        return replace(call, state=state if state.messages or state.summary else None, run=run, read_ids=read_ids)

    def call_ended(self, thread_id: str, call: Call) -> None:
        if call.run and (graph := self._chains.get(UUID(call.run.id))):
            graph.last_call = (thread_id, call)

    def _end_task(self, run_id: UUID) -> _Task | None:
        return self._tasks.pop(self._namespaces.pop(run_id), None) if run_id in self._namespaces else None


def process_key() -> str:
    """How the keys of this process's nodes start."""
    return f"{_PROCESS}.{os.getpid()}."


def node_keys(graph: Any) -> set[str]:
    """The keys of the nodes that have made a recorded call."""
    return {_node_keys[node.node] for node in graph.nodes.values() if node.node and node.node in _node_keys}


def _running_node_key(settings: Mapping[str, Any]) -> str:
    """No callback names the graph, but a task's config leads to its node. Empty if LangGraph has changed that."""
    with suppress(LookupError, AttributeError, TypeError):
        node = settings["__pregel_call"].args[0]().proc
        if not _node_keys.get(node, "").startswith(process_key()):
            _node_keys[node] = process_key() + uuid4().hex[:8]
        return _node_keys[node]
    return ""


def _message_ids(values: Mapping[str, Any]) -> tuple[str, ...] | None:
    """Only the ids, because the messages themselves may hold what the node takes care not to send."""
    lists = {key: value for key, value in values.items() if isinstance(value, list) and _holds_messages(value)}
    messages = lists.get("messages") or max(lists.values(), key=len, default=[])
    ids = tuple(getattr(message, "id", None) or "" for message in messages)
    return ids if ids and all(ids) else None


def _holds_messages(items: list[Any]) -> bool:
    return bool(items) and isinstance(items[0], BaseMessage)


def _recorded_state(
    values: Mapping[str, Any], sent: Sequence[Message], convert: Callable[[BaseMessage], Message]
) -> Checkpoint:
    """Only the messages, the summary, and the documents that are in the input anyway. Other fields may hold keys."""
    state = to_checkpoint(Checkpoint(""), _plain(values, 0, convert))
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


def _plain(value: object, depth: int, convert: Callable[[BaseMessage], Message]) -> Any:
    """Such a state can hold any object, so this serializes nothing and skips what it does not know."""
    if isinstance(value, BaseMessage):
        return convert(value)
    if isinstance(value, str | int | float):
        return value
    if isinstance(value, Document):
        return Named("Document", {"page_content": value.page_content})
    if value is None or depth == _DEEPEST:
        return None
    if isinstance(value, list | tuple):
        return [_plain(item, depth + 1, convert) for item in value]
    return {str(key): _plain(item, depth + 1, convert) for key, item in _fields(value).items()}
