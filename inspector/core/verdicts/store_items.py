"""Whether an item of long-term memory is in a call's input."""

import json

from inspector.core.thread.blocks import every_string
from inspector.core.thread.history import History
from inspector.core.thread.records import Call, StoreItem
from inspector.core.verdicts.facts import pin
from inspector.core.verdicts.pasting import holds_text
from inspector.core.verdicts.tracing import trace
from inspector.core.verdicts.truncation import Count

_SHORTEST_TEXT = 4


def texts_of(item: StoreItem) -> list[str]:
    """None for an item that was too long to be read whole."""
    try:
        return [text for text in every_string(json.loads(item.value), skipped=()) if len(text) >= _SHORTEST_TEXT]
    except (ValueError, RecursionError):
        return []


def item_status(history: History, call: Call, item: StoreItem, count: Count) -> str:
    """`sent`, `withheld` or `unknown`, by the trace of the item's longest text.

    An input that has only another of its texts does not settle it.
    """
    texts = texts_of(item)
    if not texts:
        return "unknown"
    longest, *others = sorted(texts, key=len, reverse=True)
    traced = trace(history, call, pin(longest, earlier=()), count)
    if traced.is_kept:
        return "sent"
    has_other = any(holds_text(message.shown, text) for message in call.input for text in others)
    return "withheld" if traced.status == "lost" and not has_other else "unknown"
