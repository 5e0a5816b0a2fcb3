"""The record table at the end of the lesson, and the hand-in."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

from inspector.core.cost.prices import TokenCounter
from inspector.core.thread.prompt import model_label
from inspector.core.words import counted
from inspector.render.html import Paging, render, table_html
from inspector.teaching.hand_ins import FirstGuess, HandIn, Written
from inspector.teaching.lessons import Lesson, Step, built_in_checks
from inspector.teaching.marking import Seen, StepResult
from inspector.teaching.progress import FirstResult, Notebook, learner_ids, modification, spoken
from inspector.threads.workspace import Workspace

JUDGEMENTS = ("yes", "no", "unclear")
_FACTS, _ANSWERS, _FIGURES = range(3)  # what each check is shown beside


@dataclass(frozen=True, slots=True)
class RecordedRun:
    """One column of the record."""

    label: str
    step: Step
    place: int  # among the step's runs
    seen: Seen


def record_runs(lesson: Lesson, outcomes: Mapping[str, StepResult]) -> list[RecordedRun]:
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
    answers = seen.asked.answers if seen.asked else ()
    if check == _FACTS:
        return [{"trace": each} for answer in answers for each in answer.traces]
    if check == _ANSWERS:
        model = model_label(seen.call.model)
        return [
            part for answer in answers for part in (f"{answer.question.text} ({model})", {"prose": answer.text or ""})
        ]
    figures = [figure for answer in answers for figure in answer.unsupported]
    return [f"Not in its input: {', '.join(figures)}" if figures else "Every figure in the answers is in their input."]


def cost(seen: Seen) -> str:
    work = seen.asked.work if seen.asked else None
    return f"{work.estimated_input:,} tokens, {counted(work.calls, 'call')}" if work else ""


COST_HEADING = "Estimated input and calls, the summary included"


def contradiction(seen: Seen, number: int, check: str, judgement: str) -> str:
    """What a run shows against a judgement. A reworded check may ask the opposite, so it is left alone.

    So is a fact that the summary's words did not settle.
    """
    answers = seen.asked.answers if seen.asked else ()
    if check != built_in_checks()[number]:
        return ""
    traces = [trace for answer in answers for trace in answer.traces]
    lost = [trace.fact.phrase for trace in traces if trace.status == "lost" and not trace.open_fact]
    figures = [figure for answer in answers for figure in answer.unsupported]
    if number == _FACTS and judgement == "yes" and lost:
        return f"“{lost[0]}” was not in the input"
    if (
        number == _FACTS
        and judgement == "no"
        and traces
        and all(trace.is_kept and not trace.open_fact for trace in traces)
    ):
        return "every statement was in the input"
    if number == _FIGURES and judgement == "yes" and figures:
        return f"an answer has {figures[0]}, which was not in its input"
    if number == _FIGURES and judgement == "no" and not figures:
        return "every figure in the answers was in their input"
    return ""


def hand_in(workspace: Workspace, lesson: Lesson, notebook: Notebook, counter: TokenCounter) -> str:
    not_done = notebook.not_done(workspace, lesson.steps)
    outcomes = notebook.outcomes(workspace, lesson.steps)
    runs = record_runs(lesson, outcomes)
    record, flags = _record_table(lesson, runs, notebook)
    learner, lesson_round = learner_ids(workspace)
    firsts = [None if step.key in not_done else notebook.first_result(workspace, step) for step in lesson.steps]
    work = HandIn(
        name=notebook.answers.get("name", "").strip(),
        learner=learner,
        round=lesson_round,
        time=datetime.now(UTC),
        written=_written(lesson, notebook),
        guesses=[_guess(step, first) for step, first in zip(lesson.steps, firsts, strict=True)],
        flags=flags,
    )
    guesses = [
        [
            each.step,
            each.question,
            each.guess or "",
            each.mark,
            each.answer,
            first.evidence if first else not_done.get(each.key, ""),
        ]
        for each, first in zip(work.guesses, firsts, strict=True)
    ]
    readings = [
        [step.title, seen.label, {"trace": seen.trace}]
        for step in lesson.steps
        for seen in (outcomes[step.key].runs if step.key in outcomes and step.measure == "got_fact" else ())
        if seen.trace and seen.trace.open_fact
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
    if readings:
        sections.insert(2, ("Summaries that had to be read", table_html(["Step", "Run", "The fact"], readings, whole)))
    models = dict.fromkeys(seen.call.model for outcome in outcomes.values() for seen in outcome.runs)
    title = f"Stored state and model context{f': {work.name}' if work.name else ''}"
    return render(
        "report", title=title, models=models, counter=counter, sections=sections, work=work.model_dump(mode="json")
    )


def _written(lesson: Lesson, notebook: Notebook) -> list[Written]:
    written = [
        Written(key=each.key, question=each.text, answer=notebook.answer(each)) for each in lesson.record.questions
    ]
    for asked, text in notebook.earlier_answers(lesson.record).items():
        written.append(Written(question=f"Asked earlier: {asked}", answer=text))
    for step in lesson.steps:
        attempt = notebook.attempt(step)
        if attempt and (changed := modification(step, attempt)):
            written.append(Written(key=step.key, question=f"What I changed in “{step.title}”", answer=changed))
    return written


def _guess(step: Step, first: FirstResult | None) -> FirstGuess:
    asked = {"key": step.key, "step": step.title, "question": step.predict}
    if not first:
        return FirstGuess.model_validate(asked)
    return FirstGuess(**asked, guess=spoken(first.guess), answer=first.answer, result=first.mark)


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
