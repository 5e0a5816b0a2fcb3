import gc
import json
import pickle
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import PureWindowsPath

import ormsgpack
import pytest
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import START, MessagesState, StateGraph

from inspector.core.errors import InspectorError
from inspector.core.thread.records import Named, Unreadable
from inspector.stores.decode import Decoder
from inspector.stores.sqlite import sqlite_uri
from inspector.stores.thread_reader import ThreadReader
from inspector.teaching.sample import write_sample
from tests.support.builders import cli, cli_json, open_store, played, shared
from tests.support.servers import ROOT

CONFIG = {"configurable": {"thread_id": "t"}}


@pytest.fixture
def live(tmp_path):
    """A graph that is still running, with all of its rows in the WAL."""
    (tmp_path / "app").mkdir()
    with closing(
        sqlite3.connect(tmp_path / "app" / "a b?#.sqlite", check_same_thread=False, timeout=0.1)
    ) as connection:
        builder = StateGraph(MessagesState).add_node("echo", lambda state: {"messages": [("ai", "Echo.")]})
        graph = builder.add_edge(START, "echo").compile(SqliteSaver(connection))
        graph.invoke({"messages": [("user", "Hello 42.")]}, CONFIG)
        yield graph, tmp_path / "app" / "a b?#.sqlite"


def files(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir()}


def test_every_reference_store_reads_as_its_writer_read_it():
    for name, expected in json.loads(shared("stores/expected.json").read_text()).items():
        path = shared(f"stores/{name}")
        counts = {thread["thread_id"]: thread["checkpoint_count"] for thread in cli_json("threads", path)}
        found = {}
        for thread_id, count in counts.items():
            timeline = cli_json("timeline", path, "--thread", thread_id)
            found[thread_id] = {
                "checkpoint_count": count,
                "message_counts": [checkpoint["message_count"] for checkpoint in timeline["checkpoints"]],
                "latest_texts": [message["text"] for message in timeline["messages"]],
                "summary": timeline["summary"],
            }
        assert found == expected["threads"], name
        has_error = bool(set(expected["faults"]) - {"node-error", "repeated-payload", "remove-lost-in-subgraph"})
        findings = cli_json("doctor", path, code=int(has_error))["findings"]
        assert [finding["code"] for finding in findings if finding["severity"] != "info"] == expected["faults"], name


def test_the_public_tutorial_database_keeps_six_removed_messages():
    store = open_store(str(shared("stores/public/langchain-academy.db")))
    history = store.history(store.threads()[0].thread_id)
    assert len(history.checkpoints) == 19
    assert len(history.numbers) - len(history.latest.messages) == 6


@pytest.mark.parametrize("with_wal", [True, False])
def test_reading_changes_no_byte_and_creates_no_file(live, tmp_path, with_wal):
    graph, path = live
    if not with_wal:
        graph.checkpointer.conn.close()
    copy = shutil.copytree(path.parent, tmp_path / "copy", ignore=shutil.ignore_patterns("*-shm"))
    copy.chmod(0o555)
    before = files(copy)
    assert cli_json("threads", copy / path.name)[0]["checkpoint_count"] == 3
    cli("doctor", copy / path.name)
    assert cli_json("find", copy / path.name, "Hello")["in_file_bytes"] is True
    gc.collect()
    assert files(copy) == before
    assert len(before) == 1 + with_wal


def test_a_running_writer_is_followed_and_not_blocked(live):
    graph, path = live
    reader = ThreadReader(open_store(str(path)).tables, "t")
    first = reader.read()
    half_read = open_store(str(path)).tables.rows("t")
    next(half_read)
    graph.invoke({"messages": [("user", "More.")]}, CONFIG)
    half_read.close()
    assert len(reader.read().checkpoints) == 6
    assert reader.read() is reader.read()
    assert reader.read().latest.messages[0] is first.latest.messages[0]
    graph.checkpointer.delete_thread("t")
    assert reader.read().checkpoints == ()


