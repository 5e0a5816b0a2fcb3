"""The real LangSmith and Langfuse SDKs send to a mock. Their calls must equal the Recorder's of the same run."""

import json
from pathlib import Path

import pytest
from langchain.agents import create_agent
from langchain_core.messages import AIMessage, SystemMessage, ToolMessage

import inspector
from inspector.core.thread.records import Usage
from inspector.recording.sources import open_source
from inspector.testing import assert_not_sent, assert_sent
from tests.support.builders import cli, cli_json
from tests.support.clients import client
from tests.support.graphs import Outside, calls_tool, chain
from tests.support.support_agent import track
from tests.support.tracers import from_langfuse, from_langsmith

CODE = "ORD-48187"
SDKS = [from_langsmith, from_langfuse]


def run_agent(outside, tracer):
    outside.config["callbacks"] += [tracer] if tracer else []
    model = calls_tool("track", order_id="ORD-48187", ticket="1")
    outside.chat(create_agent(model, [track], system_prompt="Be brief.", name="helper"), ["It is ORD-48187.", "Again."])


@pytest.fixture(params=SDKS)
def export(request, outside, tmp_path):
    (path := tmp_path / "export.json").write_text(request.param(lambda tracer: run_agent(outside, tracer)))
    return path


def described(thread):
    return [
        (call.agent, call.node, call.step, call.parts, [(m.role, m.text) for m in call.input], len(call.withheld))
        for call in thread.calls
    ]


def test_traced_calls_are_placed_and_counted_like_recorded_ones(outside, export):
    traced = inspector.load_thread(outside.store, "1", calls=export)
    assert len(traced.calls) == 4
    assert described(traced) == described(inspector.load_thread(outside.store, "1", calls=outside.calls))
    assert [need.status for need in traced.needs] == ["sent", "sent"]


def test_an_export_alone_is_a_store(export):
    [row] = cli_json("threads", export)
    assert row["first_message"] == "It is ORD-48187."
    assert inspector.load_thread(export, "1").trace("ORD-48187").status == "sent"
    assert cli_json("doctor", export)["findings"] == []


def test_the_calls_of_another_run_with_the_same_steps_are_not_placed(export, tmp_path):
    (folder := tmp_path / "other").mkdir()
    run_agent(other := Outside(folder), None)
    assert cli_json("doctor", other.store, "--calls", export)["coverage"]["unplaced_calls"] == 4


def test_a_file_with_no_model_call_says_what_to_export(tmp_path):
    (path := tmp_path / "spans.json").write_text('{"resourceSpans": []}')
    assert "OpenTelemetry spans are not read" in cli("threads", path, code=2).stderr


@pytest.mark.parametrize(
    "last",
    [{"inputs": {}}, {"extra": {"invocation_params": {"previous_response_id": "resp_1"}}}],
    ids=["hidden", "chain"],
)
def test_an_input_that_the_trace_does_not_show_whole_passes_no_leak_check(tmp_path, last):
    run = {"run_type": "llm", "trace_id": "t", "inputs": {"messages": [{"role": "user", "content": "Hi"}]}}
    (path := tmp_path / "runs.json").write_text(json.dumps([{**run, "id": "1"}, {**run, "id": "2", **last}]))
    thread = inspector.load_thread(path, "t")
    assert_not_sent(thread, "ORD-48187", call=0)
    with pytest.raises(AssertionError, match="unknown"):
        assert_not_sent(thread, "ORD-48187", call=1)


def both_records(outside, sdk, model, turns, keep=1000):
    """The same run, from the Recorder's file and from an export."""
    graph = outside.compile(chain(("answer", lambda state: {"messages": [model.invoke(state["messages"][-keep:])]})))

    def run(tracer):
        for turn in turns:
            graph.invoke({"messages": turn}, {**outside.config, "callbacks": [*outside.config["callbacks"], tracer]})

    (path := Path(outside.calls).with_name("export.json")).write_text(sdk(run))
    return [inspector.load_thread(outside.store, "1", calls=each) for each in (outside.calls, path)]


def passes(assertion, thread):
    try:
        assertion(thread, CODE)
    except AssertionError:
        return False
    return True


ASKS = AIMessage("", tool_calls=[{"id": "call_1", "name": "look", "args": {}}])
HI, TOLD, ASKED = [("user", "Hi")], [("user", f"My order is {CODE}.")], [("user", "Where is it?")]
CLEARED = {"context_management": {"applied_edits": [{"type": "clear_tool_uses_20250919", "cleared_tool_uses": 1}]}}
HIDDEN_INPUTS = {
    "chain": ("responses", {"use_previous_response_id": True}, {}, [TOLD, HI, ASKED], 2),
    "instructions": ("responses", {}, {"instructions": CODE}, [HI], 9),
    "variables": ("responses", {}, {"prompt": {"id": "pmpt_1", "variables": {"order": CODE}}}, [HI], 9),
    "system option": ("anthropic", {}, {"system": CODE}, [HI], 9),
    "cleared": ("anthropic", {}, {}, [[*HI, ASKS, ToolMessage(CODE, tool_call_id="call_1"), *ASKED]], 9),
    "late system message": ("gemini", {}, {}, [[*HI, SystemMessage(CODE), *ASKED]], 9),
    "cached content": ("gemini", {"cached_content": "cachedContents/1"}, {}, [[SystemMessage(CODE), *ASKED]], 9),
    "interaction": (
        "gemini",
        {"use_interactions_api": True, "use_previous_interaction_id": True},
        {},
        [TOLD, HI, ASKED],
        2,
    ),
}


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("sdk", SDKS)
@pytest.mark.parametrize("case", HIDDEN_INPUTS)
def test_a_trace_never_claims_more_than_the_recorder(outside, server, sdk, case):
    kind, settings, options, turns, keep = HIDDEN_INPUTS[case]
    server.script = [CLEARED] if case == "cleared" else []
    recorded, traced = both_records(outside, sdk, client(kind, server, **settings).bind(**options), turns, keep)
    assert len(traced.calls) == len(recorded.calls)
    assert not passes(assert_not_sent, recorded)
    assert not passes(assert_not_sent, traced)
    assert passes(assert_sent, traced) <= passes(assert_sent, recorded)


