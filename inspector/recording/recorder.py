"""`Recorder`, for one graph's config, and `record()`, for a whole process."""

import os
from contextvars import ContextVar
from functools import cache, partial
from typing import Self

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.tracers.context import register_configure_hook

from inspector.core.thread.records import Call
from inspector.database.connection import Database
from inspector.recording.callbacks import CallRecorder, GraphRecorder, harmless
from inspector.recording.calls_file import CallsInMemory, calls_file
from inspector.recording.log_reader import CallLog
from inspector.recording.log_writer import save


class Recorder(GraphRecorder):
    """Records any graph's model calls, for State Inspector to join to its checkpoints.

    With a path, they go into a SQLite file. Without one, they stay in memory for `from_graph`.

    >>> config = {"configurable": {"thread_id": "1"}, "callbacks": [Recorder()]}
    """

    def __init__(self, path: str | os.PathLike[str] | None = None) -> None:
        self._place = CallsInMemory() if path is None else calls_file(os.fspath(path))
        super().__init__(self._place.save)

    def __repr__(self) -> str:
        return f"Recorder({self._place.path!r})" if self._place.path else "Recorder()"

    def call_log(self) -> CallLog:
        """What has been recorded so far. For `from_graph`; not a public method."""
        return self._place.call_log()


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


class _EveryCall(GraphRecorder):
    """LangChain adds this handler to every run. It passes each call on to the recordings that are on."""

    def __init__(self) -> None:
        super().__init__(self._pass_on)
        self.recorders: list[ProcessRecorder] = []
        self.last_stopped: ProcessRecorder | None = None

    @property
    def ignore_chat_model(self) -> bool:
        return not self.recorders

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
    return CallRecorder(partial(save, database), settings)
