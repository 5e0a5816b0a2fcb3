"""The Threads menu of the Inspect page: open, name, start, download, delete and share."""

import secrets
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import streamlit as st

from inspector.core.setup.scenario import Scenario
from inspector.core.setup.settings import settings_for
from inspector.core.thread.turns import as_scenario
from inspector.core.words import shortened
from inspector.scenarios.catalog import builtin
from inspector.scenarios.scenario_file import DEFAULT_SUMMARY_RULES, DEFAULT_SYSTEM, scenario_file
from inspector.strategies.trim import BUDGET
from inspector.threads import hosting
from inspector.threads.conversation import Conversation
from inspector.threads.workspace import UNTITLED, SavedThread, Workspace
from inspector.ui.inspect import actions
from inspector.ui.inspect.erasing import thread_label
from inspector.ui.inspect.new_thread import open_own_graph, open_scenario
from inspector.ui.inspect.state import shown
from inspector.ui.shared.navigation import asset
from inspector.ui.shared.notices import flash_errors
from inspector.ui.shared.viewer import save_button
from inspector.ui.shared.widgets import saved_widget


def threads_menu(conversation: Conversation, strategy: str, *, can_share: bool) -> None:
    workspace, thread, history = conversation.workspace, conversation.thread, conversation.history
    saved = {each.id: each for each in workspace.kept_threads()}
    opened = saved_widget("thread", thread.id, lambda key: actions.go_to(workspace.update(saved[str(key)]).id))
    st.selectbox("Open a thread", list(saved), format_func=lambda key: thread_label(saved[key]), **opened)
    renamed = saved_widget(
        "title", thread.title, lambda text: workspace.update(thread, title=shortened(str(text), 80) or UNTITLED)
    )
    with st.container(key="saved_fields"):
        st.text_input("Name", max_chars=80, **renamed)
    blank = Scenario(system=DEFAULT_SYSTEM, summary_rules=DEFAULT_SUMMARY_RULES)
    settings = thread.settings if conversation.strategy else settings_for(blank, strategy)
    with st.container(horizontal=True):
        st.button("New empty thread", **_closing(lambda: actions.go_to(workspace.create(blank, settings).id)))
        if same := next((s for s in builtin().values() if replace(s, messages=()) == thread.scenario), None):
            again = _closing(lambda: open_scenario(workspace, same, strategy, conversation.model, afresh=True))
            st.button("Start this scenario again", **again)
        if hosting.launch.graph:
            st.button("New thread on your graph", **_closing(lambda: open_own_graph(workspace)))
    state = actions.current(history)
    with st.container(horizontal=True):
        if history.checkpoints:
            save_button(
                actions.subject_of(conversation, history),
                thread.title,
                lambda: state.selected,
            )
            file = scenario_file(as_scenario(history, shown(state, history), _scenario_now(thread)))
            about = "This branch's whole conversation, removed messages included."
            st.download_button("Download as a scenario", file, "scenario.json", help=about, on_click="ignore")
        st.button("Delete…", **_closing(lambda: st.session_state.update(dialog="delete")))
    if can_share:
        _sharing(workspace, thread, state.selected)


def _closing(work: Callable[[], object]) -> dict[str, Any]:
    """Arguments for a button that closes the menu."""

    def on_click() -> None:
        st.session_state["threads_menu"] = False
        with flash_errors():
            work()

    return {"on_click": on_click}


def _scenario_now(thread: SavedThread) -> Scenario:
    now = thread.settings
    return replace(
        thread.scenario,
        title=thread.title,
        system=now.system,
        summary_rules=now.summary_rules,
        budget=now.number(BUDGET),
    )


def _sharing(workspace: Workspace, thread: SavedThread, step_id: str) -> None:
    if copying := st.button("Copy link: read-only"):
        thread = workspace.update(thread, share=thread.share or secrets.token_urlsafe(16))
    if thread.share:
        link = f"{st.context.url}?view={thread.share}&checkpoint={step_id}"
        st.caption("Anyone with this link can read this one thread. The box has a copy button too.")
        st.code(link, None, wrap_lines=True)
        if st.button("Stop sharing"):
            workspace.update(thread, share="")
            st.rerun()
        if copying:
            st.components.v2.component("copy", js=asset("copy.js"))(data={"text": link})
