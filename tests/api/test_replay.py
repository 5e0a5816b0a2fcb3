"""`inspector.replay`, needs, and the test that Compare offers."""

import json
import sys
from dataclasses import replace
from functools import partial
from types import SimpleNamespace

import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import HumanInTheLoopMiddleware
from langchain_core.messages import AIMessage, HumanMessage
from langgraph.graph import MessagesState
from langgraph.store.memory import InMemoryStore

import inspector
from inspector.core.setup.settings import LARGEST_NUMBER, settings_for
from inspector.core.verdicts.values import values_in_arguments
from inspector.graphs.take_away import memory_test, take_away
from inspector.playing.trying import transcript_of
from inspector.scenarios.scenario_file import scenario_file
from inspector.strategies.catalog import STRATEGIES
from inspector.testing import assert_needs_sent, assert_sent
from tests.support import support_agent
from tests.support.builders import cli, cli_json
from tests.support.graphs import Outside, calls_tool, chain, says
from tests.support.support_agent import ORDER, build, fixed, record_support_thread, track


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    made = Outside(tmp_path_factory.mktemp("support"))
    record_support_thread(made)
    yield made
    made.saver.conn.close()


@pytest.fixture
def thread(store):
    return inspector.load_thread(store.store, "1", calls=store.calls)


def inputs(thread):
    return [[message.fingerprint for message in call.input] for call in thread.calls]


@pytest.mark.parametrize(
    ("arguments", "values"),
    [
        ({"id": "ORD-48187", "count": 3, "zip": 94107}, ["ORD-48187", "94107"]),
        ({"command": "grep -n total src/app/main.py --out=notes.txt."}, ["src/app/main.py", "notes.txt"]),
        ({"to": ["ana@example.org"], "body": "See you, well-known friend"}, ["ana@example.org"]),
        ({"reservation_id": "OMHEKT", "note": "QXZWTB"}, ["OMHEKT", "QXZWTB"]),
        ({"cabin": "basic_economy", "priority": "URGENT", "city": "Lisbon", "code": "self.value + 1"}, []),
    ],
)
def test_identifiers_are_found_in_arguments_and_ordinary_words_are_not(arguments, values):
    assert values_in_arguments(json.dumps(arguments)) == values


def test_a_test_is_red_for_the_agent_and_green_after_the_doctors_fix(thread):
    [need] = thread.needs  # the ticket is in the system prompt, so it is no need
    assert need.value == ORDER
    assert need.status == "lost"
    assert any("trim_tokens_to_summarize=None" in finding.fix for finding in thread.findings)
    with pytest.raises(AssertionError, match="never shown to the summarizer"):
        assert_needs_sent(inspector.replay(thread, build), allow_summarized=True)
    after = inspector.replay(thread, fixed)
    assert_needs_sent(after, allow_summarized=True)
    with pytest.raises(AssertionError, match="summarized"):
        assert_needs_sent(after)


def test_the_unchanged_agent_gives_exactly_the_recorded_inputs(thread):
    after = inspector.replay(thread, lambda model, tools: build(model, tools))
    assert inputs(after) == inputs(thread)
    assert [call.parts for call in after.calls] == [call.parts for call in thread.calls]


def test_a_phrase_that_only_the_offline_summarizer_dropped_is_not_called_lost(thread):
    after = inspector.replay(thread, "summarize", trigger=10)
    assert after.trace("about offer 17").status == "unclear"
    assert_sent(after, "about offer 17", allow_summarized=True)
    with pytest.raises(AssertionError, match="allow_summarized=True"):
        assert_sent(after, ORDER)


def test_a_fact_can_be_checked_at_every_call(outside):
    def answer(state):
        sent = state["messages"][-1:] if len(state["messages"]) == 3 else state["messages"]
        return {"messages": [says("Noted.").invoke(sent)]}

    outside.chat(chain(answer), ["I keep bees.", "Hello?", "And now?"])
    thread = inspector.load_thread(outside.store, "1", calls=outside.calls)
    assert thread.trace("keep bees").status == "sent"
    assert thread.trace("keep bees", "every").call == thread.calls[1]


def test_an_async_graph_is_replayed_and_its_store_is_left_alone(thread):
    theirs = InMemoryStore()

    def own(model, tools):
        async def answer(state, runtime):
            await runtime.store.aput(("seen",), "key", {"turn": 1})
            messages = [await model.ainvoke(state["messages"])]
            for call in messages[0].tool_calls:
                messages += [await tools[0].ainvoke(call), await model.ainvoke([*state["messages"], *messages])]
            return {"messages": messages}

        return chain(answer).compile(store=theirs)

    assert inspector.replay(thread, own).checkpoints[-1].messages[-1].text == "Reply to At the depot."
    assert theirs.search(()) == []


def test_a_tool_call_that_needs_approval_is_approved(thread):
    after = inspector.replay(
        thread, lambda m, t: create_agent(m, t, middleware=[HumanInTheLoopMiddleware({"track": True})])
    )
    assert_needs_sent(after)


def test_the_users_own_tool_is_never_run(thread):
    ran = []

    def track(order_id: str, ticket: str) -> str:
        """The real one."""
        ran.append(order_id)

    assert_needs_sent(inspector.replay(thread, lambda model, tools: create_agent(model, [track])))
    assert ran == []


