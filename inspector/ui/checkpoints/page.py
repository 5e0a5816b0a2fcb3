"""The Your checkpoints page: an opened store's threads in the viewer, the doctor and the text search."""

from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING

import streamlit as st

from inspector.core.doctor import Diagnosis
from inspector.core.thread.history import History
from inspector.core.thread.records import Checkpoint
from inspector.core.thread.timeline import title_of
from inspector.core.words import counted
from inspector.models import tokens
from inspector.recording.finding import find_everywhere
from inspector.recording.recorded_source import RecordedSource
from inspector.render.viewer.subject import Subject
from inspector.stores.sql_store import SqlStore
from inspector.strategies.catalog import reasons_for
from inspector.ui.checkpoints import state as states
from inspector.ui.checkpoints.open_store import Opened, close, current_store, ways_to_open
from inspector.ui.checkpoints.state import StoreState
from inspector.ui.checkpoints.tab import Tab
from inspector.ui.checkpoints.table import thread_table
from inspector.ui.shared import thread_tools
from inspector.ui.shared.fragments import show_table
from inspector.ui.shared.navigation import COMPARE, new_address
from inspector.ui.shared.notices import explained, notice
from inspector.ui.shared.viewer import read_with_progress, save_button, show_viewer, take_action, take_pick
from inspector.ui.shared.visitor import Visitor
from inspector.ui.shared.widgets import open_tab, session_cache

if TYPE_CHECKING:
    from streamlit.delta_generator import DeltaGenerator

_VIEWER = "store_viewer"
_FOLLOW_SECONDS = 1.5


def checkpoints_page(visitor: Visitor) -> None:
    opened = current_store(visitor)
    if not opened:
        ways_to_open(visitor)
        return
    tab: Tab = st.session_state.setdefault("checkpoints", Tab(StoreState(opened.key), visitor.workspace))
    known = tab.state if tab.state.store == opened.key else StoreState(opened.key)
    address = new_address() if known is tab.state else st.query_params.to_dict()
    tab.state = known if address is None else states.follow_address(known, address)
    toolbar = st.container(key="toolbar", horizontal=True, vertical_alignment="center")
    # Before the first read, since a store can go away.
    toolbar.button("Close the store", on_click=_close, args=[visitor.workspace.owner], help="In all your tabs")
    _browse(tab, opened, toolbar)


def _browse(tab: Tab, opened: Opened, toolbar: "DeltaGenerator") -> None:
    source = opened.source
    stored = source.threads()
    is_only_one = tab.state.thread_id is None and len(stored) == 1 and not tab.state.table.address
    thread_id = stored[0].thread_id if is_only_one else tab.state.thread_id
    with toolbar:
        buttons = st.container(horizontal=True, width="content", vertical_alignment="center")
        is_following = st.toggle("Follow", key="follow", help="Pick up new checkpoints while your app runs")
        mismatch = source.mismatch()
        calls = "no matching call records" if mismatch else "with call records" if source.calls else "no call records"
        st.text(f"{opened.name} · {counted(len(stored), 'thread')} · read-only · {calls}")
    with st.container():
        for warning in filter(None, (opened.warning, mismatch)):
            notice(warning, "warning")
        if is_following:
            _follow(source, source.stamps())
    if not stored and thread_id is None:
        notice("This store has the checkpoint tables, but no checkpoints yet.", "info")
        return
    if thread_id is None:
        thread_table(tab, opened, buttons)
        return
    if [each.thread_id for each in stored[:2]] != [thread_id]:
        buttons.button("← All threads", on_click=_show_table, args=(tab,))
    if all(each.thread_id != thread_id for each in stored):
        notice(f"This store has no thread {thread_id!r}. Turn on Follow to wait for it.", "warning")
        return
    history = read_with_progress(source, thread_id)
    state = replace(_with_pick(tab.state), thread_id=thread_id)
    tab.state = states.on_thread(state, history)
    with buttons:
        if history.checkpoints and st.button("Try strategies on this thread", type="primary"):
            st.switch_page(COMPARE, query_params={"thread": thread_id, "checkpoint": tab.state.selected})
        save_button(Subject(history, tokens.counter(), reasons_for), title_of(history), lambda: tab.state.selected)
    _thread(tab, opened, history)


