"""A store's first screen: where its tokens go, and a row for each thread."""

import time
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial
from math import ceil
from typing import TYPE_CHECKING, Any

import streamlit as st

from inspector.core.cost.usage import GROUPINGS, METADATA, grouped
from inspector.core.display.overview import overview_of
from inspector.core.doctor import combined, diagnose
from inspector.core.selection import Selection
from inspector.core.words import counted, shortened
from inspector.models import tokens
from inspector.render.store import usage_html
from inspector.stores.source import ThreadCount, newest_first
from inspector.ui.checkpoints import state as states
from inspector.ui.checkpoints.open_store import Opened
from inspector.ui.checkpoints.state import MOST_READ, ROWS_A_PAGE, SORT_KEYS, TableState, ThreadRow
from inspector.ui.checkpoints.tab import Tab
from inspector.ui.shared import thread_tools
from inspector.ui.shared.fragments import show_html, show_table
from inspector.ui.shared.navigation import COMPARE
from inspector.ui.shared.notices import explained, notice
from inspector.ui.shared.widgets import saved_widget, session_cache

if TYPE_CHECKING:
    from streamlit.delta_generator import DeltaGenerator

_FIRST_SECONDS = 0.15  # of reading, before the first screen is drawn
_SLICE_SECONDS = 1.5  # and between two later ones
_MOST_FILTERS = 200


def thread_table(tab: Tab, opened: Opened, buttons: "DeltaGenerator") -> None:
    """Threads are read a slice at a time, newest first, so the page works while it fills."""
    with buttons:
        is_trying = st.button("Try strategies on all threads", type="primary")
        _selection_menu(tab)
    selection = tab.state.table.selection(datetime.now(UTC).replace(second=0, microsecond=0))
    threads = newest_first(opened.source.threads(selection))
    if len(threads) > MOST_READ:
        selection, threads = replace(selection, limit=MOST_READ), threads[:MOST_READ]
    if opened.selection != selection:
        opened.selection, opened.comparison = selection, None
    if is_trying:
        st.switch_page(COMPARE, query_params={"threads": "all"})
    if not threads:
        notice(f"No thread matches. {selection.sentence}", "info")
        return
    stamps, by_id = opened.source.stamps(), {each.thread_id: each for each in threads}
    opened.rows = {key: row for key, row in opened.rows.items() if key in by_id and stamps.get(key) == row.stamp}
    is_filling, drawn = not _read(opened, threads, stamps, _FIRST_SECONDS), [False]

    @st.fragment(run_every=0.3 if is_filling else None)
    def body() -> None:
        with explained(retries=True):
            if drawn[0] and is_filling:
                in_sight = _page_of(tab.state.table, _listed(tab.state.table, opened, threads, stamps))
                wanted = {key: by_id[key] for key in in_sight} | by_id
                if _read(opened, list(wanted.values()), stamps, _SLICE_SECONDS):
                    st.rerun()
            drawn[0] = True
            _draw(tab, opened, threads, stamps)

    body()


def _selection_menu(tab: Tab) -> None:
    table = tab.state.table
    with st.popover("Select threads"), st.form("selection", border=False):
        since = st.text_input("Active since", table.since, placeholder="2026-05-20, or an age such as 2d")
        where = st.text_input("With this metadata", table.where, placeholder="user_id=42, release=b")
        limit = st.text_input("At most, newest first", table.limit, placeholder="100")
        if st.form_submit_button("Select"):
            tab.move(replace(tab.state, table=replace(table, since=since, where=where, limit=limit, page=0)))


def _read(opened: Opened, threads: Sequence[ThreadCount], stamps: Mapping[str, object], seconds: float) -> bool:
    """Gives whether all are read."""
    deadline = time.monotonic() + seconds
    unread = [each for each in threads if each.thread_id not in opened.rows]
    for done, history in enumerate(opened.source.histories(unread), 1):
        overview = overview_of(history, tokens.counter_for(history))
        opened.rows[history.thread_id] = ThreadRow(
            stamps.get(history.thread_id), overview, diagnose(history, tokens.count)
        )
        if time.monotonic() > deadline:
            return done == len(unread)
    return True


