"""Read-only connections to SQLite files and Postgres servers."""

import os
import shutil
import sqlite3
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from functools import wraps
from pathlib import Path, PurePath
from typing import Any, ParamSpec, Protocol, TypeVar
from urllib.parse import quote

from inspector.core.errors import InspectorError
from inspector.paths import user_path

NO_POSTGRES = 'Postgres needs an extra. In the checkout, run: pip install ".[postgres]"'
_SQLITE_CAUSES = {
    "SQLITE_NOTADB": "is not a SQLite database. Choose the file that was given to SqliteSaver.",
    "SQLITE_CORRUPT": "is damaged. Restore it from a backup, with its -wal file if it has one.",
    "SQLITE_BUSY": "is locked by another program. Close that program or wait, then try again.",
    "SQLITE_READONLY": "is read-only. Make it and its folder writable, or use another file.",
    "SQLITE_FULL": "cannot grow: the disk is full. Free some space, then try again.",
    "SQLITE_IOERR": "could not be read or written. Check the disk and its free space.",
    "SQLITE_CANTOPEN": "cannot be opened. Check the path and its permissions.",
}


_READ_ATTEMPTS = 20
_SETTLED_NANOSECONDS = 2 * 10**9
P = ParamSpec("P")
T = TypeVar("T")


class ChangedError(InspectorError):
    """The file changed during a read that held no lock, so nothing from that read can be trusted."""


def read_again_if_changed(read: Callable[P, T]) -> Callable[P, T]:
    @wraps(read)
    def again(*arguments: P.args, **options: P.kwargs) -> T:
        for _ in range(_READ_ATTEMPTS - 1):
            with suppress(ChangedError):
                return read(*arguments, **options)
        return read(*arguments, **options)

    return again


class SmallQueries(Protocol):
    """A database that we only read."""

    label: str  # safe to show

    @property
    def path(self) -> Path | None:
        """None for a server."""

    def query(self, sql: str, *parameters: object) -> list[tuple[Any, ...]]:
        """Parameters are marked `?`."""

    def columns(self, table: str) -> set[str]:
        """Empty when there is no such table."""


class ReadOnlySql(SmallQueries, Protocol):
    """One that can also hand over checkpoints."""

    def stream(self, sql: str, *parameters: object) -> Iterator[tuple[Any, ...]]:
        """For large results. It can raise `ChangedError` at any row, so use it inside `read_again_if_changed`."""

    def version(self) -> object:
        """It costs little, and is equal to the last one only if nothing was written since."""


def is_postgres(location: str) -> bool:
    return location.startswith(("postgresql://", "postgres://"))


def is_wal_database(data: bytes) -> bool:
    return data[18:20] == b"\x02\x02"  # the header's write and read versions


def sqlite_uri(path: PurePath) -> str:
    """SQLite refuses a host in a URI, so that of a Windows network path goes into the path."""
    posix = path.as_posix()
    return f"file://{'' if posix.startswith('/') else '/'}{quote(os.fsencode(posix), safe='/:')}"


def open_read_only(location: str, label: str = "") -> ReadOnlySql:
    location = location.strip().strip("\"'")  # as a file manager's "copy as path" gives it
    if is_postgres(location):
        try:
            from inspector.stores.postgres import ReadOnlyPostgres
        except ImportError:
            raise InspectorError(NO_POSTGRES) from None
        return ReadOnlyPostgres(location)
    if "://" in location or "password=" in location:
        raise InspectorError(
            "A store is the path of a SQLite file, or a URL that starts with postgresql:// or http(s)://."
        )
    return ReadOnlySqlite(user_path(location), label)


def sqlite_failure(label: str, error: sqlite3.Error) -> InspectorError:
    code = "_".join(getattr(error, "sqlite_errorname", "").split("_")[:2])
    return InspectorError(f"{label} {_SQLITE_CAUSES.get(code, f'cannot be used: {error}.')}")


