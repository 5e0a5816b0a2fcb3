"""The Your checkpoints page: an opened store's threads in the viewer, the doctor and the text search."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from inspector.core.doctor import Diagnosis, combined, diagnose
from inspector.core.thread.history import History
from inspector.core.thread.records import Checkpoint
from inspector.core.thread.timeline import title_of
from inspector.core.words import counted
from inspector.models import tokens
from inspector.recording.recorded_source import RecordedSource, find_everywhere
from inspector.render.html import render
from inspector.render.viewer.subject import Subject
from inspector.stores import search
from inspector.stores.source import ThreadCount
from inspector.stores.sql_store import SqlStore
from inspector.strategies.catalog import reasons_for
from inspector.ui.checkpoints import state as states
from inspector.ui.checkpoints.open_store import Opened, close, current_store, ways_to_open
from inspector.ui.checkpoints.state import StoreState
from inspector.ui.shared import thread_tools
from inspector.ui.shared.fragments import show_html, show_table
from inspector.ui.shared.navigation import COMPARE
from inspector.ui.shared.notices import explained, notice
from inspector.ui.shared.viewer import read_with_progress, save_button, show_viewer, take_action, take_pick
from inspector.ui.shared.visitor import Visitor
from inspector.ui.shared.widgets import open_tab, saved_widget, session_cache

_VIEWER = "store_viewer"
_CHECKED_UNASKED = 500  # checkpoints; a larger store waits for a click
_FOLLOW_SECONDS = 1.5


@dataclass(slots=True)
class _Tab:
    """Holds the state, so that a download, which is made outside the page's run, can read it too."""

    state: StoreState


def checkpoints_page(visitor: Visitor) -> None:
    opened = current_store(visitor)
    if not opened:
        ways_to_open(visitor)
        return
    tab: _Tab = st.session_state.setdefault("checkpoints", _Tab(StoreState(opened.key)))
    known = tab.state if tab.state.store == opened.key else StoreState(opened.key)
    tab.state = states.follow_address(known, st.query_params.to_dict())
    toolbar = st.container(key="toolbar", horizontal=True, vertical_alignment="center")
    # Before the first read, since a store can go away.
    toolbar.button("Close", on_click=_close, args=[visitor.workspace.owner], help="Close this store and open another")
    _browse(tab, opened, toolbar)


def _move(tab: _Tab, state: StoreState) -> StoreState:
    tab.state = state
    if st.query_params.to_dict() != state.address:
        st.query_params.from_dict(state.address)
    return state


def _browse(tab: _Tab, opened: Opened, toolbar: DeltaGenerator) -> None:
    source = opened.source
    threads = {thread.thread_id: thread for thread in reversed(source.threads())}
    thread_id = next(iter(threads), None) if tab.state.thread_id is None else tab.state.thread_id
    with toolbar:
        picked = thread_id if thread_id in threads else None
        st.selectbox(
            "Thread: type to search",
            list(threads),
            format_func=lambda key: _label(threads[key]),
            label_visibility="collapsed",
            width=290,
            **saved_widget("store_thread", picked, lambda key: _move(tab, states.go_to(tab.state, str(key)))),
        )
        is_following = st.toggle("Follow", key="follow", help="Pick up new checkpoints while your app runs")
        buttons = st.container(horizontal=True, width="content")
        mismatch = source.mismatch()
        calls = "no matching call records" if mismatch else "with call records" if source.calls else "no call records"
        st.text(f"{Path(source.label).name[-32:]} · {counted(len(threads), 'thread')} · read-only · {calls}")
    with st.container():
        for warning in filter(None, (opened.warning, mismatch)):
            notice(warning, "warning")
        if is_following:
            _follow(source, source.stamps())
    if thread_id is None:
        notice("This store has the checkpoint tables, but no checkpoints yet.", "info")
        return
    if thread_id not in threads:
        notice(f"This store has no thread {thread_id!r}. Pick another, or turn on Follow to wait for it.", "warning")
        return
    history = read_with_progress(source, thread_id)
    state = replace(_with_pick(tab.state), thread_id=thread_id)
    tab.state = states.on_thread(state, history, is_following=is_following)
    with buttons:
        if history.checkpoints and st.button("Try strategies on this thread", type="primary"):
            st.switch_page(COMPARE, query_params=tab.state.address)
        if len(threads) > 1:
            st.page_link(COMPARE, label="Try on all threads", query_params={"threads": "all"})
        save_button(Subject(history, tokens.counter(), reasons_for), title_of(history), lambda: tab.state.selected)
    _thread(tab, opened, history, list(threads.values()))


def _with_pick(state: StoreState) -> StoreState:
    picked = take_pick(_VIEWER)
    return states.select(state, picked) if picked else state


def _label(thread: ThreadCount) -> str:
    if thread.checkpoint_count is None:
        return thread.thread_id
    size = counted(thread.checkpoint_count, "checkpoint") if thread.checkpoint_count else "calls only"
    return f"{thread.thread_id or '(no id)'} · {size}"


def _close(owner: str) -> None:
    close(owner)
    st.query_params.clear()


