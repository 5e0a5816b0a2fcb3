"""Follows a fact to every answer that comes after it was stated."""

from collections.abc import Iterable, Sequence

from inspector.core.thread.history import History
from inspector.core.thread.messages import last_question
from inspector.core.thread.records import Call
from inspector.core.verdicts.facts import Fact, earlier_than
from inspector.core.verdicts.stored_vs_sent import state_read
from inspector.core.verdicts.summary_match import Judge
from inspector.core.verdicts.tracing import VERDICTS, Trace, trace
from inspector.core.verdicts.truncation import Count


def badness(traced: Trace) -> int:
    return VERDICTS.index(traced.verdict)


def worst_call(
    history: History, calls: Sequence[Call], fact: Fact, count: Count, judge: Judge | None = None
) -> tuple[Call, Trace]:
    """The first of the calls that fared worst. `fact` is pinned for the last one."""
    question = last_question(state_read(history, calls[-1]).messages)
    if fact.source:
        later = [call for call in calls[:-1] if _came_after(history, call, fact)]
    else:  # such as a rule in the system prompt, which every call should have
        later = [] if question and fact.is_in(question.shown) else list(calls[:-1])
    traces = ((call, trace(history, call, fact, count, judge=judge)) for call in (*later, calls[-1]))
    return max(traces, key=lambda pair: badness(pair[1]))


def _came_after(history: History, call: Call, fact: Fact) -> bool:
    return any(fact.source and message.id == fact.source.id for message in earlier_than(history, call))


def worst_of_each(traces: Iterable[Trace]) -> list[Trace]:
    """A fact counts once, however many calls it was followed to. It is kept only if all of them got it."""
    worst: dict[str, Trace] = {}
    for each in traces:
        worst[each.fact.phrase] = max(worst.get(each.fact.phrase, each), each, key=badness)
    return list(worst.values())
