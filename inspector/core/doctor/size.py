"""Rules about an input's size and cost."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise, takewhile

from inspector.core.cost.prompt_cache import SHORTEST_CACHED, cache_key
from inspector.core.doctor import fixes
from inspector.core.doctor.rule import CheckedThread, Sighting, rule
from inspector.core.thread.prompt import SUMMARY_ID
from inspector.core.thread.records import Call, Message
from inspector.core.thread.summaries import is_summarizer
from inspector.core.verdicts.truncation import OVERFLOW, is_context_overflow
from inspector.core.words import counted, shared_start, shortened, without_dates

_ROLE_NAMES = {"system": "the system prompt", "human": "user messages", "ai": "AI messages", "schemas": "tool schemas"}
_SMALLEST_LOSS = 512  # tokens
_LOST_SHARE = 0.2  # of all that a node sent


@rule(
    "context-overflow",
    "error",
    "Clear, trim or summarize what fills the input before the next call. Resuming with the same input fails again.",
    fix_code=fixes.CLEAR_RESULTS,
    explains=OVERFLOW.pattern,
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
