"""Opening a thread on the Inspect page: a scenario, an empty thread, the user's graph, or a sibling."""

from collections.abc import Callable, Sequence

import streamlit as st

from inspector.core.setup.scenario import Scenario
from inspector.core.setup.settings import Settings, settings_for
from inspector.core.thread.history import History
from inspector.core.thread.prompt import STAND_IN
from inspector.core.thread.records import Checkpoint
from inspector.core.thread.turns import Turn, opening_turns, user_turns
from inspector.graphs.tools import tools_named
from inspector.models.choice import ModelChoice
from inspector.threads import hosting
from inspector.threads.cache_keys import chat_key
from inspector.threads.conversation import Conversation
from inspector.threads.operations import PlayWaiting
from inspector.threads.playback import calls_needed, existing_sibling, start_sibling
from inspector.threads.workspace import Workspace
from inspector.ui.inspect import actions
from inspector.ui.inspect.state import shown, switched
from inspector.ui.shared.notices import explained, notice
from inspector.ui.shared.widgets import literal


def open_scenario(
    workspace: Workspace,
    scenario: Scenario,
    strategy: str,
    model: ModelChoice,
    *,
    afresh: bool = False,
    untouched: bool = False,
) -> None:
    """It reopens the thread that this scenario has. With `untouched`, only if the user has changed nothing in it."""
    key, settings, turns = (
        chat_key(scenario, strategy, model),
        settings_for(scenario, strategy),
        opening_turns(scenario),
    )
    thread = None if afresh else workspace.find_by_key(key)
    if thread and untouched:
        thread = existing_sibling(workspace, thread, settings, turns, model, untouched=True)
    if thread:
        actions.go_to(workspace.update(thread).id)
        return
    tools_named(scenario.tools)

    def begin() -> None:
        conversation = Conversation(workspace, workspace.create(scenario, settings, cache_key=key), model)
        actions.go_to(conversation.thread.id)
        actions.start(conversation, "Playing turns", lambda running, job: running.play(turns, job.progress), wait=2)

    _after_confirming(scenario, settings, turns, model, begin)


def open_own_graph(workspace: Workspace) -> None:
    name = hosting.launch.graph
    actions.go_to(workspace.create(Scenario(), Settings(name), "graph").id)


def offer_real_run(conversation: Conversation, history: History) -> None:
    """After a real model is chosen, the thread on screen still has the stand-in's replies."""
    model, thread = conversation.model, conversation.thread
    is_by_stand_in = bool(history.calls) and all(call.model == STAND_IN for call in history.calls)
    if not (model.is_real and is_by_stand_in and conversation.strategy and conversation.workspace.find(thread.id)):
        return
    calls = calls_needed(thread.scenario, thread.settings, user_turns(history, _tip(history)))
    notice("These replies are the stand-in's.", "info")
    if st.button(f"Run it again with {literal(model.name)}: {calls}"):
        switch_strategy(conversation, thread.settings.strategy, is_confirmed=True)
        st.rerun()


def switch_strategy(conversation: Conversation, name: str, *, is_confirmed: bool = False) -> None:
    workspace, thread, history = conversation.workspace, conversation.thread, conversation.history
    settings = thread.settings.changed(strategy=name)
    if not history.checkpoints:
        workspace.update(thread, settings=settings)
        return
    state, tip = actions.current(history), _tip(history)
    turns = user_turns(history, tip)

    def go_to(sibling_id: str) -> None:
        actions.enter(switched(state, history, sibling_id, len(conversation.waiting_turns())))

    def begin() -> None:
        sibling = start_sibling(conversation, tip, settings)
        go_to(sibling.thread.id)
        actions.start(
            sibling, "Playing turns", lambda running, job: running.perform(PlayWaiting(), job.progress), wait=2
        )

    if existing := existing_sibling(workspace, thread, settings, turns, conversation.model):
        go_to(workspace.update(existing, settings=settings).id)  # also those that this strategy does not read
    elif is_confirmed:
        begin()
    else:
        _after_confirming(thread.scenario, settings, turns, conversation.model, begin)


def _tip(history: History) -> Checkpoint:
    return history.tip(history.top(shown(actions.current(history), history)))


def _after_confirming(
    scenario: Scenario, settings: Settings, turns: Sequence[Turn], model: ModelChoice, begin: Callable[[], None]
) -> None:
    """The stand-in starts at once. A real model waits for a yes."""
    if model.is_real and turns:
        calls = f"This makes {calls_needed(scenario, settings, turns)} to {model.name}."
        st.session_state["confirm"] = (f"The conversation is played from its start, in a new thread. {calls}", begin)
    else:
        begin()


@st.dialog("Call the model?")
def confirm_dialog(question: str, begin: Callable[[], None]) -> None:
    st.text(question)
    if st.button("Make the calls", type="primary"):
        with explained():
            begin()
            st.rerun()
