"""Real clients against a mock on loopback. Every verdict is held to the request body that the mock got."""

import copy
import json

import pytest
from langchain_core.messages import AIMessage, HumanMessage, SystemMessage, ToolMessage
from langgraph.checkpoint.memory import InMemorySaver
from pydantic import BaseModel

import inspector
from inspector.testing import assert_max_input_tokens, assert_not_sent, assert_sent
from tests.support.clients import IS_OLD_GEMINI, client
from tests.support.graphs import chain

CODE = "ORD-48187"
LONG = f"The parcel {CODE} waits at the depot. " + "It is a plain brown box with a label. " * 100
BLOCKS = {
    "text": {"type": "text", "text": LONG},
    "text-plain": {"type": "text-plain", "text": LONG, "mime_type": "text/plain"},
    "document": {"type": "document", "source": {"type": "text", "media_type": "text/plain", "data": LONG}},
    "nested document": {"type": "document", "source": {"type": "content", "content": [{"type": "text", "text": LONG}]}},
    "search_result": {
        "type": "search_result",
        "source": "depot",
        "title": "Depot",
        "content": [{"type": "text", "text": LONG}],
    },
    "tool_result": {"type": "tool_result", "tool_use_id": "call_1", "content": [{"type": "text", "text": LONG}]},
}
PDF = {"type": "file", "base64": "JVBERi0=", "mime_type": "application/pdf", "filename": "a.pdf"}
ASKS = AIMessage("", tool_calls=[{"id": "call_1", "name": "look", "args": {}}])


def run(model, *turns, keep=1000):
    def answer(state):
        return {"messages": [model.invoke(state["messages"][-keep:])]}

    graph = chain(answer).compile(InMemorySaver())
    config = {"configurable": {"thread_id": "1"}, "callbacks": [inspector.Recorder()]}
    for turn in turns:
        graph.invoke({"messages": turn}, config)
    return inspector.from_graph(graph, config)


@pytest.mark.parametrize("keep", [1000, 1])
@pytest.mark.parametrize("holder", ["user", "tool"])
@pytest.mark.parametrize("block", BLOCKS)
@pytest.mark.parametrize("kind", ["chat", "responses", "anthropic"])
def test_a_verdict_on_a_block_agrees_with_the_request(server, kind, block, holder, keep):
    content = [BLOCKS[block], {"type": "text", "text": "See above."}]
    held = (
        [HumanMessage(content)]
        if holder == "user"
        else [("user", "Go"), ASKS, ToolMessage(content, tool_call_id="call_1")]
    )
    try:
        thread = run(client(kind, server), [*held, ("ai", "Noted."), ("user", "Where is it?")], keep=keep)
    except ValueError:  # ChatOpenAI refuses to send this block
        assert block == "text-plain"
        assert server.bodies == []
        return
    status = thread.trace(CODE).status
    if CODE in json.dumps(server.bodies[-1]):
        assert status == "sent"
        assert thread.calls[-1].input_tokens > 1000
        with pytest.raises(AssertionError, match="reached"):
            assert_not_sent(thread, CODE)
        with pytest.raises(AssertionError, match="the limit is 100"):
            assert_max_input_tokens(thread, 100)
    else:
        assert status == ("lost" if keep == 1 else "unknown")


@pytest.mark.parametrize("kind", ["chat", "responses", "anthropic"])
def test_a_block_that_cannot_be_read_is_named_and_settles_nothing(server, kind):
    thread = run(client(kind, server), [HumanMessage([PDF, {"type": "text", "text": "Read this."}])])
    assert "JVBERi0=" in json.dumps(server.bodies[-1])
    assert thread.trace(CODE).status == "unknown"
    with pytest.raises(AssertionError, match=r"unknown.*(file|document)"):
        assert_not_sent(thread, CODE)
    with pytest.raises(AssertionError, match="cannot be counted"):
        assert_max_input_tokens(thread, 100)


