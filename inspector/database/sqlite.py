"""Our own tables and the saver in a SQLite file."""

import sqlite3
import threading
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from inspector.core.errors import InspectorError
from inspector.database.connection import Database, Execute
from inspector.stores.sqlite import ReadOnlySqlite, sqlite_failure

if TYPE_CHECKING:
    from langgraph.checkpoint.base import BaseCheckpointSaver

LOCK_WAIT_SECONDS = 10.0
_SYNC = "PRAGMA synchronous = NORMAL"  # with a WAL, safe against a killed process


class SqliteDatabase(Database):
    """Creates the file and its folder if they are missing."""

    def __init__(self, path: Path) -> None:
        self.label = str(path)
        self.saver_tables = {"checkpoints": "length(checkpoint) + length(metadata)", "writes": "length(value)"}
        self._path = path
        self._lock = threading.RLock()
        _make_folder(path)
        self.connection = self._connect()
        self.close = weakref.finalize(self, self.connection.close)
        try:
            self._prepare()
        except InspectorError:
            self.close()
            raise

    def _prepare(self) -> None:
        if not (self.columns("inspector_format") and self._is_current()):
            self.run("PRAGMA journal_mode = WAL")
            self._create_tables()
        self.run(_SYNC)

    @contextmanager
    def transaction(self) -> Iterator[Execute]:
        with self._lock, self.failures(), self.connection:
            self.connection.execute("BEGIN IMMEDIATE")
            yield self.run

    def run(self, sql: str, *parameters: object) -> list[tuple[Any, ...]]:
        with self._lock, self.failures():
            return self.connection.execute(sql, parameters).fetchall()

    def columns(self, table: str) -> set[str]:
        return {name for (name,) in self.run("SELECT name FROM pragma_table_info(?)", table)}

    @contextmanager
    def failures(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            raise sqlite_failure(self.label, error) from None

    def saver(self) -> "BaseCheckpointSaver[str]":
        from langgraph.checkpoint.sqlite import SqliteSaver

        saver = SqliteSaver(connection := self._connect())
        weakref.finalize(self, connection.close)
        connection.isolation_level = "IMMEDIATE"  # so that a task's writes land together
        with self.failures():
            connection.execute(_SYNC)
            saver.setup()
        return saver

    def reader(self) -> ReadOnlySqlite:
        return _Reader(self._path, self)

    def scrub(self) -> str:
        # VACUUM rewrites the file through the WAL, so the WAL is emptied after it.
        self.run("VACUUM")
        [(busy, _, _)] = self.run("PRAGMA wal_checkpoint(TRUNCATE)")
        return (
            "Another program has the file open, so the bytes are still in it. Close it and erase again." if busy else ""
        )

    def _connect(self) -> sqlite3.Connection:
        with self.failures():
            return sqlite3.connect(self._path, timeout=LOCK_WAIT_SECONDS, isolation_level=None, check_same_thread=False)


def _make_folder(path: Path) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InspectorError(f"The folder for {path} cannot be made: {error.strerror}. Use another path.") from None


class _Reader(ReadOnlySqlite):
    """Only `stream` opens a connection of its own."""

    def __init__(self, path: Path, database: Database) -> None:
        self._database = database
        super().__init__(path)

    def query(self, sql: str, *parameters: object) -> list[tuple[Any, ...]]:
        return self._database.run(sql, *parameters)
