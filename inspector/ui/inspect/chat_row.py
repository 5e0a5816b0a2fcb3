"""The row under the viewer, where a thread continues: ask, stop, retry, reword or drop, and the budget."""

from dataclasses import replace

import streamlit as st

from inspector.core.scoring.answers import failure
from inspector.core.thread.history import History
from inspector.core.thread.records import Checkpoint
from inspector.core.thread.turns import next_question, open_question
from inspector.core.words import counted, shortened
from inspector.models import tokens
from inspector.threads.conversation import Conversation
from inspector.threads.operations import PlayWaiting
from inspector.ui.inspect import actions
from inspector.ui.inspect import state as states
from inspector.ui.inspect.own_graph import interrupt_dialog
from inspector.ui.inspect.settings import setting_widget
from inspector.ui.inspect.state import InspectState
from inspector.ui.shared import jobs
from inspector.ui.shared.navigation import asset
from inspector.ui.shared.notices import notice
from inspector.ui.shared.widgets import literal


def chat_row(conversation: Conversation, history: History, state: InspectState, job: jobs.Job | None) -> None:
    if conversation.missing_code:
        notice(f"To continue this thread, start the app with {conversation.missing_code}.", "info")
        return
    state = states.on_top_level(state, history)
    step = states.shown(state, history) if history.checkpoints else None
    end = states.end_of_turn(state, history) if step else None
    with st.container(key="ask", horizontal=True, vertical_alignment="center"):
        # The buttons have a container of their own, so that the chat box keeps its place, its text and its focus.
        with st.container(horizontal=True, vertical_alignment="center", width="stretch" if job else "content"):
            if job:
                asked = open_question(history.latest) if history.checkpoints else None
                jobs.watch(job, state.sending or (asked.text if asked else "") if history.checkpoints else None)
            elif end and history.is_stuck(end) and not end.metadata.get("compared"):
                _unfinished(conversation, history, state, end)
            else:
                _ways_to_continue(conversation, history, state, step, end)
        if state.draft:
            actions.save(replace(state, draft=""))
        hint = (
            f"New branch after step {history.label(end)}"
            if end and history.children(end) and not job
            else "Ask something"
        )
        st.chat_input(hint, key="chat", on_submit=actions.keep_message)
        _budget(conversation, history)
    # Only the browser knows what is in the chat box, so it is the one to add a draft to that.
    draft = st.components.v2.component("draft", js=asset("draft.js"))
    draft(key="draft", data={"text": state.draft})


def _unfinished(conversation: Conversation, history: History, state: InspectState, end: Checkpoint) -> None:
    if history.interrupts(end) and _paused(conversation, history, state, end):
        return
    label = "Retry" if failure(history, end) else "Resume"
    if st.button(label, type="primary", help=f"Runs {literal(', '.join(dict.fromkeys(end.next)))}"):
        actions.apply(conversation, "Resuming", states.retry(state, history))
    if open_question(end):
        for words, reword in (("Reword the question", True), ("Drop it", False)):
            if st.button(words):
                actions.apply(conversation, "Removing", states.drop_question(state, history, reword=reword))


def _paused(conversation: Conversation, history: History, state: InspectState, end: Checkpoint) -> bool:
    """Offers to answer the interrupts. False if Retry should be offered as well."""
    if failure(history, end):  # LangGraph keeps the answer that failed, and would use it again on this branch
        if st.button("Answer again", type="primary"):
            actions.apply(conversation, "Resuming", states.run_again(replace(state, selected=end.id), history))
        return False
    pending = conversation.pending_interrupts(end)
    if pending and st.button(f"Answer {counted(len(pending), 'interrupt')}…", type="primary"):
        interrupt_dialog(
            pending, lambda answers: actions.apply(conversation, "Resuming", states.retry(state, history, answers))
        )
    return bool(pending)


def _ways_to_continue(
    conversation: Conversation, history: History, state: InspectState, step: Checkpoint | None, end: Checkpoint | None
) -> None:
    if step and step.next and state.is_picked:
        about = f"Runs {literal(', '.join(dict.fromkeys(step.next)))} again, on a new branch"
        if st.button("Run again from here", help=about):
            actions.apply(conversation, "Resuming", states.run_again(state, history))
    if step and conversation.strategy and states.later_edits(state, history):
        about = "Repeats the last question on a new branch"
        if st.button("Ask again with this edit", help=about):
            actions.apply(conversation, "Asking again", states.ask_with_edits(state, history))
    if waiting := conversation.waiting_turns():
        if st.button(f"Play {counted(len(waiting), 'waiting turn')}", type="primary"):
            actions.apply(conversation, "Playing turns", (state, [PlayWaiting()]))
    elif question := next_question(conversation.thread.scenario, history, end):
        label = f"Ask: {literal(shortened(question.text, 50))}"
        if st.button(label, type="primary"):
            actions.send(conversation, question.text)
            st.rerun()


def _budget(conversation: Conversation, history: History) -> None:
    thread, strategy = conversation.thread, conversation.strategy
    if not (setting := next((each for each in strategy.settings if each.is_tokens), None) if strategy else None):
        return
    stored = tokens.counter(thread.counter)(history.latest.messages) if history.checkpoints else 0
    top = max(stored + 50 - stored % 50, thread.settings.number(setting), 100)
    name = setting.label.partition(":")[0]
    st.markdown(name, width="content")
    saved = setting_widget(conversation, setting.name, thread.settings.number(setting), "slider")
    st.slider(name, 0, top, label_visibility="collapsed", width=220, **saved)
