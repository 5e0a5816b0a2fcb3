"""Bringing your own conversation, on Inspect and Compare alike."""

from collections.abc import Callable, Mapping
from typing import IO

import streamlit as st

from inspector.core.errors import InspectorError
from inspector.core.setup.scenario import Scenario
from inspector.graphs.tools import tools_named
from inspector.scenarios.scenario_file import (
    MAX_BYTES,
    MAX_MESSAGES,
    chosen,
    conversations_in,
    describe,
    read_conversations,
    scenario_file,
    to_scenario,
)
from inspector.threads import hosting
from inspector.ui.shared.notices import explained, flash
from inspector.ui.shared.visitor import Visitor
from inspector.ui.shared.widgets import session_cache

OWN = "Your own conversation…"


@st.dialog("Your own conversation", width="medium")
def upload_dialog(visitor: Visitor, use: Callable[[Scenario], None]) -> None:
    most = hosting.SHARED_CONVERSATION_MESSAGES if visitor.is_shared else MAX_MESSAGES
    st.caption(
        "An export from ChatGPT, Claude or AI Studio; a ShareGPT or scenario file; JSON, JSON Lines or CSV; "
        f"or lines that start with “User:” and “Assistant:”. The conversation can have {most:,} messages."
    )
    file = st.file_uploader(
        "Upload a file", max_upload_size=hosting.SHARED_UPLOAD_MB if visitor.is_shared else MAX_BYTES >> 20
    )
    with explained():
        listed = session_cache(
            "uploaded", file and file.file_id, "Reading…", lambda: _listed(file, file.name) if file else {}
        )
        number = _pick(listed)
        with st.form("paste", border=False):
            pasted = st.text_area("or paste it", height=150, placeholder="User: …\nAssistant: …")
            if not st.form_submit_button("Load", type="primary"):
                return
        if file and pasted.strip():
            raise InspectorError("There is both a file and pasted text. Remove one of them.")
        name = file.name if file else "Pasted conversation"
        found = (
            [chosen(conversations_in(file, name), name, number)]
            if file
            else read_conversations(pasted.encode(errors="replace"), name)
        )
        if len(found) > 1:
            raise InspectorError(f"That text holds {len(found):,} conversations. Paste one, or upload it as a file.")
        scenario, megabytes = to_scenario(found[0], name), hosting.SHARED_CONVERSATION_MB
        tools_named(scenario.tools)
        if not (scenario.messages or scenario.questions):
            raise InspectorError("That conversation has no messages and no questions.")
        if visitor.is_shared:
            if (
                len(scenario_file(scenario).encode()) > megabytes << 20
                or len(scenario.messages) + len(scenario.questions) > most
            ):
                raise InspectorError(f"Here a conversation can have {most:,} messages and {megabytes} MB. Shorten it.")
            texts = [scenario.system, scenario.summary_rules, *(m.blocks or m.shown for m in scenario.messages)]
            texts += [*(q.text for q in scenario.questions), *(d.source + d.text for d in scenario.documents)]
            for text in texts:
                visitor.workspace.limits.check_length(text)
        use(scenario)
        if found[0].notice:
            flash(found[0].notice, "info")
        del st.session_state["uploaded"]
        st.rerun()


def _listed(file: IO[bytes], name: str) -> dict[str, bool]:
    """A label for each conversation, and whether it has messages."""
    return {
        f"{number}. {describe(each)}": bool(each.messages)
        for number, each in enumerate(conversations_in(file, name), 1)
    }


def _pick(listed: Mapping[str, bool]) -> int:
    """Counted from 1."""
    labels = list(listed)
    if len(labels) < 2:
        return 1
    first = next((index for index, label in enumerate(labels) if listed[label]), 0)
    return 1 + labels.index(st.selectbox(f"This file holds {len(labels):,} conversations", labels, first))
