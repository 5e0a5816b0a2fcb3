import json
import subprocess
import sys
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from langchain_core.runnables import RunnableLambda
from langgraph.checkpoint.memory import InMemorySaver

from inspector.core.scoring.outcome import Checks
from inspector.core.scoring.transcript import Prompt, from_scenario
from inspector.core.setup.scenario import Passage, Scenario
from inspector.core.thread.prompt import SYSTEM_ID
from inspector.core.thread.records import Call, Message
from inspector.graphs.built_in import BuiltInGraph
from inspector.graphs.nodes import wire
from inspector.graphs.running import Request, run_graph
from inspector.models import tokens
from inspector.models.choice import ModelChoice
from inspector.models.conversion import to_langchain, to_record
from inspector.playing.offline_summaries import OfflineSummarizer, wanted_values
from inspector.playing.trying import option_for, play, try_options
from inspector.scenarios.catalog import builtin
from inspector.strategies.catalog import STRATEGIES
from tests.support.builders import ai, cli_json, conversations, played, shared

PASSAGES = (Passage("A", "abc xyz x y z"), Passage("B", "b c é"))


def options(*arguments):
    return {each["strategy"]: each for each in cli_json("compare", *arguments)["options"]}


@pytest.mark.slow
@settings(max_examples=100)
@given(
    conversations(),
    st.sampled_from(list(STRATEGIES)),
    st.integers(0, 120),
    st.integers(1, 5),
    st.sampled_from([0, 30]),
    st.sampled_from([(), PASSAGES]),
    st.booleans(),
)
def test_the_quick_player_has_the_inputs_of_the_real_graph(messages, name, budget, keep, step, documents, has_prompts):
    scenario = Scenario(
        (*messages, ai("Done.")), system="Be brief.", summary_rules="At most 9 words.", documents=documents
    )
    option = option_for(scenario, name, budget=budget, keep=keep, trigger=keep + 2, step=step, input_budget=0)
    transcript, inputs = from_scenario(scenario), []
    waiting = [to_langchain(message) for message in transcript.messages if message.role != "human"]

    def results(state):
        return {"messages": [waiting.pop(0) for _ in state["messages"][-1].tool_calls]}

    model = RunnableLambda(lambda sent: inputs.append([to_record(m).fingerprint for m in sent]) or waiting.pop(0))
    summarizer = OfflineSummarizer(wanted=wanted_values(transcript))
    setup = replace(BuiltInGraph(scenario, option.settings).setup(), model=model, summarizer=summarizer)
    graph, prompts = wire(setup.strategy, documents=bool(documents), tools=results).compile(InMemorySaver()), {}
    for number, turn in enumerate(transcript.turns):
        if has_prompts:  # as in a stored thread whose prompt changes with each turn
            setup.settings = option.settings.changed(system=f"This is turn {number}.")
            prompt = Prompt((Message("system", setup.settings.system, SYSTEM_ID),), (), Call("", "", "", ()))
            prompts |= {reply.id: prompt for reply in turn.replies if reply.role == "ai"}
        run_graph(graph, Request("replay", {"messages": list(map(to_langchain, turn.given))}), setup)
    answers = [
        call
        for call in play(replace(transcript, prompts=prompts), option, ModelChoice()).calls
        if call.node == "answer"
    ]
    assert [[message.fingerprint for message in call.input] for call in answers] == inputs


def test_the_long_scenario_crosses_over_and_a_short_one_does_not():
    assert options("renovation", "--replay")["summary-recent"]["break_even_turn"] == 13
    assert options("refund", "--replay")["summary-recent"]["break_even_turn"] is None


def test_only_summarizer_calls_reach_the_model_and_none_is_made_twice(server, remote):
    transcript, kept = from_scenario(builtin()["picnic"]), {}
    for _ in range(2):
        [outcome] = try_options(
            transcript, [option_for(transcript.scenario, "summarize")], Checks(tokens.counter()), remote, None, kept
        )
    assert outcome.work.calls == 6
    assert outcome.summarizing.calls == len(server.bodies) == 1


@pytest.mark.parametrize("name", ["picnic", "refund", "parcel"])
def test_on_a_stored_thread_that_sent_everything_full_equals_the_record(workspace, name):
    place = (workspace.backend.store.label, "--thread", played(workspace, name, "full").thread.id)
    before, recorded = workspace.backend.store.stamps(), cli_json("timeline", *place)["calls"]
    found = options(*place, "--strategy", "trim")
    assert found["full"]["input_tokens"] == sum(call["input_tokens"] for call in recorded)
    assert found["full"]["cost_share"] == 1
    assert workspace.backend.store.stamps() == before


def test_a_stored_thread_is_replayed_with_its_removed_messages(workspace):
    place = (workspace.backend.store.label, "--thread", played(workspace, strategy="delete").thread.id)
    found = options(*place, "--fact", "allergic to sesame", "--budget", 60)
    told = [found[name]["facts"]["allergic to sesame"] for name in ("full", "trim", "recall", "summarize")]
    assert told == ["sent", "lost (trimmed)", "sent", "left to the summary"]


@pytest.mark.slow
@pytest.mark.parametrize("name", ["coding", "airline-1"])
def test_a_real_agent_is_replayed_call_by_call(tmp_path, name):
    subprocess.run([sys.executable, shared("real/into_store.py"), shared(f"real/{name}.json"), tmp_path], check=True)
    place = (tmp_path / f"{name}.sqlite", "--thread", name, "--calls", tmp_path / f"{name}-calls.sqlite")
    recorded, full = cli_json("timeline", *place)["calls"], options(*place)["full"]
    assert full["input_tokens"] == sum(call["input_tokens"] for call in recorded)
    assert full["cost_share"] == 1


def test_trimming_can_save_tokens_and_still_cost_more_by_the_cache_rule(tmp_path):
    messages = [{"role": "system", "content": "rule " * 1200}]
    messages += [{"role": ("user", "assistant")[n % 2], "content": f"Message {n}. " + "word " * 20} for n in range(30)]
    (chat := tmp_path / "chat.json").write_text(json.dumps(messages))
    found = {
        rule: options(chat, "--replay", "--strategy", "window", "--keep", 2, "--cache-rule", rule)
        for rule in ("prefix", "breakpoint")
    }
    assert found["prefix"]["window"]["input_tokens"] < found["prefix"]["full"]["input_tokens"]
    assert found["prefix"]["window"]["cost_share"] < 1.1  # the system prompt is a shared start
    assert found["breakpoint"]["window"]["cost_share"] > 2  # no request ended on the system prompt


def test_a_replay_names_the_same_cause_as_the_questions_do():
    flags = ("refund", "--strategy", "summary-recent", "--budget", 10, "--fact", "folding bicycle")
    assert cli_json("compare", *flags)["rows"][0]["causes"]["folding bicycle"] == "dropped by the summarizer"
    assert options(*flags, "--replay")["summary-recent"]["facts"] == {
        "folding bicycle": "lost (dropped by the summarizer)"
    }
