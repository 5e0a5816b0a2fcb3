import csv
import io
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from inspector.render.html import Paging, table_html
from tests.support.builders import cli

HOSTILE = '=1+1 <script>alert(1)</script><img src="http://127.0.0.1:9/x">'


@given(st.integers(0, 200), st.integers(1, 40))
def test_paging_reaches_every_item(total, size):
    items = list(range(total))
    pages = [Paging({"list": number}).page("list", items, size=size) for number in range(total // size + 1)]
    assert {item for page in pages for item in page.items} == set(items)
    assert all(page.earlier + len(page.items) + page.later == total for page in pages)
    assert all(focus in Paging().page("list", items, focus, size).items for focus in items)


def test_a_long_text_is_cut_only_with_a_way_to_see_it_all():
    cut, whole = (
        table_html(["Text"], [["a" * 700 + "END"]], p) for p in (Paging(), Paging(whole=frozenset(["cell1.1.1"])))
    )
    assert "END" not in cut
    assert "Show all 703 characters" in cut
    assert "END" in whole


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
    cli("compare", hostile, "--fact", "=1+1", "--csv", tmp_path / "r.csv")
    rows = list(csv.DictReader(io.StringIO((tmp_path / "r.csv").read_text("utf-8-sig"))))
    assert all("=1+1" in row["facts"] for row in rows)
    assert not [cell for row in rows for cell in row.values() if cell.startswith("=")]