@pytest.mark.parametrize("sdk", SDKS)
def test_a_trace_of_a_plain_chat_completion_settles_what_was_trimmed(outside, server, sdk):
    _, traced = both_records(outside, sdk, client("chat", server), [TOLD, HI, ASKED], keep=2)
    assert CODE not in json.dumps(server.bodies[-1])
    assert_not_sent(traced, CODE)


def openai_bill(tier):
    usage = {"prompt_tokens": 5000, "completion_tokens": 50, "total_tokens": 5050}
    usage["prompt_tokens_details"] = {"cached_tokens": 4000, "cache_write_tokens": 600}
    usage["completion_tokens_details"] = {"reasoning_tokens": 20}
    choice = {"index": 0, "finish_reason": "stop", "message": {"role": "assistant", "content": "Yes."}}
    return "chat", (200, {"choices": [choice], "usage": usage, "service_tier": tier}), Usage(5000, 50, 4000, 600)


def anthropic_bill(for_an_hour):
    usage = {
        "input_tokens": 10,
        "output_tokens": 5,
        "cache_read_input_tokens": 5000,
        "cache_creation_input_tokens": 300,
    }
    if for_an_hour:
        usage["cache_creation"] = {"ephemeral_1h_input_tokens": for_an_hour, "ephemeral_5m_input_tokens": 100}
    return "anthropic", {"usage": usage}, Usage(5310, 5, 5000, 300, for_an_hour)


@pytest.mark.parametrize("sdk", SDKS)
@pytest.mark.parametrize(
    ("kind", "reply", "billed"), [*map(openai_bill, ["default", "priority", "flex"]), *map(anthropic_bill, [None, 200])]
)
def test_the_token_counts_are_those_that_the_provider_sent(outside, server, sdk, kind, reply, billed):
    server.script = [reply]
    for thread in both_records(outside, sdk, client(kind, server), [HI]):
        assert thread._history.calls[0].usage == billed


def langsmith_page(number, cursor):
    run = {"id": str(number), "run_type": "LLM", "trace_id": f"t{number}", "extra": None, "outputs": None}
    run |= {"metadata": {"session_id": "s"}, "inputs": {"messages": [[{"role": "user", "content": "Hi"}]]}}
    return {"items": [run], "next_cursor": cursor}


def langfuse_page(number, cursor):
    seen = {"id": str(number), "type": "GENERATION", "traceId": f"t{number}", "sessionId": "s", "output": "Hello"}
    return {"data": [{**seen, "input": '[{"role": "user", "content": "Hi"}]'}], "meta": {"cursor": cursor}}


@pytest.mark.parametrize("page", [langsmith_page, langfuse_page])
def test_the_new_forms_are_grouped_by_session_and_a_first_page_alone_is_named(tmp_path, page):
    (first := tmp_path / "first.json").write_text(json.dumps(page(1, "more")))
    (last := tmp_path / "last.json").write_text(json.dumps(page(2, None)))
    with pytest.raises(AssertionError, match="stops before its last page"):
        assert_not_sent(inspector.load_thread(first, "s"), CODE, call="every")
    whole = open_source(str(first), [str(last)]).history("s")
    assert len(whole.calls) == 2
    assert not whole.damage


@pytest.mark.parametrize(
    "writes",
    [
        {"cache_creation_input_tokens": 300, "cache_creation_ephemeral_1h_input_tokens": 200},
        {"input_cache_creation_5m": 100, "input_cache_creation_1h": 200},
        {"cache_creation_input_tokens": 40, "input_cache_creation_5m": 60, "input_cache_creation_1h": 200},
    ],
    ids=["SDK 5.3", "SDK 5.4", "SDK 5.4, some with no lifetime"],
)
def test_cache_writes_count_once_in_an_export_of_any_langfuse_version(tmp_path, writes):
    page = langfuse_page(1, None)
    page["data"][0]["usageDetails"] = {"input": 10, "output": 5, "cache_read_input_tokens": 5000, **writes}
    (path := tmp_path / "export.json").write_text(json.dumps(page))
    assert open_source(str(path)).history("s").calls[0].usage == Usage(5310, 5, 5000, 300, 200)
