"""A graph that was not written for us replays unchanged. The mock server is the witness that nothing was sent."""

import socket
import urllib.request

import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import SummarizationMiddleware, dynamic_prompt
from langchain.tools import ToolRuntime
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import SystemMessage, ToolMessage
from langchain_core.tools import BaseTool, tool
from langgraph.graph import MessagesState
from langgraph.store.memory import InMemoryStore
from langgraph.types import Command, Send

import inspector
from inspector import InspectorError
from inspector.testing import assert_needs_sent, assert_same_inputs, assert_sent
from tests.support import agents
from tests.support.agents import ORDER, RAN, openai, plain
from tests.support.graphs import chain

HEALTHY = [shape for shape in agents.SHAPES if shape is not agents.claude_with_a_fraction]  # it summarizes each turn


@pytest.fixture
def url(server):
    server.writer = agents.writer
    return server.url


@pytest.fixture
def recorded(outside, server):
    def record(graph, *turns, **options):
        agents.record(outside, graph, turns or agents.TURNS, **options)
        thread = inspector.load_thread(outside.store, "1", calls=outside.calls)
        assert len(thread.calls) == len(server.bodies)
        server.bodies.clear()
        return thread

    return record


def texts(thread):
    return sorted([message.shown for message in call.input] for call in thread.calls)


@pytest.mark.parametrize("shape", agents.SHAPES, ids=lambda shape: shape.__name__)
def test_an_unchanged_graph_gets_the_recorded_inputs_from_a_store_and_from_a_file(
    shape, url, server, recorded, tmp_path
):
    is_async = shape is agents.streams_async
    thread = recorded(shape(url), is_async=is_async)
    thread.save(tmp_path / "thread.jsonl")
    for source in (thread, tmp_path / "thread.jsonl"):
        after = inspector.replay(source, shape(url))
        assert after.differences == []
        assert texts(after) == texts(thread)
    assert server.bodies == []
    assert RAN == []


@pytest.mark.parametrize("durability", ["async", "exit"])
@pytest.mark.parametrize("shape", HEALTHY, ids=lambda shape: shape.__name__)
def test_the_doctor_warns_of_none_of_them(shape, durability, url, recorded):
    thread = recorded(shape(url), is_async=shape is agents.streams_async, durability=durability)
    assert [each.message for each in thread.findings if each.severity != "info"] == []


def test_blanked_results_are_a_difference_in_every_later_call(url, recorded):
    after = inspector.replay(recorded(plain(url)), plain(url, agents.blank_results))
    assert [[message.text for message in each.changed] for each in after.differences] == [
        *[["Done."]] * 3,
        ["Done."] * 2,
    ]
    with pytest.raises(AssertionError, match=r"became 'Done.'"):
        assert_same_inputs(after)


def test_a_failing_test_starts_with_the_lost_id_and_is_short(url, recorded):
    after = inspector.replay(recorded(plain(url)), plain(url, agents.last_turn_only))
    for check in (assert_same_inputs, assert_needs_sent):
        with pytest.raises(AssertionError) as failure:
            check(after)
        lines = str(failure.value).splitlines()
        assert lines[0].startswith(f"'{ORDER}' is lost")
        assert f"My order is {ORDER}" in lines[1]
        assert "6 calls" in str(failure.value)
        assert len(lines) < 15


def test_a_result_that_is_only_stored_does_not_blame_the_agent(url, recorded):
    thread = recorded(agents.signing_middleware(url))
    without_own = inspector.Thread(thread._history.with_calls(thread._history.calls, tool_runs=()))
    first = inspector.replay(without_own, agents.signing_middleware(url)).differences[0]
    assert "middleware may have changed it once already" in first.note


def test_the_wrong_agent_of_a_swarm_stops_the_replay(url, recorded):
    with pytest.raises(InspectorError, match=r"billing.*next recorded reply is by.*front"):
        inspector.replay(recorded(agents.swarm(url)), agents.swarm(url, first="billing"))


def test_left_over_answers_stop_the_replay(url, recorded):
    with pytest.raises(InspectorError, match="recorded answers unused"):
        inspector.replay(recorded(plain(url)), chain(lambda state: {}))


def test_a_new_guard_is_not_taken_for_a_summarizer(url, recorded, server):
    def answer(state):
        return {"messages": [openai(url).invoke(state["messages"])]}

    def guard(state):
        openai(url).invoke("Summarize whether this is safe.")

    with pytest.raises(InspectorError, match=r"guard node.*did not become one"):
        inspector.replay(recorded(chain(answer)), chain(guard, answer))
    assert server.bodies == []


def test_a_summary_of_other_messages_is_written_offline(url, recorded, server):
    after = inspector.replay(recorded(agents.own_summary_node(url)), agents.own_summary_node(url, keep=1))
    assert after.differences
    assert "This is a reply" not in after.checkpoints[-1].summary.splitlines()[0]
    assert server.bodies == []


