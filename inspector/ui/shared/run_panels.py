"""Runs from an experiment or a lesson step, drawn with the viewer."""

from collections.abc import Sequence

import streamlit as st

from inspector.models import tokens
from inspector.render.viewer.subject import Subject
from inspector.strategies.catalog import reasons_for
from inspector.teaching.experiments.scratch import Run
from inspector.ui.shared.notices import notice
from inspector.ui.shared.viewer import LOWEST, show_viewer

ALL_PANELS = ("timeline", "stored", "sent", "summary", "removal")
_MOST_IN_A_ROW = 3


def show_run(
    run: Run,
    panels: Sequence[str],
    key: str,
    *,
    arrow_keys: bool = False,
    headline: bool = True,
    room_below: int = 12,
    is_unfolded: bool = False,
) -> None:
    subject = Subject(run.history, tokens.counter(), reasons_for, marked=run.marked)
    # "Graph step", because lessons and experiments number their own parts too.
    options = {
        "panels": list(panels),
        "arrowKeys": arrow_keys,
        "stepWord": "Graph step",
        "headline": headline,
        "isUnfolded": is_unfolded,
    }
    show_viewer(key, subject, run.selected.id, reports=False, room_below=room_below, **options)


def show_side_by_side(runs: Sequence[Run], panels: Sequence[str], key: str) -> None:
    width = min(len(runs), _MOST_IN_A_ROW)
    for start in range(0, len(runs), width):
        for number, (column, run) in enumerate(zip(st.columns(width), runs[start:], strict=False), start):
            with column:
                notice("\n".join(filter(None, [run.title, run.note, run.answer])), f"title {run.status}")
                show_run(run, panels, f"{key}{number}", headline=False, room_below=12 if len(runs) <= width else LOWEST)
