"""The Compare page: one leading result, the code to use, and the export."""

from functools import partial

import streamlit as st

from inspector.core.scoring.transcript import exchanges
from inspector.models import tokens
from inspector.render.comparison_files import Report, options_csv, report_csv, report_html, turns_csv
from inspector.ui.compare.all_threads import all_threads
from inspector.ui.compare.asked import asked_questions
from inspector.ui.compare.controls import controls, variants
from inspector.ui.compare.replayed import replayed_conversation, with_bytes
from inspector.ui.compare.results import use_this
from inspector.ui.compare.state import is_asked
from inspector.ui.shared.model_menu import current_model
from inspector.ui.shared.visitor import Visitor


def compare_page(visitor: Visitor) -> None:
    request = controls(visitor)
    recording = request.source.recording
    report = Report(recording, tokens.counter(), current_model().name, request.prices)
    if request.source.is_all_threads:
        report = all_threads(visitor, request, report)
    elif is_asked(request.choices, recording):
        report = asked_questions(visitor, request, report)
        if exchanges(recording):
            st.subheader("The whole conversation, replayed", anchor=False)
            report = replayed_conversation(visitor, request, report, leads=False)
    else:
        report = replayed_conversation(visitor, request, report, leads=True)
    use_this(report.asked or report.options, report)
    if not (request.source.is_all_threads or recording.problem):
        variants(visitor.workspace, request)
    # Two steps, so that a field that was just typed in is saved before the files are made.
    if (report.columns or report.options) and st.button("Export…"):
        _export(report)


@st.dialog("Export the comparison")
def _export(report: Report) -> None:
    report = with_bytes(report)
    download = partial(st.download_button, on_click="ignore")
    download("Download the HTML report", report_html(report), "comparison.html")
    download("Download the CSV", report_csv(report) if report.columns else options_csv(report), "comparison.csv")
    if report.columns and report.options:
        download("Download the replay's CSV", options_csv(report), "replay.csv")
    if report.curves:
        download("Download the replay turn by turn", turns_csv(report), "turns.csv")
