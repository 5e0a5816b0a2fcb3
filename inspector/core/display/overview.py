"""One thread as a row of a store's table."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from inspector.core.cost.prices import TokenCounter
from inspector.core.cost.usage import CallUsage, call_usages, own_metadata
from inspector.core.thread.history import History
from inspector.core.thread.timeline import starts_turn
from inspector.core.words import shortened

_LONGEST_MESSAGE = 200


@dataclass(frozen=True, slots=True)
class Overview:
    """It holds no message but the start of the first, so that many can be kept."""

    thread_id: str
    first_message: str
    updated: str
    turns: int
    metadata: Mapping[str, Any]
    calls: Sequence[CallUsage]

    @property
    def tokens(self) -> int:
        return sum(sum(call.parts.values()) for call in self.calls)

    @property
    def input_tokens(self) -> int | None:
        """Without tool schemas. None when no call is recorded."""
        return self.tokens - sum(call.parts["tool_schemas"] for call in self.calls) if self.calls else None


def overview_of(history: History, counter: TokenCounter) -> Overview:
    said = history.versions or dict.fromkeys(message for call in history.calls for message in call.input)
    asked = [message.text for message in said if message.is_from_user]
    line = history.ancestry(history.latest) if history.checkpoints else ()
    metadata = {key: value for call in history.calls for key, value in call.labels} | dict(history.metadata)
    for row in line:
        metadata |= row.metadata
    times = [row.time for row in history.checkpoints] + [call.started for call in history.calls]
    return Overview(
        history.thread_id,
        shortened(next(iter(asked), ""), _LONGEST_MESSAGE),
        max(times, default=""),
        sum(starts_turn(history, row) or not row.parent_id for row in line) if line else len(asked),
        own_metadata(metadata),
        call_usages(history, counter),
    )
