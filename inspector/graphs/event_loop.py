"""One event loop for all of a user's async code. A cached async client works only on the loop that first used it."""

import asyncio
import threading
from collections.abc import Coroutine
from functools import cache
from typing import Any, TypeVar

from inspector.models.waiting import wait_for

T = TypeVar("T")


def run_async(work: Coroutine[Any, Any, T], stop: threading.Event | None = None) -> T:
    future = asyncio.run_coroutine_threadsafe(work, _loop())
    try:
        return wait_for(future.result, stop)
    finally:
        future.cancel()


@cache
def _loop() -> asyncio.AbstractEventLoop:
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="inspector-graphs", daemon=True).start()
    return loop
