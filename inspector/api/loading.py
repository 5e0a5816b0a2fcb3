"""Gets a `Thread` from a running graph or from a store."""

import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, date, datetime
from typing import TYPE_CHECKING, Any

from inspector.api.thread import Thread
from inspector.core.cost.usage import CallUsage, call_usages
from inspector.core.errors import InspectorError
from inspector.core.selection import selection_from
from inspector.core.thread.history import History
from inspector.core.thread.records import Call
from inspector.core.thread.unsaved_runs import GraphShape, by_run, calls_of, possible_last_runs
from inspector.models import tokens
from inspector.recording.call_sources import CallSource, joined, open_calls
from inspector.recording.recorded_source import RecordedSource
from inspector.recording.sources import NoCheckpoints, open_source, source_for
from inspector.stores.live_store import items_in
from inspector.stores.source import existing_history

if TYPE_CHECKING:
    import pandas as pd

Config = Mapping[str, Any]


def from_graph(graph: Any, config: Config | None = None, *, calls: Any = None) -> Thread:
    """The thread that `config` names, as it is now. Nothing is written.

    It works with any checkpointer. A graph that has none needs no config, and the result has its recorded runs.
    Calls come from `calls`, which is a `Recorder` or the path of its file, or else from the `Recorder` among the
    config's callbacks, or else from `record()`.

    >>> config = {"configurable": {"thread_id": "2"}, "callbacks": [inspector.Recorder()]}
    >>> state = graph.invoke({"messages": [("user", "Hello")]}, config)
    >>> inspector.from_graph(graph, config)
    Thread('2': 3 checkpoints, 1 call, 2 messages)
    """
    from inspector.recording.recorder import ProcessRecorder, Recorder, current_recording

    if not hasattr(graph, "checkpointer"):
        raise InspectorError(f"from_graph needs a compiled graph, not a {type(graph).__name__}. Call compile() first.")
    configs = [config or {}, getattr(graph, "config", None) or {}]
    callbacks = (getattr(each.get("callbacks"), "handlers", each.get("callbacks")) or () for each in configs)
    in_config = next((each for listed in callbacks for each in listed if isinstance(each, Recorder)), None)
    recorder = calls or in_config or current_recording()
    log, thread_id = _call_log(recorder), _thread_id(configs)
    has_every_graph = isinstance(recorder, ProcessRecorder)
    if graph.checkpointer not in (None, True, False):
        source = RecordedSource(source_for(graph, "The graph's checkpointer"), log)
        history = existing_history(source, thread_id)
        # An async Store cannot be read from its own loop, and the thread is of use anyway.
        with suppress(InspectorError):
            history = replace(history, store_items=items_in(graph.store) if graph.store else ())
        return _stored_thread(history, source) if has_every_graph else Thread(history)
    if not log:
        raise InspectorError(
            "There is nothing to show: the graph has no checkpointer, and no call was recorded. "
            "Call inspector.record() before the graph runs, or put a Recorder in its config."
        )
    shape = _shape(graph, configs)
    if has_every_graph:
        return _recorded_runs(log, thread_id, shape)
    history = existing_history(RecordedSource(NoCheckpoints("The Recorder"), log), thread_id)
    own = {call.id for call in calls_of(shape, history.calls)}
    if not own and (others := [call for call in history.calls if call.run and not call.namespace]):
        raise InspectorError(_no_run(shape, others))
    if own:  # with no match, the graph may have run inside another one
        history = history.with_calls(tuple(call for call in history.calls if call.id in own or not call.run))
    return Thread(history, possible_runs=possible_last_runs(shape, history.calls))


def load_thread(store: Any, thread_id: object = "", *, calls: Any = None) -> Thread:
    """One thread of a store, which is only read.

    `store` is a checkpointer, a `Recorder`, or anything that the commands take as STORE: a SQLite path, a Postgres
    URL, an Agent Server's URL, `FILE.py:NAME`, or a calls file alone. `calls` is a `Recorder`, a path, or a list.
    With no `thread_id`, the result has the calls that were made with none, such as those outside any graph.

    >>> inspector.load_thread(graph.checkpointer, "1", calls=recorder)
    Thread('1': 6 checkpoints, 2 calls, 4 messages)
    """
    source = opened(store, calls)
    return Thread(source.with_store_items(existing_history(source, str(thread_id))))


