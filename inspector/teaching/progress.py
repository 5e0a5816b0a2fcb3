"""A learner's progress, the record table at the end of the lesson, and the hand-in."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

from inspector.core.comparing.columns import Cell
from inspector.core.cost.prices import TokenCounter
from inspector.core.thread.prompt import model_label
from inspector.core.words import counted
from inspector.render.html import Paging, render, table_html
from inspector.teaching.lessons import ExitQuestion, Lesson, Record, Step, unnumbered
from inspector.teaching.marking import Outcome, Place, Seen, digest_of, outcome_of, prediction_digest, real_changes
from inspector.threads.workspace import Workspace

JUDGEMENTS = ("yes", "no", "unclear")
_DRAFT = "lesson draft "


@dataclass(slots=True)
class Notebook:
    """A learner's saved guesses and answers."""

    attempts: dict[str, dict[str, Any]] = field(default_factory=dict)  # by step: the guess, and where its runs are
    answers: dict[str, str] = field(default_factory=dict)  # judgements and written answers

    @classmethod
    def of(cls, workspace: Workspace) -> "Notebook":
        return cls(**workspace.note("lesson") or {})

    def save(self, workspace: Workspace) -> None:
        workspace.save_note("lesson", asdict(self))

    def attempt(self, step: Step) -> dict[str, Any] | None:
        """None also when an edit has changed what the step runs or measures. A renumbered file keeps its attempt."""
        renumbered = [key for key in self.attempts if unnumbered(key) == unnumbered(step.file)]
        made = (self.attempts[key] for key in (step.key, step.file, *renumbered) if key in self.attempts)
        return next((fitted for attempt in made if (fitted := _fitted(attempt, step))), None)

    def commit(self, step: Step, guess: int | list[str], places: Sequence[Place], changes: Mapping[str, Any]) -> None:
        earlier = self.attempt(step)
        self.attempts[step.key] = {
            "guess": guess,
            "first_guess": earlier["first_guess"] if earlier else guess,
            "labels": [run.label for run in step.runs],
            "places": places,
            "changes": changes,
            "digest": digest_of(step),
            "prediction": prediction_digest(step),
        }
        if earlier and real_changes(step, earlier.get("changes", {})) != real_changes(step, changes):
            for key in (f"{check} {run.label}" for check in range(3) for run in step.runs if run.editable):
                self.answers.pop(key, None)

    def judgement(self, check: int, seen: Seen) -> str:
        """A judgement is of one run, so it is saved by thread. Format 1 saved it by label."""
        return self.answers.get(judgement_key(check, seen), self.answers.get(f"{check} {seen.label}", ""))

    def answer(self, question: ExitQuestion) -> str:
        return self.answers.get(question.key, self.answers.get(question.text, ""))

    def earlier_answers(self, record: Record) -> dict[str, str]:
        """To questions that have been reworded or taken out since."""
        asked = {"name", *(key for question in record.questions for key in (question.key, question.text))}
        return {k: text for k, text in self.answers.items() if k not in asked and text and not re.match(r"[012] ", k)}

    def done(self, workspace: Workspace, steps: Sequence[Step]) -> set[str]:
        """The steps that were run, and whose threads have not been erased since."""
        saved = {thread.id for thread in workspace.threads()}
        made = {step.key: attempt["places"] for step in steps if (attempt := self.attempt(step))}
        return {key for key, places in made.items() if all(place[0] in saved for place in places)}

    def outcome(self, workspace: Workspace, step: Step) -> Outcome | None:
        attempt = self.attempt(step)
        return outcome_of(workspace, step, attempt["places"]) if attempt else None


def _fitted(attempt: dict[str, Any], step: Step) -> dict[str, Any] | None:
    """The attempt with its guesses under today's labels, if it still answers the step."""
    if attempt.get("digest") not in (None, digest_of(step)):
        return None
    if attempt.get("prediction") not in (None, prediction_digest(step)):
        return None
    labels = [run.label for run in step.runs]
    renamed = dict(zip(attempt.get("labels", labels), labels, strict=False))
    guesses = {"guess": attempt["guess"], "first_guess": attempt.get("first_guess", attempt["guess"])}
    for name, guess in guesses.items():
        if isinstance(guess, list) != step.picks_runs or (step.picks_runs and not set(guess) <= set(renamed)):
            return None
        guesses[name] = [renamed[label] for label in guess] if step.picks_runs else guess
    return attempt | guesses


def draft_of(workspace: Workspace, step: Step) -> dict[str, Any]:
    """The settings that a learner has typed for a step's editable run, and has not committed yet."""
    return workspace.note(f"{_DRAFT}{step.key}") or {}


