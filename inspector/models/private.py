"""The one door for every run of ours. What runs behind it is traced nowhere, and no recorder of the user's sees it."""

import os
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import Context, ContextVar
from functools import wraps
from typing import ParamSpec, TypeVar

import langsmith
from langsmith.utils import tracing_is_enabled

P = ParamSpec("P")
T = TypeVar("T")

_is_ours = ContextVar("inspector_is_ours", default=False)


def private(work: Callable[P, T]) -> Callable[P, T]:
    """Runs a function in an empty context, so it inherits no tracer, parent run or callback from its caller."""

    def enter(*arguments: P.args, **options: P.kwargs) -> T:
        _is_ours.set(True)
        if telemetry := sys.modules.get("opentelemetry.context"):  # tracers such as Phoenix look for this value
            telemetry.attach(telemetry.set_value(telemetry._SUPPRESS_INSTRUMENTATION_KEY, True))
        with langsmith.tracing_context(enabled=False):
            return work(*arguments, **options)

    @wraps(work)
    def run(*arguments: P.args, **options: P.kwargs) -> T:
        # With the older name set, LangChain refuses any run that is not traced. The newer name means the same.
        if os.environ.get("LANGCHAIN_TRACING"):
            os.environ.setdefault("LANGCHAIN_TRACING_V2", os.environ.pop("LANGCHAIN_TRACING"))
        return Context().run(enter, *arguments, **options)

    return run


def is_private() -> bool:
    """Whether the code that is running now is behind the door."""
    return _is_ours.get() or _whole_process.runs > 0


class _WholeProcess:
    def __init__(self) -> None:
        self.runs = 0
        self.was_tracing = False
        self.lock = threading.Lock()


_whole_process = _WholeProcess()


@contextmanager
def private_process() -> Iterator[None]:
    """For a user's own code, which can start plain threads. They inherit no context, so the door covers them all."""
    with _whole_process.lock:
        if not _whole_process.runs:
            _whole_process.was_tracing = bool(Context().run(tracing_is_enabled))
            _set_tracing(False)
        _whole_process.runs += 1
    try:
        yield
    finally:
        with _whole_process.lock:
            _whole_process.runs -= 1
            if not _whole_process.runs:
                _set_tracing(True)


def _set_tracing(is_on: bool) -> None:
    if _whole_process.was_tracing:
        Context().run(langsmith.configure, enabled=is_on)
