"""Runs a lesson step and works its answer out from the run. The lesson files hold no answers."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

from inspector.core.errors import InspectorError, ModelError
from inspector.core.scoring.answers import score_answers
from inspector.core.scoring.outcome import Checks, Option, Outcome
from inspector.core.setup.scenario import Scenario
from inspector.core.setup.settings import Settings, settings_for
from inspector.core.thread.history import History
from inspector.core.thread.records import Call, Checkpoint
from inspector.core.thread.removals import default_earlier
from inspector.core.thread.summaries import is_summarizer
from inspector.core.thread.turns import turns_of
from inspector.core.verdicts.facts import earlier_than, pin
from inspector.core.verdicts.summary_match import Judge
from inspector.core.verdicts.tracing import Trace, trace
from inspector.core.words import counted
from inspector.models import tokens
from inspector.models.choice import ModelChoice
from inspector.playing.asking import AskedRun, run_comparison
from inspector.stores.source import Progress
from inspector.strategies.catalog import STRATEGIES
from inspector.strategies.trim import BUDGET
from inspector.teaching.lessons import RunSpec, Step, scenario_of
from inspector.threads.cache_keys import digest, lesson_key, scenario_key
from inspector.threads.conversation import Conversation
from inspector.threads.erasure import delete
from inspector.threads.judgements import saved_judge
from inspector.threads.workspace import SavedThread, Workspace

Place = Sequence[str]  # where a run ended: its thread and checkpoint
Guess = int | list[str]
Mark = Literal["right", "wrong", "to check", "not done"]


@dataclass(frozen=True, slots=True)
class Seen:
    """What one run of a step did."""

    label: str
    thread: SavedThread
    history: History
    end: Checkpoint
    call: Call  # the answer that is measured
    trace: Trace | None
    asked: Outcome | None  # for a step that asks each question on its own fork


@dataclass(frozen=True, slots=True)
class StepResult:
    """A step's runs, and the answer that they give."""

    runs: Sequence[Seen]
    answer: Guess
    evidence: str
    is_one_of: bool = False  # the guess names one run, and any run of the answer is right

    @property
    def unsettled(self) -> list[str]:
        """The runs whose fact is neither known to be kept nor known to be lost."""
        if self.is_one_of or isinstance(self.answer, int):
            return []
        return [seen.label for seen in self.runs if seen.trace and seen.trace.status in ("unclear", "unknown")]

    def mark(self, guess: Guess) -> Mark:
        """A guess is never wrong on a fact that is open."""
        if isinstance(guess, int) or isinstance(self.answer, int):
            return "right" if guess == self.answer else "wrong"
        if self.is_one_of:
            return "right" if set(guess) <= set(self.answer) else "wrong"
        if set(guess) - set(self.unsettled) != set(self.answer):
            return "wrong"
        return "to check" if self.unsettled else "right"


def settings_of(step: Step, run: RunSpec, changes: Mapping[str, Any]) -> Settings:
    settings = replace(settings_for(scenario_of(step), run.strategy), send_summary=run.send_summary)
    settings = settings.changed(budget=run.budget)
    return settings.changed(**changes) if run.editable else settings


def digest_of(step: Step) -> str:
    """Of what a step runs, in plain values so that it is the same in later versions. Its prose is left out."""
    scenario = scenario_of(step)
    runs = [(run.strategy, run.ask, run.budget, run.send_summary, run.remove_all_but) for run in step.runs]
    texts = [message.text for message in scenario.messages] + [question.text for question in scenario.questions]
    return digest(runs, step.compare, texts)


def prediction_digest(step: Step) -> str:
    """Of what else a guess rests on: what is measured, and the rest of the scenario."""
    return digest(step.measure, step.fact, step.question, scenario_key(scenario_of(step)))


def real_changes(step: Step, changes: Mapping[str, Any]) -> dict[str, Any]:
    """The learner's settings that differ from what the step starts with."""
    run = next((run for run in step.runs if run.editable), None)
    start = settings_of(step, run, {}) if run else None
    was = {"budget": start.number(BUDGET), "summary_rules": start.summary_rules} if start else {}
    return {
        name: value for name, value in changes.items() if name in was and str(value).split() != str(was[name]).split()
    }


def calls_needed(step: Step) -> str:
    """In words. A summary or a tool round depends on what the model says."""
    scenario = scenario_of(step)
    answers = sum(len(scenario.questions) if step.compare else len(run.ask) for run in step.runs)
    others = answers if scenario.tools else sum(STRATEGIES[run.strategy].summarizes for run in step.runs)
    return f"{'about ' if others else ''}{counted(answers + others, 'call')}"


def run_step(
    workspace: Workspace, step: Step, changes: Mapping[str, Any], model: ModelChoice, progress: Progress | None = None
) -> list[Place]:
    """A run that this workspace has made before, with this model, is not made again."""
    scenario, places = scenario_of(step), []
    for done, run in enumerate(step.runs):
        if progress:
            progress(done, len(step.runs))
        settings = settings_of(step, run, changes)
        places.append(
            _compared(workspace, scenario, settings, model)
            if step.compare
            else _played(workspace, scenario, settings, run, model)
        )
    return places


