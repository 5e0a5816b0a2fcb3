"""Streamlit widgets that show and save a value, and labels in which a user's text stays text."""

import re
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeVar, cast

import streamlit as st

from inspector.ui.shared.notices import flash_errors

if TYPE_CHECKING:
    from streamlit.delta_generator import DeltaGenerator

T = TypeVar("T")


def saved_widget(key: str, value: object, changed: Callable[[object], object]) -> dict[str, Any]:
    """Arguments for a widget that shows a saved value and saves a change to it."""

    def on_change() -> None:
        with flash_errors():
            changed(st.session_state[key])

    st.session_state[key] = value
    return {"key": key, "on_change": on_change}


def picker(
    label: str, labels: Mapping[str, str], value: str, changed: Callable[[str], object], *, named: bool = False
) -> None:
    """A row of buttons. The chosen one cannot be turned off. None is chosen if `value` is not among them."""
    st.segmented_control(
        label,
        list(labels),
        format_func=labels.__getitem__,
        required=True,
        label_visibility="visible" if named else "collapsed",
        **saved_widget(label.lower(), value if value in labels else None, lambda picked: changed(str(picked))),
    )


def session_cache(name: str, basis: object, doing: str, work: Callable[[], T]) -> T:
    """Slow work, done again only when what it rests on has changed. A session keeps one result a name."""
    if name not in st.session_state or st.session_state[name][0] != basis:
        with st.spinner(doing):
            st.session_state[name] = (basis, work())
    return cast(T, st.session_state[name][1])


def literal(text: str) -> str:
    """Text for a widget's label, where Streamlit reads Markdown: as inline code, in which nothing is markup."""
    text = " ".join(text.split())
    if re.fullmatch(r"[^\W\d_][^\W_]*(?:[ ,'’?!.+-]+[^\W_]+)*[?!.]?", text) and not re.search(r"\.\w|--", text):
        return text
    return f"`{text.replace('`', 'ʼ')}`"


def open_tab(names: Sequence[str], key: str) -> "tuple[str, DeltaGenerator]":
    """Draws tabs. Gives the name and the container of the open one, so that only it has to be filled."""
    tabs = st.tabs(names, key=key, on_change="rerun")
    return next((name, tab) for name, tab in zip(names, tabs, strict=True) if tab.open)
