"""What Inspect adds for a user's own graph: its context, its Store, and answers to its interrupts."""

import json
from collections.abc import Callable, Sequence
from dataclasses import asdict
from typing import Any

import streamlit as st

from inspector.core.errors import InspectorError
from inspector.core.secrets import redact, secrets_in
from inspector.core.thread.interrupts import Pending, ToolReview, decision, json_answer, reads_as_other_value
from inspector.core.thread.messages import to_json
from inspector.graphs.user_graph import UserGraph, context_from
from inspector.ui.shared.notices import explained, notice
from inspector.ui.shared.widgets import saved_widget


def typed_context() -> dict[str, Any]:
    """It stays in this tab's memory, since a context often holds keys."""
    return dict(st.session_state.get("graph_context", {}))


def context_menu(graph: UserGraph) -> None:
    def save(text: object) -> None:
        st.session_state["graph_context_text"] = text  # kept even if it is refused, so that it can be corrected
        st.session_state["graph_context"] = context_from(str(text))

    with st.container(key="saved_fields"):
        saved = saved_widget("context", st.session_state.get("graph_context_text", ""), save)
        st.text_area("Runtime context, as JSON", placeholder='{"user_id": "1"}', **saved)
    try:
        context = graph.runtime_context()
    except InspectorError as error:
        notice(str(error), "warning")
        return
    values = context if isinstance(context, dict) else dict(getattr(context, "__dict__", None) or asdict(context))
    st.caption("The graph gets these values. They are not stored, and yours last until you reload.")
    st.code(redact(to_json(values), secrets_in(values).values()), "json", wrap_lines=True)


@st.dialog("The graph is waiting for you", width="medium")
def interrupt_dialog(pending: Sequence[Pending], resume: Callable[[dict[str, Any]], None]) -> None:
    readers = {}
    for each in pending:
        with st.container(border=True):
            readers[each.id] = _reviews(each) if each.reviews else _free_answer(each)
    if st.button("Send and resume", type="primary"):
        with explained():
            resume({key: read() for key, read in readers.items()})


def _free_answer(pending: Pending) -> Callable[[], Any]:
    notice(pending.value if isinstance(pending.value, str) else to_json(pending.value), "info")
    text = st.text_area("Your answer", key=f"answer.{pending.id}", height=68)
    form = st.radio("Send it as", ["Text", "JSON"], index=None, horizontal=True, key=f"form.{pending.id}")
    return lambda: _typed_answer(text, form)


def _typed_answer(text: str, form: str | None) -> Any:
    if form == "JSON":
        return json_answer(text)
    if form is None and reads_as_other_value(text):
        raise InspectorError(
            f"Nothing was sent yet. Do you mean the text “{text.strip()}”, or the value? In Python, any text counts as "
            "true. Choose Text or JSON, then send again. JSON is written true, false, null or 12."
        )
    return text


def _reviews(pending: Pending) -> Callable[[], Any]:
    given = [(review, *_review(review, f"{pending.id}.{number}")) for number, review in enumerate(pending.reviews)]
    return lambda: pending.answer([decision(*each) for each in given])


def _review(review: ToolReview, key: str) -> tuple[str, str, str]:
    arguments, message = json.dumps(review.arguments, indent=2, ensure_ascii=False, default=str), ""
    notice(f"{review.name}({to_json(review.arguments)})\n{review.description}", "info")
    kind = st.radio("Decision", review.allowed, format_func=str.capitalize, horizontal=True, key=f"decision.{key}")
    if kind == "edit":
        arguments = st.text_area("Arguments, as JSON", arguments, key=f"arguments.{key}")
    elif kind != "approve":
        message = st.text_input("What to tell the model", key=f"message.{key}")
    return str(kind), arguments, message