@pytest.mark.parametrize(
    ("tag", "blob", "label"),
    [
        ("pickle", pickle.dumps({}), "pickled"),
        ("msgpack+aes", b"\x01", "encrypted"),
        ("msgpack", b"\x85\xa1", "damaged"),
        ("json", b"[]", "damaged"),
    ],
)
def test_an_unreadable_row_is_a_placeholder_and_the_rest_opens(live, tag, blob, label):
    graph, path = live
    with graph.checkpointer.conn as connection:
        connection.execute("UPDATE checkpoints SET type = ?, checkpoint = ? WHERE rowid = 2", (tag, blob))
    timeline = cli_json("timeline", path, "--thread", "t")
    assert label in timeline["checkpoints"][1]["unreadable"]
    assert len(timeline["messages"]) == 2


def test_nothing_that_a_row_names_is_imported_or_called(tmp_path, monkeypatch):
    (tmp_path / "tripwire.py").write_text("raise SystemExit('imported')")
    monkeypatch.syspath_prepend(tmp_path)
    packed = ormsgpack.packb(ormsgpack.Ext(1, ormsgpack.packb(["tripwire", "Thing", [1]])))
    as_json = json.dumps({"lc": 2, "type": "constructor", "id": ["tripwire", "Thing"], "args": [1]}).encode()
    assert Decoder().decode("msgpack", packed) == Decoder().decode("json", as_json) == Named("tripwire.Thing", [1])
    assert isinstance(Decoder().decode(None, b"\x80\x04ctripwire\nThing\n."), Unreadable)


def test_what_is_not_a_store_is_named_for_what_it_is(live, tmp_path):
    (tmp_path / "text").write_text("hello " * 100)
    shutil.copy(live[1], tmp_path / "no-wal")
    causes = {
        "text": "not a SQLite database",
        "no-wal": "-wal file must come",
        "missing": "does not exist",
        "app": "is a folder",
    }
    for name, cause in causes.items():
        assert cause in cli("threads", tmp_path / name, code=2).stderr
    assert "has no thread 'x'" in cli("timeline", live[1], "--thread", "x", code=2).stderr
    assert "holds no call records" in cli("doctor", live[1], "--calls", live[1], code=2).stderr
    assert not (tmp_path / "missing").exists()


def test_postgres_is_read_only_and_its_password_is_never_shown(postgres_url):
    assert "no LangGraph checkpoint tables" in cli("threads", postgres_url, code=2).stderr
    cli("run", "dinner", "--db", postgres_url)
    with pytest.raises(InspectorError, match="read-only"):
        list(open_store(postgres_url).db.query("DELETE FROM checkpoints RETURNING 1"))
    assert cli_json("find", postgres_url, "sesame")["in_file_bytes"] is None
    for password, cause in (
        ("hunter2", "password authentication failed"),
        ("x/hunter2", "cannot be parsed"),
        ("%zzhunter2", "cannot be parsed"),
    ):
        for command in (["threads"], ["run", "dinner", "--db"]):
            message = cli(*command, postgres_url.replace("pg-test-password", password), code=2).stderr
            assert cause in message
            assert "hunter2" not in message


def test_a_key_in_the_metadata_is_masked_wherever_it_stands(live):
    graph, path = live
    graph.invoke({"messages": [("user", "My key is tøp-secret-1")]}, CONFIG)
    reader = ThreadReader(open_store(str(path)).tables, "t")
    reader.read()
    graph.invoke({"messages": [("user", "Again")]}, {"configurable": {"thread_id": "t", "api_key": "tøp-secret-1"}})
    history = reader.read()
    assert "secret-1" not in f"{history} {[reader.raw(row.id) for row in history.checkpoints]}"
    assert "secret-1" not in cli("doctor", path, code=1).output


