"""A learner's progress, the record table at the end of the lesson, and the hand-in."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

from inspector.core.comparison import Cell
from inspector.core.costs import Counter
from inspector.core.prompt import model_label
from inspector.core.words import counted
from inspector.render.html import Paging, render, table_html
from inspector.teaching.lessons import Record, Step
from inspector.teaching.marking import Outcome, Seen, digest_of, outcome_of
from inspector.threads.workspace import Workspace

JUDGEMENTS = ("yes", "no", "unclear")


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
        """None also when the step has been rewritten since, as its runs would then stand under the wrong labels."""
        attempt = self.attempts.get(step.key)
        return attempt if attempt and attempt.get("digest") in (None, digest_of(step)) else None

    def done(self, workspace: Workspace, steps: Sequence[Step]) -> set[str]:
        """The steps that were run, and whose threads have not been erased since."""
        saved = {thread.id for thread in workspace.threads()}
        made = {step.key: attempt["places"] for step in steps if (attempt := self.attempt(step))}
        return {key for key, places in made.items() if all(place[0] in saved for place in places)}

    def outcome(self, workspace: Workspace, step: Step) -> Outcome | None:
        attempt = self.attempt(step)
        return outcome_of(workspace, step, attempt["places"]) if attempt else None


def spoken(answer: int | list[str]) -> str:
    return (", ".join(answer) or "none of them") if isinstance(answer, list) else str(answer)


def record_runs(record: Record, outcomes: Mapping[str, Outcome]) -> list[Seen]:
    runs = (seen for key in record.steps if key in outcomes for seen in outcomes[key].runs if seen.column)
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


def hand_in(
    steps: Sequence[Step], record: Record, outcomes: Mapping[str, Outcome], notebook: Notebook, counter: Counter
) -> str:
    whole, runs = Paging(everything=True), record_runs(record, outcomes)
    predictions = [
        [step.title, step.predict, spoken(notebook.attempts[step.key]["guess"]), spoken(found.answer), found.evidence]
        if (found := outcomes.get(step.key))
        else [step.title, step.predict, "not done", "", ""]
        for step in steps
    ]
    table: list[list[object]] = []
    for number, check in enumerate(record.checks):
        table.append([check, *(evidence(seen, number) for seen in runs)])
        table.append(
            ["My judgement", *(notebook.answers.get(f"{number} {seen.label}") or "not given" for seen in runs)]
        )
    table.append([COST_HEADING, *map(cost, runs)])
    changed = [a["changes"] for a in notebook.attempts.values() if a.get("changes")]
    written = [
        [f"My modification: {name.replace('_', ' ')}", value] for changes in changed for name, value in changes.items()
    ]
    written += [[question, notebook.answers.get(question) or "not answered"] for question in record.exit_questions]
    sections = [
        ("Predictions", table_html(["Step", "Question", "My guess", "The run", "Evidence"], predictions, whole)),
        ("Record", table_html(["Check", *(seen.label for seen in runs)], table, whole)),
        ("My explanations", table_html(["Question", "Answer"], written, whole)),
    ]
    models = dict.fromkeys(seen.call.model for outcome in outcomes.values() for seen in outcome.runs)
    name = notebook.answers.get("name")
    title = f"Stored state and model context{f': {name}' if name else ''}"
    return render("report", title=title, models=models, counter=counter, sections=sections)
