"""A user's own graph, driven by the chat on our checkpointer."""

import copy
import threading
from dataclasses import dataclass, replace
from typing import Any

from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer
from langgraph.graph import add_messages

from inspector.core.errors import InspectorError, StoppedError
from inspector.core.history import History
from inspector.core.records import Checkpoint
from inspector.core.secrets import redact
from inspector.graphs.running import Graph, Request, Saver, last_writer, run_graph
from inspector.models.waiting import wait_for


@dataclass(frozen=True)
class UserGraph:
    """It brings its own model and its own way to manage the history."""

    graph: Graph
    messages_key: str
    stop: threading.Event | None = None
    strategy = None
    recorded_settings = ""

    def compiled(self, saver: Saver) -> Graph:
        trusting = copy.copy(saver)  # the same connection and lock, but able to rebuild the user's own classes
        trusting.serde = _Serializer(self.stop)
        return self.graph.copy({"checkpointer": trusting})

    def run(self, saver: Saver, request: Request) -> dict[str, Any]:
        graph, request = self.compiled(saver), replace(request, recursion_limit=None)
        try:
            # The default durability: under sync, a sub-agent with checkpointer=False crashes LangGraph.
            return wait_for(lambda: run_graph(graph, request, sync=False), self.stop)
        except InspectorError:
            raise
        except Exception as error:
            raise InspectorError(f"Your graph raised {type(error).__name__}: {redact(str(error))}") from None

    def writer(self, history: History, at: Checkpoint, *, ends_turn: bool = False) -> str | None:
        return last_writer(history, at)


class _Serializer(JsonPlusSerializer):
    """A node cannot be killed. After Stop it may still finish, but nothing more is saved."""

    def __init__(self, stop: threading.Event | None) -> None:
        super().__init__()
        self._stop = stop

    def dumps_typed(self, obj: Any) -> tuple[str, bytes]:
        if self._stop and self._stop.is_set():
            raise StoppedError
        return super().dumps_typed(obj)


def messages_key_of(graph: Graph) -> str:
    reduced = (name for name, channel in graph.channels.items() if getattr(channel, "operator", None) is add_messages)
    if key := "messages" if "messages" in graph.channels else next(reduced, None):
        return key
    raise InspectorError('The graph has no "messages" key and none that uses add_messages, so a chat cannot drive it.')