def load_calls(
    store: Any, *, calls: Any = None, since: str | date | None = None, where: Mapping[str, object] | None = None
) -> "pd.DataFrame":
    """One row for each model call of every thread. `store` and `calls` are as for `load_thread`.

    `tokens` is our count of the input, with the tool schemas. `provider_tokens` is what the provider reported.
    `since` is a date or an age such as "2d", and `where` is metadata. They select whole threads.

    >>> inspector.load_calls(graph.checkpointer, calls=recorder).groupby("thread_id")["tokens"].sum()["1"].item()
    25
    """
    import pandas as pd

    source = opened(store, calls)
    rows: list[dict[str, Any]] = []
    conditions = (
        [f"{key}={value}" for key, value in where.items()] if isinstance(where, Mapping) else [where] if where else []
    )
    selection = selection_from(str(since or ""), conditions, None, datetime.now(UTC))
    for history in source.histories(source.threads(selection)):
        rows += (each.as_row() for each in call_usages(history, tokens.counter_for(history)))
    frame = pd.DataFrame(rows, columns=None if rows else list(CallUsage("").as_row()))
    return frame.assign(time=pd.to_datetime(frame["time"], utc=True, format="ISO8601")).astype(
        {"provider_tokens": "Int64"}
    )


def opened(store: Any, calls: Any) -> RecordedSource:
    if isinstance(store, str | os.PathLike):
        source = open_source(os.fspath(store), allow_code=True)
    elif hasattr(store, "call_sources"):
        source = RecordedSource(NoCheckpoints("The Recorder"), _call_log(store))
    else:
        source = RecordedSource(source_for(store, "The store"), None)
    return RecordedSource(source.store, _call_log(calls) or source.calls)


def _stored_thread(history: History, source: RecordedSource) -> Thread:
    """Other graphs in the process may use the same thread id, with checkpointers of their own."""
    own = history.with_calls(tuple(call for call in history.calls if history.row_of(call)))
    if not own.checkpoints:
        existing_history(source.store, history.thread_id)  # raises, and names the threads that the graph has
    return Thread(own)


def _recorded_runs(log: CallSource, thread_id: str, shape: GraphShape) -> Thread:
    parts = [log.read(each) for each in ([thread_id] if thread_id else log.stamps())]
    recorded = sorted((call for part in parts for call in part.calls), key=lambda call: call.started)
    own = calls_of(shape, recorded)
    if not own:
        raise InspectorError(_no_run(shape, recorded))
    history = History(thread_id, (), calls=own, damaged_calls=sum(part.damaged for part in parts))
    return Thread(history, [call for call in recorded if not call.node], possible_last_runs(shape, own))


def _no_run(shape: GraphShape, recorded: Sequence[Call]) -> str:
    runs = (calls[-1].run for calls in by_run(recorded).values())
    others = dict.fromkeys(f"{run.graph} ({', '.join(run.nodes)})" for run in runs if run)
    found = f" The recorded graphs: {'; '.join(others)}." if others else ""
    return (
        f"No run of {shape.name} ({', '.join(shape.nodes)}) has made a recorded model call. "
        f"Run it after inspector.record(). Give from_graph the same object, or any run_name that it had.{found}"
    )


def _shape(graph: Any, configs: Sequence[Config]) -> GraphShape:
    from inspector.recording.graph_watch import node_keys, process_key

    name = next((each["run_name"] for each in configs if each.get("run_name")), graph.get_name())
    may_skip_nodes = graph.cache or graph.interrupt_before_nodes or graph.interrupt_after_nodes
    edges = () if may_skip_nodes or not hasattr(graph, "builder") else graph.builder.edges
    nodes = [node for node in graph.nodes if node != "__start__"]
    edges = [(source, target) for source, target in edges if target != "__end__"]
    return GraphShape(name, nodes, edges, process_key(), node_keys(graph))


def _thread_id(configs: Sequence[Config]) -> str:
    named = (each.get("configurable", {}).get("thread_id", each.get("thread_id")) for each in configs)
    return next((str(each) for each in named if each is not None), "")


def _call_log(calls: Any) -> CallSource | None:
    sources: list[CallSource] = []
    for each in calls if isinstance(calls, list | tuple) else filter(None, [calls]):
        if isinstance(each, str | os.PathLike):
            sources += open_calls(os.fspath(each))
        elif hasattr(each, "call_sources"):
            sources += each.call_sources()
        else:
            raise InspectorError(f"calls must be a Recorder or the path of its file, not a {type(each).__name__}.")
    return joined(sources)