def _compared(workspace: Workspace, scenario: Scenario, settings: Settings, model: ModelChoice) -> Place:
    run = AskedRun(workspace, scenario, Option(settings.strategy, "", settings), model, kind="lesson")
    run_comparison([run])
    outcome = run.outcome(Checks(tokens.counter()))
    if outcome.problem:
        raise ModelError(next((each.error for each in outcome.answers if each.error), "A question got no answer."))
    return run.history.thread_id, ""


def _played(workspace: Workspace, scenario: Scenario, settings: Settings, run: RunSpec, model: ModelChoice) -> Place:
    key = lesson_key(scenario, settings, run.ask, run.remove_all_but, model, tokens.counter().name)
    if (place := workspace.note(f"run {key}")) and workspace.find(place[0]):
        return list(place)
    conversation = Conversation(workspace, workspace.create(scenario, settings, "lesson"), model)
    try:
        conversation.play(turns_of(scenario, [scenario.questions[number - 1].text for number in run.ask]))
    except InspectorError:
        delete(workspace, [conversation.thread.id])  # half a run teaches nothing, and the next try starts afresh
        raise
    if run.remove_all_but is not None:
        conversation.remove_all_but(run.remove_all_but)
    place = (conversation.thread.id, conversation.history.latest.id)
    workspace.save_note(f"run {key}", place)
    return place


def outcome_of(workspace: Workspace, step: Step, places: Sequence[Place]) -> StepResult | None:
    """None when a run has been erased since."""
    judge = saved_judge(workspace)
    found = [_seen(workspace, step, run, place, judge) for run, place in zip(step.runs, places, strict=False)]
    runs = [seen for seen in found if seen]
    is_whole = len(runs) == len(step.runs) == len(places)
    return StepResult(runs, *_measure(step, runs), is_one_of=step.measure == "costliest") if is_whole else None


def _seen(workspace: Workspace, step: Step, run: RunSpec, place: Place, judge: Judge) -> Seen | None:
    thread, scenario = workspace.find(place[0]), scenario_of(step)
    if thread is None:
        return None
    history = workspace.backend.history(thread.id)
    question = scenario.questions[(step.question if step.compare else run.ask[-1]) - 1]
    end, asked = history.get(place[1]), None
    if step.compare:
        checks = Checks(tokens.counter(thread.counter), judge=judge)
        asked = score_answers(Option(run.strategy, run.label, thread.settings), history, scenario.questions, checks)
        end = None if asked.problem else asked.answers[step.question - 1].end
    if end is None or not (calls := _turn_calls(history, end)):
        return None
    call = next((call for call in calls if not is_summarizer(history, call)), calls[0])
    phrase = step.fact or next(iter(question.needs), "")
    traced = (
        trace(history, call, pin(phrase, earlier_than(history, call)), tokens.count, judge=judge) if phrase else None
    )
    return Seen(run.label, thread, history, end, call, traced, asked)


def _turn_calls(history: History, end: Checkpoint) -> list[Call]:
    rows = history.ancestry(end)
    start = max(index for index, row in enumerate(rows) if row.source == "input")
    return [call for row in rows[start:] for call in history.calls_at(row)]


def _measure(step: Step, runs: Sequence[Seen]) -> tuple[Guess, str]:
    first = runs[0]
    stored, sent = len(first.end.messages), len(first.call.input)
    match step.measure:
        case "got_fact":
            traces = {seen.label: seen.trace for seen in runs if seen.trace}
            told = [f"{label}: {t.in_words}" for label, t in traces.items()]
            if step.fact and all(each.was_never_stated for each in traces.values()):
                told = [f"No earlier message holds “{step.fact}”, so no run could get it"]
            return [label for label, t in traces.items() if t.is_kept], f"{'; '.join(told)}."
        case "costliest":
            totals = {s.label: s.asked.work.estimated_input if s.asked else _input_tokens(s) for s in runs}
            told = [f"{label}: {total:,} input tokens" for label, total in totals.items()]
            return [label for label, total in totals.items() if total == max(totals.values())], f"{'; '.join(told)}."
        case "stored" | "sent":
            evidence = (
                f"The state holds {counted(stored, 'message')} after the reply. The model was sent {sent}, "
                "counting any that the node added."
            )
            return stored if step.measure == "stored" else sent, evidence
        case "earlier":
            earlier = len(default_earlier(first.history, first.end).messages)
            return earlier, f"The latest snapshot holds {counted(stored, 'message')}, and the earlier one {earlier}."
        case "calls":
            nodes = [call.node for call in _turn_calls(first.history, first.end)]
            return len(nodes), f"The calls were made by: {', then '.join(nodes)}."


def _input_tokens(seen: Seen) -> int:
    calls = (call for row in seen.history.ancestry(seen.end) for call in seen.history.calls_at(row))
    return sum(tokens.counter(seen.thread.counter)(call.input) for call in calls)