def _with_pick(state: StoreState) -> StoreState:
    picked = take_pick(_VIEWER)
    return states.select(state, picked) if picked else state


def _show_table(tab: Tab) -> None:
    tab.move(states.go_to(tab.state, None))


def _close(owner: str) -> None:
    close(owner)
    st.query_params.clear()


@st.fragment(run_every=_FOLLOW_SECONDS)
def _follow(source: RecordedSource, seen: Mapping[str, object]) -> None:
    with explained():
        if source.stamps() != seen:
            st.rerun()


@st.fragment
def _thread(tab: Tab, opened: Opened, history: History) -> None:
    store, action = opened.source.store, take_action(_VIEWER)
    with explained(retries=True):
        state = tab.move(replace(_with_pick(tab.state), raw=action.step_id if action else tab.state.raw))
        with st.container():
            if state.notice:
                notice(state.notice, "warning")
        verdict = st.container(key="doctor_line")
        subject = Subject(history, tokens.counter(), reasons_for, marked=thread_tools.marked(history.thread_id))
        show_viewer(
            _VIEWER,
            subject,
            state.selected,
            arrowKeys=True,
            modelIsNamed=False,
            isFollowing=bool(st.session_state.get("follow")),
            raw=isinstance(store, SqlStore),
        )
        with st.container():
            diagnosis = thread_tools.diagnosed(history)
        with verdict:
            if thread_tools.doctor_line(diagnosis, f"this thread ({history.thread_id})"):
                st.session_state["store_tools"] = "Doctor"
        with st.container(key="findings"):
            if history.checkpoints:
                _tools(tab, opened, history, history.get(state.selected) or history.latest, diagnosis)
            else:
                thread_tools.findings_table(diagnosis)
        step = history.get(state.raw)
        if step and isinstance(store, SqlStore):
            thread_tools.show_raw(store, history.thread_id, step, lambda: tab.move(replace(tab.state, raw="")))


def _tools(page: Tab, opened: Opened, history: History, selected: Checkpoint, diagnosis: Diagnosis) -> None:
    store, clicked = opened.source.store, ""
    for_sql = ["Search the store", "Bytes"] if isinstance(store, SqlStore) else []
    has_store = isinstance(store, SqlStore) and bool(store.db.columns("store"))
    name, tab = open_tab(
        ["Doctor", "Fact tracer", "Lifelines", *(["Store"] if has_store else []), *for_sql], "store_tools"
    )
    with tab:
        if name == "Doctor":
            clicked = thread_tools.findings_table(diagnosis, can_try=True)
        elif name == "Fact tracer":
            thread_tools.fact_tracer(page.workspace, opened.source.with_store_items(history), selected)
        elif name == "Store":
            thread_tools.store_table(opened.source.with_store_items(history), selected)
        elif name == "Lifelines" and (step_id := thread_tools.lifelines(history, selected)):
            clicked = f"{history.thread_id}:{step_id}"
        elif name == "Search the store" and isinstance(store, SqlStore):
            clicked = _search(opened)
        elif name == "Bytes" and isinstance(store, SqlStore):
            thread_tools.bytes_table(store, history)
    if clicked:
        thread_id, _, checkpoint_id = clicked.rpartition(":")
        page.move(states.go_to(page.state, thread_id, checkpoint_id))
        st.rerun()


def _search(opened: Opened) -> str:
    text = st.text_input("Exact text to look for, in every thread", max_chars=2000, key="store_search")
    if not text.strip():
        return ""
    found = session_cache(
        "found",
        (opened.key, opened.source.stamps(), text),
        "Searching every row…",
        lambda: find_everywhere(opened.source, text),
    )
    notice(f"{found.title}. {found.about_bytes}", "info")
    rows = [
        [
            match.thread_id,
            match.where,
            ", ".join(match.channels),
            "" if match.where == "store item" else thread_tools.link_to(match.thread_id, match.checkpoint_id),
        ]
        for match in thread_tools.paged(found.matches, "matches")
    ]
    return show_table("matches", ["Thread", "Where", "Channels", "Checkpoint"], rows) if rows else ""
