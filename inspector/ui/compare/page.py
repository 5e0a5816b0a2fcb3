"""The Compare page: the result for every strategy, then the detail, the code to use, and the export."""

import json
from collections.abc import Sequence
from dataclasses import replace

import streamlit as st

from inspector.compare import replay
from inspector.compare.strategy_run import StrategyRun, drop_old_results, run_comparison, sweep
from inspector.core.comparing.columns import Column, Sweep, comparable
from inspector.core.comparing.replays import REPLAY_CAVEAT, Curve, exchanges, verdict
from inspector.core.comparing.results import Result, baseline_of, ranking_note
from inspector.core.errors import InspectorError
from inspector.core.setup.scenario import Question, Scenario
from inspector.core.setup.settings import Settings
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
from inspector.threads.cache_keys import digest
from inspector.threads.workspace import Workspace
from inspector.ui.compare.controls import Comparison, controls, pick_details, variants
from inspector.ui.shared import jobs
from inspector.ui.shared.columns import show_columns
from inspector.ui.shared.fragments import show_table
from inspector.ui.shared.model_menu import current_model
from inspector.ui.shared.notices import notice
from inspector.ui.shared.visitor import Visitor
from inspector.ui.shared.widgets import literal

_MOST_FREE_QUESTIONS = 6  # with more, or with a real model, only the strategies chosen for detail are run
_MOST_FREE_TURNS = 60  # a longer replay waits for a click


def compare_page(visitor: Visitor) -> None:
    request = controls(visitor)
    report = Report(
        request.source.recording, tokens.counter(), current_model().name, request.prices, pinned=request.choices.pinned
    )
    if request.source.is_stored:
        report = _replay(visitor, request, report)
    else:
        report = _replay(visitor, request, _questions(visitor, request, report))
    _use_this(request, report)
    variants(visitor.workspace, request)
    if st.button("Export…"):  # two steps, so that a field that was just typed in is saved before the files are made
        _export(report)


def _questions(visitor: Visitor, request: Comparison, report: Report) -> Report:
    original, model = request.source.recording.scenario, current_model()
    own = (Question(request.choices.question.strip()),) if request.choices.question.strip() else ()
    scenario = comparable(replace(original, questions=tuple(dict.fromkeys((*own, *original.questions)))))
    if not (scenario.messages or scenario.questions[0].rounds):
        raise InspectorError("This conversation has no earlier messages, so every strategy would send the same.")
    names = (
        list(request.runs)
        if not model.is_real and len(scenario.questions) <= _MOST_FREE_QUESTIONS
        else request.in_detail
    )
    runs = {
        name: StrategyRun(visitor.workspace, scenario, request.runs[name], model, "" if name in STRATEGIES else name)
        for name in names
    }
    _run_what_is_missing(visitor.workspace, list(runs.values()))
    columns = {name: run.column(request.choices.pinned) for name, run in runs.items()}
    report = replace(report, columns=list(columns.values()))
    _results(
        "asked",
        f"Over {counted(len(scenario.questions), 'question')}, each asked after the same history",
        report.asked,
        report,
    )
    pick_details(visitor.workspace, request)
    question = _answers(scenario, [columns[name] for name in request.in_detail])
    return replace(report, sweep=_budget_sweep(request, scenario, question))


def _run_what_is_missing(workspace: Workspace, runs: Sequence[StrategyRun]) -> None:
    model = current_model()

    def ask(job: jobs.Job) -> None:
        drop_old_results(workspace, runs)
        run_comparison([replace(run, model=job.stoppable(model)) for run in runs], job.progress)

    def calls() -> int:
        return sum(run.calls_needed() for run in runs)

    def price() -> str:
        rounds = ", plus one for each tool round" if runs[0].scenario.tools else ""
        return f"Run: {counted(calls(), 'call')} to {literal(model.name)}{rounds}"

    basis = [(run.cache_key, run.scenario.questions) for run in runs]
    wanted = jobs.Offer("compare", "Asking questions", ask, lambda: calls() > 0, price, not model.is_real, basis)
    jobs.offer(workspace.owner, wanted)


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
    show_columns(columns, index)
    heads, rows = comparison.facts_table(columns)
    if len(questions) > 1 and rows:
        st.subheader("Facts, over all questions", anchor=False)
        show_table("facts", heads, rows)
    return questions[index]


