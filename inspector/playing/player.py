"""Plays a recorded conversation under a strategy, with its recorded replies and tool results.

It calls the built-in graph's own nodes, in the graph's order, but without LangGraph, which would take most of the time.
A property test holds it to the real graph. Only summarizer calls reach a model. So a replay shows tokens and what was
sent, not whether an agent would succeed.
"""

from collections import deque
from collections.abc import Iterable, Mapping
from dataclasses import replace
from itertools import accumulate
from typing import Any

from langchain_core.messages import AnyMessage
from langgraph.graph import add_messages
from langgraph.runtime import Runtime

from inspector.core.errors import InspectorError
from inspector.core.scoring.transcript import Curve, Frame, Transcript, Turn, exchanges
from inspector.core.setup.settings import Settings, settings_json
from inspector.core.thread.convert import to_checkpoint
from inspector.core.thread.history import History
from inspector.core.thread.messages import turn_start
from inspector.core.thread.prompt import SYSTEM_ID
from inspector.core.thread.records import Call, Checkpoint, Message
from inspector.graphs import nodes
from inspector.graphs.built_in import BuiltInGraph
from inspector.models import tokens
from inspector.models.choice import ModelChoice
from inspector.models.conversion import to_langchain, to_record
from inspector.models.private import private
from inspector.playing.offline_summaries import OfflineSummarizer, wanted_values
from inspector.recording.callbacks import CallRecorder
from inspector.scenarios.catalog import is_builtin
from inspector.stores.source import Progress
from inspector.strategies.catalog import strategy_label, strategy_named
from inspector.strategies.strategy import Plan

MAX_TURNS = 1000


def most_calls(recording: Transcript, runs: Iterable[Settings]) -> int:
    turns, messages = exchanges(recording), recording.scenario.messages
    answers = sum(messages[place].role == "ai" for turn in turns for place in turn.replies)
    strategies = (strategy_named(settings.strategy) for settings in runs)
    return sum(answers if each.runs_each_call else len(turns) for each in strategies if each.summarizes)


def turns_to_play(recording: Transcript, most: int = MAX_TURNS) -> list[Turn]:
    turns = exchanges(recording)
    if not turns:
        raise InspectorError("Replay needs recorded replies, and this conversation has none.")
    if len(turns) > most:
        raise InspectorError(f"Replay takes up to {most:,} turns, and this conversation has {len(turns):,}.")
    return turns


def replay_one(recording: Transcript, settings: Settings, model: ModelChoice) -> History:
    player = Player(recording, settings, model)
    for turn in turns_to_play(recording):
        player.play(turn)
    return player.history()


def replay_all(
    recording: Transcript,
    runs: Mapping[str, Settings],
    model: ModelChoice,
    progress: Progress | None = None,
    max_turns: int = MAX_TURNS,
    finished: dict[Settings, Curve] | None = None,
) -> list[Curve]:
    """`full` always comes first. `finished` gains each curve as it is done, and those in it are not played again."""
    runs = {"full": replace(next(iter(runs.values())), strategy="full"), **runs}
    finished = {} if finished is None else finished
    turns = turns_to_play(recording, max_turns)
    missing = [settings for settings in dict.fromkeys(runs.values()) if settings not in finished]
    for index, settings in enumerate(missing):
        player = Player(recording, settings, model)
        for done, turn in enumerate(turns):
            if progress:
                progress(index * len(turns) + done, len(missing) * len(turns))
            player.play(turn)
        finished[settings] = player.curve()
    return [
        replace(finished[settings], settings=settings, name=name, label=strategy_label(name))
        for name, settings in runs.items()
    ]


def setup_for(recording: Transcript, settings: Settings, model: ModelChoice) -> nodes.Setup:
    """A replay adds each call's own system prompt, and runs no tool."""
    return BuiltInGraph(
        replace(recording.scenario, tools=()), settings.changed(system="", input_budget=0), model
    ).setup()


