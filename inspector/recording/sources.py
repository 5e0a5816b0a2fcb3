"""Opens whatever a user names as a STORE, with its call records."""

import inspect
from collections.abc import Mapping, Sequence
from contextlib import AbstractAsyncContextManager, AbstractContextManager, ExitStack, suppress
from pathlib import Path

from inspector.core.errors import InspectorError
from inspector.core.thread.history import History
from inspector.models.event_loop import enter_until_exit, run_async
from inspector.recording.call_sources import CallSource, calls_in, calls_outside_tables, joined, local_file, open_calls
from inspector.recording.calls_file import is_database
from inspector.recording.recorded_source import RecordedSource
from inspector.stores.saved_thread import SavedThreadFile, is_saved_thread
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


def open_source(location: str, calls: Sequence[str] = (), *, allow_code: bool = False) -> RecordedSource:
    """A SQLite path, a Postgres or Agent Server URL, FILE.py:NAME of a checkpointer, a calls file, or a trace."""
    location, named = location.strip(), [source for each in calls for source in open_calls(each)]
    if location.lower().startswith(("http://", "https://")):
        from inspector.stores.agent_server import AgentServer

        return RecordedSource(AgentServer(location), joined(named))
    if location.rpartition(":")[0].endswith(".py"):
        if not allow_code:
            raise InspectorError("Code is loaded only from the command line: state-inspector serve FILE.py:NAME.")
        return RecordedSource(_from_code(location), joined(named))
    return open_file(location, named)


def open_file(location: str, named: Sequence[CallSource] = (), label: str = "") -> RecordedSource:
    """A database can have calls of its own too, as the app's database has."""
    path = local_file(location)
    if path and is_thread_file(path):
        return RecordedSource(SavedThreadFile(path, label), joined(named))
    if path and (alone := calls_outside_tables(path, label)):
        return RecordedSource(NoCheckpoints(alone[0].label), joined([*alone, *named]))
    db = open_read_only(location, label)
    if db.columns("inspector_format") and not db.columns("checkpoints"):
        return RecordedSource(NoCheckpoints(db.label), joined([*calls_in(db), *named]))
    return RecordedSource(SqlStore(db), joined([*named, *calls_in(db)]))


def is_thread_file(path: Path) -> bool:
    with suppress(OSError):  # the reader that is tried next names the cause
        return path.is_file() and not is_database(path) and is_saved_thread(path)
    return False


def source_for(given: object, name: str) -> HistorySource:
    """`given` is a checkpointer, or a compiled graph that has one."""
    from langgraph.checkpoint.base import BaseCheckpointSaver

    from inspector.recording.own_reducer import GraphSource
    from inspector.stores.checkpointer import CheckpointerSource

    checkpointer = getattr(given, "checkpointer", given)
    if not isinstance(checkpointer, BaseCheckpointSaver):
        raise InspectorError(f"{name} is a {type(checkpointer).__name__}, not a checkpointer.")
    return CheckpointerSource(checkpointer) if given is checkpointer else GraphSource(given)


def _from_code(spec: str) -> HistorySource:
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
    return source_for(found, spec)
