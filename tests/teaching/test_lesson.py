import shutil

import pytest

from inspector.core.errors import InspectorError
from inspector.core.verdicts.summary_match import Judgement
from inspector.models import tokens
from inspector.models.choice import ModelChoice
from inspector.teaching.lessons import lesson_folder, load_lesson, scenario_of
from inspector.teaching.marking import outcome_of, run_step
from inspector.teaching.progress import Notebook, commit, judge, load_notebook, modification, write
from inspector.teaching.record import hand_in, record_runs
from inspector.threads.erasure import erase
from inspector.threads.judgements import LEARNER, save_judgement
from tests.support.rewording import rewording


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
        ("03-trim.md", '"trim"', '"window"', 10, "runs 1, budget = 40: ignored, because window has no budget"),
        ("03-trim.md", "minutes", 'id = "record"\nminutes', 9, "last page's address"),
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
    step = load_lesson().steps[0]
    outcome = committed(workspace, Notebook(), step, []).outcome(workspace, step)
    assert outcome.evidence == "No earlier message holds “43”, so no run could get it."


def test_a_missing_folder_is_named(monkeypatch, tmp_path):
    monkeypatch.setenv("INSPECTOR_LESSON", str(tmp_path / "gone"))
    with pytest.raises(InspectorError, match="gone does not exist"):
        load_lesson()


@pytest.mark.parametrize("name", ["03-trim.MD", "03-trim.md.txt"])
def test_a_step_with_another_ending_is_named(editable, name):
    (editable / "03-trim.md").rename(editable / name)
    assert load_lesson().problems == [f"{name} is left out. A step's name must end in .md, in small letters."]


def committed(workspace, notebook, step, guess, **changes):
    return commit(notebook, step, guess, run_step(workspace, step, changes, ModelChoice()), changes)


def test_a_guess_survives_a_new_label_number_and_name_but_not_a_new_measure(workspace, editable):
    notebook = committed(workspace, Notebook(), load_lesson().steps[2], ["120 tokens"])
    file = (editable / "03-trim.md").rename(editable / "99-budgets.md")
    edit(file, '"120 tokens"', '"Large"')
    edit(file, "minutes", 'id = "03-trim"\nminutes')
    step = load_lesson().steps[-1]
    assert notebook.attempt(step).guess == notebook.outcome(workspace, step).answer == ["Large"]
    edit(file, "got_fact", "costliest")
    assert notebook.attempt(load_lesson().steps[-1]) is None


@pytest.mark.parametrize("own_id", ["", 'id = "again"\n'])
def test_a_copied_step_is_not_done(workspace, editable, own_id):
    notebook = committed(workspace, Notebook(), load_lesson().steps[2], ["120 tokens"])
    edit(shutil.copy(editable / "03-trim.md", editable / "11-trim.md"), "minutes", f"{own_id}minutes")
    assert "03-trim" not in notebook.not_done(workspace, load_lesson().steps)


def test_renumbering_back_shows_the_newest_work(workspace, editable):
    notebook = committed(workspace, Notebook(), load_lesson().steps[2], [])
    moved = (editable / "03-trim.md").rename(editable / "99-trim.md")
    notebook = committed(workspace, notebook, load_lesson().steps[-1], ["120 tokens"])
    moved.rename(editable / "03-trim.md")
    assert notebook.attempt(load_lesson().steps[2]).guess == ["120 tokens"]


def test_runs_with_one_label_in_two_steps_are_two_columns(workspace, editable):
    edit(editable / "09-modify.md", 'label = "Your modification"', 'label = "Full"')
    lesson, notebook = load_lesson(), Notebook()
    for step in lesson.recorded_steps:
        notebook = committed(workspace, notebook, step, [])
    runs = record_runs(lesson, {step.key: notebook.outcome(workspace, step) for step in lesson.recorded_steps})
    assert [run.label for run in runs if run.label.startswith("Full")] == ["Full", "Full (step 9)"]


