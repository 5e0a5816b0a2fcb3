"""The bytes that SqliteSaver would store in a replay. They are counted on the real graph."""

import json
from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from langchain_core.language_models import FakeListChatModel
from langchain_core.messages import AnyMessage
from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import Checkpoint, CheckpointMetadata, CheckpointTuple, get_checkpoint_metadata
from langgraph.checkpoint.memory import InMemorySaver

from inspector.core.scoring.transcript import Curve, Transcript, exchanges
from inspector.graphs.nodes import wire
from inspector.graphs.running import Request, config_at, run_graph
from inspector.models.choice import ModelChoice
from inspector.models.conversion import to_langchain
from inspector.playing.player import setup_for

_LONGEST_SHORT_LIST = 15  # msgpack needs two more bytes to start a longer one


def with_stored_bytes(recording: Transcript, curve: Curve) -> Curve:
    """The graph gets the summaries that the replay got, so no model is called."""
    summaries = [call.output.text for call in curve.history.calls if call.output and call.node != "answer"]
    setup = replace(
        setup_for(recording, curve.settings, ModelChoice()), summarizer=FakeListChatModel(responses=summaries)
    )
    waiting: deque[AnyMessage] = deque()

    def answer(state: object) -> dict[str, Any]:
        return {"messages": [waiting.popleft()]}

    def results(state: object) -> dict[str, Any]:
        if not waiting:
            raise _NoMoreRepliesError
        found = []
        while waiting[0].type == "tool":
            found.append(waiting.popleft())
        return {"messages": found}

    saver, sizes = CountingSaver(), []
    graph = wire(setup.strategy, documents=bool(setup.passages), tools=results, answer=answer).compile(saver)
    for turn in exchanges(recording):
        waiting.extend(to_langchain(recording.messages[place]) for place in turn.replies)
        given = {"messages": [to_langchain(recording.messages[place]) for place in turn.given]}
        with suppress(_NoMoreRepliesError):
            run_graph(
                graph, Request("replay", given, recursion_limit=3 * len(turn.replies) + 10), setup, saves_first=False
            )
        sizes.append(saver.stored_bytes)
    return replace(curve, stored_bytes=tuple(sizes))


class _NoMoreRepliesError(Exception):
    """The recording ends inside a tool loop."""


class CountingSaver(InMemorySaver):
    """Keeps only the newest checkpoint. Each message is serialized once, not once for each checkpoint."""

    def __init__(self) -> None:
        super().__init__()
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
        saved = config_at(config["configurable"]["thread_id"], checkpoint["id"])
        self._newest = CheckpointTuple(saved, checkpoint, metadata, None, [])
        return saved

    def put_writes(
        self, config: RunnableConfig, writes: Sequence[tuple[str, Any]], task_id: str, task_path: str = ""
    ) -> None:
        self._counted.append(sum(self._size(value) for _, value in writes))

    def _size(self, value: object) -> int:
        return len(self.serde.dumps_typed(value)[1])
