"""What goes with any thread beside its panels: raw JSON, the tracer, findings, the script and bytes."""

import json
from collections.abc import Sequence
from typing import TypeVar

import streamlit as st

from inspector.core.doctor import Diagnosis, diagnose
from inspector.core.facts import Fact, earlier_than, pin, trace
from inspector.core.history import History
from inspector.core.messages import plain, turn_start
from inspector.core.records import Checkpoint
from inspector.core.scenario import Question
from inspector.core.stored_vs_sent import state_read
from inspector.core.summaries import last_answer
from inspector.graphs.script import script_for
from inspector.models import tokens
from inspector.render.html import table_html
from inspector.render.panels import traces_html
from inspector.stores.thread_reader import ThreadReader
from inspector.threads.workspace import Thread
from inspector.ui.shared.widgets import View, explained, notice, session_cache, show

_ROWS_A_PAGE = 50
T = TypeVar("T")


@st.dialog("State fields and raw JSON", width="large")
def raw_dialog(reader: ThreadReader, checkpoint: Checkpoint) -> None:
    with explained():
        fields, stored = st.tabs(["Other fields", "As stored"])
        raw = reader.raw(checkpoint.id)
        with fields:
            st.text(f"checkpoint_id: {checkpoint.id}\nwritten: {checkpoint.time}")
            st.json({"fields": plain(dict(checkpoint.fields)), "metadata": plain(dict(checkpoint.metadata))})
        with stored:
            st.download_button("Download", json.dumps(raw, indent=1), "checkpoint.json", on_click="ignore")
            st.json(raw, expanded=3)


def fact_tracer(history: History, selected: Checkpoint, view: View, questions: Sequence[Question] = ()) -> None:
    with st.container(horizontal=True):
        phrase = st.text_input(
            "Pin a phrase", key="tracer.phrase", max_chars=500, placeholder="Words from an earlier message"
        )
        number = st.number_input("or a message, by its #", 1, value=None, key="tracer.number", width=190)
    call = last_answer(history, selected)
    if call is None:
        st.caption("Facts are followed to a recorded answer. There is none at or before this step.")
        return
    earlier, asked = earlier_than(history, call), state_read(history, call).messages
    needs = [need for q in questions for need in q.needs if asked and q.text == asked[turn_start(asked)].text]
    facts = [pin(words, earlier) for words in dict.fromkeys([*needs, phrase.strip()]) if words]
    if number:
        message = next((message for message in earlier if history.numbers[message.id] == number), None)
        facts.append(Fact(message.shown if message else f"#{number}", message))
    row = history.row_of(call) or selected
    st.caption(f"To the answer at step {row.step}." if facts else "Pin something to see whether it reached the model.")
    show(traces_html(history, [trace(history, call, fact) for fact in facts], view.paging), "traces", view)


def paged(items: Sequence[T]) -> Sequence[T]:
    pages = -(-len(items) // _ROWS_A_PAGE)
    number = st.number_input(f"Page, of {pages:,}", 1, pages, width=150) if pages > 1 else 1
    return items[(number - 1) * _ROWS_A_PAGE : number * _ROWS_A_PAGE]


def link_to(thread_id: str, checkpoint_id: str | None) -> object:
    """A table cell whose click sends `finding` with THREAD:CHECKPOINT."""
    return {"action": "finding", "value": f"{thread_id}:{checkpoint_id}", "words": "Show"} if checkpoint_id else ""


def diagnosed(history: History) -> Diagnosis:
    return session_cache("diagnosed", history, "Checking the thread…", lambda: diagnose(history, tokens.count))


def findings_table(diagnosis: Diagnosis, view: View) -> None:
    findings = diagnosis.findings
    notice(diagnosis.coverage if findings else f"The doctor found nothing. {diagnosis.coverage}", "info")
    if not findings:
        return
    ordered = sorted(findings, key=lambda finding: ("error", "warning", "info").index(finding.severity))
    rows = [
        [
            {"status": finding.severity, "words": finding.code, "note": finding.severity},
            finding.thread_id,
            finding.message,
            finding.fix,
            link_to(finding.thread_id, finding.checkpoint_id),
        ]
        for finding in paged(ordered)
    ]
    show(table_html(["Finding", "Thread", "Cause", "Fix", "First seen"], rows, view.paging), "findings", view)


def show_code(thread: Thread, history: History, selected: Checkpoint) -> None:
    script = script_for(thread, history, selected)
    st.download_button("Download the script", script, "conversation.py", on_click="ignore", key=f"script.{thread.id}")
    st.code(script, "python" if len(script) < 100_000 else None, height=480, line_numbers=True)


def bytes_table(reader: ThreadReader, view: View) -> None:
    sizes = session_cache("bytes", reader.read(), "Measuring every row…", reader.bytes_by_channel)
    rows = [[size.channel, f"{size.in_checkpoints:,}", f"{size.in_writes:,}"] for size in sizes]
    show(table_html(["Channel", "Bytes in checkpoints", "Bytes in writes"], rows, view.paging), "bytes_table", view)
