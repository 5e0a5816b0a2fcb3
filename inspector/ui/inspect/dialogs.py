"""The dialogs that change a thread's state by hand, or erase it."""

from collections.abc import Sequence

import streamlit as st

from inspector.core.history import History
from inspector.core.pairs import split_by_removal
from inspector.core.records import Checkpoint, Message
from inspector.core.removals import all_but_last, name_steps
from inspector.core.stored_vs_sent import Status
from inspector.core.words import counted, shortened
from inspector.models import tokens
from inspector.render.html import render, table_html
from inspector.render.panels import Board
from inspector.stores.search import in_file_bytes
from inspector.threads.conversation import Conversation
from inspector.threads.erasure import Copies, copies_of, erase, searchable_texts, versions_of
from inspector.threads.workspace import Thread, Workspace
from inspector.ui.inspect import actions
from inspector.ui.shared.widgets import explained, flash, notice, show, view_of


def thread_label(thread: Thread) -> str:
    made_by = "" if thread.kind in ("chat", "graph") else f" · {thread.kind}"
    return f"{thread.title} · {thread.settings.strategy}{made_by} · {thread.id[:6]}"


@st.dialog("Remove messages from the latest state", width="medium")
def remove_dialog(conversation: Conversation, history: History, latest: Checkpoint) -> None:
    messages = latest.messages
    how = st.radio("Remove", ["All but the last N", "Chosen messages", "All"], horizontal=True)
    chosen: Sequence[Message] = messages
    if how == "All but the last N":
        chosen = all_but_last(messages, st.number_input("N", 0, len(messages), min(2, len(messages) - 1)))
    elif how == "Chosen messages":
        labels = {f"#{history.numbers[m.id]} {m.role}: {shortened(m.shown, 60)}": m for m in messages}
        chosen = [labels[label] for label in st.multiselect("Messages", list(labels))]
    ids = {message.id for message in chosen}
    for pair in split_by_removal(messages, ids)[:3]:
        number = history.numbers[pair.message.id]
        notice(
            f"This splits a tool call from its result: at #{number}, {pair.refusal}. Providers refuse that.", "warning"
        )
    view = view_of("remove", (latest.id, frozenset(ids)))
    view.take()
    board = Board(history, latest, tokens.counter(conversation.thread.counter))
    page = view.paging.page("preview", messages, 0)
    cards = [board.card(message, Status.REMOVED if message.id in ids else Status.STORED) for message in page.items]
    st.caption(
        f"Preview: {len(messages):,} now, {len(messages) - len(ids):,} after. Earlier checkpoints keep them all."
    )
    show(render("cards", cards=cards, page=page, paging=view.paging), "remove_preview", view)
    if st.button(f"Remove {counted(len(ids), 'message')} with update_state", type="primary", disabled=not ids):
        actions.run(conversation, "Removing", lambda c: c.remove(latest, list(ids)))


@st.dialog("Edit at this step", width="medium")
def edit_dialog(conversation: Conversation, at: Checkpoint, message: Message | None) -> None:
    """Without a message, edits the summary."""
    before = message.text if message else at.summary.text if at.summary else ""
    with st.form("edit", border=False):
        text = st.text_area("Message" if message else "Summary", before, height=180)
        st.caption("update_state writes a new checkpoint. From an earlier step it forks, and the old branch stays.")
        saved = st.form_submit_button("Save with update_state", type="primary")
    if saved:
        with explained():
            conversation.workspace.check_length(text)  # here, where a refusal keeps what was typed
            if message:
                actions.run(conversation, "Editing", lambda c: c.edit_message(at, message, text))
            else:
                actions.run(conversation, "Editing", lambda c: c.edit_summary(at, text))


@st.dialog("Is it really gone?", width="large")
def gone_dialog(conversation: Conversation, message_id: str) -> None:
    workspace, versions = conversation.workspace, versions_of(conversation.history, message_id)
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
        found.sort(key=lambda copies: copies.thread.id != conversation.thread.id)
        rows = [_places(conversation, copies) for copies in found]
        view = view_of("gone", message_id)
        view.take()
        show(table_html(["Thread", "Checkpoints", "Summary", "Other places"], rows, view.paging), "gone_places", view)
        st.caption(
            "An input checkpoint holds the text too, before it joins the messages. "
            "Erasing a lesson thread resets its step."
        )
        labels = {thread_label(copies.thread): copies.thread.id for copies in found}
        # Other threads may only happen to hold the same words, so erasing them takes a choice.
        kin = [thread_label(copies.thread) for copies in found if copies.thread.family == conversation.thread.family]
        with st.form("erase", border=False):
            chosen = st.multiselect("Threads to erase", list(labels), kin)
            sure = st.checkbox("Erase these whole threads for good. This cannot be undone.")
            if not st.form_submit_button("Erase", type="primary"):
                return
        if not (sure and chosen):
            notice("Nothing was erased. Choose the threads and tick the box first.", "warning")
            return
        left = erase(workspace, [labels[label] for label in chosen])
        if not left and not workspace.owner:  # on a shared server, a scan would tell of other visitors' text
            left = _bytes_verdict(workspace, texts)
        _leave(conversation, f"Erased {counted(len(chosen), 'thread')}. {left}")


def _bytes_verdict(workspace: Workspace, texts: list[str]) -> str:
    """Names each text, so that it claims nothing about one that was not searched."""
    verdicts = [(text, in_file_bytes(workspace.backend.store, text)) for text in texts]
    return " ".join(
        f"“{shortened(text, 60)}” is {'still' if found else 'not'} in the bytes of the database file or its WAL."
        for text, found in verdicts
    )


@st.dialog("Delete this thread?")
def delete_dialog(conversation: Conversation) -> None:
    st.text(f"{thread_label(conversation.thread)}\nIts checkpoints and call records are erased. This cannot be undone.")
    if st.button("Delete for good", type="primary"):
        with explained():
            _leave(conversation, f"Deleted the thread. {erase(conversation.workspace, [conversation.thread.id])}")


def _leave(conversation: Conversation, message: str) -> None:
    flash(message, "info")
    if not conversation.workspace.find(conversation.thread.id):
        # An empty page, not the demo: playing it again would put erased words straight back in the file.
        st.query_params.from_dict({"thread": "none"})
    st.rerun()


def _places(conversation: Conversation, copies: Copies) -> list[str]:
    history = conversation.workspace.backend.history(copies.thread.id)
    rows = [[row for key in ids if (row := history.get(key))] for ids in (copies.checkpoint_ids, copies.summary_ids)]
    this, kin = copies.thread.id == conversation.thread.id, copies.thread.family == conversation.thread.family
    return [
        thread_label(copies.thread) + (" (this one)" if this else " (sibling)" if kin else ""),
        *(name_steps(history, steps) if steps else "–" for steps in rows),
        ", ".join(counted(number, place) for place, number in copies.places.items()) or "–",
    ]
