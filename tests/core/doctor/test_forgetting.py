"""Real graphs that forget, each beside one that only looks like it, and fixes that must fit their cause."""

from contextlib import suppress
from dataclasses import replace

import pytest
from langchain_core.messages import AIMessage, HumanMessage, RemoveMessage, SystemMessage, ToolMessage

from inspector.core.thread.records import ProviderContext
from tests.support.builders import cli, cli_json, findings
from tests.support.graphs import Scripted, chain, says

MODEL = says("Noted.")


def found(history, code):
    return [finding for finding in findings(history) if finding.code == code]


def out_of_sight(history):
    """The thread as a trace that hides the inputs has it, and as it is when the provider keeps the conversation."""
    for change in (
        {"input": (), "provider": ProviderContext(is_hidden=True)},
        {"provider": ProviderContext(continues_at=0)},
    ):
        yield replace(history, calls=tuple(replace(call, **change) for call in history.calls))


def answering(select, model=MODEL):
    return "answer", lambda state: {"messages": [model.invoke(select(state["messages"]))]}


@pytest.mark.parametrize(
    ("select", "count"),
    [
        (lambda messages: messages[-1:], 1),
        (lambda messages: messages, 0),
        (lambda messages: [SystemMessage("The order is ORD-48187."), *messages[-1:]], 0),
    ],
)
def test_user_had_to_repeat(outside, select, count):
    history = outside.chat(chain(answering(select)), ["It is ORD-48187.", "Where is it?", "I said ORD-48187."])
    assert len(found(history, "user-had-to-repeat")) == count


@pytest.mark.parametrize("result", ["It is dry and warm all week.", ""])
@pytest.mark.parametrize(("kept", "cities", "count"), [(1, "AA", 1), (99, "AA", 0), (1, "AB", 0)])
def test_tool_called_again(outside, kept, cities, count, result):
    def reply(messages):
        call = {"id": messages[-1].id, "name": "weather", "args": {"city": messages[-1].text}}
        return AIMessage("", tool_calls=[call])

    def tools(state):
        [call] = state["messages"][-1].tool_calls
        return {"messages": [ToolMessage(result, tool_call_id=call["id"])]}

    history = outside.chat(chain(answering(lambda messages: messages[-kept:], Scripted(reply=reply)), tools), cities)
    assert ["1 more model call" in each.message for each in found(history, "tool-called-again")] == [True] * count


@pytest.mark.parametrize(("prompt", "count"), [([], 1), ([SystemMessage("Speak French.")], 0)])
def test_instructions_removed(outside, prompt, count):
    def remove(state):
        return {"messages": [RemoveMessage(message.id) for message in state["messages"][:-2]]}

    graph = chain(answering(lambda messages: [*prompt, *messages]), remove)
    outside.compile(graph).invoke({"messages": [("system", "Always speak French."), ("user", "Hi")]}, outside.config)
    history = outside.chat(graph, ["One", "Two"])
    assert len(found(history, "instructions-removed")) == count
    for unseen in out_of_sight(history):
        assert found(unseen, "instructions-removed") == []


def test_an_old_summary_is_not_instructions(outside):
    def summarize(state):
        first, *rest = state["messages"]
        removals = [RemoveMessage(message.id) for message in (first, *rest)]
        return {"messages": removals + ([SystemMessage("They said hello.")] if first.text == "One" else [])}

    history = outside.chat(chain(answering(lambda messages: messages), summarize), ["One", "Two", "Three"])
    assert found(history, "instructions-removed") == []


@pytest.mark.parametrize(("runs", "resends", "count"), [(3, False, 1), (2, False, 0), (3, True, 0)])
def test_no_checkpointer(outside, runs, resends, count):
    outside.saver.setup()
    graph, earlier = chain(answering(lambda messages: messages)).compile(), []
    for number in range(runs):
        state = graph.invoke({"messages": [*earlier, HumanMessage(f"Turn {number}")]}, outside.config)
        earlier = state["messages"] if resends else []
    assert len(found(outside.history, "no-checkpointer")) == count
    for unseen in out_of_sight(outside.history):
        assert found(unseen, "no-checkpointer") == []


