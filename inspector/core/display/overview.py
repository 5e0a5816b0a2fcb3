"""One thread as a row of a store's table."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from inspector.core.cost.prices import TokenCounter
from inspector.core.cost.usage import REPORTED, CallUsage, call_usages, own_metadata
from inspector.core.selection import last_activity, metadata_of
from inspector.core.thread.history import History
from inspector.core.thread.timeline import starts_turn
from inspector.core.words import shortened

_LONGEST_MESSAGE = 200
_MOST_VALUES = 20


@dataclass(frozen=True, slots=True)
class Overview:
    """It holds no message but the start of the first, so that many can be kept."""

    thread_id: str
    first_message: str
    updated: str
    turns: int
    metadata: Mapping[str, Any]  # the newest value of each key
    values: Mapping[str, Sequence[str]]  # every value that each key has had
    calls: Sequence[CallUsage]

    @property
    def metadata_text(self) -> str:
        """A key whose value has changed inside the thread comes first."""
        keys = sorted(self.values, key=lambda key: len(self.values[key]) == 1)
        return ", ".join(f"{key} = {' → '.join(self.values[key])}" for key in keys)

    @property
    def tokens(self) -> int:
        return sum(sum(call.parts.values()) for call in self.calls)

    @property
    def input_tokens(self) -> int | None:
        """Without tool schemas. None when no call is recorded."""
        if not self.calls or REPORTED in self.calls[0].parts:
            return None
        return self.tokens - sum(call.parts["tool_schemas"] for call in self.calls)


def overview_of(history: History, counter: TokenCounter) -> Overview:
    said = history.versions or dict.fromkeys(message for call in history.calls for message in call.input)
    asked = [message.text for message in said if message.is_from_user]
    line = history.ancestry(history.latest) if history.checkpoints else ()
    given = [own_metadata(each) for each in metadata_of(history)]
    values: dict[str, dict[str, None]] = {}
    for key, value in (pair for each in given for pair in each.items()):
        values.setdefault(key, {})[str(value)] = None
    return Overview(
        history.thread_id,
        shortened(next(iter(asked), ""), _LONGEST_MESSAGE),
        last_activity(history),
        sum(starts_turn(history, row) or not row.parent_id for row in line) if line else len(asked),
        {key: value for each in given for key, value in each.items()},
        {key: tuple(each)[-_MOST_VALUES:] for key, each in values.items()},
        call_usages(history, counter),
    )
