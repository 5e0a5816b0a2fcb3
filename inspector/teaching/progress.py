"""A learner's progress, and each change to it as a pure function.

A step is known by its name (`Step.is_named`), a run by its step and its place there, and a check by its text.
"""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from itertools import product
from typing import Any
from uuid import uuid4

from inspector.teaching.lessons import ExitQuestion, Lesson, Record, Step
from inspector.teaching.marking import (
    Guess,
    Mark,
    Place,
    StepResult,
    digest_of,
    outcome_of,
    prediction_digest,
    real_changes,
)
from inspector.threads.judgements import forget_readings
from inspector.threads.workspace import Workspace

_DRAFT = "lesson draft "
_ROUND = "lesson round"
_NUMBERED_JUDGEMENT = re.compile(r"[012] ")


@dataclass(frozen=True, slots=True)
class Attempt:
    """A learner's work on one step. The fields' names are those in the saved note."""

    guess: Guess
    first_guess: Guess
    places: Sequence[Place]  # one for each run
    labels: Sequence[str] | None = None  # of the runs, when the guess was made
    changes: Mapping[str, Any] = field(default_factory=dict)
    digest: str | None = None
    prediction: str | None = None
    first_places: Sequence[Place] | None = None  # of the runs that the first guess is marked against
    first_answer: Guess | None = None  # what those gave, for when they are gone
    editable: Sequence[int] | None = None  # the runs that `changes` applied to
    is_twin: bool = False  # so it belongs only to the step that has its whole name
    judgements: Mapping[str, Mapping[str, str]] = field(default_factory=dict)  # by the run's place, then by the check


@dataclass(frozen=True, slots=True)
class Notebook:
    """A learner's saved guesses and answers."""

    attempts: Mapping[str, Attempt] = field(default_factory=dict)  # by the step's key at the time
    answers: Mapping[str, str] = field(default_factory=dict)

    def attempt(self, step: Step) -> Attempt | None:
        """None also when an edit has changed what the step runs or measures."""
        keys = _keys_of(self, step)
        return _fitted(self.attempts[keys[-1]], step) if keys else None

    def judgement(self, step: Step, place: int, check: str) -> str:
        attempt = self.attempt(step)
        return attempt.judgements.get(str(place), {}).get(check, "") if attempt else ""

    def answer(self, question: ExitQuestion) -> str:
        return self.answers.get(question.key, self.answers.get(question.text, ""))

    def earlier_answers(self, record: Record) -> dict[str, str]:
        """To questions that have been reworded or taken out since."""
        asked = {"name", *(key for question in record.questions for key in (question.key, question.text))}
        others = {key: text for key, text in self.answers.items() if key not in asked and text}
        return {key: text for key, text in others.items() if not _NUMBERED_JUDGEMENT.match(key)}

    def why_not_done(self, step: Step, thread_ids: Collection[str]) -> str:
        """The one rule for "done". It gives an empty text for a step that is."""
        attempt = self.attempt(step)
        if not attempt:
            return "the step has changed since it was run" if _keys_of(self, step) else "it has not been run"
        if any(place[0] not in thread_ids for place in attempt.places):
            return "its runs were erased"
        return "nothing was changed" if lacks_change(step, attempt) else ""

    def not_done(self, workspace: Workspace, steps: Sequence[Step]) -> dict[str, str]:
        """The reason for each step that is not done, by its key."""
        saved = {thread.id for thread in workspace.threads()}
        return {step.key: why for step in steps if (why := self.why_not_done(step, saved))}

    def first_result(self, workspace: Workspace, step: Step) -> "FirstResult | None":
        """The first guess, with the run that it was made for."""
        attempt = self.attempt(step)
        if not attempt:
            return None
        places = attempt.first_places or (attempt.places if attempt.first_answer is None else None)
        if outcome := outcome_of(workspace, step, places) if places else None:
            return FirstResult(
                attempt.first_guess, outcome.mark(attempt.first_guess), answer_words(outcome), outcome.evidence
            )
        if attempt.first_answer is None:
            return None
        mark: Mark = "right" if attempt.first_guess == attempt.first_answer else "wrong"
        return FirstResult(attempt.first_guess, mark, spoken(attempt.first_answer), "")

    def outcomes(self, workspace: Workspace, steps: Sequence[Step]) -> dict[str, StepResult]:
        return {step.key: outcome for step in steps if (outcome := self.outcome(workspace, step))}

    def outcome(self, workspace: Workspace, step: Step) -> StepResult | None:
        attempt = self.attempt(step)
        return outcome_of(workspace, step, attempt.places) if attempt else None