def test_a_replay_that_gets_out_of_step_says_why(thread):
    def twice(model, tools):
        return chain(lambda state: {"messages": [model.invoke(state["messages"]) for _ in range(2)]})

    with pytest.raises(inspector.InspectorError, match="in run 1: the lambda node called a model"):
        inspector.replay(thread, twice)


@pytest.mark.slow
@pytest.mark.parametrize(("name", "step"), [*((name, 0) for name in STRATEGIES), ("trim", 300)])
def test_the_offered_test_agrees_with_the_table(store, thread, tmp_path, monkeypatch, name, step):
    recording = transcript_of(thread._history)
    numbers = {"budget": 600, "step": step, "trim_tokens_to_summarize": LARGEST_NUMBER}
    flags = [part for key, value in numbers.items() for part in (f"--{key.replace('_', '-')}", value)]
    row = cli_json("compare", store.store, "--calls", store.calls, "--thread", "1", "--strategy", name, *flags)[
        "options"
    ][-1]
    agent = {}
    exec(take_away(settings_for(recording.scenario, name).changed(**numbers), as_middleware=True), agent)
    agent["build"] = partial(agent["build"], system_prompt=support_agent.PROMPT)
    more = {"summarizer": says("")} if STRATEGIES[name].summarizes else {}
    monkeypatch.setitem(sys.modules, "agent", SimpleNamespace(graph=agent["build"](says(""), [track], **more)))
    monkeypatch.chdir(tmp_path)
    (tmp_path / "conversation.json").write_text(scenario_file(recording.scenario), "utf-8")
    thread.save("thread.jsonl")
    offered = {}
    exec(memory_test("thread.jsonl", [], has_needs=True), offered)
    if row["needs_lost"] or row["needs_summarized"]:
        with pytest.raises(AssertionError, match=ORDER):
            offered["test_the_agent_gets_what_it_needs"]()
    else:
        offered["test_the_agent_gets_what_it_needs"]()
    assert inspector.replay("conversation.json", agent["build"]).calls[-1].input_tokens == pytest.approx(
        inspector.replay(thread, name, **numbers).calls[-1].input_tokens, abs=5
    )


def test_the_take_away_counter_takes_reasoning_blocks():
    code = {}
    exec(
        take_away(
            replace(settings_for(SimpleNamespace(system="", summary_rules="", budget=9, documents=())), strategy="trim")
        ),
        code,
    )
    thought = AIMessage([{"type": "reasoning", "summary": []}, {"type": "text", "text": "Hi"}])
    assert len(code["to_send"]({"messages": [HumanMessage("A"), thought, HumanMessage("B")]})) == 1


def test_all_threads_lists_what_was_recorded_first_and_the_users_agents_last(store):
    agent = f"{support_agent.__file__}:fixed"
    report = cli_json("compare", store.store, "--calls", store.calls, "--all-threads", "--agent", agent)
    recorded, *options, own = report["options"]
    calls = cli_json("timeline", store.store, "--calls", store.calls, "--thread", "1")["calls"]
    assert recorded["strategy"] == "as-recorded"
    assert recorded["input_tokens"] == sum(call["input_tokens"] for call in calls)
    assert recorded["cost_share"] == 1
    assert recorded["needs_lost"] == 1
    assert len(options) >= 25
    assert own["strategy"] == agent
    assert own["needs_summarized"] == 1
    assert report.keys() == {"options", "best", "coverage", "token_counter"}


def full_and_recorded(outside):
    options = cli_json("compare", outside.store, "--calls", outside.calls, "--thread", "1", "--strategy", "full")[
        "options"
    ]
    return options[1]["input_tokens"], options[0]["input_tokens"]


def test_a_sub_agents_calls_stay_in_every_row(outside):
    helper = create_agent(calls_tool("track", order_id=ORDER, ticket="1"), [track])

    def delegate(task: str) -> str:
        """Asks the helper."""
        return helper.invoke({"messages": [("user", task)]})["messages"][-1].text

    outside.chat(
        create_agent(calls_tool("delegate", task=f"Track {ORDER}"), [delegate]), [f"Where is {ORDER}?", "And now?"]
    )
    full, recorded = full_and_recorded(outside)
    assert full == recorded


def test_pasted_documents_stay_in_every_row(outside):
    def answer(state: MessagesState):
        *earlier, question = state["messages"]
        prompt = HumanMessage(f"Context: {'The shop opens at nine. ' * 200}\nQuestion: {question.text}")
        return {"messages": [says("At nine.").invoke([*earlier, prompt])]}

    outside.chat(chain(answer), ["When does the shop open?", "And on a Sunday morning?"])
    full, recorded = full_and_recorded(outside)
    assert full == pytest.approx(recorded, rel=0.01)


def test_a_shape_that_cannot_be_replayed_gets_no_figure(outside):
    def answer(state: MessagesState):
        starts = "\n".join(message.text[:40] for message in state["messages"])
        return {"messages": [says("Noted.").invoke(starts)]}

    outside.chat(
        chain(answer), [f"Message {n} goes on and on, far past the forty characters that are kept." for n in range(3)]
    )
    assert full_and_recorded(outside)[0] is None
    assert "no figure" in cli("compare", outside.store, "--calls", outside.calls, "--all-threads", code=2).stderr
