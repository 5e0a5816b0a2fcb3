"""Waits for blocking work in a way that Stop and a time-out can end. Python cannot interrupt the work itself."""

import contextvars
import queue
import threading
from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeVar

from inspector.core.errors import StoppedError

T = TypeVar("T")
_POLL_SECONDS = 0.05


def in_background(
    produce: Callable[[], Iterable[T]], stop: threading.Event | None, is_overdue: Callable[[], bool] = lambda: False
) -> Iterator[T]:
    """The items that `produce` gives in another thread. Raises `StoppedError` or `TimeoutError` without waiting."""
    results: queue.SimpleQueue[tuple[str, Any]] = queue.SimpleQueue()

    def work() -> None:
        try:
            for item in produce():
                results.put(("item", item))
            results.put(("end", None))
        except BaseException as error:
            results.put(("error", error))

    threading.Thread(target=contextvars.copy_context().run, args=[work], daemon=True).start()
    while not (stop and stop.is_set()):
        if is_overdue():
            raise TimeoutError
        try:
            kind, value = results.get(timeout=_POLL_SECONDS)
        except queue.Empty:
            continue
        if kind == "end":
            return
        if kind == "error":
            raise value
        yield value
    raise StoppedError


def wait_for(work: Callable[[], T], stop: threading.Event | None, is_overdue: Callable[[], bool] = lambda: False) -> T:
    return next(in_background(lambda: [work()], stop, is_overdue))