def refused(outside, messages, error, select=lambda messages: messages, tools=()):
    def refuse(given):
        raise ValueError(error)

    model = Scripted(reply=refuse).bind_tools(tools)
    with suppress(ValueError):
        outside.compile(chain(answering(select, model))).invoke({"messages": messages}, outside.config)
    return outside.history


def asking(call_id):
    return AIMessage("", tool_calls=[{"id": call_id, "name": "add", "args": {"n": id(object())}}])


def test_an_overflow_of_tool_schemas_does_not_advise_clearing_tool_results(outside):
    tool = {"name": "add", "description": "Adds up. " * 900, "parameters": {}}
    history = refused(outside, [HumanMessage("Hello. " * 200)], "context_length_exceeded", tools=[tool])
    [finding] = found(history, "context-overflow")
    assert "are tool schemas" in finding.message
    assert "ClearToolUsesEdit" not in (finding.fix_code or "")
    assert "Resuming with the same input fails again" in found(history, "node-error")[0].fix


@pytest.mark.parametrize(
    ("messages", "kept", "advice"),
    [
        ([asking("a"), ToolMessage("7", tool_call_id="a")], 2, "Cut after the last result"),
        ([asking("a"), ToolMessage("7", tool_call_id="a"), asking("a"), HumanMessage("So?")], 9, "an id of its own"),
        ([asking("a"), HumanMessage("So?")], 9, "Add a ToolMessage for each call"),
    ],
)
def test_an_unanswered_call_gets_the_fix_for_its_cause(outside, messages, kept, advice):
    history = refused(outside, ["Add.", *messages], "400", lambda stored: [*stored[:kept], HumanMessage("Go on.")])
    [finding] = found(history, "unanswered-tool-call")
    assert advice in finding.fix


@pytest.mark.parametrize(("marks", "is_named"), [(5, True), (4, False)])
def test_more_than_four_cache_marks_are_named(outside, marks, is_named):
    block = {"type": "text", "cache_control": {"type": "ephemeral"}}
    messages = [HumanMessage([{**block, "text": f"Part {number}"}]) for number in range(marks)]
    [finding] = found(refused(outside, messages, "Error code: 400"), "node-error")
    assert ("cache_control marks" in finding.message) == is_named


@pytest.mark.parametrize(("is_first", "count"), [(True, 1), (False, 0)])
def test_a_prompt_that_changes_on_a_few_turns_is_judged_by_the_tokens_lost(outside, is_first, count):
    def select(messages):
        fixed, memory = "".join(f"Rule {n} holds. " for n in range(900)), f"Memory {len(messages) // 5}. "
        return [SystemMessage(memory + fixed if is_first else fixed + memory), *messages]

    history = outside.chat(chain(answering(select)), [f"Turn {number}" for number in range(8)])
    assert len(found(history, "cache-prefix-broken")) == count


def test_the_node_that_removed_an_unknown_id_is_named(outside):
    graph = chain(answering(lambda messages: messages), ("tidy", lambda state: {"messages": [RemoveMessage("gone")]}))
    with suppress(ValueError):
        outside.chat(graph, ["Hi"])
    [finding] = found(outside.history, "remove-unknown-id")
    assert "tidy" in finding.message
    assert "answer" not in finding.message


def test_removed_still_stored_is_only_in_the_json(outside):
    outside.chat(chain(answering(lambda m: m), ("tidy", lambda s: {"messages": [RemoveMessage(s["messages"][0].id)]})))
    assert "removed-still-stored" in {finding["code"] for finding in cli_json("doctor", outside.store)["findings"]}
    assert "removed-still-stored" not in cli("doctor", outside.store).stdout
