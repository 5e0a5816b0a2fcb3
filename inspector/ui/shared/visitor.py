"""Who is here: their workspace, and whether this server is shared."""

import re
import secrets
from dataclasses import dataclass
from hashlib import sha256

import streamlit as st

from inspector.core.errors import InspectorError, logger
from inspector.threads import hosting
from inspector.threads.backend import Backend, default_location
from inspector.threads.workspace import Limits, Workspace
from inspector.ui.shared.navigation import asset
from inspector.ui.shared.notices import notice

COOKIE = "inspector_workspace"
_COOKIE_SECONDS = 180 * 24 * 3600
_TOKEN = re.compile(r"[\w-]{43}", re.ASCII)
_NOTHING_KEPT = (
    "Your browser lets this page store nothing, so a reload will lose your work. "
    "Open {address} in a tab of its own, and allow cookies for it."
)


@dataclass(frozen=True, slots=True)
class Visitor:
    """The person at one browser."""

    workspace: Workspace
    is_shared: bool


def current_visitor() -> Visitor:
    if not hosting.is_shared(st.get_option("server.address")):
        hosting.check_local_request(st.context.headers)
        return Visitor(Workspace(_backend(default_location())), is_shared=False)
    try:
        backend = _backend(default_location())
    except InspectorError as error:
        logger.error("%s", error)  # it names the server's path or database
        raise InspectorError("The app cannot open its database. Its host will find the cause in the log.") from None
    backend.database.label = backend.store.db.label = "The app's database"
    limits = Limits(hosting.SHARED_MESSAGE_CHARACTERS, hosting.visitor_bytes(), hosting.SHARED_THREADS)
    # The database holds only a digest, so a copy of it opens nobody's workspace.
    return Visitor(Workspace(backend, sha256(_token().encode()).hexdigest(), limits), is_shared=True)


@st.cache_resource(max_entries=2, show_spinner=False)
def _backend(location: str) -> Backend:
    return Backend(location)


def _token() -> str:
    """From the cookie, else from the browser's storage, which takes one more round trip, else a new one."""
    new: str = st.session_state.setdefault("new_token", secrets.token_urlsafe(32))
    answer = st.session_state.get("cookie", {}).get("answer")
    if "token" not in st.session_state:
        sent = str(st.context.cookies.get(COOKIE, ""))
        if _TOKEN.fullmatch(sent):
            st.session_state["token"] = sent
        elif isinstance(answer, dict):
            st.session_state["token"] = answer["token"] if _TOKEN.fullmatch(str(answer.get("token"))) else new
            st.session_state["token_is_lost"] = not answer.get("isKept")
        elif not st.context.url:  # only a browser has an address, and storage to ask
            st.session_state["token"] = new
    token: str = st.session_state.get("token", "")
    keep = st.components.v2.component("cookie", js=asset("cookie.js"))
    data = {"name": COOKIE, "token": token or new, "seconds": _COOKIE_SECONDS, "isAsking": not token}
    keep(key="cookie", data=data, on_answer_change=lambda: None)
    if not token:
        st.stop()
    if st.session_state.get("token_is_lost"):
        notice(_NOTHING_KEPT.format(address=st.context.url), "warning")
    return token
