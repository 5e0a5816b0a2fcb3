"""Every kind of `HistorySource` gives the same answers. A new kind adds one entry to `KINDS`."""

import pytest
from langchain_core.messages import AIMessage, RemoveMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.pregel.remote import RemoteGraph

from inspector.core.errors import InspectorError
from inspector.recording.recorded_source import RecordedSource
from inspector.stores.agent_server import AgentServer
from inspector.stores.checkpointer import CheckpointerSource
from inspector.stores.source import existing_history
from inspector.stores.sql_store import SqlStore
from inspector.threads.backend import Backend
from tests.support.builders import from_snapshot, open_store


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
    return saver, RecordedSource(store, None)


def in_memory(request, tmp_path):
    saver = InMemorySaver()
    return saver, CheckpointerSource(saver)


def through_the_saver(request, tmp_path):
    saver, _ = on_sqlite(request, tmp_path)
    return saver, CheckpointerSource(saver)


def on_a_server(request, tmp_path):
    url = request.getfixturevalue("empty_agent_server")
    return RemoteGraph("plain", url=url, api_key="right-key"), AgentServer(url)


KINDS = [
    on_sqlite,
    on_postgres,
    with_call_records,
    in_memory,
    through_the_saver,
    pytest.param(on_a_server, marks=pytest.mark.slow),
]
A, B = (f"00000000-0000-4000-8000-00000000000{digit}" for digit in "ab")  # a server takes only UUIDs


def answer(state):
    if state["messages"][-1].text == "fail":
        raise ValueError("on purpose")
    return {"messages": [AIMessage("ok")]}


@pytest.fixture(params=KINDS)
def both(request, tmp_path):
    """A graph, and a source that reads what the graph saves."""
    saver, source = request.param(request, tmp_path)
    if isinstance(saver, RemoteGraph):
        return saver, source
    return StateGraph(MessagesState).add_node(answer).add_edge(START, "answer").compile(saver), source


def say(graph, thread_id, text="Hi", **place):
    graph.invoke({"messages": [("user", text)]}, config := {"configurable": {"thread_id": thread_id, **place}})
    return config


def test_threads_come_oldest_first_and_a_wrong_id_names_them(both):
    graph, source = both
    assert source.threads() == []
    assert source.history(B).checkpoints == ()
    for thread_id in (B, A, B):
        say(graph, thread_id)
    assert [(t.thread_id, t.checkpoint_count) for t in source.threads()] in ([(B, 6), (A, 3)], [(B, None), (A, None)])
    with pytest.raises(InspectorError, match=f"no thread 'c'. Its threads: '{A}', '{B}'"):
        existing_history(source, "c")


def test_a_history_equals_get_state_history_after_each_change(both):
    graph, source = both
    config = say(graph, A)
    first = source.history(A).latest
    say(graph, A)
    graph.update_state(config, {"messages": [RemoveMessage(id=first.messages[0].id)]})
    say(graph, A, "A fork", checkpoint_id=first.id)
    expected = [from_snapshot(snapshot) for snapshot in graph.get_state_history(config, limit=100)]
    assert list(source.history(A).checkpoints) == expected[::-1]
    assert len(expected) == 10


def test_only_the_stamp_of_a_changed_thread_changes(both):
    graph, source = both
    say(graph, A), say(graph, B)
    before, history = dict(source.stamps()), source.history(A)
    assert source.stamps() == before
    assert source.history(A) == history
    with pytest.raises(Exception, match="on purpose"):
        say(graph, A, "fail")
    assert [source.stamps()[key] == before[key] for key in (A, B)] == [False, True]
    assert "on purpose" in source.history(A).errors(source.history(A).latest)[0].text


def test_open_threads_are_bounded_in_bytes(tmp_path):
    backend = Backend(str(tmp_path / "store.sqlite"))
    graph = StateGraph(MessagesState).add_node(answer).add_edge(START, "answer").compile(backend.saver)
    store = SqlStore(backend.store.db, cache_bytes=500_000)
    for thread_id in "abc":
        say(graph, thread_id, thread_id * 100_000)
    first = {thread_id: store.history(thread_id) for thread_id in "abc"}
    assert [store.history(thread_id) is first[thread_id] for thread_id in "ca"] == [True, False]
