"""The Compare page: one leading result, the code to use, and the export."""

from collections.abc import Sequence
from functools import partial

import streamlit as st

from inspector.core.scoring.comparison import Comparison
from inspector.render.comparison_files import comparison_csv, report_html
from inspector.ui.compare.asked import asked_questions
from inspector.ui.compare.controls import controls, variants
from inspector.ui.compare.replayed import all_threads, replayed_conversation
from inspector.ui.compare.state import is_asked
from inspector.ui.compare.use_this import use_this
from inspector.ui.shared.visitor import Visitor


def compare_page(visitor: Visitor) -> None:
    request, asked, replayed = controls(visitor), None, None
    transcript = request.source.transcript
    if request.source.is_all_threads:
        replayed = all_threads(visitor, request)
    elif is_asked(request.choices, transcript):
        asked = asked_questions(visitor, request)
        if transcript.turns:
            st.subheader("The whole conversation, replayed", anchor=False)
            replayed = replayed_conversation(visitor, request, leads=False)
    else:
        replayed = replayed_conversation(visitor, request, leads=True)
    if chosen := replayed or asked:
        # One typed question says nothing about the rest of a conversation, so only a replay can recommend then.
        use_this(chosen, transcript, recommends=bool(replayed) or not request.choices.question.strip())
    if not (request.source.is_all_threads or transcript.problem):
        variants(visitor.workspace, request)
    # Two steps, so that a field that was just typed in is saved before the files are made.
    if chosen and st.button("Export…"):
        _export([each for each in (asked, replayed) if each])


@st.dialog("Export the comparison")
def _export(comparisons: Sequence[Comparison]) -> None:
    download = partial(st.download_button, on_click="ignore")
    download("Download the HTML report", report_html(comparisons), "comparison.html")
    download("Download the CSV", comparison_csv(comparisons[0]), "comparison.csv")
    for replay in comparisons[1:]:
        download("Download the replay's CSV", comparison_csv(replay), "replay.csv")
