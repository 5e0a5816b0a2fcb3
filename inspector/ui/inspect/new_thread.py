"""Opening a thread on the Inspect page: a scenario, an empty thread, the user's graph, or a sibling."""

from collections.abc import Callable, Sequence

import streamlit as st

from inspector.core.setup.scenario import Scenario
from inspector.core.setup.settings import Settings, settings_for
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
from inspector.ui.shared.notices import explained


def open_scenario(
    workspace: Workspace, scenario: Scenario, strategy: str, model: ModelChoice, *, afresh: bool = False
) -> None:
    key, settings, turns = (
        chat_key(scenario, strategy, model),
        settings_for(scenario, strategy),
        opening_turns(scenario),
    )
    if not afresh and (thread := workspace.find_by_key(key)):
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


def switch_strategy(conversation: Conversation, name: str) -> None:
    workspace, thread, history = conversation.workspace, conversation.thread, conversation.history
    settings = thread.settings.changed(strategy=name)
    if not history.checkpoints:
        workspace.update(thread, settings=settings)
        return
    state = actions.current(history)
    tip = history.tip(shown(state, history))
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
    else:
        _after_confirming(thread.scenario, settings, turns, conversation.model, begin)


def _after_confirming(
    scenario: Scenario, settings: Settings, turns: Sequence[Turn], model: ModelChoice, begin: Callable[[], None]
) -> None:
    """The stand-in starts at once. A real model waits for a yes."""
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
