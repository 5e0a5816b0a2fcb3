"""An opened store: its threads in the same panels as Inspect, the doctor and the text search."""

from collections import Counter

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from inspector.core.doctor import Diagnosis, combined, diagnose
from inspector.core.history import History
from inspector.core.turns import landing
from inspector.core.words import counted
from inspector.models import tokens
from inspector.render.html import render, table_html
from inspector.render.panels import Board, panel_html, unplaced_html
from inspector.stores import search
from inspector.stores.source import ThreadCount
from inspector.stores.thread_reader import ThreadReader
from inspector.ui.checkpoints import open_store as opening
from inspector.ui.checkpoints.open_store import Opened
from inspector.ui.shared import boards
from inspector.ui.shared import selection as steering
from inspector.ui.shared import thread_tools as tools
from inspector.ui.shared.visitor import Visitor
from inspector.ui.shared.widgets import View, explained, notice, saved_widget, session_cache, show, view_of

_CHECKED_UNASKED = 500  # checkpoints; a larger store waits for a click
_FOLLOW_SECONDS = 1.5


def browse(visitor: Visitor, opened: Opened) -> None:
    with st.container(key="toolbar", horizontal=True, vertical_alignment="center"):
        st.button("Close", on_click=_close, args=[visitor.workspace.owner], help="Close this store and open another")
        threads = opened.store.threads()
        counts = {thread.thread_id: thread.checkpoint_count for thread in reversed(threads)}
        counts |= {key: 0 for key in (opened.calls.thread_ids() if opened.calls else ()) if key not in counts}
        wanted = st.query_params.get("thread")
        thread_id = wanted if wanted in counts else next(iter(counts), "")
        picker = saved_widget(
            "store_thread", thread_id if counts else None, lambda key: st.query_params.from_dict({"thread": str(key)})
        )
        st.selectbox(
            "Thread: type to search",
            list(counts),
            format_func=lambda key: (
                f"{key or '(no id)'} · {counted(counts[key], 'checkpoint') if counts[key] else 'calls only'}"
            ),
            label_visibility="collapsed",
            width=430,
            **picker,
        )
        following = st.toggle("Follow", help="Pick up new checkpoints while your app runs")
        mismatch = opened.mismatch()
        calls = (
            "no call records" if not opened.calls else "no matching call records" if mismatch else "with call records"
        )
        st.text(f"{opened.store.label} · {counted(len(threads), 'thread')} · read-only · {calls}")
    with st.container():
        for warning in filter(None, (opened.warning, mismatch)):
            notice(warning, "warning")
        if wanted is not None and wanted not in counts:
            notice(f"This store has no thread {wanted!r}.", "warning")
            st.query_params.clear()
        if following:
            _follow(opened, thread_id, _stamps(opened))
    if not counts:
        notice("This store has the checkpoint tables, but no checkpoints yet.", "info")
        return
    if st.query_params.get("thread") != thread_id:
        st.query_params["thread"] = thread_id
    _thread(opened, thread_id, threads)


def _close(owner: str) -> None:
    opening.close(owner)
    st.query_params.clear()


def _stamps(opened: Opened) -> dict[str, object]:
    """For each thread, a value that changes when the thread does."""
    counts, calls = opened.store.all_counts(), opened.calls.all_stamps() if opened.calls else {}
    return {key: (counts.get(key), calls.get(key)) for key in (*counts, *calls)}


@st.fragment(run_every=_FOLLOW_SECONDS)
def _follow(opened: Opened, thread_id: str, seen: dict[str, object]) -> None:
    with explained():
        if (now := _stamps(opened)) != seen:
            if now.get(thread_id) != seen.get(thread_id):
                st.query_params.pop("checkpoint", None)
            st.rerun()


