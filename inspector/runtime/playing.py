"""Plays whole conversations: a scenario's opening, a sibling under another strategy, and `state-inspector run`."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from langchain_core.messages import RemoveMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.runtime import Runtime

from inspector.core.convert import to_checkpoint
from inspector.core.history import History
from inspector.core.ledger import Ledger, build_ledger
from inspector.core.messages import turn_start
from inspector.core.records import Call, Checkpoint, Message
from inspector.core.scenario import Scenario, Settings, settings_json
from inspector.core.turns import Turn, user_turns
from inspector.runtime import graph, tokens
from inspector.runtime.assembly import Graph, compile_graph, make_setup
from inspector.runtime.bridge import from_snapshot, plain_state, to_langchain, to_record
from inspector.runtime.conversation import RECURSION_LIMIT, Conversation, running
from inspector.runtime.models import ModelChoice
from inspector.runtime.recorder import CallRecorder
from inspector.runtime.standin import StandIn
from inspector.runtime.strategies import strategy_named
from inspector.runtime.workspace import Backend, Thread, Workspace
from inspector.stores.reader import Progress


def play(conversation: Conversation, turns: Sequence[Turn], progress: Progress | None = None) -> None:
    for done, turn in enumerate(turns):
        if progress:
            progress(done, len(turns))
        conversation.send(turn)


def calls_needed(scenario: Scenario, settings: Settings, turns: Sequence[Turn]) -> str:
    """How many model calls playing will make. Summaries and tool rounds depend on what the model says."""
    answers = sum(turn[-1].role == "human" for turn in turns)
    most = answers + len(turns) * strategy_named(settings.strategy).summarizes
    count = f"{answers:,} to {most:,}" if most > answers else f"{answers:,}"
    return f"{count} model call{'' if most == 1 else 's'}{', plus one for each tool round' if scenario.tools else ''}"


def existing_sibling(
    workspace: Workspace, thread: Thread, settings: Settings, turns: Sequence[Turn], model: ModelChoice
) -> Thread | None:
    """A thread of the same family that is already exactly what playing these turns would make."""
    for sibling in workspace.family(thread):
        if sibling.settings == settings and (history := workspace.backend.history(sibling.id)).checkpoints:
            line = history.line(history.latest)
            calls = [call for row in line for call in history.calls_at(row)]
            untouched = not line[-1].next and all(row.source != "update" for row in line)
            same_run = all(call.model == model.name and call.settings == settings_json(settings) for call in calls)
            if untouched and same_run and user_turns(history, line[-1]) == list(turns):
                return sibling
    return None


def go_on(conversation: Conversation, questions: Sequence[str]) -> None:
    """Asks on a thread that exists. A turn that was cut short is finished first, and not asked twice."""
    latest = conversation.history.latest
    if latest.next:
        conversation.resume(latest)
        messages = conversation.history.latest.messages or latest.messages
        pending = latest.messages if latest.source != "input" else messages
        if pending and list(questions[:1]) == [pending[turn_start(pending)].text]:
            questions = questions[1:]
    for question in questions:
        conversation.ask(question)


@dataclass(frozen=True, slots=True)
class Preview:
    state: Checkpoint
    ledger: Ledger
    to_summarize: int  # how many messages the summarizer would read first


def preview(thread: Thread, state: Checkpoint, question: str) -> Preview:
    """What the next call would get from this state, by the answer node's own code and with no model call."""
    setup = make_setup(thread.scenario, thread.settings, StandIn(), tokens.counter(thread.counter))
    asked = Message("human", question, id="inspector:question")
    values: Any = {"messages": [to_langchain(message) for message in (*state.messages, asked)]}
    values |= {name: state.fields[name] for name in ("summary", "summarized_through") if name in state.fields}
    if thread.scenario.documents:
        values |= graph.retrieve(values, Runtime(context=setup))
    call = Call("", "answer", state.id, tuple(map(to_record, graph.model_input(values, setup))))
    due = graph.due(values, setup)[0] if setup.skip_current_turn else []
    return Preview(state, build_ledger(state, call), len(due))


class Unsaved:
    """A thread on an `InMemorySaver`, or on no checkpointer at all. Only its calls are recorded, in a scratch file."""

    def __init__(
        self, scenario: Scenario, settings: Settings, model: ModelChoice, thread_id: str, *, remembers: bool
    ) -> None:
        self._run = (scenario, settings, model)
        self._saver = InMemorySaver() if remembers else None
        self._scratch = Backend()
        self._config: Any = {"configurable": {"thread_id": thread_id}, "recursion_limit": RECURSION_LIMIT}
        self._thread_id = thread_id
        self.state = Checkpoint("")  # what the last invocation returned

    def _graph(self, answering: bool = True) -> Graph:
        return compile_graph(self._run[0], self._run[1].strategy, self._saver, answering=answering)

    def send(self, turn: Turn) -> None:
        scenario, settings, model = self._run
        answering = turn[-1].role == "human"
        setup = make_setup(scenario, settings, model.build(), tokens.counter(), answering=answering)
        config = {**self._config, "callbacks": [CallRecorder(self._scratch.database, settings_json(settings))]}
        with running():
            given = {"messages": [to_langchain(message) for message in turn]}
            self._keep(self._graph(answering).invoke(given, config, context=setup))  # type: ignore[call-overload]

    def remove(self, ids: Sequence[str]) -> None:
        values = {"messages": [RemoveMessage(id=key) for key in ids]}
        self._graph().update_state(
            self._config, values, as_node=strategy_named(self._run[1].strategy).after or "answer"
        )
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
