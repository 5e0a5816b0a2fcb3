"""Compare, for a conversation with questions: each is asked under each strategy."""

from collections.abc import Sequence
from dataclasses import replace

import streamlit as st

from inspector.core.errors import InspectorError
from inspector.core.scoring.answers import Column, Sweep, comparable
from inspector.core.setup.scenario import Question, Scenario
from inspector.core.words import counted, shortened
from inspector.playing.asking import AskedRun, drop_old_results, run_comparison, sweep
from inspector.render import comparison
from inspector.render.comparison_files import Report
from inspector.strategies.catalog import STRATEGIES
from inspector.strategies.trim import BUDGET
from inspector.threads.workspace import Workspace
from inspector.ui.compare.controls import Comparison, pick_details
from inspector.ui.compare.results import show_results
from inspector.ui.shared import jobs
from inspector.ui.shared.columns import show_columns
from inspector.ui.shared.fragments import show_table
from inspector.ui.shared.model_menu import current_model
from inspector.ui.shared.visitor import Visitor
from inspector.ui.shared.widgets import literal

_MOST_FREE_QUESTIONS = 6  # with more, or with a real model, only the strategies chosen for detail are run


def asked_questions(visitor: Visitor, request: Comparison, report: Report) -> Report:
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
        name: AskedRun(visitor.workspace, scenario, request.runs[name], model, "" if name in STRATEGIES else name)
        for name in names
    }
    _run_what_is_missing(visitor.workspace, list(runs.values()))
    columns = {name: run.column(request.choices.pinned, request.prices.cache_rule) for name, run in runs.items()}
    report = replace(report, columns=list(columns.values()))
    st.markdown(f"**Over {counted(len(scenario.questions), 'question')}, each asked after the same history.**")
    show_results("asked", report.asked, report)
    pick_details(visitor.workspace, request)
    question = _answers(scenario, [columns[name] for name in request.in_detail])
    return replace(report, sweep=_budget_sweep(request, scenario, question))


def _run_what_is_missing(workspace: Workspace, runs: Sequence[AskedRun]) -> None:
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
