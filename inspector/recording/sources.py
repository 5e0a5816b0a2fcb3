"""Opens whatever a user names as a STORE, with its call records."""

import inspect
from collections.abc import Mapping
from contextlib import AbstractAsyncContextManager, AbstractContextManager, ExitStack
from typing import Any

from inspector.core.errors import InspectorError
from inspector.core.thread.history import History
from inspector.models.event_loop import enter_until_exit, run_async
from inspector.recording.log_reader import CallLog
from inspector.recording.recorded_source import RecordedSource, open_trace, with_calls
from inspector.stores.source import HistorySource, Progress, ThreadCount
from inspector.stores.sql_store import SqlStore
from inspector.stores.sqlite import open_read_only
from inspector.user_modules import explained_import, load_object

_open_checkpointers = ExitStack()  # until the process ends


class NoCheckpoints:
    """The `HistorySource` behind call records that come alone."""

    def __init__(self, label: str) -> None:
        self.label = label
        self._empty = History("", ())

    def threads(self) -> list[ThreadCount]:
        return []

    def history(self, thread_id: str, progress: Progress | None = None) -> History:
        if self._empty.thread_id != thread_id:
            self._empty = History(thread_id, ())
        return self._empty  # the same object each time, so that callers see no change

    def stamps(self) -> Mapping[str, object]:
        return {}


def open_source(location: str, calls: str | None = None, *, allow_code: bool = False) -> RecordedSource:
    """A SQLite path, a Postgres or Agent Server URL, FILE.py:NAME of a checkpointer, a calls file, or a trace."""
    location = location.strip()
    if location.lower().startswith(("http://", "https://")):
        from inspector.stores.agent_server import AgentServer

        return with_calls(AgentServer(location), calls)
    if location.rpartition(":")[0].endswith(".py"):
        if not allow_code:
            raise InspectorError("Code is loaded only from the command line: state-inspector serve FILE.py:NAME.")
        return with_calls(source_for(_checkpointer(location), location), calls)
    return open_sql(location, calls)


def open_sql(location: str, calls: str | None = None, label: str = "", calls_label: str = "") -> RecordedSource:
    if trace := open_trace(location, label):
        return RecordedSource(NoCheckpoints(trace.label), trace)
    db = open_read_only(location, label)
    if not calls and db.columns("inspector_format") and not db.columns("checkpoints"):
        return RecordedSource(NoCheckpoints(db.label), CallLog(db))
    return with_calls(SqlStore(db), calls, calls_label)


def source_for(checkpointer: object, name: str) -> HistorySource:
    from langgraph.checkpoint.base import BaseCheckpointSaver

    from inspector.stores.checkpointer import CheckpointerSource

    if not isinstance(checkpointer, BaseCheckpointSaver):
        raise InspectorError(f"{name} is a {type(checkpointer).__name__}, not a checkpointer.")
    return CheckpointerSource(checkpointer)


def _checkpointer(spec: str) -> Any:
    """NAME can also be a compiled graph, a function that makes the checkpointer, or its context manager."""
    found = load_object(spec)
    with explained_import(spec):
        if callable(found) and not isinstance(found, AbstractContextManager | AbstractAsyncContextManager):
            found = found()
        if inspect.iscoroutine(found):
            found = run_async(found)
        if isinstance(found, AbstractAsyncContextManager) and not hasattr(found, "get_tuple"):
            found = enter_until_exit(found)
        if isinstance(found, AbstractContextManager) and not hasattr(found, "get_tuple"):
            found = _open_checkpointers.enter_context(found)
    return getattr(found, "checkpointer", found)