def save_draft(workspace: Workspace, step: Step, draft: Mapping[str, Any]) -> None:
    workspace.save_note(f"{_DRAFT}{step.key}", draft)


def start_again(workspace: Workspace) -> None:
    Notebook().save(workspace)
    for name in workspace.notes(_DRAFT):
        workspace.delete_note(name)


def judgement_key(check: int, seen: Seen) -> str:
    return f"{check} {seen.thread.id}"


def guess_words(attempt: Mapping[str, Any]) -> str:
    first, guess = attempt["first_guess"], attempt["guess"]
    return f"“{spoken(guess)}”" + (f" (revised from “{spoken(first)}”)" if first != guess else "")


def modification(step: Step, attempt: Mapping[str, Any]) -> str:
    """Empty for a step that has nothing to change."""
    names = {"budget": "budget", "summary_rules": "summary instructions"}
    changes = [f"{names[name]}: {value}" for name, value in real_changes(step, attempt.get("changes", {})).items()]
    return ("; ".join(changes) or "nothing was changed") if any(run.editable for run in step.runs) else ""


def spoken(answer: int | list[str]) -> str:
    return (", ".join(answer) or "none of them") if isinstance(answer, list) else str(answer)


def record_runs(lesson: Lesson, outcomes: Mapping[str, Outcome]) -> list[Seen]:
    keys = [step.key for name in lesson.record.steps for step in lesson.steps if name in (step.key, step.file)]
    runs = (seen for key in keys if key in outcomes for seen in outcomes[key].runs if seen.column)
    return list({seen.label: seen for seen in runs}.values())


def _facts_in_input(seen: Seen, cells: Sequence[Cell]) -> list[object]:
    return [
        {"status": t.status, "note": f"“{t.quote}”" if t.status != "lost" else f"{t.fact.phrase}: {t.cause}"}
        for cell in cells
        for t in cell.traces
    ]


def _answers(seen: Seen, cells: Sequence[Cell]) -> list[object]:
    return [f"Q: {cell.question.text}\nA ({model_label(seen.call.model)}): {cell.answer}" for cell in cells]


def _unsupported_figures(seen: Seen, cells: Sequence[Cell]) -> list[object]:
    figures = [figure for cell in cells for figure in cell.unsupported]
    return [f"Not in its input: {', '.join(figures)}" if figures else "Every figure in the answers is in their input."]


def evidence(seen: Seen, check: int) -> list[object]:
    """What a run shows for one of the record's three checks."""
    return (_facts_in_input, _answers, _unsupported_figures)[check](seen, seen.column.cells if seen.column else ())


def cost(seen: Seen) -> str:
    work = seen.column.work if seen.column else None
    return f"{work.estimated_input:,} tokens, {counted(work.calls, 'call')}" if work else ""


COST_HEADING = "Estimated input and calls, the summary included"


def hand_in(lesson: Lesson, outcomes: Mapping[str, Outcome], notebook: Notebook, counter: TokenCounter) -> str:
    whole, record, runs = Paging(everything=True), lesson.record, record_runs(lesson, outcomes)
    predictions, written = [], []
    for step in lesson.steps:
        found, attempt = outcomes.get(step.key), notebook.attempt(step)
        result = [guess_words(attempt), spoken(found.answer), found.evidence] if found and attempt else None
        predictions.append([step.title, step.predict, *(result or ["not done", "", ""])])
        if attempt and (changed := modification(step, attempt)):
            written.append(["My modification", changed])
    table: list[list[object]] = []
    for number, check in enumerate(record.checks):
        table.append([check, *(evidence(seen, number) for seen in runs)])
        table.append(["My judgement", *(notebook.judgement(number, seen) or "not given" for seen in runs)])
    table.append([COST_HEADING, *map(cost, runs)])
    written += [[question.text, notebook.answer(question) or "not answered"] for question in record.questions]
    written += [[f"Asked earlier: {asked}", text] for asked, text in notebook.earlier_answers(record).items()]
    sections = [
        ("Predictions", table_html(["Step", "Question", "My guess", "The run", "Evidence"], predictions, whole)),
        ("Record", table_html(["Check", *(seen.label for seen in runs)], table, whole)),
        ("My explanations", table_html(["Question", "Answer"], written, whole)),
    ]
    models = dict.fromkeys(seen.call.model for outcome in outcomes.values() for seen in outcome.runs)
    name = notebook.answers.get("name")
    title = f"Stored state and model context{f': {name}' if name else ''}"
    return render("report", title=title, models=models, counter=counter, sections=sections)
