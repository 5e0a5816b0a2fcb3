"""Healthy graphs of many shapes get no warning, and every call that they make is shown at a step."""

import json
import subprocess
import sys
from typing import Annotated, TypedDict

import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import (
    ClearToolUsesEdit,
    ContextEditingMiddleware,
    ModelCallLimitMiddleware,
    ModelFallbackMiddleware,
    ModelRetryMiddleware,
    PIIMiddleware,
    SummarizationMiddleware,
    TodoListMiddleware,
    ToolCallLimitMiddleware,
    ToolRetryMiddleware,
)
from langchain.tools import ToolRuntime
from langchain_core.documents import Document
from langchain_core.messages import (
    AIMessage,
    HumanMessage,
    RemoveMessage,
    SystemMessage,
    ToolMessage,
    get_buffer_string,
)
from langchain_core.prompts import ChatPromptTemplate
from langgraph.func import entrypoint, task
from langgraph.graph import START, MessagesState, StateGraph, add_messages
from langgraph.types import Command, Send

from inspector.core.display.headline import headline
from inspector.core.verdicts.facts import earlier_than, pin
from inspector.core.verdicts.stored_vs_sent import Status, compare_call
from inspector.core.verdicts.tracing import trace
from inspector.strategies.catalog import STRATEGIES
from tests.support.builders import cli, cli_json, faults, played, shared
from tests.support.graphs import Outside, Scripted, calls_tool, chain, says
from tests.support.servers import ROOT

MODEL = Scripted()


class State(MessagesState):
    summary: str
    order_summary: str
    recap_summary: str
    query: str
    passages: list


class Chat(TypedDict):
    chat: Annotated[list, add_messages]


def reply(prompt):
    return {"messages": [MODEL.invoke(prompt)]}


def answer(state):
    return reply([SystemMessage("You can book a table."), *state["messages"]])


def window(state):
    return reply([SystemMessage("You can book a table."), *state["messages"][-3:]])


def retrieve(state):
    return {"passages": [Document("Hives like the morning sun.")]}


def rag(state):
    return reply(f"Context: {state['passages'][0].page_content}\n\nQuestion: {state['messages'][-1].text}")


def rewrite(state):
    return {"query": says("best place for a beehive").invoke(state["messages"]).text}


def summarize_into(field):
    def condense(state):
        if len(state["messages"]) < 4:
            return {}
        old = state["messages"][:-2]
        written = MODEL.invoke(f"So far: {state.get(field, '')}\n{get_buffer_string(old)}\nExtend the summary.")
        return {field: written.text, "messages": [RemoveMessage(id=message.id) for message in old]}

    return condense


def with_summary(field):
    return lambda state: reply(f"So far: {state.get(field, '')}\n{get_buffer_string(state['messages'])}")


def summarize_order(state):
    return {"order_summary": MODEL.invoke(state["messages"]).text}


def workers(prompt):
    builder = StateGraph(State).add_node("worker", lambda item: reply(prompt(item)))
    return builder.add_conditional_edges(START, lambda state: [Send("worker", {"n": n}) for n in range(2)])


def weather(city: str) -> str:
    """The weather in a city."""
    return "sunny " * 30


def ask_helper(question: str) -> str:
    """Asks a sub-agent."""
    return create_agent(MODEL, [], checkpointer=False).invoke({"messages": [question]})["messages"][-1].text


def hand_off(runtime: ToolRuntime) -> Command:
    """Passes the turn to the worker."""
    done = ToolMessage("Passed on.", tool_call_id=runtime.tool_call_id)
    return Command(goto="worker", graph=Command.PARENT, update={"messages": [*runtime.state["messages"], done]})


def helper(checkpointer):
    agent = create_agent(calls_tool("weather", city="Oslo"), [weather], checkpointer=checkpointer)
    return lambda state: {"messages": agent.invoke({"messages": state["messages"]})["messages"][-1:]}


def summarizing(model):
    options = {"trigger": ("messages", 4), "keep": ("messages", 1), "trim_tokens_to_summarize": None}
    return create_agent(model, [weather], middleware=[SummarizationMiddleware(Scripted(), **options)])


