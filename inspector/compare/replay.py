"""Plays a recorded conversation through the built-in graph, with its recorded replies and tool results.

Only summarizer calls reach a model. So a replay shows tokens and what was sent, not whether an agent would succeed.
"""

from collections import deque
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from itertools import accumulate
from typing import Any

from langchain_core.messages import AnyMessage

from inspector.compare.counting_saver import CountingSaver
from inspector.core.comparing.replays import Curve, Exchange, Frame, Recording, exchanges, replay_id
from inspector.core.cost.prices import work_of
from inspector.core.cost.prompt_cache import estimate_cached
from inspector.core.errors import InspectorError
from inspector.core.setup.settings import Settings
from inspector.core.thread.convert import to_checkpoint
from inspector.core.thread.history import History
from inspector.core.thread.messages import turn_start
from inspector.core.thread.prompt import SYSTEM_ID
from inspector.core.thread.records import Call, Checkpoint, Message
from inspector.graphs.built_in import BuiltInGraph
from inspector.graphs.nodes import State, model_input, wire
from inspector.graphs.running import Request, run_graph
from inspector.models import tokens
from inspector.models.choice import ModelChoice
from inspector.models.conversion import to_langchain, to_record
from inspector.recording.callbacks import CallRecorder, checkpoint_read
from inspector.stores.source import Progress
from inspector.strategies.catalog import strategy_label, strategy_named

MAX_TURNS = 1000


def most_calls(recording: Recording, runs: Iterable[Settings]) -> int:
    turns, messages = exchanges(recording), recording.scenario.messages
    answers = sum(messages[place].role == "ai" for turn in turns for place in turn.replies)
    strategies = (strategy_named(settings.strategy) for settings in runs)
    return sum(answers if each.runs_each_call else len(turns) for each in strategies if each.summarizes)


def replay_all(
    recording: Recording,
    runs: Mapping[str, Settings],
    model: ModelChoice,
    progress: Progress | None = None,
    max_turns: int = MAX_TURNS,
    finished: dict[Settings, Curve] | None = None,
) -> list[Curve]:
    """`full` always comes first. `finished` gains each curve as it is done, and those in it are not played again."""
    runs = {"full": replace(next(iter(runs.values())), strategy="full"), **runs}
    finished = {} if finished is None else finished
    turns = exchanges(recording)
    if not turns:
        raise InspectorError("Replay needs recorded replies, and this conversation has none.")
    if len(turns) > max_turns:
        raise InspectorError(f"Replay takes up to {max_turns:,} turns, and this conversation has {len(turns):,}.")
    missing = [settings for settings in dict.fromkeys(runs.values()) if settings not in finished]
    for index, settings in enumerate(missing):
        player = Player(recording, settings, model)
        for done, turn in enumerate(turns):
            if progress:
                progress(index * len(turns) + done, len(missing) * len(turns))
            player.play(turn)
        finished[settings] = player.curve()
    return [replace(finished[settings], name=name, label=strategy_label(name)) for name, settings in runs.items()]


class _NoMoreRepliesError(Exception):
    """The recording ends inside a tool loop."""