def test_a_real_summarizer_shows_that_its_prompt_is_bad(url, recorded, server):
    thread, model = recorded(plain(url)), openai(url)
    summaries = SummarizationMiddleware(model, trigger=("messages", 3), keep=("messages", 1))
    agent = create_agent(model, [agents.track], middleware=[summaries])
    after = inspector.replay(thread, agent, run_models=[model])
    assert len(server.bodies) == len(after.calls) - len(thread.calls) > 0
    assert not any("tools" in body for body in server.bodies)
    with pytest.raises(AssertionError, match="dropped by the summarizer"):
        assert_needs_sent(after, allow_summarized=True)


def test_a_sub_agents_calls_are_kept_or_made_again(url, recorded, server):
    thread = recorded(agents.sub_agent_tool(url))
    [note] = inspector.replay(thread, agents.sub_agent_tool(url)).notes
    assert "delegate did not run" in note
    after = inspector.replay(thread, agents.sub_agent_tool(url), run_tools=["delegate"])
    assert after.notes == after.differences == server.bodies == []
    assert RAN == ["delegate"] * 2


def test_a_tool_whose_effect_cannot_be_replayed_is_named(url, recorded):
    @tool
    def spread(order_id: str, runtime: ToolRuntime) -> Command:
        """Starts a worker."""
        result = ToolMessage("Started.", tool_call_id=runtime.tool_call_id)
        return Command(update={"messages": [result]}, goto=[Send("work", {})])

    def graph():
        return agents.tool_loop(url, spread).add_node("work", lambda part: {})

    with pytest.raises(InspectorError, match=r"run_tools=\['spread'\]"):
        inspector.replay(recorded(graph()), graph())


def test_a_node_that_connects_is_refused_or_gives_its_recorded_writes(url, recorded, server):
    class State(MessagesState):
        found: str

    def retrieve(state):
        RAN.append("retrieve")
        socket.create_connection(server.server_address).close()
        return {"found": f"Page {len(state['messages'])}"}

    def answer(state):
        return {"messages": [openai(url).invoke([SystemMessage(state["found"]), *state["messages"]])]}

    graph = chain(retrieve, answer, state=State)
    thread = recorded(graph)
    assert_same_inputs(inspector.replay(thread, graph, recorded_nodes=["retrieve"]))
    assert RAN == []
    with pytest.raises(InspectorError, match=r"retrieve node tried to connect.*recorded_nodes=\['retrieve'\]"):
        inspector.replay(thread, graph)
    assert_same_inputs(inspector.replay(thread, graph, allow_network=True))


def test_a_node_that_hides_its_refused_connection_still_stops_the_replay(url, recorded):
    def answer(state):
        return {"messages": [openai(url).invoke(state["messages"])]}

    def send_email(state):
        try:
            urllib.request.urlopen(url, b"{}")
        except OSError:
            return

    with pytest.raises(InspectorError, match="send_email node tried to connect"):
        inspector.replay(recorded(chain(answer)), chain(answer, send_email))


def test_the_context_is_given_or_asked_for(url, recorded):
    @dynamic_prompt
    def prompt(request):
        return f"The customer is {request.runtime.context.name}."

    agent = create_agent(openai(url), middleware=[prompt], context_schema=agents.Customer)
    thread = recorded(agent, context=agents.Customer("Ana"))
    assert_same_inputs(inspector.replay(thread, agent, context=agents.Customer("Ana")))
    with pytest.raises(InspectorError, match="pass context="):
        inspector.replay(thread, agent)
    other = inspector.replay(thread, agent, context=agents.Customer("Bo"))
    assert len(other.differences) == len(thread.calls)
    assert_same_inputs(other, ignore=[r"is \w+\."])


def test_the_store_is_copied_as_it_was_and_never_written(url, recorded):
    store = InMemoryStore()
    store.put(("notes",), "old", {"text": "Likes tea."})
    store.put(("other",), "edited", {"text": "First."})

    def answer(state):
        known = SystemMessage(" ".join(item.value["text"] for item in store.search(("notes",))))
        store.put(("notes",), str(len(state["messages"])), {"text": state["messages"][-1].text})
        return {"messages": [openai(url).invoke([known, *state["messages"]])]}

    graph = chain(answer).compile(store=store)
    thread = recorded(graph)
    before = [item.dict() for item in store.search(())]
    after = inspector.replay(thread, graph)
    assert after.differences == []
    assert_sent(after, "Likes tea")
    assert [item.dict() for item in store.search(())] == before


def test_the_users_checkpointer_is_not_written(url, recorded, outside):
    thread = recorded(plain(url))
    inspector.replay(thread, outside.compile(plain(url)))
    assert len(outside.history.checkpoints) == len(thread.checkpoints)


def test_all_is_put_back_after_a_failure(url, recorded):
    def patched():
        return dict(vars(BaseChatModel)), dict(vars(BaseTool)), dict(vars(socket.socket)), socket.getaddrinfo

    thread, before = recorded(plain(url)), patched()
    with pytest.raises(InspectorError, match="ZeroDivisionError"):
        inspector.replay(thread, chain(lambda state: 1 / 0))
    assert patched() == before


def test_a_replay_refuses_to_start_if_langchain_has_moved(url, recorded, monkeypatch, server):
    thread = recorded(plain(url))
    monkeypatch.delattr(BaseChatModel, "_generate_with_cache")
    with pytest.raises(InspectorError, match="could reach a real model"):
        inspector.replay(thread, plain(url))
    assert server.bodies == []
