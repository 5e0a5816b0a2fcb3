"""`get_state_history` as records. Its rows repeat each other's messages, and here each is built only once."""

import copy
from typing import Any

import ormsgpack
from langchain_core.messages import BaseMessage
from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer

from inspector.core.records import Checkpoint, Message
from inspector.graphs.built_in import Graph
from inspector.models.conversion import from_snapshot, to_record


def state_history(graph: Graph, config: RunnableConfig, like: Checkpoint, **options: Any) -> list[Checkpoint]:
    """Newest first. `like` is any row of the thread, to tell where its messages are kept."""
    saver: Any = copy.copy(graph.checkpointer)  # the same connection and lock
    load = saver.serde.loads_typed
    messages: dict[bytes, BaseMessage] = {}
    records: dict[int, Message] = {}  # by id() of a message, which `messages` keeps alive

    def build(code: int, data: bytes) -> Any:
        if known := messages.get(data):
            return known
        value = load(("msgpack", ormsgpack.packb(ormsgpack.Ext(code, data))))
        if isinstance(value, BaseMessage):  # nothing else is shared: a reducer may change a container in place
            messages[data], records[id(value)] = value, to_record(value)
        return value

    saver.serde = JsonPlusSerializer(allowed_msgpack_modules=None, __unpack_ext_hook__=build)
    snapshots = graph.copy({"checkpointer": saver}).get_state_history(config, **options)
    return [from_snapshot(snapshot, like, lambda m: records.get(id(m)) or to_record(m)) for snapshot in snapshots]
