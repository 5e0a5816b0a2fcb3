"""The app's database, with its checkpointer and its readers. Every visitor's workspace is a part of it."""

import os
import shutil
import tempfile
import threading
import weakref
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer
from platformdirs import user_data_path

from inspector.core.errors import InspectorError, ProviderError
from inspector.core.memory_cache import ByteCache
from inspector.core.setup.settings import Settings
from inspector.core.thread.history import History
from inspector.database.location import open_database
from inspector.recording.call_tables import CallTables
from inspector.recording.recorded_source import RecordedSource
from inspector.stores.source import Progress
from inspector.stores.sql_store import SqlStore

_REPLAY_BYTES = 128 << 20
TimelineRow = tuple[int, str, tuple[str, ...]]  # step, source and next, as get_state_history gave them


def default_location() -> str:
    return os.environ.get("INSPECTOR_DB") or str(user_data_path("state-inspector") / "threads.sqlite")


class Backend:
    """One database. It also knows which threads are running in this process."""

    def __init__(self, location: str | None = None) -> None:
        """Without a location, a scratch database that goes when this object does."""
        folder = tempfile.mkdtemp(prefix="state-inspector-") if location is None else ""
        self.database = open_database(location or str(Path(folder, "scratch.sqlite")))
        self.saver = self.database.saver()
        self.close = weakref.finalize(self, _remove_scratch, folder, self.database, self.saver)
        self.saver.serde = JsonPlusSerializer(allowed_msgpack_modules=None)  # builds no class that a row names
        self.store = SqlStore(self.database.reader())
        self.calls = CallTables(self.store.db)
        self.timelines: ByteCache[str, dict[str, TimelineRow]] = ByteCache(8 << 20)
        # By owner and by what was replayed. Here and not in a tab's session, so that a reload finds them.
        self.replays: ByteCache[tuple[str, str], dict[Settings, History | str]] = ByteCache(_REPLAY_BYTES)
        self.running: set[str] = set()
        self.source = RecordedSource(self.store, self.calls)
        self._lock = threading.Lock()

    def forget(self, thread_id: str) -> None:
        self.store.forget(thread_id)
        self.source.forget(thread_id)
        self.timelines.discard(thread_id)

    def claim(self, thread_id: str) -> None:
        """Whoever claims a thread discards it from `running` afterwards."""
        with self._lock:
            if thread_id in self.running:
                raise InspectorError("This thread is busy in another tab. Wait for its reply, then try again.")
            self.running.add(thread_id)

    def history(self, thread_id: str, progress: Progress | None = None) -> History:
        """Empty for a thread that has not run yet."""
        return self.source.history(thread_id, progress)

    def stored_bytes(self, where: str, *parameters: object) -> int:
        """What the saver holds for the rows that a condition on `thread_id` picks."""
        sums = [
            f"(SELECT coalesce(sum({size}), 0) FROM {t} WHERE {where})"
            for t, size in self.database.saver_tables.items()
        ]
        return int(self.database.run(f"SELECT {' + '.join(sums)}", *parameters * len(sums))[0][0])

    def spend_host_call(self, cap: int) -> None:
        sql = """INSERT INTO inspector_host_calls VALUES (?, 1) ON CONFLICT (day)
                 DO UPDATE SET calls = inspector_host_calls.calls + 1 RETURNING calls"""
        if self.database.run(sql, datetime.now(UTC).date().isoformat())[0][0] > cap:
            raise ProviderError(
                f"The host's key has made its {cap:,} calls for today. Use your own key, or the stand-in."
            )


def _remove_scratch(folder: str, database: Any, saver: Any) -> None:
    """The connections close first, because Windows cannot delete a file that is open."""
    if folder:
        saver.conn.close()
        database.close()
        shutil.rmtree(folder, ignore_errors=True)
