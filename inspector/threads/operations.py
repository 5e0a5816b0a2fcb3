"""The changes that can be made to a thread, as plain records. `Conversation.perform` carries one out."""

from dataclasses import dataclass

from inspector.core.thread.history import History
from inspector.core.thread.interrupts import answers_in
from inspector.core.thread.records import Checkpoint, Message


@dataclass(frozen=True, slots=True)
class Mark:
    """Changes when someone continues from a checkpoint, or answers an interrupt inside its nodes."""

    children: int
    answers: int


def mark_of(history: History, at: Checkpoint) -> Mark:
    return Mark(len(history.children(at)), len(answers_in(history.writes)))


@dataclass(frozen=True, slots=True)
class Ask:
    """Sends a human message. From any checkpoint but the newest, this forks."""

    text: str
    at: Checkpoint | None


@dataclass(frozen=True, slots=True)
class Resume:
    """Runs the nodes in `next`. `value` answers an interrupt."""

    at: Checkpoint
    value: object = None
    forks: bool = False  # even from the newest checkpoint, which forgets the answers that were given there
    seen: Mark | None = None  # how far the thread had got when the user chose this; if it has moved on, nothing runs


@dataclass(frozen=True, slots=True)
class Remove:
    """Writes a RemoveMessage for each id. Removing a question that has no answer also ends its turn."""

    at: Checkpoint
    ids: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class EditMessage:
    """Writes a message again under its id."""

    at: Checkpoint
    message: Message
    text: str


@dataclass(frozen=True, slots=True)
class EditSummary:
    """Writes the summary field, in place of a summarizer that was about to."""

    at: Checkpoint
    text: str


@dataclass(frozen=True, slots=True)
class AskWithEdits:
    """Forks where a question was about to be answered, repeats later changes by hand there, and answers again."""

    at: Checkpoint
    edits: tuple[Checkpoint, ...]


@dataclass(frozen=True, slots=True)
class PlayWaiting:
    """Asks the turns that a strategy switch has not played yet."""


Operation = Ask | Resume | Remove | EditMessage | EditSummary | AskWithEdits | PlayWaiting
