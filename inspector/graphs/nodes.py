"""The graph that every strategy runs in. "Show the code" copies these functions, so they use plain LangGraph only.

The model and the settings arrive as runtime context, which LangGraph does not store; `configurable` it would.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from langchain_core.documents import Document
from langchain_core.messages import AnyMessage, HumanMessage, RemoveMessage, SystemMessage
from langchain_core.runnables import Runnable
from langgraph.graph import END, START, MessagesState, StateGraph
from langgraph.runtime import Runtime, get_runtime

from inspector.core.prompt import (
    EVIDENCE_ID,
    EVIDENCE_LEAD,
    REQUEST_ID,
    SUMMARY_ID,
    SUMMARY_LEAD,
    SUMMARY_REQUEST,
    SYSTEM_ID,
)
from inspector.core.scenario import Passage, Settings, best_passages
from inspector.strategies.strategy import Count, Select, Upkeep


class State(MessagesState):
    summary: str
    summarized_through: str  # the id of the last message that the summary covers
    documents: list[Document]


@dataclass
class Setup:
    settings: Settings
    model: Runnable[Any, Any]  # answers, with any tools bound
    summarizer: Runnable[Any, Any]
    count: Count
    select: Select
    compaction: Upkeep | None = None
    skip_current_turn: bool = False  # compaction that runs before the answer leaves the question alone
    passages: Sequence[Passage] = ()


def split_turn(messages: list[AnyMessage]) -> tuple[list[AnyMessage], list[AnyMessage]]:
    """The earlier history, and the current turn: from the last human message on."""
    start = max((i for i, message in enumerate(messages) if message.type == "human"), default=0)
    return messages[:start], messages[start:]


def model_input(state: State, setup: Setup) -> list[AnyMessage]:
    earlier, current = split_turn(state["messages"])
    messages: list[AnyMessage] = [SystemMessage(setup.settings.system, id=SYSTEM_ID)] if setup.settings.system else []
    if state.get("summary") and setup.settings.send_summary:
        messages.append(HumanMessage(SUMMARY_LEAD + state["summary"], id=SUMMARY_ID))
    messages += setup.select(earlier, setup.settings, setup.count)
    if state.get("documents"):
        passages = "\n".join(f"[{d.metadata['source']}] {d.page_content}" for d in state["documents"])
        messages.append(HumanMessage(EVIDENCE_LEAD + passages, id=EVIDENCE_ID))
    return messages + current


def answer(state: State, runtime: Runtime[Setup]) -> dict[str, Any]:
    return {"messages": [runtime.context.model.invoke(model_input(state, runtime.context))]}


def retrieve(state: State, runtime: Runtime[Setup]) -> dict[str, Any]:
    question = "".join(message.text for message in split_turn(state["messages"])[1][:1])
    found = best_passages(question, runtime.context.passages)
    return {"documents": [Document(passage.text, metadata={"source": passage.source}) for passage in found]}


def due(state: State, setup: Setup) -> tuple[list[AnyMessage], list[AnyMessage]]:
    """What the strategy wants summarized, and what it wants removed."""
    messages = split_turn(state["messages"])[0] if setup.skip_current_turn else state["messages"]
    covered = state.get("summarized_through", "")
    return setup.compaction(messages, covered, setup.settings, setup.count) if setup.compaction else ([], [])


def summarize(state: State, runtime: Runtime[Setup]) -> dict[str, Any]:
    to_summarize, to_remove = due(state, runtime.context)
    if not to_summarize:
        return {}
    request: list[AnyMessage] = [SystemMessage(runtime.context.settings.summary_rules, id=SYSTEM_ID)]
    if state.get("summary"):
        request.append(HumanMessage(SUMMARY_LEAD + state["summary"], id=SUMMARY_ID))
    request += [*to_summarize, HumanMessage(SUMMARY_REQUEST, id=REQUEST_ID)]
    return {
        "summary": str(runtime.context.summarizer.invoke(request).text),
        "summarized_through": to_summarize[-1].id,
        "messages": [RemoveMessage(id=str(message.id)) for message in to_remove],
    }


def delete(state: State, runtime: Runtime[Setup]) -> dict[str, Any]:
    return {"messages": [RemoveMessage(id=str(message.id)) for message in due(state, runtime.context)[1]]}


def when_due(node: str, otherwise: str) -> Callable[[State], str]:
    def route(state: State) -> str:
        # update_state follows the edges too, but has no runtime. The node then decides for itself when it runs.
        runtime = get_runtime(Setup)
        return node if node and (runtime is None or any(due(state, runtime.context))) else otherwise

    return route


def wire(nodes: dict[str, Any], before: str = "", after: str = "") -> StateGraph[State, Setup]:
    """retrieve, compaction before, answer with its tool loop, compaction after: whichever of these are given."""
    builder = StateGraph(State, context_schema=Setup)
    for name, node in nodes.items():
        builder.add_node(name, node)
    if "answer" not in nodes:  # a history with no question yet
        builder.add_conditional_edges(START, when_due(before or after, END), [*nodes, END])
        return builder
    first = START
    if "retrieve" in nodes:
        builder.add_edge(START, first := "retrieve")
    if before:
        builder.add_conditional_edges(first, when_due(before, "answer"), [before, "answer"])
    builder.add_edge(before or first, "answer")

    def after_answer(state: State) -> str:
        if "tools" in nodes and state["messages"] and getattr(state["messages"][-1], "tool_calls", None):
            return "tools"
        return when_due(after, END)(state)

    builder.add_conditional_edges("answer", after_answer, [*(name for name in ("tools", after) if name in nodes), END])
    if "tools" in nodes:
        builder.add_edge("tools", "answer")
    return builder
