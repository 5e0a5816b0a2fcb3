"""Bringing your own conversation, on Inspect and Compare alike."""

from collections.abc import Callable

import streamlit as st

from inspector.core.errors import InspectorError
from inspector.core.scenario import Scenario
from inspector.graphs.tools import tools_named
from inspector.scenarios.scenario_file import MAX_BYTES, MAX_MESSAGES, read_scenario
from inspector.threads import hosting
from inspector.ui.shared.notices import explained
from inspector.ui.shared.visitor import Visitor

OWN = "Your own conversation…"


@st.dialog("Your own conversation", width="medium")
def upload_dialog(visitor: Visitor, use: Callable[[Scenario], None]) -> None:
    most = hosting.SHARED_CONVERSATION_MESSAGES if visitor.is_shared else MAX_MESSAGES
    st.caption(
        "A scenario file, OpenAI or LangChain messages as JSON or JSON Lines, CSV with role and content columns, "
        f"or lines that start with “User:” and “Assistant:”. Up to {most:,} messages."
    )
    megabytes = hosting.SHARED_CONVERSATION_MB if visitor.is_shared else MAX_BYTES >> 20
    file = st.file_uploader("Upload a file", max_upload_size=megabytes)
    with st.form("paste", border=False):
        pasted = st.text_area("or paste it", height=150, placeholder="User: …\nAssistant: …")
        if not st.form_submit_button("Load", type="primary"):
            return
    with explained():
        if file and pasted.strip():
            raise InspectorError("There is both a file and pasted text. Remove one of them.")
        data = file.getvalue() if file else pasted.encode(errors="replace")
        scenario = read_scenario(data, file.name if file else "Pasted conversation")
        tools_named(scenario.tools)
        if not (scenario.messages or scenario.questions):
            raise InspectorError("That conversation has no messages and no questions.")
        if visitor.is_shared:
            if len(data) > megabytes << 20 or len(scenario.messages) + len(scenario.questions) > most:
                raise InspectorError(f"Here a conversation can have {most:,} messages and {megabytes} MB. Shorten it.")
            texts = [scenario.system, scenario.summary_rules, *(m.blocks or m.shown for m in scenario.messages)]
            texts += [*(q.text for q in scenario.questions), *(d.source + d.text for d in scenario.documents)]
            for text in texts:
                visitor.workspace.check_length(text)
        use(scenario)
        st.rerun()
