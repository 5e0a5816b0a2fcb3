"""What must not grow with a thread, and what must not be read wrongly in order to be quick."""

import asyncio
import sqlite3
import tracemalloc
from contextlib import ExitStack

import pytest
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver

import inspector
from inspector.stores.saved_rows import SavedRows
from tests.support.graphs import chain, chat_graph, says

CONFIG = {"configurable": {"thread_id": "1"}}


@pytest.fixture
def listed(monkeypatch):
    """The checkpoints that were read through the checkpointer, which is the slow way."""
    taken, add = [], SavedRows.add
    monkeypatch.setattr(SavedRows, "add", lambda rows, saved: taken.append(saved) or add(rows, saved))
    return taken


def texts(graph):
    graph.invoke({"messages": ["Hi"]}, CONFIG)
    return [message.text for message in inspector.from_graph(graph, CONFIG).checkpoints[-1].messages]


@pytest.mark.parametrize("in_memory", [False, True])
def test_a_sqlite_file_is_read_directly(tmp_path, listed, in_memory):
    connection = sqlite3.connect(":memory:" if in_memory else tmp_path / "a.sqlite", check_same_thread=False)
    assert texts(chat_graph(SqliteSaver(connection))) == ["Hi", "Noted."]
    assert bool(listed) == in_memory


def test_an_async_sqlite_file_is_read_directly_inside_its_loop(tmp_path, listed):
    async def run():
        async with AsyncSqliteSaver.from_conn_string(str(tmp_path / "a.sqlite")) as saver:
            await chat_graph(saver).ainvoke({"messages": ["Hi"]}, CONFIG)
            return inspector.from_graph(chat_graph(saver), CONFIG)

    assert len(asyncio.run(run()).checkpoints) == 3
    assert listed == []


@pytest.mark.parametrize("has_own_schema", [False, True])
def test_postgres_is_read_directly_unless_its_session_sees_other_tables(postgres_url, listed, has_own_schema):
    from langgraph.checkpoint.postgres import PostgresSaver

    with ExitStack() as stack:
        (saver := stack.enter_context(PostgresSaver.from_conn_string(postgres_url))).setup()
        if has_own_schema:
            chat_graph(saver).invoke({"messages": ["Another tenant"]}, CONFIG)
            saver.conn.execute("CREATE SCHEMA tenant")
            saver.conn.execute("SET search_path = tenant")
            saver.setup()
        assert texts(chat_graph(saver)) == ["Hi", "Noted."]
    assert bool(listed) == has_own_schema


def test_any_other_saver_is_read_without_a_copy_of_each_message_for_each_checkpoint():
    graph, turns, size = chat_graph(InMemorySaver()), 20, 50_000
    for number in range(turns):
        graph.invoke({"messages": [f"{number} {'x' * size}"]}, CONFIG)
    inspector.from_graph(graph, CONFIG)  # loads the modules
    tracemalloc.start()
    inspector.from_graph(graph, CONFIG)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 12 * turns * size  # the checkpoints hold 30 times that


def test_a_full_recorder_says_so_and_gives_no_verdict(monkeypatch, caplog):
    monkeypatch.setattr("inspector.recording.line_sources.MEMORY_BYTES", 1 << 20)
    graph, config = chat_graph(InMemorySaver(), keep=1), {**CONFIG, "callbacks": [inspector.Recorder()]}
    for letter in "abc":
        graph.invoke({"messages": [letter * 600_000]}, config)
    assert caplog.text.count("this one is full") == 1
    with pytest.raises(inspector.InspectorError, match="record to a file"):
        inspector.from_graph(graph, config)


def test_a_node_s_name_brings_no_terminal_escape_into_a_repr():
    graph = chain(("\x1b[2J", lambda state: {"messages": [says("Hi").invoke(state["messages"])]}))
    graph, config = graph.compile(InMemorySaver()), {**CONFIG, "callbacks": [inspector.Recorder()]}
    graph.invoke({"messages": ["Hi"]}, config)
    thread = inspector.from_graph(graph, config)
    assert "\x1b" not in repr([thread.checkpoints, thread.calls, thread.trace("Hi")])
