"""The row under Inspect's panels, where a thread goes on: ask, resume or retry, and the budget."""

import streamlit as st

from inspector.core.comparison import failure
from inspector.core.history import History
from inspector.core.records import Checkpoint
from inspector.core.turns import next_question
from inspector.core.words import shortened
from inspector.models import tokens
from inspector.threads.conversation import Conversation
from inspector.ui.inspect import actions, toolbar
from inspector.ui.shared import jobs
from inspector.ui.shared.widgets import flash, literal, notice


def chat_row(
    conversation: Conversation, history: History, selected: Checkpoint | None, job: jobs.Job | None, read_only: bool
) -> None:
    with st.container(key="ask", horizontal=True, vertical_alignment="center"):
        can_go_on = False
        if job:
            jobs.watch(job)
        elif read_only:
            st.caption("Copy this thread to your workspace to go on from any step.")
        elif conversation.missing_code:
            notice(f"To go on with this thread, start the app with {conversation.missing_code}.", "info")
        elif selected and selected.namespace:
            st.caption("This step is inside a subgraph. Select a step of the main graph to go on.")
        else:
            can_go_on = True
        if can_go_on and selected and selected.next:
            _resume(conversation, history, selected)
        if not read_only:
            _ask(conversation, history, selected, can_ask=can_go_on and not (selected and selected.next))
        if can_go_on:
            _budget(conversation, history)


def _resume(conversation: Conversation, history: History, at: Checkpoint) -> None:
    is_tip, nodes = not history.children(at), ", ".join(dict.fromkeys(at.next))
    error = failure(history, at) if is_tip else ""
    paused = is_tip and history.interrupts(at)
    value = st.text_input("Resume with", placeholder="Resume with…", label_visibility="collapsed") if paused else None
    if st.button("Retry" if error else "Resume", type="primary"):
        actions.run(conversation, "Resuming", lambda c: c.resume(at, value))
    if error:
        notice(f"{error} Your message is saved; press Retry.")
    elif is_tip:
        notice(f"The run stopped before {nodes}. Resume goes on from here.", "info")
    else:
        tip = history.tip(at)
        st.button(
            f"Go to the end, step {history.label(tip)}", on_click=st.query_params.update, args=[{"checkpoint": tip.id}]
        )
        st.caption(f"This step is mid-turn. Resume runs {literal(nodes)} again, on a new branch.")


def _ask(conversation: Conversation, history: History, at: Checkpoint | None, *, can_ask: bool) -> None:
    """Where nothing can be asked the box is only hidden, so that it keeps what has been typed."""
    text = None
    question = next_question(conversation.thread.scenario, history, at) if can_ask else None
    if question and st.button(f"Ask: {literal(shortened(question.text, 50))}", type="primary"):
        text = question.text
    if not can_ask and (late := st.session_state.get("chat")):  # sent before the page had caught up
        st.session_state["unsent"] = late
        flash(
            "That message was not sent, since this step is not the end of a turn. It is kept in the chat box.",
            "warning",
        )
        st.rerun()
    if can_ask and (unsent := st.session_state.pop("unsent", "")):
        st.session_state["chat"] = unsent
    forks = at is not None and history.children(at)
    hint = f"Ask from step {history.label(at)}, on a new branch" if at and forks else "Ask something"
    text = st.chat_input(hint, key="chat", disabled=not can_ask) or text
    if text:
        actions.run(conversation, "Answering", lambda c: c.ask(text, at), typed=text)


def _budget(conversation: Conversation, history: History) -> None:
    thread = conversation.thread
    strategy = conversation.strategy
    if not strategy or "budget" not in strategy.uses:
        return
    stored = tokens.counter(thread.counter)(history.latest.messages) if history.checkpoints else 0
    top = max(stored + 50 - stored % 50, thread.settings.budget, 100)
    st.markdown("Budget", width="content")
    st.slider(
        "Budget", 0, top, label_visibility="collapsed", width=240, **toolbar.setting(conversation, "budget", "budget")
    )
