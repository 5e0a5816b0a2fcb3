"""The reader's records equal those from `get_state_history`."""

import secrets
from typing import Annotated, TypedDict

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from langchain_core.documents import Document
from langchain_core.messages import AIMessage, HumanMessage, RemoveMessage
from langgraph.channels import DeltaChannel
from langgraph.graph import START, StateGraph, add_messages
from langgraph.graph.message import REMOVE_ALL_MESSAGES

from inspector.core.thread.records import Checkpoint, Message, Write
from inspector.stores.rows import from_row
from inspector.stores.thread_reader import ThreadReader
from tests.support.builders import from_snapshot


class Plain(TypedDict):
    messages: Annotated[list, add_messages]
    summary: str
    documents: list


def batched(messages, writes):
    for write in writes:
        messages = add_messages(messages, write)
    return messages


class Delta(TypedDict):
    messages: Annotated[list, DeltaChannel(batched, snapshot_frequency=4)]
    summary: str
    documents: list


def answer(state):
    return {
        "messages": [AIMessage(f"ünï {len(state['messages'])}")],
        "documents": [Document("text", metadata={"n": 1})],
    }


def summarize(state):
    old = state["messages"][:-2] if len(state["messages"]) > 4 else []
    return {"summary": f"{len(old)} went", "messages": [RemoveMessage(id=m.id) for m in old]} if old else {}


actions = st.lists(
    st.tuples(st.sampled_from(["ask", "ask", "fork", "remove", "clear", "edit", "replay"]), st.integers(0, 99)),
    max_size=7,
)


@pytest.mark.parametrize("schema", [Plain, Delta])
def test_over_random_runs_with_forks_removals_and_summaries(either, schema):
    builder = StateGraph(schema).add_sequence([answer, summarize]).add_edge(START, "answer")
    graph = builder.compile(either.backend.saver)

    @settings(max_examples=25)
    @given(actions)
    def check(steps):
        thread_id = secrets.token_hex(4)
        config = {"configurable": {"thread_id": thread_id}}
        following = ThreadReader(either.backend.store.tables, thread_id)
        for action, pick in [("ask", 0), *steps]:
            snapshots = [
                s
                for s in graph.get_state_history(config)
                if s.values.get("messages") and s.metadata["source"] != "input"
            ]
            at = snapshots[pick % len(snapshots)] if snapshots else None
            if action in ("ask", "fork"):
                graph.invoke({"messages": [HumanMessage("ok")]}, at.config if action == "fork" else config)
            elif action == "replay":
                graph.invoke(None, at.config)
            else:
                target = at.values["messages"][pick % len(at.values["messages"])].id
                write = (
                    HumanMessage("edited", id=target)
                    if action == "edit"
                    else RemoveMessage(id=target if action == "remove" else REMOVE_ALL_MESSAGES)
                )
                graph.update_state(at.config, {"messages": [write]}, as_node="summarize")
            following.read()
        expected = tuple(from_snapshot(snapshot) for snapshot in reversed(list(graph.get_state_history(config))))
        assert following.read().checkpoints == expected
        assert ThreadReader(either.backend.store.tables, thread_id).read().checkpoints == expected

    check()


def test_a_delta_fork_with_no_snapshot_gets_its_parents_writes_as_in_langgraph_1_2():
    question, reply = Message("human", "ok", "1"), Message("ai", "From the first branch", "2")
    parent = Checkpoint("a", messages=(question,), messages_key="messages")
    fork = Checkpoint("b", "a", metadata={"source": "fork"})
    stored = {"channel_values": {}, "channel_versions": {"messages": "2"}}
    read = from_row(fork, stored, {}, parent, [Write("a", "task", "", "messages", [reply])])
    assert read.messages == (question, reply)
