"""A small store with faults in it, written on the spot by graphs that really have them."""

import operator
import sqlite3
from contextlib import closing, suppress
from functools import partial
from pathlib import Path
from typing import Annotated, Any, NamedTuple, TypedDict

from langchain_core.messages import AnyMessage, HumanMessage, RemoveMessage
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import START, MessagesState, StateGraph, add_messages

from inspector.core.thread.prompt import SUMMARY_REQUEST
from inspector.graphs.running import Request, run_graph
from inspector.models.conversion import to_langchain
from inspector.models.standin_model import StandIn
from inspector.recording import calls_file
from inspector.recording.callbacks import CallRecorder
from inspector.scenarios.catalog import builtin


class Appending(TypedDict):
    """A state whose reducer cannot remove."""

    messages: Annotated[list[AnyMessage], operator.add]


class Summarized(MessagesState):
    """A state with a summary field."""

    summary: str


def answer(state: Any) -> dict[str, Any]:
    return {"messages": [StandIn().invoke([message for message in state["messages"] if message.type != "remove"])]}


def prune(state: Any) -> dict[str, Any]:
    return {
        "messages": [RemoveMessage(id=message.id) for message in state["messages"][:-4] if message.type != "remove"]
    }


def summarize(state: Any) -> dict[str, Any]:
    if len(state["messages"]) <= 6:
        return {}
    return {"summary": StandIn().invoke([*state["messages"], HumanMessage(SUMMARY_REQUEST)]).text, **prune(state)}


def look_up_weather(state: Any) -> dict[str, Any]:
    if len(state["messages"]) > 10:
        raise TimeoutError("the weather service did not answer")
    return {}


class _Graph(NamedTuple):
    schema: Any
    nodes: list[Any]
    config: dict[str, str]


_GRAPHS = {
    "healthy": _Graph(MessagesState, [answer], {}),
    "leaks-a-key": _Graph(MessagesState, [look_up_weather, answer], {"api_key": "sk-sample-not-a-real-key"}),
    "never-shrinks": _Graph(Appending, [answer, prune], {}),
    "forgets-the-allergy": _Graph(Summarized, [answer, summarize], {}),
}


def write_sample(folder: Path) -> tuple[Path, Path]:
    """Gives the store and its call records."""
    store, calls, scenario = folder / "sample.sqlite", folder / "calls.jsonl", builtin()["dinner"]
    recorder = CallRecorder(partial(calls_file.save, calls))
    with closing(sqlite3.connect(store, check_same_thread=False)) as connection:
        for thread_id, (schema, nodes, extra) in _GRAPHS.items():
            builder = StateGraph(schema).add_sequence(nodes).add_edge(START, nodes[0].__name__)
            graph: Any = builder.compile(SqliteSaver(connection))
            earlier: list[Any] = [to_langchain(message) for message in scenario.messages]
            for question in scenario.questions[:2]:
                with suppress(TimeoutError):
                    given = {"messages": add_messages(earlier, HumanMessage(question.text))}  # which gives them ids
                    run_graph(graph, Request(thread_id, given, [recorder], configurable=extra))
                earlier = []
    return store, calls
