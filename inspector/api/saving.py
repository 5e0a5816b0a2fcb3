"""Saves one thread as a text file, and says what was replaced in it."""

from collections.abc import Mapping
from dataclasses import replace

from inspector.core.personal import StandIns
from inspector.core.thread.history import History
from inspector.core.thread.records import StoreItem
from inspector.core.verdicts.pasting import holds_text
from inspector.core.verdicts.store_items import texts_of
from inspector.stores.saved_thread import thread_text


def saved_thread(history: History, names: Mapping[str, str] | None, *, keep_values: bool) -> tuple[bytes, str]:
    """The file's bytes, and a report for the user."""
    stand_ins = StandIns(names, keep_values=keep_values)
    history = replace(history, store_items=_own_items(history))
    text = thread_text(history, stand_ins, has_stand_ins=history.has_stand_ins or not keep_values)
    lines = []
    for kind, found in stand_ins.replaced.items():
        for old, new in found.items():
            shown = f"that starts with {old[:4]}" if kind in ("credential", "card number") else old
            lines.append(f"Replaced the {kind} {shown} by {new}.")
    start = "Other personal" if lines else "Nothing was replaced. Personal"
    lines.append(f"{start} text remains, so read the file before you share it.")
    return text.encode(errors="replace"), "\n".join(lines)


def _own_items(history: History) -> tuple[StoreItem, ...]:
    """A Store holds every customer's items. Only those in a namespace from which this thread was sent one are saved."""
    sent = "\n".join({message.shown: None for call in history.calls for message in call.input})
    used = {item.namespace for item in history.store_items if any(holds_text(sent, text) for text in texts_of(item))}
    return tuple(item for item in history.store_items if item.namespace in used)
