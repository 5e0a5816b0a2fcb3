"""What goes with any thread beside its panels: raw JSON, the tracer, findings, the code and bytes."""

import json
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import streamlit as st

from inspector.core.doctor import Diagnosis, by_code, diagnose
from inspector.core.doctor.trials import TRIABLE
from inspector.core.setup.scenario import Question
from inspector.core.thread.answers import last_answer
from inspector.core.thread.history import History
from inspector.core.thread.messages import plain
from inspector.core.thread.records import MOST_ITEMS, Checkpoint
from inspector.core.verdicts.facts import earlier_than, needed_facts, pinned_fact
from inspector.core.verdicts.store_items import item_status
from inspector.core.verdicts.tracing import trace
from inspector.core.words import counted
from inspector.graphs.take_away import take_away
from inspector.models import tokens
from inspector.render.html import render
from inspector.render.panels import lifelines_html, traces_html
from inspector.stores.sql_store import SqlStore
from inspector.threads.judgements import saved_judge
from inspector.threads.workspace import SavedThread, Workspace
from inspector.ui.shared.fragments import show_html, show_table
from inspector.ui.shared.judging import judge_button
from inspector.ui.shared.navigation import COMPARE
from inspector.ui.shared.notices import explained, notice
from inspector.ui.shared.widgets import session_cache

_ROWS_A_PAGE = 10
T = TypeVar("T")


def show_raw(
    store: SqlStore, thread_id: str, checkpoint: Checkpoint, on_close: Callable[[], object] | None = None
) -> None:
    closing: Any = on_close or "ignore"
    st.dialog("State fields and raw JSON", width="large", on_dismiss=closing)(_raw)(store, thread_id, checkpoint)


def _raw(store: SqlStore, thread_id: str, checkpoint: Checkpoint) -> None:
    with explained():
        fields, stored = st.tabs(["Other fields", "As stored"])
        raw = store.raw(thread_id, checkpoint.id)
        with fields:
            st.text(f"checkpoint_id: {checkpoint.id}\nwritten: {checkpoint.time}")
            st.json({"fields": plain(dict(checkpoint.fields)), "metadata": plain(dict(checkpoint.metadata))})
        with stored:
            st.download_button("Download", json.dumps(raw, indent=1), "checkpoint.json", on_click="ignore")
            st.json(raw, expanded=3)


def fact_tracer(
    workspace: Workspace, history: History, selected: Checkpoint, questions: Sequence[Question] = ()
) -> None:
    with st.container(horizontal=True):
        phrase = st.text_input(
            "Pin a phrase",
            key="tracer.phrase",
            max_chars=500,
            placeholder="Words from an earlier message",
            persist_state="page",
        )
        number = st.number_input(
            "or a message, by its #", 1, value=None, key="tracer.number", width=190, persist_state="page"
        )
    call = last_answer(history, selected)
    if call is None:
        st.caption("Facts are followed to a recorded answer. There is none at or before this step.")
        return
    earlier = earlier_than(history, call)
    pinned = [pinned_fact(history, wanted, earlier) for wanted in (phrase.strip(), number) if wanted]
    facts = needed_facts(history, call, questions) + pinned
    row = history.row_of(call) or selected
    st.caption(f"To the answer at step {row.step}." if facts else "Pin something to see whether it reached the model.")
    judge = saved_judge(workspace)
    traces = [trace(history, call, fact, tokens.count, judge=judge) for fact in dict.fromkeys(facts)]
    show_html("traces", lambda paging: traces_html(history, traces, paging))
    judge_button(workspace, traces)


def store_table(history: History, selected: Checkpoint) -> None:
    items, call = history.store_items, next(reversed(history.calls_at(selected)), None)
    limit = f" Only {MOST_ITEMS} are read." if len(items) == MOST_ITEMS else ""
    st.caption(
        f"All threads share the Store, and it has no history. These are its items now.{limit}"
        if items
        else "The Store is empty."
    )
    rows = [
        [
            " / ".join(item.namespace),
            item.key,
            item.value,
            {"status": item_status(history, call, item, tokens.count)} if call else "no call here",
        ]
        for item in paged(items, "store_items")
    ]
    if rows:
        show_table("store_items", ["Namespace", "Key", "Value", "In this call's input"], rows)


