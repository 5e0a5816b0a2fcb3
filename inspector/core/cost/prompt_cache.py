"""Estimates what a provider's prompt cache would hold: the start of an input that an earlier call also had.

It assumes a warm cache. Providers drop a prefix after some minutes without use.
"""

import json
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from inspector.core.memory_cache import memoize
from inspector.core.thread.blocks import CACHE_MARKS, PLAIN_TEXT, TOOL_CALLS, block_type, content_of
from inspector.core.thread.records import Call, Message, size_of
from inspector.core.words import shared_start

SHORTEST_CACHED = 1024  # tokens, tool schemas included
_SHORTEST_PART = 200  # characters that two different messages must share for that to count


@dataclass(frozen=True, slots=True)
class CacheRule:
    """How a provider decides what comes from its cache, and what a write costs."""

    name: str
    label: str
    needs_breakpoint: bool  # a hit must end where an earlier request ended, or had a mark
    write_price: float  # as a share of the input price
    models: str  # a pattern for the names of the models that follow it


PREFIX = CacheRule("prefix", "any shared start is reused, and writing is free", False, 1, "")
BREAKPOINT = CacheRule(
    "breakpoint",
    "a hit must end where an earlier request ended, and a write costs 1.25 times the input price",
    True,
    1.25,
    r"claude|gpt-(?:5\.(?:[6-9]|\d\d)|[6-9])",
)
CACHE_RULES = {rule.name: rule for rule in (BREAKPOINT, PREFIX)}


@memoize(1, len)
def rule_for(model: str) -> CacheRule:
    return next(rule for rule in CACHE_RULES.values() if re.search(rule.models, model, re.IGNORECASE))


@dataclass(frozen=True, slots=True)
class Cached:
    """The tokens of one call that would come from the cache."""

    messages: int = 0
    schemas: int = 0
    broke_at: int | None = None  # where the input stops following its node's last one, if that was long enough
    written: int = 0  # those that it would write to the cache, where that has a price

    @property
    def total(self) -> int:
        return self.messages + self.schemas


@dataclass(slots=True)
class _Prefix:
    tokens: int = 0
    longer: dict[object, "_Prefix"] = field(default_factory=dict)  # by the next message's content
    last_added: Message | None = None
    is_saved: bool = False  # a request had a breakpoint here


def estimate_cached(
    calls: Iterable[Call], count: Callable[[Message], int], rule: CacheRule | None = None
) -> dict[str, Cached]:
    """By call id. The calls must be in the order in which they were made. With no rule, each call's model decides."""
    roots: dict[tuple[str, str], _Prefix] = {}
    last: dict[tuple[str, str], tuple[Call, _Prefix]] = {}  # by node and agent: the last call, and where it ended
    estimates = {}
    for call in calls:
        schemas = sum(map(count, call.schemas))
        caller = (call.node, call.agent or call.namespace)
        before, end = last.get(caller, (None, _Prefix()))
        known = len(before.input) if before and _continues(before, call) else 0
        start = end if known else roots.setdefault((call.model, call.tools), _Prefix())
        is_warm = bool(start.longer or known)
        path, shared = _follow(start, call.input[known:], count)
        was_long = end.tokens + schemas >= SHORTEST_CACHED
        broke_at = _first_difference(before, call) if before and was_long and not known else None
        last[caller] = (call, path[-1])
        if rule is None and never_asks_for_cache(call):
            estimates[call.id] = Cached(broke_at=broke_at)
            continue
        saved = 0  # tokens up to its last breakpoint
        if (rule or rule_for(call.model)).needs_breakpoint:
            shared = max((prefix.tokens for prefix in path if prefix.is_saved), default=0)
            is_warm = shared > 0
            saved = schemas + _save_breakpoints(path, call.input[known:])
        is_hit = is_warm and shared + schemas >= SHORTEST_CACHED
        hit = Cached(shared, schemas) if is_hit else Cached()
        written = max(saved - hit.total, 0) if saved >= SHORTEST_CACHED else 0
        estimates[call.id] = Cached(hit.messages, hit.schemas, broke_at, written)
    return estimates


def never_asks_for_cache(call: Call) -> bool:
    """Claude caches nothing unless the request asks. A reply that reports any caching shows that it did ask."""
    if "claude" not in call.model.lower() or call.provider.has_cache_option:
        return False
    if call.usage and (call.usage.cached_tokens or call.usage.written_tokens):
        return False
    has_mark = any(content_of(message.blocks).has_cache_mark for message in call.input if message.blocks)
    return not has_mark and not any(f'"{mark}"' in call.tools for mark in CACHE_MARKS)


@memoize(16, size_of)
def cache_key(message: Message) -> object:
    """What a cache compares. A mark is no part of it, and plain text is the same in a block."""
    others = json.dumps(other_blocks(message))
    return message.role, message.text, message.tool_calls, message.tool_call_id, message.name, others


def other_blocks(message: Message) -> list[object]:
    """A message's blocks that are neither plain text nor tool calls, without cache marks."""
    blocks = json.loads(message.blocks or "[]", object_hook=_without_marks)
    return [block for block in blocks if block_type(block) not in (*PLAIN_TEXT, *TOOL_CALLS, "empty")]


def _without_marks(fields: dict[str, object]) -> dict[str, object]:
    return {key: value for key, value in fields.items() if key not in CACHE_MARKS and value != {}}


def _continues(before: Call, call: Call) -> bool:
    is_same_start = (before.model, before.tools) == (call.model, call.tools)
    ends_on_breakpoint = bool(before.input) and before.input[-1].role in ("human", "tool")
    return is_same_start and ends_on_breakpoint and call.input[: len(before.input)] == before.input


def _follow(start: _Prefix, messages: Iterable[Message], count: Callable[[Message], int]) -> tuple[list[_Prefix], int]:
    """The prefix before the first message and after each, and how many tokens earlier inputs had too."""
    path, shared = [start], None
    for message in messages:
        prefix, key = path[-1], cache_key(message)
        if key not in prefix.longer:
            if shared is None:
                shared = prefix.tokens + _shared_tokens(prefix.last_added, message, count)
            prefix.longer[key], prefix.last_added = _Prefix(prefix.tokens + count(message)), message
        path.append(prefix.longer[key])
    return path, path[-1].tokens if shared is None else shared


def _save_breakpoints(path: list[_Prefix], messages: tuple[Message, ...]) -> int:
    """At each mark, and at the last user or tool message. Gives the tokens up to the last of them."""
    last = [place for place, message in enumerate(messages, 1) if message.role in ("human", "tool")][-1:]
    marked = [place for place, message in enumerate(messages, 1) if content_of(message.blocks).has_cache_mark]
    for place in (*marked, *last):
        path[place].is_saved = True
    return path[max((*marked, *last), default=0)].tokens


def _shared_tokens(earlier: Message | None, message: Message, count: Callable[[Message], int]) -> int:
    size = shared_start(earlier.text, message.text) if earlier and earlier.role == message.role else 0
    return count(message) * size // len(message.shown) if size >= _SHORTEST_PART else 0


def _first_difference(before: Call, call: Call) -> int | None:
    if before.tools != call.tools:
        return 0
    pairs = enumerate(zip(before.input, call.input, strict=False))
    return next((index for index, (old, new) in pairs if cache_key(old) != cache_key(new)), None)
