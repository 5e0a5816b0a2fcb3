"""Puts HTML from `render` on a page, and brings its clicks back."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import streamlit as st

from inspector.render.html import Paging, table_html
from inspector.ui.shared.navigation import asset


@dataclass(slots=True)
class _Opened:
    subject: object
    pages: dict[str, int] = field(default_factory=dict)
    whole: set[str] = field(default_factory=set)


def show_html(key: str, draw: Callable[[Paging], str], subject: object = None) -> str:
    """Gives the value of the link that was clicked, if any. Paging starts again when `subject` changes."""
    opened: _Opened | None = st.session_state.get(f"{key}.opened")
    if opened is None or opened.subject != subject:
        opened = st.session_state[f"{key}.opened"] = _Opened(subject)

    def clicked() -> None:
        if not isinstance(event := st.session_state[key].event, dict):
            return
        action, value = event.get("action"), str(event.get("value"))
        name, _, number = value.rpartition(":")
        if action == "page" and number.isdecimal():
            opened.pages[name] = int(number)
        elif action == "whole":
            opened.whole.add(value)
        else:
            st.session_state[f"{key}.link"] = value

    # Registered on each use: the registry belongs to the running server, and this module can outlive one.
    fragment = st.components.v2.component(
        "fragment", html='<div class="si"></div>', js=asset("fragment.js"), isolate_styles=False
    )
    fragment(key=key, data={"html": draw(Paging(opened.pages, frozenset(opened.whole)))}, on_event_change=clicked)
    return str(st.session_state.pop(f"{key}.link", ""))


def show_table(key: str, heads: Sequence[str], rows: Sequence[Sequence[object]], *, even: bool = False) -> str:
    return show_html(key, lambda paging: table_html(heads, rows, paging, even=even))
