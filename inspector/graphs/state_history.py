"""Each checkpoint's step, source and next from `get_state_history`. Its rows share their messages here."""

import copy
from typing import Any

import ormsgpack
from langchain_core.messages import BaseMessage
from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer

from inspector.graphs.running import Graph


def state_history(graph: Graph, config: RunnableConfig, **options: Any) -> dict[str, tuple[int, str, tuple[str, ...]]]:
    """By checkpoint id."""
    saver: Any = copy.copy(graph.checkpointer)  # the same connection and lock
    load = saver.serde.loads_typed
    messages: dict[bytes, BaseMessage] = {}

    def build(code: int, data: bytes) -> Any:
        if known := messages.get(data):
            return known
        value = load(("msgpack", ormsgpack.packb(ormsgpack.Ext(code, data))))
        if isinstance(value, BaseMessage):  # nothing else is shared: a reducer may change a container in place
            messages[data] = value
        return value

    saver.serde = JsonPlusSerializer(allowed_msgpack_modules=None, __unpack_ext_hook__=build)
    snapshots = graph.copy({"checkpointer": saver}).get_state_history(config, **options)
    return {
        each.config["configurable"]["checkpoint_id"]: (each.metadata["step"], each.metadata["source"], each.next)
        for each in snapshots
        if each.metadata
    }
