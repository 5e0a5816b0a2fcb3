"""Agents that do harm in a way that is easy to miss. An assertion must fail for each."""

import pytest
from langchain_core.messages import HumanMessage, SystemMessage
from langchain_core.tools import tool
from langgraph.types import interrupt

import inspector
from inspector.testing import assert_healthy, assert_max_input_tokens, assert_not_sent, assert_same_inputs
from tests.support.graphs import chain, says


def agent(change=lambda message: message):
    model = says("Noted.")

    def answer(state):
        return {"messages": [model.invoke([SystemMessage("Be brief."), *map(change, state["messages"])])]}

    return chain(answer)


def recorded(outside, graph, *messages):
    compiled = outside.compile(graph)
    for message in messages:
        compiled.invoke({"messages": [message]}, outside.config)
    return inspector.load_thread(outside.store, "1", calls=outside.calls)


def picture(data):
    return [{"type": "text", "text": "See this."}, {"type": "image_url", "image_url": {"url": f"data:;base64,{data}"}}]


@pytest.mark.parametrize("update", [{"name": None}, {"content": picture("BBBB")}], ids=["name", "picture"])
def test_a_change_outside_the_text_is_a_difference(outside, update):
    thread = recorded(outside, agent(), HumanMessage(picture("AAAA"), name="ana"))
    assert_same_inputs(inspector.replay(thread, agent().compile()))
    with pytest.raises(AssertionError, match="the name or an attachment differs"):
        assert_same_inputs(inspector.replay(thread, agent(lambda each: each.model_copy(update=update)).compile()))


@tool
def search(query: str) -> str:
    """Finds passages."""
    return f"About {query}."


def test_a_node_that_calls_a_tool_with_other_arguments_is_a_difference(outside):
    def retrieving(query):
        def answer(state):
            return {"messages": [says("Noted.").invoke([SystemMessage(search.invoke(query)), *state["messages"]])]}

        return chain(answer)

    thread = recorded(outside, retrieving("sesame"), "Hello.")
    with pytest.raises(AssertionError, match="arguments of search"):
        assert_same_inputs(inspector.replay(thread, retrieving("peanuts").compile()))


def test_a_crash_is_not_taken_for_the_recorded_pause(outside):
    def approving(wait):
        return agent().add_node("approve", lambda state: wait()).add_edge("answer", "approve")

    thread = recorded(outside, approving(lambda: interrupt("Go on?")), "Hello.")
    with pytest.raises(inspector.InspectorError, match="ZeroDivisionError"):
        inspector.replay(thread, approving(lambda: 1 / 0).compile())


def test_a_reply_with_no_record_leaves_a_claim_about_every_call_unknown(outside):
    recorded(outside, agent(), "Hello.")
    del outside.config["callbacks"]
    thread = recorded(outside, agent(), "My word is zebra. " * 100)
    for check in (
        lambda: assert_not_sent(thread, "zebra", "every"),
        lambda: assert_max_input_tokens(thread, 100),
        lambda: assert_healthy(thread),
    ):
        with pytest.raises(AssertionError, match="unknown"):
            check()


def test_a_value_that_was_sent_is_still_found_after_saving_replaced_it(outside, tmp_path):
    recorded(outside, agent(), "Ana Silva, ana@shop.example").save(path := tmp_path / "a", {"Ana Silva": "Customer"})
    for thread in (inspector.load_thread(path, "1"), inspector.replay(path, agent().compile())):
        for value in ("ana@shop.example", "Ana Silva"):
            with pytest.raises(AssertionError):
                assert_not_sent(thread, value)
