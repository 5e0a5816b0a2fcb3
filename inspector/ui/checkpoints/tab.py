"""Keeps the page's state in one browser tab, and in its address."""

from dataclasses import dataclass

from inspector.threads.workspace import Workspace
from inspector.ui.checkpoints.state import StoreState
from inspector.ui.shared.navigation import write_address


@dataclass(slots=True)
class Tab:
    """An object, so that a download, which is made outside the page's run, can read the state too."""

    state: StoreState
    workspace: Workspace

    def move(self, state: StoreState) -> StoreState:
        self.state = state
        write_address(**state.address)
        return state
