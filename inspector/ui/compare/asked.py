"""Compare, for a conversation with questions: each is asked under each strategy."""

from collections.abc import Sequence
from dataclasses import replace

import streamlit as st

from inspector.core.errors import InspectorError
from inspector.core.scoring.answers import comparable
from inspector.core.scoring.comparison import Comparison
from inspector.core.setup.scenario import Question
from inspector.core.words import counted, shortened
from inspector.playing.asking import AskedRun, drop_old_results, run_comparison
from inspector.render.comparison import facts_table, options_table
from inspector.threads.workspace import Workspace
from inspector.ui.compare.controls import Request, pick_details
from inspector.ui.compare.results import show_costs
from inspector.ui.shared import jobs
from inspector.ui.shared.columns import show_columns
from inspector.ui.shared.fragments import show_table
from inspector.ui.shared.judging import judge_button
from inspector.ui.shared.model_menu import current_model
from inspector.ui.shared.notices import notice
from inspector.ui.shared.visitor import Visitor
from inspector.ui.shared.widgets import literal

_MOST_FREE_QUESTIONS = 6  # with more, or with a real model, only the strategies chosen for detail are run


def asked_questions(visitor: Visitor, request: Request) -> Comparison | None:
    """None until some question has been asked."""
    original, model, workspace = request.source.transcript.scenario, current_model(), visitor.workspace
    own = (Question(request.choices.question.strip()),) if request.choices.question.strip() else ()
    scenario = comparable(replace(original, questions=tuple(dict.fromkeys((*own, *original.questions)))))
    if not (scenario.messages or scenario.questions[0].rounds):
        raise InspectorError("This conversation has no earlier messages, so every strategy would send the same.")
    runs_all = not model.is_real and len(scenario.questions) <= _MOST_FREE_QUESTIONS
    names = list(request.options) if runs_all else request.in_detail
    runs = [AskedRun(workspace, scenario, request.options[name], model) for name in names]
    _run_what_is_missing(workspace, runs)
    outcomes = {name: run.outcome(request.checks) for name, run in zip(names, runs, strict=True)}
    comparison = Comparison(scenario.title, list(outcomes.values()), request.checks, request.prices, model.name)
    if not any(answer.end for each in comparison.outcomes for answer in each.answers):
        pick_details(workspace, request)
        return None
    notice(f"Over {counted(len(scenario.questions), 'question')}: {comparison.sentence}", "title new")
    show_table("asked_results", *options_table(comparison))
    judge_button(workspace, (t for each in comparison.outcomes for answer in each.answers for t in answer.traces))
    show_costs("asked", comparison)
    pick_details(workspace, request)
    questions, detailed = scenario.questions, [outcomes[name] for name in request.in_detail]
    labels = [f"Question {n} of {len(questions)}: {shortened(q.text, 200)}" for n, q in enumerate(questions, 1)]
    show_columns(detailed, labels.index(st.selectbox("Question", labels, label_visibility="collapsed")))
    heads, rows = facts_table(replace(comparison, outcomes=detailed))
    if len(questions) > 1 and rows:
        st.subheader("Facts, over all questions", anchor=False)
        show_table("facts", heads, rows)
    return comparison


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
