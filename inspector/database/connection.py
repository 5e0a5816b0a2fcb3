"""A writable connection to our own tables, apart from the saver's."""

import sqlite3
import threading
import weakref
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

from inspector.core.errors import InspectorError
from inspector.paths import user_path
from inspector.recording.log_reader import FORMAT_VERSION, check_format
from inspector.stores.sqlite import NO_POSTGRES, is_postgres, sqlite_failure

if TYPE_CHECKING:
    from langgraph.checkpoint.base import BaseCheckpointSaver

LOCK_WAIT_SECONDS = 10.0


class Execute(Protocol):
    def __call__(self, sql: str, *parameters: object) -> list[tuple[Any, ...]]:
        """Parameters are marked `?`."""


class Database(ABC):
    label: str
    saver_tables: dict[str, str]  # each of the saver's tables, with an expression for a row's bytes

    @abstractmethod
    def transaction(self) -> AbstractContextManager[Execute]: ...

    @abstractmethod
    def run(self, sql: str, *parameters: object) -> list[tuple[Any, ...]]:
        """One statement on its own."""

    @abstractmethod
    def failures(self) -> AbstractContextManager[None]:
        """Turns this database's errors, the saver's too, into messages."""

    @abstractmethod
    def saver(self) -> "BaseCheckpointSaver[str]": ...

    @abstractmethod
    def scrub(self) -> str:
        """Takes deleted rows out of the files as far as can be done, and says what is left, if anything."""

    def _create_tables(self) -> None:
        with self.transaction() as execute:
            for statement in Path(__file__).with_name("schema.sql").read_text("utf-8").split(";"):
                execute(statement)
            execute("INSERT INTO inspector_format VALUES (?) ON CONFLICT DO NOTHING", FORMAT_VERSION)

    def _is_current(self) -> bool:
        [(version,)] = self.run("SELECT coalesce(max(version), 0) FROM inspector_format")
        check_format(self.label, version)
        return bool(version == FORMAT_VERSION)


def open_database(location: str) -> Database:
    if not is_postgres(location):
        if "://" in location:
            raise InspectorError("The database is the path of a SQLite file, or a URL that starts with postgresql://.")
        return SqliteDatabase(user_path(location))
    try:
        from inspector.database.postgres import PostgresDatabase
    except ImportError:
        raise InspectorError(NO_POSTGRES) from None
    return PostgresDatabase(location)


class SqliteDatabase(Database):
    def __init__(self, path: Path, lock_wait: float | None = None) -> None:
        self.label = str(path)
        self.saver_tables = {"checkpoints": "length(checkpoint) + length(metadata)", "writes": "length(value)"}
        self._path = path
        self._lock_wait = LOCK_WAIT_SECONDS if lock_wait is None else lock_wait
        self._lock = threading.RLock()
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InspectorError(f"The folder for {path} cannot be made: {error.strerror}. Use another path.") from None
        self.connection = self._connect()
        weakref.finalize(self, self.connection.close)
        if not (self.run("SELECT 1 FROM sqlite_master WHERE name = 'inspector_format'") and self._is_current()):
            self.run("PRAGMA journal_mode = WAL")
            self._create_tables()

    @contextmanager
    def transaction(self) -> Iterator[Execute]:
        with self._lock, self.failures(), self.connection:
            self.connection.execute("BEGIN IMMEDIATE")
            yield self.run

    def run(self, sql: str, *parameters: object) -> list[tuple[Any, ...]]:
        with self._lock, self.failures():
            return self.connection.execute(sql, parameters).fetchall()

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
            saver.setup()
        return saver

    def scrub(self) -> str:
        # VACUUM rewrites the file through the WAL, so the WAL is emptied after it.
        self.run("VACUUM")
        [(busy, _, _)] = self.run("PRAGMA wal_checkpoint(TRUNCATE)")
        return (
            "Another program has the file open, so the bytes are still in it. Close it and erase again." if busy else ""
        )

    def _connect(self) -> sqlite3.Connection:
        with self.failures():
            connection = sqlite3.connect(self._path, self._lock_wait, isolation_level=None, check_same_thread=False)
            connection.execute("PRAGMA synchronous = NORMAL")  # with a WAL, safe against a killed process
        return connection
