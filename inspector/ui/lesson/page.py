"""The Lesson page: predict, run, see, explain."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import streamlit as st

from inspector.core.setup.settings import settings_from
from inspector.core.thread.records import Checkpoint
from inspector.core.words import counted
from inspector.graphs.take_away import function_from, take_away
from inspector.render.comparison import work_bars_html
from inspector.render.panels import traces_html
from inspector.strategies.summarize import REQUEST_CODE
from inspector.strategies.trim import BUDGET
from inspector.teaching import marking
from inspector.teaching.experiments.scratch import Run
from inspector.teaching.lessons import RECORD_PAGE, Lesson, Step, load_lesson, scenario_of
from inspector.teaching.marking import Seen, StepResult
from inspector.teaching.progress import (
    Attempt,
    Notebook,
    commit,
    draft_of,
    guess_words,
    lacks_change,
    load_notebook,
    modification,
    save_draft,
    save_notebook,
)
from inspector.threads.cache_keys import digest
from inspector.threads.workspace import SavedThread, Workspace
from inspector.ui.lesson.record import record_and_hand_in
from inspector.ui.lesson.writing import Field, writing_fields
from inspector.ui.shared import jobs
from inspector.ui.shared.columns import show_columns
from inspector.ui.shared.fragments import show_html
from inspector.ui.shared.judging import judge_button, reading_control
from inspector.ui.shared.model_menu import current_model
from inspector.ui.shared.navigation import INSPECT
from inspector.ui.shared.notices import flash_errors, notice, show_flash
from inspector.ui.shared.run_panels import show_run, show_side_by_side
from inspector.ui.shared.thread_tools import show_code
from inspector.ui.shared.visitor import Visitor
from inspector.ui.shared.widgets import literal, picker

_MOST_UNFOLDED = 16  # messages
_LONGEST_RULES = 2000
_NONE = "None of them"
_UNMARKED = "unmarked guess"  # by the step's version; shown again if the run fails or is stopped
_SIGNS = {"right": "✓", "wrong": "✕", "to check": "?"}


def lesson_page(visitor: Visitor) -> None:
    workspace, lesson = visitor.workspace, load_lesson()
    notebook = load_notebook(workspace, lesson)
    step = choose_step(workspace, lesson.steps, notebook)
    if lesson.problems:
        with st.expander(f"For the teacher: {counted(len(lesson.problems), 'mistake')} in the lesson files"):
            for problem in lesson.problems:
                notice(problem, "warning")
    if step is None:
        record_and_hand_in(workspace, lesson, notebook)
        return
    if jobs.pending(workspace.owner, _job_name(step)):
        return
    notebook = load_notebook(workspace, lesson)  # a run may have ended since the toolbar was drawn
    attempt, outcome = notebook.attempt(step), notebook.outcome(workspace, step)
    if attempt and outcome and st.query_params.get("again") != step.key:
        st.session_state.pop(_UNMARKED, None)
        see_and_explain(workspace, lesson.steps, step, outcome, attempt)
    else:
        predict_and_run(workspace, lesson, step, attempt.changes if attempt else {})


def choose_step(workspace: Workspace, steps: Sequence[Step], notebook: Notebook) -> Step | None:
    """None is the record at the end. Without a step in the address, the first one that is not done."""
    not_done, labels = notebook.not_done(workspace, steps), {}
    for number, each in enumerate(steps, 1):
        first = None if each.key in not_done else notebook.first_result(workspace, each)
        labels[each.key] = f"{number} {_SIGNS[first.mark]}" if first else str(number)
    labels[RECORD_PAGE] = "Record and hand in"
    key = st.query_params.get("step", "")
    if key not in labels:
        key = next((step.key for step in steps if step.is_named(key)), key)
    if key not in labels:
        # The address is left as it is until a run starts, so that Back needs one press.
        key = next((step.key for step in steps if step.key in not_done), RECORD_PAGE)
    step = next((step for step in steps if step.key == key), None)
    with st.container(key="toolbar", horizontal=True, vertical_alignment="center"):
        st.subheader(f"{steps.index(step) + 1}. {step.title}" if step else "Record and hand in", anchor=False)
        st.caption(f"{step.minutes} min" if step else "", width="content")
        picker("Step", labels, key, lambda picked: st.query_params.from_dict({"step": picked}))
    show_flash()
    return step


def predict_and_run(workspace: Workspace, lesson: Lesson, step: Step, earlier_changes: Mapping[str, Any]) -> None:
    model = current_model()
    with st.container(key="prose"):
        st.markdown(step.setting)
        changes = _changes(workspace, step, earlier_changes)
        labels = [run.label for run in step.runs]
        version = digest(marking.digest_of(step), marking.prediction_digest(step), step.predict, labels)
        if st.session_state.get(f"asked.{step.key}", version) != version:
            notice("This step was edited while it was open. Read it again, then make your guess.", "warning")
        st.session_state[f"asked.{step.key}"] = version
        with st.form(f"predict.{step.key}.{version}"):
            st.markdown(f"**Predict.** {step.predict}")
            guess = _guess(step, st.session_state.get(_UNMARKED, {}).get(version))
            calls = "a few calls" if step.measure == "calls" else marking.calls_needed(step)  # not the answer
            cost = f" ({calls} to {literal(model.name)})" if model.is_real else ""
            if not st.form_submit_button(f"Run and check my guess{cost}", type="primary"):
                return
        if guess is None:
            hint = f" “{_NONE}” goes with no other choice." if step.measure == "got_fact" else ""
            notice(f"Make a guess first; a wrong one costs nothing.{hint}", "warning")
            return

    def work(job: jobs.Job) -> None:
        places = marking.run_step(workspace, step, changes, job.stoppable(model), job.progress)
        notebook = load_notebook(workspace, lesson)
        save_notebook(workspace, commit(notebook, step, guess, places, changes, notebook.outcome(workspace, step)))
        save_draft(workspace, step, {})

    st.session_state[_UNMARKED] = {version: guess}
    st.query_params.from_dict({"step": step.key})
    jobs.start(workspace.owner, _job_name(step), "Running", work, 2)
    st.rerun()


def _job_name(step: Step) -> str:
    return f"lesson.{step.key}"


def _changes(workspace: Workspace, step: Step, earlier: Mapping[str, Any]) -> dict[str, Any]:
    """Draws the fields of a step's editable run, and gives what they show. What is typed is saved as a draft."""
    if not (run := next((run for run in step.runs if run.editable), None)):
        return {}
    budget_key, rules_key = f"budget {step.key}", f"rules {step.key}"

    def save_budget() -> None:
        with flash_errors():
            save_draft(workspace, step, draft_of(workspace, step) | {"budget": st.session_state[budget_key]})

    def save_rules(texts: Mapping[str, str]) -> None:
        if rules_key in texts:
            save_draft(workspace, step, draft_of(workspace, step) | {"summary_rules": texts[rules_key]})

    saved = marking.settings_of(step, run, {**earlier, **draft_of(workspace, step)})
    longest = max(_LONGEST_RULES, len(scenario_of(step).summary_rules))
    left, right = st.columns([1, 4])
    budget = left.number_input("Your budget", 0, 10**6, saved.number(BUDGET), key=budget_key, on_change=save_budget)
    with right:
        rules = Field(rules_key, "Your summary instructions", saved.summary_rules, longest)
        shown = writing_fields(workspace.owner, [rules], save_rules)
    return {"budget": budget, "summary_rules": shown[rules_key]}


