"""The Settings menu of the Inspect page."""

from dataclasses import replace
from typing import Any

import streamlit as st

from inspector.core.setup.settings import LARGEST_NUMBER
from inspector.strategies.catalog import declared_settings
from inspector.threads.conversation import Conversation
from inspector.ui.inspect import actions
from inspector.ui.inspect.state import with_preview
from inspector.ui.shared.widgets import saved_widget


def setting_widget(conversation: Conversation, name: str, value: object, place: str = "setting") -> dict[str, Any]:
    """Arguments for a widget that saves one setting, and then previews the next call."""

    def save(changed: object) -> None:
        actions.change_settings(conversation, **{name: changed})
        history = conversation.history
        state = replace(actions.current(history), preview=False)
        actions.save(state if name == "summary_rules" else with_preview(state, history))
        st.session_state["settings_changed"] = True

    return saved_widget(f"{place}.{name}", value, save)


def settings_menu(conversation: Conversation) -> None:
    settings = conversation.thread.settings
    st.caption("These apply from the next call on. Checkpoints already written stay as they are.")
    with st.container(key="saved_fields"):
        for each in declared_settings([settings.strategy]):
            st.number_input(
                each.label, 0, LARGEST_NUMBER, **setting_widget(conversation, each.name, settings.number(each))
            )
        st.text_area("System prompt", **setting_widget(conversation, "system", settings.system))
        if conversation.strategy and conversation.strategy.summarizes:
            st.text_area(
                "Summary instructions", **setting_widget(conversation, "summary_rules", settings.summary_rules)
            )
