"""Bringing your own conversation, on Inspect and Compare alike."""

from collections.abc import Callable, Sequence

import streamlit as st

from inspector.core.errors import InspectorError
from inspector.core.setup.scenario import Scenario
from inspector.graphs.tools import tools_named
from inspector.scenarios.exports import ExportedChat
from inspector.scenarios.scenario_file import (
    MAX_BYTES,
    MAX_MESSAGES,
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
        found = session_cache(
            "uploaded",
            file and file.file_id,
            "Reading…",
            lambda: read_conversations(file.getvalue(), file.name) if file else [],
        )
        number = _pick(found)
        with st.form("paste", border=False):
            pasted = st.text_area("or paste it", height=150, placeholder="User: …\nAssistant: …")
            if not st.form_submit_button("Load", type="primary"):
                return
        if file and pasted.strip():
            raise InspectorError("There is both a file and pasted text. Remove one of them.")
        name = file.name if file else "Pasted conversation"
        if not file and len(found := read_conversations(pasted.encode(errors="replace"), name)) > 1:
            raise InspectorError(f"That text holds {len(found):,} conversations. Paste one, or upload it as a file.")
        scenario, megabytes = to_scenario(found[number], name), hosting.SHARED_CONVERSATION_MB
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
                visitor.workspace.check_length(text)
        use(scenario)
        if found[number].notice:
            flash(found[number].notice, "info")
        del st.session_state["uploaded"]
        st.rerun()


def _pick(found: Sequence[ExportedChat]) -> int:
    if len(found) < 2:
        return 0
    labels = [f"{number}. {describe(each)}" for number, each in enumerate(found, 1)]
    first = next((index for index, each in enumerate(found) if each.messages), 0)
    return labels.index(st.selectbox(f"This file holds {len(found):,} conversations", labels, first))
