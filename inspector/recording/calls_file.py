"""Where a `Recorder` writes, without holding up the program that it watches.

A file is opened for each record and closed again. So it can be moved or deleted at any time, and a forked process
inherits no connection. While another program has locked it, records wait in a bounded queue. SQLite is never called
for a file on an event loop.
"""

import asyncio
import os
import sys
import threading
import time
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from inspector.core.errors import InspectorError, LockedError, logger
from inspector.core.secrets import redact
from inspector.core.thread.records import Call, size_of
from inspector.database.sqlite import CallsDatabase, SqliteDatabase, open_calls
from inspector.paths import user_path
from inspector.recording.log_reader import CallLog, saved_messages
from inspector.recording.log_writer import save
from inspector.stores.sqlite import open_read_only

QUEUE_BYTES = 8 << 20
MEMORY_BYTES = 256 << 20
_BRIEF_LOCK_SECONDS = 0.25  # another recorder's write is over long before this
_RETRY_SECONDS = 0.1
_EXIT_SECONDS = 10
_TRIES = 5  # a write fails if the file is moved during it
_RECORD_BYTES = 1000  # about what a waiting record takes without its texts

# Held for one write, and never while waiting. A fork waits for it, so that no child starts in the middle of a write.
_writing = threading.RLock()
_files: weakref.WeakValueDictionary[str, "CallsFile"] = weakref.WeakValueDictionary()


class CallsInMemory(SqliteDatabase):
    """The place of a `Recorder` that has no path."""

    path = None

    def __init__(self) -> None:
        with _writing:
            super().__init__(None)
        self._lock = _writing  # so that a fork waits for a read too
        self._full = ""  # what to tell the user, once the limit is reached

    def save(self, thread_id: str, call: Call) -> None:
        if self._full:
            return
        save(self, thread_id, call)
        [(size,)] = self.run("SELECT page_count * page_size FROM pragma_page_count, pragma_page_size")
        if size > MEMORY_BYTES:
            self._full = (
                f"A recorder in memory holds {MEMORY_BYTES >> 20} MB of calls, and this one is full, "
                "so it has stopped. "
                'Start a new one, or record to a file: record("calls.sqlite").'
            )
            logger.warning(self._full)

    def call_log(self) -> CallLog:
        if self._full:  # with some calls missing, a test could pass wrongly
            raise InspectorError(self._full)
        return CallLog(self)


def calls_file(path: str) -> "CallsFile":
    """Recorders with the same path share one queue, since programs often make a new one for each request."""
    if not path.startswith("~") and not Path(path).is_absolute():
        path = str(Path(path).absolute())  # so that a later change of folder does not move the file
    file = _files.setdefault(path, CallsFile(path))
    if not _on_event_loop():
        file.create()
    return file