@pytest.mark.parametrize("kind", ["chat", "responses", "anthropic"])
def test_thinking_is_counted_apart_and_never_proves_that_a_fact_was_sent(server, kind):
    thought = AIMessage([{"type": "thinking", "thinking": LONG, "signature": "s"}, {"type": "text", "text": "Hm."}])
    thread = run(client(kind, server), [("user", "Hi"), thought, ("user", "And?")])
    assert thread.calls[-1].parts["thinking"] > 1000
    assert thread.calls[-1].input[1].content == "Hm."
    assert thread.trace(CODE).status == "unknown"
    with pytest.raises(AssertionError):
        assert_not_sent(thread, CODE)


def test_instructions_are_a_part_of_the_input(server):
    thread = run(client("responses", server).bind(instructions=LONG), [("user", "Hi")])
    assert server.bodies[-1]["instructions"] == LONG
    assert thread.trace(CODE).where == "the system prompt"
    assert thread.calls[-1].parts["system"] > 1000


class Parcel(BaseModel):
    """A parcel such as ORD-48187."""

    place: str = ""


def test_the_schema_of_the_reply_is_recorded(server):
    reply = {"index": 0, "finish_reason": "stop", "message": {"role": "assistant", "content": "{}"}}
    server.script = [(200, {"id": "x", "choices": [reply]})]
    thread = run(client("chat", server).bind(response_format=Parcel), [("user", "Hi")])
    assert CODE in json.dumps(server.bodies[-1]["response_format"])
    assert thread.trace(CODE).where == "the tool schemas"
    assert_max_input_tokens(thread, 10)


def test_a_far_higher_count_from_the_provider_is_a_warning(server):
    model = client("chat", server)
    server.prompt_tokens = 9000
    with pytest.warns(UserWarning, match="reported 9,000 input tokens"):
        assert_max_input_tokens(run(model, [("user", "Hi")]), 100)


def test_a_chain_that_the_provider_keeps_is_not_called_trimmed(server):
    model = client("responses", server, use_previous_response_id=True)
    thread = run(model, [("user", f"My order is {CODE}.")], [("user", "Thanks.")], [("user", "Where is it?")], keep=2)
    assert server.bodies[-1]["previous_response_id"] == "resp_2"
    assert CODE not in json.dumps(server.bodies[-1])
    traced = thread.trace(CODE)
    assert traced.status == "unknown"
    assert "the provider manages this context" in traced.cause
    assert thread.calls[-1].withheld == []
    with pytest.raises(AssertionError, match="unknown"):
        assert_not_sent(thread, CODE)


@pytest.mark.parametrize(("previous", "codes"), [("resp_1", []), (None, ["orphan-tool-result"])])
def test_a_tool_result_can_be_sent_alone_when_the_provider_keeps_its_call(server, previous, codes):
    model = client("responses", server).bind(previous_response_id=previous)
    thread = run(model, [("user", "Where is it?"), ASKS, ToolMessage("In Lyon.", tool_call_id="call_1")], keep=1)
    assert [item["type"] for item in server.bodies[-1]["input"]] == ["function_call_output"]
    assert [finding.code for finding in thread.findings if finding.severity == "error"] == codes


@pytest.mark.filterwarnings("ignore:Pydantic serializer")  # the client has no class for this block
@pytest.mark.parametrize(("summary", "status"), [(f"The order is {CODE}.", "in_summary"), ("An order.", "lost")])
def test_the_provider_drops_what_comes_before_a_compaction_block(server, summary, status):
    model = client("anthropic", server)
    server.script = [{"content": [{"type": "compaction", "content": summary}, {"type": "text", "text": "Noted."}]}]
    server.prompt_tokens = 20
    thread = run(model, [("user", LONG)], [("user", "Where is it?")])
    assert LONG in json.dumps(server.bodies[-1])
    assert thread.trace(CODE).status == status
    assert thread.checkpoints[-1].summary == summary
    assert not any("num_ctx" in finding.fix for finding in thread.findings)


