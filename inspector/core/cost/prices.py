"""What a set of model calls cost, and from which turn a strategy is cheaper."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace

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

    calls: int
    estimated_input: int
    estimated_output: int
    provider_input: int | None  # None unless every call reported usage: a partial sum would mislead
    provider_output: int | None
    seconds: float
    inputs: tuple[int, ...] = ()  # of each call; they add up to `estimated_input`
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

    def cost(self, work: Work, *, with_cache: bool) -> float:
        tokens_in, cached, tokens_out = work.billed
        paid = tokens_in - cached * (1 - self.cached_share) + work.write_surcharge if with_cache else tokens_in
        return (paid * self.input + tokens_out * self.output) / 1_000_000


def work_of(calls: Iterable[Call], count: TokenCounter, rule: CacheRule | None = None) -> Work:
    """Sums the calls that returned. One that is given twice, as a shared summary is, counts once."""
    done = [call for call in {call.id: call for call in calls}.values() if call.output]
    usages = [call.usage for call in done if call.usage]
    reported = bool(done) and len(usages) == len(done)
    inputs = tuple(count(call.input) for call in done)
    cached = [usage.cached_tokens for usage in usages if usage.cached_tokens is not None]
    estimates = estimate_cached(done, count.one, rule)
    return Work(
        write_surcharge=sum(
            _surcharge(call, call.usage if reported else None, estimates[call.id], rule) for call in done
        ),
        calls=len(done),
        estimated_input=sum(inputs),
        estimated_output=sum(count.one(call.output) for call in done if call.output),
        provider_input=sum(usage.input_tokens for usage in usages) if reported else None,
        provider_output=sum(usage.output_tokens for usage in usages) if reported else None,
        seconds=sum(call.seconds or 0 for call in done),
        inputs=inputs,
        schemas=sum(count.one(each) for call in done for each in call.schemas),
        estimated_cached=sum(each.total for each in estimates.values()),
        provider_cached=sum(cached) if reported and len(cached) == len(done) else None,
    )


def _surcharge(call: Call, usage: Usage | None, estimate: Cached, rule: CacheRule | None) -> float:
    """What a call's writes to the cache add to its price, in input tokens."""
    price = (rule or rule_for(call.model)).write_price
    if usage is None or usage.written_tokens is None:
        return estimate.written * (price - 1)
    for_an_hour = usage.written_for_an_hour or 0
    return (usage.written_tokens - for_an_hour) * (price - 1) + for_an_hour * (_HOUR_WRITE_PRICE - 1)


def total_work(parts: Sequence[Work]) -> Work:
    """By our estimates alone."""
    return Work(
        calls=sum(each.calls for each in parts),
        estimated_input=sum(each.estimated_input for each in parts),
        estimated_output=sum(each.estimated_output for each in parts),
        provider_input=None,
        provider_output=None,
        seconds=sum(each.seconds for each in parts),
        schemas=sum(each.schemas for each in parts),
        estimated_cached=sum(each.estimated_cached for each in parts),
        write_surcharge=sum(each.write_surcharge for each in parts),
    )


def call_costs(calls: Sequence[Call], count: TokenCounter, prices: Prices) -> list[float]:
    """Of each call, with caching."""
    estimates, costs = estimate_cached(calls, count.one, prices.cache_rule), []
    for call in calls:
        alone, cached = work_of([call], count), estimates[call.id]
        surcharge = _surcharge(call, call.usage, cached, prices.cache_rule)
        costs.append(
            prices.cost(replace(alone, estimated_cached=cached.total, write_surcharge=surcharge), with_cache=True)
        )
    return costs


def break_even(baseline: Sequence[float], other: Sequence[float]) -> int | None:
    """The turn, counted from 1, from which a cumulative total stays below the baseline's; None if it never does."""
    dearer = [turn for turn, (base, cost) in enumerate(zip(baseline, other, strict=True), 1) if cost >= base]
    turn = max(dearer, default=0) + 1
    return turn if turn <= len(baseline) else None
