"""The row above the panels: scenario, strategy, settings and threads."""

import secrets
from collections.abc import Callable
from dataclasses import asdict, replace
from typing import Any

import streamlit as st

from inspector.core.costs import EXACT
from inspector.core.scenario import Scenario
from inspector.core.settings import settings_for
from inspector.core.turns import as_scenario, opening_turns, user_turns
from inspector.core.words import shortened
from inspector.models import tokens
from inspector.models.choice import ModelChoice
from inspector.scenarios.catalog import builtin
from inspector.scenarios.scenario_file import DEFAULT_SUMMARY_RULES, DEFAULT_SYSTEM, scenario_file
from inspector.strategies.catalog import STRATEGIES
from inspector.threads import hosting
from inspector.threads.conversation import Conversation
from inspector.threads.playback import existing_sibling
from inspector.threads.workspace import Workspace, recipe_of
from inspector.ui.inspect import actions
from inspector.ui.inspect.dialogs import delete_dialog, thread_label
from inspector.ui.shared.upload_dialog import OWN, upload_dialog
from inspector.ui.shared.visitor import Visitor
from inspector.ui.shared.widgets import asset, explained, flash_errors, literal, notice, picker, saved_widget, view_of

SETTING_LABELS = {
    "budget": "Budget: tokens of earlier history",
    "keep": "Keep: messages",
    "trigger": "Trigger: summarize above this many messages",
    "input_budget": "Input budget: stop a larger call (0 is off)",
}


def toolbar(visitor: Visitor, conversation: Conversation) -> None:
    thread = conversation.thread
    strategy = conversation.strategy
    with st.container(key="toolbar", horizontal=True, vertical_alignment="center"):
        _scenario_picker(visitor, conversation)
        if strategy:
            labels = {name: literal(each.label) for name, each in STRATEGIES.items()}
            picker("Strategy", labels, thread.settings.strategy, lambda name: _switch(conversation, name))
            if (settings := st.popover("Settings", key="settings_menu", on_change="rerun")).open:
                with settings:
                    _settings(conversation)
        if (threads := st.popover("Threads", key="threads_menu", on_change="rerun")).open:
            with threads, explained():
                _threads(visitor, conversation)
    with st.container(key="explanation"):
        about = (
            strategy.explanation.format(**asdict(thread.settings)) if strategy else f"Runs {thread.settings.strategy}."
        )
        rough = tokens.counter(thread.counter).name != EXACT
        st.caption(
            (about if strategy and not strategy.version else literal(about))
            + " **Token counts are rough estimates.**" * rough,
            help=tokens.HOW_TO_GET_EXACT if rough else None,
        )
    if "confirm" in st.session_state:
        actions.confirm_dialog(*st.session_state.pop("confirm"))
    elif (dialog := st.session_state.pop("dialog", None)) == "upload":
        upload_dialog(
            visitor,
            lambda scenario: open_scenario(visitor.workspace, scenario, _strategy(conversation), conversation.model),
        )
    elif dialog == "delete":
        delete_dialog(conversation)


def shared_banner(conversation: Conversation) -> None:
    thread = conversation.thread
    with st.container(horizontal=True, vertical_alignment="center"):
        notice(f"Read-only view of “{thread.title}”, under {thread.settings.strategy}.", "info")
        if st.button("Copy to my workspace", type="primary"):
            checkpoint = st.query_params.get("checkpoint", "")
            actions.go_to(conversation.workspace.copy(thread))
            st.query_params["checkpoint"] = checkpoint
            st.rerun()


def open_scenario(
    workspace: Workspace, scenario: Scenario, strategy: str, model: ModelChoice, *, afresh: bool = False
) -> None:
    recipe = recipe_of("chat", scenario, strategy, model)
    if not afresh and (thread := workspace.find_by_key(recipe)):
        actions.go_to(workspace.update(thread))
    else:
        settings = settings_for(scenario, strategy)
        actions.start_thread(workspace, scenario, settings, opening_turns(scenario), model, recipe)


def open_own_graph(workspace: Workspace) -> None:
    name = hosting.launch.graph
    actions.go_to(workspace.create(Scenario(title=name), settings_for(Scenario(), name), "graph"))


def _strategy(conversation: Conversation) -> str:
    return name if (name := conversation.thread.settings.strategy) in STRATEGIES else "summarize"


def _scenario_picker(visitor: Visitor, conversation: Conversation) -> None:
    scenarios = {scenario.title: scenario for scenario in builtin().values()}
    current = shortened(conversation.thread.scenario.title, 80) or "Empty thread"

    def pick(title: object) -> None:
        if title == OWN:
            st.session_state["dialog"] = "upload"
        elif title in scenarios:
            open_scenario(visitor.workspace, scenarios[str(title)], _strategy(conversation), conversation.model)

    options = list(dict.fromkeys([*scenarios, current, OWN]))
    st.selectbox(
        "Scenario", options, label_visibility="collapsed", width=270, **saved_widget("scenario", current, pick)
    )