class ReadOnlySqlite:
    """Leaves the database and its WAL as they are, creates nothing beside them and blocks no checkpointer."""

    def __init__(self, path: Path, label: str = "") -> None:
        self.label = label or str(path)
        if not path.is_file():
            problem = "is a folder. Name the database file in it" if path.is_dir() else "does not exist. Check the path"
            raise InspectorError(f"{self.label} {problem}.")
        self.path = path.resolve()
        self._paths = {suffix: Path(f"{self.path}{suffix}") for suffix in ("", "-wal", "-shm", "-journal")}
        self._lock = threading.Lock()
        self._copy: tuple[object, tempfile.TemporaryDirectory[str]] | None = None
        self._left_by_a_crash: object = None  # the files, if their journal has to be rolled back

    def is_database(self) -> bool:
        """Even a locked or damaged one."""
        try:
            with closing(sqlite3.connect(f"{sqlite_uri(self.path)}?mode=ro&immutable=1", uri=True)) as connection:
                connection.execute("PRAGMA schema_version")
        except sqlite3.Error as error:
            return error.sqlite_errorname != "SQLITE_NOTADB"
        return True

    @read_again_if_changed
    def query(self, sql: str, *parameters: object) -> list[tuple[Any, ...]]:
        return list(self.stream(sql, *parameters))

    def stream(self, sql: str, *parameters: object) -> Iterator[tuple[Any, ...]]:
        files = self._files()
        holds_lock = self._has_writer(files)
        try:
            with closing(sqlite3.connect(self._uri(files), uri=True)) as connection:
                connection.execute("PRAGMA trusted_schema = OFF")
                yield from connection.execute(sql, parameters)
        except sqlite3.Error as error:
            self._check_unchanged(files)
            if getattr(error, "sqlite_errorname", "") == "SQLITE_READONLY_ROLLBACK":
                self._left_by_a_crash = files
                raise ChangedError(f"{self.label} was left in the middle of a write. Try again.") from None
            raise sqlite_failure(self.label, error) from None
        except (OSError, UnicodeError) as error:
            self._check_unchanged(files)
            raise InspectorError(f"{self.label} cannot be read: {error}.") from None
        if not holds_lock:
            self._check_unchanged(files)

    def columns(self, table: str) -> set[str]:
        # Tables only: a view could run an endless query.
        sql = "SELECT c.name FROM sqlite_master m, pragma_table_info(m.name) c WHERE m.type = 'table' AND m.name = ?"
        return {name for (name,) in self.query(sql, table)}

    def version(self) -> object:
        """A file's time moves in steps, so one that has just changed may change again and keep its time."""
        files = self._files()
        newest = max((each[1] for each in files.values() if isinstance(each, tuple)), default=0)
        return files if time.time_ns() - newest > _SETTLED_NANOSECONDS else object()

    def _files(self) -> dict[str, object]:
        """By suffix, the size and time of the database and of each file beside it. None for one that is absent."""
        files: dict[str, object] = {}
        for suffix, path in self._paths.items():
            try:
                status = path.stat()
                # Readers write to the index too, so only its presence counts.
                files[suffix] = suffix == "-shm" or (status.st_size, status.st_mtime_ns)
            except OSError:
                files[suffix] = None
        return files

    def _check_unchanged(self, before: dict[str, object]) -> None:
        if self._files() != before:
            raise ChangedError(f"{self.label} kept changing while it was read. Try again, or open a copy of it.")

    def _uri(self, files: dict[str, object]) -> str:
        if files == self._left_by_a_crash:
            return f"{self._copied(files, '-journal')}?mode=rw"
        if self._has_writer(files):
            return f"{sqlite_uri(self.path)}?mode=ro"
        if not files["-wal"]:
            # `mode=ro` alone would create -wal and -shm files, and fails in a folder that cannot take them.
            return f"{sqlite_uri(self.path)}?mode=ro&immutable=1"
        return f"{self._copied(files, '-wal')}?mode=ro"  # a WAL without its index

    def _copied(self, files: dict[str, object], suffix: str) -> str:
        """Where SQLite has to write before it can read, it does that to a copy."""
        with self._lock:
            if not self._copy or self._copy[0] != files:
                folder = tempfile.TemporaryDirectory(prefix="state-inspector-")
                for file in (self.path, self._paths[suffix]):
                    shutil.copyfile(file, Path(folder.name, file.name))
                self._copy = (files, folder)
            return sqlite_uri(Path(self._copy[1].name, self.path.name))

    def _has_writer(self, files: dict[str, object]) -> bool:
        """Whether a program has the database open. Then it is read with SQLite's own locks."""
        return bool(files["-journal"] or (files["-wal"] and files["-shm"]))
