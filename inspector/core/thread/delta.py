"""Rebuilds a DeltaChannel's value from its writes. Reducers are not stored, so this assumes the usual ones."""

from collections.abc import Iterable
from operator import attrgetter
from typing import Any

from inspector.core.thread.messages import as_messages, written_messages
from inspector.core.thread.records import REMOVE_ALL, Message, Named, Unreadable


def replay(value: Any, writes: Iterable[Any], *, holds_messages: bool) -> Any:
    """`value` is the parent's, or None. Messages merge by id, dicts by key, and other lists are appended to."""
    for write in writes:
        if isinstance(write, Named) and write.name.endswith("Overwrite"):
            value = write.data.get("value") if isinstance(write.data, dict) else write.data
        elif isinstance(write, dict) and "__overwrite__" in write:
            value = write["__overwrite__"]
        elif holds_messages or isinstance(write, Message) or as_messages(write):
            lost = (Message("unreadable", f"<{write.reason}>"),) if isinstance(write, Unreadable) else ()
            value = _merge(as_messages(value) or (), lost or written_messages(write))
        elif isinstance(write, dict) and isinstance(value or {}, dict):
            value = {key: item for key, item in {**(value or {}), **write}.items() if item is not None}
        elif isinstance(write, list) and isinstance(value or [], list):
            value = [*(value or []), *write]
        else:
            value = write
    return value


def _merge(stored: tuple[Message, ...], written: tuple[Message, ...]) -> list[Message]:
    if len(written) == 1 and written[0].role != "remove" and written[0].id not in map(attrgetter("id"), stored):
        return [*stored, *written]
    merged: dict[object, Message] = {message.id or object(): message for message in stored}
    for message in written:
        if message.role != "remove":
            merged[message.id or object()] = message
        elif message.id == REMOVE_ALL:
            merged.clear()
        else:
            merged.pop(message.id, None)
    return list(merged.values())
