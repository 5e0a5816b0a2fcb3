"""`state-inspector run` with `--memory memory` or `--memory none`."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from langgraph.checkpoint.memory import InMemorySaver

from inspector.core.convert import to_checkpoint
from inspector.core.history import History
from inspector.core.records import Checkpoint
from inspector.core.scenario import Scenario, Settings, settings_json
from inspector.core.turns import Turn
from inspector.graphs.built_in import Graph, compile_graph, make_setup, removal
from inspector.models import tokens
from inspector.models.choice import ModelChoice
from inspector.models.conversion import from_snapshot, plain_state, to_langchain
from inspector.recording.recorder import recorder_for
from inspector.strategies.strategy import strategy_named
from inspector.threads.conversation import RECURSION_LIMIT, running
from inspector.threads.workspace import Backend


class Unsaved:
    """A thread on an `InMemorySaver`, or on no checkpointer at all. Only its calls are recorded, in a scratch file."""

    def __init__(
        self, scenario: Scenario, settings: Settings, model: ModelChoice, thread_id: str, *, remembers: bool
    ) -> None:
        self._scenario, self._settings, self._model = scenario, settings, model
        self._saver = InMemorySaver() if remembers else None
        self._scratch = Backend()
        self._config: Any = {"configurable": {"thread_id": thread_id}, "recursion_limit": RECURSION_LIMIT}
        self._thread_id = thread_id
        self.state = Checkpoint("")  # what the last invocation returned

    def _graph(self, answering: bool = True) -> Graph:
        return compile_graph(self._scenario, self._settings.strategy, self._saver, answering=answering)

    def send(self, turn: Turn) -> None:
        answering = turn[-1].role == "human"
        setup = make_setup(self._scenario, self._settings, self._model.build(), tokens.counter(), answering=answering)
        config = {**self._config, "callbacks": [recorder_for(self._scratch.database, settings_json(self._settings))]}
        with running():
            given = {"messages": [to_langchain(message) for message in turn]}
            self._keep(self._graph(answering).invoke(given, config, context=setup))  # type: ignore[call-overload]

    def remove(self, ids: Sequence[str]) -> None:
        as_node = strategy_named(self._settings.strategy).last_node
        self._graph().update_state(self._config, removal(self.state, ids), as_node=as_node)
        self._keep(self._graph().get_state(self._config).values)

    @property
    def history(self) -> History:
        snapshots = list(self._graph().get_state_history(self._config)) if self._saver else []
        calls = self._scratch.calls.read(self._thread_id)
        if not self._saver:
            calls = tuple(replace(call, checkpoint_id="") for call in calls)
        return History(self._thread_id, tuple(from_snapshot(snapshot) for snapshot in reversed(snapshots)), (), calls)

    def _keep(self, values: dict[str, Any]) -> None:
        self.state = to_checkpoint(Checkpoint(""), plain_state(values))
