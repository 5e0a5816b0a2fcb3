"""Gets a `Thread` from a running graph or from a store."""

import os
from collections.abc import Mapping
from typing import Any

from inspector.api.thread import Thread
from inspector.core.errors import InspectorError
from inspector.recording.log_reader import CallLog
from inspector.recording.opening import NoCheckpoints, open_source, source_for
from inspector.recording.recorded_source import RecordedSource
from inspector.stores.source import existing_history
from inspector.stores.sqlite import open_read_only


def from_graph(graph: Any, config: Mapping[str, Any] | None = None, *, calls: Any = None) -> Thread:
    """The thread that `config` names, as it is now. Nothing is written.

    It works with any checkpointer. With none, the thread has only its calls. Calls come from the `Recorder` among the
    config's callbacks, or from `calls`, which is a `Recorder` or the path of its file.

    >>> config = {"configurable": {"thread_id": "2"}, "callbacks": [inspector.Recorder()]}
    >>> state = graph.invoke({"messages": [("user", "Hello")]}, config)
    >>> inspector.from_graph(graph, config)
    Thread('2': 3 checkpoints, 1 call, 2 messages)
    """
    from inspector.recording.recorder import Recorder

    if not hasattr(graph, "checkpointer"):
        raise InspectorError(f"from_graph needs a compiled graph, not a {type(graph).__name__}. Call compile() first.")
    configs = [config or {}, getattr(graph, "config", None) or {}]
    callbacks = (getattr(each.get("callbacks"), "handlers", each.get("callbacks")) or () for each in configs)
    log = _call_log(
        calls or next((each for listed in callbacks for each in listed if isinstance(each, Recorder)), None)
    )
    named = (each.get("configurable", {}).get("thread_id", each.get("thread_id")) for each in configs)
    thread_id = next((str(each) for each in named if each is not None), "")
    if graph.checkpointer not in (None, True, False):
        source = RecordedSource(source_for(graph.checkpointer, "The graph's checkpointer"), log)
    elif log:
        source = RecordedSource(NoCheckpoints("The Recorder"), log)
    else:
        raise InspectorError("There is nothing to show: the graph has no checkpointer, and the config has no Recorder.")
    return Thread(existing_history(source, thread_id))


def load_thread(store: Any, thread_id: object, *, calls: Any = None) -> Thread:
    """One thread of a store, which is only read.

    `store` is a checkpointer, or anything that the commands take as STORE: a SQLite path, a Postgres URL, an Agent
    Server's URL, `FILE.py:NAME`, or a calls file alone. `calls` is a `Recorder` or the path of its file.

    >>> inspector.load_thread(graph.checkpointer, "1", calls=recorder)
    Thread('1': 6 checkpoints, 2 calls, 4 messages)
    """
    if isinstance(store, str | os.PathLike):
        source = open_source(os.fspath(store), allow_code=True)
    else:
        source = RecordedSource(source_for(store, "The store"), None)
    return Thread(existing_history(RecordedSource(source.store, _call_log(calls) or source.calls), str(thread_id)))


def _call_log(calls: Any) -> CallLog | None:
    if isinstance(calls, str | os.PathLike):
        return CallLog(open_read_only(os.fspath(calls)))
    if calls is not None and not hasattr(calls, "call_log"):
        raise InspectorError(f"calls must be a Recorder or the path of its file, not a {type(calls).__name__}.")
    return calls.call_log() if calls else None
