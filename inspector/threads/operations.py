"""The changes that can be made to a thread, as plain records. `Conversation.perform` carries one out."""

from dataclasses import dataclass

from inspector.core.records import Checkpoint, Message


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
class PlayWaiting:
    """Asks the turns that a strategy switch has not played yet."""


Operation = Ask | Resume | Remove | EditMessage | EditSummary | PlayWaiting
