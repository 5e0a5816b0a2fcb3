"""One question under several strategies, side by side: each answer, its facts, and its input in the viewer."""

from collections.abc import Sequence
from functools import partial

import streamlit as st

from inspector.core.scoring.outcome import Outcome
from inspector.core.thread.history import History
from inspector.models import tokens
from inspector.render.comparison import answer_html
from inspector.render.viewer.subject import Subject
from inspector.strategies.catalog import reasons_for
from inspector.ui.shared.fragments import show_html
from inspector.ui.shared.navigation import INSPECT
from inspector.ui.shared.viewer import LOWEST, show_viewer

_MOST_IN_A_ROW = 3


def show_columns(columns: Sequence[Outcome], question: int) -> None:
    for start in range(0, len(columns), _MOST_IN_A_ROW):
        places = st.columns(min(len(columns), _MOST_IN_A_ROW))
        for number, (place, column) in enumerate(zip(places, columns[start:], strict=False), start):
            with place.container(key=f"column{number}", height="stretch", vertical_alignment="distribute"):
                _column(column, question, f"column{number}")


def _column(column: Outcome, question: int, key: str) -> None:
    answer, history = column.answers[question], column.history
    assert history
    show_html(f"{key}.answer", partial(answer_html, column, question, tokens.counter()), (question, history.thread_id))
    if not answer.end:
        return
    with st.container():
        if answer.compared:
            branch = History(history.thread_id, history.ancestry(answer.end), calls=answer.calls)
            needed = frozenset(each.fact.source.id for each in answer.traces if each.fact.source)
            subject = Subject(branch, tokens.counter(), reasons_for, marked=needed)
            options = {"panels": ["sent"], "headline": False, "reply": False}
            show_viewer(f"{key}.input", subject, answer.end.id, reports=False, room_below=LOWEST, **options)
        st.page_link(
            INSPECT, label="Open in Inspect", query_params={"thread": history.thread_id, "checkpoint": answer.end.id}
        )
