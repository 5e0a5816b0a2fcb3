"""The items of a graph's own Store."""

from typing import Any

from inspector.core.errors import InspectorError
from inspector.core.secrets import redact
from inspector.core.thread.messages import to_json
from inspector.core.thread.records import LONGEST_ITEM, MOST_ITEMS, StoreItem


def items_in(store: Any) -> tuple[StoreItem, ...]:
    try:
        items = store.search((), limit=MOST_ITEMS, refresh_ttl=False)  # a read would otherwise extend their life
    except Exception as error:  # the user's own store can fail in any way
        raise InspectorError(f"The graph's Store cannot be listed: {redact(str(error))}") from None
    return tuple(
        StoreItem(
            item.namespace,
            item.key,
            redact(to_json(item.value)[:LONGEST_ITEM]),
            str(item.created_at),
            str(item.updated_at),
        )
        for item in items
    )
