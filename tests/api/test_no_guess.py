"""Graphs that we could mistake: two with the same names, and a DeltaChannel with its own reducer."""

from dataclasses import replace
from typing import Annotated, TypedDict

import pytest
from langchain_core.messages import HumanMessage
from langgraph.graph import add_messages

import inspector
from inspector.testing import assert_not_sent, assert_sent
from tests.support.graphs import chain, chat_graph, says

CHAT = {"messages": [("user", "I keep bees."), ("ai", "Noted."), ("user", "What do I keep?")]}


def test_two_graphs_with_the_same_names_are_told_apart():
    forgets, remembers = chat_graph(None, keep=1), chat_graph(None)
    with inspector.record():
        forgets.invoke(CHAT)
        remembers.invoke(CHAT)
    assert_sent(inspector.from_graph(remembers), "keep bees")
    with pytest.raises(AssertionError, match="trimmed"):
        assert_sent(inspector.from_graph(forgets), "keep bees")


def test_runs_that_cannot_be_told_apart_and_disagree_are_listed(monkeypatch):
    with inspector.record() as recorder:
        chat_graph(None, keep=1).invoke(CHAT)
        chat_graph(None).invoke(CHAT)
    monkeypatch.setattr("inspector.recording.graph_watch.process_key", lambda: "another process")
    thread = inspector.from_graph(chat_graph(None), calls=recorder)
    for assertion in (assert_sent, assert_not_sent):
        with pytest.raises(AssertionError, match=r"call=0.*call=1"):
            assertion(thread, "keep bees")
    assert_sent(thread, "keep bees", call=1)


@pytest.fixture
def keeps_two(outside):
    delta = pytest.importorskip("langgraph.channels.delta")

    def last_two(messages, writes):
        for write in writes:
            messages = add_messages(messages, write)[-2:]
        return messages

    class State(TypedDict):
        messages: Annotated[list, delta.DeltaChannel(last_two)]

    def answer(state):
        return {"messages": [says("Noted.").invoke(state["messages"])]}

    graph = outside.compile(chain(answer, state=State))
    for number, text in enumerate(["I keep bees.", "I live in Lyon.", "What do I keep?"]):
        graph.invoke({"messages": [HumanMessage(text, id=str(number))]}, outside.config)
    return graph


def test_with_the_graph_at_hand_its_own_reducer_gives_the_state(keeps_two, outside):
    thread = inspector.from_graph(keeps_two, outside.config)
    stored = keeps_two.get_state(outside.config).values["messages"]
    assert [message.id for message in thread.checkpoints[-1].messages] == [message.id for message in stored]
    assert thread.trace("keep bees").cause == "removed"


def test_without_the_graph_a_call_record_says_what_the_node_read(keeps_two, outside):
    thread = inspector.load_thread(outside.store, "1", calls=outside.calls)
    assert [call.withheld for call in thread.calls] == [[], [], []]
    assert thread.trace("keep bees").cause == "removed"


def test_with_neither_the_node_is_not_blamed(keeps_two, outside):
    history = outside.history
    bare = inspector.load_thread(outside.store, "1")._history
    thread = inspector.Thread(bare.with_calls(tuple(replace(call, read_ids=None) for call in history.calls)))
    assert thread.calls[-1].withheld == []
    assert len(thread.calls[-1].unknown) == 3
    assert "unknown" in thread.trace("keep bees").cause
