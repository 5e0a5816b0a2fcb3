"""The dialogs that erase threads for good."""

from collections.abc import Sequence

import streamlit as st

from inspector.core.thread.records import Message
from inspector.core.thread.removals import name_steps
from inspector.core.words import counted, shortened
from inspector.stores.search import in_file_bytes
from inspector.strategies.catalog import strategy_label
from inspector.threads.erasure import Copies, copies_of, erase, searchable_texts, start_of
from inspector.threads.workspace import SavedThread, Workspace
from inspector.ui.inspect import actions
from inspector.ui.shared import jobs
from inspector.ui.shared.fragments import show_table
from inspector.ui.shared.notices import explained, flash, notice

_STOP_SECONDS = 5


def thread_label(thread: SavedThread) -> str:
    made_by = "" if thread.kind in ("chat", "graph") else f" · {thread.kind}"
    return f"{thread.title} · {strategy_label(thread.settings.strategy)}{made_by} · {thread.id[:6]}"


@st.dialog("Is it really gone?", width="large")
def gone_dialog(workspace: Workspace, thread: SavedThread, versions: Sequence[Message]) -> None:
    texts = list(dict.fromkeys(text for message in versions for text in searchable_texts(message)))
    searched = ", ".join(f"“{shortened(text, 200)}”" for text in texts)
    if not texts:
        notice(
            "This message is empty, so there is no text to look for. Threads has a way to delete the thread.", "info"
        )
        return
    with explained():
        with st.spinner("Searching your threads…"):
            found = copies_of(workspace, *texts)
        notice(f"Searched for {searched}. The text is still in {counted(len(found), 'thread')}.", "warning")
        found.sort(key=lambda copies: copies.thread.id != thread.id)
        rows = [_places(workspace, thread, copies) for copies in found]
        show_table("gone_places", ["Thread", "Checkpoints", "Summary", "Other places"], rows)
        st.caption(
            "An input checkpoint holds the text too, before it joins the messages. "
            "Erasing a lesson thread resets its step. Uploads on Compare that hold the text are erased too."
        )
        labels = {thread_label(copies.thread): copies.thread.id for copies in found}
        # Other threads may only happen to hold the same words, so erasing them takes a choice.
        kin = [thread_label(copies.thread) for copies in found if copies.thread.family == thread.family]
        with st.form("erase", border=False):
            chosen = st.multiselect("Threads to erase", list(labels), kin)
            sure = st.checkbox("Erase these whole threads for good. This cannot be undone.")
            if not st.form_submit_button("Erase", type="primary"):
                return
        if not (sure and chosen):
            notice("Nothing was erased. Choose the threads and tick the box first.", "warning")
            return
        left = erase(workspace, [labels[label] for label in chosen], texts)
        if not left and not workspace.owner:  # on a shared server, a scan would tell of other visitors' text
            left = _bytes_verdict(workspace, texts)
        _leave(workspace, thread, f"Erased {counted(len(chosen), 'thread')}. {left}")


def _bytes_verdict(workspace: Workspace, texts: list[str]) -> str:
    """Names each text, so that it claims nothing about one that was not searched."""
    if not (path := workspace.backend.store.db.path):
        return ""
    verdicts = []
    for text in texts:
        whole, start = in_file_bytes([path], text), in_file_bytes([path], start_of(text))
        if whole == "yes":
            told = f"“{shortened(text, 60)}” is still"
        elif start == "yes":
            told = f"Its start, “{start_of(text)}”, is still"
        elif "maybe" in (whole, start):
            told = f"A part of “{shortened(text, 60)}” may still be"
        else:
            told = f"“{shortened(text, 60)}” is not"
        verdicts.append(f"{told} in the bytes of the database file or its WAL.")
    return " ".join(verdicts)


@st.dialog("Delete this thread?")
def delete_dialog(workspace: Workspace, thread: SavedThread) -> None:
    st.text(f"{thread_label(thread)}\nIts checkpoints and call records are erased. This cannot be undone.")
    if st.button("Delete for good", type="primary"):
        if job := jobs.running(workspace.owner, thread.id):
            job.stop.set()
            job.done.wait(_STOP_SECONDS)
        with explained():
            _leave(workspace, thread, f"Deleted the thread. {erase(workspace, [thread.id])}")


def _leave(workspace: Workspace, thread: SavedThread, message: str) -> None:
    flash(message, "info")
    if not workspace.find(thread.id):
        # An empty page, not the demo: playing it again would put erased words straight back in the file.
        actions.go_to("none")
    st.rerun()


def _places(workspace: Workspace, thread: SavedThread, copies: Copies) -> list[str]:
    history = workspace.backend.history(copies.thread.id)
    rows = [[row for key in ids if (row := history.get(key))] for ids in (copies.checkpoint_ids, copies.summary_ids)]
    this, kin = copies.thread.id == thread.id, copies.thread.family == thread.family
    return [
        thread_label(copies.thread) + (" (this one)" if this else " (sibling)" if kin else ""),
        *(name_steps(history, steps) if steps else "–" for steps in rows),
        ", ".join(counted(number, place) for place, number in copies.places.items()) or "–",
    ]
