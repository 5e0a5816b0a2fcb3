"""What a replay's thread keeps of its recording."""

from collections.abc import Mapping
from dataclasses import dataclass

from inspector.core.thread.records import Call, Message


@dataclass(frozen=True, slots=True)
class Replayed:
    """What a replay keeps of the conversation that it played."""

    messages: tuple[Message, ...]
    needs: Mapping[tuple[str, str], Message]  # by a tool call's id and a value: the message that supplied it
    pairs: tuple[tuple[Call | None, Call | None], ...] = ()  # each recorded call, and the one that took its place
    stored_results: frozenset[str] = frozenset()  # the tool call ids for which we lacked the tool's own result
    has_pseudonyms: bool = False
    notes: tuple[str, ...] = ()
