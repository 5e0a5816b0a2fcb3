"""What a set of model calls cost, and from which turn a strategy is cheaper."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, fields
from typing import Any

from inspector.core.cost.prompt_cache import Cached, CacheRule, estimate_cached, rule_for
from inspector.core.thread.records import Call, Message, Usage

EXACT = "o200k_base"
ESTIMATE = "estimate"
_HOUR_WRITE_PRICE = 2  # times the input price, for what Claude keeps in its cache for an hour


@dataclass(frozen=True, slots=True)
class TokenCounter:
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

    calls: int = 0
    estimated_input: int = 0
    estimated_output: int = 0
    provider_input: int | None = None  # None unless every call reported usage: a partial sum would mislead
    provider_output: int | None = None
    schemas: int = 0  # tool schemas, which `estimated_input` leaves out
    estimated_cached: int = 0  # of the input and the schemas
    provider_cached: int | None = None
    write_surcharge: float = 0  # what writing to the cache adds, in input tokens

    @property
    def billed(self) -> tuple[int, int, int]:
        """Input, the cached part of it, and output: the provider's counts where there are any, else the estimates."""
        tokens_in = self.estimated_input + self.schemas if self.provider_input is None else self.provider_input
        cached = min(self.estimated_cached, tokens_in) if self.provider_cached is None else self.provider_cached
        return tokens_in, cached, self.estimated_output if self.provider_output is None else self.provider_output


@dataclass(frozen=True, slots=True)
class Prices:
    """For a million tokens. The defaults are round example figures."""

    input: float = 1
    output: float = 4
    cached_share: float = 0.1  # of the input price
    are_given: bool = False  # by the user, so that a cost can be shown as money
    cache_rule: CacheRule | None = None  # None: each call's model decides

    def cost(self, work: Work, *, with_cache: bool = True) -> float:
        tokens_in, cached, tokens_out = work.billed
        paid = tokens_in - cached * (1 - self.cached_share) + work.write_surcharge if with_cache else tokens_in
        return (paid * self.input + tokens_out * self.output) / 1_000_000


def work_by_call(calls: Iterable[Call], count: TokenCounter, rule: CacheRule | None = None) -> dict[str, Work]:
    """Of the calls that returned, by id. One that is given twice, as a shared summary is, counts once."""
    done = {call.id: call for call in calls if call.output}
    estimates = estimate_cached(done.values(), count.one, rule)
    return {
        call.id: Work(
            calls=1,
            estimated_input=count(call.input),
            estimated_output=count.one(call.output) if call.output else 0,
            provider_input=call.usage.input_tokens if call.usage else None,
            provider_output=call.usage.output_tokens if call.usage else None,
            schemas=sum(map(count.one, call.schemas)),
            estimated_cached=estimates[call.id].total,
            provider_cached=call.usage.cached_tokens if call.usage else None,
            write_surcharge=_surcharge(call, call.usage, estimates[call.id], rule),
        )
        for call in done.values()
    }


def _surcharge(call: Call, usage: Usage | None, estimate: Cached, rule: CacheRule | None) -> float:
    """What a call's writes to the cache add to its price, in input tokens."""
    price = (rule or rule_for(call.model)).write_price
    if usage is None or usage.written_tokens is None:
        return estimate.written * (price - 1)
    for_an_hour = usage.written_for_an_hour or 0
    return (usage.written_tokens - for_an_hour) * (price - 1) + for_an_hour * (_HOUR_WRITE_PRICE - 1)


def total_work(parts: Iterable[Work]) -> Work:
    """A provider's count is summed only if every part has it."""
    counted = [part for part in parts if part.calls]
    columns = {each.name: [getattr(part, each.name) for part in counted] for each in fields(Work)}
    totals: dict[str, Any] = {name: None if None in values else sum(values) for name, values in columns.items()}
    return Work(**totals) if counted else Work()


def break_even(baseline: Sequence[float], other: Sequence[float]) -> int | None:
    """The turn, counted from 1, from which a cumulative total stays below the baseline's; None if it never does."""
    dearer = [turn for turn, (base, cost) in enumerate(zip(baseline, other, strict=True), 1) if cost >= base]
    turn = max(dearer, default=0) + 1
    return turn if turn <= len(baseline) else None
