"""The Compare page: the result for every strategy, then the detail, the code to use, and the export."""

import json
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import streamlit as st

from inspector.compare import replay
from inspector.compare.strategy_run import StrategyRun, run_comparison, sweep
from inspector.core.comparing.columns import Column, Sweep, comparable
from inspector.core.comparing.replays import REPLAY_CAVEAT, Curve, exchanges, verdict
from inspector.core.comparing.results import Result, baseline_of, ranking_note
from inspector.core.errors import InspectorError
from inspector.core.setup.scenario import Question, Scenario
from inspector.core.thread.messages import openai_form
from inspector.core.thread.records import Message
from inspector.core.verdicts.facts import conversation
from inspector.core.words import counted, shortened
from inspector.graphs.take_away import memory_test, take_away, with_short_prompt
from inspector.models import tokens
from inspector.render import comparison
from inspector.render.comparison_files import Report, report_csv, report_html
from inspector.strategies.catalog import STRATEGIES
from inspector.strategies.trim import BUDGET
from inspector.threads import hosting
from inspector.threads.workspace import Workspace
from inspector.ui.compare.controls import Comparison, controls, pick_details, variants
from inspector.ui.shared import jobs
from inspector.ui.shared.fragments import show_html, show_table
from inspector.ui.shared.model_menu import current_model
from inspector.ui.shared.navigation import open_in_inspect
from inspector.ui.shared.notices import notice
from inspector.ui.shared.visitor import Visitor
from inspector.ui.shared.widgets import literal

_MOST_FREE_QUESTIONS = 6  # with more, or with a real model, only the strategies chosen for detail are run
_MOST_FREE_TURNS = 60  # a longer replay waits for a click


def compare_page(visitor: Visitor) -> None:
    request = controls(visitor)
    report = Report(request.recording, tokens.counter(), current_model().name, request.prices, pinned=request.pinned)
    if request.is_stored:
        report = _replay(visitor, request, report)
    else:
        report = _replay(visitor, request, _questions(visitor, request, report))
    _use_this(request, report)
    variants(request)
    if st.button("Export…"):  # two steps, so that a field that was just typed in is saved before the files are made
        _export(report)


def _questions(visitor: Visitor, request: Comparison, report: Report) -> Report:
    original, model = request.recording.scenario, current_model()
    own = (Question(request.question),) if request.question else ()
    scenario = comparable(replace(original, questions=tuple(dict.fromkeys((*own, *original.questions)))))
    if not (scenario.messages or scenario.questions[0].rounds):
        raise InspectorError("This conversation has no earlier messages, so every strategy would send the same.")
    names = (
        list(request.runs) if not model.is_real and len(scenario.questions) <= _MOST_FREE_QUESTIONS else request.chosen
    )
    runs = {
        name: StrategyRun(visitor.workspace, scenario, request.runs[name], model, "" if name in STRATEGIES else name)
        for name in names
    }
    _run_what_is_missing(visitor.workspace, list(runs.values()))
    columns = {name: run.column(request.pinned) for name, run in runs.items()}
    report = replace(report, columns=list(columns.values()))
    _results(
        "asked",
        f"Over {counted(len(scenario.questions), 'question')}, each asked after the same history",
        report.asked,
        report,
    )
    pick_details(visitor, request)
    question = _answers(scenario, [columns[name] for name in request.chosen])
    return replace(report, sweep=_budget_sweep(request, scenario, question))


