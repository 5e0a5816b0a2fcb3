"""The lesson's last page: the record table, the written answers and the hand-in."""

from collections.abc import Mapping, Sequence
from functools import partial

import streamlit as st

from inspector.core.words import file_name
from inspector.models import tokens
from inspector.teaching import progress
from inspector.teaching.hand_ins import class_csv, class_html, read_class, tables_html
from inspector.teaching.lessons import Lesson
from inspector.teaching.progress import Notebook, load_notebook, save_notebook, start_again
from inspector.teaching.record import COST_HEADING, JUDGEMENTS, RecordedRun, cost, evidence, hand_in, record_runs
from inspector.threads.workspace import Workspace
from inspector.ui.lesson.writing import Field, writing_fields
from inspector.ui.shared.fragments import show_html, show_table
from inspector.ui.shared.notices import notice
from inspector.ui.shared.widgets import saved_widget

_LONGEST_ANSWER = 4000
_LONGEST_NAME = 100


def record_and_hand_in(workspace: Workspace, lesson: Lesson, notebook: Notebook) -> None:
    outcomes, not_done = notebook.outcomes(workspace, lesson.steps), notebook.not_done(workspace, lesson.steps)
    numbers: dict[str, list[str]] = {}
    for number, step in enumerate(lesson.steps, 1):
        first = None if step.key in not_done else notebook.first_result(workspace, step)
        if first and first.mark == "to check":
            numbers.setdefault("to check: open the step, and read its summary", []).append(str(number))
        elif step.key in not_done:
            numbers.setdefault(f"not done: {not_done[step.key]}", []).append(str(number))
    if numbers:
        notice("\n".join(f"Step {', '.join(steps)} is {why}." for why, steps in numbers.items()), "warning")
    if runs := record_runs(lesson, outcomes):
        _judgements(workspace, lesson, runs, notebook)
    st.subheader("Explain", anchor=False)
    with st.container(key="prose"):
        _writing(workspace, lesson, notebook)
        if earlier := notebook.earlier_answers(lesson.record):
            show_table("earlier", ["A question that has changed since", "Your answer"], list(earlier.items()))
        with st.popover("Start the lesson again"):
            if st.button("Clear my guesses and answers"):
                start_again(workspace)
                st.query_params.clear()
                st.rerun()
    with st.expander("For the teacher: mark a class"):
        _mark_a_class()


def _judgements(workspace: Workspace, lesson: Lesson, runs: Sequence[RecordedRun], notebook: Notebook) -> None:
    def judge(run: RecordedRun, check: str, value: object) -> None:
        latest = load_notebook(workspace, lesson)
        save_notebook(workspace, progress.judge(latest, run.step, run.place, check, str(value or "")))

    st.markdown("Each column is one of your document QA runs. Read what it shows, then judge it: yes, no or unclear.")
    labels = [run.label for run in runs]
    for number, check in enumerate(lesson.record.checks):
        st.subheader(check, anchor=False)
        show_table(f"check{number}", labels, [[evidence(run.seen, number) for run in runs]], even=True)
        for column, run in zip(st.columns(len(runs)), runs, strict=True):
            given = notebook.judgement(run.step, run.place, check) or None
            saved = saved_widget(f"judgement.{number} {run.label}", given, partial(judge, run, check))
            column.segmented_control(f"Your judgement of {run.label}", JUDGEMENTS, **saved)
    st.subheader(COST_HEADING, anchor=False)
    show_table("costs", labels, [[cost(run.seen) for run in runs]], even=True)


def _writing(workspace: Workspace, lesson: Lesson, notebook: Notebook) -> None:
    def save(answers: Mapping[str, str]) -> None:
        save_notebook(workspace, progress.write(load_notebook(workspace, lesson), answers))

    questions = lesson.record.questions
    fields = [
        Field(each.key, each.text, notebook.answer(each), _LONGEST_ANSWER, link=each.screen) for each in questions
    ]
    fields.append(Field("name", "Your name, if you hand this in", notebook.answers.get("name", ""), _LONGEST_NAME, 1))
    file = partial(hand_in, workspace, lesson, notebook, tokens.counter())
    name = file_name(f"{notebook.answers.get('name', '')} hand-in", "html")
    writing_fields(workspace.owner, fields, save, file, name)


def _mark_a_class() -> None:
    files = st.file_uploader("Drop the students' hand-ins here", accept_multiple_files=True, max_upload_size=5)
    if not files:
        return
    work = read_class((file.name, file.getvalue()) for file in files)
    with st.container(horizontal=True, vertical_alignment="center"):
        st.text(work.title)
        st.download_button("Download as CSV", class_csv(work), "class.csv", on_click="ignore")
        st.download_button("Download as HTML", class_html(work), "class.html", on_click="ignore")
    show_html("class", lambda _: tables_html(work))