class CallsFile:
    """One calls file, and the records that are waiting for it."""

    def __init__(self, path: str) -> None:
        self.path = path
        self._was_there = False
        self._dropped = 0
        self.forget_queue()

    def forget_queue(self) -> None:
        self._queue: dict[tuple[str, str], Call] = {}  # by thread id and call id, oldest first
        self._shared: dict[object, Any] = {}  # one copy of each message that waits
        self._queue_bytes = 0
        self._is_retrying = False

    def create(self) -> None:
        """So that a path that cannot be used is reported before the first call."""
        with _writing:
            try:
                with self._open():
                    return
            except LockedError:
                return
            except InspectorError as error:
                logger.warning("Recorder cannot use its file: %s", redact(str(error)))

    def call_log(self) -> CallLog:
        return CallLog(open_read_only(self.path))

    def save(self, thread_id: str, call: Call) -> None:
        if _on_event_loop():  # a synchronous model call inside an async node
            helper = threading.Thread(target=self._save, args=(thread_id, call, 0), name="inspector-recorder")
            helper.start()
            helper.join()
        else:
            self._save(thread_id, call, _BRIEF_LOCK_SECONDS)

    def _save(self, thread_id: str, call: Call, patience: float) -> None:
        deadline = time.monotonic() + patience
        while True:
            with _writing:
                if self._write_queue() and self._write(thread_id, call):
                    return
                if self._is_retrying or time.monotonic() >= deadline:
                    self._enqueue(thread_id, call)
                    return
            time.sleep(0.002)

    def _write_queue(self) -> bool:
        """False while the file is locked."""
        for (thread_id, call_id), call in list(self._queue.items()):
            if not self._write(thread_id, call):
                return False
            del self._queue[thread_id, call_id]
        self._shared, self._queue_bytes = {}, 0
        return True

    def _write(self, thread_id: str, call: Call) -> bool:
        """False if the file is locked. After any other failure the record is dropped."""
        cause = ""
        for _ in range(_TRIES):
            try:
                with self._open() as database:
                    save(database, thread_id, call)
                return True
            except LockedError:
                return False
            except Exception as error:  # recording must never break the run that it watches
                cause = str(error)
        self._drop(call, cause)
        return True

    @contextmanager
    def _open(self) -> Iterator[CallsDatabase]:
        path = user_path(self.path)
        if self._was_there and not os.path.lexists(path):
            logger.warning("%s was moved or deleted, with the calls in it. Recorder starts a new file.", self.path)
            self._was_there = False
        with open_calls(path) as database:
            self._was_there = True
            yield database

    def _enqueue(self, thread_id: str, call: Call) -> None:
        """A conversation's calls repeat its messages, so each distinct one is kept and counted once."""
        messages = saved_messages(call)
        new = {part for part in (*messages, call.output, call.tools, call.error) if part not in self._shared}
        size = _RECORD_BYTES + sys.getsizeof(messages) + sum(map(size_of, new))
        if self._queue_bytes + size > QUEUE_BYTES:
            self._drop(call, f"{self.path} is locked, and {QUEUE_BYTES >> 20} MB of records are already waiting.")
            return
        self._shared |= {part: part for part in new}
        self._queue_bytes += size
        if call.state:
            shared_state = tuple(self._shared[message] for message in call.state.messages)
            call = replace(call, state=replace(call.state, messages=shared_state))
        shared_input = tuple(self._shared[message] for message in call.input)
        self._queue[thread_id, call.id] = replace(call, input=shared_input, tools=self._shared[call.tools])
        if not self._is_retrying:
            logger.warning("%s is locked. Calls wait in memory, and are lost if this process is killed.", self.path)
            # Not a daemon, so that a process waits for it when it ends. A multiprocessing worker does too.
            threading.Thread(target=self._retry, name="inspector-recorder", daemon=False).start()
            self._is_retrying = True

    def _retry(self) -> None:
        deadline = time.monotonic() + _EXIT_SECONDS
        while True:
            time.sleep(_RETRY_SECONDS)
            if threading.main_thread().is_alive():
                deadline = time.monotonic() + _EXIT_SECONDS
            with _writing:
                if self._write_queue() or time.monotonic() >= deadline:
                    for call in self._queue.values():
                        self._drop(call, f"{self.path} was still locked when the program ended.")
                    self.forget_queue()
                    return

    def _drop(self, call: Call, cause: str) -> None:
        if call.seconds is None:  # the record that is saved when the call ends has all of it
            return
        self._dropped += 1
        told = "Recorder could not save a model call: %s Recorder dropped %d model calls for this file so far."
        logger.warning(told, redact(cause), self._dropped)


def _on_event_loop() -> bool:
    try:
        return asyncio.get_running_loop().is_running()
    except RuntimeError:
        return False


def _start_child() -> None:
    """The parent writes the records that were waiting."""
    for file in list(_files.values()):
        file.forget_queue()
    _writing.release()


if hasattr(os, "register_at_fork"):  # Windows has no fork
    os.register_at_fork(before=_writing.acquire, after_in_parent=_writing.release, after_in_child=_start_child)
