"""`Recorder`, for one graph's config, and `record()`, for a whole process."""

import os
from contextvars import ContextVar
from functools import cache, partial
from pathlib import Path
from typing import Self

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.tracers.context import register_configure_hook

from inspector.core.thread.records import Call
from inspector.database.connection import Database
from inspector.models.private import is_private
from inspector.paths import user_path
from inspector.recording import call_tables, calls_file
from inspector.recording.call_sources import CallSource, open_calls
from inspector.recording.callbacks import CallRecorder, GraphRecorder, harmless
from inspector.recording.line_sources import LinesInMemory


class _UsersRecorder(GraphRecorder):
    """It sees no run of ours, such as a replay, even if the user has tied it to a model."""

    @property
    def ignore_chat_model(self) -> bool:
        return is_private()

    @property
    def ignore_agent(self) -> bool:  # type: ignore[override]  # LangChain asks this for tools
        return self.ignore_chat_model


class Recorder(_UsersRecorder):
    """Records any graph's model calls, for State Inspector to join to its checkpoints.

    With a path, they are appended to that file. Without one, they stay in memory for `from_graph`.

    >>> config = {"configurable": {"thread_id": "1"}, "callbacks": [Recorder()]}
    """

    def __init__(self, path: str | os.PathLike[str] | None = None) -> None:
        self._memory = LinesInMemory()
        # Absolute, so that a later change of folder does not move the file.
        self._path = None if path is None else Path(os.path.expanduser(path)).absolute()  # noqa: PTH111 - never raises
        super().__init__(partial(calls_file.save, self._path) if self._path else self._memory.save)
        if self._path:
            with harmless():  # so that a path that cannot be used is reported before the first call
                calls_file.create(user_path(self._path))

    def __repr__(self) -> str:
        return f"Recorder({str(self._path)!r})" if self._path else "Recorder()"

    def call_sources(self) -> list[CallSource]:
        """What has been recorded so far. For `from_graph`; not a public method."""
        return open_calls(str(self._path)) if self._path else [self._memory]


class ProcessRecorder(Recorder):
    """What `record()` gives."""

    def stop(self) -> None:
        """Ends the recording. `from_graph` still finds its calls, until another recording starts."""
        if self in _every_call.recorders:
            _every_call.recorders = [each for each in _every_call.recorders if each is not self]
            _every_call.last_stopped = self

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.stop()


class _EveryCall(_UsersRecorder):
    """LangChain adds this handler to every run. It passes each call on to the recordings that are on."""

    def __init__(self) -> None:
        super().__init__(self._pass_on)
        self.recorders: list[ProcessRecorder] = []
        self.last_stopped: ProcessRecorder | None = None

    @property
    def ignore_chat_model(self) -> bool:
        return not self.recorders or is_private()

    def _pass_on(self, thread_id: str, call: Call) -> None:
        for recorder in self.recorders:
            with harmless():
                recorder._save(thread_id, call)


_every_call = _EveryCall()


def record(path: str | os.PathLike[str] | None = None) -> ProcessRecorder:
    """Records every LangChain chat model call in this process, until `stop()` or the end of a `with` block.

    No config has to change, and `from_graph` finds the calls. `path` is as for `Recorder`.

    >>> with inspector.record():
    ...     state = plain_graph.invoke({"messages": [("user", "Hello")]})
    >>> inspector.from_graph(plain_graph).calls
    [Call(answer: 1 message, 8 tokens, 0 withheld)]
    """
    _join_every_run()
    recorder = ProcessRecorder(path)
    _every_call.recorders = [*_every_call.recorders, recorder]
    return recorder


def current_recording() -> ProcessRecorder | None:
    """The newest one that is on, or else the one that stopped last."""
    return _every_call.recorders[-1] if _every_call.recorders else _every_call.last_stopped


@cache
def _join_every_run() -> None:
    # As the variable's default, because a value that is set does not reach other threads or a notebook's next cell.
    handler: ContextVar[BaseCallbackHandler | None] = ContextVar("inspector_record", default=_every_call)
    register_configure_hook(handler, inheritable=True)


def recorder_for(database: Database, settings: str = "") -> CallRecorder:
    """Records in the app's own database."""
    return CallRecorder(partial(call_tables.save, database), settings)
