"""A recorded conversation under each option, as results that can be set beside what was really run."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from inspector.core.cost.prices import TokenCounter, Work, total_work, work_of
from inspector.core.cost.prompt_cache import CacheRule
from inspector.core.scoring.comparison import AS_RECORDED, Result
from inspector.core.scoring.transcript import Curve, Transcript, replay_id
from inspector.core.setup.settings import Settings
from inspector.core.thread.history import History
from inspector.core.thread.records import Call, Message
from inspector.core.thread.summaries import is_summarizer
from inspector.core.verdicts.every_call import worst_call
from inspector.core.verdicts.facts import Fact, earlier_than, message_fact, pin, pinned_fact
from inspector.core.verdicts.needs import needs_of
from inspector.core.verdicts.tracing import Trace

AS_RECORDED_LABEL = "As recorded"


@dataclass(frozen=True, slots=True)
class Measure:
    """What is checked and counted for each option."""

    counter: TokenCounter
    pinned: Sequence[str | int] = ()  # typed facts, and messages by their numbers
    at_every_call: bool = False  # for those; otherwise at the last one
    rule: CacheRule | None = None


def as_recorded(recording: Transcript, measure: Measure) -> Result:
    """The real calls. They are counted as a replay's are, so that the two can be compared."""
    history, settings = recording.history, Settings(AS_RECORDED)
    if not (history and recording.answers):
        return without_figures(AS_RECORDED_LABEL, settings, "no call record matches this thread")
    earlier = earlier_than(history, recording.answers[-1])
    facts = [pinned_fact(history, each, earlier) for each in measure.pinned]
    summarizing = [call for call in recording.calls if is_summarizer(history, call)]
    return Result(
        AS_RECORDED_LABEL,
        settings,
        _traces(history, recording.answers, facts, measure),
        _estimated(recording.calls, measure),
        _estimated(summarizing, measure),
        needs=needs_of(history, measure.counter, recording.calls),
    )


def replayed(recording: Transcript, label: str, settings: Settings, history: History, measure: Measure) -> Result:
    """`history` is the option's replay. What it could not change is added from the recording."""
    replies = {message.id: place for place, message in enumerate(recording.messages)}
    answers = [call for call in history.calls if call.output and call.output.id in replies]
    summarizing = [call for call in history.calls if is_summarizer(history, call)]
    if recording.frames:  # a reply that no recorded call gave, such as a fixed greeting, cost nothing
        answers = [call for call in answers if call.output and replies[call.output.id] in recording.frames]
    earlier = earlier_than(history, answers[-1])
    facts = [
        pin(each, earlier) if isinstance(each, str) else _numbered(recording, each, earlier) for each in measure.pinned
    ]
    needs = needs_of(history, measure.counter, answers)
    if recording.history:
        needs += needs_of(recording.history, measure.counter, recording.fixed_calls)
    calls = sorted([*answers, *summarizing], key=lambda call: history.call_position[call.id]) + recording.fixed_calls
    traces = _traces(history, answers, facts, measure)
    return Result(label, settings, traces, _estimated(calls, measure), _estimated(summarizing, measure), needs=needs)


def options_of(recording: Transcript, curves: Sequence[Curve], measure: Measure) -> list[Result]:
    """For a stored thread, As recorded comes first."""
    results = [as_recorded(recording, measure)] if recording.history else []
    for curve in curves:
        if recording.problem:
            result = without_figures(curve.label, curve.settings, recording.problem)
        else:
            result = replayed(recording, curve.label, curve.settings, curve.history, measure)
        results.append(replace(result, numbers=curve.numbers))
    return results


def without_figures(label: str, settings: Settings, problem: str) -> Result:
    return Result(label, settings, (), total_work([]), total_work([]), problem)


def over_threads(results: Sequence[Result]) -> Result:
    """One option's results on several threads. A typed fact counts in each thread that states it."""
    return replace(
        results[0],
        traces=[replace(each, step=None) for result in results for each in result.traces if each.fact.source],
        work=total_work([each.work for each in results]),
        summarizing=total_work([each.summarizing for each in results]),
        needs=[need for each in results for need in each.needs],
        problem=next((each.problem for each in results if each.problem), ""),
    )


def _estimated(calls: Sequence[Call], measure: Measure) -> Work:
    return work_of((replace(call, usage=None) if call.usage else call for call in calls), measure.counter, measure.rule)


def _traces(history: History, answers: Sequence[Call], facts: Sequence[Fact], measure: Measure) -> list[Trace]:
    calls = answers if measure.at_every_call else answers[-1:]
    return [worst_call(history, calls, fact, measure.counter)[1] for fact in facts]


def _numbered(recording: Transcript, number: int, earlier: Sequence[Message]) -> Fact:
    wanted = replay_id(recording.numbers.get(number, number - 1))
    message = next((message for message in earlier if message.id == wanted), None)
    return message_fact(number, message)
