"""A SQLite file or a Postgres database as a `HistorySource`."""

from collections.abc import Mapping
from typing import Any

from inspector.core.memory_cache import ByteCache
from inspector.core.secrets import redact
from inspector.core.thread.history import History
from inspector.core.thread.records import LONGEST_ITEM, MOST_ITEMS, StoreItem
from inspector.stores.source import CACHE_BYTES, Progress, ThreadCount
from inspector.stores.sqlite import ReadOnlySql, open_read_only
from inspector.stores.tables import SaverTables
from inspector.stores.thread_reader import ChannelBytes, ThreadReader


class SqlStore:
    """Reads the tables of `SqliteSaver` and `PostgresSaver` directly, with none of the graph's code."""

    def __init__(self, db: ReadOnlySql, cache_bytes: int = CACHE_BYTES) -> None:
        self.db = db
        self.tables = SaverTables(db)
        self._readers: ByteCache[str, ThreadReader] = ByteCache(cache_bytes)

    @property
    def label(self) -> str:
        return self.db.label

    def threads(self) -> list[ThreadCount]:
        return self.tables.threads()

    def history(self, thread_id: str, progress: Progress | None = None) -> History:
        reader = self._reader(thread_id)
        history = reader.read(progress)
        self._readers.put(thread_id, reader, 2 * history.size)  # the reader also keeps each message's stored bytes
        return history

    def stamps(self) -> Mapping[str, object]:
        return self.tables.all_counts()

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


def open_store(location: str, label: str = "") -> SqlStore:
    return SqlStore(open_read_only(location, label))
