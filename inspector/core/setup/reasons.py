"""Why one of our own strategies left a message out. For other graphs there is only what was observed."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from inspector.core.thread.records import Message


@dataclass(frozen=True, slots=True)
class Reason:
    """A cause in words, and the line of code behind it."""

    text: str = ""
    line: str = ""


@dataclass(frozen=True, slots=True)
class Reasons:
    """One strategy's reasons, with the values of its settings filled in."""

    not_sent: Reason = Reason()
    removed: Reason = Reason()
    # Takes the stored and the sent messages. Gives, by id, a few words on why one was picked.
    notes: Callable[[Sequence[Message], Sequence[Message]], dict[str, str]] | None = None
