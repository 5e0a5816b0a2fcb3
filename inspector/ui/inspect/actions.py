"""Connects `state.py` to Streamlit: keeps the state in the session and in the address, and runs its operations."""

from collections.abc import Callable
from dataclasses import replace

import streamlit as st

from inspector.core.errors import InspectorError
from inspector.core.thread.history import History
from inspector.models import tokens
from inspector.render.viewer.subject import Subject
from inspector.strategies.catalog import reasons_for
from inspector.threads.conversation import Conversation
from inspector.threads.judgements import saved_judge
from inspector.threads.operations import Operation
from inspector.ui.inspect import state as states
from inspector.ui.inspect.state import Decision, InspectState
from inspector.ui.shared import jobs
from inspector.ui.shared.navigation import new_address
from inspector.ui.shared.viewer import take_pick

VIEWER = "inspect_viewer"
_WAIT = 0.9  # seconds before a job's progress is shown
# One stand-in turn is slow only when the server is busy. Drawing its progress would make the server busier.
_TURN_WAIT = 8


def save(state: InspectState) -> InspectState:
    st.session_state["inspect"] = state
    return state


def go_to(thread_id: str, step_id: str = "") -> None:
    enter(InspectState(thread_id, step_id))


def enter(state: InspectState) -> None:
    """The address follows when the thread is drawn, so that Back needs one press."""
    save(state)
    st.session_state["inspect.arriving"] = True


def follow_address() -> InspectState | None:
    """The state, after any change of the address by a link, a reload or Back. None if the address names no thread."""
    if (address := new_address()) is not None:
        st.session_state.pop("inspect", None)
        if "thread" in address or "view" in address:
            go_to(address.get("thread", ""), address.get("checkpoint", ""))
    return st.session_state.get("inspect")


def current(history: History) -> InspectState:
    """The state with the step that is on screen now."""
    state: InspectState = st.session_state["inspect"]
    if history.checkpoints and st.session_state.pop("inspect.arriving", False):
        state = states.arrive(state, history, state.selected)
    if picked := take_pick(VIEWER):
        state = states.select(state, history, picked)
    return save(state)


def apply(conversation: Conversation, label: str, outcome: Decision) -> None:
    """Keeps the new state, runs its operations and redraws the page."""
    _begin(conversation, label, outcome, _WAIT)
    st.rerun()


def keep_message() -> None:
    """The chat box's callback. The page sends the message before it draws, so a turn is drawn once."""
    st.session_state["inspect.message"] = st.session_state["chat"]


def take_message() -> str:
    """Until it is sent, the message is a draft, so a failure puts it back in the chat box."""
    text: str = st.session_state.pop("inspect.message", "")
    if text:
        save(replace(st.session_state["inspect"], draft=text))
    return text


def send(conversation: Conversation, text: str) -> None:
    job, history = settle(conversation), conversation.history
    state = current(history)
    if job:
        save(replace(state, draft=text, notice=states.STILL_RUNNING))
    else:
        state = states.on_top_level(replace(state, draft=""), history)
        _begin(conversation, "Answering", states.ask(state, history, text), _TURN_WAIT)


def start(
    conversation: Conversation, label: str, work: Callable[[Conversation, jobs.Job], None], wait: float = _WAIT
) -> None:
    def run(job: jobs.Job) -> None:
        before = conversation.history
        try:
            work(replace(conversation, on_text=job.stream, model=job.stoppable(conversation.model)), job)
        finally:
            job.has_saved = conversation.history is not before

    is_slow = conversation.model.is_real or not conversation.strategy
    try:
        job = jobs.start(conversation.workspace.owner, conversation.thread.id, label, run, 0.2 if is_slow else wait)
        st.session_state["inspect.job"] = (conversation.thread.id, job)
    except InspectorError as error:
        save(states.finished(st.session_state["inspect"], conversation.history, str(error), is_saved=False))


def settle(conversation: Conversation) -> jobs.Job | None:
    """Takes in the result of a job that has finished. Gives the job that is still running, if there is one."""
    thread_id = conversation.thread.id
    if running := jobs.running(conversation.workspace.owner, thread_id):  # perhaps from before a reload
        st.session_state["inspect.job"] = (thread_id, running)
        return running
    owner_id, job = st.session_state.get("inspect.job", ("", None))
    if job and owner_id == thread_id:
        del st.session_state["inspect.job"]
        history = conversation.history
        save(states.finished(current(history), history, str(job.error or ""), is_saved=job.has_saved))
    return None


def change_settings(conversation: Conversation, **changes: object) -> Conversation:
    workspace = conversation.workspace
    for value in changes.values():
        workspace.limits.check_length(str(value))
    thread = workspace.find(conversation.thread.id) or conversation.thread  # another tab may have changed others
    return replace(conversation, thread=workspace.update(thread, settings=thread.settings.changed(**changes)))


def _begin(conversation: Conversation, label: str, outcome: Decision, wait: float) -> None:
    state, operations = outcome
    save(state)
    if operations:
        start(conversation, label, lambda running, job: _perform(running, list(operations), job), wait)


def _perform(conversation: Conversation, operations: list[Operation], job: jobs.Job) -> None:
    for operation in operations:
        conversation.perform(operation, job.progress)


def subject_of(conversation: Conversation, history: History) -> Subject:
    """What the viewer shows of this thread, on the page and in a saved file."""
    thread, state = conversation.thread, st.session_state["inspect"]
    judge, counter = saved_judge(conversation.workspace), tokens.counter(thread.counter)
    return Subject(history, counter, reasons_for, thread.scenario.questions, followed=state.followed, judge=judge)