@st.fragment
def _thread(opened: Opened, thread_id: str, threads: list[ThreadCount]) -> None:
    with explained():
        reader, view = opened.reader(thread_id), view_of("store", (opened.key, thread_id))
        if view.event.action == "finding":
            other, _, checkpoint_id = view.take().value.rpartition(":")
            st.query_params.from_dict({"thread": other, "checkpoint": checkpoint_id})
            st.rerun()
        history = steering.read_with_progress(reader)
        if not history.checkpoints:
            view.take()
            show(unplaced_html(history, tokens.counter(), view.paging), "unplaced", view)
            return
        selected, event = steering.steer(view, history, landing(history), in_url=True)
        board = Board(
            history,
            selected,
            tokens.counter(),
            paging=view.paging,
            call_number=view.call,
            earlier_id=view.earlier,
            inspectable=True,
        )
        verdict = st.container(key="explanation", border=False)
        with boards.shown(board, view):
            if history.unplaced_calls:
                show(unplaced_html(history, tokens.counter(), view.paging), "unplaced", view)
            _tools(opened, board, threads, view, verdict)
            show(render("below", panels=[panel_html(board, "lifelines")]), "below", view)
            if event.action == "raw":
                tools.raw_dialog(reader, selected)


def _tools(opened: Opened, board: Board, threads: list[ThreadCount], view: View, verdict: DeltaGenerator) -> None:
    with st.container():
        diagnosis, whole = _diagnosis(opened, board.history, threads)
    tally = Counter(finding.severity for finding in diagnosis.findings)
    told = ", ".join(counted(tally[severity], severity) for severity in ("error", "warning"))
    verdict.caption(f"**Doctor:** {told} in this {'store' if whole else 'thread'}. {diagnosis.coverage}")
    names = ["Doctor", "Find text", "Fact tracer", "Bytes"]
    doctor, find, tracer, size = st.tabs(names, key="store_tools", on_change="rerun")
    if doctor.open:
        with doctor:
            if not whole and st.button(f"Check all {len(threads):,} threads"):
                st.session_state["checks_all"] = opened.key
                st.rerun()
            tools.findings_table(diagnosis, view)
    elif find.open:
        with find:
            _find(opened, view)
    elif tracer.open:
        with tracer:
            tools.fact_tracer(board.history, board.selected, view)
    else:
        with size:
            tools.bytes_table(opened.reader(board.history.thread_id), view)


def _diagnosis(opened: Opened, history: History, threads: list[ThreadCount]) -> tuple[Diagnosis, bool]:
    """That of the whole store, if it is small or the user asked for it; else that of this thread."""
    is_small = sum(thread.checkpoint_count for thread in threads) <= _CHECKED_UNASKED
    if not (is_small or st.session_state.get("checks_all") == opened.key):
        return tools.diagnosed(history), len(threads) == 1
    stamps, bar = _stamps(opened), st.empty()
    changed = [key for key, stamp in stamps.items() if opened.diagnoses.get(key, (None,))[0] != stamp]
    for done, key in enumerate(changed):
        if done % (len(changed) // 100 + 1) == 0:
            bar.progress(done / len(changed), f"Checking threads: {done:,} of {len(changed):,}")
        read = ThreadReader(opened.store, key, opened.calls).read(may_be_empty=True)
        opened.diagnoses[key] = (stamps[key], diagnose(read, tokens.count))
    bar.empty()
    return combined([opened.diagnoses[key][1] for key in stamps]), True


def _find(opened: Opened, view: View) -> None:
    text = st.text_input("Exact text to look for, in every thread", max_chars=2000)
    if not text.strip():
        return
    matches, in_bytes = session_cache(
        "found",
        (opened.key, _stamps(opened), text),
        "Searching every row…",
        lambda: (search.find_everywhere(opened.store, opened.calls, text), search.in_file_bytes(opened.store, text)),
    )
    notice(f"Found in {counted(len(matches), 'row')}. {search.BYTES_VERDICT[in_bytes]}", "info")
    rows = [
        [
            match.thread_id,
            match.where,
            ", ".join(match.channels),
            tools.link_to(match.thread_id, match.checkpoint_id),
        ]
        for match in tools.paged(matches)
    ]
    if rows:
        show(table_html(["Thread", "Where", "Channels", "Checkpoint"], rows, view.paging), "matches", view)
