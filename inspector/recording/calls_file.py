"""Appends to a calls file. Each record is one write, so writers need no lock, queue or journal.

The file is opened for each record and closed again, so it can be moved or deleted at any time.
"""

import os
import sys
from collections import OrderedDict
from contextlib import suppress
from functools import lru_cache, partial
from io import FileIO
from pathlib import Path
from typing import NamedTuple

from inspector.core.errors import InspectorError
from inspector.core.thread.records import Call
from inspector.recording.call_lines import MARK, START, ThreadWriter, thread_field
from inspector.stores.sqlite import ReadOnlySqlite

_LOOK_BACK_BYTES = 8 << 20
_REMEMBERED_THREADS = 500
_REMEMBERED_TEXTS = 20_000  # for one thread; the calls that have no thread id are one thread that never ends
_SMALLEST_PAGE = 512  # the size of a SQLite file is a multiple of this


class _Known(NamedTuple):
    """What this process knows of a thread in a file, and the first line that it rests on."""

    writer: ThreadWriter
    offset: int
    start: bytes  # of that line, with its checksum


# By file and thread, the most recently used last. Programs often make a new Recorder for each request.
_known: OrderedDict[tuple[Path, str], _Known] = OrderedDict()


def save(path: Path, thread_id: str, call: Call) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with open_log(path if holds_lines(path) else beside(path), "ab+") as file:
        known = _known.pop((path, thread_id), None) or _looked_up(file, thread_id, call)
        if not (known and known.writer.size < _REMEMBERED_TEXTS and _built_on(file, known, call)):
            known = _started_anew(file, thread_id, call)
    _known[path, thread_id] = known
    if len(_known) > _REMEMBERED_THREADS:
        _known.popitem(last=False)


def append(file: FileIO, line: bytes) -> int:
    """Gives the place where the line starts."""
    if file.write(b"\n%s\n" % line) != len(line) + 2:
        raise InspectorError("Only a part of the record was written. Is the disk full?")
    return file.tell() - len(line) - 1


def _built_on(file: FileIO, known: _Known, call: Call) -> bool:
    """False if the earlier lines are gone: the file was moved or emptied, or `prune` has blanked them."""

    def is_there() -> bool:
        file.seek(known.offset)
        return file.read(len(known.start)) == known.start

    def add(line: bytes) -> bool:
        append(file, line)
        return is_there()  # again, since `prune` may be at work

    return is_there() and known.writer.write(call, add)


def _started_anew(file: FileIO, thread_id: str, call: Call) -> _Known:
    writer, lines = ThreadWriter(thread_id), list[bytes]()
    writer.write(call, partial(keep_line, lines))
    return _known_from(writer, append(file, lines[0]), lines[0])


def keep_line(lines: list[bytes], line: bytes) -> bool:
    lines.append(line)
    return True


def _looked_up(file: FileIO, thread_id: str, call: Call) -> _Known | None:
    """Another process may have written the thread's earlier turns. Only the end of the file is searched for them."""
    if not any(message.role == "ai" for message in call.input) and len(call.read_ids or ()) < 2:
        return None
    offset = file.seek(max(file.seek(0, os.SEEK_END) - _LOOK_BACK_BYTES, 0))
    found = lines_in(file.read(_LOOK_BACK_BYTES), thread_id)
    if not found:
        return None
    writer = ThreadWriter(thread_id, (line for _, line in found))
    return _known_from(writer, offset + found[0][0], found[0][1])


def _known_from(writer: ThreadWriter, offset: int, line: bytes) -> _Known:
    start = START.match(line)
    return _Known(writer, offset, start[0] if start else line)


def lines_in(data: bytes, thread_id: str) -> list[tuple[int, bytes]]:
    """One thread's lines, each with its place. A text cannot imitate the field, because JSON escapes its quotes."""
    found, field = [], thread_field(thread_id)
    place = data.find(field)
    while place >= 0:
        start, end = data.rfind(MARK, max(place - 2 * len(MARK), 0), place), data.find(b"\n", place)
        start = start if start >= 0 else data.rfind(b"\n", 0, place) + 1
        end = end if end >= 0 else len(data)
        found.append((start, data[start:end]))
        place = data.find(field, end)
    return found


# Which file


def beside(path: Path) -> Path:
    """Where the lines go when the path holds something else, such as a store."""
    return path.with_name(f"{path.name}.calls")


def create(path: Path) -> None:
    """An empty file, so that it can be opened before the first call. A checkpointer could still make it its own."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with suppress(FileExistsError):
        path.open("x").close()


def holds_lines(path: Path) -> bool:
    """Whether the path is a calls file of lines, or is free to become one."""
    try:
        if not path.stat().st_size:
            return True
        if is_database(path):
            return False
        with open_log(path, "rb") as file:
            head = file.read(1 << 16)
    except FileNotFoundError:
        return True
    return MARK in head or MARK.startswith(head.strip(b" \n\0"))


def is_database(path: Path) -> bool:
    """SQLite is asked, because closing a handle of our own on a database would drop this process's locks on it."""
    status = path.stat()
    return status.st_size % _SMALLEST_PAGE == 0 < status.st_size and _is_database(path, status.st_mtime_ns)


@lru_cache(maxsize=16)
def _is_database(path: Path, version: int) -> bool:
    return ReadOnlySqlite(path).is_database()


def open_log(path: Path, mode: str) -> FileIO:
    if sys.platform == "win32":
        from inspector.recording.windows_files import open_shared

        return FileIO(path, mode, opener=partial(open_shared, "a" in mode))
    return FileIO(path, mode)
