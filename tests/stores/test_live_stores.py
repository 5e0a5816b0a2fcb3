"""Stores that another program is using: we read what is true now, and leave that program undisturbed."""

import sqlite3
import time
from contextlib import closing, suppress

import psycopg
import pytest
from langgraph.checkpoint.postgres import PostgresSaver
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.types import Command, interrupt

from inspector.core.thread.node_errors import NodeError
from inspector.stores.thread_reader import ThreadReader
from tests.support.builders import cli, cli_json, open_store, played
from tests.support.graphs import chain
from tests.support.servers import pgbouncer, pgbouncer_program

CONFIG = {"configurable": {"thread_id": "t"}}
ECHO = chain(("echo", lambda state: {"messages": [("ai", "Echo. " * 500)]}))


@pytest.mark.parametrize("nested", [False, True])
def test_an_interrupt_or_error_that_is_written_again_is_read_again(either, nested):
    errors = [PermissionError("no"), TimeoutError("slow")]

    def ask(state):
        answer = interrupt("A number?")
        while not answer.isdigit():
            answer = interrupt(f"{answer!r} is not a number")
        raise errors.pop()

    graph = (chain(("inner", chain(ask).compile())) if nested else chain(ask)).compile(either.backend.saver)
    reader, seen = ThreadReader(either.backend.store.tables, "t"), []
    for given in ({"messages": ["Hi"]}, Command(resume="abc"), Command(resume="xyz"), Command(resume="1"), None):
        with suppress(OSError):
            graph.invoke(given, CONFIG)
        history = reader.read()
        seen += history.errors(history.latest) or history.interrupts(history.latest)
    assert seen[1:] == [
        "'abc' is not a number",
        "'xyz' is not a number",
        NodeError("TimeoutError", "slow"),
        NodeError("PermissionError", "no"),
    ]


def test_a_writer_that_starts_during_a_read_is_not_damage(tmp_path):
    def request(turns):
        with closing(sqlite3.connect(tmp_path / "app.sqlite", check_same_thread=False)) as connection:
            for _ in range(turns):
                ECHO.compile(SqliteSaver(connection)).invoke({"messages": ["Hi"]}, CONFIG)
            connection.execute("VACUUM")  # moves every page

    request(70)
    requests = [1]

    def write_once(done, total):
        while requests:
            request(requests.pop())

    history = ThreadReader(open_store(str(tmp_path / "app.sqlite")).tables, "t").read(write_once)
    assert requests == []
    assert len(history.checkpoints) == 213
    assert not any(row.problem for row in history.checkpoints)
    assert [file.name for file in tmp_path.iterdir()] == ["app.sqlite"]


def test_postgres_rows_without_inline_values_open_whole(postgres_url):
    with PostgresSaver.from_conn_string(postgres_url) as saver:
        saver.setup()
        ECHO.compile(saver).invoke({"messages": ["Hi"]}, CONFIG)
        saver.conn.execute("UPDATE checkpoints SET checkpoint = checkpoint - 'channel_values'")
    timeline = cli_json("timeline", postgres_url, "--thread", "t")
    assert [(row["message_count"], "unreadable" in row) for row in timeline["checkpoints"]] == [
        (count, False) for count in range(3)
    ]


def test_the_first_read_after_the_server_closed_its_connections_works(postgres_url):
    cli("run", "dinner", "--db", postgres_url)
    store = open_store(postgres_url)
    before = store.threads()
    with psycopg.connect(postgres_url) as connection:
        connection.execute(
            "SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity "
            "WHERE datname = current_database() AND pid <> pg_backend_pid()"
        )
    assert store.threads() == before


@pytest.mark.skipif(not pgbouncer_program(), reason="needs pgbouncer")
def test_nothing_stays_on_a_pooled_connection(postgres_url):
    with pgbouncer(postgres_url) as url:
        cli("run", "dinner", "--db", url, "--thread", "ours")
        for command in (["timeline", url, "--thread", "ours"], ["doctor", url], ["find", url, "sesame"]):
            cli(*command)
        still_open = open_store(url)
        still_open.threads()
        with psycopg.connect(url, autocommit=True, prepare_threshold=None) as owner:
            ECHO.compile(PostgresSaver(owner)).invoke({"messages": ["Hi"]}, CONFIG)
            left = owner.execute(
                """SELECT name FROM pg_settings WHERE source = 'session' AND name <> 'application_name'
                   UNION SELECT locktype FROM pg_locks WHERE locktype = 'advisory'
                   UNION SELECT name FROM pg_prepared_statements"""
            ).fetchall()
        assert left == []
        assert len(still_open.threads()) == 2


@pytest.mark.skipif(not pgbouncer_program(), reason="needs pgbouncer")
def test_a_write_on_a_busy_machine_gives_the_pooled_connection_back(postgres_url, monkeypatch):
    fetch = psycopg.Pipeline._fetch_gen

    def late_fetch(pipeline, *, flush):
        time.sleep(0.02)  # so the server answers before psycopg sends its last message, a Flush
        return fetch(pipeline, flush=flush)

    monkeypatch.setattr(psycopg.Pipeline, "_fetch_gen", late_fetch)
    with pgbouncer(postgres_url) as url:
        cli("run", "dinner", "--db", url, "--thread", "ours")
        assert [thread.thread_id for thread in open_store(url).threads()] == ["ours"]


@pytest.mark.parametrize("tag", ["msgpack+aes", "nonsense"])
def test_a_store_that_cannot_be_read_is_an_error_for_the_doctor(either, location, tag):
    played(either)
    table = "checkpoint_blobs" if "checkpoint_blobs" in either.backend.database.saver_tables else "checkpoints"
    either.backend.database.run(f"UPDATE {table} SET type = ? WHERE type <> 'empty'", tag)
    report = cli_json("doctor", location, code=1)
    assert [finding["code"] for finding in report["findings"]] == ["unreadable-checkpoints"]
    assert report["coverage"]["threads"] == 1
    assert report["coverage"]["unreadable_checkpoints"] == 7
