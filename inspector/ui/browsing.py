"""An opened store: its threads in the same panels as Inspect, the doctor and the text search."""

from collections import Counter

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from inspector.core.doctor import Finding, diagnose
from inspector.core.history import History
from inspector.core.turns import landing
from inspector.core.words import counted
from inspector.reports.panels import Board, panel_html
from inspector.reports.rendering import render, table_html
from inspector.runtime import tokens
from inspector.stores import search
from inspector.stores.reader import ThreadReader
from inspector.stores.store import ThreadCount
from inspector.ui import boards, opening, steering, tools
from inspector.ui.opening import Opened
from inspector.ui.surface import View, bound, explained, notice, remembered, show, view_of
from inspector.ui.visitor import Visitor

_CHECKED_UNASKED = 500  # checkpoints; a larger store waits for a click
_FOLLOW_SECONDS = 1.5


def browse(visitor: Visitor, opened: Opened) -> None:
    with st.container(key="toolbar", horizontal=True, vertical_alignment="center"):
        st.button("Close", on_click=_close, args=[visitor.workspace.owner], help="Close this store and open another")
        threads = opened.store.threads()
        counts = {thread.thread_id: thread.checkpoint_count for thread in reversed(threads)}
        wanted = st.query_params.get("thread")
        thread_id = wanted if wanted in counts else next(iter(counts), "")
        picker = bound("store_thread", thread_id or None, lambda key: st.query_params.from_dict({"thread": str(key)}))
        st.selectbox(
            "Thread: type to search",
            list(counts),
            format_func=lambda key: f"{key} · {counted(counts[key], 'checkpoint')}",
            label_visibility="collapsed",
            width=430,
            **picker,
        )
        following = st.toggle("Follow", help="Pick up new checkpoints while your app runs")
        calls = "with call records" if opened.calls else "no call records"
        st.text(f"{opened.store.label} · {counted(len(threads), 'thread')} · read-only · {calls}")
    with st.container():
        if opened.warning:
            notice(opened.warning, "warning")
        if wanted is not None and wanted not in counts:
            notice(f"This store has no thread {wanted!r}.", "warning")
            st.query_params.clear()
        if following:
            _follow(opened, thread_id, _stamp(opened, thread_id))
    if not threads:
        notice("This store has the checkpoint tables, but no checkpoints yet.", "info")
        return
    if st.query_params.get("thread") != thread_id:
        st.query_params["thread"] = thread_id
    _thread(opened, thread_id, threads)


def _close(owner: str) -> None:
    opening.close(owner)
    st.query_params.clear()


def _stamp(opened: Opened, thread_id: str) -> object:
    calls = opened.calls.stamp(thread_id) if opened.calls else None
    return opened.store.counts(thread_id), calls, len(opened.store.threads())


@st.fragment(run_every=_FOLLOW_SECONDS)
def _follow(opened: Opened, thread_id: str, seen: object) -> None:
    with explained():
        if _stamp(opened, thread_id) != seen:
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
        verdict = st.container(key="explanation", height=26, border=False)
        with boards.shown(board, view):
            _tools(opened, board, threads, view, verdict)
            show(render("below", panels=[panel_html(board, "lifelines")]), "below", view)
            if event.action == "raw":
                tools.raw_dialog(reader, selected)


def _tools(opened: Opened, board: Board, threads: list[ThreadCount], view: View, verdict: DeltaGenerator) -> None:
    with st.container():
        findings, whole = _findings(opened, board.history, threads)
    tally = Counter(finding.severity for finding in findings)
    told = ", ".join(counted(tally[severity], severity) for severity in ("error", "warning"))
    verdict.caption(f"**Doctor:** {told} in this {'store' if whole else 'thread'}. Its findings are below the panels.")
    names = ["Doctor", "Find text", "Fact tracer", "Bytes"]
    doctor, find, tracer, size = st.tabs(names, key="store_tools", on_change="rerun")
    if doctor.open:
        with doctor:
            if not whole and st.button(f"Check all {len(threads):,} threads"):
                _check_all(opened, threads)
                st.rerun()
            tools.findings_table(findings, view)
    elif find.open:
        with find:
            _find(opened, threads, view)
    elif tracer.open:
        with tracer:
            tools.fact_tracer(board.history, board.selected, view)
    else:
        with size:
            tools.bytes_table(opened.reader(board.history.thread_id), view)


def _findings(opened: Opened, history: History, threads: list[ThreadCount]) -> tuple[list[Finding], bool]:
    """Those of the whole store, if it is small or has been checked on request; else those of this thread."""
    if st.session_state.get("diagnosis", (None,))[0] != (opened.key, threads):
        if len(threads) == 1 or sum(thread.checkpoint_count for thread in threads) > _CHECKED_UNASKED:
            return tools.diagnosed(history), len(threads) == 1
        _check_all(opened, threads)
    # The thread in view can gain an error or a call record without gaining a checkpoint.
    others = [finding for finding in st.session_state["diagnosis"][1] if finding.thread_id != history.thread_id]
    return sorted([*others, *tools.diagnosed(history)], key=lambda finding: finding.checkpoint_id), True


def _check_all(opened: Opened, threads: list[ThreadCount]) -> None:
    findings: list[Finding] = []
    bar = st.empty()
    for done, thread in enumerate(threads):
        if done % (len(threads) // 100 + 1) == 0:
            bar.progress(done / len(threads), f"Checking threads: {done:,} of {len(threads):,}")
        findings += diagnose(ThreadReader(opened.store, thread.thread_id, opened.calls).read())
    bar.empty()
    st.session_state["diagnosis"] = ((opened.key, threads), findings)


def _find(opened: Opened, threads: list[ThreadCount], view: View) -> None:
    text = st.text_input("Exact text to look for, in every thread", max_chars=2000)
    if not text.strip():
        return
    matches, in_bytes = remembered(
        "found",
        (opened.key, tuple(threads), text),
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