def _listed(
    table: TableState, opened: Opened, threads: Sequence[ThreadCount], stamps: Mapping[str, object]
) -> list[str]:
    text, holding = table.search.strip(), set()
    if text:
        search, key = partial(opened.source.threads_with, text, threads), (opened.key, opened.selection, stamps, text)
        holding = session_cache("threads_with", key, "Searching every thread…", search)
    return states.listed(table, [each.thread_id for each in threads], opened.rows, holding)


def _page_of(table: TableState, shown: Sequence[str]) -> Sequence[str]:
    start = min(table.page, max(len(shown) - 1, 0) // ROWS_A_PAGE) * ROWS_A_PAGE
    return shown[start : start + ROWS_A_PAGE]


def _draw(tab: Tab, opened: Opened, threads: Sequence[ThreadCount], stamps: Mapping[str, object]) -> None:
    def widget(name: str, **also: Any) -> dict[str, Any]:
        def save(value: Any) -> None:
            tab.state = replace(tab.state, table=replace(tab.state.table, **{name: value}, **also))

        return saved_widget(f"table.{name}", getattr(tab.state.table, name), save)

    table, everything = tab.state.table, list(opened.rows.values())
    shown = _listed(table, opened, threads, stamps)
    rows = [opened.rows[key] for key in shown if key in opened.rows]
    diagnosis = combined([row.diagnosis for row in everything])
    with st.container():
        if len(everything) < len(threads):
            st.progress(len(everything) / len(threads), f"Read {len(everything):,} of {len(threads):,} threads.")
        else:
            thread_tools.doctor_line(diagnosis, str(opened.selection) or "this store")
    with st.container():
        if any(row.overview.calls for row in everything):
            _chart(rows, everything, opened.selection, widget("by"), table.by)
    with st.container(horizontal=True):
        hint = "Search: any text in a thread, such as an email address"
        st.text_input(
            "Search", placeholder=hint, max_chars=2000, label_visibility="collapsed", **widget("search", page=0)
        )
        options = _filters(everything, table.filters)
        hint = "Filter by finding or metadata"
        hint += ". For a rare value, type key = value" if len(options) >= _MOST_FILTERS else ""
        saved = widget("filters", page=0)
        st.multiselect(
            "Filter", options, placeholder=hint, label_visibility="collapsed", accept_new_options=True, **saved
        )
    _table(tab, opened, shown, len(threads))
    with st.container(key="findings"):
        listed = diagnosis if len(rows) == len(everything) else combined([row.diagnosis for row in rows])
        if rows and len(everything) == len(threads) and (clicked := thread_tools.findings_table(listed, can_try=True)):
            thread_id, _, checkpoint_id = clicked.rpartition(":")
            tab.move(states.go_to(tab.state, thread_id, checkpoint_id))
            st.rerun()


def _filters(rows: Sequence[ThreadRow], chosen: Sequence[str]) -> list[str]:
    """Findings, and then the commonest metadata."""
    codes = [code for row in rows for code in row.faults]
    common = Counter(label for row in rows for label in row.labels).most_common(_MOST_FILTERS)
    return list(dict.fromkeys([*chosen, *codes, *(label for label, _ in common)]))


def _chart(
    rows: Sequence[ThreadRow], everything: Sequence[ThreadRow], selection: Selection, saved: Mapping[str, Any], by: str
) -> None:
    keys = dict.fromkeys(f"{METADATA}{key}" for row in everything for key in row.overview.metadata)
    with st.container(horizontal=True, vertical_alignment="center"):
        st.markdown(f"**Where the input tokens of {counted(len(rows), 'thread')} go, by**", width="content")
        options = list(dict.fromkeys([*GROUPINGS, *keys, by]))
        st.selectbox("Group the tokens by", options, label_visibility="collapsed", width=220, **saved)
    calls = [call for row in rows for call in row.overview.calls]
    show_html("usage", lambda _: usage_html(grouped(calls, by), by, calls, selection))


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
        place = f"page {number + 1:,} of {pages:,}" if shown else "none matches"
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
        shortened(overview.metadata_text, 60),
    ]
