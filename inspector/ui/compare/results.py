"""The parts that show any result on Compare: the table, what an option loses, and the code to use."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import streamlit as st

from inspector.core.scoring.answers import comparable
from inspector.core.scoring.comparison import Result, baseline_of, best_of, ranking_note
from inspector.core.thread.history import History
from inspector.core.thread.records import Message
from inspector.core.verdicts.needs import Need, need_status
from inspector.core.words import counted
from inspector.graphs.take_away import memory_test, take_away
from inspector.models import tokens
from inspector.render import comparison
from inspector.render.comparison_files import Report
from inspector.render.viewer.subject import Subject
from inspector.scenarios.scenario_file import scenario_file
from inspector.strategies.catalog import STRATEGIES, reasons_for
from inspector.ui.shared.fragments import show_html, show_table
from inspector.ui.shared.notices import notice
from inspector.ui.shared.viewer import show_viewer

_LISTED_NEEDS = 50


def show_results(key: str, results: Sequence[Result], report: Report) -> None:
    show_table(f"{key}_results", *comparison.result_table(results, report.prices))
    with st.container():
        if note := ranking_note(results, report.prices):
            notice(note, "warning")
    with st.expander("How the costs add up"):
        show_html(f"{key}_bars", lambda _: comparison.work_bars_html(results))
        st.caption(comparison.about_costs(report.prices, report.counter, report.called_model))


def show_losses(result: Result, history_of: Callable[[Need], History]) -> None:
    """The needs that an option does not send. The chosen one is shown at its call."""
    missed = sorted((need for need in result.needs if need.status != "sent"), key=lambda need: need.status)
    if not missed:
        notice(f"{result.label} sends every need.", "new")
        return
    shown = missed[:_LISTED_NEEDS]
    st.text(
        f"{result.label}: {counted(len(missed), 'need')} not sent"
        + ("" if shown == missed else f"; the first {len(shown)}:")
    )
    rows = [
        [
            need.thread_id,
            need.value,
            need.tool,
            comparison.need_mark(need),
            {"action": "finding", "value": i, "words": "Show"},
        ]
        for i, need in enumerate(shown)
    ]
    with st.container(height=220 if len(rows) > 4 else "content", border=False):
        clicked = show_table("losses", ["Thread", "Need", "Used by", "What happens", ""], rows)
    if clicked.isdecimal():
        st.session_state["compare.need"] = shown[int(clicked)]
    chosen = st.session_state.get("compare.need")
    need = chosen if chosen in shown else shown[0]
    history = history_of(need)
    row = history.row_of(history.calls[history.call_position[need.call_id]])
    subject = Subject(history, tokens.counter(), reasons_for)
    show_viewer("loss_viewer", subject, row.id if row else "", reports=False, panels=["timeline", "stored", "sent"])


def use_this(results: Sequence[Result], report: Report) -> None:
    usable = {each.label: each for each in results if not each.problem and each.settings.strategy in STRATEGIES}
    if not usable:
        return
    st.subheader("Use this", anchor=False)
    first = best_of(results, report.prices) or baseline_of(list(usable.values())) or next(iter(usable.values()))
    about = "The first choice is the cheapest that keeps everything that was checked, or else Full."
    result = usable[
        st.selectbox("Strategy to use", list(usable), list(usable).index(first.label), width=330, help=about)
    ]
    code, test = st.columns(2)
    for tab, is_middleware in zip(code.tabs(["For create_agent", "For your own graph"]), (True, False), strict=True):
        tab.code(
            take_away(result.settings, report.counter.name, as_middleware=is_middleware), "python", wrap_lines=True
        )
    with test:
        _test(result, report)


def _test(result: Result, report: Report) -> None:
    held = [each for each in result.traces if need_status(each) in ("sent", "summarized")]
    scenario = report.recording.scenario
    if report.columns:  # the first question whose own statement was sent, with its answer
        cells = next(column.cells for column in report.columns if column.label == result.label)
        cell = next((each for each in cells if any(t.status == "sent" for t in each.traces)), cells[0])
        held, scenario = [each for each in cell.traces if each.status == "sent"], comparable(scenario)
        asked = (Message("human", cell.question.text), *cell.question.rounds, Message("ai", cell.answer or "."))
        scenario = replace(scenario, messages=(*scenario.messages, *asked), questions=())
    if not (held or result.needs):
        st.caption("Follow a fact that this strategy keeps, at the top of the page, to get a test that holds it.")
        return
    is_summarized = bool(result.needs_that_are("summarized")) or any(each.is_left_to_summary for each in held)
    phrases = list(dict.fromkeys(each.fact.phrase for each in held))
    st.code(
        memory_test(phrases, has_needs=bool(result.needs), allow_summarized=is_summarized), "python", wrap_lines=True
    )
    if scenario.messages:
        st.download_button(
            "Download conversation.json", scenario_file(scenario), "conversation.json", on_click="ignore"
        )
    else:
        st.caption("To download a conversation for it, press “Try strategies on this thread” on Your checkpoints.")
