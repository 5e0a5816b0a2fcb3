"""Rules about an input's size and cost."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise, takewhile

from inspector.core.cost.prompt_cache import SHORTEST_CACHED
from inspector.core.doctor import fixes
from inspector.core.doctor.rule import CheckedThread, Sighting, rule
from inspector.core.thread.prompt import SUMMARY_ID
from inspector.core.thread.records import Call, Message
from inspector.core.thread.summaries import is_summarizer
from inspector.core.verdicts.truncation import OVERFLOW, is_context_overflow
from inspector.core.words import counted, shared_start, shortened, without_dates

_ROLE_NAMES = {"system": "the system prompt", "human": "user messages", "ai": "AI messages"}
_SMALLEST_LOSS = 512  # tokens
_MOST_CALLS = 0.8


@rule(
    "context-overflow",
    "error",
    "Clear, trim or summarize what fills the input before the next call. Resuming with the same input fails again.",
    fix_code=fixes.CLEAR_RESULTS,
    explains=OVERFLOW.pattern,
)
def context_overflow(subject: CheckedThread) -> Iterator[Sighting]:
    history = subject.history
    failed = [
        (row, call.node, call.input, "the input") for row, call in subject.calls if is_context_overflow(call.error)
    ]
    raised = [row for row in history.checkpoints if any(is_context_overflow(str(e)) for e in history.errors(row))]
    if failed:
        row, node, messages, what = failed[0]
    elif raised:
        row = raised[0]
        node, messages, what = ", ".join(row.next), row.messages, "the stored list"
    else:
        return
    tools = {call.id: call.name for message in messages for call in message.tool_calls}
    parts: defaultdict[str, list[Message]] = defaultdict(list)
    for m in messages:
        parts[_ROLE_NAMES.get(m.role) or f"results of {m.name or tools.get(m.tool_call_id, 'tools')}"].append(m)
    name, total = max(parts, key=lambda part: subject.count(parts[part]), default=""), subject.count(messages)
    filled = ""
    if name and total:
        filled = f" Of about {total:,} tokens in {what}, {subject.count(parts[name]) / total:.0%} are {name}."
    yield Sighting(row, f"The provider refused the input as too long.{filled}", messages=parts[name], node=node)


@rule(
    "cache-prefix-broken",
    "warning",
    "Keep the start of the input the same from call to call, and put what changes at its end.",
    fix_code=fixes.CHANGING_TEXT_LAST,
    needs_calls=True,
)
def cache_prefix_broken(subject: CheckedThread) -> Iterator[Sighting]:
    by_node = defaultdict(list)
    for row, call in subject.calls:
        if not is_summarizer(subject.history, call):  # its input is new text each time
            by_node[call.node].append((row, call))
    for node, calls in by_node.items():
        changes = [(row, _changed_start(subject, old, new)) for (_, old), (row, new) in pairwise(calls)]
        costly = [(row, change) for row, change in changes if change and change.is_costly]
        is_always = sum(bool(change) for _, change in changes) >= _MOST_CALLS * len(changes)
        if (
            costly
            and is_always
            and (len(changes) > 1 or without_dates(costly[0][1].old) == without_dates(costly[0][1].new))
        ):
            row, change = costly[0]
            text = (
                f"The start of the input changes from call to call: “{change.old}” became “{change.new}”. "
                f"A prompt cache cannot serve what follows: about {sum(each.lost for _, each in costly):,} tokens "
                f"over {counted(len(costly), 'call')}."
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
    at = next((i for i, (was, now) in enumerate(pairs) if was.fingerprint != now.fingerprint), None)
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
    before = subject.count([*new.input[:at], Message(now.role, now.text[:start]), Message("schemas", new.tools)])

    def around_change(text: str) -> str:
        return shortened(text[max(start - 25, 0) : min(len(text) - end + 10, start + 40)], 70)

    return _Change(around_change(was.text), around_change(now.text), before, lost)
