import asyncio
import json
import sqlite3
import subprocess
import sys
import threading
import time
import tracemalloc
from contextlib import closing

import pytest
from langchain.agents import create_agent
from langchain_core.language_models import FakeListChatModel
from langchain_core.messages import SystemMessage
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import START, MessagesState, StateGraph

from inspector import Recorder
from inspector.core.setup.settings import settings_for
from inspector.core.verdicts.stored_vs_sent import compare_call
from inspector.graphs.built_in import BuiltInGraph
from inspector.graphs.tools import add
from inspector.models.conversion import to_langchain
from inspector.models.standin_model import StandIn
from inspector.recording.log_reader import CallLog
from inspector.recording.recorded_source import RecordedSource
from inspector.scenarios.catalog import builtin
from inspector.stores.sql_store import open_store
from inspector.stores.sqlite import open_read_only
from tests.support.builders import findings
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

        @property
        def log(self):
            return CallLog(open_read_only(str(tmp_path / "calls.sqlite")))

        @property
        def history(self):
            return RecordedSource(open_store(self.store), self.log).history("1")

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
    [call] = scratch.log.read("1")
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
    good, bad = scratch.log.read("1")
    assert (json.loads(good.tools), good.usage.output_tokens) == (server.bodies[0]["tools"], 5)
    assert "401" in bad.error
    data = b"".join(file.read_bytes() for file in tmp_path.glob("calls*"))
    assert b"odd-key-1" not in data
    assert b"header-2" not in data


def test_a_record_can_be_read_as_soon_as_the_call_returns(scratch):
    def node(state):
        talk(state)
        return {"messages": [("ai", f"read {scratch.log.read('1')[0].output.text}")]}

    assert builder(node).compile().invoke(HELLO, scratch.config)["messages"][-1].text == "read Fine."


def test_a_recorder_that_cannot_write_never_breaks_the_run(tmp_path, caplog):
    (tmp_path / "notes.txt").write_text(text := "not a database " * 100)
    for path in (tmp_path / "notes.txt", tmp_path / "notes.txt" / "below"):
        assert len(builder().compile().invoke(HELLO, {"callbacks": [Recorder(path)]})["messages"]) == 2
    assert "not a SQLite database" in caplog.text
    assert (tmp_path / "notes.txt").read_text() == text


def test_records_grow_linearly_even_with_a_changing_prompt_and_a_new_recorder_each_turn(scratch, tmp_path):
    graph = builder().compile(scratch.saver)
    for _ in range(30):
        graph.invoke(HELLO, scratch.config)
    source = scratch.log.db
    assert max(len(json.loads(steps)) for (steps,) in source.query("SELECT input FROM inspector_calls")) == 4
    assert list(source.query("SELECT count(*) FROM inspector_texts")) == [(90,)]
    assert scratch.history.calls[-1].input[1:] == scratch.history.latest.messages[:-1]


def test_a_call_outside_a_graph_is_recorded_without_a_checkpoint(scratch):
    StandIn().invoke("Hello", {"callbacks": scratch.config["callbacks"]})
    assert [(call.checkpoint_id, call.model) for call in scratch.log.read("")] == [("", "stand-in")]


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
        history = RecordedSource(open_store(scratch.store), scratch.log).history(durability)
        seen.append(
            ([compare_call(history, call).origins for call in history.calls], [f.code for f in findings(history)])
        )
    assert seen[0] == seen[1]


async def talk_async(state):
    return {"messages": [await MODEL.ainvoke(state["messages"])]}


async def talk_blocking(state):
    return talk(state)


@pytest.mark.parametrize("node", [talk_async, talk_blocking])
def test_no_sqlite_call_runs_on_the_event_loop_and_the_call_is_saved_on_return(scratch, tmp_path, monkeypatch, node):
    threads, connect = set(), sqlite3.connect

    def watched(*arguments, **options):
        connection = connect(*arguments, **options)
        connection.set_trace_callback(lambda sql: threads.add(threading.current_thread()))
        threads.add(threading.current_thread())
        return connection

    async def run():
        await builder(node).compile().ainvoke(HELLO, scratch.config)

    with monkeypatch.context() as patch:
        patch.setattr(sqlite3, "connect", watched)
        asyncio.run(run())
    assert threads
    assert threading.current_thread() not in threads
    assert [call.output.text for call in scratch.log.read("1")] == ["Fine."]


@pytest.fixture
def lock(scratch, tmp_path):
    """Another program's hold on the calls file."""
    Recorder(tmp_path / "calls.sqlite")
    with closing(sqlite3.connect(tmp_path / "calls.sqlite", check_same_thread=False)) as connection:
        connection.execute("BEGIN IMMEDIATE")
        yield connection


def test_calls_wait_for_a_locked_file_and_keep_their_order(scratch, lock):
    graph = builder(talk_async).compile()
    for text in "abc":
        asyncio.run(graph.ainvoke({"messages": [text]}, scratch.config))
    assert scratch.log.read("1") == ()
    lock.rollback()
    for _ in range(600):  # with no further call to prompt it
        if sum(call.output is not None for call in scratch.log.read("1")) == 3:
            break
        time.sleep(0.05)
    assert [(call.input[0].text, call.output.text) for call in scratch.log.read("1")] == [(t, "Fine.") for t in "abc"]


@pytest.mark.parametrize("is_locked", [False, True])
def test_large_calls_are_not_kept_in_memory_and_drops_are_counted(scratch, lock, caplog, is_locked):
    if not is_locked:
        lock.rollback()
    config = scratch.config
    tracemalloc.start()
    for number in range(100):
        MODEL.invoke(f"{number} " + "x" * 300_000, config)
    held = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert held < 10_000_000
    lock.rollback()
    MODEL.invoke("after", config)
    saved = len(scratch.log.read(""))
    for _ in range(600 * is_locked):
        if "Recorder dropped" not in caplog.text:
            time.sleep(0.05)
    assert (f"Recorder dropped {101 - saved} model calls" in caplog.text, saved < 101) == (is_locked, is_locked)


def test_waiting_calls_are_written_at_exit(scratch, lock, tmp_path):
    code = f"""from inspector import Recorder; from langchain_core.language_models import FakeListChatModel as Model
Model(responses=["Fine."]).invoke("Hi", {{"callbacks": [Recorder({str(tmp_path / "calls.sqlite")!r})]}})
print(flush=True)"""
    with subprocess.Popen([sys.executable, "-c", code], cwd=ROOT, stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        time.sleep(0.3)
        lock.rollback()
    assert [call.output.text for call in scratch.log.read("")] == ["Fine."]


def test_a_new_recorder_makes_a_deleted_file_again(scratch, tmp_path):
    MODEL.invoke("One", old := scratch.config)
    for file in tmp_path.glob("calls*"):
        file.unlink()
    MODEL.invoke("Two", scratch.config)
    MODEL.invoke("Three", old)
    assert [call.input[0].text for call in scratch.log.read("")] == ["Two", "Three"]