def _switch(conversation: Conversation, name: str) -> None:
    workspace, thread, history = conversation.workspace, conversation.thread, conversation.history
    settings = replace(thread.settings, strategy=name)
    if not history.checkpoints:
        workspace.update(thread, settings=settings)
        return
    turns = user_turns(history, history.get(st.query_params.get("checkpoint")) or history.latest)
    if sibling := existing_sibling(workspace, thread, settings, turns, conversation.model):
        actions.go_to(workspace.update(sibling))
    else:
        kin = {"family": thread.family, "title": thread.title, "counter": tokens.counter(thread.counter).name}
        actions.start_thread(workspace, thread.scenario, settings, turns, conversation.model, **kin)


def setting(conversation: Conversation, name: str, key: str = "") -> dict[str, Any]:
    def save(value: object) -> None:
        actions.change_settings(conversation, **{name: value})
        st.session_state["settings_changed"] = True
        if name in ("budget", "keep", "system"):
            st.session_state["preview"] = conversation.thread.id

    return saved_widget(key or f"setting.{name}", getattr(conversation.thread.settings, name), save)


def _settings(conversation: Conversation) -> None:
    strategy = STRATEGIES[conversation.thread.settings.strategy]
    st.caption("These apply from the next call on. Checkpoints already written stay as they are.")
    for name in (*strategy.uses, "input_budget"):
        st.number_input(SETTING_LABELS[name], 0, 10**9, **setting(conversation, name))
    st.text_area("System prompt", **setting(conversation, "system"))
    if strategy.summarizes:
        st.text_area("Summary instructions", **setting(conversation, "summary_rules"))


def _threads(visitor: Visitor, conversation: Conversation) -> None:
    workspace, thread, history = conversation.workspace, conversation.thread, conversation.history
    saved = {each.id: each for each in workspace.threads()}
    opened = saved_widget("thread", thread.id, lambda key: actions.go_to(workspace.update(saved[str(key)])))
    st.selectbox("Open a thread", list(saved), format_func=lambda key: thread_label(saved[key]), **opened)
    renamed = saved_widget(
        "title", thread.title, lambda text: workspace.update(thread, title=shortened(str(text), 80) or "Untitled")
    )
    st.text_input("Name", max_chars=80, **renamed)

    def act(work: Callable[[], object]) -> dict[str, Any]:
        def on_click() -> None:
            st.session_state["threads_menu"] = False
            with flash_errors():
                work()

        return {"on_click": on_click}

    blank = Scenario(system=DEFAULT_SYSTEM, summary_rules=DEFAULT_SUMMARY_RULES)
    settings = settings_for(blank, _strategy(conversation))
    with st.container(horizontal=True):
        st.button(
            "New empty thread", **act(lambda: actions.start_thread(workspace, blank, settings, [], conversation.model))
        )
        if same := next((s for s in builtin().values() if replace(s, messages=()) == thread.scenario), None):
            st.button(
                "Start this scenario again",
                **act(lambda: open_scenario(workspace, same, settings.strategy, conversation.model, afresh=True)),
            )
        if hosting.launch.graph:
            st.button("New thread on your graph", **act(lambda: open_own_graph(workspace)))
    with st.container(horizontal=True):
        if history.checkpoints:
            selected = history.get(view_of("inspect", thread.id).selected) or history.latest
            now = thread.settings
            base = replace(
                thread.scenario,
                title=thread.title,
                system=now.system,
                summary_rules=now.summary_rules,
                budget=now.budget,
            )
            file = scenario_file(as_scenario(history, selected, base))
            about = "This branch's whole conversation, removed messages included."
            st.download_button("Download as a scenario", file, "scenario.json", help=about, on_click="ignore")
        st.button("Delete…", **act(lambda: st.session_state.update(dialog="delete")))
    if visitor.is_shared:
        _sharing(conversation)


def _sharing(conversation: Conversation) -> None:
    workspace, thread = conversation.workspace, conversation.thread
    if copying := st.button("Copy link: read-only"):
        thread = workspace.update(thread, share=thread.share or secrets.token_urlsafe(16))
    if thread.share:
        link = f"{st.context.url}?view={thread.share}&checkpoint={st.query_params.get('checkpoint', '')}"
        st.caption("Anyone with this link can read this one thread. The box has a copy button too.")
        st.code(link, None, wrap_lines=True)
        if st.button("Stop sharing"):
            workspace.update(thread, share="")
            st.rerun()
        if copying:
            st.components.v2.component("copy", js=asset("copy.js"))(data={"text": link})
