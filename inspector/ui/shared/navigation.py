"""The pages, their addresses and their static files."""

import gc
from functools import cache
from pathlib import Path
from typing import Any

import streamlit as st

from inspector.threads import hosting

_STATIC = Path(__file__).with_name("static")
INSPECT = "pages/inspect_thread.py"
COMPARE = "pages/compare.py"
CHECKPOINTS = "pages/checkpoints.py"
_PAGES = {
    INSPECT: "Inspect",
    COMPARE: "Compare",
    "pages/agent_context.py": "Experiments",
    CHECKPOINTS: "Your checkpoints",
    "pages/lesson.py": "Lesson",
}
_FOR_A_CLASS = ("pages/agent_context.py", "pages/lesson.py")  # left out of the menu when the app serves a store
_OBJECTS_BETWEEN_COLLECTIONS = 50_000  # at the default of 700, collecting takes a fifth of the imports


def declare_pages() -> Any:
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    st.set_page_config(page_title="LangGraph State Inspector", layout="wide")
    st.session_state["pages_declared"] = True
    # No icons: the browser would fetch them from Google's font host.
    hidden = _FOR_A_CLASS if hosting.launch.store else ()
    pages = [
        st.Page(file, title=title, visibility="hidden" if file in hidden else "visible")
        for file, title in _PAGES.items()
    ]
    page = st.navigation(pages, position="top")
    if st.session_state.get("page") != page.url_path:
        st.session_state["page"] = page.url_path
        st.session_state.pop("address", None)
    return page


def ensure_declared() -> None:
    """A cold link straight to a page skips the entry script, because the pages' folder is named `pages`."""
    if "pages_declared" not in st.session_state:
        declare_pages()
        st.rerun()


def new_address() -> dict[str, str] | None:
    """The address, if a link, a reload or Back has changed it. The step does not count: the viewer writes that."""
    address = st.query_params.to_dict()
    if _without_step(address) == st.session_state.get("address"):
        return None
    st.session_state["address"] = _without_step(address)
    return address


def write_address(**address: str) -> None:
    st.session_state["address"] = _without_step(address)
    if _without_step(st.query_params.to_dict()) != _without_step(address):
        st.query_params.from_dict(address if address.get("checkpoint") else _without_step(address))


def _without_step(address: dict[str, str]) -> dict[str, str]:
    return {name: value for name, value in address.items() if name != "checkpoint"}


@cache
def asset(name: str) -> str:
    return (_STATIC / name).read_text("utf-8")
