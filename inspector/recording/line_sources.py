"""Reads the lines that a Recorder wrote, from a file or from memory. Both are a `CallSource`."""

import json
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from io import BytesIO, FileIO
from pathlib import Path

from inspector.core.errors import InspectorError, logger
from inspector.core.thread.history import History
from inspector.core.thread.records import Call
from inspector.database.format import check_format
from inspector.recording.call_lines import MARK, PRUNED, START, ThreadWriter, find_in_lines, read_lines
from inspector.recording.call_rows import Recorded
from inspector.recording.calls_file import keep_line, lines_in, open_log
from inspector.stores.search import Match, Needle

MEMORY_BYTES = 256 << 20
_CHUNK_BYTES = 1 << 18
_TAIL_BYTES = 200
Place = tuple[int, int]  # a line's offset and its length


class LineIndex:
    """Where the lines of one thread are, or those of every thread. Each update reads only what is new."""

    def __init__(self, label: str, only: str | None = None) -> None:
        self.only = only
        self._label = label
        self._clear()

    def _clear(self) -> None:
        self.places: dict[str, dict[int, int]] = {}  # by thread: the length of the line at each offset
        self._end, self._tail = 0, b""  # how far the file has been read, and the bytes just before that
        self._pruned = 0

    def update(self, file: FileIO) -> None:
        file.seek(self._end - len(self._tail))
        if file.read(len(self._tail)) != self._tail:  # another file has taken its place
            self._clear()
        is_new, pruned = not self._end, self._pruned
        for offset, data in _whole_lines(file, self._end):
            self._pruned += data.count(PRUNED) if not is_new else 0
            self._add(offset, data)
            if data.endswith(b"\n"):  # otherwise the last line is torn, or is still being written
                self._end, self._tail = offset + len(data), (self._tail + data[-_TAIL_BYTES:])[-_TAIL_BYTES:]
        if self._pruned > pruned:
            self._clear()
            self.update(file)

    def _add(self, offset: int, data: bytes) -> None:
        if self.only is not None:
            for place, line in lines_in(data, self.only):
                self.places.setdefault(self.only, {})[offset + place] = len(line)
            return
        for line in BytesIO(data):
            start = START.search(line)
            if start and start[2]:
                thread_id = json.loads(start[2].decode(errors="replace"), strict=False)
                self.places.setdefault(thread_id, {})[offset + start.start()] = len(line.rstrip(b"\n")) - start.start()
            elif line.strip() not in (b"", PRUNED) and line.endswith(b"\n"):
                logger.warning("%s has a damaged line at byte %d, which names no thread.", self._label, offset)
            offset += len(line)

    def lines(self, file: FileIO, thread_id: str) -> dict[Place, bytes]:
        """Without those that have been blanked since they were found."""
        found = {}
        for offset, size in self.places.get(thread_id, {}).items():
            file.seek(offset)
            if line := file.read(size).strip():
                found[offset, size] = line
                if start := START.match(line):
                    check_format(self._label, int(start[1]))
        return found


def _whole_lines(file: FileIO, offset: int) -> Iterator[tuple[int, bytes]]:
    """The file from an offset on, in pieces that end where a line does."""
    with open(file.fileno(), "rb", closefd=False) as buffered:
        buffered.seek(offset)
        while data := buffered.read(_CHUNK_BYTES) + buffered.readline():
            yield offset, data
            offset += len(data)


class LinesInFile:
    """It takes no lock on the file, so it never slows a writer. A file that is not there has no calls yet."""

    def __init__(self, path: Path, label: str) -> None:
        self.path, self.label, self.files = path, label, [path]
        self._index: LineIndex | None = None
        self._lock = threading.Lock()

    def stamps(self) -> dict[str, object]:
        with self._indexed(None) as (index, _):
            return {thread_id: _stamp(places) for thread_id, places in index.places.items()}

    def stamp(self, thread_id: str) -> object:
        with self._indexed(thread_id) as (index, _):
            return _stamp(index.places.get(thread_id, {}))

    def find(self, needle: Needle, thread_ids: Iterable[str]) -> Iterator[Match]:
        for thread_id in thread_ids:
            yield from find_in_lines(needle, thread_id, self._lines(thread_id))

    def read(self, thread_id: str, known: Sequence[Call] = (), stored: History | None = None) -> Recorded:
        return read_lines(self._lines(thread_id), known, stored)

    def has_any_line(self) -> bool:
        with open_log(self.path, "rb") as file:
            return any(MARK in data for _, data in _whole_lines(file, 0))

    def _lines(self, thread_id: str) -> list[bytes]:
        with self._indexed(thread_id) as (index, file):
            return list(index.lines(file, thread_id).values()) if file else []

    @contextmanager
    def _indexed(self, thread_id: str | None) -> Iterator[tuple[LineIndex, FileIO | None]]:
        """The first thread that is asked for gets an index of its own, which is far quicker to make."""
        with self._lock:
            if self._index is None:
                self._index = LineIndex(self.label, thread_id)
            elif self._index.only not in (None, thread_id):
                self._index = LineIndex(self.label)
            try:
                file = open_log(self.path, "rb")
            except FileNotFoundError:
                yield LineIndex(self.label), None
                return
            except OSError as error:
                raise InspectorError(f"{self.label} cannot be read: {error.strerror}.") from None
            with file:
                self._index.update(file)
                yield self._index, file


def _stamp(places: dict[int, int]) -> object:
    return len(places), next(reversed(places.items()), None)


class LinesInMemory:
    """The place of a `Recorder` that has no path."""

    label = "The Recorder"
    files = (None,)

    def __init__(self) -> None:
        self._threads: dict[str, tuple[ThreadWriter, list[bytes]]] = {}
        self._bytes = 0

    def save(self, thread_id: str, call: Call) -> None:
        if self._bytes > MEMORY_BYTES:
            return
        writer, lines = self._threads.setdefault(thread_id, (ThreadWriter(thread_id), []))
        writer.write(call, partial(keep_line, lines))
        self._bytes += len(lines[-1])
        if self._bytes > MEMORY_BYTES:
            logger.warning(_full())

    def stamps(self) -> dict[str, object]:
        return {thread_id: self.stamp(thread_id) for thread_id in list(self._threads)}

    def stamp(self, thread_id: str) -> object:
        return len(self._lines(thread_id))

    def find(self, needle: Needle, thread_ids: Iterable[str]) -> Iterator[Match]:
        for thread_id in thread_ids:
            yield from find_in_lines(needle, thread_id, self._lines(thread_id))

    def read(self, thread_id: str, known: Sequence[Call] = (), stored: History | None = None) -> Recorded:
        return read_lines(self._lines(thread_id), known, stored)

    def _lines(self, thread_id: str) -> list[bytes]:
        if self._bytes > MEMORY_BYTES:  # with some calls missing, a test could pass wrongly
            raise InspectorError(_full())
        return list(self._threads[thread_id][1]) if thread_id in self._threads else []


def _full() -> str:
    return (
        f"A recorder in memory holds {MEMORY_BYTES >> 20} MB of calls, and this one is full, so it has stopped. "
        'Start a new one, or record to a file: record("calls.jsonl").'
    )
