"""The nodes and edges of the graph that every strategy runs in.

The model and the settings arrive as runtime context, which LangGraph does not store; `configurable` it would.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from langchain_core.documents import Document
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AnyMessage, HumanMessage, RemoveMessage, SystemMessage
from langchain_core.runnables import Runnable
from langgraph.graph import END, START, MessagesState, StateGraph
from langgraph.runtime import Runtime, get_runtime

from inspector.core.setup.scenario import Passage, best_passages
from inspector.core.setup.settings import Settings
from inspector.core.thread.prompt import (
    EVIDENCE_ID,
    EVIDENCE_LEAD,
    REQUEST_ID,
    SUMMARY_ID,
    SUMMARY_LEAD,
    SUMMARY_REQUEST,
    SYSTEM_ID,
)
from inspector.models.summary_check import complete_summary, watched
from inspector.strategies.strategy import Chat, Count, Plan, Strategy


class State(MessagesState):
    """What the built-in graph stores."""

    summary: str
    summarized_through: str  # the id of the last message that the summary covers
    documents: list[Document]


@dataclass
class Setup:
    """The runtime context of the built-in graph."""

    strategy: Strategy
    settings: Settings
    model: Runnable[Any, Any]  # answers, with any tools bound
    summarizer: BaseChatModel
    count: Count
    answering: bool = True  # False: the messages are a history with no question yet
    passages: Sequence[Passage] = ()


def split_turn(messages: list[AnyMessage]) -> tuple[list[AnyMessage], list[AnyMessage]]:
    """The earlier history, and the current turn: from the last human message on."""
    start = max((i for i, message in enumerate(messages) if message.type == "human"), default=0)
    return messages[:start], messages[start:]


def _chat(state: State, setup: Setup) -> Chat:
    earlier, current = split_turn(state["messages"]) if setup.answering else (state["messages"], [])
    numbers = setup.strategy.numbers(setup.settings)
    return Chat(earlier, current, numbers, setup.count, state.get("summarized_through", ""))


def model_input(state: State, setup: Setup) -> list[AnyMessage]:
    earlier, current = split_turn(setup.strategy.select(_chat(state, setup)))
    messages: list[AnyMessage] = [SystemMessage(setup.settings.system, id=SYSTEM_ID)] if setup.settings.system else []
    if state.get("summary") and setup.settings.send_summary:
        messages.append(HumanMessage(SUMMARY_LEAD + state["summary"], id=SUMMARY_ID))
    messages += earlier
    if state.get("documents"):
        passages = [(document.metadata["source"], document.page_content) for document in state["documents"]]
        messages.append(HumanMessage(evidence_text(passages), id=EVIDENCE_ID))
    return messages + current


def evidence_text(passages: Sequence[tuple[str, str]]) -> str:
    """Each passage is its source and its text."""
    return EVIDENCE_LEAD + "\n".join(f"[{source}] {text}" for source, text in passages) if passages else ""


def answer(state: State, runtime: Runtime[Setup]) -> dict[str, Any]:
    return {"messages": [runtime.context.model.invoke(model_input(state, runtime.context))]}


def retrieve(state: State, runtime: Runtime[Setup]) -> dict[str, Any]:
    question = "".join(message.text for message in split_turn(state["messages"])[1][:1])
    found = best_passages(question, runtime.context.passages)
    return {"documents": [Document(passage.text, metadata={"source": passage.source}) for passage in found]}


def due(state: State, setup: Setup) -> Plan:
    compaction = setup.strategy.compaction
    return compaction.plan(_chat(state, setup)) if compaction else Plan()


def summarize(state: State, runtime: Runtime[Setup]) -> dict[str, Any]:
    setup, plan = runtime.context, due(state, runtime.context)
    if setup.strategy.compaction and setup.strategy.compaction.run:
        with watched(setup.summarizer) as model:
            return setup.strategy.compaction.run(_chat(state, setup), model, setup.settings.summary_rules)
    if not plan.to_summarize:
        return {}
    request: list[AnyMessage] = [SystemMessage(runtime.context.settings.summary_rules, id=SYSTEM_ID)]
    if state.get("summary"):
        request.append(HumanMessage(SUMMARY_LEAD + state["summary"], id=SUMMARY_ID))
    request += [*plan.to_summarize, HumanMessage(SUMMARY_REQUEST, id=REQUEST_ID)]
    return {
        "summary": str(complete_summary(runtime.context.summarizer.invoke(request)).text),
        "summarized_through": plan.to_summarize[-1].id,
        "messages": [RemoveMessage(id=str(message.id)) for message in plan.to_remove],
    }


def delete(state: State, runtime: Runtime[Setup]) -> dict[str, Any]:
    return {"messages": [RemoveMessage(id=str(message.id)) for message in due(state, runtime.context).to_remove]}


def when_due(node: str, otherwise: str) -> Callable[[State], str]:
    def route(state: State) -> str:
        # update_state follows the edges too, but has no runtime. The node then decides for itself when it runs.
        runtime = get_runtime(Setup)
        return node if node and (runtime is None or due(state, runtime.context) != Plan()) else otherwise

    return route


COMPACTION_NODES = {"summarize": summarize, "delete": delete}


def wire(strategy: Strategy, *, documents: bool, tools: Any = None) -> StateGraph[State, Setup]:
    """retrieve, compaction before, answer with its tool loop, compaction after: whichever of these are needed."""
    builder = StateGraph(State, context_schema=Setup)
    before, after = strategy.node("before"), strategy.node("after")
    first = START
    if documents:
        builder.add_node(retrieve).add_edge(START, first := "retrieve")
    builder.add_node("answer", answer)
    if strategy.compaction:
        builder.add_node(COMPACTION_NODES[strategy.compaction.node])
    if before:
        builder.add_conditional_edges(first, when_due(before, "answer"), [before, "answer"])
    builder.add_edge(before or first, "answer")
    if tools:
        builder.add_node("tools", tools)
    if tools and strategy.runs_each_call:
        builder.add_conditional_edges("tools", when_due(before, "answer"), [before, "answer"])
    elif tools:
        builder.add_edge("tools", "answer")

    def after_answer(state: State) -> str:
        if tools and state["messages"] and getattr(state["messages"][-1], "tool_calls", None):
            return "tools"
        return when_due(after, END)(state)

    targets = [name for name in ("tools", after) if name in builder.nodes]
    return builder.add_conditional_edges("answer", after_answer, [*targets, END])


def wire_loader(strategy: Strategy) -> StateGraph[State, Setup]:
    """Takes a history with no question yet, and runs only the strategy's compaction on it."""
    builder = StateGraph(State, context_schema=Setup)
    node = strategy.compaction.node if strategy.compaction and not strategy.runs_each_call else ""
    if node:
        builder.add_node(COMPACTION_NODES[node])
    return builder.add_conditional_edges(START, when_due(node, END), [*builder.nodes, END])
