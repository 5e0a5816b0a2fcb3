"""Messages to the user. Their text never goes through Markdown."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

import streamlit as st

from inspector.core.errors import InspectorError, UnreachableError
from inspector.render.html import render

_RETRY_SECONDS = 3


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
def explained(*, retries: bool = False) -> Iterator[None]:
    """Ends a page, fragment or dialog with the message of a failure that the user can act on.

    With `retries`, the page is drawn again until a database that has gone away is back.
    """
    try:
        yield
    except InspectorError as error:
        notice(str(error))
        if retries and isinstance(error, UnreachableError):
            _run_again_after(time.monotonic())


@st.fragment(run_every=_RETRY_SECONDS)
def _run_again_after(failed_at: float) -> None:
    if time.monotonic() - failed_at > _RETRY_SECONDS / 2:
        st.rerun()


@contextmanager
def flash_errors() -> Iterator[None]:
    """The same for a callback, which cannot draw."""
    try:
        yield
    except InspectorError as error:
        flash(str(error))
