import csv

import pytest

from inspector.models import tokens
from inspector.models.choice import ModelChoice
from inspector.teaching.hand_ins import read_class
from inspector.teaching.lessons import load_lesson
from inspector.teaching.marking import run_step
from inspector.teaching.progress import Notebook, commit, judge, write
from inspector.teaching.record import hand_in
from tests.support.builders import cli

HOSTILE = "=1+1 </script><img src=x onerror=alert(1)> \x1b[31m"


@pytest.fixture
def lesson():
    return load_lesson()


def guessed(workspace, notebook, step, guess, **changes):
    places = run_step(workspace, step, changes, ModelChoice())
    return commit(notebook, step, guess, places, changes, notebook.outcome(workspace, step))


def file_of(workspace, lesson, notebook):
    outcomes = {step.key: outcome for step in lesson.steps if (outcome := notebook.outcome(workspace, step))}
    return hand_in(lesson, outcomes, notebook, tokens.counter())


def read(file):
    [work] = read_class([("a.html", file.encode())]).hand_ins
    return work


def test_a_first_guess_is_marked_against_its_own_run_and_step_9_needs_a_change(workspace, lesson):
    step = lesson.steps[8]
    notebook = guessed(workspace, Notebook(), step, [])
    assert notebook.done(workspace, lesson.steps) == set()
    notebook = guessed(workspace, notebook, step, ["Summary + recent"], budget=80)
    assert notebook.done(workspace, lesson.steps) == {step.key}
    file = file_of(workspace, lesson, notebook)
    assert read(file).guesses[8].mark == "right"
    assert file.index("My explanations") < file.index("My first guesses: 1 of 10 right") < file.index(">Record<")


def test_only_a_judgement_that_the_run_contradicts_is_flagged(workspace, lesson):
    step, checks = lesson.steps[7], lesson.record.checks
    notebook = guessed(workspace, Notebook(), step, ["Full"])
    for place, check, value in ((0, 0, "yes"), (1, 0, "yes"), (2, 0, "unclear"), (0, 1, "no"), (0, 2, "yes")):
        notebook = judge(notebook, step, place, checks[check], value)
    assert [flag.partition(":")[0] for flag in read(file_of(workspace, lesson, notebook)).flags] == ["Trim"]


def test_thirty_hand_ins_and_some_other_files_become_one_table(workspace, lesson, tmp_path):
    (folder := tmp_path / "class").mkdir()
    question = lesson.record.questions[1]
    for number in range(30):
        notebook = guessed(workspace, Notebook(), lesson.steps[1], (10, 6, 6, 9, 10)[number % 5])
        notebook = write(notebook, {"name": f"Student {number}", question.key: f"{HOSTILE} {number}"})
        (folder / f"{number}.html").write_text(file_of(workspace, lesson, notebook), "utf-8")
    (folder / "again.html").write_bytes((folder / "3.html").read_bytes())
    (folder / "cut.html").write_text('<script type="application/json" id="hand-in">{"name": 7}</script>')
    (folder / "old.html").write_text('<h2 dir="auto">Predictions</h2>')
    (folder / "photo.png").write_bytes(b"\x89PNG\xff")
    said = cli("hand-ins", folder).stdout
    for expected in ("30 hand-ins", "18 of 30", "“6” by 12", "repeats the name", "damaged", "older", "not a hand-in"):
        assert expected in said
    assert "\x1b" not in said
    cli("hand-ins", folder, "--csv", tmp_path / "class.csv", "--html", tmp_path / "class.html")
    assert "<img" not in (tmp_path / "class.html").read_text("utf-8")
    rows = csv.DictReader((tmp_path / "class.csv").read_text("utf-8-sig").splitlines())
    answers = {row["student"]: row["answer"] for row in rows if row["question"] == question.text}
    assert answers == {f"Student {number}": f"'{HOSTILE} {number}" for number in range(30)}
