"""`state-inspector run` with `--memory memory` or `--memory none`."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from langgraph.checkpoint.memory import InMemorySaver

from inspector.core.thread.convert import to_checkpoint
from inspector.core.thread.history import History
from inspector.core.thread.records import Checkpoint
from inspector.core.thread.turns import Turn
from inspector.graphs.built_in import BuiltInGraph, removal
from inspector.graphs.running import Request, config_at, update_state
from inspector.graphs.user_graph import UserGraph
from inspector.models.conversion import plain_state, to_langchain
from inspector.recording.own_reducer import GraphSource
from inspector.recording.recorder import recorder_for
from inspector.threads.backend import Backend


class MemoryThread:
    """A thread on an `InMemorySaver`, or on no checkpointer at all. Only its calls are recorded, in a scratch file."""

    def __init__(self, graph: BuiltInGraph | UserGraph, thread_id: str, *, remembers: bool) -> None:
        self._graph = graph
        self._saver = InMemorySaver() if remembers else None
        self._scratch = Backend()
        self._config = config_at(thread_id)
        self._thread_id = thread_id
        self.state = Checkpoint("")  # what the last invocation returned

    def send(self, turn: Turn) -> None:
        graph = self._graph
        if isinstance(graph, BuiltInGraph):
            graph = replace(graph, answering=turn[-1].role == "human")
        recorder = recorder_for(self._scratch.database, graph.recorded_settings)
        self._keep(
            graph.run(
                self._saver, Request(self._thread_id, {graph.messages_key: list(map(to_langchain, turn))}, [recorder])
            )
        )

    def remove(self, ids: Sequence[str]) -> None:
        compiled, history = self._graph.compiled(self._saver), self.history
        update_state(
            compiled,
            self._config,
            removal(self.state, ids, self._graph.messages_key),
            self._graph.writer(history, history.latest),
        )
        self._keep(compiled.get_state(self._config).values)

    @property
    def history(self) -> History:
        stored = (
            GraphSource(self._graph.compiled(self._saver)).history(self._thread_id)
            if self._saver
            else History(self._thread_id, ())
        )
        calls = self._scratch.calls.read(self._thread_id).calls
        return stored.with_calls(calls if self._saver else tuple(replace(call, checkpoint_id="") for call in calls))

    def _keep(self, values: dict[str, Any]) -> None:
        self.state = to_checkpoint(
            Checkpoint(""), plain_state({k: v for k, v in values.items() if k != "__interrupt__"})
        )