@dataclass(frozen=True, slots=True)
class FirstResult:
    """A first guess and its mark, with the answer and the evidence in words."""

    guess: Guess
    mark: Mark
    answer: str
    evidence: str


def lacks_change(step: Step, attempt: Attempt) -> bool:
    return any(run.editable for run in step.runs) and not real_changes(step, attempt.changes)


def commit(
    notebook: Notebook,
    step: Step,
    guess: Guess,
    places: Sequence[Place],
    changes: Mapping[str, Any],
    earlier_outcome: StepResult | None = None,
) -> Notebook:
    """The first guess stays, with its own runs. So do the judgements of the runs that did not change."""
    earlier = notebook.attempt(step) or Attempt(guess, guess, places)
    same = {str(place) for place, run in enumerate(places) if run[0] == earlier.places[place][0]}
    first = (
        replace(earlier, first_places=earlier.first_places or earlier.places)
        if earlier.first_answer is None
        else earlier
    )
    if first.first_answer is None and earlier_outcome and not earlier_outcome.unsettled:
        first = replace(first, first_answer=earlier_outcome.answer)
    if notebook.attempt(step) and lacks_change(step, earlier) and first.first_places == earlier.places:
        first = Attempt(guess, guess, places, first_places=places)  # that try did not count
    attempt = Attempt(
        guess=guess,
        first_guess=first.first_guess,
        first_places=first.first_places,
        first_answer=first.first_answer,
        editable=_editable(step),
        places=places,
        labels=[run.label for run in step.runs],
        changes=changes,
        digest=digest_of(step),
        prediction=prediction_digest(step),
        judgements={place: given for place, given in earlier.judgements.items() if place in same},
    )
    return _with_attempt(notebook, step, attempt)


def judge(notebook: Notebook, step: Step, place: int, check: str, value: str) -> Notebook:
    keys = _keys_of(notebook, step)
    if not keys:
        return notebook
    attempt = notebook.attempts[keys[-1]]
    of_run = {**attempt.judgements.get(str(place), {}), check: value}
    return _with_attempt(notebook, step, replace(attempt, judgements={**attempt.judgements, str(place): of_run}))


def write(notebook: Notebook, answers: Mapping[str, str]) -> Notebook:
    return replace(notebook, answers={**notebook.answers, **answers})


def _editable(step: Step) -> list[int]:
    return [place for place, run in enumerate(step.runs) if run.editable]


def _keys_of(notebook: Notebook, step: Step) -> list[str]:
    """Under which its attempts are saved. The one to use comes last."""
    found = [key for key, each in notebook.attempts.items() if step.is_named(key) and not each.is_twin]
    return [*found, step.key] if step.key in notebook.attempts else found


def _with_attempt(notebook: Notebook, step: Step, attempt: Attempt) -> Notebook:
    old_keys = _keys_of(notebook, step)
    others = {key: each for key, each in notebook.attempts.items() if key not in old_keys}
    return replace(notebook, attempts=others | {step.key: replace(attempt, is_twin=step.is_twin)})


def _fitted(attempt: Attempt, step: Step) -> Attempt | None:
    """The attempt with its guesses under today's labels, if it still answers the step."""
    if attempt.digest not in (None, digest_of(step)) or attempt.prediction not in (None, prediction_digest(step)):
        return None
    was_editable = _editable(step) if attempt.editable is None else list(attempt.editable)
    if attempt.changes and (not _editable(step) or was_editable != _editable(step)):
        return None
    labels = [run.label for run in step.runs]
    renamed = dict(zip(attempt.labels or labels, labels, strict=False))
    guesses: list[Guess] = []
    for guess in (attempt.guess, attempt.first_guess):
        if isinstance(guess, list) != step.picks_runs or (isinstance(guess, list) and not set(guess) <= set(renamed)):
            return None
        guesses.append([renamed[label] for label in guess] if isinstance(guess, list) else guess)
    if len(attempt.places) != len(labels):
        return None
    answer = attempt.first_answer
    if isinstance(answer, list):
        answer = [renamed.get(label, label) for label in answer]
    return replace(attempt, guess=guesses[0], first_guess=guesses[1], first_answer=answer)