@st.fragment(run_every=_FOLLOW_SECONDS)
def _follow(source: RecordedSource, seen: Mapping[str, object]) -> None:
    with explained():
        if source.stamps() != seen:
            st.rerun()


@st.fragment
def _thread(tab: _Tab, opened: Opened, history: History, threads: list[ThreadCount]) -> None:
    store, action = opened.source.store, take_action(_VIEWER)
    with explained():
        state = _move(tab, replace(_with_pick(tab.state), raw=action.step_id if action else tab.state.raw))
        with st.container():
            if state.notice:
                notice(state.notice, "warning")
        verdict = st.container(key="doctor_line")
        subject = Subject(history, tokens.counter(), reasons_for, marked=thread_tools.marked(history.thread_id))
        show_viewer(_VIEWER, subject, state.selected, arrowKeys=True, raw=isinstance(store, SqlStore))
        if not history.checkpoints:
            return
        with st.container():
            diagnosis, is_whole = _diagnosis(opened, history, threads, state)
        with verdict:
            _doctor_line(diagnosis, "store" if is_whole else "thread")
        if not is_whole and st.button(f"Check all {len(threads):,} threads"):
            _move(tab, replace(state, checks_all=True))
            st.rerun()
        _tools(tab, opened, history, history.get(state.selected) or history.latest, diagnosis)
        step = history.get(state.raw)
        if step and isinstance(store, SqlStore):
            thread_tools.show_raw(store, history.thread_id, step, lambda: _move(tab, replace(tab.state, raw="")))


def _doctor_line(diagnosis: Diagnosis, scope: str) -> None:
    tally = Counter(finding.severity for finding in diagnosis.findings)
    told = ", ".join(counted(tally[severity], severity) for severity in ("error", "warning"))
    kind = next((severity for severity in ("error", "warning") if tally[severity]), "info")
    words = f"Doctor, on memory faults: {told} in this {scope}."
    line = render("doctor_line", kind=kind, words=words, coverage=diagnosis.coverage, has_link=bool(diagnosis.findings))
    if show_html("doctor_verdict", lambda _: line):
        st.session_state["store_tools"] = "Doctor"


def _tools(page: _Tab, opened: Opened, history: History, selected: Checkpoint, diagnosis: Diagnosis) -> None:
    store, clicked = opened.source.store, ""
    for_sql = ["Search the store", "Bytes"] if isinstance(store, SqlStore) else []
    name, tab = open_tab(["Doctor", "Fact tracer", "Lifelines", *for_sql], "store_tools")
    with tab:
        if name == "Doctor":
            clicked = thread_tools.findings_table(diagnosis, can_try=True)
        elif name == "Fact tracer":
            thread_tools.fact_tracer(history, selected)
        elif name == "Lifelines" and (step_id := thread_tools.lifelines(history, selected)):
            clicked = f"{history.thread_id}:{step_id}"
        elif name == "Search the store" and isinstance(store, SqlStore):
            clicked = _search(opened, store)
        elif name == "Bytes" and isinstance(store, SqlStore):
            thread_tools.bytes_table(store, history)
    if clicked:
        thread_id, _, checkpoint_id = clicked.rpartition(":")
        _move(page, states.go_to(page.state, thread_id, checkpoint_id))
        st.rerun()


def _diagnosis(
    opened: Opened, history: History, threads: list[ThreadCount], state: StoreState
) -> tuple[Diagnosis, bool]:
    """That of the whole store, if it is small or the user asked for it; else that of this thread."""
    sizes = [_CHECKED_UNASKED + 1 if each.checkpoint_count is None else each.checkpoint_count for each in threads]
    if sum(sizes) > _CHECKED_UNASKED and not state.checks_all:
        return thread_tools.diagnosed(history), len(threads) == 1
    stamps, bar = opened.source.stamps(), st.empty()
    changed = [key for key, stamp in stamps.items() if opened.diagnoses.get(key, (None,))[0] != stamp]
    for done, key in enumerate(changed):
        if done % (len(changed) // 100 + 1) == 0:
            bar.progress(done / len(changed), f"Checking threads: {done:,} of {len(changed):,}")
        opened.diagnoses[key] = (stamps[key], diagnose(opened.source.history(key), tokens.count))
    bar.empty()
    return combined([opened.diagnoses[key][1] for key in stamps]), True


def _search(opened: Opened, store: SqlStore) -> str:
    text = st.text_input("Exact text to look for, in every thread", max_chars=2000, key="store_search")
    if not text.strip():
        return ""
    matches, in_bytes = session_cache(
        "found",
        (opened.key, opened.source.stamps(), text),
        "Searching every row…",
        lambda: (find_everywhere(store, opened.source.calls, text), search.in_file_bytes(store, text)),
    )
    notice(f"Found in {counted(len(matches), 'row')}. {search.BYTES_VERDICT[in_bytes]}", "info")
    rows = [
        [
            match.thread_id,
            match.where,
            ", ".join(match.channels),
            thread_tools.link_to(match.thread_id, match.checkpoint_id),
        ]
        for match in thread_tools.paged(matches, "matches")
    ]
    return show_table("matches", ["Thread", "Where", "Channels", "Checkpoint"], rows) if rows else ""
