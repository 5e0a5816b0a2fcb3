"""What a set of model calls cost, and from which turn a strategy is cheaper."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from inspector.core.records import Call, Message

EXACT = "o200k_base"
ESTIMATE = "estimate"


@dataclass(frozen=True, slots=True)
class Counter:
    """A way to count tokens. Call it with a whole input, or use `one` for a single message."""

    name: str
    one: Callable[[Message], int]
    overhead: int  # what a request adds once, to start the reply

    def __call__(self, messages: Iterable[Message]) -> int:
        return self.overhead + sum(map(self.one, messages))

    @property
    def label(self) -> str:
        return "estimated with o200k_base" if self.name == EXACT else "rough estimate, from characters"


@dataclass(frozen=True, slots=True)
class Work:
    """The totals of some model calls."""

    calls: int
    estimated_input: int
    estimated_output: int
    provider_input: int | None  # None unless every call reported usage: a partial sum would mislead
    provider_output: int | None
    seconds: float


def work_of(calls: Iterable[Call], count: Counter) -> Work:
    """Sums the calls that returned. One that is given twice, as a shared summary is, counts once."""
    done = [call for call in {call.id: call for call in calls}.values() if call.output]
    usages = [call.usage for call in done if call.usage]
    reported = bool(done) and len(usages) == len(done)
    return Work(
        calls=len(done),
        estimated_input=sum(count(call.input) for call in done),
        estimated_output=sum(count.one(call.output) for call in done if call.output),
        provider_input=sum(usage.input_tokens for usage in usages) if reported else None,
        provider_output=sum(usage.output_tokens for usage in usages) if reported else None,
        seconds=sum(call.seconds or 0 for call in done),
    )


def price(work: Work, input_price: float, output_price: float) -> float:
    """Prices are for a million tokens. Uses the provider's counts when there are any, else the estimates."""
    tokens_in = work.estimated_input if work.provider_input is None else work.provider_input
    tokens_out = work.estimated_output if work.provider_output is None else work.provider_output
    return (tokens_in * input_price + tokens_out * output_price) / 1_000_000


def break_even(baseline: Sequence[int], other: Sequence[int]) -> int | None:
    """The turn, counted from 1, from which a cumulative total stays below the baseline's; None if it never does."""
    dearer = [turn for turn, (base, cost) in enumerate(zip(baseline, other, strict=True), 1) if cost >= base]
    turn = max(dearer, default=0) + 1
    return turn if turn <= len(baseline) else None
