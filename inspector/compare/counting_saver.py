"""For replays: keeps only the newest checkpoint, and counts the bytes that SqliteSaver would store."""

import json
from collections.abc import Callable, Sequence
from typing import Any

from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import Checkpoint, CheckpointMetadata, CheckpointTuple, get_checkpoint_metadata
from langgraph.checkpoint.memory import InMemorySaver

from inspector.graphs.running import config_at

_LONGEST_SHORT_LIST = 15  # msgpack needs two more bytes to start a longer one


class CountingSaver(InMemorySaver):
    """Each message is serialized once, not once for every checkpoint that holds it."""

    def __init__(self, on_save: Callable[[Checkpoint], None]) -> None:
        super().__init__()
        self._on_save = on_save
        self._counted: list[int] = []  # a list, since LangGraph saves from several threads
        self._newest: CheckpointTuple | None = None
        self._sizes: dict[int, int] = {}  # by id() of a message
        self._alive: list[object] = []  # so that no id() is used again

    @property
    def stored_bytes(self) -> int:
        return sum(self._counted)

    def get_tuple(self, config: RunnableConfig) -> CheckpointTuple | None:
        return self._newest

    def put(
        self, config: RunnableConfig, checkpoint: Checkpoint, metadata: CheckpointMetadata, new_versions: Any
    ) -> RunnableConfig:
        values = checkpoint["channel_values"]
        messages = values.get("messages", [])
        for message in (message for message in messages if id(message) not in self._sizes):
            self._sizes[id(message)] = self._size(message)
            self._alive.append(message)
        self._counted.append(
            self._size({**checkpoint, "channel_values": {**values, "messages": []} if messages else values})
            + sum(map(self._sizes.__getitem__, map(id, messages)))
            + (2 if len(messages) > _LONGEST_SHORT_LIST else 0)
            + len(json.dumps(get_checkpoint_metadata(config, metadata), ensure_ascii=False).encode())
        )
        self._on_save(checkpoint)
        saved = config_at(config["configurable"]["thread_id"], checkpoint["id"])
        self._newest = CheckpointTuple(saved, checkpoint, metadata, None, [])
        return saved

    def put_writes(
        self, config: RunnableConfig, writes: Sequence[tuple[str, Any]], task_id: str, task_path: str = ""
    ) -> None:
        self._counted.append(sum(self._size(value) for _, value in writes))

    def _size(self, value: object) -> int:
        return len(self.serde.dumps_typed(value)[1])
