import asyncio
import json
import sqlite3
import subprocess
import sys
import threading
import tracemalloc

import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import wrap_tool_call
from langchain_core.language_models import FakeListChatModel
from langchain_core.messages import SystemMessage
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import START, MessagesState, StateGraph

import inspector
from inspector import Recorder
from inspector.core.setup.settings import settings_for
from inspector.core.verdicts.stored_vs_sent import compare_call
from inspector.graphs.built_in import BuiltInGraph
from inspector.graphs.tools import add
from inspector.models.conversion import to_langchain
from inspector.models.standin_model import StandIn
from inspector.recording import calls_file
from inspector.recording.sources import open_source
from inspector.scenarios.catalog import builtin
from tests.support.builders import findings
from tests.support.graphs import calls_tool
from tests.support.servers import ROOT

MODEL = FakeListChatModel(responses=["Fine."])
HELLO = {"messages": [("user", "Hello")]}


def talk(state):
    return {"messages": [MODEL.invoke([SystemMessage(f"{len(state['messages'])} so far"), *state["messages"]])]}


def builder(node=talk):
    return StateGraph(MessagesState).add_node("talk", node).add_edge(START, "talk")


@pytest.fixture
def scratch(tmp_path):
    class Scratch:
        store = str(tmp_path / "store.sqlite")
        saver = SqliteSaver(sqlite3.connect(tmp_path / "store.sqlite", check_same_thread=False))

        @property
        def config(self):
            return {"configurable": {"thread_id": 1}, "callbacks": [Recorder(tmp_path / "calls.sqlite")]}

        def calls(self, thread_id="1"):
            return open_source(str(tmp_path / "calls.sqlite")).history(thread_id).calls

        def read(self, thread_id):
            return open_source(self.store, [str(tmp_path / "calls.sqlite")]).history(thread_id)

        @property
        def history(self):
            return self.read("1")

    yield Scratch()
    Scratch.saver.conn.close()


def test_parallel_nodes_subgraphs_and_replays_are_tied_to_their_checkpoints(scratch):
    outer = builder().add_node("other", talk).add_node("inner", builder().compile())
    graph = outer.add_edge(START, "other").add_edge(["talk", "other"], "inner").compile(scratch.saver)
    list(graph.stream(HELLO, scratch.config, stream_mode="messages"))
    start = scratch.history.root[1]
    graph.invoke(None, {**scratch.config, "configurable": {"thread_id": 1, "checkpoint_id": start.id}})
    history = scratch.history
    assert [(bool(call.namespace), len(call.input)) for call in history.calls] == [
        (False, 2),
        (False, 2),
        (True, 4),
    ] * 2
    for call in history.calls:
        assert call.input[1:] == history.get(call.checkpoint_id).messages
        assert call.output in history.changes[history.result_of(call).id].added


def test_async_calls_are_tied_too(scratch):
    async def node(state):
        return {"messages": [await MODEL.ainvoke(state["messages"])]}

    graph = builder(node).compile(InMemorySaver())
    asyncio.run(graph.ainvoke(HELLO, scratch.config))
    [call] = scratch.calls("1")
    assert call.checkpoint_id == graph.get_state(scratch.config).parent_config["configurable"]["checkpoint_id"]


def test_tool_schemas_equal_the_request_and_no_key_or_header_is_stored(scratch, tmp_path, server):
    model = ChatOpenAI(
        model="m", base_url=server.url, api_key="odd-key-1", default_headers={"X-Team": "header-2"}, max_retries=0
    )
    agent = create_agent(model, [add], checkpointer=InMemorySaver())
    agent.invoke(HELLO, scratch.config)
    server.script = [401]
    with pytest.raises(Exception, match="odd-key-1"):
        agent.invoke(HELLO, scratch.config)
    good, bad = scratch.calls("1")
    assert json.loads(good.tools) == server.bodies[0]["tools"]
    assert good.usage.output_tokens == 5
    assert "401" in bad.error
    data = b"".join(file.read_bytes() for file in tmp_path.glob("calls*"))
    assert b"odd-key-1" not in data
    assert b"header-2" not in data


def test_a_record_can_be_read_as_soon_as_the_call_returns(scratch):
    def node(state):
        talk(state)
        return {"messages": [("ai", f"read {scratch.calls('1')[0].output.text}")]}

    assert builder(node).compile().invoke(HELLO, scratch.config)["messages"][-1].text == "read Fine."


def test_a_recorder_that_cannot_write_never_breaks_the_run(tmp_path, caplog):
    (tmp_path / "notes.txt").write_text(text := "not a database " * 100)
    for path in (tmp_path / "notes.txt", tmp_path / "notes.txt" / "below"):
        assert len(builder().compile().invoke(HELLO, {"callbacks": [Recorder(path)]})["messages"]) == 2
    assert "could not save" in caplog.text
    assert (tmp_path / "notes.txt").read_text() == text


