"""A checkpointer's live objects, encoded again, so that they are read, masked and rebuilt exactly as a store's rows."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from langchain_core.messages import BaseMessage
from langgraph.checkpoint.base import CheckpointTuple
from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer

from inspector.core.thread.messages import to_json
from inspector.stores.decode import Encoded
from inspector.stores.tables import Counts, Row, WriteRow

_SIGNALS = ("__error__", "__interrupt__", "__resume__", "__scheduled__")
_MSGPACK_LIST = b"\xdd"  # followed by the length, in four bytes
_serializer = JsonPlusSerializer()


class Marks(NamedTuple):
    """Enough of one checkpoint to tell that its thread has changed."""

    id: str
    writes: int
    signals: tuple[str, ...]


def marks_of(saved: CheckpointTuple) -> Marks:
    writes = saved.pending_writes or ()
    return Marks(saved.checkpoint["id"], len(writes), tuple(repr(v) for _, channel, v in writes if channel in _SIGNALS))


def counts_of(marks: Sequence[Marks]) -> Counts:
    newest = max((each.id for each in marks), default="")
    return Counts(len(marks), sum(each.writes for each in marks), newest, hash(frozenset(marks)))


@dataclass(frozen=True, slots=True)
class _Value:
    tag: str | None
    pieces: tuple[bytes, ...]

    @property
    def encoded(self) -> Encoded:
        return self.tag, b"".join(self.pieces)


class SavedRows:
    """The `Rows` of one thread. It keeps the bytes of each different message once."""

    def __init__(self) -> None:
        self._marks: list[Marks] = []
        self._rows: list[tuple[Row, dict[str, _Value]]] = []
        self._writes: list[tuple[WriteRow, _Value]] = []
        self._shared: dict[bytes, bytes] = {}

    def add(self, saved: CheckpointTuple) -> None:
        config, checkpoint, metadata, parent, writes = saved
        row = Row(
            checkpoint["id"],
            parent["configurable"].get("checkpoint_id") if parent else None,
            config["configurable"].get("checkpoint_ns", ""),
            _encoded({**checkpoint, "channel_values": {}}),
            to_json(dict(metadata)).encode(errors="replace"),
            {},
        )
        self._marks.append(marks_of(saved))
        self._rows.append((row, {name: self._value(value) for name, value in checkpoint["channel_values"].items()}))
        for task_id, channel, value in writes or ():
            write = WriteRow(row.id, task_id, "", channel, (None, b""), channel in _SIGNALS)
            self._writes.append((write, self._value(value)))

    def counts(self, thread_id: str) -> Counts:
        return counts_of(self._marks)

    def rows(self, thread_id: str, *, after: str = "", only: str = "") -> Iterator[Row]:
        for row, values in sorted(self._rows, key=lambda pair: pair[0].id):
            yield replace(row, blobs={name: value.encoded for name, value in values.items()})

    def writes(self, thread_id: str, *, since: str = "") -> Iterator[WriteRow]:
        for write, value in sorted(self._writes, key=lambda pair: pair[0].checkpoint_id):
            yield replace(write, value=value.encoded)

    def _value(self, value: object) -> _Value:
        if isinstance(value, list) and all(isinstance(item, BaseMessage) for item in value):
            items = [_encoded(item) for item in value]
            if all(tag == "msgpack" for tag, _ in items):
                start = _MSGPACK_LIST + len(items).to_bytes(4)
                return _Value("msgpack", (start, *(self._shared.setdefault(data, data) for _, data in items)))
        tag, data = _encoded(value)
        return _Value(tag, (self._shared.setdefault(data, data),))


def _encoded(value: object) -> Encoded:
    try:
        return _serializer.dumps_typed(value)
    except TypeError:  # only the checkpointer's own serializer knows this object
        return _serializer.dumps_typed(f"<{type(value).__name__}>")
