"""The record table at the end of the lesson, and the hand-in."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from inspector.core.cost.prices import TokenCounter
from inspector.core.thread.prompt import model_label
from inspector.core.words import counted
from inspector.render.html import Paging, render, table_html
from inspector.teaching.hand_ins import FirstGuess, HandIn, Written
from inspector.teaching.lessons import Lesson, Step, built_in_checks
from inspector.teaching.marking import Outcome, Seen
from inspector.teaching.progress import Notebook, modification, spoken

JUDGEMENTS = ("yes", "no", "unclear")
_FACTS, _ANSWERS, _FIGURES = range(3)  # what each check is shown beside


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


def evidence(seen: Seen, check: int) -> list[object]:
    """What a run shows for one of the record's three checks."""
    cells = seen.column.cells if seen.column else ()
    if check == _FACTS:
        return [
            {"status": t.status, "note": f"“{t.quote}”" if t.status != "lost" else f"{t.fact.phrase}: {t.cause}"}
            for cell in cells
            for t in cell.traces
        ]
    if check == _ANSWERS:
        return [f"Q: {cell.question.text}\nA ({model_label(seen.call.model)}): {cell.answer}" for cell in cells]
    figures = [figure for cell in cells for figure in cell.unsupported]
    return [f"Not in its input: {', '.join(figures)}" if figures else "Every figure in the answers is in their input."]


def cost(seen: Seen) -> str:
    work = seen.column.work if seen.column else None
    return f"{work.estimated_input:,} tokens, {counted(work.calls, 'call')}" if work else ""


COST_HEADING = "Estimated input and calls, the summary included"


def contradiction(seen: Seen, number: int, check: str, judgement: str) -> str:
    """What a run shows against a judgement. A reworded check may ask the opposite, so it is left alone."""
    cells = seen.column.cells if seen.column else ()
    if check != built_in_checks()[number]:
        return ""
    traces = [trace for cell in cells for trace in cell.traces]
    lost = [trace.fact.phrase for trace in traces if trace.status == "lost"]
    figures = [figure for cell in cells for figure in cell.unsupported]
    if number == _FACTS and judgement == "yes" and lost:
        return f"“{lost[0]}” was not in the input"
    if number == _FACTS and judgement == "no" and traces and all(trace.is_kept for trace in traces):
        return "every statement was in the input"
    if number == _FIGURES and judgement == "yes" and figures:
        return f"an answer has {figures[0]}, which was not in its input"
    if number == _FIGURES and judgement == "no" and not figures:
        return "every figure in the answers was in their input"
    return ""


def hand_in(lesson: Lesson, outcomes: Mapping[str, Outcome], notebook: Notebook, counter: TokenCounter) -> str:
    runs = record_runs(lesson, outcomes)
    record, flags = _record_table(lesson, runs, notebook)
    work = HandIn(
        name=notebook.answers.get("name", "").strip(),
        written=_written(lesson, notebook),
        guesses=[_guess(step, outcomes.get(step.key), notebook) for step in lesson.steps],
        flags=flags,
    )
    guesses = [
        [each.step, each.question, each.guess or "", each.mark, each.answer, outcome.evidence if outcome else ""]
        for each, outcome in zip(work.guesses, (outcomes.get(step.key) for step in lesson.steps), strict=True)
    ]
    whole = Paging(everything=True)
    sections = [
        ("My explanations", render("written", answers=work.written)),
        (
            f"My first guesses: {work.score}",
            table_html(["Step", "Question", "My first guess", "Mark", "The run", "Evidence"], guesses, whole),
        ),
        ("Record", table_html(["Check", *(run.label for run in runs)], record, whole)),
    ]
    models = dict.fromkeys(seen.call.model for outcome in outcomes.values() for seen in outcome.runs)
    title = f"Stored state and model context{f': {work.name}' if work.name else ''}"
    return render("report", title=title, models=models, counter=counter, sections=sections, work=work.model_dump())


def _written(lesson: Lesson, notebook: Notebook) -> list[Written]:
    answers = {question.text: notebook.answer(question) for question in lesson.record.questions}
    answers |= {f"Asked earlier: {asked}": text for asked, text in notebook.earlier_answers(lesson.record).items()}
    for step in lesson.steps:
        attempt = notebook.attempt(step)
        if attempt and (changed := modification(step, attempt)):
            answers[f"What I changed in “{step.title}”"] = changed
    return [Written(question=question, answer=answer) for question, answer in answers.items()]


def _guess(step: Step, outcome: Outcome | None, notebook: Notebook) -> FirstGuess:
    attempt = notebook.attempt(step)
    if not (attempt and outcome):
        return FirstGuess(step=step.title, question=step.predict)
    answer = spoken(outcome.answer if attempt.first_answer is None else attempt.first_answer)
    return FirstGuess(step=step.title, question=step.predict, guess=spoken(attempt.first_guess), answer=answer)


def _record_table(
    lesson: Lesson, runs: Sequence[RecordedRun], notebook: Notebook
) -> tuple[list[list[object]], list[str]]:
    """Its rows, and the judgements that their runs contradict."""
    rows: list[list[object]] = []
    flags = []
    for number, check in enumerate(lesson.record.checks):
        judged: list[object] = ["My judgement"]
        for run in runs:
            given = notebook.judgement(run.step, run.place, check)
            if shown := contradiction(run.seen, number, check, given):
                judged.append({"status": "warning", "words": given, "note": f"The run contradicts this: {shown}."})
                flags.append(f"{run.label}: “{given}”, but {shown}")
            else:
                judged.append(given or "not given")
        rows += [[check, *(evidence(run.seen, number) for run in runs)], judged]
    return [*rows, [COST_HEADING, *(cost(run.seen) for run in runs)]], flags
