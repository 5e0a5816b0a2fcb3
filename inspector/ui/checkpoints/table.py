"""A store's first screen: where its tokens go, and a row for each thread."""

import time
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from math import ceil
from typing import Any

import streamlit as st

from inspector.core.cost.usage import GROUPINGS, METADATA, grouped
from inspector.core.display.overview import overview_of
from inspector.core.doctor import combined, diagnose
from inspector.core.words import counted, shortened
from inspector.models import tokens
from inspector.render.store import usage_html
from inspector.ui.checkpoints import state as states
from inspector.ui.checkpoints.open_store import Opened
from inspector.ui.checkpoints.state import ROWS_A_PAGE, SORT_KEYS, TableState, ThreadRow
from inspector.ui.checkpoints.tab import Tab
from inspector.ui.shared import thread_tools
from inspector.ui.shared.fragments import show_html, show_table
from inspector.ui.shared.notices import explained
from inspector.ui.shared.widgets import saved_widget, session_cache

MOST_READ = 50_000  # threads, of which a few kilobytes each are kept
_FIRST_SECONDS = 0.15  # of reading, before the first screen is drawn
_SLICE_SECONDS = 1.5  # and between two later ones
_MOST_FILTERS = 200


def thread_table(tab: Tab, opened: Opened, ids: Sequence[str]) -> None:
    """`ids` has the newest first. Threads are read a slice at a time, so the page works while it fills."""
    stamps = opened.source.stamps()
    for key in [key for key, row in opened.rows.items() if stamps.get(key) != row.stamp]:
        del opened.rows[key]
    _read(opened, ids[:MOST_READ], stamps, _FIRST_SECONDS)
    is_filling = any(key not in opened.rows for key in ids[:MOST_READ])
    drawn = [False]

    @st.fragment(run_every=0.3 if is_filling else None)
    def body() -> None:
        with explained():
            if drawn[0] and is_filling:
                in_sight = _page_of(tab.state.table, _listed(tab.state.table, opened, ids, stamps))
                if _read(opened, [*in_sight, *ids[:MOST_READ]], stamps, _SLICE_SECONDS):
                    st.rerun()
            drawn[0] = True
            _draw(tab, opened, ids, stamps)

    body()


def _read(opened: Opened, ids: Sequence[str], stamps: Mapping[str, object], seconds: float) -> bool:
    """Gives whether all are read."""
    deadline = time.monotonic() + seconds
    for key in (key for key in ids if key not in opened.rows):
        if time.monotonic() > deadline:
            return False
        history = opened.source.history(key)
        overview = overview_of(history, tokens.counter_for(history))
        opened.rows[key] = ThreadRow(stamps.get(key), overview, diagnose(history, tokens.count))
    return True


def _listed(table: TableState, opened: Opened, ids: Sequence[str], stamps: Mapping[str, object]) -> list[str]:
    text, holding = table.search.strip(), set()
    if text:
        search = partial(opened.source.threads_with, text)
        holding = session_cache("threads_with", (opened.key, stamps, text), "Searching every thread…", search)
    return states.listed(table, ids, opened.rows, holding)


