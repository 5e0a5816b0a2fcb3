"""Our checkpointer, as a user's graph gets it: usable from async code, and closed to writes after Stop."""

import asyncio
import copy
import threading
from collections.abc import AsyncIterator, Collection, Iterator, Sequence
from typing import Any

from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import BaseCheckpointSaver, CheckpointTuple
from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer


def needs_sync(error: object) -> bool:
    """Whether LangChain refused to run middleware that has no async form. It says so before it calls anything."""
    return isinstance(error, NotImplementedError) and "Asynchronous implementation of" in str(error)


class ThreadedSaver(BaseCheckpointSaver[str]):
    """Each async method runs the sync one in a thread."""

    def __init__(
        self, saver: BaseCheckpointSaver[str], stop: threading.Event | None, unsaved: Collection[str] = ()
    ) -> None:
        """`unsaved` names config values that LangGraph would copy into each checkpoint's metadata."""
        super().__init__(serde=JsonPlusSerializer())  # unlike ours, it can rebuild the user's own classes
        self._saver = copy.copy(saver)  # the same connection and lock
        self._saver.serde = self.serde
        self._unsaved = set(unsaved) - {"thread_id", "checkpoint_id", "checkpoint_ns"}
        self._stop = stop or threading.Event()

    def get_tuple(self, config: RunnableConfig) -> CheckpointTuple | None:
        return self._saver.get_tuple(config)

    def list(self, config: RunnableConfig | None, **options: Any) -> Iterator[CheckpointTuple]:
        return self._saver.list(config, **options)

    def put(self, config: RunnableConfig, *arguments: Any, **options: Any) -> RunnableConfig:
        if self._stop.is_set():
            return config
        kept: Any = dict(config)
        for part in ("configurable", "metadata"):
            kept[part] = {key: value for key, value in kept.get(part, {}).items() if key not in self._unsaved}
        return self._saver.put(kept, *arguments, **options)

    def put_writes(
        self, config: RunnableConfig, writes: Sequence[tuple[str, Any]], task_id: str, task_path: str = ""
    ) -> None:
        if not self._stop.is_set() and not any(needs_sync(value) for _, value in writes):  # that step runs again
            self._saver.put_writes(config, writes, task_id, task_path)

    def get_next_version(self, current: str | None, channel: None) -> str:
        return self._saver.get_next_version(current, channel)

    async def aget_tuple(self, config: RunnableConfig) -> CheckpointTuple | None:
        return await asyncio.to_thread(self.get_tuple, config)

    async def alist(self, config: RunnableConfig | None, **options: Any) -> AsyncIterator[CheckpointTuple]:
        for each in await asyncio.to_thread(lambda: [*self.list(config, **options)]):
            yield each

    async def aput(self, config: RunnableConfig, *arguments: Any, **options: Any) -> RunnableConfig:
        return await asyncio.to_thread(self.put, config, *arguments, **options)

    async def aput_writes(
        self, config: RunnableConfig, writes: Sequence[tuple[str, Any]], task_id: str, task_path: str = ""
    ) -> None:
        await asyncio.to_thread(self.put_writes, config, writes, task_id, task_path)
