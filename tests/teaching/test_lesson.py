import shutil

import pytest

from inspector.core.errors import InspectorError
from inspector.models.choice import ModelChoice
from inspector.teaching.lessons import lesson_folder, load_lesson
from inspector.teaching.marking import digest_of, outcome_of, run_step
from inspector.teaching.progress import Notebook
from inspector.threads.erasure import erase


def answer(workspace, step, **changes):
    return outcome_of(workspace, step, run_step(workspace, step, changes, ModelChoice())).answer


@pytest.fixture
def editable(tmp_path, monkeypatch):
    folder = shutil.copytree(lesson_folder(), tmp_path / "lesson")
    monkeypatch.setenv("INSPECTOR_LESSON", str(folder))
    return folder


def test_each_answer_is_worked_out_and_the_steps_fill_eighty_minutes(either):
    steps, _ = load_lesson()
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
    assert answer(workspace, load_lesson()[0][2]) == ["80 tokens", "120 tokens"]


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [("measure =", "measur =", "measure"), ("## Explain", "", "Explain"), ('"Trim"', "Trim", "line 2")],
)
def test_a_mistake_in_a_lesson_file_is_named(editable, old, new, cause):
    file = editable / "03-trim.md"
    file.write_text(file.read_text().replace(old, new))
    with pytest.raises(InspectorError, match=rf"03-trim\.md.*{cause}"):
        load_lesson()


def test_a_step_is_run_once_and_again_only_after_its_thread_is_erased(workspace, server, remote):
    step = load_lesson()[0][1]
    places = run_step(workspace, step, {}, remote)
    assert (run_step(workspace, step, {}, remote), len(server.bodies)) == ([list(places[0])], 1)
    erase(workspace, [places[0][0]])
    assert outcome_of(workspace, step, places) is None


@pytest.mark.parametrize(
    ("old", "new", "kept"), [("budget = 80", "budget = 500", False), ("## Explain", "## Explain\nSo.", True)]
)
def test_a_step_is_to_be_done_again_when_its_runs_are_edited_but_not_its_prose(workspace, editable, old, new, kept):
    step = load_lesson()[0][2]
    notebook = Notebook({step.key: {"places": run_step(workspace, step, {}, ModelChoice()), "digest": digest_of(step)}})
    file = editable / "03-trim.md"
    file.write_text(file.read_text().replace(old, new))
    steps, _ = load_lesson()
    assert (bool(notebook.outcome(workspace, steps[2])), bool(notebook.done(workspace, steps))) == (kept, kept)
