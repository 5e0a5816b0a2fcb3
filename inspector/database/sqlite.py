"""Our own tables and the saver in a SQLite file."""

import os
import sqlite3
import sys
import threading
import weakref
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from inspector.core.errors import InspectorError, LockedError
from inspector.database.connection import Database, Execute
from inspector.stores.sqlite import CALLS_FILE_ID, ReadOnlySqlite, sqlite_failure

if TYPE_CHECKING:
    from langgraph.checkpoint.base import BaseCheckpointSaver

LOCK_WAIT_SECONDS = 10.0
_SYNC = "PRAGMA synchronous = NORMAL"  # with a WAL, safe against a killed process
_NO_SYNC = "PRAGMA synchronous = OFF"  # safe against a killed process, but not against a power cut


class SqliteDatabase(Database):
    """Creates the file and its folder if they are missing. Without a path, the database is in memory."""

    def __init__(self, path: Path | None, lock_wait: float | None = None) -> None:
        self.label = str(path or "The recorder's memory")
        self.saver_tables = {"checkpoints": "length(checkpoint) + length(metadata)", "writes": "length(value)"}
        self._path = path or ":memory:"
        self._lock_wait = LOCK_WAIT_SECONDS if lock_wait is None else lock_wait
        self._lock = threading.RLock()
        if path:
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
            self._choose_journal()
            self._create_tables()
        self.run(_SYNC)

    def _choose_journal(self) -> None:
        self.run("PRAGMA journal_mode = WAL")

    @contextmanager
    def transaction(self) -> Iterator[Execute]:
        with self._lock, self.failures(), self.connection:
            self.connection.execute("BEGIN IMMEDIATE")
            yield self.run

    def run(self, sql: str, *parameters: object) -> list[tuple[Any, ...]]:
        with self._lock, self.failures():
            return self.connection.execute(sql, parameters).fetchall()

    query = run  # with `columns`, what `CallLog` needs to read from here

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
        return _Reader(Path(self._path), self)

    def scrub(self) -> str:
        # VACUUM rewrites the file through the WAL, so the WAL is emptied after it.
        self.run("VACUUM")
        [(busy, _, _)] = self.run("PRAGMA wal_checkpoint(TRUNCATE)")
        return (
            "Another program has the file open, so the bytes are still in it. Close it and erase again." if busy else ""
        )

    def _connect(self) -> sqlite3.Connection:
        with self.failures():
            return sqlite3.connect(self._path, timeout=self._lock_wait, isolation_level=None, check_same_thread=False)


class CallsDatabase(SqliteDatabase):
    """A Recorder's file. It has no WAL, so all of it is in the one file that a user may move at any time."""

    def __init__(self, path: Path) -> None:
        super().__init__(path, lock_wait=0)

    def _prepare(self) -> None:
        super()._prepare()
        if self.run("PRAGMA journal_mode") != [("wal",)]:
            self.run(_NO_SYNC)

    def _choose_journal(self) -> None:
        if self.columns("checkpoints"):  # a checkpointer shares the file, and the journal is its choice
            return
        with suppress(LockedError):  # a file of format 2 keeps its WAL if another program has it open
            self.run("PRAGMA journal_mode = DELETE")
            self.run(_NO_SYNC)  # a new file is made during a model call, so that must be quick too
            self.run(f"PRAGMA application_id = {CALLS_FILE_ID}")


@contextmanager
def open_calls(path: Path) -> Iterator[CallsDatabase]:
    """Recorders take turns by a lock on the folder, because SQLite's lock goes with the file when that is moved.

    A moved file and the new one at its path have journals of the same name. If both were open, SQLite would roll the
    new file's journal back into the moved file, and so empty it.
    """
    _make_folder(path)
    with ExitStack() as stack:
        if sys.platform != "win32":  # Windows does not move an open file
            import fcntl

            try:
                folder = os.open(path.parent, os.O_RDONLY)
                stack.callback(os.close, folder)
                fcntl.flock(folder, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise LockedError(f"The folder of {path} is locked by another program.") from None
            except OSError as error:
                raise InspectorError(f"The folder of {path} cannot be locked: {error.strerror}.") from None
        yield stack.enter_context(closing(CallsDatabase(path)))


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
