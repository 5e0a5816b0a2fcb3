"""The state of the Your checkpoints page, and each move as a pure function. Nothing here imports Streamlit."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from inspector.core.thread.history import History
from inspector.core.thread.turns import landing


@dataclass(frozen=True, slots=True)
class StoreState:
    """All that one browser tab remembers about an open store."""

    store: str  # the key of the store that this is about
    thread_id: str | None = None
    selected: str = ""  # the step on screen
    newest: str = ""  # the thread's newest step when it was last drawn
    raw: str = ""  # the step whose raw JSON is open
    checks_all: bool = False  # the doctor was asked to check a large store
    notice: str = ""

    @property
    def address(self) -> dict[str, str]:
        if self.thread_id is None:
            return {}
        return {"thread": self.thread_id} | ({"checkpoint": self.selected} if self.selected else {})


def follow_address(state: StoreState, address: Mapping[str, str]) -> StoreState:
    """After a link, a reload or Back."""
    if address == state.address:
        return state
    return go_to(state, address.get("thread"), address.get("checkpoint", ""))


def go_to(state: StoreState, thread_id: str | None, step_id: str = "") -> StoreState:
    return replace(state, thread_id=thread_id, selected=step_id, newest="", raw="", notice="")


def select(state: StoreState, step_id: str) -> StoreState:
    return replace(state, selected=step_id, notice="")


def on_thread(state: StoreState, history: History, *, is_following: bool) -> StoreState:
    """With the thread as it is now. A reader who follows moves on only if they were on the newest step."""
    newest = landing(history).id if history.checkpoints else next((call.id for call in history.calls[-1:]), "")
    was_newest = state.selected == state.newest and not state.raw
    if not state.selected or (is_following and was_newest):
        return replace(state, selected=newest, newest=newest)
    if state.selected not in history.position and state.selected not in history.call_position:
        stale = "The checkpoint in that link is not in this thread, so this is its newest turn."
        return replace(state, selected=newest, newest=newest, notice=stale)
    return replace(state, newest=newest)
