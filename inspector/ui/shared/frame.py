"""What every page has around it: the visitor, the model menu, the presenter switch and plain errors."""

from collections.abc import Iterator
from contextlib import contextmanager

import streamlit as st

from inspector.threads import hosting
from inspector.ui.shared.model_menu import model_menu, restore_model
from inspector.ui.shared.navigation import asset, ensure_declared
from inspector.ui.shared.notices import explained, flash_errors
from inspector.ui.shared.visitor import Visitor, current_visitor


@contextmanager
def page(*, calls_models: bool = True) -> Iterator[Visitor]:
    ensure_declared()
    visitor = None
    with explained(retries=True):
        visitor = current_visitor()
        restore_model(visitor)
        _corner(visitor, calls_models)
    if not visitor:
        st.stop()
    with st.container(key="page"), explained(retries=True):
        yield visitor


def _corner(visitor: Visitor, calls_models: bool) -> None:
    def switch() -> None:
        with flash_errors():
            visitor.workspace.save_note("presenter", st.session_state["presenter"])

    st.session_state["presenter"] = not hosting.launch.store and bool(visitor.workspace.note("presenter"))
    with st.container(key="corner", horizontal=True, vertical_alignment="center", width="content"):
        presenting = not hosting.launch.store and st.toggle("Presenter", key="presenter", on_change=switch)
        if calls_models:
            model_menu(visitor)
    st.html(f"<style>{asset('presenter.css') if presenting else '/* not presenting */'}</style>")
