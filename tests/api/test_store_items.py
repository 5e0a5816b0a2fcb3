import sqlite3

import pytest
from langgraph.store.memory import InMemoryStore
from langgraph.store.sqlite import SqliteStore

import inspector
from inspector.core.thread.records import MOST_ITEMS
from tests.support.builders import open_store
from tests.support.graphs import chat_graph


@pytest.fixture
def table(outside):
    with sqlite3.connect(outside.store, isolation_level=None, check_same_thread=False) as connection:
        (store := SqliteStore(connection)).setup()
        yield store


def test_a_fact_that_is_only_in_the_store_is_traced_there(outside, table):
    graph = chat_graph(outside.saver).copy({"store": InMemoryStore()})
    for store in (table, graph.store):
        store.put(("facts", "u7"), "1", {"text": "She is allergic to sesame."})
    graph.invoke({"messages": ["What can I eat?"]}, outside.config)
    for thread in (
        inspector.from_graph(graph, outside.config),
        inspector.load_thread(outside.store, 1, calls=outside.calls),
    ):
        assert thread.trace("allergic to sesame").status == "lost"
        assert "in the Store under (facts, u7)" in str(thread.trace("allergic to sesame"))
        assert "Store" not in str(thread.trace("allergic to milk"))


def test_a_large_store_is_read_only_in_part(outside, table):
    outside.saver.setup()
    for number in range(MOST_ITEMS + 50):
        table.put(("facts",), str(number), {"text": "A fact."})
    assert len(open_store(outside.store).store_items()) == MOST_ITEMS
