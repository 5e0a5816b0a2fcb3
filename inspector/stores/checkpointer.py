"""Any `BaseCheckpointSaver` as a `HistorySource`. Of its methods, only `list` or `alist` is called."""

import asyncio
import copy
from collections import defaultdict
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cached_property
from typing import Any

from langgraph.checkpoint.base import BaseCheckpointSaver, CheckpointTuple

from inspector.core.errors import InspectorError
from inspector.core.memory_cache import ByteCache
from inspector.core.secrets import redact
from inspector.core.thread.history import History
from inspector.stores.saved_rows import Marks, SavedRows, counts_of, marks_of
from inspector.stores.saver_location import has_plain_tables, store_behind
from inspector.stores.source import CACHE_BYTES, Progress, ThreadCount
from inspector.stores.sql_store import SqlStore
from inspector.stores.tables import Counts
from inspector.stores.thread_reader import ThreadReader

_ASYNC_SECONDS = 300
Take = Callable[[CheckpointTuple], object]


class CheckpointerSource:
    """The checkpointer decodes its own rows, so this also opens encrypted ones."""

    def __init__(self, saver: BaseCheckpointSaver[Any]) -> None:
        self.label = type(saver).__name__
        self._saver = saver
        self._read: ByteCache[str, tuple[Counts, History]] = ByteCache(CACHE_BYTES)

    def threads(self) -> list[ThreadCount]:
        return [ThreadCount(key, counts.checkpoints) for key, counts in self.stamps().items()]

    def history(self, thread_id: str, progress: Progress | None = None) -> History:
        if direct := self._read_directly(thread_id, progress):
            return direct
        rows = SavedRows()
        self._list({"configurable": {"thread_id": thread_id}}, rows.add)
        counts, history = self._read.get(thread_id) or (None, None)
        if history is None or counts != rows.counts(thread_id):
            history = ThreadReader(rows, thread_id).read(progress)
            self._read.put(thread_id, (rows.counts(thread_id), history), history.size)
        return history

    def saved(self, thread_id: str) -> list[CheckpointTuple]:
        """As live objects, all at once."""
        found: list[CheckpointTuple] = []
        self._list({"configurable": {"thread_id": thread_id}}, found.append)
        return found

    def stamps(self) -> dict[str, Counts]:
        threads: defaultdict[str, list[Marks]] = defaultdict(list)
        self._list(None, lambda each: threads[str(each.config["configurable"]["thread_id"])].append(marks_of(each)))
        return {key: counts_of(marks) for key, marks in sorted(threads.items(), key=lambda item: min(item[1]))}

    @cached_property
    def _store(self) -> SqlStore | None:
        return store_behind(self._saver)

    def _read_directly(self, thread_id: str, progress: Progress | None) -> History | None:
        """Many times quicker. It counts only if it has what the checkpointer itself gives as its newest checkpoint."""
        if not has_plain_tables(self._saver):
            return None
        newest: list[CheckpointTuple] = []
        self._list({"configurable": {"thread_id": thread_id}}, newest.append, limit=1)
        if not (newest and self._store):
            return None
        try:
            history = self._store.history(thread_id, progress)
        except InspectorError:
            return None
        is_whole = history.get(newest[0].checkpoint["id"]) and not any(row.problem for row in history.checkpoints)
        return history if is_whole else None

    def _list(self, config: Any, take: Take, **options: int) -> None:
        """One at a time, because each checkpoint has its own copy of every message."""
        if _is_busy(self._saver):
            raise InspectorError(
                f"{self.label} is in use by another task. Make this call in a thread, so that it can wait its turn: "
                "await asyncio.to_thread(inspector.from_graph, graph, config)."
            )
        try:
            _list_each(_read_only_copy(self._saver), config, take, options)
        except Exception as error:  # each database has errors of its own
            if "no such table" in str(error):
                return
            raise InspectorError(
                f"{self.label} cannot be read ({type(error).__name__}: {redact(str(error))}). Is it still open? "
                "If it needs the running event loop, make this call through asyncio.to_thread."
            ) from None


def _read_only_copy(saver: BaseCheckpointSaver[Any]) -> Any:
    """A read makes the SQLite savers set up their tables, and adds empty entries to InMemorySaver's dicts."""
    reader = copy.copy(saver)
    attributes = getattr(reader, "__dict__", {})
    attributes |= {name: value.copy() for name, value in attributes.items() if isinstance(value, defaultdict)}
    if "is_setup" in attributes:
        attributes["is_setup"] = True
    return reader


def _can_use_its_loop(saver: object) -> bool:
    """An async saver's `list` waits for the saver's event loop. That never ends if the loop is stopped or is ours."""
    loop, own_loop = getattr(saver, "loop", None), None
    with suppress(RuntimeError):
        own_loop = asyncio.get_running_loop()
    return loop is None or (loop.is_running() and loop is not own_loop)


def _is_busy(saver: object) -> bool:
    """Whether a task that cannot run while we read holds a lock of the saver, of its connection, or of one it wraps."""
    parts = getattr(saver, "__dict__", {}).values()
    if any(_is_busy(part) for part in parts if isinstance(part, BaseCheckpointSaver)):
        return True
    locks = [*parts, *getattr(getattr(saver, "conn", None), "__dict__", {}).values()]
    is_held = any(isinstance(lock, asyncio.Lock) and lock.locked() for lock in locks)
    return is_held and not (hasattr(saver, "loop") and _can_use_its_loop(saver))


def _list_each(saver: Any, config: Any, take: Take, options: Mapping[str, int]) -> None:
    if _can_use_its_loop(saver):
        with suppress(NotImplementedError):
            for each in saver.list(config, **options):
                take(each)
            return
    # A lock that has waiters would bind itself to our loop. `saver` is a copy, so it can have locks of its own.
    vars(saver).update({name: asyncio.Lock() for name, part in vars(saver).items() if isinstance(part, asyncio.Lock)})

    async def take_all() -> None:
        async with asyncio.timeout(_ASYNC_SECONDS):
            async for each in saver.alist(config, **options):
                take(each)

    with ThreadPoolExecutor(1) as thread:
        thread.submit(asyncio.run, take_all()).result()
