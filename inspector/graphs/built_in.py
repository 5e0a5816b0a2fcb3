"""The built-in graph: a scenario, a strategy with its settings, and a model."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

from langchain_core.messages import AnyMessage, RemoveMessage
from langchain_core.runnables import Runnable, RunnableLambda

from inspector.core.cost.prices import TokenCounter
from inspector.core.errors import InspectorError, ModelError
from inspector.core.setup.scenario import Scenario
from inspector.core.setup.settings import INPUT_BUDGET, Settings, settings_json
from inspector.core.thread.history import History
from inspector.core.thread.records import REMOVE_ALL, Call, Checkpoint
from inspector.core.verdicts.stored_vs_sent import compare_with_state, tokens_by_part
from inspector.graphs.nodes import Setup, wire, wire_loader
from inspector.graphs.running import Graph, Request, Saver, last_writer, run_graph
from inspector.graphs.tools import tool_node, tools_named
from inspector.models import tokens
from inspector.models.choice import ModelChoice
from inspector.models.conversion import to_record
from inspector.strategies.catalog import strategy_named
from inspector.strategies.strategy import Count, Strategy


@dataclass(frozen=True)
class BuiltInGraph:
    """Without `answering`, it takes a history and runs only the strategy's compaction on it."""

    scenario: Scenario
    settings: Settings
    model: ModelChoice = ModelChoice()  # noqa: RUF009 - frozen
    counter_name: str = field(default_factory=lambda: tokens.counter().name)
    answering: bool = True
    messages_key = "messages"

    @property
    def strategy(self) -> Strategy:
        return strategy_named(self.settings.strategy)

    @property
    def recorded_settings(self) -> str:
        return settings_json(self.settings)

    def compiled(self, saver: Saver | None) -> Graph:
        shape = _shape(self.strategy, self.scenario.tools, bool(self.scenario.documents), self.answering)
        return shape.copy({"checkpointer": saver})

    def setup(self) -> Setup:
        model, counter = self.model.build(), tokens.counter(self.counter_name)
        tools, limit = tools_named(self.scenario.tools), self.settings.number(INPUT_BUDGET)
        answerer: Runnable[Any, Any] = model.bind_tools(tools) if tools else model
        if limit:
            answerer = RunnableLambda(lambda messages: _checked(messages, limit, counter)) | answerer
        count = langchain_counter(counter)
        return Setup(self.strategy, self.settings, answerer, model, count, self.answering, self.scenario.documents)

    def run(self, saver: Saver | None, request: Request) -> dict[str, Any]:
        if self.strategy.counts_tokens and tokens.counter(self.counter_name).name != self.counter_name:
            raise InspectorError(f"This thread trims by exact counts, which are missing now. {tokens.HOW_TO_GET_EXACT}")
        return run_graph(self.compiled(saver), request, self.setup())

    def writer(self, history: History, at: Checkpoint, *, ends_turn: bool = False) -> str | None:
        if ends_turn or not at.next:
            return self.strategy.last_node
        if self.strategy.node("before") and at.next == ("answer",):
            return self.strategy.node("before")
        return last_writer(history, at)


@lru_cache(maxsize=64)
def _shape(strategy: Strategy, tools: tuple[str, ...], documents: bool, answering: bool) -> Graph:
    if not answering:
        return wire_loader(strategy).compile()
    return wire(strategy, documents=documents, tools=tool_node(tools_named(tools)) if tools else None).compile()


def removal(at: Checkpoint, ids: Sequence[str], messages_key: str = "messages") -> dict[str, Any]:
    """The update that removes messages, and keeps `summarized_through` on one that stays."""
    order = [message.id for message in at.messages]
    gone = [REMOVE_ALL] if all(key in ids for key in order) else [key for key in order if key in ids]
    values: dict[str, Any] = {messages_key: [RemoveMessage(id=key) for key in gone]}
    if (covered := at.fields.get("summarized_through", "")) in ids:
        values["summarized_through"] = next((k for k in reversed(order[: order.index(covered)]) if k not in ids), "")
    return values


def langchain_counter(counter: TokenCounter) -> Count:
    """`trim_messages` counts the same messages a dozen times, so each object is counted once."""
    known: dict[int, tuple[AnyMessage, int]] = {}  # holding the message keeps its id() from being reused

    def count(messages: Sequence[AnyMessage]) -> int:
        for message in messages:
            if id(message) not in known:
                known[id(message)] = (message, counter.one(to_record(message)))
        return counter.overhead + sum(known[id(message)][1] for message in messages)

    return count


def _checked(messages: list[AnyMessage], budget: int, counter: TokenCounter) -> list[AnyMessage]:
    sent = tuple(map(to_record, messages))
    if (total := counter(sent)) <= budget:
        return messages
    state = Checkpoint("", messages=tuple(message for message in sent if not message.id.startswith("inspector:")))
    parts = tokens_by_part(compare_with_state(state, Call("", "", "", sent)), counter.one)
    largest = max(parts, key=parts.__getitem__)
    raise ModelError(
        f"The call was not made: its input is {total:,} tokens and the input budget is {budget:,}. "
        f"The largest part is the {largest} ({parts[largest]:,} tokens). Shorten it, or raise the input budget."
    )