# Saving


def load_notebook(workspace: Workspace, lesson: Lesson) -> Notebook:
    note = workspace.note("lesson") or {}
    attempts = {
        key: Attempt(**{"first_guess": each["guess"], **each}) for key, each in note.get("attempts", {}).items()
    }
    notebook = Notebook(attempts, note.get("answers", {}))
    upgraded = _upgraded(notebook, lesson)
    if upgraded != notebook:
        save_notebook(workspace, upgraded)
    return upgraded


def save_notebook(workspace: Workspace, notebook: Notebook) -> None:
    workspace.save_note("lesson", asdict(notebook))


def _upgraded(notebook: Notebook, lesson: Lesson) -> Notebook:
    """Takes in work that is saved under a file's name, and judgements that are saved by a check's number."""
    for step in lesson.steps:
        is_claimed = any(other.is_named(step.file) for other in lesson.steps)
        if step.file in notebook.attempts and not is_claimed and not _keys_of(notebook, step):  # it was given an id
            notebook = _with_attempt(notebook, step, notebook.attempts[step.file])
    taken = set()
    for step in lesson.recorded_steps:
        attempt = notebook.attempt(step)
        if not attempt:
            continue
        for (place, run), (number, check) in product(enumerate(step.runs), enumerate(lesson.record.checks)):
            for key in (f"{number} {run.label}", f"{number} {attempt.places[place][0]}"):  # formats 1 and 2
                if key in notebook.answers:
                    notebook = judge(notebook, step, place, check, notebook.answers[key])
                    taken.add(key)
    return replace(notebook, answers={key: text for key, text in notebook.answers.items() if key not in taken})


def draft_of(workspace: Workspace, step: Step) -> dict[str, Any]:
    """The settings that a learner has typed for a step's editable run, and has not committed yet."""
    drafts = {name.removeprefix(_DRAFT): draft for name, draft in workspace.notes(_DRAFT).items()}
    renumbered = (draft for name, draft in drafts.items() if step.is_named(name))
    return dict(drafts.get(step.key, next(renumbered, {})))


def save_draft(workspace: Workspace, step: Step, draft: Mapping[str, Any]) -> None:
    workspace.save_note(f"{_DRAFT}{step.key}", draft)


def start_again(workspace: Workspace) -> None:
    save_notebook(workspace, Notebook())
    workspace.delete_note(_ROUND)
    forget_readings(workspace)
    for name in workspace.notes(_DRAFT):
        workspace.delete_note(name)


def learner_ids(workspace: Workspace) -> tuple[str, str]:
    """Random ids for this workspace's learner, and for their present go at the lesson."""
    for name in ("lesson learner", _ROUND):
        if not workspace.note(name):
            workspace.save_note(name, uuid4().hex)
    return workspace.note("lesson learner"), workspace.note(_ROUND)


# In words


def answer_words(outcome: StepResult) -> str:
    if outcome.is_one_of and isinstance(outcome.answer, list):
        return " or ".join(outcome.answer)
    if isinstance(outcome.answer, int) or not outcome.unsettled:
        return spoken(outcome.answer)
    return ", ".join([*outcome.answer, *(f"perhaps {label}" for label in outcome.unsettled)])


def guess_words(attempt: Attempt) -> str:
    first, guess = attempt.first_guess, attempt.guess
    return f"“{spoken(guess)}”" + (f" (revised from “{spoken(first)}”)" if first != guess else "")


def modification(step: Step, attempt: Attempt) -> str:
    """Empty for a step that has nothing to change."""
    names = {"budget": "budget", "summary_rules": "summary instructions"}
    changes = [f"{names[name]}: {value}" for name, value in real_changes(step, attempt.changes).items()]
    return ("; ".join(changes) or "nothing was changed") if any(run.editable for run in step.runs) else ""


def spoken(answer: int | list[str]) -> str:
    return (", ".join(answer) or "none of them") if isinstance(answer, list) else str(answer)
