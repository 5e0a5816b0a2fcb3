"""Settles the facts that are to check: by the chosen model when the user asks for that, or by the learner."""

from collections.abc import Iterable
from typing import Any

import streamlit as st

from inspector.core.verdicts.summary_match import READINGS, Judgement, OpenFact
from inspector.core.verdicts.tracing import Trace
from inspector.core.words import counted
from inspector.models.judge import ask_judge
from inspector.threads.judgements import LEARNER, save_judgement
from inspector.threads.workspace import Workspace
from inspector.ui.shared import jobs
from inspector.ui.shared.model_menu import current_model
from inspector.ui.shared.widgets import literal, saved_widget

JOB = "judge"


def unasked(traces: Iterable[Trace]) -> list[OpenFact]:
    """The open facts that the chosen model can be asked about, each once."""
    model = current_model()
    found = (each.open_fact for each in traces if each.is_to_check and each.judge != model.name)
    return list(dict.fromkeys(filter(None, found))) if model.is_real else []


def start_judging(workspace: Workspace, facts: Iterable[OpenFact]) -> None:
    model, waiting = current_model(), list(facts)

    def work(job: jobs.Job) -> None:
        for done, fact in enumerate(waiting):
            job.progress(done, len(waiting))
            save_judgement(workspace, fact, ask_judge(job.stoppable(model).build(), model.name, fact))

    jobs.start(workspace.owner, JOB, "Judging", work, 1.5)
    st.rerun()


def judge_button(workspace: Workspace, traces: Iterable[Trace]) -> None:
    if not jobs.pending(workspace.owner, JOB) and (facts := unasked(traces)):
        name = literal(current_model().name)
        if st.button(f"Ask {name} to judge: {counted(len(facts), 'call')}", help="About every fact that is to check"):
            start_judging(workspace, facts)


def reading_control(workspace: Workspace, label: str, traced: Trace) -> None:
    """The learner's own reading. It replaces that of a model."""
    if not (fact := traced.open_fact):
        return

    def save(reading: Any) -> None:
        save_judgement(workspace, fact, Judgement(LEARNER, reading) if reading else None)

    given = traced.reading if traced.judge == LEARNER else None
    saved = saved_widget(f"reading {label} {fact.key}", given, save)
    st.segmented_control(f"{literal(label)}: as you read the summary, the fact is", READINGS, **saved)
