"""`state-inspector run` with `--memory memory` or `--memory none`."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from langgraph.checkpoint.memory import InMemorySaver

from inspector.core.convert import to_checkpoint
from inspector.core.history import History
from inspector.core.records import Checkpoint
from inspector.core.scenario import Scenario
from inspector.core.settings import Settings
from inspector.core.turns import Turn
from inspector.graphs.built_in import BuiltInGraph, removal
from inspector.graphs.running import Request, config_at, update_state
from inspector.models.choice import ModelChoice
from inspector.models.conversion import from_snapshot, plain_state, to_langchain
from inspector.recording.recorder import recorder_for
from inspector.threads.backend import Backend


class MemoryThread:
    """A thread on an `InMemorySaver`, or on no checkpointer at all. Only its calls are recorded, in a scratch file."""

    def __init__(
        self, scenario: Scenario, settings: Settings, model: ModelChoice, thread_id: str, *, remembers: bool
    ) -> None:
        self._graph = BuiltInGraph(scenario, settings, model)
        self._saver = InMemorySaver() if remembers else None
        self._scratch = Backend()
        self._config = config_at(thread_id)
        self._thread_id = thread_id
        self.state = Checkpoint("")  # what the last invocation returned

    def send(self, turn: Turn) -> None:
        graph = replace(self._graph, answering=turn[-1].role == "human")
        recorder = recorder_for(self._scratch.database, graph.recorded_settings)
        self._keep(
            graph.run(self._saver, Request(self._thread_id, {"messages": list(map(to_langchain, turn))}, recorder))
        )

    def remove(self, ids: Sequence[str]) -> None:
        compiled = self._graph.compiled(self._saver)
        update_state(compiled, self._config, removal(self.state, ids), self._graph.strategy.last_node)
        self._keep(compiled.get_state(self._config).values)

    @property
    def history(self) -> History:
        snapshots = list(self._graph.compiled(self._saver).get_state_history(self._config)) if self._saver else []
        calls = self._scratch.calls.read(self._thread_id)
        if not self._saver:
            calls = tuple(replace(call, checkpoint_id="") for call in calls)
        return History(self._thread_id, tuple(from_snapshot(snapshot) for snapshot in reversed(snapshots)), (), calls)

    def _keep(self, values: dict[str, Any]) -> None:
        self.state = to_checkpoint(Checkpoint(""), plain_state(values))
