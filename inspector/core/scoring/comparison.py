"""Every option's outcome side by side: its cost as a share, the best one, and what to say about them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate

from inspector.core.cost.prices import Prices, Work, break_even
from inspector.core.scoring.outcome import AS_RECORDED, Checks, Outcome
from inspector.core.verdicts.every_call import badness
from inspector.core.words import counted, shortened

REPLAY_CAVEAT = (
    "A replay keeps the recorded replies and tool results, so it cannot show whether the agent would still succeed."
)
_NO_DIFFERENCE = 0.005
_MOST_LEADING = 3
_FACT_VERBS = {"lost": "loses", "summarized": "leaves to a summary", "to_check": "has to be checked for"}


@dataclass(frozen=True)
class Comparison:
    """The screen, the terminal and every file take their figures from this."""

    title: str
    outcomes: Sequence[Outcome]
    checks: Checks
    prices: Prices
    model: str = ""  # the one that answered, whose cache rule applies
    coverage: str = ""  # what was replayed; empty for asked questions

    @property
    def is_replay(self) -> bool:
        return bool(self.coverage)

    @cached_property
    def baseline(self) -> Outcome | None:
        """What was really run, if that is known, or else Full."""
        usable = [each for each in self.outcomes if not each.problem]
        return next((each for name in (AS_RECORDED.name, "full") for each in usable if each.option.name == name), None)

    def cost_share(self, outcome: Outcome) -> float | None:
        """What an option is billed, with the prompt cache, as a share of what the baseline is billed."""
        whole = self.prices.cost(self.baseline.work) if self.baseline else 0
        return self.prices.cost(outcome.work) / whole if whole and not outcome.problem else None

    def break_even_turn(self, outcome: Outcome, measure: Callable[[Work], float]) -> int | None:
        """The turn from which an option's running total stays below the baseline's."""
        if not (self.baseline and outcome.turns):
            return None
        return break_even(*(list(accumulate(map(measure, each.turns))) for each in (self.baseline, outcome)))

    def harm(self, outcome: Outcome) -> int:
        """How many things an option takes away, beyond what the recorded calls lacked."""
        is_recorded = self.baseline and self.baseline.option is AS_RECORDED
        lost_anyway = {each.fact.phrase for each in self.baseline.missed_facts} if self.baseline and is_recorded else ()
        return len(outcome.newly_taken) + sum(each.fact.phrase not in lost_anyway for each in outcome.missed_facts)

    @cached_property
    def savers(self) -> list[Outcome]:
        """The options that cost less than the baseline, the cheapest first."""
        shares = [(self.cost_share(each) or 1, place) for place, each in enumerate(self.outcomes)]
        return [self.outcomes[place] for share, place in sorted(shares) if share < 1 - _NO_DIFFERENCE]

    @cached_property
    def best(self) -> Outcome | None:
        """The cheapest option that saves something and takes nothing away. Asked questions need a fact to go by."""
        checked = (each for each in self.savers if self.is_replay or each.facts)
        return next((each for each in checked if not self.harm(each)), None)

    @cached_property
    def leading(self) -> list[Outcome]:
        """Up to three to show first: the least harmful saver, then others that save more, up to the cheapest."""
        worth_it: list[Outcome] = []
        for each in self.savers:
            if not worth_it or self.harm(each) < self.harm(worth_it[0]):
                worth_it.insert(0, each)
        return worth_it if len(worth_it) <= _MOST_LEADING else [*worth_it[: _MOST_LEADING - 1], worth_it[-1]]

    @property
    def sentence(self) -> str:
        """The result."""
        baseline, best = self.baseline, self.best
        if baseline is None:
            return next((f"There is no figure: {each.problem}." for each in self.outcomes if each.problem), "")
        if unstated := next((each.fact.phrase for each in baseline.facts if each.was_never_stated), ""):
            return (
                f"No earlier message states “{shortened(unstated, 30)}”, so no option can send it. Correct that fact."
            )
        against = baseline.option.label
        if best:
            keeps = "takes away no need, no unread tool result and no message of the user's"
            keeps = keeps if self.is_replay else "keeps every fact"
            return f"“{best.option.label}” costs {self.cost_share(best):.0%} of {against}, and {keeps}."
        if not self.savers:
            return f"No option costs less than {against}."
        if not (self.is_replay or baseline.facts):
            return "Follow a fact, to see what each option would lose."
        price = "takes something away" if self.is_replay else "misses a fact"
        return f"Each option that costs less than {against} {price}."

    def trade_off(self, outcome: Outcome) -> str:
        """Such as: saves 40%; stops sending 12 of the user's messages, such as “…”."""
        if outcome.problem:
            return f"no figure: {outcome.problem}"
        change = (self.cost_share(outcome) or 1) - 1
        cost = f"{'costs' if change > 0 else 'saves'} {abs(change):.0%}{' more' if change > 0 else ''}"
        said = [cost if abs(change) >= _NO_DIFFERENCE else "", *_takes_away(outcome)]
        return "; ".join(filter(None, said)) or ("the baseline" if outcome is self.baseline else "no difference")


def _takes_away(outcome: Outcome) -> list[str]:
    said = []
    needs, results, messages = (
        [each for each in outcome.newly_taken if each.kind == kind] for kind in ("need", "result", "message")
    )
    if lost := [each for each in needs if each.status == "lost"]:
        said.append(f"loses {counted(len(lost), 'need')}, such as {shortened(lost[0].text, 30)}")
    elif needs:
        said.append(f"may lose {counted(len(needs), 'need')}, such as {shortened(needs[0].text, 30)}")
    if results:
        said.append(f"hides {counted(len(results), 'tool result')} that no call has read")
    if messages:
        example = shortened(messages[0].text, 50)
        said.append(f"stops sending {len(messages):,} of the user's messages, such as “{example}”")
    if missed := sorted(
        (each for each in outcome.missed_facts if not each.was_never_stated), key=badness, reverse=True
    ):
        more = f" and {len(missed) - 1:,} more" if len(missed) > 1 else ""
        said.append(f"{_FACT_VERBS.get(missed[0].verdict, 'may lose')} “{shortened(missed[0].fact.phrase, 30)}”{more}")
    return said


def tokens_used(work: Work) -> int:
    return work.estimated_input + work.estimated_output