def _run_what_is_missing(workspace: Workspace, runs: Sequence[StrategyRun]) -> None:
    """At once with the stand-in. A real model, or a second try, waits for a click."""
    owner, model = workspace.owner, current_model()

    def ask(job: jobs.Job) -> None:
        run_comparison([replace(run, model=job.stoppable(model)) for run in runs], job.progress)

    with st.container():
        attempt = [(run.cache_key, run.scenario.questions) for run in runs]
        untried = not model.is_real and st.session_state.get("compare.tried") != attempt
        if untried and not jobs.running(owner, "compare") and any(run.calls_needed() for run in runs):
            st.session_state["compare.tried"] = attempt
            jobs.start(owner, "compare", "Asking questions", ask, 3)
        if not jobs.pending(owner, "compare") and (calls := sum(run.calls_needed() for run in runs)):
            rounds = ", plus one for each tool round" if runs[0].scenario.tools else ""
            if st.button(f"Run: {counted(calls, 'call')} to {literal(model.name)}{rounds}", type="primary"):
                jobs.start(owner, "compare", "Asking questions", ask, 1.5)
                st.rerun()


def _results(key: str, title: str, results: Sequence[Result], report: Report) -> None:
    prices = f"{report.prices.input:g} for a million input tokens, {report.prices.output:g} for output"
    st.markdown(f"**{title}.** Costs use your *Prices*: {prices}.")
    show_table(f"{key}_results", *comparison.result_table(results, report.prices))
    with st.container():
        if note := ranking_note(results, report.prices):
            notice(note, "warning")
    with st.expander("How the costs add up"):
        show_table(f"{key}_work", *comparison.work_table(results))
        st.caption(comparison.about_costs(report.prices, report.counter))


def _answers(scenario: Scenario, columns: Sequence[Column]) -> Question:
    questions = scenario.questions
    labels = [f"Question {n} of {len(questions)}: {shortened(q.text, 200)}" for n, q in enumerate(questions, 1)]
    index = labels.index(st.selectbox("Question", labels, label_visibility="collapsed"))
    subject = (index, [column.history.thread_id for column in columns])
    if columns and (
        place := show_html("columns", partial(comparison.columns_html, columns, index, tokens.counter()), subject)
    ):
        open_in_inspect(place)
    heads, rows = comparison.facts_table(columns)
    if len(questions) > 1 and rows:
        st.subheader("Facts, over all questions", anchor=False)
        show_table("facts", heads, rows)
    return questions[index]


def _budget_sweep(request: Comparison, scenario: Scenario, question: Question) -> Sweep:
    swept = sweep(scenario, request.runs["trim"], question, request.pinned)
    if (
        section := st.expander("Budget sweep: what Trim would send at each budget", key="sweep", on_change="rerun")
    ).open:
        from inspector.ui.compare.charts import sweep_charts  # Altair and pandas are slow to load

        with section:
            sweep_charts(swept, request.runs["trim"].number(BUDGET))
            if swept.smallest:
                show_table("smallest", *comparison.sweep_table(swept))
    return swept


def _replay(visitor: Visitor, request: Comparison, report: Report) -> Report:
    if not exchanges(request.recording) and not request.is_stored:
        return report
    if not request.is_stored:
        st.subheader("The whole conversation, replayed", anchor=False)
    model = current_model()
    st.caption(REPLAY_CAVEAT + ("" if model.is_real else " The stand-in writes the summaries."))
    report = replace(report, curves=_curves(visitor, request))
    if request.is_stored and model.is_real:
        pick_details(visitor, request)
    if not report.curves:
        return report
    title = f"Over {counted(report.curves[0].work.calls, 'recorded call')}. Facts are checked at the last one"
    _results("replayed", title, report.replayed, report)
    if request.pinned:
        show_table("replayed_facts", *comparison.replayed_facts_table(report.replayed))
    if (section := st.expander("Break-even, turn by turn", key="break_even", on_change="rerun")).open:
        from inspector.ui.compare.charts import replay_charts

        with section:
            notice("\n".join(verdict(report.curves[0], curve) for curve in report.curves[1:]), "info")
            replay_charts(report.curves)
    return report


