"""The row above the viewer: scenario, strategy, settings and threads."""

import streamlit as st

from inspector.core.words import shortened
from inspector.scenarios.catalog import builtin
from inspector.strategies.catalog import MAIN_STRATEGIES, STRATEGIES, strategy_label
from inspector.threads.conversation import Conversation
from inspector.ui.inspect import actions
from inspector.ui.inspect.erasing import delete_dialog
from inspector.ui.inspect.new_thread import confirm_dialog, open_scenario, switch_strategy
from inspector.ui.inspect.own_graph import context_menu
from inspector.ui.inspect.settings import settings_menu
from inspector.ui.inspect.threads_menu import threads_menu
from inspector.ui.shared.notices import explained, flash_errors, notice
from inspector.ui.shared.upload_dialog import OWN, upload_dialog
from inspector.ui.shared.visitor import Visitor
from inspector.ui.shared.widgets import literal, picker, saved_widget

_GROUPS = {"Change only what is sent": False, "Also change the state": True}


def toolbar(visitor: Visitor, conversation: Conversation) -> None:
    thread, model = conversation.thread, conversation.model
    strategy = conversation.strategy.name if conversation.strategy else "summarize"  # for a new thread

    def pick(title: object) -> None:
        if title == OWN:
            st.session_state["dialog"] = "upload"
        elif scenario := next((each for each in builtin().values() if each.title == title), None):
            open_scenario(visitor.workspace, scenario, strategy, model)

    with st.container(key="toolbar", horizontal=True, vertical_alignment="bottom"):
        current = shortened(thread.title, 80)
        titles = dict.fromkeys([*(scenario.title for scenario in builtin().values()), current, OWN])
        st.selectbox("Conversation", list(titles), width=190, **saved_widget("scenario", current, pick))
        if conversation.strategy:
            _strategies(conversation, strategy)
            menu = st.popover("Settings", key="settings_menu", on_change="rerun")
            if menu.open:
                with menu:
                    settings_menu(conversation)
        if graph := conversation.user_graph:
            menu = st.popover("Context", key="context_menu", on_change="rerun")
            if menu.open:
                with menu:
                    context_menu(graph)
        menu = st.popover("Threads", key="threads_menu", on_change="rerun")
        if menu.open:
            with menu, explained():
                threads_menu(conversation, strategy, can_share=visitor.is_shared)
    if "confirm" in st.session_state:
        confirm_dialog(*st.session_state.pop("confirm"))
    elif (dialog := st.session_state.pop("dialog", None)) == "upload":
        upload_dialog(visitor, lambda scenario: open_scenario(visitor.workspace, scenario, strategy, model))
    elif dialog == "delete":
        delete_dialog(visitor.workspace, thread)


def _strategies(conversation: Conversation, current: str) -> None:
    """The main ones and the chosen one are in the row. The others are in a menu."""

    def switch(name: str) -> None:
        st.session_state["strategies_menu"] = False
        with flash_errors():
            switch_strategy(conversation, name)

    in_row = {name: STRATEGIES[name] for name in (*MAIN_STRATEGIES, current)}
    for group, changes_state in _GROUPS.items():
        labels = {name: literal(each.label) for name, each in in_row.items() if bool(each.compaction) == changes_state}
        picker(group, labels, current, switch, named=True)
    menu = st.popover("More", key="strategies_menu", on_change="rerun", help="The other strategies")
    if menu.open:
        for name in (name for name in STRATEGIES if name not in in_row):
            menu.button(literal(STRATEGIES[name].label), on_click=switch, args=[name], width="stretch")


def shared_banner(conversation: Conversation) -> None:
    thread = conversation.thread
    with st.container(horizontal=True, vertical_alignment="center"):
        notice(f"Read-only view of “{thread.title}”, under {strategy_label(thread.settings.strategy)}.", "info")
        if st.button("Copy to my workspace", type="primary"):
            actions.go_to(conversation.workspace.copy(thread).id, actions.current(conversation.history).selected)
            st.rerun()