def lifelines(history: History, selected: Checkpoint) -> str:
    """Gives the id of the step that was clicked, if any."""
    return show_html("lifelines", lambda paging: lifelines_html(history, selected, paging), selected.id)


def paged(items: Sequence[T], name: str) -> Sequence[T]:
    pages = -(-len(items) // _ROWS_A_PAGE)
    number = st.number_input(f"Page, of {pages:,}", 1, pages, width=150, key=f"{name}.page") if pages > 1 else 1
    return items[(number - 1) * _ROWS_A_PAGE : number * _ROWS_A_PAGE]


def link_to(thread_id: str, checkpoint_id: str | None) -> object:
    """A table cell whose click sends `finding` with THREAD:CHECKPOINT."""
    return {"action": "finding", "value": f"{thread_id}:{checkpoint_id}", "words": "Show"} if checkpoint_id else ""


def diagnosed(history: History) -> Diagnosis:
    return session_cache("diagnosed", history, "Checking the thread…", lambda: diagnose(history, tokens.count))


def findings_table(diagnosis: Diagnosis, *, can_try: bool = False) -> str:
    """Gives THREAD:CHECKPOINT if a finding's Show was pressed. `marked` then has its messages."""
    notice(diagnosis.coverage if diagnosis.findings else f"The doctor found nothing. {diagnosis.coverage}", "info")
    clicked = ""
    for number, group in enumerate(by_code(diagnosis.findings)):
        first, threads = group[0], len({finding.thread_id for finding in group})
        title = f"**{first.severity.capitalize()}: {first.code}** · "
        title += f"{counted(len(group), 'finding')} in {counted(threads, 'thread')}"
        with st.expander(title, expanded=first.severity != "info" or number == 0):
            shown = paged(group, f"findings{number}")
            rows = [
                [f.thread_id, f.message, f.fix, {"action": "finding", "value": i, "words": "Show"}]
                for i, f in enumerate(shown)
            ]
            if (index := show_table(f"findings{number}", ["Thread", "Cause", "Fix", ""], rows)).isdecimal():
                finding = shown[int(index)]
                clicked = f"{finding.thread_id}:{finding.checkpoint_id}"
                st.session_state["marked"] = (finding.thread_id, frozenset(finding.message_ids))
            if can_try and first.code in TRIABLE:
                place = {"thread": first.thread_id, "checkpoint": first.checkpoint_id, "try": first.code}
                st.page_link(COMPARE, label="Try this fix on the thread", query_params=place)
            for code in dict.fromkeys(finding.fix_code for finding in shown if finding.fix_code):
                st.code(code, "python")
    return clicked


def marked(thread_id: str) -> frozenset[str]:
    """The messages of the last finding that was shown in this thread."""
    owner, ids = st.session_state.get("marked", ("", frozenset()))
    return frozenset(ids if owner == thread_id else ())


def show_code(thread: SavedThread) -> None:
    st.code(take_away(thread.settings, thread.counter), "python", wrap_lines=True)


def bytes_table(store: SqlStore, history: History) -> None:
    sizes = session_cache("bytes", history, "Measuring every row…", lambda: store.bytes_by_channel(history.thread_id))
    rows = [[size.channel, f"{size.in_checkpoints:,}", f"{size.in_writes:,}"] for size in sizes]
    show_table("bytes_table", ["Channel", "Bytes in checkpoints", "Bytes in writes"], rows)


def doctor_line(diagnosis: Diagnosis, scope: str) -> bool:
    """Gives whether its link to the findings was clicked."""
    tally = Counter(finding.severity for finding in diagnosis.findings)
    told = ", ".join(counted(tally[severity], severity) for severity in ("error", "warning"))
    kind = next((severity for severity in ("error", "warning") if tally[severity]), "info")
    words = f"Doctor, on memory faults: {told} in {scope}."
    if diagnosis.has_checked_nothing:
        words = f"The doctor has no verdict: nothing in {scope} could be read."
    line = render("doctor_line", kind=kind, words=words, coverage=diagnosis.coverage, has_link=bool(diagnosis.findings))
    return bool(show_html("doctor_verdict", lambda _: line))
