"""A store's threads, joined to the model calls that were recorded for them."""

from collections.abc import Mapping

from inspector.core.errors import logger
from inspector.core.memory_cache import ByteCache
from inspector.core.thread.history import History
from inspector.core.thread.records import StoreItem
from inspector.recording.call_sources import CallSource, SeveralSources
from inspector.stores.search import Needle, find
from inspector.stores.source import CACHE_BYTES, HistorySource, Progress, ThreadCount
from inspector.stores.sql_store import SqlStore


class RecordedSource:
    """A `HistorySource` whose histories have their calls. Without call records it is the store as it is."""

    def __init__(self, store: HistorySource, calls: CallSource | None) -> None:
        self.store = store
        self.calls = calls
        # By thread: the store's history, the calls' stamp, and the two joined.
        self._joined: ByteCache[str, tuple[History, object, History]] = ByteCache(CACHE_BYTES)
        self._has_placed_a_call = False

    @property
    def label(self) -> str:
        return self.store.label

    def threads(self) -> list[ThreadCount]:
        """Threads that only the call records have come first."""
        stored = self.store.threads()
        only_calls = set(self.calls.stamps() if self.calls else ()) - {thread.thread_id for thread in stored}
        return [*(ThreadCount(thread_id, 0) for thread_id in sorted(only_calls)), *stored]

    def history(self, thread_id: str, progress: Progress | None = None) -> History:
        stamp = self.calls.stamp(thread_id) if self.calls else None
        stored = self.store.history(thread_id, progress)
        if not self.calls:
            return stored
        was_stored, was_stamp, joined = self._joined.get(thread_id) or (None, None, stored)
        if was_stored is not stored or was_stamp != stamp:
            recorded = self.calls.read(thread_id, joined.calls if joined.secrets == stored.secrets else (), stored)
            calls = recorded.calls
            if self.calls.stamp(thread_id) != stamp and stored.checkpoints:
                # A call that read a newer step than the store gave waits for the next read, which will have that step.
                calls = tuple(call for call in calls if call.checkpoint_id <= stored.checkpoints[-1].id)
            joined = stored.with_calls(
                calls,
                tool_runs=recorded.tool_runs,
                damaged_calls=recorded.damaged,
                has_partial_calls=recorded.is_partial,
            )
            self._joined.put(thread_id, (stored, stamp, joined), joined.size)
            self._has_placed_a_call = self._has_placed_a_call or any(map(joined.row_of, joined.calls))
            if joined.damage:
                logger.warning("%s: %s.", self.calls.label, joined.damage)
        return joined

    def stamps(self) -> Mapping[str, object]:
        stored, calls = self.store.stamps(), self.calls.stamps() if self.calls else {}
        return {thread_id: (stored.get(thread_id), calls.get(thread_id)) for thread_id in (*stored, *calls)}

    def store_items(self) -> tuple[StoreItem, ...]:
        return self.store.store_items() if isinstance(self.store, SqlStore) else ()

    def threads_with(self, text: str) -> set[str]:
        """Those that hold an exact text, in their checkpoints or their calls."""
        needle = Needle(text)
        found = {match.thread_id for match in self.calls.find(needle, self.calls.stamps())} if self.calls else set()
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
        if isinstance(self.calls, SeveralSources):
            return next(filter(None, (RecordedSource(self.store, each).mismatch() for each in self.calls.sources)), "")
        if self._has_placed_a_call or not self.calls or self.calls.label == self.label:
            return ""
        recorded = self.calls.stamps()
        for thread in reversed(self.store.threads()):
            if thread.thread_id in recorded and self.history(thread.thread_id) and self._has_placed_a_call:
                return ""
        told = f"Nothing in {self.calls.label} matches {self.label}. Those calls were recorded with another store."
        return told if recorded else ""
