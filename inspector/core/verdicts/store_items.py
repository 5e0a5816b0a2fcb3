"""Whether an item of long-term memory is in a call's input."""

import json

from inspector.core.thread.blocks import every_string
from inspector.core.thread.records import Call, StoreItem
from inspector.core.verdicts.pasting import holds_text

MOST_ITEMS = 500
LONGEST_ITEM = 20_000  # characters
_SHORTEST_TEXT = 4


def item_status(item: StoreItem, call: Call) -> str:
    """`sent` if the input has the item's longest text, `unknown` if it has only another of its texts, or `withheld`."""
    try:
        texts = sorted(every_string(json.loads(item.value), skipped=()), key=len, reverse=True)
    except (ValueError, RecursionError):  # it was cut
        return "unknown"
    found = [
        any(holds_text(message.shown, text) for message in call.input) for text in texts if len(text) >= _SHORTEST_TEXT
    ]
    if found and found[0]:
        return "sent"
    return "unknown" if any(found) or not found else "withheld"