def _page_of(table: TableState, shown: Sequence[str]) -> Sequence[str]:
    start = min(table.page, max(len(shown) - 1, 0) // ROWS_A_PAGE) * ROWS_A_PAGE
    return shown[start : start + ROWS_A_PAGE]


def _draw(tab: Tab, opened: Opened, ids: Sequence[str], stamps: Mapping[str, object]) -> None:
    def widget(name: str, **also: Any) -> dict[str, Any]:
        def save(value: Any) -> None:
            tab.state = replace(tab.state, table=replace(tab.state.table, **{name: value}, **also))

        return saved_widget(f"table.{name}", getattr(tab.state.table, name), save)

    table, everything = tab.state.table, list(opened.rows.values())
    shown = _listed(table, opened, ids, stamps)
    rows = [opened.rows[key] for key in shown if key in opened.rows]
    diagnosis = combined([row.diagnosis for row in everything])
    with st.container():
        if len(everything) < len(ids):
            most = f" Only the newest {MOST_READ:,} are read." if len(ids) > MOST_READ else ""
            st.progress(len(everything) / len(ids), f"Read {len(everything):,} of {len(ids):,} threads.{most}")
        else:
            thread_tools.doctor_line(diagnosis, "store")
    with st.container():
        if opened.source.calls:
            _chart(rows, everything, widget("by"), table.by)
    with st.container(horizontal=True):
        hint = "Search: any exact text in a thread, such as an email address"
        st.text_input(
            "Search", placeholder=hint, max_chars=2000, label_visibility="collapsed", **widget("search", page=0)
        )
        options, hint = _filters(everything, table.filters), "Filter by finding or metadata"
        st.multiselect("Filter", options, placeholder=hint, label_visibility="collapsed", **widget("filters", page=0))
    _table(tab, opened, shown, len(ids))
    with st.container(key="findings"):
        listed = diagnosis if len(rows) == len(everything) else combined([row.diagnosis for row in rows])
        if rows and len(everything) == len(ids) and (clicked := thread_tools.findings_table(listed, can_try=True)):
            thread_id, _, checkpoint_id = clicked.rpartition(":")
            tab.move(states.go_to(tab.state, thread_id, checkpoint_id))
            st.rerun()


def _filters(rows: Sequence[ThreadRow], chosen: Sequence[str]) -> list[str]:
    """Findings, and then the commonest metadata."""
    codes = [code for row in rows for code in row.faults]
    common = Counter(label for row in rows for label in row.labels).most_common(_MOST_FILTERS)
    return list(dict.fromkeys([*chosen, *codes, *(label for label, _ in common)]))


def _chart(rows: Sequence[ThreadRow], everything: Sequence[ThreadRow], saved: Mapping[str, Any], by: str) -> None:
    keys = dict.fromkeys(f"{METADATA}{key}" for row in everything for key in row.overview.metadata)
    with st.container(horizontal=True, vertical_alignment="center"):
        st.markdown(f"**Where the input tokens of {counted(len(rows), 'thread')} go, by**", width="content")
        options = list(dict.fromkeys([*GROUPINGS, *keys, by]))
        st.selectbox("Group the tokens by", options, label_visibility="collapsed", width=220, **saved)
    calls = [call for row in rows for call in row.overview.calls]
    show_html("usage", lambda _: usage_html(grouped(calls, by), by, calls))


def _table(tab: Tab, opened: Opened, shown: Sequence[str], total: int) -> None:
    table, page = tab.state.table, _page_of(tab.state.table, shown)
    arrow = " ↓" if table.is_descending else " ↑"
    heads: list[Any] = ["First message", "Thread", "Last activity", "Turns", "Tokens", "Findings", "Metadata"]
    heads = [_button(f"sort {h}", h + (arrow if h == table.sort else "")) if h in SORT_KEYS else h for h in heads]
    clicked = _pager(shown, page, total)
    clicked = show_table("threads", heads, [_cells(key, opened.rows.get(key)) for key in page]) or clicked
    action, _, value = clicked.partition(" ")
    if action == "open":
        tab.move(states.go_to(tab.state, value))
    elif action == "sort":
        tab.state = replace(tab.state, table=states.sort_by(table, value))
    elif action == "page":
        tab.state = replace(tab.state, table=replace(table, page=int(value)))
    if clicked:
        st.rerun()


def _pager(shown: Sequence[str], page: Sequence[str], total: int) -> str:
    number, pages = shown.index(page[0]) // ROWS_A_PAGE if page else 0, ceil(len(shown) / ROWS_A_PAGE)
    clicked = ""
    with st.container(horizontal=True, vertical_alignment="center"):
        for words, target in (("Previous", number - 1), ("Next", number + 1)):
            if pages > 1 and st.button(words, type="tertiary", disabled=not 0 <= target < pages):
                clicked = f"page {target}"
        place = f"page {number + 1:,} of {pages:,}" if shown else "in a search, capital letters matter"
        st.caption(f"{len(shown):,} of {counted(total, 'thread')} · {place}", width="content")
    return clicked


def _button(value: str, words: str) -> dict[str, str]:
    return {"action": "pick", "value": value, "words": words}


def _cells(thread_id: str, row: ThreadRow | None) -> list[object]:
    name = shortened(thread_id, 20) or "(no id)"
    if row is None:
        return [_button(f"open {thread_id}", "…"), name, "", "", "", "", ""]
    overview = row.overview
    return [
        _button(f"open {thread_id}", shortened(overview.first_message, 60) or "(no user message)"),
        name,
        overview.updated[:16].replace("T", " "),
        overview.turns,
        f"{overview.tokens:,}" if overview.calls else "–",
        [{"status": severity, "words": code} for code, severity in row.faults.items()],
        shortened(", ".join(f"{key} = {value}" for key, value in overview.metadata.items()), 60),
    ]
