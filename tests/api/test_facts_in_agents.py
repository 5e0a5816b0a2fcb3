"""Values and phrases, in real agents."""

from contextlib import nullcontext

import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import SummarizationMiddleware
from langgraph.checkpoint.memory import InMemorySaver

import inspector
from inspector.core.verdicts.values import find_value, is_value
from inspector.testing import assert_not_sent, assert_sent
from tests.support.graphs import calls_tool, chain, chat_graph, says

CODE = "ORD-48187"
FIRST = f"My order is {CODE}."


def chat(graph, *turns):
    config = {"configurable": {"thread_id": "1"}, "callbacks": [inspector.Recorder()]}
    for text in turns:
        graph.invoke({"messages": [("user", text)]}, config)
    return inspector.from_graph(graph, config)


def with_prompt(prompt):
    def answer(state):
        return {"messages": [says("Noted.").invoke([("system", prompt), state["messages"][-1]])]}

    return chain(answer).compile(InMemorySaver())


@pytest.mark.parametrize("text", [CODE, "a@b.org", "/etc/hosts", "https://a.org/b", "48187", "2026-05-20", "app.py"])
def test_an_identifier_is_a_value(text):
    assert is_value(text)


@pytest.mark.parametrize("text", ["sesame", "well-known", "10am", "3-day", "and/or", "12", f"order {CODE}", "Ghent"])
def test_an_ordinary_word_is_not_a_value(text):
    assert not is_value(text)


@pytest.mark.parametrize("text", ["ORD-48188", "ORD-481870", "XORD-48187", "ORD-48187-B", "ord-48187"])
def test_a_different_value_is_no_match(text):
    assert not find_value(CODE, f"See {text}.")


def test_a_value_in_the_system_prompt_is_sent_and_a_phrase_there_is_not():
    thread = chat(
        with_prompt(f"Pinned: {CODE}. Boxes left by the gate are insured."), f"{CODE} was left by the gate.", "So?"
    )
    assert thread.trace(CODE).where == "the system prompt"
    assert_sent(thread, CODE)
    with pytest.raises(AssertionError):
        assert_sent(thread, "left by the gate")


@pytest.mark.parametrize("fact", [CODE, "left by the gate"])
def test_what_the_user_said_again_is_sent(fact):
    said = f"{CODE} was left by the gate."
    thread = chat(chat_graph(InMemorySaver(), keep=3), said, "Hello?", f"As I said, {said}", "So?")
    assert thread.trace(fact).status == "sent"
    assert thread.trace(fact).where == "message #5"


@pytest.mark.parametrize(
    ("summary", "status"), [(f"The user has not received order {CODE}.", "in_summary"), ("Order ORD-48188.", "lost")]
)
def test_a_summary_has_a_value_exactly_or_not_at_all(summary, status):
    middleware = SummarizationMiddleware(says(summary), trigger=("messages", 4), keep=("messages", 1))
    agent = create_agent(says("Noted."), middleware=[middleware], checkpointer=InMemorySaver())
    assert chat(agent, FIRST, "Hello?", "Where is it?").trace(CODE).status == status


@pytest.mark.parametrize("checkpointer", [None, False])
def test_a_value_in_a_sub_agents_task_is_sent(checkpointer):
    helper = create_agent(says("At the depot."), checkpointer=checkpointer)

    def track(task: str) -> str:
        """Asks the helper."""
        return helper.invoke({"messages": [("user", task)]})["messages"][-1].text

    agent = create_agent(calls_tool("track", task=f"Track order {CODE}."), [track], checkpointer=InMemorySaver())
    thread = chat(agent, FIRST)
    assert [message.content for message in thread.calls[1].input] == [f"Track order {CODE}."]
    assert thread.trace(CODE, 1).status == "sent"
    assert thread.calls[1].withheld == []


@pytest.mark.parametrize("text", ["PIN4921", "4111111111114921", "pin_4921_x"])
def test_a_leak_check_fails_on_any_occurrence(text):
    with pytest.raises(AssertionError, match="reached"):
        assert_not_sent(chat(with_prompt(text), "Hello"), "4921")


def test_each_agent_is_checked_by_its_name():
    worker = create_agent(says("At the depot."), name="tracker")

    def track(task: str) -> str:
        """Asks the worker."""
        return worker.invoke({"messages": [("user", task)]})["messages"][-1].text

    boss = create_agent(calls_tool("track", task="Track it."), [track], name="boss", checkpointer=InMemorySaver())
    thread = chat(boss, FIRST)
    assert [call.agent for call in thread.calls] == ["boss", "tracker", "boss"]
    assert "boss" in repr(thread.trace(CODE))
    assert_not_sent(thread, CODE, agent="tracker")
    with pytest.raises(AssertionError, match="did not reach the call by tracker"):
        assert_sent(thread, CODE, agent="tracker")
    with pytest.raises(inspector.InspectorError, match="boss, tracker"):
        assert_not_sent(thread, CODE, agent="traker")


def test_a_rule_that_only_the_last_prompt_has_fails_at_every_call():
    def answer(state):
        prompt = "Never promise a refund." if state["messages"][2:] else "Be brief."
        return {"messages": [says("Noted.").invoke([("system", prompt), *state["messages"]])]}

    thread = chat(chain(answer).compile(InMemorySaver()), "Hello.", FIRST)
    assert_sent(thread, "never promise a refund")
    assert_sent(thread, CODE, call="every")
    with pytest.raises(AssertionError, match="did not reach"):
        assert_sent(thread, "never promise a refund", call="every")


@pytest.mark.parametrize("leaks", [True, False])
def test_masking_a_key_does_not_hide_its_leak(leaks):
    key = "a-long-private-value-123"
    graph = with_prompt(f"Use {key}." if leaks else "Be brief.")
    config = {"configurable": {"thread_id": "1", "api_key": key}, "callbacks": [inspector.Recorder()]}
    graph.invoke({"messages": ["Hi"]}, config)
    with pytest.raises(AssertionError, match="got a masked one") if leaks else nullcontext():
        assert_not_sent(inspector.from_graph(graph, config), key)
