"""Size: what is stored and sent again is in proportion to what is new."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise, takewhile

from inspector.core.cost.prices import Prices, total_work, work_by_call
from inspector.core.cost.prompt_cache import BREAKPOINT, SHORTEST_CACHED, CacheRule, cache_key, never_asks_for_cache
from inspector.core.doctor import fixes
from inspector.core.doctor.rule import CheckedThread, Sighting, rule
from inspector.core.thread.prompt import SUMMARY_ID
from inspector.core.thread.records import Call, Message
from inspector.core.thread.summaries import is_summarizer
from inspector.core.verdicts.truncation import OVERFLOW, is_context_overflow
from inspector.core.words import counted, shared_start, shortened, without_dates

_ROLE_NAMES = {"system": "the system prompt", "human": "user messages", "ai": "AI messages", "schemas": "tool schemas"}
_LESS = "With a working cache, their input would cost about {:.0%} less."
_SMALLEST_LOSS = 512  # tokens
_LOST_SHARE = 0.2  # of all that a node sent
_LARGE_INPUT = 40_000  # tokens
_LARGE_STORE = 10 << 20  # bytes of one thread
_MOST_COPIES = 50
_NEWEST_MESSAGES = 50  # of an input; its older ones were among the newest of an earlier input


@rule(
    "store-grows",
    "info",
    "Delete the thread's old checkpoints, or keep the messages in a DeltaChannel, which stores only what is new.",
    needs_storage=True,
)
def store_grows(subject: CheckedThread) -> Iterator[Sighting]:
    history = subject.history
    if history.stored_bytes < _LARGE_STORE:
        return
    # A row that is stored as a change is smaller than its state.
    latest = max(history.latest_bytes, sum(len(message.shown) for message in history.latest.messages), 1)
    if history.stored_bytes >= _MOST_COPIES * latest:
        text = (
            f"This thread takes {history.stored_bytes / 1e6:,.0f} MB, about {history.stored_bytes / latest:,.0f} times "
            f"the size of its latest state, because it keeps {counted(len(history.checkpoints), 'checkpoint')}."
        )
        yield Sighting(history.latest, text)


@rule(
    "results-resent",
    "info",
    "Clear old tool results. If you have built such a middleware, check that it is passed in middleware=.",
    fix_code=fixes.CLEAR_RESULTS,
    needs_calls=True,
    checks_inputs=True,
)
def results_resent(subject: CheckedThread) -> Iterator[Sighting]:
    last_calls = {(call.agent, call.node): (row, call) for row, call in subject.calls}
    for row, call in last_calls.values():
        if sum(len(message.text) for message in call.input) < _LARGE_INPUT or is_summarizer(subject.history, call):
            continue
        last_reply = max((place for place, message in enumerate(call.input) if message.role == "ai"), default=0)
        old = [message for message in call.input[:last_reply] if message.role == "tool"]
        total, resent = subject.count(call.input), subject.count(old)
        if total < _LARGE_INPUT or 2 * resent < total or call.provider.has_edited:
            continue
        earlier = (other for _, other in subject.calls if (other.namespace, other.node) == (call.namespace, call.node))
        if {m for other in earlier for m in other.input[-_NEWEST_MESSAGES:] if m.role == "tool"} <= set(call.input):
            text = (
                f"Old tool results are {resent / total:.0%} of this input's {total:,} tokens. "
                "Nothing ever cleared one, so each call sends them all again."
            )
            yield Sighting(row, text, messages=old, node=call.node)


@rule(
    "cache-not-used",
    "info",
    "Claude caches nothing unless the request asks. Add AnthropicPromptCachingMiddleware, or pass cache_control.",
    needs_calls=True,
    checks_inputs=True,
)
def cache_not_used(subject: CheckedThread) -> Iterator[Sighting]:
    calls = [call for _, call in subject.calls if call.output]
    claudes = [call for call in calls if "claude" in call.model.lower() and not call.provider.lacks_options]
    if len(claudes) < 2 or not all(map(never_asks_for_cache, claudes)):
        return
    now, cached = (_input_cost(subject, claudes, cache_rule) for cache_rule in (None, BREAKPOINT))
    if cached <= (1 - _LOST_SHARE) * now:
        text = f"None of these {len(claudes):,} calls to Claude asks for caching. {_LESS.format(1 - cached / now)}"
        yield Sighting(next(row for row, call in subject.calls if call is claudes[0]), text, node=claudes[0].node)


def _input_cost(subject: CheckedThread, calls: list[Call], cache_rule: CacheRule | None) -> float:
    """By the rule that Compare uses."""
    work = total_work(work_by_call((replace(call, usage=None) for call in calls), subject.counter, cache_rule).values())
    return Prices(output=0).cost(work)


def _saving(subject: CheckedThread, calls: list[Call], lost: int) -> str:
    prices = Prices()
    saved = lost * (1 - prices.cached_share) * prices.input / 1e6
    return _LESS.format(min(saved / _input_cost(subject, calls, None), 1 - prices.cached_share))


@rule(
    "context-overflow",
    "error",
    "Clear, trim or summarize what fills the input before the next call. Resuming with the same input fails again.",
    fix_code=fixes.CLEAR_RESULTS,
    explains=OVERFLOW.pattern,
    checks_inputs=True,
)
def context_overflow(subject: CheckedThread) -> Iterator[Sighting]:
    history = subject.history
    failed = next(((row, call) for row, call in subject.calls if is_context_overflow(call.error)), None)
    raised = next(
        (row for row in history.checkpoints if any(is_context_overflow(str(e)) for e in history.errors(row))), None
    )
    if failed:
        row, call = failed
        schemas = call.schemas
        node, messages, what = call.node, [*schemas, *call.input], "the input"
    elif raised:
        row, node, messages, what = raised, ", ".join(raised.next), list(raised.messages), "the stored list"
    else:
        return
    tools = {each.id: each.name for message in messages for each in message.tool_calls}
    parts: defaultdict[str, list[Message]] = defaultdict(list)
    for m in messages:
        parts[_ROLE_NAMES.get(m.role) or f"results of {m.name or tools.get(m.tool_call_id, 'tools')}"].append(m)
    name, total = max(parts, key=lambda part: subject.count(parts[part]), default=""), subject.count(messages)
    text = "The provider refused the input as too long."
    if name and total:
        text += f" Of about {total:,} tokens in {what}, {subject.count(parts[name]) / total:.0%} are {name}."
    fixed = subject.count([message for message in messages if message.role in ("schemas", "system")])
    fix = ""  # the rule's own, which clears tool results
    if 2 * fixed > total:
        fix = (
            f"The system prompt and the tool schemas take about {fixed:,} tokens, and a history trigger does not count "
            "them. Offer fewer tools, shorten the prompt, or lower the trigger by that much."
        )
    elif not name.startswith("results of"):
        fix = "Trim or summarize the history before the next call. Resuming with the same input fails again."
    yield Sighting(row, text, messages=parts[name], node=node, fix=fix)


@rule(
    "cache-prefix-broken",
    "warning",
    "Keep the start of the input the same from call to call, and put what changes at its end.",
    fix_code=fixes.CHANGING_TEXT_LAST,
    checks_inputs=True,
    needs_calls=True,
)
def cache_prefix_broken(subject: CheckedThread) -> Iterator[Sighting]:
    by_node = defaultdict(list)
    for row, call in subject.calls:
        if not is_summarizer(subject.history, call):  # its input is new text each time
            by_node[call.node, call.agent].append((row, call))
    for (node, _), calls in by_node.items():
        changes = [(row, _changed_start(subject, old, new)) for (_, old), (row, new) in pairwise(calls)]
        costly = [(row, change) for row, change in changes if change and change.is_costly]
        if not costly:
            continue
        is_a_clock = len(changes) == 1 and without_dates(costly[0][1].old) == without_dates(costly[0][1].new)
        lost, sent = sum(change.lost for _, change in costly), sum(subject.count(call.input) for _, call in calls)
        if (len(costly) > 1 or is_a_clock) and lost >= _LOST_SHARE * sent:
            row, change = costly[0]
            text = (
                f"The start of the input changes between calls: “{change.old}” became “{change.new}”. "
                f"A prompt cache cannot serve what follows: about {lost:,} tokens "
                f"over {counted(len(costly), 'call')}. {_saving(subject, [call for _, call in calls], lost)}"
            )
            yield Sighting(row, text, node, node=node)


@dataclass(frozen=True, slots=True)
class _Change:
    old: str
    new: str
    before: int  # unchanged tokens before it,
    lost: int  # and after it

    @property
    def is_costly(self) -> bool:
        return self.lost >= max(_SMALLEST_LOSS, self.before) and self.before + self.lost >= SHORTEST_CACHED


def _changed_start(subject: CheckedThread, old: Call, new: Call) -> _Change | None:
    """A change inside a leading prompt. A history that is trimmed or summarized changes its start on purpose."""
    pairs = list(zip(old.input[:3], new.input, strict=False))
    at = next((i for i, (was, now) in enumerate(pairs) if cache_key(was) != cache_key(now)), None)
    if at is None or old.tools != new.tools:
        return None
    was, now = pairs[at]
    is_stored = now.id in subject.history.numbers and now.id != was.id
    if was.role != now.role or (is_stored and now.role != "system") or now.is_summary or now.id == SUMMARY_ID:
        return None
    start = shared_start(was.text, now.text)
    end = shared_start(was.text[start:][::-1], now.text[start:][::-1])
    # A prompt can change in several places. Line by line, the rest of it still shows as unchanged.
    same_lines = set(was.text[start:].splitlines()) & set(now.text[start:].splitlines())
    rest = max(now.text[len(now.text) - end :], "\n".join(same_lines), key=len)
    same = takewhile(
        lambda pair: pair[0].fingerprint == pair[1].fingerprint,
        zip(old.input[at + 1 :], new.input[at + 1 :], strict=False),
    )
    lost = subject.count([Message(now.role, rest), *(message for _, message in same)])
    before = subject.count([*new.input[:at], Message(now.role, now.text[:start]), *new.schemas])

    def around_change(text: str) -> str:
        return shortened(text[max(start - 25, 0) : min(len(text) - end + 10, start + 40)], 70)

    return _Change(around_change(was.text), around_change(now.text), before, lost)
