"""Plays a recorded conversation under a strategy, with its recorded replies and tool results.

It calls the built-in graph's own nodes, in the graph's order, but without LangGraph, which would take most of the time.
A property test holds it to the real graph. Only summarizer calls reach a model. So a replay shows tokens and what was
sent, not whether an agent would succeed.
"""

from collections import deque
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

from langchain_core.messages import AnyMessage
from langgraph.graph import add_messages
from langgraph.runtime import Runtime

from inspector.core.scoring.transcript import Transcript, Turn
from inspector.core.setup.settings import Settings, settings_json
from inspector.core.thread.convert import to_checkpoint
from inspector.core.thread.history import History
from inspector.core.thread.messages import turn_start
from inspector.core.thread.prompt import SYSTEM_ID
from inspector.core.thread.records import Call, Checkpoint, Message
from inspector.graphs import nodes
from inspector.graphs.built_in import BuiltInGraph
from inspector.models.choice import ModelChoice
from inspector.models.conversion import to_langchain, to_record
from inspector.models.private import private
from inspector.playing.offline_summaries import OfflineSummarizer, wanted_values
from inspector.recording.callbacks import CallRecorder
from inspector.scenarios.catalog import is_builtin
from inspector.stores.source import Progress
from inspector.strategies.strategy import Plan


class Player:
    """One strategy's replay."""

    def __init__(self, transcript: Transcript, settings: Settings, model: ModelChoice) -> None:
        scenario = transcript.scenario
        self._transcript, self._recorded_settings = transcript, settings_json(settings)
        self._system = (Message("system", settings.system, SYSTEM_ID),) if settings.system else ()
        # A replay adds each call's own system prompt, and runs no tool.
        self._setup = BuiltInGraph(
            replace(scenario, tools=()), settings.changed(system="", input_budget=0), model
        ).setup()
        if self._setup.strategy.summarizes:
            is_offline = not model.is_real and not is_builtin(scenario)
            summarizer = OfflineSummarizer(wanted=wanted_values(transcript)) if is_offline else self._setup.summarizer
            own = summarizer.callbacks if isinstance(summarizer.callbacks, list) else []
            self._setup.summarizer = summarizer.model_copy(
                update={"callbacks": [*own, CallRecorder(self._note_summary)]}
            )
        self._state: Any = {"messages": []}
        self._records: dict[int, tuple[AnyMessage, Message]] = {}  # by id() of a live message, which this keeps alive
        self._rows: list[Checkpoint] = []
        self._calls: list[Call] = []

    @private
    def play(self, progress: Progress | None = None) -> History:
        transcript = self._transcript
        for done, turn in enumerate(transcript.turns):
            if progress:
                progress(done, len(transcript.turns))
            self._play_turn(turn)
        return History(transcript.thread_id, tuple(self._rows), calls=tuple(self._calls), replayed=transcript.replayed)

    def _play_turn(self, turn: Turn) -> None:
        strategy = self._setup.strategy
        self._save("")
        self._add("__start__", turn.given)
        if self._setup.passages:
            self._apply("retrieve", nodes.retrieve(self._state, Runtime(context=self._setup)))
        self._compact(strategy.node("before"))
        waiting = deque(turn.replies)
        while waiting:
            self._answer(waiting.popleft())
            results = []
            while waiting and waiting[0].role == "tool":
                results.append(waiting.popleft())
            if waiting:
                self._add("tools", results)
                self._compact(strategy.node("before") if strategy.runs_each_call else "")
        if not turn.replies[-1].tool_calls:  # otherwise the recording ends inside a tool loop
            self._compact(strategy.node("after"))

    def _answer(self, reply: Message) -> None:
        prompt = self._transcript.prompts.get(reply.id)
        system, extras = (prompt.system, prompt.extras) if prompt else (self._system, ())
        sent = tuple(map(self._record, nodes.model_input(self._state, self._setup)))
        start = turn_start(sent)
        call = Call(
            id=f"answer {len(self._calls)}",
            node="answer",
            checkpoint_id=self._rows[-1].id,
            input=(*system, *sent[:start], *extras, *sent[start:]),
            model=prompt.call.model if prompt else "",
            tools=prompt.call.tools if prompt else self._transcript.scenario.tool_schemas,
            settings=self._recorded_settings,
            output=reply,
        )
        self._calls.append(call)
        self._add("answer", [reply])

    def _compact(self, node: str) -> None:
        if node and nodes.due(self._state, self._setup) != Plan():
            self._apply(node, nodes.COMPACTION_NODES[node](self._state, Runtime(context=self._setup)))

    def _note_summary(self, thread_id: str, call: Call) -> None:
        if call.output:
            self._calls.append(
                replace(
                    call,
                    id=f"summary {len(self._calls)}",
                    node="summarize",
                    checkpoint_id=self._rows[-1].id,
                    started="",
                )
            )

    def _add(self, node: str, records: Iterable[Message]) -> None:
        for record in records:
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
