"""What the Inspect screen's controls do to threads."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import streamlit as st

from inspector.core.errors import InspectorError
from inspector.core.history import History
from inspector.core.records import Checkpoint
from inspector.core.scenario import Scenario
from inspector.core.settings import Settings, settings_json
from inspector.core.turns import Turn, turn_opening
from inspector.graphs.tools import tools_named
from inspector.models.choice import ModelChoice
from inspector.threads.conversation import Conversation
from inspector.threads.playback import calls_needed, play
from inspector.threads.workspace import Thread, Workspace
from inspector.ui.shared import jobs
from inspector.ui.shared.widgets import explained, flash


def go_to(thread: Thread | None) -> None:
    st.query_params.from_dict({"thread": thread.id} if thread else {})
    st.session_state.pop("preview", None)


def run(conversation: Conversation, label: str, work: Callable[[Conversation], object], typed: str = "") -> None:
    """Starts a change to the thread and redraws. `typed` goes back into the chat box if it could not be saved."""
    st.session_state["typed"] = typed
    st.session_state.pop("preview", None)
    history = conversation.history
    if history.checkpoints and st.session_state.get("latest_shown", history.latest.id) != history.latest.id:
        flash(
            "Another tab had added to this thread. This change starts from the step shown here, so it may fork.", "info"
        )
    try:
        owner, key = conversation.workspace.owner, conversation.thread.id
        slow = conversation.model.is_real or conversation.thread.kind == "graph"
        jobs.start(owner, key, label, lambda job: work(replace(conversation, on_text=job.stream)), 0.2 if slow else 0.9)
    except InspectorError as error:
        flash(str(error))
        st.session_state["unsent"] = typed
    st.rerun()


def start_thread(
    workspace: Workspace,
    scenario: Scenario,
    settings: Settings,
    turns: Sequence[Turn],
    model: ModelChoice,
    recipe: str = "",
    **given: str,
) -> None:
    """Plays turns on a new thread and opens it: at once with the stand-in, after a confirmation with a real model."""
    tools_named(scenario.tools)

    def begin() -> None:
        thread = workspace.create(scenario, settings, "chat", recipe=recipe, **given)
        go_to(thread)
        conversation = Conversation(workspace, thread, model)
        jobs.start(
            workspace.owner,
            thread.id,
            "Playing turns",
            lambda job: play(replace(conversation, on_text=job.stream), turns, job.progress),
            0.2 if model.is_real else 2,
        )

    if model.is_real and turns:
        st.session_state["confirm"] = (f"This makes {calls_needed(scenario, settings, turns)} to {model.name}.", begin)
    else:
        begin()


@st.dialog("Call the model?")
def confirm_dialog(question: str, begin: Callable[[], None]) -> None:
    st.text(question)
    if st.button("Make the calls", type="primary"):
        with explained():
            begin()
            st.rerun()


def change_settings(conversation: Conversation, **changes: object) -> Conversation:
    workspace = conversation.workspace
    for value in changes.values():
        workspace.check_length(str(value))
    thread = workspace.find(conversation.thread.id) or conversation.thread  # another tab may have changed others
    settings = replace(thread.settings, **changes)  # type: ignore[arg-type]
    return replace(conversation, thread=workspace.update(thread, settings=settings))


def ask_again(conversation: Conversation, history: History, selected: Checkpoint) -> None:
    if opening := turn_opening(history, selected):
        run(conversation, "Asking again", lambda c: c.resume(opening))


def flip_summary(conversation: Conversation, history: History, selected: Checkpoint) -> None:
    """Shows the selected question answered the other way: on the fork that already has it, or on a new one."""
    conversation = change_settings(conversation, send_summary=not conversation.thread.settings.send_summary)
    wanted = settings_json(conversation.thread.settings)
    opening = turn_opening(history, selected)
    if opening and opening.summary:
        starts = {opening.id, *(row.id for row in history.children(opening) if row.source == "fork")}
        for call in history.calls:
            same = call.checkpoint_id in starts and call.settings == wanted and call.model == conversation.model.name
            if same and (result := history.result_of(call)):
                st.query_params["checkpoint"] = result.id
                st.rerun()
        if not conversation.model.is_real:
            ask_again(conversation, history, selected)
        flash("The switch applies from the next call on. To see its effect on this question, press Ask again.", "info")
    else:
        flash("This step's question was asked before any summary existed. The switch applies to later calls.", "info")
    st.rerun()
