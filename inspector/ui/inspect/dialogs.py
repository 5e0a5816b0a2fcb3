"""The dialogs that change a thread's state by hand."""

from collections.abc import Callable, Sequence
from uuid import uuid4

import streamlit as st

from inspector.core.thread.history import History
from inspector.core.thread.records import Checkpoint, Message
from inspector.core.thread.removals import all_but_last
from inspector.core.thread.tool_pairs import split_by_removal
from inspector.core.words import counted, name_numbers, shortened
from inspector.ui.shared.notices import explained, notice


@st.dialog("Remove messages from the latest state", width="medium")
def remove_dialog(history: History, latest: Checkpoint, remove: Callable[[list[str]], None]) -> None:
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

    st.caption(
        f"Step {history.label(latest)} has {len(messages):,}, and {len(messages) - len(ids):,} will be left. "
        "Earlier checkpoints keep them all."
    )
    for name, kept in (("Removed", False), ("Kept", True)):
        numbers = [history.numbers[message.id] for message in messages if (message.id not in ids) == kept]
        notice(f"{name}: {name_numbers(numbers) or 'none'}", "info" if kept else "error")
    if st.button(f"Remove {counted(len(ids), 'message')} with update_state", type="primary", disabled=not ids):
        remove(list(ids))


def edit_dialog(label: str, before: str, check: Callable[[str], None], save: Callable[[str], None]) -> None:
    """Each opening has a key of its own, because a form keeps what was typed into it."""
    _edit_dialog(uuid4().hex, label, before, check, save)


@st.dialog("Edit at this step", width="medium")
def _edit_dialog(key: str, label: str, before: str, check: Callable[[str], None], save: Callable[[str], None]) -> None:
    with st.form(f"edit.{key}", border=False):
        text = st.text_area(label, before, height=180, key=f"edited.{key}")
        st.caption("update_state writes a new checkpoint. From an earlier step it forks, and the old branch stays.")
        is_saved = st.form_submit_button("Save with update_state", type="primary")
    if is_saved:
        with explained():
            check(text)  # here, where a refusal keeps what was typed
            save(text)
