"""The Lesson page: predict, run, see, explain, and at the end the record and the hand-in."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import streamlit as st

from inspector.core.records import Checkpoint
from inspector.core.results import result_of
from inspector.core.words import counted
from inspector.models import tokens
from inspector.render.comparison import columns_html, work_table
from inspector.strategies.trim import BUDGET
from inspector.teaching import marking
from inspector.teaching.experiments.scratch import Run
from inspector.teaching.lessons import Record, Step, load_lesson
from inspector.teaching.marking import Outcome, Seen
from inspector.teaching.progress import COST_HEADING, JUDGEMENTS, Notebook, cost, evidence, hand_in, record_runs, spoken
from inspector.threads.workspace import Workspace
from inspector.ui.shared import jobs
from inspector.ui.shared.fragments import show_html, show_table
from inspector.ui.shared.model_menu import current_model
from inspector.ui.shared.navigation import INSPECT, open_in_inspect
from inspector.ui.shared.notices import notice, show_flash
from inspector.ui.shared.run_panels import show_run, show_side_by_side
from inspector.ui.shared.thread_tools import show_code
from inspector.ui.shared.visitor import Visitor
from inspector.ui.shared.widgets import literal, picker, saved_widget

_END = "record"
_NONE = "None of them"


def lesson_page(visitor: Visitor) -> None:
    workspace, (steps, record) = visitor.workspace, load_lesson()
    notebook = Notebook.of(workspace)
    step = choose_step(workspace, steps, notebook)
    if step is None:
        record_and_hand_in(workspace, steps, record, notebook)
    elif outcome := notebook.outcome(workspace, step):
        see_and_explain(workspace, steps, step, outcome, notebook)
    else:
        predict_and_run(workspace, step)


def choose_step(workspace: Workspace, steps: Sequence[Step], notebook: Notebook) -> Step | None:
    """None is the record at the end. Without a step in the address, the first one that is not done."""
    done = notebook.done(workspace, steps)
    labels = {step.key: f"{n}{' ✓' if step.key in done else ''}" for n, step in enumerate(steps, 1)}
    labels[_END] = "Record and hand in"
    key = st.query_params.get("step", "")
    if key not in labels:
        key = st.query_params["step"] = next((step.key for step in steps if step.key not in done), _END)
    step = next((step for step in steps if step.key == key), None)
    with st.container(key="toolbar", horizontal=True, vertical_alignment="center"):
        st.subheader(f"{steps.index(step) + 1}. {step.title}" if step else "Record and hand in", anchor=False)
        st.caption(f"{step.minutes} min" if step else "", width="content")
        picker("Step", labels, key, lambda picked: st.query_params.update(step=picked))
    show_flash()
    return step


def predict_and_run(workspace: Workspace, step: Step) -> None:
    model, job_name = current_model(), f"lesson.{step.key}"
    with st.container(key="prose"):
        st.markdown(step.setting)
        if jobs.pending(workspace.owner, job_name):
            return
        with st.form(f"predict.{step.key}"):
            changes = _changes(step)
            st.markdown(f"**Predict.** {step.predict}")
            guess = _guess(step)
            questions = counted(marking.questions_asked(step), "question")
            cost = f": up to {questions} to {literal(model.name)}, with their summaries and tool rounds"
            if not st.form_submit_button(f"Commit and run{cost if model.is_real else ''}", type="primary"):
                return
        if guess is None:
            notice(
                f"Commit to a guess first; a wrong one costs nothing. “{_NONE}” goes with no other choice."
                if step.measure == "got_fact"
                else "Commit to a guess first; a wrong one costs nothing.",
                "warning",
            )
            return

    def work(job: jobs.Job) -> None:
        places = marking.run_step(workspace, step, changes, job.stoppable(model), job.progress)
        notebook = Notebook.of(workspace)
        notebook.attempts[step.key] = {
            "guess": guess,
            "places": places,
            "changes": changes,
            "digest": marking.digest_of(step),
        }
        notebook.save(workspace)

    jobs.start(workspace.owner, job_name, "Running", work, 2)
    st.rerun()


def _changes(step: Step) -> dict[str, Any]:
    if not (run := next((run for run in step.runs if run.editable), None)):
        return {}
    start = marking.settings_of(step, run, {})
    return {
        "budget": st.number_input("Your budget", 0, 10**6, start.number(BUDGET), width=220),
        "summary_rules": st.text_area("Your summary instructions", start.summary_rules, max_chars=2000),
    }


def _guess(step: Step) -> int | list[str] | None:
    if not step.picks_runs:
        return st.number_input("Your guess", 0, 10**6, None, width=220)
    labels = [run.label for run in step.runs]
    if step.measure == "costliest":
        one = st.pills("Your guess", labels)
        return [one] if one else None
    picked = st.pills("Your guess: pick all that apply", [*labels, _NONE], selection_mode="multi")
    return (
        None if not picked or (_NONE in picked and len(picked) > 1) else [label for label in labels if label in picked]
    )


def see_and_explain(
    workspace: Workspace, steps: Sequence[Step], step: Step, outcome: Outcome, notebook: Notebook
) -> None:
    guess = notebook.attempts[step.key]["guess"]
    right = guess == outcome.answer
    said = f"Your guess, “{spoken(guess)}”, is right." if right else f"You guessed “{spoken(guess)}”. The run differs."
    with st.container(key="setting"):
        st.caption(step.setting)
    st.markdown(f"**{step.predict}**")
    notice(f"{said} {outcome.evidence}", "new" if right else "warning")
    see, explain = st.container(key="taught").columns([3, 1], gap="medium")
    with see:
        _see(step, outcome.runs)
    with explain:
        st.markdown(step.explanation)
        following = next(iter(steps[steps.index(step) + 1 :]), None)
        st.button(
            "Next",
            type="primary",
            on_click=st.query_params.update,
            args=[{"step": following.key if following else _END}],
        )
        if st.button("Predict again"):
            del notebook.attempts[step.key]
            notebook.save(workspace)
            st.rerun()
        for seen in outcome.runs if "columns" not in step.panels else ():
            place = {"thread": seen.thread.id, "checkpoint": _shown(seen).id}
            st.page_link(INSPECT, label=f"Open in Inspect: {seen.label}", query_params=place)
    if (code := st.expander("Show the code", key=f"code.{step.key}", on_change="rerun")).open:
        with code:
            runs = {seen.label: seen for seen in outcome.runs}
            seen = runs[st.selectbox("Run", list(runs), len(runs) - 1, width=300)]
            show_code(seen.thread, seen.history, seen.end)


def _shown(seen: Seen) -> Checkpoint:
    """The removal or the summary if the run ended on one, else the answer that was measured."""
    ended_on_compaction = seen.end.source == "update" or seen.history.changes[seen.end.id].removed
    return seen.end if ended_on_compaction else seen.history.row_of(seen.call) or seen.end


def _see(step: Step, runs: Sequence[Seen]) -> None:
    columns = [seen.column for seen in runs if seen.column]
    if "columns" in step.panels and (
        place := show_html("columns", partial(columns_html, columns, step.question - 1, tokens.counter()), step.key)
    ):
        open_in_inspect(place)
    if "work" in step.panels:
        show_table("work", *work_table([result_of(column) for column in columns]))
    if step.compare:
        return
    shown = []
    for seen in runs:
        status, source = (seen.trace.status, seen.trace.fact.source) if seen.trace else ("", None)
        note = f"“{seen.trace.fact.phrase}”: {status.replace('_', ' ')}" if seen.trace else ""
        marked = frozenset([source.id] if source and step.measure == "got_fact" else [])
        shown.append(Run(seen.label, seen.history, _shown(seen), status, note, marked))
    if len(shown) == 1:
        show_run(shown[0], step.panels, "seen", arrow_keys="timeline" in step.panels)
    else:
        show_side_by_side(shown, step.panels, "seen_together")


def record_and_hand_in(workspace: Workspace, steps: Sequence[Step], record: Record, notebook: Notebook) -> None:
    outcomes = {step.key: outcome for step in steps if (outcome := notebook.outcome(workspace, step))}
    runs = record_runs(record, outcomes)

    def saved(key: str, empty: str | None = "") -> dict[str, Any]:
        def save(value: object) -> None:
            latest = Notebook.of(workspace)
            latest.answers[key] = str(value or "")
            latest.save(workspace)

        return saved_widget(f"answer.{key}", notebook.answers.get(key) or empty, save)

    if missing := [str(n) for n, step in enumerate(steps, 1) if step.key not in outcomes]:
        notice(
            f"Steps not done yet: {', '.join(missing)}. The table and the hand-in fill in from their runs.", "warning"
        )
    if runs:
        st.markdown(
            "Each column is one of your document QA runs. Read what it shows, then judge it: yes, no or unclear."
        )
    for number, check in enumerate(record.checks if runs else ()):
        st.subheader(check, anchor=False)
        show_table(
            f"check{number}", [seen.label for seen in runs], [[evidence(seen, number) for seen in runs]], even=True
        )
        for column, seen in zip(st.columns(len(runs)), runs, strict=True):
            label = f"Your judgement of {seen.label}"
            column.segmented_control(label, JUDGEMENTS, **saved(f"{number} {seen.label}", None))
    if runs:
        st.subheader(COST_HEADING, anchor=False)
        show_table("costs", [seen.label for seen in runs], [list(map(cost, runs))], even=True)
    st.subheader("Explain", anchor=False)
    with st.container(key="prose"):
        for question in record.exit_questions:
            st.text_area(question, max_chars=4000, **saved(question))
        st.text_input("Your name, if you hand this in", max_chars=100, **saved("name"))
        counter = tokens.counter()
        st.download_button(
            "Download the hand-in",
            lambda: hand_in(steps, record, outcomes, Notebook.of(workspace), counter),
            "hand-in.html",
            type="primary",
            on_click="ignore",
        )
        with st.popover("Start the lesson again"):
            if st.button("Clear my guesses and answers"):
                Notebook().save(workspace)
                st.query_params.clear()
                st.rerun()
