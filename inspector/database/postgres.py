"""Our own tables and the saver on Postgres. Imported only for a Postgres URL, since the packages are optional."""

import random
import time
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import psycopg
from langgraph.checkpoint.postgres import PostgresSaver
from psycopg import errors
from psycopg_pool import ConnectionPool

from inspector.core.errors import InspectorError
from inspector.database.connection import Database, Execute
from inspector.stores.postgres import ReadOnlyPostgres, postgres_failure, postgres_label

_SETUP_ATTEMPTS = 20
_COLLISIONS = (
    errors.UniqueViolation,
    errors.DuplicateTable,
    errors.DuplicateColumn,
    errors.DuplicateObject,
    errors.DeadlockDetected,
)
ERASURE_LIMIT = (
    "The rows are deleted, so no query finds them. Postgres can keep the bytes in its table files, its "
    "write-ahead log, replicas and backups; only its administrator can clear those."
)


class PostgresDatabase(Database):
    """Uses one connection pool for our tables and one for the saver."""

    def __init__(self, url: str) -> None:
        self.label = postgres_label(url)
        self.saver_tables = {
            "checkpoints": "pg_column_size(checkpoint) + pg_column_size(metadata)",
            "checkpoint_blobs": "octet_length(blob)",
            "checkpoint_writes": "octet_length(blob)",
        }
        self._url = url
        # A pool would hide a refused login behind its own time-out, so the first connection is made directly.
        with self.failures():
            psycopg.connect(url, connect_timeout=10).close()
            self._pool = self._open_pool()
            self._saver = _Saver(self._open_pool())
        self._set_up()

    def _set_up(self) -> None:
        """Processes that start together can collide here. The one that loses waits, and finds the work done.

        A lock would have to belong to the session, and behind a pooler that would outlive this process.
        """
        for attempt in range(1, _SETUP_ATTEMPTS + 1):
            try:
                if not (self.run("SELECT to_regclass('inspector_format')::text")[0][0] and self._is_current()):
                    self._create_tables()
                with self.failures():
                    self._saver.setup()
                return
            except InspectorError as error:
                if attempt == _SETUP_ATTEMPTS or not isinstance(error.__context__, _COLLISIONS):
                    raise
                time.sleep(random.uniform(0.1, 0.5))

    @contextmanager
    def transaction(self) -> Iterator[Execute]:
        with self.failures(), self._pool.connection() as connection, connection.transaction():
            yield lambda sql, *parameters: _execute(connection, sql, parameters)

    def run(self, sql: str, *parameters: object) -> list[tuple[Any, ...]]:
        with self.failures(), self._pool.connection() as connection:
            return _execute(connection, sql, parameters)

    @contextmanager
    def failures(self) -> Iterator[None]:
        try:
            yield
        except psycopg.Error as error:
            raise postgres_failure(self._url, self.label, error) from None

    def saver(self) -> PostgresSaver:
        return self._saver

    def reader(self) -> ReadOnlyPostgres:
        return _Reader(self._url, self)

    def scrub(self) -> str:
        return ERASURE_LIMIT

    def _open_pool(self) -> ConnectionPool[Any]:
        options = {"autocommit": True, "prepare_threshold": None}
        check = ConnectionPool.check_connection
        pool = ConnectionPool(self._url, min_size=1, max_size=6, kwargs=options, check=check, open=True)
        weakref.finalize(self, pool.close)
        return pool


class _Saver(PostgresSaver):
    """LangGraph's saver, made safe for a pooler and for any text."""

    def __init__(self, pool: ConnectionPool[Any]) -> None:
        super().__init__(pool)
        # So that each write ends with COMMIT. A pipeline ends with a message that gets no reply, and PgBouncer can
        # hold a server connection while it waits for one.
        self.supports_pipeline = False

    def put(self, config: Any, checkpoint: Any, metadata: Any, new_versions: Any) -> Any:
        """Text fields, such as the summary, go into a JSON column."""
        values = {name: _without_nul(value) for name, value in checkpoint["channel_values"].items()}
        storable: Any = {**checkpoint, "channel_values": values}
        return super().put(config, storable, metadata, new_versions)


def _without_nul(value: object) -> object:
    """Postgres cannot store that character in text or in JSON."""
    return value.replace("\0", "\ufffd") if isinstance(value, str) else value


class _Reader(ReadOnlyPostgres):
    """Only `stream` uses a connection outside the pool."""

    def __init__(self, url: str, database: Database) -> None:
        super().__init__(url)
        self._database = database

    def query(self, sql: str, *parameters: object) -> list[tuple[Any, ...]]:
        return self._database.run(sql, *parameters)


def _execute(connection: psycopg.Connection[Any], sql: str, parameters: tuple[object, ...]) -> list[tuple[Any, ...]]:
    cursor = connection.execute(sql.replace("?", "%s"), [_without_nul(each) for each in parameters])
    return cursor.fetchall() if cursor.description else []
