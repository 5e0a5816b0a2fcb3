"""Inputs that did not fit a model's context: refused with an error, or cut without a word."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import takewhile

from inspector.core.thread.history import History
from inspector.core.thread.records import Call, Message
from inspector.core.verdicts.provider_context import received

Count = Callable[[Sequence[Message]], int]
_LOWEST_SHARE = 0.6  # of our count; another tokenizer is not expected to count fewer tokens than this
_SMALLEST_GAP = 256  # tokens
_CACHE_MARGIN = 128  # tokens; a cache holds whole blocks, so it can end a little before the shared start does
_CALLS_IN_CACHE = 5
OVERFLOW = re.compile(
    r"context[ _-]?(?:length|window|size|limit|overflow)|maximum context|too many (?:input )?tokens"
    r"|(?:prompt|input|request|conversation)(?: is| was)? too (?:long|large)(?! for \S+ in organization)"
    r"|(?:token count|input length|prompt length|number of tokens).{0,40}(?:exceeds|greater than)"
    r"|reduce the length of the (?:messages|prompt)",
    re.IGNORECASE,
)


def is_context_overflow(error: str) -> bool:
    """Whether a provider's error says that the input was too long."""
    return bool(OVERFLOW.search(error))


def truncation_notice(history: History, call: Call, count: Count) -> str:
    """Says so when the reported input is too far below our count. Otherwise empty.

    A server that cuts the input gives no other sign.
    """
    reported = call.usage.input_tokens if call.usage else 0
    if not reported or (context := received(history, call)).management:
        return ""
    # Providers differ in which thinking they count, so only text is compared.
    if any(message.blocks for message in context.messages):
        call = replace(call, input=tuple(replace(message, blocks="") for message in context.messages))
    ours = count(call.input)
    if reported > ours * _LOWEST_SHARE or ours - reported < _SMALLEST_GAP:
        return ""
    # Some servers leave a cached start out of their count. Then they report about the size of the rest.
    for cached in _shared_starts(history, call):
        rest = count(call.input[cached:])
        if rest * _LOWEST_SHARE - _CACHE_MARGIN <= reported <= rest / _LOWEST_SHARE + _CACHE_MARGIN and cached:
            return ""
    who = "The provider manages this context. It" if call.provider.may_truncate else "It"
    return (
        f"The server reported {reported:,} input tokens, but about {ours:,} were sent. "
        f"{who} probably dropped the oldest messages to fit its context, so the model may not have read them."
    )


def _shared_starts(history: History, call: Call) -> set[int]:
    """How many first messages a cache could hold: the system prompt, or those shared with a recent call."""
    lengths = {len(list(takewhile(lambda message: message.role == "system", call.input)))}
    place = history.call_position[call.id]
    for earlier in history.calls[max(place - _CALLS_IN_CACHE, 0) : place]:
        pairs = zip(call.input, (*earlier.input, *filter(None, [earlier.output])), strict=False)
        lengths.add(len(list(takewhile(lambda pair: pair[0].shown == pair[1].shown, pairs))))
    return lengths