def test_find_lists_rows_and_not_version_numbers(live):
    matches = cli_json("find", live[1], "42")["matches"]
    assert [match["where"] for match in matches] == ["checkpoint"] * 3 + ["write"]
    assert cli_json("find", live[1], "0000000")["matches"] == []
    assert cli_json("find", live[1], "absent") == {"matches": [], "in_file_bytes": False}


def test_bytes_by_channel_add_up_to_what_is_stored(either):
    thread_id = played(either).thread.id
    sizes = either.backend.store.bytes_by_channel(thread_id)
    total = sum(held + written for _, held, written in sizes)
    assert "messages" in [name for name, _, _ in sizes[:2]]
    assert total == pytest.approx(either.backend.stored_bytes("thread_id = ?", thread_id), rel=0.15)


def test_the_sample_has_faults_to_find(tmp_path):
    store, calls = write_sample(tmp_path)
    findings = cli_json("doctor", store, "--calls", calls, code=1)["findings"]
    assert {(f["thread_id"], f["code"]) for f in findings if f["severity"] != "info"} == {
        ("leaks-a-key", "secret-in-metadata"),
        ("leaks-a-key", "node-error"),
        ("never-shrinks", "remove-not-applied"),
        ("forgets-the-allergy", "summary-not-sent"),
    }


def test_reading_a_store_loads_no_langchain(live):
    command = [sys.executable, "-X", "importtime", "-m", "inspector", "timeline", live[1], "--thread", "t", "--json"]
    imports = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=True).stderr
    assert "ormsgpack" in imports
    assert not [name for name in ("langchain", "langgraph", "streamlit") if name in imports]


@pytest.mark.parametrize(
    ("text", "found"), [("sesame", True), ("payroll.pdf", True), ("additional_kwargs", False), ("loop", False)]
)
def test_find_sees_a_users_keys_and_values_and_not_the_bookkeeping(tmp_path, text, found):
    class State(MessagesState):
        notes: dict

    with SqliteSaver.from_conn_string(str(tmp_path / "store.sqlite")) as saver:
        graph = StateGraph(State).add_node("idle", lambda state: {}).add_edge(START, "idle").compile(saver)
        notes = {"sesame": "severe", "file": {"content": "x", "source": "payroll.pdf"}}
        graph.invoke({"messages": [("user", "Hi")], "notes": notes}, CONFIG)
    assert bool(cli_json("find", tmp_path / "store.sqlite", text)["matches"]) == found


@pytest.mark.parametrize("joined", [False, True])
def test_a_deferred_node_is_next_only_when_the_others_have_finished(tmp_path, joined):
    builder = StateGraph(MessagesState)
    for name in ("a", "b", "b2", "b3", "last"):
        builder.add_node(name, lambda state: {}, defer=name == "last")
    for edge in ((START, "a"), (START, "b"), ("b", "b2"), ("b2", "b3"), (["a", "b"] if joined else "a", "last")):
        builder.add_edge(*edge)
    with SqliteSaver.from_conn_string(str(tmp_path / "store.sqlite")) as saver:
        graph = builder.compile(saver)
        graph.invoke({"messages": []}, CONFIG)
        expected = [snapshot.next for snapshot in graph.get_state_history(CONFIG)][::-1]
    history = open_store(str(tmp_path / "store.sqlite")).history("t")
    assert [row.next for row in history.checkpoints] == expected


def test_a_windows_network_path_has_no_host_in_its_uri():
    assert sqlite_uri(PureWindowsPath(r"\\server\share\a b.sqlite")) == "file:////server/share/a%20b.sqlite"
    assert sqlite_uri(PureWindowsPath(r"C:\data\a.sqlite")) == "file:///C:/data/a.sqlite"


def test_an_async_context_manager_gives_a_checkpointer(live, tmp_path):
    (tmp_path / "saver.py").write_text(
        "from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver\n"
        f"def saver(): return AsyncSqliteSaver.from_conn_string({str(live[1])!r})"
    )
    assert cli_json("threads", f"{tmp_path}/saver.py:saver")[0]["first_message"] == "Hello 42."
