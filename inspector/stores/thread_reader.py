"""A thread's history from a store. Reading again costs only the rows that are new."""

import threading
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple, Protocol

from inspector.core.secrets import mask_metadata
from inspector.core.thread.history import History
from inspector.core.thread.messages import plain
from inspector.core.thread.records import Checkpoint, Write
from inspector.stores.decode import CheckpointDecoder, Decoder, Encoded, channel_sizes, stored_forms
from inspector.stores.rows import from_row, with_entrypoint
from inspector.stores.source import Progress
from inspector.stores.sqlite import read_again_if_changed
from inspector.stores.tables import Counts, Row, WriteRow


class ChannelBytes(NamedTuple):
    """The space that one channel takes in a thread."""

    channel: str
    in_checkpoints: int
    in_writes: int


class Rows(Protocol):
    """Where undecoded rows come from. `SaverTables` describes the methods."""

    def counts(self, thread_id: str) -> Counts: ...

    def rows(self, thread_id: str, *, after: str = "", only: str = "") -> Iterator[Row]: ...

    def writes(self, thread_id: str, *, since: str = "") -> Iterator[WriteRow]: ...


class HeldRows(NamedTuple):
    """The `Rows` of a thread that were fetched with those of others."""

    held: list[Row]
    written: list[WriteRow]

    def counts(self, thread_id: str) -> Counts:
        return Counts(len(self.held), len(self.written), max(row.id for row in self.held))

    def rows(self, thread_id: str, *, after: str = "", only: str = "") -> Iterator[Row]:
        return iter(self.held)

    def writes(self, thread_id: str, *, since: str = "") -> Iterator[WriteRow]:
        return iter(self.written)


class ThreadReader:
    """Decodes one thread's rows, and keeps them for the next read."""

    def __init__(self, tables: Rows, thread_id: str) -> None:
        self._tables = tables
        self.thread_id = thread_id
        self._lock = threading.Lock()
        self._secrets: set[str] = set()
        self._stamp: object = None
        self._history = History(thread_id, ())
        self._forget()

    @read_again_if_changed
    def read(self, progress: Progress | None = None) -> History:
        with self._lock:
            counts = self._tables.counts(self.thread_id)
            if counts != self._stamp:
                try:
                    self._refresh(counts, progress)
                except BaseException:  # a half-read thread must not be built upon
                    self._forget()
                    raise
                self._stamp = counts
            return self._history

    @read_again_if_changed
    def raw(self, checkpoint_id: str) -> dict[str, Any]:
        """All that is stored for one checkpoint, as JSON data."""
        decoder = Decoder(raw=True)
        found: dict[str, Any] = {}
        for row in self._tables.rows(self.thread_id, only=checkpoint_id):
            found = {"metadata": self._metadata(row, decoder), "checkpoint": self._decode(row.checkpoint, decoder)}
            if row.blobs:
                found["blobs"] = {name: self._decode(blob, decoder) for name, blob in row.blobs.items()}
        writes = [write for write in self._history.writes if write.checkpoint_id == checkpoint_id]
        found["writes"] = [{"task": w.task_path or w.task_id, "channel": w.channel, "value": w.value} for w in writes]
        return dict(plain(found))

    @read_again_if_changed
    def bytes_by_channel(self) -> list[ChannelBytes]:
        """Largest first. Reads the whole thread again."""
        held: Counter[str] = Counter()
        written: Counter[str] = Counter()
        counted: set[tuple[str, str, object]] = set()
        for row in self._tables.rows(self.thread_id):
            sizes = channel_sizes(*row.checkpoint)
            held.update(sizes)
            held["(bookkeeping)"] += max(len(row.checkpoint[1]) - sum(sizes.values()), 0) + len(row.metadata)
            versions = Decoder().decode(*row.checkpoint)["channel_versions"] if row.blobs else {}
            for name, (_, data) in row.blobs.items():
                if (key := (row.namespace, name, versions[name])) not in counted:
                    counted.add(key)
                    held[name] += len(data)
        for write in self._tables.writes(self.thread_id):
            written[write.channel] += len(write.value[1])
        return [ChannelBytes(name, held[name], written[name]) for name, _ in (held + written).most_common()]

    def _forget(self) -> None:
        self._decoder = CheckpointDecoder()
        self._checkpoints: dict[str, Checkpoint] = {}
        self._writes: dict[str, list[Write]] = {}  # by checkpoint
        self._signals: list[Write] = []
        self._sizes: dict[object, int] = {}  # the bytes of each row and of each value that is kept apart
        self._latest_bytes = 0

    def _refresh(self, counts: Counts, progress: Progress | None) -> None:
        resumed, secrets = bool(self._checkpoints), len(self._secrets)
        self._load(counts, progress)
        # Rows were deleted or added to older checkpoints, or a key has turned up that earlier rows may hold too.
        written = len(self._signals) + sum(map(len, self._writes.values()))
        stale = len(self._checkpoints) != counts.checkpoints or written < counts.writes
        if (resumed and stale) or len(self._secrets) > secrets:
            self._forget()
            self._load(counts, progress)
        writes = (*(write for writes in self._writes.values() for write in writes), *self._signals)
        self._history = History(
            self.thread_id,
            with_entrypoint([self._checkpoints[key] for key in sorted(self._checkpoints)], writes),
            writes,
            secrets=frozenset(self._secrets),
            stored_bytes=sum(self._sizes.values()),
            latest_bytes=self._latest_bytes,
        )

    def _load(self, counts: Counts, progress: Progress | None) -> None:
        last = max(self._checkpoints, default="")
        fresh: defaultdict[str, list[Write]] = defaultdict(list)
        self._signals = []
        for w in self._tables.writes(self.thread_id, since=last):
            write = Write(w.checkpoint_id, w.task_id, w.task_path, w.channel, self._decode(w.value, self._decoder))
            (self._signals if w.is_signal else fresh[w.checkpoint_id]).append(write)
        self._writes.update(fresh)
        for row in self._tables.rows(self.thread_id, after=last):
            if row.id > counts.newest_id:  # it arrived after the writes were read, and a delta row needs its parent's
                continue
            blank = Checkpoint(row.id, row.parent_id, row.namespace, metadata=self._metadata(row, self._decoder))
            self._checkpoints[row.id] = from_row(
                blank,
                self._decode(row.checkpoint, self._decoder),
                {name: self._decode(blob, self._decoder) for name, blob in row.blobs.items()},
                self._checkpoints.get(row.parent_id or ""),
                self._writes.get(row.parent_id or "", ()),
            )
            blobs = {(row.namespace, name, len(data), data[-64:]): len(data) for name, (_, data) in row.blobs.items()}
            self._sizes.update(blobs.items())
            self._sizes[row.id] = len(row.checkpoint[1]) + len(row.metadata)
            if not row.namespace:
                self._latest_bytes = self._sizes[row.id] + sum(blobs.values())
            if progress and len(self._checkpoints) % 200 == 0:
                progress(len(self._checkpoints), counts.checkpoints)

    def _metadata(self, row: Row, decoder: Decoder) -> dict[str, Any]:
        metadata = self._decode((None, row.metadata), decoder)
        if not isinstance(metadata, dict):
            return {}
        self._secrets |= mask_metadata(metadata)
        return metadata

    def _decode(self, encoded: Encoded, decoder: Decoder) -> Any:
        tag, data = encoded
        for secret in self._secrets:
            for form in stored_forms(secret):  # stars of the same length keep msgpack's length prefixes true
                data = data.replace(form, b"*" * len(form))
        return decoder.decode(tag, data)
