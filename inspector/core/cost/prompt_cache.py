"""Estimates what a provider's prompt cache would hold: the start of an input that an earlier call also had.

It assumes a warm cache. Providers drop a prefix after some minutes without use, and some need it switched on.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from inspector.core.thread.records import Call, Message
from inspector.core.words import shared_start

SHORTEST_CACHED = 1024  # tokens, tool schemas included
_SHORTEST_PART = 200  # characters that two different messages must share for that to count


@dataclass(frozen=True, slots=True)
class Cached:
    """The tokens of one call that would come from the cache."""

    messages: int = 0
    schemas: int = 0
    broke_at: int | None = None  # where the input stops following its node's last one, if that was long enough

    @property
    def total(self) -> int:
        return self.messages + self.schemas


@dataclass(slots=True)
class _Prefix:
    tokens: int = 0
    longer: dict[object, "_Prefix"] = field(default_factory=dict)  # by the next message's content
    last_added: Message | None = None


def estimate_cached(calls: Iterable[Call], count: Callable[[Message], int]) -> dict[str, Cached]:
    """By call id. The calls must be in the order in which they were made."""
    roots: dict[tuple[str, str], _Prefix] = {}
    last: dict[str, tuple[Call, _Prefix]] = {}  # by node: its last call, and where that input ended
    estimates = {}
    for call in calls:
        schemas = count(Message("schemas", call.tools)) if call.tools else 0
        before, end = last.get(call.node, (None, _Prefix()))
        is_same_start = before is not None and (before.model, before.tools) == (call.model, call.tools)
        known = len(before.input) if before and is_same_start and call.input[: len(before.input)] == before.input else 0
        prefix = end if known else roots.setdefault((call.model, call.tools), _Prefix())
        is_warm, shared = bool(prefix.longer or known), None
        for message in call.input[known:]:
            if (message.fingerprint, message.name) not in prefix.longer:
                if shared is None:
                    shared = prefix.tokens + _shared_tokens(prefix.last_added, message, count)
                prefix.longer[message.fingerprint, message.name] = _Prefix(prefix.tokens + count(message))
                prefix.last_added = message
            prefix = prefix.longer[message.fingerprint, message.name]
        shared = prefix.tokens if shared is None else shared
        broke_at = (
            _first_difference(before, call)
            if before and not known and end.tokens + schemas >= SHORTEST_CACHED
            else None
        )
        is_cached = is_warm and shared + schemas >= SHORTEST_CACHED
        estimates[call.id] = Cached(shared, schemas, broke_at) if is_cached else Cached(broke_at=broke_at)
        last[call.node] = (call, prefix)
    return estimates


def _shared_tokens(earlier: Message | None, message: Message, count: Callable[[Message], int]) -> int:
    size = shared_start(earlier.text, message.text) if earlier and earlier.role == message.role else 0
    return count(message) * size // len(message.shown) if size >= _SHORTEST_PART else 0


def _first_difference(before: Call, call: Call) -> int | None:
    if before.tools != call.tools:
        return 0
    pairs = enumerate(zip(before.input, call.input, strict=False))
    return next((index for index, (old, new) in pairs if old.fingerprint != new.fingerprint), None)
