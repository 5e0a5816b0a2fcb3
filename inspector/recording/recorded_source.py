"""A store's threads, joined to the model calls that were recorded for them."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Protocol

from inspector.core.errors import InspectorError
from inspector.core.memory_cache import ByteCache
from inspector.core.thread.history import History
from inspector.core.thread.records import Call, StoreItem
from inspector.json_values import json_values
from inspector.paths import user_path
from inspector.recording.log_reader import CallLog
from inspector.recording.traces import TraceLog
from inspector.stores.search import Match, Needle, find
from inspector.stores.source import CACHE_BYTES, HistorySource, Progress, ThreadCount
from inspector.stores.sql_store import SqlStore
from inspector.stores.sqlite import open_read_only


class CallSource(Protocol):
    """Where a store's model calls come from: a Recorder's file (`CallLog`) or a trace export (`TraceLog`)."""

    label: str

    def thread_ids(self) -> list[str]: ...

    def last_checkpoints(self) -> dict[str, str]: ...

    def all_stamps(self) -> dict[str, object]: ...

    def stamp(self, thread_id: str) -> tuple[int, ...]: ...

    def find(self, needle: Needle, thread_ids: Iterable[str]) -> Iterator[Match]: ...

    def read(self, thread_id: str, known: Sequence[Call] = (), stored: History | None = None) -> tuple[Call, ...]: ...


def open_trace(location: str, label: str = "") -> TraceLog | None:
    """None unless the location is a JSON file."""
    path = None if "://" in location else user_path(location.strip().strip("\"'"))
    if not (path and path.is_file()):
        return None
    # By its name, because closing a handle on a database would drop this process's SQLite locks on it.
    if Path(label or path).suffix.lower() not in (".json", ".jsonl", ".ndjson"):
        return None
    try:
        with path.open("rb") as file:
            return TraceLog(json_values(file, label or str(path)), label or str(path))
    except OSError as error:
        raise InspectorError(f"{label or path} cannot be read: {error.strerror}.") from None


def open_calls(location: str, label: str = "") -> CallSource:
    return open_trace(location, label) or CallLog(open_read_only(location, label))


class RecordedSource:
    """A `HistorySource` whose histories have their calls. Without call records it is the store as it is."""

    def __init__(self, store: HistorySource, calls: CallSource | None) -> None:
        self.store = store
        self.calls = calls
        # By thread: the store's history, the calls' stamp, and the two joined.
        self._joined: ByteCache[str, tuple[History, object, History]] = ByteCache(CACHE_BYTES)

    @property
    def label(self) -> str:
        return self.store.label

    def threads(self) -> list[ThreadCount]:
        """Threads that only the call records have come first."""
        stored = self.store.threads()
        only_calls = set(self.calls.thread_ids() if self.calls else ()) - {thread.thread_id for thread in stored}
        return [*(ThreadCount(thread_id, 0) for thread_id in sorted(only_calls)), *stored]

    def history(self, thread_id: str, progress: Progress | None = None) -> History:
        stamp = self.calls.stamp(thread_id) if self.calls else (0, 0)
        stored = self.store.history(thread_id, progress)
        if not self.calls:
            return stored
        was_stored, was_stamp, joined = self._joined.get(thread_id) or (None, None, stored)
        if was_stored is not stored or was_stamp != stamp:
            known = joined.calls if joined.secrets == stored.secrets else ()
            # Calls that began after the store was read wait for the next read, which will have their checkpoints.
            joined = stored.with_calls(self.calls.read(thread_id, known, stored)[: stamp[0]])
            self._joined.put(thread_id, (stored, stamp, joined), joined.size)
        return joined

    def stamps(self) -> Mapping[str, object]:
        stored, calls = self.store.stamps(), self.calls.all_stamps() if self.calls else {}
        return {thread_id: (stored.get(thread_id), calls.get(thread_id)) for thread_id in (*stored, *calls)}

    def store_items(self) -> tuple[StoreItem, ...]:
        return self.store.store_items() if isinstance(self.store, SqlStore) else ()

    def threads_with(self, text: str) -> set[str]:
        """Those that hold an exact text, in their checkpoints or their calls."""
        needle = Needle(text)
        found = {match.thread_id for match in self.calls.find(needle, self.calls.thread_ids())} if self.calls else set()
        for thread_id in (each.thread_id for each in self.store.threads() if each.thread_id not in found):
            if isinstance(self.store, SqlStore):
                is_there = any(find(self.store, needle, [thread_id]))
            else:
                is_there = any(text in message.shown for message in self.store.history(thread_id).versions)
            found |= {thread_id} if is_there else set()
        return found

    def forget(self, thread_id: str) -> None:
        self._joined.discard(thread_id)

    def mismatch(self) -> str:
        """Says so when no recorded call belongs to a step in the store. Otherwise empty."""
        last_read = self.calls.last_checkpoints() if self.calls else {}
        if not (self.calls and last_read) or self.calls.label == self.label:
            return ""
        if isinstance(self.store, SqlStore) and any(self.store.tables.has_checkpoint(*at) for at in last_read.items()):
            return ""
        # Some calls read checkpoints that are never stored, so only the whole thread can tell.
        histories = (self.history(t.thread_id) for t in self.store.threads() if t.thread_id in last_read)
        if any(len(history.unplaced_calls) < len(history.calls) for history in histories):
            return ""
        return f"Nothing in {self.calls.label} matches {self.label}. Those calls were recorded with another store."


def with_calls(store: HistorySource, location: str | None = None, label: str = "") -> RecordedSource:
    """Joins the named call records, or else those in the store itself, as the app's own database has."""
    if location:
        return RecordedSource(store, open_calls(location, label))
    has_own = isinstance(store, SqlStore) and store.db.columns("inspector_format")
    return RecordedSource(store, CallLog(store.db) if isinstance(store, SqlStore) and has_own else None)


def find_everywhere(store: SqlStore, calls: CallSource | None, text: str) -> list[Match]:
    needle = Needle(text)
    matches = list(find(store, needle, [thread.thread_id for thread in store.threads()]))
    return [*matches, *calls.find(needle, calls.thread_ids())] if calls else matches
