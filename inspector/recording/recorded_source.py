"""A store's threads, joined to the model calls that were recorded for them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from inspector.core.errors import logger
from inspector.core.memory_cache import ByteCache
from inspector.core.selection import EVERY_THREAD, Selection, is_since, last_activity
from inspector.core.thread.history import History
from inspector.recording.call_sources import CallSource, SeveralSources
from inspector.stores.search import Needle, find
from inspector.stores.source import CACHE_BYTES, HistorySource, Progress, ThreadCount, newest_first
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

    def threads(self, selection: Selection = EVERY_THREAD) -> list[ThreadCount]:
        """Oldest first, after those that only the call records have."""
        recorded = self.calls.stamps() if self.calls else {}
        stored = self.store.threads() if recorded or not isinstance(self.store, SqlStore) else []
        unread = [ThreadCount(key, 0) for key in sorted(recorded.keys() - {each.thread_id for each in stored})]
        if isinstance(self.store, SqlStore):
            found = [*self._selected(unread, selection), *self.store.threads(replace(selection, limit=None))]
        else:
            found = self._selected([*unread, *stored], selection)
        if selection.limit is None:
            return found
        kept = {each.thread_id for each in newest_first(found)[: selection.limit]}
        return [each for each in found if each.thread_id in kept]

    def _selected(self, threads: Sequence[ThreadCount], selection: Selection) -> list[ThreadCount]:
        """Where no database can select, a thread is read, unless its time is known and settles it."""
        found = []
        for thread in threads:
            if selection == EVERY_THREAD or (thread.updated and not selection.where):
                is_taken = not selection.since or is_since(thread.updated, selection.since)
                found += [thread] if is_taken else []
            elif selection.takes(history := self.history(thread.thread_id)):
                found.append(replace(thread, updated=last_activity(history)))
        return found

    def histories(self, threads: Sequence[ThreadCount]) -> Iterator[History]:
        """Much quicker than `history` for each. They are not kept."""
        if not isinstance(self.store, SqlStore):
            return (self.history(each.thread_id) for each in threads)
        return (self._with_calls(stored, None) for stored in self.store.histories(threads))

    def history(self, thread_id: str, progress: Progress | None = None) -> History:
        stamp = self.calls.stamp(thread_id) if self.calls else None
        return self._with_calls(self.store.history(thread_id, progress), stamp)

    def _with_calls(self, stored: History, stamp: object) -> History:
        """`stamp` is that of the calls, from before the store was read. With none, the result is not kept."""
        thread_id = stored.thread_id
        if not self.calls:
            return stored
        was_stored, was_stamp, joined = self._joined.get(thread_id) or (None, None, stored)
        if was_stored is not stored or was_stamp != stamp:
            recorded = self.calls.read(thread_id, joined.calls if joined.secrets == stored.secrets else (), stored)
            calls = recorded.calls
            if stamp is not None and self.calls.stamp(thread_id) != stamp and stored.checkpoints:
                # A call that read a newer step than the store gave waits for the next read, which will have that step.
                calls = tuple(call for call in calls if call.checkpoint_id <= stored.checkpoints[-1].id)
            joined = stored.with_calls(
                calls,
                tool_runs=recorded.tool_runs,
                damaged_calls=recorded.damaged,
                calls_gap=recorded.gap,
            )
            if stamp is not None:
                self._joined.put(thread_id, (stored, stamp, joined), joined.size)
            self._has_placed_a_call = self._has_placed_a_call or any(map(joined.row_of, joined.calls))
            if joined.damage:
                logger.warning("%s: %s.", self.calls.label, joined.damage)
        return joined

    def stamps(self) -> Mapping[str, object]:
        if not self.calls:
            return self.store.stamps()
        stored, calls = self.store.stamps(), self.calls.stamps()
        return {thread_id: (stored.get(thread_id), calls.get(thread_id)) for thread_id in (*stored, *calls)}

    def with_store_items(self, history: History) -> History:
        """A saved thread brings its own."""
        return replace(history, store_items=self.store.store_items()) if isinstance(self.store, SqlStore) else history

    def threads_with(self, text: str, threads: Sequence[ThreadCount]) -> set[str]:
        """The threads that hold a text in any letter case, in their checkpoints or their calls."""
        needle, ids = Needle(text, any_case=True), [each.thread_id for each in threads]
        found = {match.thread_id for match in self.calls.find(needle, ids)} if self.calls else set()
        if isinstance(self.store, SqlStore):
            return found | {match.thread_id for match in find(self.store, needle, threads)}
        return found | {key for key in ids if any(needle.within(m.shown) for m in self.store.history(key).versions)}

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
