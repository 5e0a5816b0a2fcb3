"""Writes a `Recorder`'s file without holding up the program that it watches.

When the file is free, a record is written at once. When another program has locked it, records wait in a bounded
queue. SQLite is never called on an event loop.
"""

import asyncio
import atexit
import sys
import threading
import time
import weakref
from collections import deque
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from inspector.core.errors import LockedError, logger
from inspector.core.records import Call, size_of
from inspector.core.secrets import redact
from inspector.database.sqlite import SqliteDatabase
from inspector.paths import user_path
from inspector.recording.log_writer import save

QUEUE_BYTES = 8 << 20
_BRIEF_LOCK_SECONDS = 0.25  # another recorder's write is over long before this
_RETRY_SECONDS = 0.1
_EXIT_SECONDS = 10
_RECORD_BYTES = 1000  # about what a waiting record takes without its texts

_files: weakref.WeakValueDictionary[str, "CallsFile"] = weakref.WeakValueDictionary()
_files_with_drops: set["CallsFile"] = set()  # kept until the program ends, to report their count


def calls_file(path: str) -> "CallsFile":
    """Recorders with the same path share one queue, since programs often make a new one for each request."""
    if not path.startswith("~") and not Path(path).is_absolute():
        path = str(Path(path).absolute())  # so that a later change of folder does not move the file
    file = _files.setdefault(path, CallsFile(path))
    file.reopen()
    return file


class CallsFile:
    """One calls file, and the records that are waiting for it."""

    def __init__(self, path: str) -> None:
        self.path = path
        self._lock = threading.Lock()
        self._open: list[SqliteDatabase] = []  # at most one; a list, so that the finalizer can empty it
        self._is_stale = False
        self._queue: deque[tuple[str, Call]] = deque()
        self._shared: dict[object, Any] = {}  # one copy of each message that waits
        self._queue_bytes = 0
        self._is_retrying = False
        self._dropped = self._reported = 0
        self._last_dropped: deque[str] = deque(maxlen=1000)  # call ids
        self._last_cause = ""
        weakref.finalize(self, _close, self._open).atexit = False

    def reopen(self) -> None:
        """The file may have been deleted or replaced since the last recorder opened it."""
        self._is_stale = True
        if not _on_event_loop():
            with self._lock:
                self._write_queue(create=True)

    def save(self, thread_id: str, call: Call) -> None:
        if _on_event_loop():  # a synchronous model call inside an async node
            _in_thread(lambda: self._save(thread_id, call, patience=0)).join()
        else:
            self._save(thread_id, call, _BRIEF_LOCK_SECONDS)

    def finish(self) -> None:
        """The last chance for the queue, when the process exits."""
        with self._lock:
            self._is_stale = True  # Python may have closed the connection already
            self._write_queue(_EXIT_SECONDS)
            while self._queue:
                self._drop(self._queue.popleft()[1], f"{self.path} was still locked when the program ended")
            self._report()

    def _save(self, thread_id: str, call: Call, patience: float) -> None:
        with self._lock:
            if call.id in self._last_dropped:
                return
            self._queue.append((thread_id, call))
            self._write_queue(0 if self._is_retrying else patience)
            if self._queue:
                self._keep_or_drop_last()
            if self._queue and not self._is_retrying:
                self._is_retrying = True
                _in_thread(self._retry)

    def _write_queue(self, patience: float = 0, *, create: bool = False) -> None:
        """Writes until the queue is empty, or the file has been locked for `patience` seconds."""
        deadline = time.monotonic() + patience
        while self._queue or create:
            create = False
            try:
                database = self._database()
                if self._queue:
                    save(database, *self._queue[0])
                    self._queue.popleft()
            except LockedError:
                if time.monotonic() >= deadline:
                    return
                time.sleep(0.005)
            except Exception as error:  # recording must never break the run that it watches
                self._warn(str(error))
                if self._queue:
                    self._drop(self._queue.popleft()[1], str(error))
        self._shared, self._queue_bytes = {}, 0

    def _database(self) -> SqliteDatabase:
        if self._is_stale or not self._open:
            self._open.clear()
            self._is_stale = False
            self._open.append(SqliteDatabase(user_path(self.path), lock_wait=0))
        return self._open[0]

    def _keep_or_drop_last(self) -> None:
        """A conversation's calls repeat its messages, so each distinct one is kept and counted once."""
        thread_id, call = self._queue.pop()
        new = {part for part in (*call.input, call.output, call.tools, call.error) if part not in self._shared}
        size = _RECORD_BYTES + sys.getsizeof(call.input) + sum(map(size_of, new))
        if self._queue_bytes + size > QUEUE_BYTES:
            self._drop(call, f"{self.path} is locked, and {QUEUE_BYTES >> 20} MB of records are already waiting")
            return
        self._shared |= {part: part for part in new}
        self._queue_bytes += size
        shared = tuple(self._shared[message] for message in call.input)
        self._queue.append((thread_id, replace(call, input=shared, tools=self._shared[call.tools])))

    def _retry(self) -> None:
        while True:
            time.sleep(_RETRY_SECONDS)
            with self._lock:
                self._write_queue()
                if not self._queue:
                    self._is_retrying = False
                    self._report()
                    return

    def _drop(self, call: Call, cause: str) -> None:
        self._warn(cause)
        if call.id not in self._last_dropped:
            self._last_dropped.append(call.id)
            self._dropped += 1
            _files_with_drops.add(self)

    def _warn(self, cause: str) -> None:
        if cause != self._last_cause:
            logger.warning("Recorder could not save a model call: %s", redact(cause))
        self._last_cause = cause

    def _report(self) -> None:
        if self._dropped > self._reported:
            logger.warning("Recorder dropped %d model calls for %s.", self._dropped - self._reported, self.path)
        self._reported = self._dropped


def _on_event_loop() -> bool:
    try:
        return asyncio.get_running_loop().is_running()
    except RuntimeError:
        return False


def _in_thread(work: Callable[[], None]) -> threading.Thread:
    thread = threading.Thread(target=work, name="inspector-recorder", daemon=True)
    thread.start()
    return thread


def _close(databases: list[SqliteDatabase]) -> None:
    """A database closes when the last reference to it goes."""
    if _on_event_loop():
        _in_thread(databases.clear)
    else:
        databases.clear()


@atexit.register
def _finish_all() -> None:
    for file in list(_files.values()):
        file.finish()