@pytest.mark.parametrize("durability", ["sync", "exit"])
@pytest.mark.parametrize("is_new_process", [False, True])
def test_the_file_grows_linearly_even_with_a_changing_prompt(scratch, tmp_path, durability, is_new_process):
    graph, sizes = builder().compile(scratch.saver), []
    for _ in range(60):
        graph.invoke(HELLO, scratch.config, durability=durability)
        sizes.append((tmp_path / "calls.sqlite").stat().st_size)
        if is_new_process:
            calls_file._known.clear()
    early_turn, late_turn = sizes[5] - sizes[4], sizes[-1] - sizes[-2]
    assert late_turn < 1.1 * early_turn
    assert scratch.history.calls[-1].input[1:] == scratch.history.latest.messages[:-1]


def test_a_call_outside_a_graph_is_recorded_without_a_checkpoint(scratch):
    StandIn().invoke("Hello", {"callbacks": scratch.config["callbacks"]})
    assert [(call.checkpoint_id, call.model) for call in scratch.calls("")] == [("", "stand-in")]


def test_the_recorder_imports_no_streamlit():
    code = "import sys; from inspector import Recorder; print('streamlit' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], cwd=ROOT, text=True) == "False\n"


@pytest.mark.parametrize("strategy", ["summarize", "summary-recent", "delete"])
def test_a_run_that_is_saved_only_at_its_exit_gets_the_same_marks_and_findings(scratch, strategy):
    scenario = builtin()["dinner"]
    built_in = BuiltInGraph(scenario, settings_for(scenario, strategy))
    graph, setup = built_in.compiled(scratch.saver), built_in.setup()
    seen = []
    for durability in ("sync", "exit"):
        config = {**scratch.config, "configurable": {"thread_id": durability}}
        graph.update_state(config, {"messages": list(map(to_langchain, scenario.messages))}, as_node="__start__")
        for number in range(5):
            graph.invoke(
                {"messages": [("user", f"Fact {number} is new.")]}, config, context=setup, durability=durability
            )
        history = scratch.read(durability)
        seen.append(
            ([compare_call(history, call).origins for call in history.calls], [f.code for f in findings(history)])
        )
    assert seen[0] == seen[1]


async def talk_async(state):
    return {"messages": [await MODEL.ainvoke(state["messages"])]}


def test_an_async_call_is_written_off_the_event_loop_and_saved_on_return(scratch, monkeypatch):
    threads, append = set(), calls_file.append

    def watched(*arguments):
        threads.add(threading.current_thread())
        return append(*arguments)

    monkeypatch.setattr(calls_file, "append", watched)
    asyncio.run(builder(talk_async).compile().ainvoke(HELLO, scratch.config))
    assert threads
    assert threading.current_thread() not in threads
    assert [call.output.text for call in scratch.calls()] == ["Fine."]


def test_large_calls_are_not_kept_in_memory(scratch):
    config = scratch.config
    tracemalloc.start()
    for number in range(100):
        MODEL.invoke(f"{number} " + "x" * 300_000, config)
    held = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert held < 10_000_000
    assert len(scratch.calls("")) == 100


def test_a_new_recorder_makes_a_deleted_file_again(scratch, tmp_path):
    MODEL.invoke("One", old := scratch.config)
    for file in tmp_path.glob("calls*"):
        file.unlink()
    MODEL.invoke("Two", scratch.config)
    MODEL.invoke("Three", old)
    assert [call.input[0].text for call in scratch.calls("")] == ["Two", "Three"]


def test_a_store_at_the_path_is_never_changed_and_both_files_are_read(scratch, tmp_path):
    graph = builder().compile(scratch.saver)
    graph.invoke(HELLO, {"configurable": {"thread_id": "0"}})
    tables = scratch.saver.conn.execute("SELECT name FROM sqlite_master").fetchall()
    graph.invoke(HELLO, {"configurable": {"thread_id": "1"}, "callbacks": [Recorder(scratch.store)]})
    assert scratch.saver.conn.execute("SELECT name FROM sqlite_master").fetchall() == tables
    assert scratch.saver.conn.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
    assert [call.step for call in inspector.load_thread(scratch.store, "1").calls] == [1]


def test_a_tools_own_result_is_kept_when_middleware_changes_it(outside):
    @wrap_tool_call
    def blank(request, handler):
        return handler(request).model_copy(update={"content": "[hidden]"})

    history = outside.chat(create_agent(calls_tool("add", a=20, b=22), [add], middleware=[blank]), ["Sum?"])
    assert [message.text for message in history.latest.messages if message.role == "tool"] == ["[hidden]"]
    assert [float(run.output.text) for run in history.tool_runs] == [42]
    assert len(history.calls) == 2
