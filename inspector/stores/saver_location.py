"""Finds the database behind one of LangGraph's own SQLite and Postgres savers, so that it can be read directly."""

import asyncio
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer

from inspector.stores.sql_store import SqlStore
from inspector.stores.sqlite import ReadOnlySqlite

_FILES = "PRAGMA database_list"


def has_plain_tables(saver: Any) -> bool:
    """A subclass or another serializer may store its rows in another way."""
    is_built_in = type(saver).__module__.startswith(("langgraph.checkpoint.sqlite", "langgraph.checkpoint.postgres"))
    return is_built_in and type(saver.serde) is JsonPlusSerializer and not saver.serde.pickle_fallback


def store_behind(saver: Any) -> SqlStore | None:
    """None for a database in memory, or one that a second connection cannot reach."""
    try:
        if "postgres" in type(saver).__module__:
            return _on_postgres(saver.conn)
        path = _sqlite_path(saver)
        return SqlStore(ReadOnlySqlite(Path(path))) if path else None
    except Exception:  # the saver's own `list` is then used, and its error is the one to show
        return None


def _sqlite_path(saver: Any) -> str:
    if isinstance(saver.conn, sqlite3.Connection):
        with saver.lock:
            return str(saver.conn.execute(_FILES).fetchall()[0][2])

    async def ask() -> str:
        return str((await saver.conn.execute_fetchall(_FILES))[0][2])

    with ThreadPoolExecutor(1) as thread:
        return thread.submit(asyncio.run, ask()).result()


def _on_postgres(connection: Any) -> SqlStore:
    from psycopg.conninfo import make_conninfo

    from inspector.stores.postgres import ReadOnlyPostgres

    if hasattr(connection, "conninfo"):  # a pool
        return SqlStore(ReadOnlyPostgres(connection.conninfo))
    return SqlStore(ReadOnlyPostgres(make_conninfo(connection.info.dsn, password=connection.info.password)))
