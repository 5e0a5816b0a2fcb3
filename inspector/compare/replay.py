"""Plays a recorded conversation turn by turn, to find where summarizing pays. Only summarizer calls reach a model."""

from collections import deque
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

from langchain_core.messages import AnyMessage
from langchain_core.runnables import RunnableLambda

from inspector.core.comparison import Curve
from inspector.core.errors import InspectorError
from inspector.core.records import Message
from inspector.core.scenario import Scenario
from inspector.core.settings import Settings
from inspector.graphs.built_in import BuiltInGraph
from inspector.graphs.nodes import State, wire
from inspector.graphs.running import Request, run_graph
from inspector.models import tokens
from inspector.models.choice import ModelChoice
from inspector.models.conversion import to_langchain, to_record
from inspector.recording.recorder import recorder_for
from inspector.stores.source import Progress
from inspector.strategies.catalog import strategy_named
from inspector.threads.backend import Backend

MAX_TURNS = 1000  # a full history's checkpoints grow with the square of its length: about 1.5 GB of scratch disk here

Exchange = tuple[list[Message], list[Message]]  # what the user sent, and the replies and tool results that followed


def exchanges(messages: Sequence[Message]) -> list[Exchange]:
    """An exchange ends on an AI message that calls no tool. What follows the last one has no reply to replay."""
    ends = [i + 1 for i, message in enumerate(messages) if message.role == "ai" and not message.tool_calls]
    found = []
    for start, stop in pairwise([0, *ends]):
        first = stop - 1
        while first > start and (messages[first - 1].role == "tool" or messages[first - 1].tool_calls):
            first -= 1
        first = next(i for i in range(first, stop) if messages[i].role == "ai")
        found.append((list(messages[start:first]), list(messages[first:stop])))
    return found


def most_calls(scenario: Scenario, runs: Iterable[Settings]) -> int:
    return len(exchanges(scenario.messages)) * sum(strategy_named(c.strategy).summarizes for c in runs)


def with_baseline(runs: Mapping[str, Settings]) -> dict[str, Settings]:
    """`full` comes first, whether or not it was asked for."""
    return {"full": replace(next(iter(runs.values())), strategy="full"), **runs}


def replay_all(
    scenario: Scenario,
    runs: Mapping[str, Settings],
    model: ModelChoice,
    progress: Progress | None = None,
    max_turns: int = MAX_TURNS,
    finished: dict[Settings, Curve] | None = None,
) -> list[Curve]:
    """`finished` gains each curve as it is done, and those in it are not played again."""
    runs, finished = with_baseline(runs), {} if finished is None else finished
    turns = exchanges(scenario.messages)
    if not turns:
        raise InspectorError("Replay needs recorded replies, and this conversation has none.")
    if len(turns) > max_turns:
        raise InspectorError(f"Replay takes up to {max_turns:,} turns, and this conversation has {len(turns):,}.")
    missing = [settings for settings in dict.fromkeys(runs.values()) if settings not in finished]
    for index, settings in enumerate(missing):
        player = _Replay(scenario, settings.changed(input_budget=0), model)
        for done, turn in enumerate(turns):
            if progress:
                progress(index * len(turns) + done, len(missing) * len(turns))
            player.play(turn)
        finished[settings] = player.curve()
    return [replace(finished[settings], name=name) for name, settings in runs.items()]


@dataclass(frozen=True, slots=True)
class _AfterTurn:
    newest_id: str
    answer_tokens: int
    stored_bytes: int


class _Replay:
    def __init__(self, scenario: Scenario, settings: Settings, model: ModelChoice) -> None:
        self._built_in = BuiltInGraph(replace(scenario, tools=()), settings, model)
        self._backend, self._counter = Backend(), tokens.counter()
        self._replies: deque[Message] = deque()
        self._answers: list[int] = []  # the input of each recorded reply
        self._marks: list[_AfterTurn] = []
        builder = wire(self._built_in.strategy, documents=bool(scenario.documents), tools=self._results)
        self._graph = builder.compile(self._backend.saver)

    def play(self, exchange: Exchange) -> None:
        given, replies = exchange
        self._replies = deque(replies)
        setup = replace(self._built_in.setup(), model=RunnableLambda(self._reply))
        request = Request("replay", {"messages": list(map(to_langchain, given))}, recorder_for(self._backend.database))
        with self._backend.database.failures():
            run_graph(self._graph, replace(request, recursion_limit=2 * len(replies) + 10), setup)
        last = self._marks[-1] if self._marks else _AfterTurn("", 0, 0)
        size = last.stored_bytes + self._backend.stored_bytes(
            "thread_id = 'replay' AND checkpoint_id > ?", last.newest_id
        )
        self._marks.append(_AfterTurn(self._backend.store.tables.counts("replay").newest_id, sum(self._answers), size))

    def curve(self) -> Curve:
        calls = self._backend.calls.read("replay")
        costs = [(c.checkpoint_id, self._counter(c.input) + self._counter.one(c.output)) for c in calls if c.output]
        totals = tuple(m.answer_tokens + sum(cost for read, cost in costs if read <= m.newest_id) for m in self._marks)
        sizes = tuple(mark.stored_bytes for mark in self._marks)
        sent = sum(self._answers) + sum(self._counter(call.input) for call in calls)
        return Curve(self._built_in.strategy.name, totals, sizes, len(self._answers), len(calls), sent)

    def _reply(self, messages: list[AnyMessage]) -> AnyMessage:
        self._answers.append(self._counter(map(to_record, messages)))
        return to_langchain(self._replies.popleft())

    def _results(self, state: State) -> dict[str, Any]:
        results = []
        while self._replies[0].role == "tool":
            results.append(to_langchain(self._replies.popleft()))
        return {"messages": results}
