"""The Your checkpoints page: an opened store's threads in the viewer, the doctor and the text search."""

from collections import Counter
from collections.abc import Mapping
from pathlib import Path

import streamlit as st

from inspector.core.doctor import Diagnosis, combined, diagnose
from inspector.core.thread.history import History
from inspector.core.thread.records import Checkpoint
from inspector.core.thread.turns import landing
from inspector.core.words import counted
from inspector.models import tokens
from inspector.recording.recorded_source import RecordedSource, find_everywhere
from inspector.render.viewer.subject import Subject
from inspector.stores import search
from inspector.stores.source import ThreadCount
from inspector.stores.sql_store import SqlStore
from inspector.strategies.catalog import reasons_for
from inspector.ui.checkpoints.open_store import Opened, close, current_store, ways_to_open
from inspector.ui.shared import thread_tools
from inspector.ui.shared.fragments import show_table
from inspector.ui.shared.navigation import COMPARE
from inspector.ui.shared.notices import explained, notice
from inspector.ui.shared.viewer import read_with_progress, save_button, show_viewer, take_pick
from inspector.ui.shared.visitor import Visitor
from inspector.ui.shared.widgets import open_tab, saved_widget, session_cache

_VIEWER = "store_viewer"
_CHECKED_UNASKED = 500  # checkpoints; a larger store waits for a click
_FOLLOW_SECONDS = 1.5


def checkpoints_page(visitor: Visitor) -> None:
    if opened := current_store(visitor):
        _browse(visitor.workspace.owner, opened)
    else:
        ways_to_open(visitor)


def _browse(owner: str, opened: Opened) -> None:
    source = opened.source
    threads = {thread.thread_id: thread for thread in reversed(source.threads())}
    wanted = st.query_params.get("thread")
    thread_id = wanted if wanted in threads else next(iter(threads), None)
    with st.container(key="toolbar", horizontal=True, vertical_alignment="center"):
        st.button("Close", on_click=_close, args=[owner], help="Close this store and open another")
        picker = saved_widget("store_thread", thread_id, lambda key: st.query_params.from_dict({"thread": str(key)}))
        st.selectbox(
            "Thread: type to search",
            list(threads),
            format_func=lambda key: _label(threads[key]),
            label_visibility="collapsed",
            width=290,
            **picker,
        )
        following = st.toggle("Follow", help="Pick up new checkpoints while your app runs")
        buttons = st.container(horizontal=True, width="content")
        mismatch = source.mismatch()
        calls = (
            "no call records" if not source.calls else "no matching call records" if mismatch else "with call records"
        )
        st.text(f"{Path(source.label).name[-32:]} · {counted(len(threads), 'thread')} · read-only · {calls}")
    with st.container():
        for warning in filter(None, (opened.warning, mismatch)):
            notice(warning, "warning")
        if wanted is not None and wanted not in threads:
            notice(f"This store has no thread {wanted!r}.", "warning")
            st.query_params.clear()
        if following:
            _follow(source, thread_id or "", source.stamps())
    if thread_id is None:
        notice("This store has the checkpoint tables, but no checkpoints yet.", "info")
        return
    history = read_with_progress(source, thread_id)
    with buttons:
        if history.checkpoints and st.button("Try strategies on this thread", type="primary"):
            st.switch_page(COMPARE, query_params={"thread": thread_id, "checkpoint": _selected_id(history)})
        save_button(Subject(history, tokens.counter(), reasons_for), "")
    _thread(opened, history, list(threads.values()))


def _label(thread: ThreadCount) -> str:
    if thread.checkpoint_count is None:
        return thread.thread_id
    size = counted(thread.checkpoint_count, "checkpoint") if thread.checkpoint_count else "calls only"
    return f"{thread.thread_id or '(no id)'} · {size}"


def _close(owner: str) -> None:
    close(owner)
    st.query_params.clear()


@st.fragment(run_every=_FOLLOW_SECONDS)
def _follow(source: RecordedSource, thread_id: str, seen: Mapping[str, object]) -> None:
    with explained():
        if (now := source.stamps()) != seen:
            if now.get(thread_id) != seen.get(thread_id):
                st.query_params.pop("checkpoint", None)
            st.rerun()


@st.fragment
def _thread(opened: Opened, history: History, threads: list[ThreadCount]) -> None:
    store = opened.source.store
    with explained():
        selected = _selected_id(history)
        verdict = st.container(key="explanation")
        subject = Subject(history, tokens.counter(), reasons_for, marked=thread_tools.marked(history.thread_id))
        action = show_viewer(_VIEWER, subject, selected, arrowKeys=True, raw=isinstance(store, SqlStore))
        if not history.checkpoints:
            return
        with st.container():
            diagnosis, is_whole = _diagnosis(opened, history, threads)
        tally = Counter(finding.severity for finding in diagnosis.findings)
        told = ", ".join(counted(tally[severity], severity) for severity in ("error", "warning"))
        verdict.caption(
            f"**Doctor, on memory faults:** {told} in this {'store' if is_whole else 'thread'}. {diagnosis.coverage}"
        )
        if not is_whole and st.button(f"Check all {len(threads):,} threads"):
            st.session_state["checks_all"] = opened.key
            st.rerun()
        _tools(opened, history, history.get(selected) or history.latest, diagnosis)
        if action and isinstance(store, SqlStore) and (step := history.get(action.step_id)):
            thread_tools.raw_dialog(store, history.thread_id, step)


def _selected_id(history: History) -> str:
    """The step that the viewer shows or the address names, or else the newest turn. It goes into the address."""
    wanted = take_pick(_VIEWER) or st.query_params.get("checkpoint", "")
    is_known = wanted in history.position or wanted in history.call_position
    with st.container():
        if wanted and not is_known:
            notice("The checkpoint in that link is not in this thread, so this is its newest turn.", "warning")
    selected = wanted if is_known else landing(history).id if history.checkpoints else ""
    if st.query_params.to_dict() != (address := {"thread": history.thread_id, "checkpoint": selected}):
        st.query_params.from_dict(address)
    return selected


def _tools(opened: Opened, history: History, selected: Checkpoint, diagnosis: Diagnosis) -> None:
    store, clicked = opened.source.store, ""
    for_sql = ["Search the store", "Bytes"] if isinstance(store, SqlStore) else []
    name, tab = open_tab(["Doctor", "Fact tracer", "Lifelines", *for_sql], "store_tools")
    with tab:
        if name == "Doctor":
            clicked = thread_tools.findings_table(diagnosis)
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
        st.query_params.from_dict({"thread": thread_id, "checkpoint": checkpoint_id})
        st.rerun()


def _diagnosis(opened: Opened, history: History, threads: list[ThreadCount]) -> tuple[Diagnosis, bool]:
    """That of the whole store, if it is small or the user asked for it; else that of this thread."""
    sizes = [_CHECKED_UNASKED + 1 if each.checkpoint_count is None else each.checkpoint_count for each in threads]
    if sum(sizes) > _CHECKED_UNASKED and st.session_state.get("checks_all") != opened.key:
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
    text = st.text_input("Exact text to look for, in every thread", max_chars=2000)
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
