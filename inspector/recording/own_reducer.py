"""Rebuilds a DeltaChannel's messages with the graph's own reducer, where we have the graph."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any
from weakref import WeakKeyDictionary

from langchain_core.messages import BaseMessage, convert_to_messages
from langgraph.checkpoint.base import CheckpointTuple

from inspector.core.errors import logger
from inspector.core.thread.convert import find_summary
from inspector.core.thread.history import History, subgraph_name
from inspector.core.thread.messages import with_ids
from inspector.core.thread.records import Checkpoint, Message
from inspector.models.conversion import to_record
from inspector.stores.checkpointer import CheckpointerSource
from inspector.stores.decode import masked_message
from inspector.stores.source import Progress

_reduced: WeakKeyDictionary[History, History] = WeakKeyDictionary()


class GraphSource(CheckpointerSource):
    """The threads in a compiled graph's checkpointer."""

    def __init__(self, graph: Any) -> None:
        super().__init__(graph.checkpointer)
        self._graph = graph

    def history(self, thread_id: str, progress: Progress | None = None) -> History:
        return with_own_reducer(super().history(thread_id, progress), self._graph)


def with_own_reducer(history: History, graph: Any) -> History:
    if not history.guessed:
        return history
    if history not in _reduced:
        saved = CheckpointerSource(graph.checkpointer).saved(history.thread_id)
        try:
            _reduced[history] = replace(history, checkpoints=_rows(history, graph, saved))
        except Exception as error:  # the user's own reducer can fail in any way
            logger.warning(
                "The graph's reducer raised %s, so its messages are rebuilt without it.", type(error).__name__
            )
            return history
    return _reduced[history]


def _rows(history: History, graph: Any, saved: Sequence[CheckpointTuple]) -> tuple[Checkpoint, ...]:
    graphs = {"": graph, **{name.replace("|", "/"): each for name, each in graph.get_subgraphs(recurse=True)}}
    by_id = {each.checkpoint["id"]: each for each in saved}
    channels: dict[str | None, Any] = {}  # by checkpoint
    records: dict[int, tuple[object, Message]] = {}  # by id() of a live message, which this keeps alive
    shared = {message: message for message in history.versions}

    def record(live: Any) -> Message:
        if id(live) not in records:
            read = to_record(live if isinstance(live, BaseMessage) else convert_to_messages([live])[0])
            read = masked_message(read, history.secrets)
            records[id(live)] = (live, shared.get(read, read))
        return records[id(live)][1]

    rows = []
    keys = {row.namespace: row.messages_key for row in history.checkpoints if row.messages_key in row.rebuilt}
    for row in history.checkpoints:
        key, owner = keys.get(row.namespace), graphs.get(subgraph_name(row.namespace))
        channel = owner.channels.get(key) if owner else None
        if key and row.id in by_id and hasattr(channel, "replay_writes"):
            parent = by_id.get(row.parent_id or "")
            channels[row.id] = _channel_at(key, by_id[row.id], parent, channels.get(row.parent_id), channel)
            if key in row.rebuilt and not row.problem:
                messages = with_ids(tuple(map(record, channels[row.id].get())))
                summary = row.summary if row.summary and row.summary.where else find_summary({}, messages)
                row = replace(row, messages=messages, summary=summary, rebuilt=row.rebuilt - {key})
        rows.append(row)
    return tuple(rows)


def _channel_at(key: str, saved: CheckpointTuple, parent: CheckpointTuple | None, before: Any, blank: Any) -> Any:
    """As LangGraph does it: the stored snapshot, or else the parent's value with the parent's writes."""
    if key in saved.checkpoint["channel_values"]:
        return blank.from_checkpoint(saved.checkpoint["channel_values"][key])
    if not (parent and before):
        return blank.from_checkpoint([])
    channel = before.copy()
    channel.replay_writes([write for write in parent.pending_writes or () if write[1] == key])
    return channel
