from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from langchain_core.messages import AIMessage, HumanMessage, SystemMessage, ToolMessage
from langchain_core.messages.utils import count_tokens_approximately
from langchain_openai import ChatOpenAI

from inspector.core.errors import InspectorError
from inspector.core.setup.scenario import Scenario
from inspector.core.setup.settings import Settings
from inspector.core.thread.messages import openai_form
from inspector.core.thread.records import Message
from inspector.core.thread.tool_pairs import broken_pairs
from inspector.core.verdicts.stored_vs_sent import unread_by_summarizer
from inspector.graphs import nodes
from inspector.graphs.built_in import BuiltInGraph
from inspector.models import tokens
from inspector.models.conversion import to_langchain, to_record
from inspector.strategies.catalog import STRATEGIES
from tests.support.builders import conversations, played


@settings(max_examples=300)
@given(conversations(), st.sampled_from(list(STRATEGIES)), st.integers(0, 150), st.integers(0, 8))
def test_the_budget_is_kept_the_current_turn_is_sent_and_tool_pairs_stay_whole(messages, name, budget, keep):
    counter = tokens.counter()
    setup = BuiltInGraph(Scenario(), Settings(name).changed(budget=budget, keep=keep, trigger=keep)).setup()
    state = {"messages": [to_langchain(message) for message in messages]}
    sent = [to_record(message) for message in nodes.model_input(state, setup)]
    current = messages[max(i for i, message in enumerate(messages) if message.role == "human") :]
    earlier = sent[: -len(current)]
    assert [m.id for m in sent[-len(current) :]] == [m.id for m in current]
    assert sent[-len(current) :] == current or name == "clear-tools"
    assert broken_pairs(sent) == []
    if name in ("trim", "recall", "summary-recent") and earlier:
        assert counter(earlier) <= budget
        assert earlier[0].role == "human"
    if name == "window":
        assert len(earlier) <= keep
    if STRATEGIES[name].runs_each_call:
        return  # the middleware makes its own cut
    plan = nodes.due(state, setup)
    assert broken_pairs([to_record(message) for message in plan.to_summarize]) == []
    assert broken_pairs(messages[len(plan.to_remove) :]) == []


@pytest.mark.parametrize("streaming", [False, True])
@pytest.mark.parametrize("name", STRATEGIES)
def test_the_recorded_input_is_the_body_that_the_server_received(workspace, server, remote, name, streaming):
    conversation = played(workspace, "picnic", name, questions=1, model=remote, budget=60, keep=3)
    replace(conversation, on_text=(lambda text: None) if streaming else None).ask("And <b>now</b>, ünï?")
    calls = conversation.history.calls
    received = [[{**m, "content": m["content"] or ""} for m in body["messages"]] for body in server.bodies]
    assert [[openai_form(message) for message in call.input] for call in calls] == received
    assert all((call.usage.input_tokens, call.model) == (100, "test-model") for call in calls)
    assert bool(server.bodies[-1].get("stream")) == streaming


def test_summary_recent_summarizes_each_message_once_and_removes_nothing(either):
    history = played(either, strategy="summary-recent", questions=4).history
    read = [
        m.id
        for call in history.calls
        if call.node == "summarize"
        for m in call.input
        if not m.id.startswith("inspector:")
    ]
    assert [call.node for call in history.calls][:2] == ["summarize", "answer"]
    assert read == [message.id for message in history.latest.messages][: len(read)]
    assert len(read) > 8
    assert len(history.latest.messages) == 16


def test_a_budget_of_zero_sends_the_question_alone(workspace):
    [call] = played(workspace, strategy="trim", questions=1, budget=0).history.calls
    assert [message.role for message in call.input] == ["system", "human"]


def test_the_input_budget_stops_the_call_and_names_the_largest_part(workspace, server, remote):
    with pytest.raises(InspectorError, match=r"input is 217 tokens.*largest part is the history \(128"):
        played(workspace, "refund", "full", model=remote, input_budget=200)
    assert server.bodies == []


MESSAGES = [
    SystemMessage("Rules, ünï 日本語 😀"),
    HumanMessage([{"type": "text", "text": "one"}, {"type": "text", "text": "two"}], name="ann"),
    AIMessage("", tool_calls=[{"id": "1", "name": "add", "args": {"a": "é", "b": [1, 2]}}]),
    ToolMessage("3", tool_call_id="1", name="add"),
    HumanMessage([{"type": "image_url", "image_url": {"url": "http://127.0.0.1:9/x.png", "detail": "low"}}]),
]


@pytest.mark.parametrize("messages", [[], MESSAGES, *([message] for message in MESSAGES)])
def test_counts_equal_langchains_own(messages):
    records = list(map(to_record, messages))
    assert tokens.counter()(records) == ChatOpenAI(model="gpt-4o-mini", api_key="x").get_num_tokens_from_messages(
        messages
    )
    assert tokens.counter("estimate")(records) == count_tokens_approximately(messages)


def test_counting_neither_raises_nor_fetches(server):
    odd = HumanMessage([{"type": "image_url", "image_url": {"url": server.url}}, {"type": "mystery"}, "<|endoftext|>"])
    assert tokens.counter().one(to_record(odd)) == 11
    assert tokens.counter().one(Message("human", "a" * 1_000_000)) == 125_004


def test_a_thread_keeps_the_counter_it_began_with(workspace, monkeypatch):
    exact = played(workspace, strategy="trim")
    with monkeypatch.context() as patch:
        patch.setattr(tokens, "_encoders", [])
        rough = played(workspace, strategy="trim")
        with pytest.raises(InspectorError, match="TIKTOKEN_CACHE_DIR"):
            exact.ask("Still there?")
    assert [tokens.counter(workspace.find(c.thread.id).counter).name for c in (exact, rough)] == [
        "o200k_base",
        "estimate",
    ]


def test_clear_tools_changes_what_is_sent_and_not_the_state(workspace):
    history = played(workspace, "parcel", "clear-tools", questions=1).history
    assert [m.text == "[cleared]" for m in history.calls[0].input if m.role == "tool"] == [True] * 2 + [False] * 4
    assert "[cleared]" not in [message.text for message in history.latest.messages]


def test_the_middleware_also_runs_between_tool_calls_and_its_summary_is_a_message(workspace):
    history = played(workspace, "picnic", "middleware", questions=1, trim_tokens_to_summarize=60, trigger=6).history
    assert [call.node for call in history.calls] == ["summarize", "answer", "summarize", "answer"]
    assert history.latest.messages[0].is_summary
    assert "summary" not in history.latest.fields
    assert unread_by_summarizer(history, history.checkpoints[2])[0].text.startswith("Our spending limit")


@pytest.mark.parametrize("act", ["cut", "blank", 500])
def test_the_middleware_replaces_nothing_with_a_broken_summary(workspace, server, remote, act):
    server.script = [act] * 3
    with pytest.raises(InspectorError):
        played(workspace, strategy="middleware", questions=1, model=remote)
    assert len(workspace.backend.history(workspace.threads()[0].id).latest.messages) == 9


def test_recall_sends_the_matching_turn_and_says_why(workspace):
    history = played(workspace, strategy="recall").history
    state, sent = history.read_by(history.calls[-1]).messages, history.calls[-1].input
    notes = {history.numbers[key]: note for key, note in STRATEGIES["recall"].notes(state, sent).items()}
    assert notes == {1: "matches guest, allergic", 9: "the last turn"}