class Player:
    """One strategy's replay."""

    def __init__(self, recording: Transcript, settings: Settings, model: ModelChoice) -> None:
        scenario = recording.scenario
        self._recording, self._settings, self._recorded_settings = recording, settings, settings_json(settings)
        system = (Message("system", settings.system, SYSTEM_ID),) if settings.system else ()
        self._frame = Frame(system, (), scenario.tool_schemas)
        self._setup = setup_for(recording, settings, model)
        if self._setup.strategy.summarizes:
            is_offline = not model.is_real and not is_builtin(scenario)
            summarizer = OfflineSummarizer(wanted=wanted_values(recording)) if is_offline else self._setup.summarizer
            own = summarizer.callbacks if isinstance(summarizer.callbacks, list) else []
            self._setup.summarizer = summarizer.model_copy(
                update={"callbacks": [*own, CallRecorder(self._note_summary)]}
            )
        self._state: Any = {"messages": []}
        self._records: dict[int, tuple[AnyMessage, Message]] = {}  # by id() of a live message, which this keeps alive
        self._rows: list[Checkpoint] = []
        self._calls: list[Call] = []
        self._turn_ends: list[int] = []

    @private
    def play(self, exchange: Turn) -> None:
        strategy, messages = self._setup.strategy, self._recording.messages
        self._save("")
        self._add("__start__", exchange.given)
        if self._setup.passages:
            self._apply("retrieve", nodes.retrieve(self._state, Runtime(context=self._setup)))
        self._compact(strategy.node("before"))
        waiting = deque(exchange.replies)
        while waiting:
            self._answer(waiting.popleft())
            results = []
            while waiting and messages[waiting[0]].role == "tool":
                results.append(waiting.popleft())
            if waiting:
                self._add("tools", results)
                self._compact(strategy.node("before") if strategy.runs_each_call else "")
        if not messages[exchange.replies[-1]].tool_calls:  # otherwise the recording ends inside a tool loop
            self._compact(strategy.node("after"))
        self._turn_ends.append(len(self._calls))

    def history(self) -> History:
        return History(self._recording.thread_id, tuple(self._rows), calls=tuple(self._calls))

    def curve(self) -> Curve:
        counter, calls = tokens.counter(), self._calls
        written = (counter.one(call.output) if call.output and call.node != "answer" else 0 for call in calls)
        totals = list(accumulate(counter(call.input) + size for call, size in zip(calls, written, strict=True)))
        return Curve(
            name=self._settings.strategy,
            label=self._setup.strategy.label,
            settings=self._settings,
            numbers=self._setup.strategy.numbers_in_use(self._settings),
            tokens=tuple(totals[end - 1] for end in self._turn_ends),
            history=self.history(),
            turn_ends=tuple(self._turn_ends),
        )

    def _answer(self, place: int) -> None:
        frame = self._recording.frames.get(place, self._frame)
        sent = tuple(map(self._record, nodes.model_input(self._state, self._setup)))
        start = turn_start(sent)
        call = Call(
            id=str(place),
            node="answer",
            checkpoint_id=self._rows[-1].id,
            input=(*frame.system, *sent[:start], *frame.extras, *sent[start:]),
            model=frame.call.model if frame.call else "",
            tools=frame.tools,
            settings=self._recorded_settings,
            output=self._recording.messages[place],
        )
        self._calls.append(call)
        self._add("answer", [place])

    def _compact(self, node: str) -> None:
        if node and nodes.due(self._state, self._setup) != Plan():
            self._apply(node, nodes.COMPACTION_NODES[node](self._state, Runtime(context=self._setup)))

    def _note_summary(self, thread_id: str, call: Call) -> None:
        if call.output:
            self._calls.append(replace(call, node="summarize", checkpoint_id=self._rows[-1].id, started=""))

    def _add(self, node: str, places: Iterable[int]) -> None:
        for record in (self._recording.messages[place] for place in places):
            live = to_langchain(record)
            self._records[id(live)] = (live, record)
            self._state["messages"] = [*self._state["messages"], live]
        self._save(node)

    def _apply(self, node: str, update: Mapping[str, Any]) -> None:
        self._state |= {**update, "messages": add_messages(self._state["messages"], update.get("messages", []))}
        self._save(node)

    def _save(self, node: str) -> None:
        """With no node, it is the checkpoint at which an input arrives."""
        if node:
            self._rows[-1] = replace(self._rows[-1], next=(node,))
        parent, step = self._rows[-1] if self._rows else None, len(self._rows) - 1
        metadata = {"source": "loop" if node else "input", "step": step}
        blank = Checkpoint(f"{step + 1:08}", parent.id if parent else None, metadata=metadata)
        state = {"messages": list(map(self._record, self._state["messages"])), "summary": self._state.get("summary")}
        self._rows.append(to_checkpoint(blank, state, parent))

    def _record(self, message: AnyMessage) -> Message:
        if id(message) not in self._records:
            self._records[id(message)] = (message, to_record(message))
        return self._records[id(message)][1]
