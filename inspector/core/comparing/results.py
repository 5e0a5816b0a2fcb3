"""One line of a comparison's result for each strategy, and what can be said about it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from inspector.core.comparing.columns import Column
from inspector.core.cost.prices import Prices, Work
from inspector.core.setup.settings import Settings
from inspector.core.verdicts.tracing import Trace
from inspector.core.words import counted, shortened

_NO_DIFFERENCE = 0.005
_BEST_FIRST = ("sent", "in_summary", "unclear", "unknown", "lost")


@dataclass(frozen=True, slots=True)
class Result:
    """What one strategy kept and what it took."""

    label: str
    settings: Settings
    traces: Sequence[Trace]
    work: Work
    summarizing: Work
    problem: str = ""  # why its figures cannot be compared

    @property
    def kept(self) -> int:
        return sum(each.is_kept for each in self.traces)


def result_of(column: Column) -> Result:
    failed, missing = sum(bool(cell.error) for cell in column.cells), sum(not cell.compared for cell in column.cells)
    problem = f"{counted(failed, 'question')} failed" if failed else f"{counted(missing, 'question')} not asked yet"
    traces = worst_of_each(each for cell in column.cells for each in cell.traces)
    return Result(column.label, column.settings, traces, column.work, column.compaction, problem if missing else "")


def worst_of_each(traces: Iterable[Trace]) -> list[Trace]:
    """A fact counts once, however many calls it was followed to. It is kept only if all of them got it."""
    worst: dict[str, Trace] = {}
    for each in traces:
        known = worst.setdefault(each.fact.phrase, each)
        if _BEST_FIRST.index(each.status) > _BEST_FIRST.index(known.status):
            worst[each.fact.phrase] = each
    return list(worst.values())


def baseline_of(results: Sequence[Result]) -> Result | None:
    return next((each for each in results if each.settings.strategy == "full" and not each.problem), None)


def trade_off(result: Result, baseline: Result | None, prices: Prices) -> str:
    if result.problem:
        return f"{result.problem.capitalize()}, so it cannot be compared."
    facts = _about_facts(result.traces)
    if result is baseline or not baseline or not (base := prices.cost(baseline.work, with_cache=False)):
        return f"{facts or 'The baseline'}."
    plain = _change(prices.cost(result.work, with_cache=False) / base)
    base_cached = prices.cost(baseline.work, with_cache=True)
    cached = _change(prices.cost(result.work, with_cache=True) / base_cached) if base_cached else plain
    cost = f"costs {plain} {'as' if plain == 'the same' else 'than'} {baseline.label}"
    cost += "" if cached == plain else f", and {cached} with caching"
    return f"{facts}; {cost}." if facts else f"{cost[0].upper()}{cost[1:]}."


def ranking_note(results: Sequence[Result], prices: Prices) -> str:
    """Says so when caching changes which of two strategies is cheaper. Otherwise empty."""
    costs = [
        _Costs(each.label, prices.cost(each.work, with_cache=False), prices.cost(each.work, with_cache=True))
        for each in results
        if not each.problem
    ]
    swapped = [(low, high) for low in costs for high in costs if low.plain < high.plain and low.cached > high.cached]
    if not swapped:
        return ""
    low, high = max(swapped, key=lambda pair: pair[1].plain - pair[0].plain)
    return f"Caching changes the order: {low.label} is cheaper than {high.label} without it, and dearer with it."


class _Costs(NamedTuple):
    label: str
    plain: float
    cached: float


def _about_facts(traces: Sequence[Trace]) -> str:
    if unsaid := next((each.fact for each in traces if each.status == "lost" and not each.fact.source), None):
        return f"No earlier message states “{shortened(unsaid.phrase, 30)}”"
    for status, verb in (("lost", "Loses"), ("unclear", "May lose"), ("unknown", "May lose")):
        if phrases := list(dict.fromkeys(each.fact.phrase for each in traces if each.status == status)):
            more = f" and {len(phrases) - 1:,} more" if len(phrases) > 1 else ""
            return f"{verb} “{shortened(phrases[0], 30)}”{more}"
    return "Keeps every fact" if traces else ""


def _change(ratio: float) -> str:
    if abs(ratio - 1) < _NO_DIFFERENCE:
        return "the same"
    return f"{abs(ratio - 1):.0%} {'more' if ratio > 1 else 'less'}"
