"""One line of a comparison's result for each strategy, and what can be said about it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from inspector.core.cost.prices import Prices, Work
from inspector.core.scoring.answers import Column
from inspector.core.setup.settings import Settings
from inspector.core.verdicts.every_call import worst_of_each
from inspector.core.verdicts.needs import Need, NeedStatus, need_status
from inspector.core.verdicts.tracing import Trace
from inspector.core.words import counted, shortened

AS_RECORDED = "as-recorded"
_NO_DIFFERENCE = 0.005
_NEED_WORDS: dict[NeedStatus, str] = {
    "lost": "Loses {}",
    "unknown": "May lose {}",
    "summarized": "Leaves {} to the summary",
}


@dataclass(frozen=True, slots=True)
class Result:
    """What one strategy kept and what it took."""

    label: str
    settings: Settings
    traces: Sequence[Trace]
    work: Work
    summarizing: Work
    problem: str = ""  # why its figures cannot be compared
    needs: Sequence[Need] = ()
    numbers: Mapping[str, int] = field(default_factory=dict)  # the settings that its strategy reads

    def needs_that_are(self, status: NeedStatus) -> list[Need]:
        return [need for need in self.needs if need.status == status]

    @property
    def keeps_all(self) -> bool:
        """With nothing left to a summary."""
        return len(self.needs_that_are("sent")) == len(self.needs) and self.kept == len(self.traces)

    @property
    def stated_traces(self) -> list[Trace]:
        return [each for each in self.traces if not each.was_never_stated]

    @property
    def kept(self) -> int:
        return sum(each.is_kept for each in self.traces)


def result_of(column: Column) -> Result:
    failed, missing = sum(bool(cell.error) for cell in column.cells), sum(not cell.compared for cell in column.cells)
    problem = f"{counted(failed, 'question')} failed" if failed else f"{counted(missing, 'question')} not asked yet"
    traces = worst_of_each(each for cell in column.cells for each in cell.traces)
    return Result(column.label, column.settings, traces, column.work, column.compaction, problem if missing else "")


def baseline_of(results: Sequence[Result]) -> Result | None:
    """What was really run, if that is known, or else Full."""
    usable = [each for each in results if not each.problem]
    return next((each for name in (AS_RECORDED, "full") for each in usable if each.settings.strategy == name), None)


def cost_share(result: Result, baseline: Result | None, prices: Prices, *, with_cache: bool = True) -> float | None:
    whole = prices.cost(baseline.work, with_cache=with_cache) if baseline else 0
    return prices.cost(result.work, with_cache=with_cache) / whole if whole and not result.problem else None


def best_of(results: Sequence[Result], prices: Prices) -> Result | None:
    """The cheapest that sends every need and fact, if it saves anything. With nothing to check, there is none."""
    baseline = baseline_of(results)
    safe = [each for each in results if not each.problem and each.keeps_all and (each.needs or each.traces)]
    best = min(safe, key=lambda each: prices.cost(each.work, with_cache=True), default=None)
    share = cost_share(best, baseline, prices) if best else None
    return best if share is not None and share < 1 - _NO_DIFFERENCE else None


def advice(results: Sequence[Result], prices: Prices) -> str:
    """The result in one sentence."""
    baseline, best = baseline_of(results), best_of(results, prices)
    if baseline is None:
        return next((f"There is no figure: {each.problem}." for each in results if each.problem), "")
    if unstated := _about_unstated(baseline.traces):
        return f"{unstated}, so no option can send it. Correct that fact or remove it."
    checked = [name for name, found in (("need", baseline.needs), ("fact", baseline.traces)) if found]
    if not checked:
        return "No tool call used an earlier value, so nothing shows what an option would lose. Follow a fact to see."
    every = f"every {' and '.join(checked)}"
    if best is None:
        return f"No option sends {every} and costs less than {baseline.label}, so none saves anything safely."
    share = cost_share(best, baseline, prices)
    return f"“{best.label}” is the cheapest option that sends {every}. It costs {share:.0%} of {baseline.label}."


def same_results(results: Sequence[Result]) -> list[list[Result]]:
    """Grouped, for one row each."""
    groups: dict[object, list[Result]] = {}
    for each in results:
        work = each.work
        figures = (work.billed, work.write_surcharge, [n.status for n in each.needs], [t.verdict for t in each.traces])
        groups.setdefault(each.label if each.problem else repr(figures), []).append(each)
    return list(groups.values())


def trade_off(result: Result, baseline: Result | None, prices: Prices) -> str:
    if result.problem:
        return f"{result.problem[0].upper()}{result.problem[1:]}, so it cannot be compared."
    said = [_about_unstated(result.traces), _about_needs(result), _about_facts(result.stated_traces)]
    facts = ". ".join(filter(None, said))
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


def _about_needs(result: Result) -> str:
    for status, words in _NEED_WORDS.items():
        if needs := result.needs_that_are(status):
            return words.format(counted(len(needs), "need")) + f", such as {shortened(needs[0].value, 30)}"
    return "Sends every need" if result.needs else ""


def _about_facts(traces: Sequence[Trace]) -> str:
    for status, verb in (("lost", "Loses"), ("unknown", "May lose"), ("summarized", "Leaves to the summary")):
        if phrases := list(dict.fromkeys(each.fact.phrase for each in traces if need_status(each) == status)):
            more = f" and {len(phrases) - 1:,} more" if len(phrases) > 1 else ""
            return f"{verb} “{shortened(phrases[0], 30)}”{more}"
    return "Keeps every fact" if traces else ""


def _about_unstated(traces: Sequence[Trace]) -> str:
    phrase = next((each.fact.phrase for each in traces if each.was_never_stated), "")
    return f"No earlier message states “{shortened(phrase, 30)}”" if phrase else ""


def _change(ratio: float) -> str:
    if abs(ratio - 1) < _NO_DIFFERENCE:
        return "the same"
    return f"{abs(ratio - 1):.0%} {'more' if ratio > 1 else 'less'}"