def _budget_sweep(request: Comparison, scenario: Scenario, question: Question) -> Sweep:
    swept = sweep(scenario, request.runs["trim"], question, request.choices.pinned)
    section = st.expander("Budget sweep: what Trim would send at each budget", key="sweep", on_change="rerun")
    if section.open:
        from inspector.ui.compare.charts import sweep_charts  # Altair and pandas are slow to load

        with section:
            sweep_charts(swept, request.runs["trim"].number(BUDGET))
            if swept.smallest:
                show_table("smallest", *comparison.sweep_table(swept))
    return swept


def _replay(visitor: Visitor, request: Comparison, report: Report) -> Report:
    if not exchanges(request.source.recording) and not request.source.is_stored:
        return report
    if not request.source.is_stored:
        st.subheader("The whole conversation, replayed", anchor=False)
    model = current_model()
    st.caption(REPLAY_CAVEAT + ("" if model.is_real else " The stand-in writes the summaries."))
    report = replace(report, curves=_curves(visitor, request))
    if request.source.is_stored and model.is_real:
        pick_details(visitor.workspace, request)
    if not report.curves:
        return report
    title = f"Over {counted(report.curves[0].work.calls, 'recorded call')}. Facts are checked at the last one"
    _results("replayed", title, report.replayed, report)
    if request.choices.pinned:
        show_table("replayed_facts", *comparison.replayed_facts_table(report.replayed))
    section = st.expander("Break-even, turn by turn", key="break_even", on_change="rerun")
    if section.open:
        from inspector.ui.compare.charts import replay_charts

        with section:
            notice("\n".join(verdict(report.curves[0], curve) for curve in report.curves[1:]), "info")
            replay_charts(report.curves)
    return report


def _curves(visitor: Visitor, request: Comparison) -> list[Curve]:
    """Empty until the replay has run. A short one starts at once with the stand-in."""
    source, model, workspace = request.source, current_model(), visitor.workspace
    recording, replays = source.recording, workspace.backend.replays
    runs = {name: request.runs[name] for name in ["full", *(request.in_detail if model.is_real else request.runs)]}
    key = (workspace.owner, digest(source.key, source.version, model.name, model.base_url, model.reply_limit))
    finished = replays.get(key) or {}
    most = hosting.SHARED_REPLAY_TURNS if visitor.is_shared else replay.MAX_TURNS

    def missing() -> list[Settings]:
        return [each for each in runs.values() if each not in finished]

    def play(job: jobs.Job) -> None:
        if visitor.is_shared and len(recording.scenario.messages) > hosting.SHARED_CONVERSATION_MESSAGES:
            raise InspectorError(f"Here a replay can have {hosting.SHARED_CONVERSATION_MESSAGES} messages.")
        try:
            replay.replay_all(recording, runs, job.stoppable(model), job.progress_if_watched, most, finished)
        finally:
            replays.put(key, finished, sum(curve.last.size for curve in finished.values()))

    def price() -> str:
        calls = counted(replay.most_calls(recording, missing()), "call")
        return f"Replay: up to {calls} to {literal(model.name)}" if model.is_real else "Replay"

    is_short = len(exchanges(recording)) <= _MOST_FREE_TURNS
    is_free = not model.is_real and is_short and (source.is_stored or bool(finished))
    wanted = jobs.Offer("replay", "Replaying turns", play, lambda: bool(missing()), price, is_free, (key, runs))
    return (
        replay.replay_all(recording, runs, model, None, most, finished) if jobs.offer(workspace.owner, wanted) else []
    )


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
