import csv
import io
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from inspector.core.records import Write
from inspector.models import tokens
from inspector.render.ahead import Ahead, others
from inspector.render.html import Paging
from inspector.render.panels import ALL_PANELS, Board, board_html, panel_html
from inspector.stores.sql_store import open_store
from inspector.stores.thread_reader import ThreadReader
from tests.support.builders import ai, call, cli, human, played, row, shared, thread

HOSTILE = '=1+1 <script>alert(1)</script><img src="http://127.0.0.1:9/x">'


@given(st.integers(0, 200), st.integers(1, 40))
def test_paging_reaches_every_item(total, size):
    items = list(range(total))
    pages = [Paging({"list": number}).page("list", items, size=size) for number in range(total // size + 1)]
    assert {item for page in pages for item in page.items} == set(items)
    assert all(page.earlier + len(page.items) + page.later == total for page in pages)
    assert all(focus in Paging().page("list", items, focus, size).items for focus in items)


def test_a_long_text_is_cut_only_with_a_way_to_see_it_all():
    history = thread(row(0, human("a" * 700 + "END", "m")))
    cut, whole = (
        panel_html(Board(history, history.latest, tokens.counter(), paging=p), "stored")
        for p in (Paging(), Paging(whole=frozenset(["stored0"])))
    )
    assert ("END" in cut, "Show all 703 characters" in cut, "END" in whole) == (False, True, True)


def test_every_step_of_every_reference_store_can_be_drawn():
    for path in shared("stores").glob("*/*.sqlite"):
        store = open_store(str(path))
        for listed in store.threads():
            history = ThreadReader(store, listed.thread_id).read()
            for step in history.checkpoints:
                html = board_html(Board(history, step, tokens.counter(), (*ALL_PANELS, "lifelines")))
                assert "Not recorded" in html
                assert ("rebuilt from writes" in html) == bool(step.rebuilt)


@pytest.fixture
def hostile(tmp_path):
    scenario = {
        "title": HOSTILE,
        "messages": [{"role": "user", "content": HOSTILE}],
        "questions": [{"text": HOSTILE, "needs": [HOSTILE]}],
    }
    (tmp_path / "s.json").write_text(json.dumps({**scenario, "documents": [{"source": HOSTILE, "text": HOSTILE}]}))
    return tmp_path / "s.json"


def test_the_report_is_self_contained_and_text_stays_text(hostile, tmp_path):
    cli("compare", hostile, "--html", tmp_path / "r.html")
    html = (tmp_path / "r.html").read_text("utf-8")
    assert "&lt;script&gt;" in html
    assert "not a language model" in html
    assert not [tag for tag in ("<script", "<img", "<link", "url(", "@import") if tag in html]


def test_no_csv_cell_is_a_formula(hostile, tmp_path):
    cli("compare", hostile, "--csv", tmp_path / "r.csv")
    rows = list(csv.DictReader(io.StringIO((tmp_path / "r.csv").read_text("utf-8-sig"))))
    assert [row["question"] for row in rows] == [f"'{HOSTILE}"] * 3
    assert not [cell for row in rows for cell in row.values() if cell.startswith("=")]


def test_a_nodes_error_is_shown_although_the_step_before_it_called_the_model():
    history = thread(row(0), row(1, ai("reply")), calls=[call(0)], writes=[Write("c001", "", "", "__error__", "boom")])
    assert "boom" in panel_html(Board(history, history.latest, tokens.counter()), "stored")


def test_a_board_drawn_ahead_is_the_board_that_a_click_would_get(workspace):
    history, ahead = played(workspace).history, Ahead()
    shown = Board(history, history.latest, tokens.counter(), earlier_id=history.checkpoints[0].id, call_number=0)
    for other in others(shown):
        ahead.add(other)
    pieces = list(ahead.pieces)
    assert {key: "".join(pieces[number] for number in numbers) for key, numbers in ahead.boards.items()} == {
        step.id: board_html(Board(history, step, tokens.counter())) for step in history.checkpoints
    }
