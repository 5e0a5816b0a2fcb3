"""Every kind of `HistorySource` gives the same answers. A new kind adds one entry to `KINDS`."""

import pytest
from langchain_core.messages import AIMessage, RemoveMessage
from langgraph.graph import START, MessagesState, StateGraph

from inspector.core.errors import InspectorError
from inspector.models.conversion import from_snapshot
from inspector.recording.recorded_source import with_calls
from inspector.stores.source import existing_history
from inspector.stores.sql_store import SqlStore, open_store
from inspector.threads.backend import Backend


def on_sqlite(request, tmp_path):
    backend = Backend(str(tmp_path / "store.sqlite"))
    request.addfinalizer(lambda: backend)
    return backend.saver, open_store(backend.store.label)


def on_postgres(request, tmp_path):
    backend = Backend(url := request.getfixturevalue("postgres_url"))
    request.addfinalizer(lambda: backend)
    return backend.saver, open_store(url)


def with_call_records(request, tmp_path):
    saver, store = on_sqlite(request, tmp_path)
    return saver, with_calls(store)


KINDS = [on_sqlite, on_postgres, with_call_records]


def answer(state):
    if state["messages"][-1].text == "fail":
        raise ValueError("on purpose")
    return {"messages": [AIMessage("ok")]}


@pytest.fixture(params=KINDS)
def both(request, tmp_path):
    """A graph, and a source that reads what the graph saves."""
    saver, source = request.param(request, tmp_path)
    return StateGraph(MessagesState).add_node(answer).add_edge(START, "answer").compile(saver), source


def say(graph, thread_id, text="Hi", **place):
    graph.invoke({"messages": [("user", text)]}, config := {"configurable": {"thread_id": thread_id, **place}})
    return config


def test_threads_come_oldest_first_and_a_wrong_id_names_them(both):
    graph, source = both
    assert (source.threads(), source.history("b").checkpoints) == ([], ())
    for thread_id in ("b", "a", "b"):
        say(graph, thread_id)
    assert [(t.thread_id, t.checkpoint_count) for t in source.threads()] == [("b", 6), ("a", 3)]
    with pytest.raises(InspectorError, match=r"no thread 'c'. Its threads: 'a', 'b'"):
        existing_history(source, "c")


def test_a_history_equals_get_state_history_after_each_change(both):
    graph, source = both
    config = say(graph, "t")
    first = source.history("t").latest
    say(graph, "t")
    graph.update_state(config, {"messages": [RemoveMessage(id=first.messages[0].id)]})
    say(graph, "t", "A fork", checkpoint_id=first.id)
    expected = [from_snapshot(snapshot) for snapshot in graph.get_state_history(config)]
    assert list(source.history("t").checkpoints) == expected[::-1]


def test_only_the_stamp_of_a_changed_thread_changes(both):
    graph, source = both
    say(graph, "a"), say(graph, "b")
    before = dict(source.stamps())
    assert source.stamps() == before
    with pytest.raises(ValueError, match="on purpose"):
        say(graph, "a", "fail")
    assert [source.stamps()[key] == before[key] for key in "ab"] == [False, True]
    assert "on purpose" in source.history("a").errors(source.history("a").latest)[0]


def test_open_threads_are_bounded_in_bytes(tmp_path):
    backend = Backend(str(tmp_path / "store.sqlite"))
    graph = StateGraph(MessagesState).add_node(answer).add_edge(START, "answer").compile(backend.saver)
    store = SqlStore(backend.store.db, cache_bytes=500_000)
    for thread_id in "abc":
        say(graph, thread_id, thread_id * 100_000)
    first = {thread_id: store.history(thread_id) for thread_id in "abc"}
    assert [store.history(thread_id) is first[thread_id] for thread_id in "ca"] == [True, False]
