"""The savers' tables, in each schema that LangGraph has used, as streams of undecoded rows."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from itertools import groupby
from operator import itemgetter
from typing import Any

from inspector.core.errors import InspectorError
from inspector.core.selection import EVERY_THREAD, Selection
from inspector.stores.decode import Encoded
from inspector.stores.source import ThreadCount
from inspector.stores.sqlite import ReadOnlySql, ReadOnlySqlite

# Postgres keeps a checkpoint's larger values in their own table, once for each version.
_POSTGRES_BLOBS = """(
    SELECT array_agg(ARRAY[convert_to(b.channel, 'UTF8'), convert_to(b.type, 'UTF8'), b.blob])
    FROM jsonb_each_text(c.checkpoint -> 'channel_versions') v
    JOIN checkpoint_blobs b ON b.thread_id = c.thread_id AND b.checkpoint_ns = c.checkpoint_ns
     AND b.channel = v.key AND b.version = v.value AND b.type <> 'empty')"""
_SQLITE_METADATA = """EXISTS (
    SELECT 1 FROM json_each(CASE WHEN json_valid(CAST(metadata AS text)) THEN CAST(metadata AS text) ELSE '{}' END) m
    WHERE m.key = ? AND CASE WHEN m.type IN ('true', 'false') THEN m.type ELSE CAST(m.atom AS text) END = ?)"""
_UUID_EPOCH = datetime(1582, 10, 15, tzinfo=UTC)  # a version 6 id starts with the tenths of microseconds since then
_UUID_6 = re.compile("[0-9a-f]{8}-[0-9a-f]{4}-6[0-9a-f]{3}-")
_MICROSECOND = timedelta(microseconds=1)


@dataclass(frozen=True, slots=True)
class Counts:
    """Enough to tell that a thread has changed."""

    checkpoints: int
    writes: int
    newest_id: str
    signals: int = 0  # a hash of the errors and interrupts, since LangGraph writes a later one over the last


@dataclass(frozen=True, slots=True)
class Row:
    """One stored checkpoint, not yet decoded."""

    id: str
    parent_id: str | None
    namespace: str
    checkpoint: Encoded
    metadata: bytes
    blobs: dict[str, Encoded]


@dataclass(frozen=True, slots=True)
class WriteRow:
    """One stored write, not yet decoded."""

    checkpoint_id: str
    task_id: str
    task_path: str
    channel: str
    value: Encoded
    is_signal: bool  # an error, an interrupt or the like, which can be written again


class SaverTables:
    """Finds out which schema a database has, and reads its rows."""

    def __init__(self, db: ReadOnlySql) -> None:
        self.db = db
        columns = db.columns("checkpoints")
        is_sqlite = isinstance(db, ReadOnlySqlite)
        # Rows are read in the order of the primary key, since sorting would copy every blob.
        if {"thread_id", "thread_ts", "parent_ts", "checkpoint"} <= columns:
            self._id = self._order = "thread_ts"
            self._columns = f"parent_ts, '', NULL, checkpoint, {'metadata' if 'metadata' in columns else 'NULL'}, NULL"
        elif {"thread_id", "checkpoint_id", "parent_checkpoint_id", "checkpoint", "metadata"} <= columns:
            self._id, self._order = "checkpoint_id", "checkpoint_ns, checkpoint_id"
            self._columns = "parent_checkpoint_id, checkpoint_ns, " + (
                "type, checkpoint, metadata, NULL"
                if is_sqlite
                else f"'json'::text, checkpoint::text AS body, metadata::text AS about, {_POSTGRES_BLOBS}"
            )
        elif {"thread_id", "checkpoint_ns", "checkpoint"} <= columns:
            raise InspectorError(f"{db.label} was written by a shallow saver, which keeps no history to show.")
        else:
            hint = " If it was copied from a running app, its -wal file must come with it." if is_sqlite else ""
            raise InspectorError(f"{db.label} has no LangGraph checkpoint tables.{hint}")
        self._has_metadata = _SQLITE_METADATA if is_sqlite else "metadata ->> ?::text = ?"
        self._writes_table, self._value = ("writes", "value") if is_sqlite else ("checkpoint_writes", "blob")
        written = db.columns(self._writes_table)
        self._has_writes = {self._id, "task_id", "idx", "channel", "type", self._value} <= written
        self._task_path = "task_path" if "task_path" in written else "NULL"

    def threads(self, selection: Selection = EVERY_THREAD) -> list[ThreadCount]:
        """Oldest first. No checkpoint is read, since an id holds its time. The selection's limit is not applied."""
        conditions, values = ["1 = 1"], []
        if selection.since:
            # The oldest releases used a time as the id.
            newest, is_uuid = f"max({self._id})", f"substr(max({self._id}), 15, 1) = '6'"
            conditions.append(f"CASE WHEN {is_uuid} THEN {newest} >= ? ELSE {newest} >= ? END")
            values += [_first_id_at(selection.since), selection.since.astimezone(UTC).isoformat()]
        for key, value in selection.where:
            conditions.append(f"thread_id IN (SELECT thread_id FROM checkpoints WHERE {self._has_metadata})")
            values += [key, value]
        sql = f"""SELECT thread_id, count(*), max({self._id}) FROM checkpoints GROUP BY thread_id
                  HAVING {" AND ".join(conditions)} ORDER BY min({self._id})"""
        return [
            ThreadCount(str(thread), count, _time_of(str(last))) for thread, count, last in self.db.query(sql, *values)
        ]

    def counts(self, thread_id: str) -> Counts:
        return self._counts("thread_id = ?", thread_id).get(thread_id, Counts(0, 0, ""))

    def all_counts(self) -> dict[str, Counts]:
        return self._counts("1 = 1")

    def _counts(self, where: str, *parameters: str) -> dict[str, Counts]:
        sql = f"SELECT thread_id, count(*), max({self._id}) FROM checkpoints WHERE {where} GROUP BY thread_id"
        checkpoints = self.db.query(sql, *parameters)
        written: dict[str, int] = {}
        signals = defaultdict(set)
        if self._has_writes:
            table = f"FROM {self._writes_table} WHERE {where}"
            written = dict(self.db.query(f"SELECT thread_id, count(*) {table} GROUP BY thread_id", *parameters))
            sql = f"SELECT thread_id, {self._id}, task_id, {self._value} {table} AND idx < 0"
            for thread, *signal in self.db.query(sql, *parameters):
                signals[thread].add(tuple(signal))
        return {
            str(thread): Counts(count, written.get(thread, 0), str(newest), hash(frozenset(signals[thread])))
            for thread, count, newest in checkpoints
        }

    def rows(self, thread_id: str, *, after: str = "", only: str = "") -> Iterator[Row]:
        """Each namespace's rows, oldest first."""
        sql = f"""SELECT {self._id}, {self._columns} FROM checkpoints c
                  WHERE thread_id = ? AND {self._id} {"=" if only else ">"} ? ORDER BY {self._order}"""
        return (_row(*each) for each in self.db.stream(sql, thread_id, only or after))

    def writes(self, thread_id: str, *, since: str = "") -> Iterator[WriteRow]:
        """The writes from the checkpoint `since` on, and the signals of every checkpoint."""
        return (write for _, write in self._writes(f"thread_id = ? AND ({self._id} >= ? OR idx < 0)", thread_id, since))

    def batch(self, thread_ids: Sequence[str]) -> Iterator[tuple[str, list[Row], list[WriteRow]]]:
        """All that several threads have, in two queries. Only one thread's checkpoints are held at a time."""
        where = f"thread_id IN ({', '.join('?' * len(thread_ids))})"
        writes = defaultdict(list)
        for thread_id, write in self._writes(where, *thread_ids):
            writes[thread_id].append(write)
        sql = f"""SELECT thread_id, {self._id}, {self._columns} FROM checkpoints c
                  WHERE {where} ORDER BY thread_id, {self._order}"""
        for thread_id, rows in groupby(self.db.stream(sql, *thread_ids), itemgetter(0)):
            yield str(thread_id), [_row(*each[1:]) for each in rows], writes.pop(str(thread_id), [])

    def _writes(self, where: str, *parameters: str) -> Iterator[tuple[str, WriteRow]]:
        sql = f"""SELECT thread_id, {self._id}, task_id, {self._task_path}, channel, type, {self._value}, idx < 0
                  FROM {self._writes_table} WHERE {where} ORDER BY thread_id, {self._order}, task_id, idx"""
        for thread, key, task, path, channel, tag, value, signal in (
            self.db.stream(sql, *parameters) if self._has_writes else ()
        ):
            yield (
                str(thread),
                WriteRow(str(key), str(task), str(path or ""), str(channel), (tag, _bytes(value)), bool(signal)),
            )


def _row(key: object, parent: object, namespace: object, tag: str, blob: Any, metadata: Any, blobs: Any) -> Row:
    apart: dict[str, Encoded] = {name.decode(): (kind.decode(), _bytes(data)) for name, kind, data in blobs or ()}
    return Row(
        str(key), str(parent) if parent else None, str(namespace or ""), (tag, _bytes(blob)), _bytes(metadata), apart
    )


def _first_id_at(moment: datetime) -> str:
    ticks = f"{min(max((moment - _UUID_EPOCH) // _MICROSECOND * 10, 0), 16**15 - 1):015x}"
    return f"{ticks[:8]}-{ticks[8:12]}-6{ticks[12:]}"


def _time_of(checkpoint_id: str) -> str:
    if not _UUID_6.match(checkpoint_id):
        return checkpoint_id
    ticks = int(checkpoint_id[:8] + checkpoint_id[9:13] + checkpoint_id[15:18], 16)
    return (_UUID_EPOCH + ticks // 10 * _MICROSECOND).isoformat()


def _bytes(value: Any) -> bytes:
    return value if isinstance(value, bytes) else b"" if value is None else str(value).encode()
