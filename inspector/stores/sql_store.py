"""A SQLite file or a Postgres database as a `HistorySource`."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, TypeVar

from inspector.core.memory_cache import ByteCache
from inspector.core.secrets import redact
from inspector.core.selection import EVERY_THREAD, Selection
from inspector.core.thread.history import History
from inspector.core.thread.records import LONGEST_ITEM, MOST_ITEMS, StoreItem
from inspector.stores.source import CACHE_BYTES, Progress, ThreadCount
from inspector.stores.sqlite import ReadOnlySql, read_again_if_changed
from inspector.stores.tables import SaverTables
from inspector.stores.thread_reader import ChannelBytes, HeldRows, ThreadReader

T = TypeVar("T")
_BATCH_CHECKPOINTS = 600
_LONG_THREAD = 150  # checkpoints; a longer thread is read row by row


class SqlStore:
    """Reads the tables of `SqliteSaver` and `PostgresSaver` directly, with none of the graph's code."""

    def __init__(self, db: ReadOnlySql, cache_bytes: int = CACHE_BYTES) -> None:
        self.db = db
        self.tables = SaverTables(db)
        self._readers: ByteCache[str, ThreadReader] = ByteCache(cache_bytes)
        self._whole: ByteCache[object, Any] = ByteCache(CACHE_BYTES)

    @property
    def label(self) -> str:
        return self.db.label

    def threads(self, selection: Selection = EVERY_THREAD) -> list[ThreadCount]:
        return self._unless_changed(selection, lambda: self.tables.threads(selection))

    def histories(self, threads: Sequence[ThreadCount]) -> Iterator[History]:
        """Short threads are read many at a time, and are not kept."""
        for batch in batches(threads):
            read = self._read_batch(batch) if len(batch) > 1 else {}
            yield from (read.get(each.thread_id) or self.history(each.thread_id) for each in batch)

    @read_again_if_changed
    def _read_batch(self, batch: Sequence[ThreadCount]) -> dict[str, History]:
        """A thread that has grown since it was listed is left out, since its writes may be older than its rows."""
        listed = {each.thread_id: each.checkpoint_count for each in batch}
        return {
            thread_id: ThreadReader(HeldRows(rows, writes), thread_id).read()
            for thread_id, rows, writes in self.tables.batch(list(listed))
            if len(rows) == listed.get(thread_id)
        }

    def history(self, thread_id: str, progress: Progress | None = None) -> History:
        reader = self._reader(thread_id)
        history = reader.read(progress)
        self._readers.put(thread_id, reader, 2 * history.size)  # the reader also keeps each message's stored bytes
        return history

    def stamps(self) -> Mapping[str, object]:
        return self._unless_changed("stamps", self.tables.all_counts)

    def _unless_changed(self, name: object, work: Callable[[], T]) -> T:
        """For what has to go through the whole store. The last few results are kept until anything is written."""
        version = self.db.version()
        known: tuple[object, T] | None = self._whole.get(name)
        if not known or known[0] != version:
            known = (version, work())
            self._whole.put(name, known, CACHE_BYTES // 4)
        return known[1]

    def raw(self, thread_id: str, checkpoint_id: str) -> dict[str, Any]:
        self.history(thread_id)  # finds the keys to mask
        return self._reader(thread_id).raw(checkpoint_id)

    def bytes_by_channel(self, thread_id: str) -> list[ChannelBytes]:
        return self._reader(thread_id).bytes_by_channel()

    def store_items(self) -> tuple[StoreItem, ...]:
        """The newest items of LangGraph's `store` table, if the database has one."""
        if not {"prefix", "key", "value", "created_at", "updated_at"} <= self.db.columns("store"):
            return ()
        value = f"substr(CAST(value AS text), 1, {LONGEST_ITEM})"
        times = "CAST(created_at AS text), CAST(updated_at AS text)"
        rows = self.db.query(
            f"SELECT prefix, key, {value}, {times} FROM store ORDER BY updated_at DESC LIMIT {MOST_ITEMS}"
        )
        return tuple(
            StoreItem(tuple(str(prefix).split(".")), str(key), redact(str(text)), created or "", updated or "")
            for prefix, key, text, created, updated in rows
        )

    def forget(self, thread_id: str) -> None:
        self._readers.discard(thread_id)

    def _reader(self, thread_id: str) -> ThreadReader:
        return self._readers.get(thread_id) or ThreadReader(self.tables, thread_id)


def batches(threads: Sequence[ThreadCount]) -> Iterator[list[ThreadCount]]:
    batch, size = list[ThreadCount](), 0
    for thread in threads:
        count = thread.checkpoint_count or 1
        count = _BATCH_CHECKPOINTS if count > _LONG_THREAD else count
        if batch and size + count > _BATCH_CHECKPOINTS:
            yield batch
            batch, size = [], 0
        batch.append(thread)
        size += count
    yield from filter(None, [batch])
