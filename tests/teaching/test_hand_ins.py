import csv
import json

import pytest

from inspector.models import tokens
from inspector.models.choice import ModelChoice
from inspector.teaching.hand_ins import read_class, sections
from inspector.teaching.lessons import load_lesson, scenario_of
from inspector.teaching.marking import run_step
from inspector.teaching.progress import Notebook, commit, judge, start_again, write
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
    return hand_in(workspace, lesson, notebook, tokens.counter())


def read(file):
    [work] = read_class([("a.html", file.encode())]).hand_ins
    return work


def test_step_9_counts_only_with_a_change_and_a_first_guess_keeps_its_own_run(workspace, lesson):
    step = lesson.steps[8]
    notebook = guessed(workspace, Notebook(), step, [], summary_rules=f" {scenario_of(step).summary_rules}  ")
    assert notebook.not_done(workspace, lesson.steps)[step.key] == "nothing was changed"
    assert read(file_of(workspace, lesson, notebook)).guesses[8].mark == "not done"
    notebook = guessed(workspace, notebook, step, ["Your modification"], budget=80)
    notebook = guessed(workspace, notebook, step, [], budget=10)
    first = notebook.first_result(workspace, step)
    assert first.guess == ["Your modification"]
    assert first.mark == "right"
    assert "Your modification: sent" in first.evidence
    assert "My first guesses: 1 of 10 right" in file_of(workspace, lesson, notebook)


def work(name, time=None, title="Trim", **ids):
    """With no time, it is a file of 0.3.0."""
    guess = {"step": title, "question": "Which?", "guess": "A", "answer": "A"} | ({"key": "03-trim"} if time else {})
    fields = {"name": name, "written": [], "guesses": [guess], "flags": [], **ids}
    fields |= {"time": f"2026-12-{time}T10:00:00Z"} if time else {}
    return f'<script type="application/json" id="hand-in">{json.dumps(fields)}</script>'.encode()


def test_two_students_with_one_name_count_twice_and_each_students_newest_file_counts():
    files = {
        "draft": work("Ana", 10, learner="1", round="a"),
        "final": work("Ana Silva", 12, learner="1", round="a", title="Trimming"),
        "namesake": work("Ana Silva", 11, learner="2", round="b"),
        "next at that computer": work("Ben", 13, learner="1", round="c"),
        "old release": work("Ben"),
    }
    for order in (list(files.items()), reversed(files.items())):
        found = read_class(order)
        assert [file for file, _ in found.left_out] == ["draft"]
        assert len({each.name for each in found.hand_ins}) == 4
        assert [row[1] for title, _, rows in sections(found) if title == "First guesses" for row in rows] == ["0 of 4"]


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
        start_again(workspace)
        notebook = guessed(workspace, Notebook(), lesson.steps[1], (10, 6, 6, 9, 10)[number % 5])
        notebook = write(notebook, {"name": f"Student {number}", question.key: f"{HOSTILE} {number}"})
        (folder / f"{number}.html").write_text(file_of(workspace, lesson, notebook), "utf-8")
    (folder / "again.html").write_bytes((folder / "3.html").read_bytes())
    (folder / "cut.html").write_text('<script type="application/json" id="hand-in">{"name": 7}</script>')
    (folder / "old.html").write_text('<h2 dir="auto">Predictions</h2>')
    (folder / "photo.png").write_bytes(b"\x89PNG\xff")
    said = cli("hand-ins", folder).stdout
    for expected in ("30 hand-ins", "18 of 30", "“6” by 12", "same student", "damaged", "older", "not a hand-in"):
        assert expected in said
    assert "\x1b" not in said
    cli("hand-ins", folder, "--csv", tmp_path / "class.csv", "--html", tmp_path / "class.html")
    assert "<img" not in (tmp_path / "class.html").read_text("utf-8")
    rows = csv.DictReader((tmp_path / "class.csv").read_text("utf-8-sig").splitlines())
    answers = {row["student"]: row["answer"] for row in rows if row["question"] == question.text}
    assert answers == {f"Student {number}": f"'{HOSTILE} {number}" for number in range(30)}
