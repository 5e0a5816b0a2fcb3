"""Tool calls and their results. Providers refuse an input in which one stands without the other."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

from inspector.core.thread.growing import with_earlier
from inspector.core.thread.records import Call, Message


@dataclass(frozen=True, slots=True)
class BrokenPair:
    """A tool call without its result, or a result without its call."""

    code: Literal["orphan-tool-result", "unanswered-tool-call"]
    message: Message
    call_id: str

    @property
    def refusal(self) -> str:
        if self.code == "orphan-tool-result":
            return f"a tool result ({self.call_id}) does not follow an AI message that asked for it"
        return f"a tool call ({self.call_id}) is not followed by its result"

    @property
    def warning(self) -> str:
        return f"OpenAI refuses this input with a 400: {self.refusal}."


def broken_pairs(messages: Sequence[Message], *, may_be_pending: bool = False) -> list[BrokenPair]:
    """With `may_be_pending`, a call at the very end is waiting for its result, not missing it."""
    broken = []
    waiting: dict[str, Message] = {}
    asked: set[str] = set()
    for message in messages:
        if message.role == "tool":
            if message.tool_call_id and message.tool_call_id not in asked:
                broken.append(BrokenPair("orphan-tool-result", message, message.tool_call_id))
            waiting.pop(message.tool_call_id, None)
        elif (asked or message.tool_calls) and message.role != "remove":
            broken += [BrokenPair("unanswered-tool-call", call, key) for key, call in waiting.items()]
            waiting = {call.id: message for call in message.tool_calls if call.id}  # a function_call has no id
            asked = set(waiting)
    if not may_be_pending:
        broken += [BrokenPair("unanswered-tool-call", call, key) for key, call in waiting.items()]
    return broken


def broken_in_inputs(calls: Iterable[Call]) -> dict[str, list[BrokenPair]]:
    """By call id. A provider that keeps the conversation may hold the other half of a pair, so that is not judged."""
    found: dict[str, list[BrokenPair]] = {}
    for call, earlier in with_earlier(each for each in calls if each.provider.continues_at is None):
        start = len(earlier.input) if earlier and not found[earlier.id] else 0
        is_new_round = call.input[start:] and call.input[start].role != "tool"
        found[call.id] = broken_pairs(call.input[start:] if is_new_round else call.input)
    return found


def refusals(calls: Iterable[Call]) -> list[str]:
    """What a provider would say to these inputs, each once."""
    return list(dict.fromkeys(pair.warning for pairs in broken_in_inputs(calls).values() for pair in pairs))


def split_by_removal(messages: Sequence[Message], ids: Collection[str]) -> list[BrokenPair]:
    """The pairs that removing these ids would break."""
    already = set(broken_pairs(messages))
    return [pair for pair in broken_pairs([m for m in messages if m.id not in ids]) if pair not in already]