def test_when_the_server_reports_far_fewer_tokens_no_screen_says_sent(server):
    model = client("chat", server)
    server.prompt_tokens = 300
    thread = run(model, [("user", LONG), ("ai", "Noted."), ("user", "Where is it?")])
    assert thread.trace(CODE).status == "unclear"
    assert "The model got" not in thread._repr_html_()
    with pytest.raises(AssertionError, match="reported 300"):
        assert_sent(thread, CODE)


def result(text):
    return ToolMessage(text, tool_call_id="call_1")


HI = ("user", "Hi")
GEMINI_INPUTS = {
    "a first system message": ([SystemMessage(CODE), HI], True),
    "a second system message": ([SystemMessage("Be brief."), HI, SystemMessage(CODE)], True),
    "a system message that is not first": ([HI, SystemMessage(CODE)], False),
    "a result with its call": ([HI, ASKS, result(CODE)], True),
    "a result with no call": ([HI, result(CODE)], False),
    "a second result for one id": ([HI, ASKS, result("Nothing."), ASKS.model_copy(), result(CODE)], False),
}


@pytest.mark.parametrize("case", GEMINI_INPUTS)
@pytest.mark.parametrize("uses_interactions", [False, True])
def test_a_verdict_on_what_geminis_client_leaves_out_agrees_with_the_request(server, case, uses_interactions):
    messages, is_sent = GEMINI_INPUTS[case]
    model = client("gemini", server, use_interactions_api=uses_interactions)
    thread = run(model, [*copy.deepcopy(messages), ("user", "Where is it?")])
    is_on_the_wire = CODE in json.dumps(server.bodies[-1])
    assert is_on_the_wire == is_sent or uses_interactions
    assert thread.trace(CODE).status == ("sent" if is_on_the_wire else "lost")
    if not is_on_the_wire:
        with pytest.raises(AssertionError, match="left out by Gemini's client"):
            assert_sent(thread, CODE)


@pytest.mark.filterwarnings("ignore:`cached_content` is set")
def test_a_system_prompt_beside_cached_content_is_unknown_because_only_old_gemini_clients_send_it(server):
    thread = run(client("gemini", server, cached_content="cachedContents/1"), [SystemMessage(CODE), HI])
    assert (CODE in json.dumps(server.bodies[-1])) == IS_OLD_GEMINI
    assert thread.trace(CODE).status == "unknown"


def test_what_is_behind_a_previous_interaction_is_unknown(server):
    model = client("gemini", server, use_interactions_api=True).bind(previous_interaction_id="int_1")
    thread = run(model, [("user", f"My order is {CODE}.")], [("user", "Thanks.")], [("user", "Where is it?")], keep=2)
    assert server.bodies[-1]["previous_interaction_id"]
    with pytest.raises(AssertionError, match="unknown"):
        assert_not_sent(thread, CODE)


def test_the_variables_of_a_stored_prompt_fail_a_leak_check_and_prove_nothing_else(server):
    thread = run(client("responses", server).bind(prompt={"id": "pmpt_1", "variables": {"order": CODE}}), [HI])
    assert CODE in json.dumps(server.bodies[-1])
    with pytest.raises(AssertionError, match="variables of its prompt"):
        assert_not_sent(thread, CODE)
    assert thread.trace(CODE).status == "unknown"


def test_a_deferred_tool_is_not_input_but_fails_a_leak_check(server):
    schema = {"name": "look", "description": LONG, "input_schema": {"type": "object"}, "defer_loading": True}
    thread = run(client("anthropic", server).bind_tools([schema]), [HI])
    assert server.bodies[-1]["tools"][0]["defer_loading"]
    assert thread.calls[-1].parts["tool_schemas"] == 0
    assert thread.trace(CODE).status == "unknown"
    with pytest.raises(AssertionError, match="tool schemas"):
        assert_not_sent(thread, CODE)
