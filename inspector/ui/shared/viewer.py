"""The viewer on a page. It steps in the browser, so the page only learns which step is shown and what was asked for."""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from uuid import uuid4

import streamlit as st

from inspector.core.thread.history import History
from inspector.core.words import file_name
from inspector.render.viewer.page import viewer_html, viewer_script
from inspector.render.viewer.records import viewer_records
from inspector.render.viewer.shapes import records_json
from inspector.render.viewer.subject import Subject
from inspector.stores.source import HistorySource
from inspector.ui.shared.model_menu import current_model
from inspector.ui.shared.navigation import asset

LOWEST = 10_000  # pixels of room below, which gives a viewer its lowest height


@dataclass(frozen=True, slots=True)
class Action:
    """A button that was pressed in the viewer, with the step that was on screen."""

    name: str
    value: str
    step_id: str


def take_pick(key: str) -> str:
    """The step that the user has moved to since this was last asked, if any."""
    picked = (st.session_state.get(key) or {}).get("picked")
    if not isinstance(picked, dict) or picked.get("time") == st.session_state.get(f"{key}.answered"):
        return ""
    st.session_state[f"{key}.answered"] = picked.get("time")
    st.session_state[f"{key}.shown"] = step = str(picked.get("step"))
    return step


def take_action(key: str) -> Action | None:
    action = (st.session_state.get(key) or {}).get("action")
    if not isinstance(action, dict) or action.get("time") == st.session_state.get(f"{key}.acted"):
        return None
    st.session_state[f"{key}.acted"] = action.get("time")
    return Action(*(str(action.get(name)) for name in ("name", "value", "step")))


def show_viewer(
    key: str,
    subject: Subject,
    selected: str,
    *,
    reports: bool = True,
    room_below: int = 12,
    **options: object,
) -> None:
    """With `reports`, each move reruns the page, which calls `take_pick`. The options are listed in types.d.ts."""
    drawn, records, loaded = st.session_state.get(f"{key}.records", (None, "", set()))
    if drawn != subject or selected not in loaded:
        data = viewer_records(subject, selected)
        records, loaded = records_json(data), {selected, *(step.id for step in data.steps if step.rows is not None)}
        st.session_state[f"{key}.records"] = (subject, records, loaded)
    viewer = st.components.v2.component(
        "viewer", html='<div class="si"><div></div></div>', js=_script(), isolate_styles=False
    )
    if selected != st.session_state.get(f"{key}.shown"):  # the page has moved, and not the viewer
        st.session_state[f"{key}.shown"], st.session_state[f"{key}.order"] = selected, uuid4().hex
    page = {
        "selected": selected,
        "order": st.session_state.get(f"{key}.order"),
        "roomBelow": room_below,
    }
    options = {"canLoad": reports, "modelIsNamed": not current_model().is_real, **options}
    options["isPresenting"] = bool(st.session_state.get("presenter"))
    viewer(
        key=key,
        # As text, because Streamlit loads pandas to check whether a nested dict is a table.
        data={"records": records, "reports": reports, "options": json.dumps(options), **page},
        on_picked_change=lambda: None,
        on_action_change=lambda: None,
    )


def save_button(subject: Subject, title: str, selected: Callable[[], str]) -> None:
    """`selected` is asked at the click, since a move in the viewer does not draw this button again."""
    about = "One file that opens offline. It holds the conversation's text, so share it with care."

    def file() -> str:
        return viewer_html(subject, selected(), title=title)

    st.download_button("Save as HTML", file, file_name(title, "html"), help=about, on_click="ignore")


def read_with_progress(source: HistorySource, thread_id: str) -> History:
    bar = st.empty()

    def report(done: int, total: int) -> None:
        bar.progress(min(done / total, 1), f"Reading checkpoints: {done:,} of {total:,}")

    history = source.history(thread_id, report)
    bar.empty()
    return history


@cache
def _script() -> str:
    return viewer_script() + re.sub(r"(?m)^import .*\n", "", asset("host.js"))