@pytest.mark.parametrize("is_by_thread", [False, True])
def test_a_judgement_of_a_release_is_found_and_stays_with_its_checks_words(workspace, editable, is_by_thread):
    lesson = load_lesson()
    step = lesson.recorded_steps[0]
    places = run_step(workspace, step, {}, ModelChoice())
    answers = {f"1 {places[0][0] if is_by_thread else step.runs[0].label}": "yes"}
    workspace.save_note("lesson", {"attempts": {step.key: {"guess": [], "places": places}}, "answers": answers})
    assert load_notebook(workspace, lesson).judgement(step, 0, lesson.record.checks[1]) == "yes"
    edit(editable / "record.toml", "answer justified", "answer made up")
    lesson = load_lesson()
    assert load_notebook(workspace, lesson).judgement(step, 0, lesson.record.checks[1]) == ""


def test_a_second_try_keeps_the_first_guess_and_is_judged_afresh(workspace):
    lesson = load_lesson()
    step, check = lesson.steps[8], lesson.record.checks[0]
    notebook = committed(workspace, Notebook(), step, [], budget=70, summary_rules=scenario_of(step).summary_rules)
    for place in (0, 1):
        notebook = judge(notebook, step, place, check, "no")
    notebook = write(notebook, {"Old wording?": "My old answer."})
    assert modification(step, notebook.attempt(step)) == "budget: 70"
    notebook = committed(workspace, notebook, step, ["Your modification"], budget=80)
    assert [notebook.judgement(step, place, check) for place in (0, 1)] == ["no", ""]
    file = hand_in(workspace, lesson, notebook, tokens.counter())
    for expected in (">none of them<", "budget: 80", "My old answer."):
        assert expected in file


def test_a_step_is_run_once_and_again_only_after_its_thread_is_erased(workspace, server, remote):
    step = load_lesson().steps[1]
    places = run_step(workspace, step, {}, remote)
    assert run_step(workspace, step, {}, remote) == [list(places[0])]
    assert len(server.bodies) == 1
    erase(workspace, [places[0][0]])
    assert outcome_of(workspace, step, places) is None


@pytest.mark.parametrize(
    ("old", "new", "kept"), [("budget = 80", "budget = 500", False), ("## Explain", "## Explain\nSo.", True)]
)
def test_a_step_is_to_be_done_again_when_its_runs_are_edited_but_not_its_prose(workspace, editable, old, new, kept):
    step = load_lesson().steps[2]
    notebook = committed(workspace, Notebook(), step, [])
    file = editable / "03-trim.md"
    file.write_text(file.read_text().replace(old, new))
    steps = load_lesson().steps
    assert bool(notebook.outcome(workspace, steps[2])) == kept
    assert (steps[2].key not in notebook.not_done(workspace, steps)) == kept


def test_a_result_is_dropped_when_its_run_can_no_longer_be_changed(workspace, editable):
    step, changes = load_lesson().steps[8], {"budget": 80}
    notebook = commit(Notebook(), step, [], run_step(workspace, step, changes, ModelChoice()), changes)
    edit(editable / "09-modify.md", "editable = true", "")
    assert notebook.not_done(workspace, load_lesson().steps)[step.key] == "the step has changed since it was run"


def test_any_run_of_a_tie_is_the_costliest(workspace, editable):
    edit(editable / "10-cost.md", 'strategy = "summary-recent"', 'strategy = "full"')
    step = load_lesson().steps[9]
    outcome = outcome_of(workspace, step, run_step(workspace, step, {}, ModelChoice()))
    assert [outcome.mark([run.label]) for run in step.runs] == ["right", "wrong", "right"]


def test_a_reworded_summary_marks_no_guess_wrong_until_the_learner_has_read_it(workspace, server, remote):
    server.writer, step = rewording, load_lesson().steps[6]
    places = run_step(workspace, step, {}, remote)
    outcome = outcome_of(workspace, step, places)
    assert outcome.mark(["Node adds the summary"]) == outcome.mark([]) == "to check"
    assert outcome.mark(["Node leaves it out"]) == "wrong"
    save_judgement(workspace, outcome.runs[0].trace.open_fact, Judgement(LEARNER, "kept"))
    assert outcome_of(workspace, step, places).mark(["Node adds the summary"]) == "right"
    file = hand_in(workspace, load_lesson(), commit(Notebook(), step, [], places, {}), tokens.counter())
    assert "judged by the learner" in file
