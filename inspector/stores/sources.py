"""Read-only connections to SQLite files and Postgres servers."""

import shutil
import sqlite3
import tempfile
import threading
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any, Protocol

from inspector.core.errors import InspectorError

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


class Source(Protocol):
    label: str  # safe to show

    def query(self, sql: str, *parameters: object) -> Iterator[tuple[Any, ...]]:
        """Streams the rows. Parameters are marked `?`."""

    def columns(self, table: str) -> set[str]:
        """Empty when there is no such table."""


def is_postgres(location: str) -> bool:
    return location.startswith(("postgresql://", "postgres://"))


def is_wal_database(data: bytes) -> bool:
    return data[18:20] == b"\x02\x02"  # the header's write and read versions


def open_source(location: str, label: str = "") -> Source:
    location = location.strip().strip("\"'")  # as a file manager's "copy as path" gives it
    if is_postgres(location):
        try:
            from inspector.stores.postgres import PostgresSource
        except ImportError:
            raise InspectorError(NO_POSTGRES) from None
        return PostgresSource(location)
    if "://" in location or "password=" in location:
        raise InspectorError("A store is the path of a SQLite file, or a URL that starts with postgresql://.")
    return SqliteSource(Path(location).expanduser(), label)


def sqlite_failure(label: str, error: sqlite3.Error) -> InspectorError:
    code = "_".join(getattr(error, "sqlite_errorname", "").split("_")[:2])
    return InspectorError(f"{label} {_SQLITE_CAUSES.get(code, f'cannot be used: {error}.')}")


class SqliteSource:
    """Leaves the database and its WAL as they are, creates nothing beside them and blocks no writer."""

    def __init__(self, path: Path, label: str = "") -> None:
        self.label = label or str(path)
        if not path.is_file():
            problem = "is a folder. Name the database file in it" if path.is_dir() else "does not exist. Check the path"
            raise InspectorError(f"{self.label} {problem}.")
        self.path = path.resolve()
        self.wal = self.path.with_name(f"{self.path.name}-wal")
        self._lock = threading.Lock()
        self._copy: tuple[object, tempfile.TemporaryDirectory[str]] | None = None

    def query(self, sql: str, *parameters: object) -> Iterator[tuple[Any, ...]]:
        try:
            with closing(sqlite3.connect(self._uri(), uri=True)) as connection:
                connection.execute("PRAGMA trusted_schema = OFF")
                yield from connection.execute(sql, parameters)
        except sqlite3.Error as error:
            raise sqlite_failure(self.label, error) from None
        except (OSError, UnicodeError) as error:
            raise InspectorError(f"{self.label} cannot be read: {error}.") from None

    def columns(self, table: str) -> set[str]:
        # Tables only: a view could run an endless query.
        sql = "SELECT c.name FROM sqlite_master m, pragma_table_info(m.name) c WHERE m.type = 'table' AND m.name = ?"
        return {name for (name,) in self.query(sql, table)}

    def _uri(self) -> str:
        if not self.wal.exists():
            # `mode=ro` alone would create -wal and -shm files, and fails in a folder that cannot take them.
            return f"{self.path.as_uri()}?mode=ro&immutable=1"
        if self.path.with_name(f"{self.path.name}-shm").exists():
            return f"{self.path.as_uri()}?mode=ro"
        # A WAL without its index: SQLite has to build one, so let it do that beside a copy.
        with self._lock:
            stamp = [(file.stat().st_size, file.stat().st_mtime_ns) for file in (self.path, self.wal)]
            if not self._copy or self._copy[0] != stamp:
                folder = tempfile.TemporaryDirectory(prefix="state-inspector-")
                for file in (self.path, self.wal):
                    shutil.copyfile(file, Path(folder.name, file.name))
                self._copy = (stamp, folder)
            return f"{Path(self._copy[1].name, self.path.name).as_uri()}?mode=ro"