def _curves(visitor: Visitor, request: Comparison) -> list[Curve]:
    """Empty until the replay has run. A short stored thread starts at once with the stand-in."""
    recording, model, owner = request.recording, current_model(), visitor.workspace.owner
    runs = {name: request.runs[name] for name in ["full", *(request.chosen if model.is_real else request.runs)]}
    if st.session_state.get("replayed", ("",))[0] != (recording, model):
        st.session_state["replayed"] = ((recording, model), {})
    finished, name = st.session_state["replayed"][1], jobs.for_this_tab("replay")
    most = hosting.SHARED_REPLAY_TURNS if visitor.is_shared else replay.MAX_TURNS

    def play(job: jobs.Job) -> None:
        replay.replay_all(recording, runs, job.stoppable(model), job.progress, most, finished)

    with st.container():
        missing = [each for each in runs.values() if each not in finished]
        is_free = (
            not model.is_real and (request.is_stored or finished) and len(exchanges(recording)) <= _MOST_FREE_TURNS
        )
        if (
            missing
            and is_free
            and st.session_state.get("replay.tried") != (recording, runs)
            and not jobs.running(owner, name)
        ):
            st.session_state["replay.tried"] = (recording, runs)
            jobs.start(owner, name, "Replaying turns", play, 3)
        if jobs.pending(owner, name):
            return []
        if missing := [each for each in missing if each not in finished]:
            calls = f": up to {counted(replay.most_calls(recording, missing), 'call')} to {literal(model.name)}"
            if st.button(f"Replay{calls if model.is_real else ''}", type="primary"):
                jobs.start(owner, name, "Replaying turns", play, 1.5)
                st.rerun()
            return []
    return replay.replay_all(recording, runs, model, None, most, finished)


def _use_this(request: Comparison, report: Report) -> None:
    results = {each.label: each for each in (report.asked or report.replayed) if not each.problem}
    if not results:
        return
    st.subheader("Use this", anchor=False)
    best = min(results.values(), key=lambda each: (-each.kept, report.prices.cost(each.work, with_cache=True)))
    if not best.kept:  # the cheapest one is no advice while nothing shows what it keeps
        best = baseline_of(list(results.values())) or best
        st.caption("Follow a fact that your agent needs, at the top of the page, to see which strategy keeps it.")
    about = "The first choice keeps the most facts, at the lowest cost with caching."
    result = results[
        st.selectbox("Strategy to use", list(results), list(results).index(best.label), width=330, help=about)
    ]
    code, test = st.columns(2)
    code.code(take_away(with_short_prompt(result.settings), report.counter.name), "python", wrap_lines=True)
    if not (held := _held_fact(report, result)):
        test.caption("Follow a fact that this strategy keeps, at the top of the page, to get a test that holds it.")
        return
    test.code(memory_test(held[0]), "python", wrap_lines=True)
    file = json.dumps(list(map(openai_form, held[1])), indent=1, ensure_ascii=False)
    test.download_button("Download conversation.json", file, "conversation.json", on_click="ignore")


def _held_fact(report: Report, result: Result) -> tuple[str, Sequence[Message]] | None:
    """A phrase that the strategy kept, and the messages up to the call that got it."""
    if not report.columns:  # a replay
        trace = next((each for each in result.traces if each.is_kept), None)
        last = report.curves[0].last
        return (trace.fact.phrase, conversation(last, last.latest)) if trace else None
    column = next(column for column in report.columns if column.label == result.label)
    for cell in column.cells:
        if trace := next((each for each in reversed(cell.traces) if each.is_kept), None):
            earlier = column.history.checkpoints[1].messages  # as they were loaded, before any compaction
            return trace.fact.phrase, (*earlier, Message("human", cell.question.text), *cell.question.rounds)
    return None


@st.dialog("Export the comparison")
def _export(report: Report) -> None:
    if not (report.columns or report.curves):
        notice("There is nothing to export yet. Run the replay first.", "info")
        return
    st.caption(comparison.about_costs(report.prices, report.counter))
    st.download_button("Download the HTML report", report_html(report), "comparison.html", on_click="ignore")
    st.download_button("Download the CSV", report_csv(report), "comparison.csv", on_click="ignore")