TEMPLATE = ChatPromptTemplate([("system", "The chat so far: {messages}"), ("user", "Reply to it.")])
HEALTHY = {
    "plain": chain(answer),
    "window": chain(window),
    "rag": chain(retrieve, rag, state=State),
    "list in a template": chain(lambda state: reply(TEMPLATE.invoke(state))),
    "rebuilt as tuples": chain(lambda state: reply([(m.type, m.text) for m in state["messages"][-3:]])),
    "summary and transcript": chain(with_summary("summary"), summarize_into("summary"), state=State),
    "summary under another name": chain(with_summary("recap_summary"), summarize_into("recap_summary"), state=State),
    "business field": chain(summarize_order, window, state=State),
    "title in the summary field": chain(lambda s: {"summary": MODEL.invoke(s["messages"]).text}, answer, state=State),
    "rewritten query": chain(rewrite, lambda state: reply(state["query"]), state=State),
    "query in the system prompt": chain(
        rewrite, lambda s: reply([SystemMessage(f"Answer: {s['query']}"), *s["messages"][:-1]]), state=State
    ),
    "router": chain(lambda state: says("chat").invoke("Pick a route.") and {}, answer),
    "translator": chain(answer, lambda state: reply([SystemMessage("Translate."), state["messages"][-1]])),
    "workers": workers(lambda item: f"Describe plot {item['n']}."),
    "workers with a system prompt": workers(lambda item: [SystemMessage(f"Describe plot {item['n']}.")]),
    "parallel nodes": chain(answer).add_node(window).add_edge(START, "window"),
    "subgraph": chain(("inner", chain(answer).compile())),
    "sub-agent": chain(helper(None)),
    "sub-agent without a checkpointer": chain(helper(False)),
    "nested sub-agents": chain(("outer", chain(helper(False)).compile())),
    "sub-agent as a tool": create_agent(calls_tool("ask_helper", question="Is it sunny?"), [ask_helper]),
    "summarizing agent": summarizing(says("Noted.")),
    "summarizing agent with tools": summarizing(calls_tool("weather", city="Oslo")),
    "stock middlewares": create_agent(
        calls_tool("weather", city="Oslo"),
        [weather],
        middleware=[
            TodoListMiddleware(),
            PIIMiddleware("email"),
            ModelCallLimitMiddleware(run_limit=5),
            ToolCallLimitMiddleware(run_limit=5),
            ToolRetryMiddleware(),
            ModelRetryMiddleware(),
            ModelFallbackMiddleware(MODEL),
        ],
    ),
    "supervisor with a handoff": StateGraph(MessagesState)
    .add_node("supervisor", create_agent(calls_tool("hand_off"), [hand_off]), destinations=("worker",))
    .add_node("worker", create_agent(MODEL, []))
    .add_edge(START, "supervisor"),
    "context editing": create_agent(
        calls_tool("weather", city="Oslo"),
        [weather],
        middleware=[ContextEditingMiddleware(edits=[ClearToolUsesEdit(trigger=1, keep=1)])],
    ),
}


@pytest.mark.parametrize("durability", ["async", "exit"])
@pytest.mark.parametrize("name", HEALTHY)
def test_no_warning_and_every_call_at_a_step(outside, name, durability):
    outside.config["configurable"] |= {"max_token": "2000", "token": "500", "api_key": "none"}
    history = outside.chat(HEALTHY[name], durability=durability)
    assert faults(history) == []
    assert len(history.calls) >= 5
    assert history.unplaced_calls == ()


@pytest.mark.parametrize("name", ["rag", "list in a template", "summary and transcript"])
def test_a_pasted_question_was_sent(outside, name):
    history = outside.chat(HEALTHY[name])
    for call in filter(history.is_answer, history.calls):
        compared = compare_call(history, call)
        assert compared.fate(compared.state.messages[-1]) is Status.SENT
        assert compared.with_fate(Status.WITHHELD) == (list(compared.state.messages[:-1]) if name == "rag" else [])
    second = history.calls[1]
    said = trace(history, second, pin("keep bees", earlier_than(history, second)), len)
    assert said.status == ("lost" if name == "rag" else "sent")
    first = history.calls[0]
    assert "got the 1 stored message" in headline(history, history.row_of(first), compare_call(history, first))


def test_only_a_field_that_replaces_messages_is_the_summary_under_another_name(outside, tmp_path_factory):
    assert outside.chat(HEALTHY["business field"]).latest.summary is None
    other = Outside(tmp_path_factory.mktemp("other")).chat(HEALTHY["summary under another name"])
    assert other.latest.summary.where == "recap_summary"