def _guess(step: Step, earlier: int | list[str] | None) -> int | list[str] | None:
    if not step.picks_runs:
        return st.number_input("Your guess", 0, 10**6, earlier if isinstance(earlier, int) else None, width=220)
    labels = [run.label for run in step.runs]
    default = (earlier or [_NONE]) if isinstance(earlier, list) else []
    if step.measure == "costliest":
        one = st.pills("Your guess", labels, default=default[0] if default else None)
        return [one] if one else None
    picked = st.pills("Your guess: pick all that apply", [*labels, _NONE], selection_mode="multi", default=default)
    return (
        None if not picked or (_NONE in picked and len(picked) > 1) else [label for label in labels if label in picked]
    )


def see_and_explain(
    workspace: Workspace, steps: Sequence[Step], step: Step, outcome: StepResult, attempt: Attempt
) -> None:
    mark, guess = outcome.mark(attempt.guess), guess_words(attempt)
    said = {
        "right": f"Your guess, {guess}, is right.",
        "wrong": f"You guessed {guess}, which is not right.",
        "to check": f"You guessed {guess}. Read the summary below to settle it.",
    }[mark]
    with st.container(key="setting"):
        st.caption(step.setting)
    st.markdown(f"**{step.predict}**")
    notice(f"{said} {outcome.evidence}", {"right": "new", "wrong": "warning"}.get(mark, "info"))
    see, explain = st.container(key="taught").columns([3, 1], gap="medium")
    with see:
        if "columns" in step.panels:
            asked = f"Asked: “{scenario_of(step).questions[step.question - 1].text}”"
            changed = modification(step, attempt)
            if lacks_change(step, attempt):
                notice("You changed nothing, so this step is not done. Press More, then Predict again.", "warning")
            else:
                notice(f"{asked} Your modification: {changed}" if changed else asked, "info")
        _see(step, outcome.runs)
    with explain:
        measured = {seen.label: seen.trace for seen in outcome.runs if seen.trace and step.measure == "got_fact"}
        for label, traced in measured.items():
            reading_control(workspace, label, traced)
        judge_button(workspace, measured.values())
        st.markdown(step.explanation)
        following = next(iter(steps[steps.index(step) + 1 :]), None)
        st.button(
            "Next",
            type="primary",
            on_click=st.query_params.update,
            args=[{"step": following.key if following else RECORD_PAGE}],
        )
        with st.popover("More"):
            st.button("Predict again", on_click=st.query_params.update, args=[{"again": step.key}])
            for seen in outcome.runs:
                place = {"thread": seen.thread.id, "checkpoint": _shown(seen).id}
                st.page_link(INSPECT, label=f"Open in Inspect: {seen.label}", query_params=place)
    code = st.expander("Show the code", key=f"code.{step.key}", on_change="rerun")
    if code.open:
        with code:
            runs = {seen.label: seen for seen in outcome.runs}
            seen = runs[st.selectbox("Run", list(runs), len(runs) - 1, width=300)]
            show_code(_as_it_ran(seen))


