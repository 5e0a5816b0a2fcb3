"""`find` must never claim that a text is absent while it is there."""

import sqlite3
from contextlib import closing

from langgraph.store.sqlite import SqliteStore

from inspector.stores.search import in_file_bytes
from tests.support.builders import cli_json
from tests.support.graphs import chat_graph

CARD = "4111-1111-1111-1111"


def test_an_item_of_the_store_table_is_found(outside):
    outside.chat(chat_graph(None), ["Hello"])
    with SqliteStore.from_conn_string(outside.store) as store:
        store.put(("users", "1"), "card", {"number": CARD})
    assert [match["where"] for match in cli_json("find", outside.store, CARD)["matches"]] == ["store item"]


def test_a_text_that_is_split_across_pages_is_never_called_absent(tmp_path):
    split = 0
    for shift in range(0, 540, 12):
        with closing(sqlite3.connect(path := tmp_path / f"{shift}.sqlite")) as connection, connection:
            connection.execute("PRAGMA page_size = 512")
            connection.execute(
                "CREATE TABLE notes AS SELECT ? AS text", [("x" * (600 + shift) + CARD).ljust(3000, "y")]
            )
        if CARD.encode() not in path.read_bytes():
            split += 1
            assert in_file_bytes([path], CARD) != "no"
    assert split
