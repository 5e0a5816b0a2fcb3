import shutil

import pytest

from inspector.core.errors import InspectorError
from inspector.models import tokens
from inspector.models.choice import ModelChoice
from inspector.teaching.lessons import lesson_folder, load_lesson, scenario_of
from inspector.teaching.marking import outcome_of, run_step
from inspector.teaching.progress import Notebook, hand_in, judgement_key, modification
from inspector.threads.erasure import erase


def answer(workspace, step, **changes):
    return outcome_of(workspace, step, run_step(workspace, step, changes, ModelChoice())).answer


@pytest.fixture
def editable(tmp_path, monkeypatch):
    folder = shutil.copytree(lesson_folder(), tmp_path / "lesson")
    monkeypatch.setenv("INSPECTOR_LESSON", str(folder))
    return folder


def test_each_answer_is_worked_out_and_the_steps_fill_eighty_minutes(either):
    steps = load_lesson().steps
    assert [answer(either, step) for step in steps] == [
        ["Same thread"],
        10,
        ["120 tokens"],
        10,
        2,
        5,
        ["Node adds the summary"],
        ["Full", "Summary + recent"],
        [],
        ["Summary + recent"],
    ]
    assert answer(either, steps[8], budget=80) == ["Your modification"]
    assert sum(step.minutes for step in steps) == 80


def test_a_teachers_edit_changes_the_answer(workspace, editable):
    file = editable / "03-trim.md"
    file.write_text(file.read_text().replace("budget = 80", "budget = 500"))
    assert answer(workspace, load_lesson().steps[2]) == ["80 tokens", "120 tokens"]


def edit(file, old, new):
    assert old in file.read_text()
    file.write_text(file.read_text().replace(old, new, 1))


@pytest.mark.parametrize(
    ("name", "old", "new", "steps", "words"),
    [
        ("03-trim.md", "measure =", "measur =", 9, "measure is missing. measur = 'got_fact': there is no such key"),
        ("03-trim.md", "## Explain", "", 9, "Explain"),
        ("03-trim.md", '"Trim"', "Trim", 9, "line 2"),
        ("03-trim.md", '"trim"', '"Trim"', 9, "runs 1, strategy = 'Trim': use one of full, trim, window"),
        ("03-trim.md", '"dinner"', '"diner"', 9, "scenario = 'diner': use a file in the lesson's folder, or one of"),
        ("03-trim.md", "ask = [2]", "ask = 3", 9, "runs 1, ask = 3: use a list"),
        ("03-trim.md", "ask = [2]", "ask = [9]", 9, "runs 1, ask = [9]: dinner has"),
        ("03-trim.md", "minutes", 'fact = "walnut"\nminutes', 10, "fact = 'walnut': no message of dinner"),
        ("07-not-sent.md", "minutes", 'fact = "walnut"\nminutes', 10, "fact = 'walnut': no message of dinner"),
        ("03-trim.md", "minutes", "question = 2\nminutes", 10, "question = 2: ignored"),
        ("01-same-or-fresh.md", 'fact = "42"', "", 10, "no fact to look for"),
        ("10-cost.md", '"Full"', '"Full"\nask = [2]', 10, "runs 1, ask = [2]: ignored"),
        ("record.toml", "09-modify", "09-change", 10, "'09-change'. Use steps with compare = true: 08-documents"),
        ("record.toml", "exit_questions = [", 'exit_questions = ["Why?", "Why?",', 10, "exit_questions 2 = 'Why?'"),
    ],
)
def test_a_mistake_is_named_on_load_and_blocks_no_other_step(editable, name, old, new, steps, words):
    (editable / "README.md").write_text("Notes for teachers.")
    assert load_lesson().problems == []
    edit(editable / name, old, new)
    lesson = load_lesson()
    [problem] = lesson.problems
    assert (problem.startswith(name), words in problem, len(lesson.steps)) == (True, True, steps), problem


def test_a_fact_that_no_tool_gave_is_named_after_the_run(workspace, editable):
    edit(editable / "01-same-or-fresh.md", 'fact = "42"', 'fact = "43"')
    outcome = committed(workspace, Notebook(), load_lesson().steps[0], [])
    assert outcome.evidence == "No earlier message holds “43”, so no run could get it."


def test_a_missing_folder_is_named(monkeypatch, tmp_path):
    monkeypatch.setenv("INSPECTOR_LESSON", str(tmp_path / "gone"))
    with pytest.raises(InspectorError, match="gone does not exist"):
        load_lesson()


def committed(workspace, notebook, step, guess, **changes):
    notebook.commit(step, guess, run_step(workspace, step, changes, ModelChoice()), changes)
    return notebook.outcome(workspace, step)


def test_a_guess_survives_a_new_label_number_and_id_but_not_a_new_measure(workspace, editable):
    notebook = Notebook()
    committed(workspace, notebook, load_lesson().steps[2], ["120 tokens"])
    file = (editable / "03-trim.md").rename(editable / "99-trim.md")
    edit(file, '"120 tokens"', '"Large"')
    edit(file, "minutes", 'id = "budgets"\nminutes')
    step = load_lesson().steps[-1]
    assert notebook.attempt(step)["guess"] == notebook.outcome(workspace, step).answer == ["Large"]
    edit(file, "got_fact", "costliest")
    assert notebook.attempt(load_lesson().steps[-1]) is None


def test_a_second_try_keeps_the_first_guess_and_is_judged_afresh(workspace):
    notebook, lesson = Notebook(), load_lesson()
    step = lesson.steps[8]
    first = committed(workspace, notebook, step, [], budget=70, summary_rules=scenario_of(step).summary_rules)
    notebook.answers = {judgement_key(0, seen): "no" for seen in first.runs} | {"Old wording?": "My old answer."}
    assert modification(step, notebook.attempt(step)) == "budget: 70"
    second = committed(workspace, notebook, step, ["Your modification"], budget=80)
    assert [notebook.judgement(0, seen) for seen in second.runs] == ["no", ""]
    file = hand_in(lesson, {step.key: second}, notebook, tokens.counter())
    for expected in ("(revised from “none of them”)", "budget: 80", "My old answer."):
        assert expected in file


def test_a_step_is_run_once_and_again_only_after_its_thread_is_erased(workspace, server, remote):
    step = load_lesson().steps[1]
    places = run_step(workspace, step, {}, remote)
    assert (run_step(workspace, step, {}, remote), len(server.bodies)) == ([list(places[0])], 1)
    erase(workspace, [places[0][0]])
    assert outcome_of(workspace, step, places) is None


@pytest.mark.parametrize(
    ("old", "new", "kept"), [("budget = 80", "budget = 500", False), ("## Explain", "## Explain\nSo.", True)]
)
def test_a_step_is_to_be_done_again_when_its_runs_are_edited_but_not_its_prose(workspace, editable, old, new, kept):
    step = load_lesson().steps[2]
    committed(workspace, notebook := Notebook(), step, [])
    file = editable / "03-trim.md"
    file.write_text(file.read_text().replace(old, new))
    steps = load_lesson().steps
    assert (bool(notebook.outcome(workspace, steps[2])), bool(notebook.done(workspace, steps))) == (kept, kept)
