"""The record table at the end of the lesson, and the hand-in."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from inspector.core.comparing.columns import Cell
from inspector.core.cost.prices import TokenCounter
from inspector.core.thread.prompt import model_label
from inspector.core.words import counted
from inspector.render.html import Paging, render, table_html
from inspector.teaching.lessons import Lesson, Step
from inspector.teaching.marking import Outcome, Seen
from inspector.teaching.progress import Notebook, guess_words, modification, spoken

JUDGEMENTS = ("yes", "no", "unclear")


@dataclass(frozen=True, slots=True)
class RecordedRun:
    """One column of the record."""

    label: str
    step: Step
    place: int  # among the step's runs
    seen: Seen


def record_runs(lesson: Lesson, outcomes: Mapping[str, Outcome]) -> list[RecordedRun]:
    """A run that a later step repeats under the same label is listed once."""
    runs: list[RecordedRun] = []
    for step in (each for each in lesson.recorded_steps if each.key in outcomes):
        for place, seen in enumerate(outcomes[step.key].runs):
            namesakes = [run.seen for run in runs if run.seen.label == seen.label]
            if all(other.thread.id != seen.thread.id for other in namesakes):
                label = f"{seen.label} (step {lesson.steps.index(step) + 1})" if namesakes else seen.label
                runs.append(RecordedRun(label, step, place, seen))
    return runs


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
        table.append([check, *(evidence(run.seen, number) for run in runs)])
        table.append(["My judgement", *(notebook.judgement(run.step, run.place, check) or "not given" for run in runs)])
    table.append([COST_HEADING, *(cost(run.seen) for run in runs)])
    written += [[question.text, notebook.answer(question) or "not answered"] for question in record.questions]
    written += [[f"Asked earlier: {asked}", text] for asked, text in notebook.earlier_answers(record).items()]
    sections = [
        ("Predictions", table_html(["Step", "Question", "My guess", "The run", "Evidence"], predictions, whole)),
        ("Record", table_html(["Check", *(run.label for run in runs)], table, whole)),
        ("My explanations", table_html(["Question", "Answer"], written, whole)),
    ]
    models = dict.fromkeys(seen.call.model for outcome in outcomes.values() for seen in outcome.runs)
    name = notebook.answers.get("name")
    title = f"Stored state and model context{f': {name}' if name else ''}"
    return render("report", title=title, models=models, counter=counter, sections=sections)
