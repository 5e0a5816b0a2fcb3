"""Saves one thread as a text file, and says what was replaced in it."""

from collections.abc import Mapping
from dataclasses import replace

from inspector.core.personal import CARD, CREDENTIAL, NAME, Pseudonyms, short_digest
from inspector.core.thread.history import History
from inspector.core.thread.records import StoreItem
from inspector.core.verdicts.pasting import holds_text
from inspector.core.verdicts.store_items import texts_of
from inspector.core.words import counted
from inspector.stores.saved_thread import thread_text


def saved_thread(history: History, names: Mapping[str, str] | None, *, keep_values: bool) -> tuple[bytes, str]:
    """The file's bytes, and a report for the user."""
    pseudonyms = Pseudonyms(names, keep_values=keep_values)
    history = replace(
        history, store_items=_sent_items(history), has_pseudonyms=history.has_pseudonyms or not keep_values
    )
    thread_text(history, pseudonyms)  # finds each value, so that it is replaced in the earlier lines too
    digests = (short_digest(old.casefold()) for old, (kind, _) in pseudonyms.replaced.items() if kind == NAME)
    text = thread_text(replace(history, replaced_names=sorted({*history.replaced_names, *digests})), pseudonyms)
    lines = []
    for old, (kind, new) in pseudonyms.replaced.items():
        shown = f"that starts with {old[:4]}" if kind in (CREDENTIAL, CARD) else old
        lines.append(f"Replaced the {kind} {shown} by {new}.")
    start = "Other personal" if lines else "Nothing was replaced. Personal"
    if history.store_items:
        lines.append(f"The file has {counted(len(history.store_items), 'Store item')} that this thread's calls got.")
    lines.append(f"{start} text remains, so read the file before you share it.")
    return text.encode(errors="replace"), "\n".join(lines)


def _sent_items(history: History) -> tuple[StoreItem, ...]:
    """A Store holds every customer's items. Only those are saved whose longest text was in one of the inputs."""
    sent = "\n".join({message.shown: None for call in history.calls for message in call.input})
    return tuple(item for item in history.store_items if holds_text(sent, max(texts_of(item), key=len, default="")))
