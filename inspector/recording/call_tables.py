"""Calls in SQL tables: those of the app's own threads, and a Recorder's file of formats 1 to 3."""

import json
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence

from inspector.core.errors import InspectorError
from inspector.core.thread.history import History
from inspector.core.thread.records import Call
from inspector.database.connection import Database, Execute
from inspector.database.format import check_format
from inspector.recording.call_rows import DAMAGE, Recorded, Row, RowReader, list_of, plain_text, to_row
from inspector.stores.search import Match, Needle
from inspector.stores.sqlite import SmallQueries

CALL_TABLES = ("inspector_calls", "inspector_texts", "inspector_last_inputs")
_AT_THE_END = Row._fields[Row._fields.index("output") :]  # the columns that a call's end fills in


def save(database: Database, thread_id: str, call: Call) -> None:
    """A call is saved when it starts, so that one which never returns still shows its input, and again when it ends."""
    with database.transaction() as execute:
        save_in(execute, thread_id, call)


def save_in(execute: Execute, thread_id: str, call: Call, columns: Collection[str] = Row._fields) -> None:
    """`columns` are those of the table, since an earlier format lacks some."""
    own = list_of(call)
    if execute("SELECT 1 FROM inspector_calls WHERE thread_id = ? AND id = ?", thread_id, call.id):
        values = _values(execute, thread_id, call, own, call.id, own)
        names = ", ".join(f"{name} = ?" for name in _AT_THE_END)
        sql = f"UPDATE inspector_calls SET {names} WHERE thread_id = ? AND id = ?"
        execute(sql, *(values[name] for name in _AT_THE_END), thread_id, call.id)
        return
    last = execute("SELECT node, call_id, position, digests FROM inspector_last_inputs WHERE thread_id = ?", thread_id)
    base_id, base = next(((key, text.split()) for node, key, _, text in last if node == call.node), (None, []))
    position = 1 + max((row[2] for row in last), default=0)
    values = _values(execute, thread_id, call, own, base_id, base)
    values = {"thread_id": thread_id, "position": position} | {name: values[name] for name in values if name in columns}
    execute(
        f"INSERT INTO inspector_calls ({', '.join(values)}) VALUES ({', '.join('?' * len(values))})", *values.values()
    )
    execute(
        """INSERT INTO inspector_last_inputs VALUES (?, ?, ?, ?, ?) ON CONFLICT (thread_id, node) DO UPDATE
           SET call_id = excluded.call_id, position = excluded.position, digests = excluded.digests""",
        *(thread_id, call.node, call.id, position, " ".join(own)),
    )


def _values(
    execute: Execute, thread_id: str, call: Call, own: list[str], base_id: str | None, base: list[str]
) -> dict[str, object]:
    """Saves the call's texts, and gives its row by column."""
    row, texts = to_row(call, own, base_id, base)
    for digest, text in texts.items():
        body = text if isinstance(text, str) else json.dumps(plain_text(text))
        execute("INSERT INTO inspector_texts VALUES (?, ?, ?) ON CONFLICT DO NOTHING", thread_id, digest, body)
    return row._asdict() | {"input": json.dumps(row.input), "details": row.details and json.dumps(row.details)}


class CallTables:
    """The call records in one database, read-only. It is a `CallSource`."""

    def __init__(self, db: SmallQueries, version: Callable[[], object] | None = None) -> None:
        """With the database's `version`, the stamps are kept until something is written."""
        if not db.columns("inspector_format"):
            raise InspectorError(f"{db.label} holds no call records. Name the file that was given to Recorder.")
        for (number,) in db.query("SELECT version FROM inspector_format"):
            check_format(db.label, number)
        self.db, self._version = db, version
        self._stamps: tuple[object, dict[str, object]] = (None, {})
        self.label, self.files = db.label, [db.path]

    def stamps(self) -> dict[str, object]:
        sql = "SELECT thread_id, count(*), count(seconds) FROM inspector_calls GROUP BY thread_id"
        version = self._version() if self._version else None
        if version is None or version != self._stamps[0]:
            self._stamps = (version, {thread_id: tuple(counts) for thread_id, *counts in self.db.query(sql)})
        return self._stamps[1]

    def stamp(self, thread_id: str) -> object:
        """How many calls have begun, and how many have ended."""
        return self.db.query("SELECT count(*), count(seconds) FROM inspector_calls WHERE thread_id = ?", thread_id)

    def find(self, needle: Needle, thread_ids: Iterable[str]) -> Iterator[Match]:
        sql = """SELECT body FROM inspector_texts WHERE thread_id = ?
                 UNION ALL SELECT error FROM inspector_calls WHERE thread_id = ? AND error <> ''"""
        for thread_id in thread_ids:
            for (body,) in self.db.query(sql, thread_id, thread_id):
                if needle.in_json(body):
                    yield Match(thread_id, None, "call record")

    def read(self, thread_id: str, known: Sequence[Call] = (), stored: History | None = None) -> Recorded:
        columns = self.db.columns("inspector_calls")
        names = ", ".join(name if name in columns else "NULL" for name in Row._fields)
        found = self.db.query(f"SELECT {names} FROM inspector_calls WHERE thread_id = ? ORDER BY position", thread_id)
        # After the calls, so that none of their texts is missing.
        texts = dict(self.db.query("SELECT digest, body FROM inspector_texts WHERE thread_id = ?", thread_id))
        rows = []
        for key, base_id, steps, *values, details in found:
            try:
                rows.append(Row._make((key, base_id, json.loads(steps), *values, json.loads(details or "{}"))))
            except DAMAGE:
                continue
        return RowReader(texts, known, stored).read(rows, damaged=len(found) - len(rows))
