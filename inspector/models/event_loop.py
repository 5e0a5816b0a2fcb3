"""One event loop for all of a user's async code. A cached async client works only on the loop that first used it."""

import asyncio
import threading
from collections.abc import Coroutine
from contextlib import AbstractAsyncContextManager
from functools import cache
from typing import Any, TypeVar

from inspector.models.waiting import wait_for

T = TypeVar("T")
_LEAVE_SECONDS = 5


def run_async(work: Coroutine[Any, Any, T], stop: threading.Event | None = None) -> T:
    future = asyncio.run_coroutine_threadsafe(work, _loop())
    try:
        return wait_for(future.result, stop)
    finally:
        future.cancel()


def enter_until_exit(manager: AbstractAsyncContextManager[T]) -> T:
    """It is left when the main thread ends. That is before `atexit`, which a driver's own thread would hold up."""
    entered = run_async(manager.__aenter__())

    def leave() -> None:
        threading.main_thread().join()
        asyncio.run_coroutine_threadsafe(manager.__aexit__(None, None, None), _loop()).result(_LEAVE_SECONDS)

    threading.Thread(target=leave, name="inspector-exit", daemon=False).start()
    return entered


@cache
def _loop() -> asyncio.AbstractEventLoop:
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="inspector-graphs", daemon=True).start()
    return loop
