"""Any `BaseCheckpointSaver` as a `HistorySource`. It only calls `list`, or `alist`."""

import asyncio
import copy
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any

from langgraph.checkpoint.base import BaseCheckpointSaver, CheckpointTuple
from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer

from inspector.core.errors import InspectorError
from inspector.core.memory_cache import ByteCache
from inspector.core.secrets import redact
from inspector.core.thread.history import History
from inspector.core.thread.messages import to_json
from inspector.stores.decode import Encoded
from inspector.stores.source import CACHE_BYTES, Progress, ThreadCount
from inspector.stores.tables import Counts, Row, WriteRow
from inspector.stores.thread_reader import ThreadReader

_SIGNALS = ("__error__", "__interrupt__", "__resume__", "__scheduled__")
_ASYNC_SECONDS = 300
_serializer = JsonPlusSerializer()


class CheckpointerSource:
    """The checkpointer decodes its own rows, so this also opens encrypted ones."""

    def __init__(self, saver: BaseCheckpointSaver[Any]) -> None:
        self.label = type(saver).__name__
        self._saver = saver
        self._read: ByteCache[str, tuple[Counts, History]] = ByteCache(CACHE_BYTES)

    def threads(self) -> list[ThreadCount]:
        return [ThreadCount(key, len(saved)) for key, saved in self._by_thread().items()]

    def history(self, thread_id: str, progress: Progress | None = None) -> History:
        rows = _SavedRows(self._list({"configurable": {"thread_id": thread_id}}))
        counts, history = self._read.get(thread_id) or (None, None)
        if history is None or counts != rows.counts(thread_id):
            history = ThreadReader(rows, thread_id).read(progress)
            self._read.put(thread_id, (rows.counts(thread_id), history), history.size)
        return history

    def stamps(self) -> Mapping[str, object]:
        return {key: _SavedRows(saved).counts(key) for key, saved in self._by_thread().items()}

    def _by_thread(self) -> dict[str, list[CheckpointTuple]]:
        threads = defaultdict(list)
        for each in self._list(None):
            threads[str(each.config["configurable"]["thread_id"])].append(each)
        return threads

    def _list(self, config: Any) -> list[CheckpointTuple]:
        """Oldest first."""
        if _is_busy(self._saver):
            raise InspectorError(
                f"{self.label} is in use by another task. Make this call in a thread, so that it can wait its turn: "
                "await asyncio.to_thread(inspector.from_graph, graph, config)."
            )
        try:
            return sorted(_listed(_read_only_copy(self._saver), config), key=lambda each: each.checkpoint["id"])
        except Exception as error:  # each database has errors of its own
            if "no such table" in str(error):
                return []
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


def _listed(saver: Any, config: Any) -> list[CheckpointTuple]:
    if _can_use_its_loop(saver):
        with suppress(NotImplementedError):
            return list(saver.list(config))
    # A lock that has waiters would bind itself to our loop. `saver` is a copy, so it can have locks of its own.
    vars(saver).update({name: asyncio.Lock() for name, part in vars(saver).items() if isinstance(part, asyncio.Lock)})

    async def collect() -> list[CheckpointTuple]:
        async with asyncio.timeout(_ASYNC_SECONDS):
            return [each async for each in saver.alist(config)]

    with ThreadPoolExecutor(1) as thread:
        return thread.submit(asyncio.run, collect()).result()


class _SavedRows:
    """Encodes the live objects again, so that they are read, masked and rebuilt exactly as a store's rows are."""

    def __init__(self, saved: Sequence[CheckpointTuple]) -> None:
        self._saved = saved

    def counts(self, thread_id: str) -> Counts:
        writes = [write for each in self._saved for write in each.pending_writes or ()]
        signals = tuple(repr(value) for _, channel, value in writes if channel in _SIGNALS)
        return Counts(
            len(self._saved), len(writes), self._saved[-1].checkpoint["id"] if self._saved else "", hash(signals)
        )

    def rows(self, thread_id: str, *, after: str = "", only: str = "") -> Iterator[Row]:
        for config, checkpoint, metadata, parent, _ in self._saved:
            yield Row(
                checkpoint["id"],
                parent["configurable"].get("checkpoint_id") if parent else None,
                config["configurable"].get("checkpoint_ns", ""),
                _encoded({**checkpoint, "channel_values": {}}),
                to_json(dict(metadata)).encode(errors="replace"),
                {name: _encoded(value) for name, value in checkpoint["channel_values"].items()},
            )

    def writes(self, thread_id: str, *, since: str = "") -> Iterator[WriteRow]:
        for each in self._saved:
            for task_id, channel, value in each.pending_writes or ():
                yield WriteRow(each.checkpoint["id"], task_id, "", channel, _encoded(value), channel in _SIGNALS)


def _encoded(value: object) -> Encoded:
    try:
        return _serializer.dumps_typed(value)
    except TypeError:  # only the checkpointer's own serializer knows this object
        return _serializer.dumps_typed(f"<{type(value).__name__}>")
