"""The Store that a replay works on. A Store has no history, so this is as near to its old state as we can get."""

import json
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from itertools import product
from typing import Any
from unittest.mock import patch

from langgraph.store.memory import InMemoryStore

from inspector.core.moments import in_utc
from inspector.core.thread.records import MOST_ITEMS, StoreItem
from inspector.core.words import counted

_NAMED = 3


def store_as_it_was(items: Sequence[StoreItem], start: str) -> tuple[InMemoryStore, list[str]]:
    """With the items that were made before `start`. Also gives a note on those that have changed since."""
    store, old = InMemoryStore(), [item for item in items if not _is_later(item.created, start)]
    changed = [item for item in old if _is_later(item.updated, start)]
    for item in old:
        with suppress(ValueError):  # a very long value was cut when it was read
            store.put(item.namespace, item.key, json.loads(item.value))
    names = ", ".join(f"{item.place} {item.key}" for item in changed[:_NAMED])
    note = f"The replay has the newer value of {counted(len(changed), 'Store item')} that changed since: {names}."
    notes = [note] if changed else []
    return store, notes + ([f"Only {MOST_ITEMS} items of the Store were read."] if len(items) == MOST_ITEMS else [])


def _is_later(time: str, start: str) -> bool:
    """An item whose time is unknown counts as an old one."""
    return bool(time and start) and in_utc(time) >= in_utc(start)


@contextmanager
def redirected(stores: Sequence[Any], copy: InMemoryStore) -> Iterator[None]:
    """A node can reach the user's Store by a name in its own module. Those reads and writes go to the copy too."""

    def to_copy(real: Any, name: str) -> Any:
        def batch(store: Any, work: Any) -> Any:
            is_theirs = any(store is each for each in stores)
            return getattr(copy, name)(work) if is_theirs else real(store, work)

        return batch

    with ExitStack() as patches:
        for kind, name in product(set(map(type, stores)), ("batch", "abatch")):
            patches.enter_context(patch.object(kind, name, to_copy(getattr(kind, name), name)))
        yield
