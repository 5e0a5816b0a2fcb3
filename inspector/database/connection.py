"""What the app needs from the database that it writes to."""

from abc import ABC, abstractmethod
from contextlib import AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

from inspector.database.format import ADDED_CALL_COLUMNS, FORMAT_VERSION, check_format
from inspector.stores.sqlite import ReadOnlySql

if TYPE_CHECKING:
    from langgraph.checkpoint.base import BaseCheckpointSaver


class Execute(Protocol):
    """Runs one statement inside a transaction."""

    def __call__(self, sql: str, *parameters: object) -> list[tuple[Any, ...]]:
        """Parameters are marked `?`."""


class Database(ABC):
    """A writable connection to our own tables. The saver has a separate one."""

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
    def reader(self) -> ReadOnlySql:
        """For reading threads. Its `query` goes through `run`, since a new connection costs more than most queries."""

    @abstractmethod
    def scrub(self) -> str:
        """Takes deleted rows out of the files as far as can be done, and says what is left, if anything."""

    def _create_tables(self) -> None:
        """Also brings the tables of an earlier format up to date."""
        with self.transaction() as execute:
            for statement in Path(__file__).with_name("schema.sql").read_text("utf-8").split(";"):
                execute(statement)
            found = execute("SELECT max(version) FROM inspector_format")[0][0] or FORMAT_VERSION
            for version, column in ADDED_CALL_COLUMNS.items():
                if version > found:
                    execute(f"ALTER TABLE inspector_calls ADD COLUMN {column}")
            execute("INSERT INTO inspector_format VALUES (?) ON CONFLICT DO NOTHING", FORMAT_VERSION)

    def _is_current(self) -> bool:
        [(version,)] = self.run("SELECT coalesce(max(version), 0) FROM inspector_format")
        check_format(self.label, version)
        return bool(version == FORMAT_VERSION)
