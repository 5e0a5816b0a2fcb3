"""The Store that a replay works on. A Store has no history, so this is as near to its old state as we can get."""

import json
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from datetime import UTC, datetime
from typing import Any
from unittest.mock import patch

from langgraph.store.memory import InMemoryStore

from inspector.core.thread.records import StoreItem
from inspector.core.words import counted

_NAMED = 3


def is_before(time: str, start: str) -> bool:
    """An item whose time is unknown counts as an old one."""
    if not (time and start):
        return True
    first, second = (datetime.fromisoformat(each) for each in (time, start))
    return first.replace(tzinfo=first.tzinfo or UTC) < second.replace(tzinfo=second.tzinfo or UTC)


def store_as_it_was(items: Sequence[StoreItem], start: str) -> tuple[InMemoryStore, list[str]]:
    """With the items that were made before `start`. Also gives a note on those that have changed since."""
    store, old = InMemoryStore(), [item for item in items if is_before(item.created, start)]
    changed = [item for item in old if not is_before(item.updated, start)]
    for item in old:
        with suppress(ValueError):  # a very long value was cut when it was read
            store.put(item.namespace, item.key, json.loads(item.value))
    names = ", ".join(f"{item.place} {item.key}" for item in changed[:_NAMED])
    note = f"The replay has the newer value of {counted(len(changed), 'Store item')} that changed since: {names}."
    return store, [note] if changed else []


@contextmanager
def redirected(theirs: Any, copy: InMemoryStore) -> Iterator[None]:
    """A node can reach the user's Store by a name in its own module. Those reads and writes go to the copy too."""
    with ExitStack() as patches:
        for name in ("batch", "abatch") if theirs is not None else ():

            def batch(store: Any, work: Any, name: str = name, real: Any = getattr(type(theirs), name)) -> Any:  # noqa: B008
                return getattr(copy, name)(work) if store is theirs else real(store, work)

            patches.enter_context(patch.object(type(theirs), name, batch))
        yield
