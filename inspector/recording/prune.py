"""Deletes calls from a Recorder's file while its app goes on recording.

A thread's calls build on each other. So those that stay are written again, and then all its old records are erased.
"""

import sqlite3
from collections import Counter
from collections.abc import Collection, Iterable
from contextlib import closing
from dataclasses import dataclass
from datetime import datetime
from io import FileIO
from pathlib import Path
from typing import Any

from inspector.core.errors import InspectorError
from inspector.core.thread.records import Call
from inspector.recording.call_lines import PRUNED, ThreadWriter, line_of, read_lines
from inspector.recording.call_rows import Recorded
from inspector.recording.call_sources import open_calls
from inspector.recording.call_tables import CALL_TABLES, CallTables, save_in
from inspector.recording.calls_file import append, open_log
from inspector.recording.line_sources import LineIndex, LinesInFile
from inspector.stores.sqlite import sqlite_failure

_LOCK_WAIT_SECONDS = 30


@dataclass(frozen=True, slots=True)
class CallsToDelete:
    """The calls to delete. With both conditions, a call must meet both."""

    threads: Collection[str] = ()  # empty: every thread
    before: datetime | None = None

    def kept(self, recorded: Recorded) -> list[Call]:
        calls = (*recorded.calls, *recorded.tool_runs)
        later = [call for call in calls if self.before and datetime.fromisoformat(call.started) >= self.before]
        return sorted(later, key=lambda call: call.started)

    def takes_from(self, recorded: Recorded) -> bool:
        return not self.before or len(self.kept(recorded)) < len(recorded.calls) + len(recorded.tool_runs)

    def among(self, thread_ids: Iterable[str]) -> list[str]:
        return [thread_id for thread_id in thread_ids if not self.threads or thread_id in self.threads]


def prune(location: str, selection: CallsToDelete) -> Counter[str]:
    """How many model calls were deleted from each thread that lost a record."""
    sources, deleted = open_calls(location), Counter[str]()
    if not all(isinstance(source, LinesInFile | CallTables) and source.files[0] for source in sources):
        raise InspectorError(f"prune changes only a Recorder's file, and {sources[0].label} is not one.")
    for source in sources:
        try:
            if isinstance(source, LinesInFile):
                deleted.update(_from_lines(source, selection))
            elif isinstance(source, CallTables) and source.db.path:
                deleted.update(_from_tables(source.db.path, selection))
        except OSError as error:
            raise InspectorError(f"{source.label} cannot be changed: {error.strerror}.") from None
        except sqlite3.Error as error:
            raise sqlite_failure(source.label, error) from None
    return deleted


def _lost(recorded: Recorded, kept: list[Call]) -> int:
    return len(recorded.calls) - sum(not call.is_tool_run for call in kept)


def _from_lines(source: LinesInFile, selection: CallsToDelete) -> dict[str, int]:
    """Lines are blanked in place. A new file, renamed over the old one, would lose what the app appends meanwhile."""
    deleted, index = {}, LineIndex(source.label)
    with open_log(source.path, "rb+") as file, open_log(source.path, "ab+") as end:
        index.update(file)
        for thread_id in selection.among(index.places):
            old = index.lines(file, thread_id)
            recorded = read_lines(old.values())
            if not selection.takes_from(recorded):
                continue
            kept = selection.kept(recorded)
            _write_again(end, thread_id, kept)
            if kept and recorded.damaged:  # so that nobody takes the rest for the whole thread
                append(end, line_of(thread_id, b'"damaged":true}'))
            for offset, size in old:  # from the end of each line, so that a half-blanked one still names its thread
                file.seek(offset + size // 2)
                file.write(b" " * (size - size // 2))
                file.seek(offset)
                file.write(b" " * (size // 2))
            # A writer notices blanked lines by itself. What it built on them until now has to be written again.
            index.update(file)
            new = index.lines(file, thread_id).values()
            readable, whole = read_lines(new), read_lines([*old.values(), *new])
            done = {(call.id, call.seconds) for each in (recorded, readable) for call in (*each.calls, *each.tool_runs)}
            late = [call for call in (*whole.calls, *whole.tool_runs) if (call.id, call.seconds) not in done]
            _write_again(end, thread_id, late)
            deleted[thread_id] = _lost(recorded, kept)
        if deleted:
            append(end, PRUNED)
    return deleted


def _write_again(end: FileIO, thread_id: str, calls: Iterable[Call]) -> None:
    writer = ThreadWriter(thread_id)
    for call in calls:
        writer.write(call, lambda line: append(end, line) >= 0)


class _Connection:
    """What `CallTables` needs, on the connection that holds the transaction."""

    def __init__(self, path: Path, connection: sqlite3.Connection) -> None:
        self.path, self.label, self._connection = path, str(path), connection

    def query(self, sql: str, *parameters: object) -> list[tuple[Any, ...]]:
        return self._connection.execute(sql, parameters).fetchall()

    def columns(self, table: str) -> set[str]:
        return {name for (name,) in self.query("SELECT name FROM pragma_table_info(?)", table)}


def _from_tables(path: Path, selection: CallsToDelete) -> dict[str, int]:
    """The tables keep their format, since an earlier release may still be writing to them."""
    deleted = {}
    with closing(sqlite3.connect(path, timeout=_LOCK_WAIT_SECONDS, isolation_level=None)) as connection:
        db = _Connection(path, connection)
        tables = CallTables(db)
        db.query("PRAGMA secure_delete = ON")
        for thread_id in selection.among(tables.stamps()):
            with connection:
                db.query("BEGIN IMMEDIATE")
                recorded = tables.read(thread_id)
                if selection.takes_from(recorded):
                    for table in CALL_TABLES:
                        db.query(f"DELETE FROM {table} WHERE thread_id = ?", thread_id)
                    for call in (kept := selection.kept(recorded)):
                        save_in(db.query, thread_id, call, db.columns("inspector_calls"))
                    deleted[thread_id] = _lost(recorded, kept)
        if deleted and not db.columns("checkpoints"):  # rewriting a live store would hold up its app
            db.query("VACUUM")
        db.query("PRAGMA wal_checkpoint(TRUNCATE)")
    return deleted
