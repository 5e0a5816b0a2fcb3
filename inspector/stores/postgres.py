"""A read-only Postgres source. Imported only for a Postgres URL, since psycopg is optional."""

import weakref
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import psycopg
from psycopg.conninfo import conninfo_to_dict

from inspector.core.errors import InspectorError, UnreachableError, logger
from inspector.core.secrets import redact

_IDLE_CONNECTIONS = 4


def postgres_label(url: str) -> str:
    try:
        parts = conninfo_to_dict(url)
    except psycopg.Error:
        parts = None
    # An unescaped @ or / in the password spills into the host or the database name, which messages repeat.
    if parts is None or any("@" in str(parts.get(key, "")) for key in ("host", "port", "dbname")):
        raise InspectorError(
            "That Postgres URL cannot be parsed. Write postgresql://user:password@host:5432/database, "
            "with special characters in the password percent-encoded."
        )
    return f"Postgres database {parts.get('dbname', '')} on {parts.get('host', 'this machine')}"


def postgres_failure(url: str, label: str, error: Exception) -> InspectorError:
    cause = redact(" ".join(str(error).split()), [str(conninfo_to_dict(url).get("password", ""))])
    kind = (
        UnreachableError
        if isinstance(error, psycopg.OperationalError) and "authentication" not in cause
        else InspectorError
    )
    if label != postgres_label(url):  # renamed to keep its address from visitors, and the cause may give it away
        logger.error("%s: %s", postgres_label(url), cause)
        return kind(f"{label} cannot be used just now. Try again; its host will find the cause in the log.")
    advice = "Check the user name and password." if "authentication" in cause else "Check the URL and the server."
    return kind(f"{postgres_label(url)} cannot be used: {cause[:300].rstrip('.')}. {advice}")


class ReadOnlyPostgres:
    """Each query runs in a read-only transaction."""

    path = None

    def __init__(self, url: str) -> None:
        self.label = postgres_label(url)
        self._url = url
        self._idle: list[psycopg.Connection[Any]] = []
        weakref.finalize(self, _close_all, self._idle)

    def query(self, sql: str, *parameters: object) -> list[tuple[Any, ...]]:
        return list(self.stream(sql, *parameters))

    def stream(self, sql: str, *parameters: object) -> Iterator[tuple[Any, ...]]:
        connection, finished = None, False
        try:
            connection = self._connection()
            yield from connection.cursor().stream(sql.replace("?", "%s"), parameters, binary=True)
            connection.rollback()
            finished = True
        except psycopg.Error as error:
            raise postgres_failure(self._url, self.label, error) from None
        finally:
            if connection and finished and len(self._idle) < _IDLE_CONNECTIONS:
                self._idle.append(connection)
            elif connection:
                connection.close()

    def columns(self, table: str) -> set[str]:
        sql = "SELECT attname::text FROM pg_attribute WHERE attrelid = to_regclass(?) AND attnum > 0"
        return {name for (name,) in self.query(sql, table)}

    def version(self) -> object:
        return self.query("SELECT txid_current_snapshot()::text")

    def _connection(self) -> psycopg.Connection[Any]:
        """One that is inside a read-only transaction.

        Nothing is set or prepared for the session: behind a pooler, the owner's app gets that session next.
        """
        with suppress(IndexError):
            while connection := self._idle.pop():
                try:
                    connection.execute("")  # begins the transaction, and fails if the server has restarted
                    return connection
                except psycopg.Error:
                    connection.close()
        connection = psycopg.connect(self._url, connect_timeout=10, prepare_threshold=None)
        connection.read_only = True
        return connection


def _close_all(connections: list[psycopg.Connection[Any]]) -> None:
    for connection in connections:
        connection.close()
