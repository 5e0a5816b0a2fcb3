"""Puts rendered panels on a page and brings their clicks back. Users' text never goes through Markdown."""

import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache
from typing import Any, TypeVar, cast

import streamlit as st

from inspector.core.errors import InspectorError
from inspector.render.ahead import Ahead
from inspector.render.html import Paging, render
from inspector.ui.shared.navigation import STATIC

T = TypeVar("T")


@dataclass(frozen=True, slots=True)
class Event:
    action: str = ""
    value: str = ""


@dataclass(slots=True)
class View:
    """What one visitor has opened in a group of panels."""

    subject: object = None
    event: Event = field(default_factory=Event)
    pages: dict[str, int] = field(default_factory=dict)
    whole: set[str] = field(default_factory=set)
    selected: str = ""
    chosen: str = ""  # the step that the user last picked; after a run, the page picks one for them
    earlier: str = ""
    call: int = -1
    answered: object = 0  # the browser's time of the last click that has arrived
    ahead: Ahead = field(default_factory=Ahead)

    @property
    def paging(self) -> Paging:
        return Paging(self.pages, frozenset(self.whole))

    def take(self) -> Event:
        """The click that caused this run, if it was not a matter of paging."""
        event, self.event = self.event, Event()
        name, _, number = event.value.rpartition(":")
        if event.action == "page" and number.isdecimal():
            self.pages[name] = int(number)
        elif event.action == "whole":
            self.whole.add(event.value)
        else:
            return event
        return Event()


def view_of(name: str, subject: object = None) -> View:
    """A view starts afresh when what it shows changes."""
    view: View | None = st.session_state.get(f"view.{name}")
    if view is None or view.subject != subject:
        view = st.session_state[f"view.{name}"] = View(subject)
    return view


@cache
def asset(name: str) -> str:
    return (STATIC / name).read_text("utf-8")


def show(html: str, key: str, view: View, *, arrow_keys: bool = False) -> None:
    def clicked() -> None:
        event = st.session_state[key].event
        if isinstance(event, dict):
            view.event = Event(str(event.get("action")), str(event.get("value")))
            view.answered = event.get("time")

    # Registered on each use: the registry belongs to the running server, and this module can outlive one.
    surface = st.components.v2.component(
        "surface", html='<div class="si"></div>', js=asset("surface.js") + asset("drawing.js"), isolate_styles=False
    )
    data = {"html": html, "keys": arrow_keys, "edition": view.ahead.edition, "answered": view.answered}
    surface(key=key, data=data, on_event_change=clicked)


def notice(text: str, kind: str = "error") -> None:
    st.html(f'<div class="si">{render("notice", kind=kind, text=text)}</div>')


def flash(text: str, kind: str = "error") -> None:
    """A notice for the next run, from a callback or before a rerun."""
    st.session_state["flash"] = (text, kind)


def show_flash() -> None:
    with st.container():  # always there, so that what follows keeps its place and is not mounted again
        if "flash" in st.session_state:
            notice(*st.session_state.pop("flash"))


@contextmanager
def explained() -> Iterator[None]:
    """Ends a page, fragment or dialog with the message of a failure that the user can act on."""
    try:
        yield
    except InspectorError as error:
        notice(str(error))


@contextmanager
def flash_errors() -> Iterator[None]:
    """The same for a callback, which cannot draw."""
    try:
        yield
    except InspectorError as error:
        flash(str(error))


def saved_widget(key: str, value: object, changed: Callable[[object], object]) -> dict[str, Any]:
    """Arguments for a widget that shows a saved value and saves a change to it."""

    def on_change() -> None:
        with flash_errors():
            changed(st.session_state[key])

    st.session_state[key] = value
    return {"key": key, "on_change": on_change}


def picker(label: str, labels: Mapping[str, str], value: str, changed: Callable[[str], object]) -> None:
    """A row of buttons, one of which is always chosen."""
    st.segmented_control(
        label,
        list(labels),
        format_func=labels.__getitem__,
        required=True,
        label_visibility="collapsed",
        **saved_widget(label.lower(), value, lambda picked: changed(str(picked))),
    )


def session_cache(name: str, basis: object, doing: str, work: Callable[[], T]) -> T:
    """Slow work, done again only when what it rests on has changed. A session keeps one result a name."""
    if name not in st.session_state or st.session_state[name][0] != basis:
        with st.spinner(doing):
            st.session_state[name] = (basis, work())
    return cast(T, st.session_state[name][1])


def persistent_widget(key: str, default: object) -> dict[str, Any]:
    """Arguments for a widget whose value outlasts a visit to another page."""
    st.session_state.setdefault(key, default)
    return {"key": key, "persist_state": "session"}


def literal(text: str) -> str:
    """Text for a widget's label, where Streamlit reads Markdown: as inline code, in which nothing is markup."""
    text = " ".join(text.split())
    if re.fullmatch(r"[^\W\d_][^\W_]*(?:[ ,'’?!.+-]+[^\W_]+)*[?!.]?", text) and not re.search(r"\.\w|--", text):
        return text
    return f"`{text.replace('`', 'ʼ')}`"
