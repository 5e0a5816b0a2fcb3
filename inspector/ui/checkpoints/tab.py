"""Keeps the page's state in one browser tab, and in its address."""

from dataclasses import dataclass

import streamlit as st

from inspector.threads.workspace import Workspace
from inspector.ui.checkpoints.state import StoreState


@dataclass(slots=True)
class Tab:
    """An object, so that a download, which is made outside the page's run, can read the state too."""

    state: StoreState
    workspace: Workspace

    def move(self, state: StoreState) -> StoreState:
        self.state = state
        if st.query_params.to_dict() != state.address:
            st.query_params.from_dict(state.address)
        return state