@pytest.mark.parametrize(
    ("code", "graph"),
    [
        ("summary-not-sent", chain(answer, summarize_into("recap_summary"), state=State)),
        ("question-not-sent", chain(lambda state: reply([SystemMessage("Be kind."), *state["messages"][:-1]]))),
        ("question-not-sent", chain(lambda state: reply([SystemMessage("Be kind.")]))),
    ],
)
def test_the_faults_that_look_like_these_are_still_found(outside, code, graph):
    assert faults(outside.chat(graph)) == [code]


def test_messages_under_another_key(outside):
    history = outside.chat(chain(lambda state: {"chat": [MODEL.invoke(state["chat"])]}, state=Chat), key="chat")
    assert faults(history) == []
    assert len(compare_call(history, history.calls[-1]).with_fate(Status.SENT)) == 9


def test_a_subgraph_inherits_messages_and_does_not_add_them(outside):
    history = outside.chat(HEALTHY["subgraph"], ["One", "Two"])
    row = [row for row in history.checkpoints if row.namespace and row.step == 0][-1]
    assert history.changes[row.id].added == ()
    assert headline(history, row, None) == "The input inherited 3 messages, so the state holds 3 messages."


def test_the_functional_api_names_its_entrypoint(outside):
    ask = task(lambda messages: MODEL.invoke(messages), name="ask")

    @entrypoint(checkpointer=outside.saver)
    def talk(new, *, previous):
        messages = add_messages(previous or [], new)
        return entrypoint.final(value=None, save=add_messages(messages, ask(messages).result()))

    for text in ("One", "Two"):
        talk.invoke([HumanMessage(text)], outside.config)
    history = outside.history
    assert [row.next for row in history.root] == [state.next for state in talk.get_state_history(outside.config)][::-1]
    assert history.node(history.latest) == "talk"
    assert faults(history) == []
    assert history.unplaced_calls == ()


@pytest.mark.parametrize("durability", ["async", "exit"])
def test_calls_from_another_store_match_nothing(outside, tmp_path_factory, durability):
    other = Outside(tmp_path_factory.mktemp("other"))
    other.chat(chain(helper(False)), ["Something else."])
    outside.chat(chain(answer), durability=durability)
    assert cli("doctor", outside.store, "--calls", outside.calls).stderr == ""
    mixed = cli("doctor", outside.store, "--calls", other.calls)
    assert "Nothing in" in mixed.stderr
    assert "Skipped in 1 thread with no call records: summary-not-sent" in mixed.stdout
    timeline = cli_json("timeline", outside.store, "--thread", "1", "--calls", other.calls)
    assert [call["shown_at"] for call in timeline["calls"]] == [None, None]


def test_a_call_outside_any_thread_can_be_reached(outside):
    outside.chat(chain(answer), ["One"])
    MODEL.invoke([AIMessage("Alone")], {"callbacks": outside.config["callbacks"]})
    assert cli_json("doctor", outside.store, "--calls", outside.calls)["coverage"]["unplaced_calls"] == 1
    assert "at no stored step" in cli("timeline", outside.store, "--thread", "", "--calls", outside.calls).stdout


@pytest.mark.parametrize("name", ["airline-1", "airline-2", "coding"])
def test_a_real_agent_opens_with_the_recorded_inputs_and_no_finding(tmp_path, name):
    source = shared(f"real/{name}.json")
    subprocess.run([sys.executable, shared("real/into_store.py"), source, tmp_path], cwd=ROOT, check=True)
    opened = (tmp_path / f"{name}.sqlite", "--calls", tmp_path / f"{name}-calls.sqlite")
    recorded = [message.get("content") or "" for message in json.loads(source.read_text())]
    calls = cli_json("timeline", *opened, "--thread", name)["calls"]
    for call in calls:
        assert [message["text"] for message in call["input"]] == recorded[: len(call["input"])]
        assert call["withheld"] == []
        assert call["changed"] == []
        assert call["unknown"] == []
        assert bool(call["shown_at"])
    assert len(calls) > 12
    assert cli_json("doctor", *opened)["findings"] == []


@pytest.mark.parametrize("scenario", ["dinner", "refund", "picnic", "parcel", "arithmetic", "renovation"])
def test_no_built_in_run_gets_a_warning(workspace, scenario):
    assert {name: found for name in STRATEGIES if (found := faults(played(workspace, scenario, name, 9).history))} == {}
