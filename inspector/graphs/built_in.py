"""Puts a scenario, its settings and a model together as a graph and its runtime context."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, AnyMessage, RemoveMessage
from langchain_core.runnables import Runnable, RunnableLambda
from langgraph.checkpoint.base import BaseCheckpointSaver
from langgraph.graph.state import CompiledStateGraph

from inspector.core.costs import Counter
from inspector.core.errors import ModelError
from inspector.core.history import History
from inspector.core.records import REMOVE_ALL, Call, Checkpoint, is_cut_off
from inspector.core.scenario import Scenario, Settings
from inspector.core.stored_vs_sent import compare_with_state, tokens_by_part
from inspector.graphs import nodes as graph
from inspector.graphs.nodes import Setup
from inspector.graphs.tools import tool_node, tools_named
from inspector.models.conversion import to_record
from inspector.recording.recorder import finish_reason
from inspector.strategies.strategy import Count, Strategy, strategy_named

Graph = CompiledStateGraph[Any, Any, Any, Any]


def node_functions(strategy_name: str, *, documents: bool, answering: bool = True) -> dict[str, Any]:
    """Every node but `tools`."""
    strategy = strategy_named(strategy_name)
    names = ["retrieve" if documents and answering else "", "answer" * answering, strategy.before or strategy.after]
    return {name: getattr(graph, name) for name in names if name}


def compile_graph(
    scenario: Scenario, strategy_name: str, saver: BaseCheckpointSaver[str] | None, *, answering: bool = True
) -> Graph:
    """Without `answering`, a graph that takes a history and runs only the strategy's compaction on it."""
    shape = _shape(strategy_name, scenario.tools * answering, bool(scenario.documents), answering)
    return shape.copy({"checkpointer": saver})


@lru_cache(maxsize=64)
def _shape(strategy_name: str, tools: tuple[str, ...], documents: bool, answering: bool) -> Graph:
    nodes = node_functions(strategy_name, documents=documents, answering=answering)
    if tools:
        nodes["tools"] = tool_node(tools_named(tools))
    strategy = strategy_named(strategy_name)
    return graph.wire(nodes, strategy.before, strategy.after).compile()


def make_setup(
    scenario: Scenario, settings: Settings, model: BaseChatModel, counter: Counter, *, answering: bool = True
) -> Setup:
    strategy = strategy_named(settings.strategy)
    answerer: Runnable[Any, Any] = model.bind_tools(tools_named(scenario.tools)) if scenario.tools else model
    if settings.input_budget:
        answerer = RunnableLambda(lambda messages: _checked(messages, settings.input_budget, counter)) | answerer
    return Setup(
        settings=settings,
        model=answerer,
        summarizer=model | RunnableLambda(_complete_summary),
        count=langchain_counter(counter),
        select=strategy.select,
        compaction=strategy.compaction,
        skip_current_turn=answering and bool(strategy.before),
        passages=scenario.documents,
    )


def removal(at: Checkpoint, ids: Sequence[str], messages_key: str = "messages") -> dict[str, Any]:
    """The update that removes messages, and keeps `summarized_through` on one that stays."""
    order = [message.id for message in at.messages]
    gone = [REMOVE_ALL] if all(key in ids for key in order) else [key for key in order if key in ids]
    values: dict[str, Any] = {messages_key: [RemoveMessage(id=key) for key in gone]}
    if (covered := at.fields.get("summarized_through", "")) in ids:
        values["summarized_through"] = next((k for k in reversed(order[: order.index(covered)]) if k not in ids), "")
    return values


def update_as(history: History, at: Checkpoint, strategy: Strategy | None) -> str | None:
    """The node that `update_state` should write as, so that it leaves `next` as it was."""
    if strategy and not at.next:
        return strategy.last_node
    if strategy and strategy.before and at.next == ("answer",):
        return strategy.before
    written_by = (history.node(row) for row in reversed(history.ancestry(at)))
    return next((node.split(", ")[0] for node in written_by if node), None)


def langchain_counter(counter: Counter) -> Count:
    """`trim_messages` counts the same messages a dozen times, so each object is counted once."""
    known: dict[int, tuple[AnyMessage, int]] = {}  # holding the message keeps its id() from being reused

    def count(messages: Sequence[AnyMessage]) -> int:
        for message in messages:
            if id(message) not in known:
                known[id(message)] = (message, counter.one(to_record(message)))
        return counter.overhead + sum(known[id(message)][1] for message in messages)

    return count


def _checked(messages: list[AnyMessage], budget: int, counter: Counter) -> list[AnyMessage]:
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


def _complete_summary(summary: AIMessage) -> AIMessage:
    """A summary replaces messages, so anything less than a whole one has to stop the node."""
    reason = finish_reason(summary.response_metadata)
    if is_cut_off(reason):
        raise ModelError("The summary was cut off, so nothing was replaced. Raise the reply limit, then retry.")
    if reason.startswith("content_filter") or summary.additional_kwargs.get("refusal"):
        raise ModelError("The provider blocked the summary, so nothing was replaced. Retry, or use another model.")
    if not summary.text.strip():
        raise ModelError("The model wrote an empty summary, so nothing was replaced. Raise the reply limit, or retry.")
    return summary