def _as_it_ran(seen: Seen) -> SavedThread:
    """The thread's settings may have been changed in Inspect since."""
    return replace(seen.thread, settings=settings_from(seen.call.settings))


def _shown(seen: Seen) -> Checkpoint:
    """The run's last step if that removed by hand or called a model, or else the answer that was measured."""
    if seen.end.source == "update" or seen.history.calls_at(seen.end):
        return seen.end
    return seen.history.row_of(seen.call) or seen.end


def _see(step: Step, runs: Sequence[Seen]) -> None:
    columns = [seen.asked for seen in runs if seen.asked]
    if "columns" in step.panels:
        show_columns(columns, step.question - 1)
    if "work" in step.panels:
        show_html("work", lambda _: work_bars_html(columns))
        if any(column.summarizing.calls for column in columns):
            st.markdown("The summarizer's call reads the old messages, and it is paid for too:")
            st.code(f"written = model.invoke({REQUEST_CODE})", "python", wrap_lines=True)
    if step.compare:
        return
    shown = []
    for seen in runs:
        traced = seen.trace if step.measure == "got_fact" else None
        note = f"“{traced.fact.phrase}”: {traced.in_words}" if traced else ""
        marked = frozenset([traced.fact.source.id] if traced and traced.fact.source else [])
        shown.append(Run(seen.label, seen.history, _shown(seen), traced.status if traced else "", note, marked))
        if traced and traced.open_fact:
            show_html(f"open {seen.label}", partial(traces_html, seen.history, [traced]))
    thread = _as_it_ran(runs[0])
    code = function_from(take_away(thread.settings, thread.counter), "to_send") if step.code else ""
    if len(shown) == 1:
        is_short = len(shown[0].history.numbers) <= _MOST_UNFOLDED
        show_run(shown[0], step.panels, "seen", arrow_keys="timeline" in step.panels, is_unfolded=is_short)
    else:
        show_side_by_side(shown, step.panels, "seen_together")
    if code:
        st.code(code, "python", wrap_lines=True)