class Player:
    """One strategy's replay."""

    def __init__(self, recording: Recording, settings: Settings, model: ModelChoice) -> None:
        scenario = recording.scenario
        self.calls: list[Call] = []  # answers and summarizer calls, in order
        self._recording, self._settings, self._counter = recording, settings, tokens.counter()
        self._messages = tuple(replace(message, id=replay_id(place)) for place, message in enumerate(scenario.messages))
        self._frame = Frame(
            (Message("system", settings.system, SYSTEM_ID),) if settings.system else (), (), scenario.tool_schemas
        )
        self._setup = BuiltInGraph(
            replace(scenario, tools=()), settings.changed(system="", input_budget=0), model
        ).setup()
        self._saver = CountingSaver(self._note_step)
        builder = wire(
            self._setup.strategy, documents=bool(scenario.documents), tools=self._results, answer=self._answer
        )
        self._graph = builder.compile(self._saver)
        self._recorder = CallRecorder(self._note_summarizer_call)
        self._waiting: deque[int] = deque()  # places of the replies and results to come
        self._records: dict[int, tuple[AnyMessage, Message]] = {}  # by id() of a live message, which this keeps alive
        self._turn_ends: list[tuple[int, int]] = []  # the calls and the stored bytes so far
        self._steps: dict[str, Any] = {}  # the states that tell what lost a fact, by checkpoint id
        self._summarized_from: set[str] = set()
        self._newest: tuple[str, Any] = ("", {})
        self._last_read: tuple[str, Any] = ("", {})

    def play(self, exchange: Exchange) -> None:
        self._waiting = deque(exchange.replies)
        given = {"messages": [to_langchain(self._messages[place]) for place in exchange.given]}
        recorder = self._recorder if self._setup.strategy.summarizes else None
        request = Request("replay", given, recorder, recursion_limit=3 * len(exchange.replies) + 10)
        with suppress(_NoMoreRepliesError):
            run_graph(self._graph, request, self._setup, saves_first=False)
        self._turn_ends.append((len(self.calls), self._saver.stored_bytes))

    def curve(self) -> Curve:
        counter, work = self._counter, work_of(self.calls, self._counter)
        written = (counter.one(call.output) if call.output and call.node != "answer" else 0 for call in self.calls)
        totals = list(accumulate(map(sum, zip(work.inputs, written, strict=True))))
        cached = list(accumulate(each.messages for each in estimate_cached(self.calls, counter.one).values()))
        return Curve(
            name=self._settings.strategy,
            label=self._setup.strategy.label,
            settings=self._settings,
            tokens=tuple(totals[calls - 1] for calls, _ in self._turn_ends),
            cached_tokens=tuple(cached[calls - 1] for calls, _ in self._turn_ends),
            stored_bytes=tuple(size for _, size in self._turn_ends),
            work=work,
            summarizing=work_of((call for call in self.calls if call.node != "answer"), counter),
            last=self._last_history(),
        )

    def _answer(self, state: State) -> dict[str, Any]:
        place = self._waiting.popleft()
        frame = self._recording.frames.get(place, self._frame)
        sent = tuple(map(self._record, model_input(state, self._setup)))
        start = turn_start(sent)
        whole = (*frame.system, *sent[:start], *frame.extras, *sent[start:])
        read = checkpoint_read()
        self.calls.append(Call(str(place), "answer", read, whole, tools=frame.tools, output=self._messages[place]))
        self._last_read = (read, state)
        return {"messages": [to_langchain(self._messages[place])]}

    def _results(self, state: State) -> dict[str, Any]:
        if not self._waiting:
            raise _NoMoreRepliesError
        results = []
        while self._messages[self._waiting[0]].role == "tool":
            results.append(to_langchain(self._messages[self._waiting.popleft()]))
        return {"messages": results}

    def _note_summarizer_call(self, thread_id: str, call: Call) -> None:
        if call.output:
            self.calls.append(call)
            self._summarized_from.add(call.checkpoint_id)

    def _note_step(self, checkpoint: Any) -> None:
        """Keeps the states before and after each summary and each removal."""
        (before_id, before), after = self._newest, checkpoint["channel_values"]
        if before_id in self._summarized_from or len(after.get("messages", ())) < len(before.get("messages", ())):
            self._steps |= {before_id: before, checkpoint["id"]: after}
        self._newest = (checkpoint["id"], after)

    def _record(self, message: AnyMessage) -> Message:
        if id(message) not in self._records:
            self._records[id(message)] = (message, to_record(message))
        return self._records[id(message)][1]

    def _last_history(self) -> History:
        answer = next(call for call in reversed(self.calls) if call.node == "answer")
        states = self._steps | dict([self._last_read])
        rows: list[Checkpoint] = []
        for key in sorted(key for key in states if key <= answer.checkpoint_id):
            state = {
                "messages": list(map(self._record, states[key]["messages"])),
                "summary": states[key].get("summary"),
            }
            parent = rows[-1] if rows else None
            blank = Checkpoint(key, parent.id if parent else None, metadata={"source": "loop", "step": len(rows)})
            rows.append(to_checkpoint(blank, state, parent))
        summarizing = [
            call for call in self.calls if call.node != "answer" and call.checkpoint_id < answer.checkpoint_id
        ]
        return History("replay", tuple(rows), (), (*summarizing, answer))
