"""Which step a group of panels shows."""

from contextlib import suppress

import streamlit as st

from inspector.core.history import History
from inspector.core.records import Checkpoint
from inspector.stores.thread_reader import ThreadReader
from inspector.ui.shared.widgets import Event, View, notice


def steer(view: View, history: History, default: Checkpoint, *, in_url: bool = False) -> tuple[Checkpoint, Event]:
    """Applies the last click. Gives the selected step, and the click again if it was not about moving."""
    event = view.take()
    wanted = st.query_params.get("checkpoint", "") if in_url else view.selected
    if event.action == "select":
        wanted = view.chosen = event.value
    elif event.action == "jump":
        with suppress(ValueError):
            wanted = view.chosen = history.at_step(int(event.value), history.get(wanted) or default).id
    selected = history.get(wanted) or default
    with st.container():
        if wanted and selected.id != wanted and in_url:
            notice("The checkpoint in that link is not in this thread, so this is its newest turn.", "warning")
    if selected.id != view.selected:
        view.selected, view.earlier, view.call, view.pages, view.whole = selected.id, "", -1, {}, set()
    if event.action == "earlier":
        view.earlier = event.value
    elif event.action == "call" and event.value.isdecimal():
        view.call = int(event.value)
    if in_url and st.query_params.get("checkpoint") != selected.id:
        st.query_params["checkpoint"] = selected.id
    return selected, event


def read_with_progress(reader: ThreadReader, *, may_be_empty: bool = False) -> History:
    bar = st.empty()

    def report(done: int, total: int) -> None:
        bar.progress(min(done / total, 1), f"Reading checkpoints: {done:,} of {total:,}")

    history = reader.read(report, may_be_empty=may_be_empty)
    bar.empty()
    return history
