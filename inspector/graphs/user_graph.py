"""A user's own graph, driven by the chat on our checkpointer."""

import json
import threading
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, is_dataclass, replace
from functools import partial
from typing import Any

from langgraph.graph import add_messages
from langgraph.store.base import BaseStore
from langgraph.store.memory import InMemoryStore
from pydantic import BaseModel, ValidationError

from inspector.core.errors import InspectorError
from inspector.core.secrets import redact
from inspector.core.thread.history import History
from inspector.core.thread.records import Checkpoint
from inspector.graphs.running import Graph, Request, Saver, last_writer, run_graph
from inspector.graphs.threaded_saver import ThreadedSaver, needs_sync
from inspector.models.event_loop import run_async
from inspector.models.private import private_process
from inspector.models.waiting import wait_for
from inspector.user_modules import describe


@dataclass(frozen=True)
class UserGraph:
    """It brings its own model and its own way to manage the history."""

    graph: Graph
    messages_key: str
    context: Mapping[str, Any] = field(default_factory=dict)  # set over the defaults of its context schema
    stop: threading.Event | None = None
    owner: str = ""
    factory: Callable[[Mapping[str, Any]], Graph] | None = None  # gives the graph for a context
    _stores: dict[str, BaseStore] = field(default_factory=dict)  # by owner
    _sync_only: threading.Event = field(default_factory=threading.Event)
    strategy = None
    recorded_settings = ""

    @property
    def store(self) -> BaseStore:
        """The graph's own, or else one in memory for each owner."""
        return self.graph.store or self._stores.setdefault(self.owner, InMemoryStore())

    def compiled(self, saver: Saver | None) -> Graph:
        graph = self.factory(self.context) if self.factory else self.graph
        checkpointer = saver and ThreadedSaver(saver, self.stop, self.context)
        config = {**(graph.config or {}), "callbacks": []}  # without a tracer or a Recorder of theirs
        return graph.copy({"checkpointer": checkpointer, "store": self.store, "config": config})

    def runtime_context(self) -> Any:
        schema = self.graph.context_schema
        if not (isinstance(schema, type) and (is_dataclass(schema) or issubclass(schema, BaseModel))):
            return dict(self.context)
        try:
            return schema(**self.context)
        except (TypeError, ValueError) as error:
            advice = "Set it as JSON with --context, or under Context in the app."
            cause = (
                error.errors(include_input=False, include_url=False) if isinstance(error, ValidationError) else error
            )
            raise InspectorError(f"The graph's context is not valid: {redact(str(cause))}. {advice}") from None

    @private_process()
    def run(self, saver: Saver | None, request: Request) -> dict[str, Any]:
        """Async, as an Agent Server runs it, unless it has middleware that can only run sync."""
        graph, context = self.compiled(saver), self.runtime_context()
        request = replace(request, recursion_limit=None, configurable=self.context)  # a server copies it there too
        # The default durability: under "sync", a sub-agent with checkpointer=False crashes LangGraph.
        run = partial(run_graph, graph, context=context, saves_first=False)
        try:
            if self._sync_only.is_set():
                return wait_for(lambda: run(request), self.stop)
            return run(request, run_async=partial(run_async, stop=self.stop))
        except InspectorError:
            raise
        except Exception as error:
            if self._sync_only.is_set() or not needs_sync(error):
                raise InspectorError(f"Your graph raised {describe(error)}") from None
        self._sync_only.set()
        return self.run(saver, replace(request, given=None, checkpoint_id=None) if saver else request)

    def writer(self, history: History, at: Checkpoint, *, ends_turn: bool = False) -> str | None:
        return last_writer(history, at)


def context_from(text: str) -> dict[str, Any]:
    try:
        context = json.loads(text.strip() or "{}")
    except ValueError as error:
        raise InspectorError(f'The context is not valid JSON ({error}). Write it like {{"user_id": "1"}}.') from None
    if not isinstance(context, dict):
        raise InspectorError('The context must be a JSON object, like {"user_id": "1"}.')
    return context


def messages_key_of(graph: Graph) -> str:
    reduced = (name for name, channel in graph.channels.items() if getattr(channel, "operator", None) is add_messages)
    if key := "messages" if "messages" in graph.channels else next(reduced, None):
        return key
    raise InspectorError('The graph has no "messages" key and none that uses add_messages, so a chat cannot drive it.')
