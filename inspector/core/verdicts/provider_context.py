"""What a model got of a call's input, when the provider or its client has a say in that.

A provider can keep the conversation itself, replace its start with a summary, or clear tool results.
"""

import json
from dataclasses import dataclass, replace
from operator import attrgetter

from inspector.core.thread.blocks import DOCUMENTS, block_type, content_of
from inspector.core.thread.history import History
from inspector.core.thread.messages import block_texts, to_json
from inspector.core.thread.prompt import INSTRUCTIONS_ID
from inspector.core.thread.records import Call, Message

_MANAGED = "the provider manages this context"
_CHAIN = f"{_MANAGED}: it adds the earlier conversation that it keeps"
_COMPACTED = f"{_MANAGED}: it replaced the earlier messages with a summary"
_CLEARED = f"{_MANAGED}: it cleared some tool results"


@dataclass(frozen=True, slots=True)
class Received:
    """The messages that the model is known to have got."""

    messages: tuple[Message, ...]
    management: str = ""  # what the provider did, if it manages the context
    is_settled: bool = True  # False: the model may also have got any other message


def received(history: History, call: Call) -> Received:
    if call.provider.is_hidden:
        return Received((), "the trace does not have this call's input", is_settled=False)
    messages = call.input
    has_blocks = any(map(attrgetter("blocks"), messages))
    if has_blocks and call.provider.uses_responses_api:
        messages = tuple(map(_without_documents, messages))
    if call.output and _compaction(call.output) is not None:  # the reply was written from the new summary
        return Received(_system(messages), _COMPACTED, is_settled=False)
    found = Received(messages)
    if (start := call.provider.continues_at) is not None:
        kept = _kept_by_provider(history, call)
        earlier = (m for m in messages[:start] if m.id == INSTRUCTIONS_ID or m.fingerprint in kept)
        found = Received((*earlier, *messages[start:]), _CHAIN, is_settled=False)
    if has_blocks:
        found = _after_compaction(found)
    if call.provider.has_edited:
        untouched = tuple(message for message in found.messages if message.role != "tool" and not message.tool_calls)
        found = Received(untouched, _CLEARED, is_settled=False)
    return found


def unsure_texts(call: Call) -> list[tuple[str, str]]:
    """Text that a node passed on but that a model may never get. Each comes with the name of its place."""
    texts = []
    for message in call.input:
        texts += [("a thinking block", text) for text in content_of(message.blocks).thinking]
        if call.provider.uses_responses_api:
            texts += [
                (f"a {block_type(block)} block", "\n".join(block_texts([block]))) for block in _documents(message)
            ]
    return texts


def _documents(message: Message) -> list[object]:
    """The blocks that ChatOpenAI leaves out of a Responses API request. It sends a tool's result whole."""
    blocks = json.loads(message.blocks) if message.blocks and message.role != "tool" else []
    return [block for block in blocks if block_type(block) in DOCUMENTS]


def _without_documents(message: Message) -> Message:
    if not any(kind in message.blocks for kind in DOCUMENTS) or not (dropped := _documents(message)):
        return message
    blocks = [block for block in json.loads(message.blocks) if block not in dropped]
    return replace(message, text="\n".join(block_texts(blocks, bool(message.tool_calls))), blocks=to_json(blocks))


def _compaction(message: Message) -> str | None:
    return content_of(message.blocks).compaction if message.blocks else None


def _system(messages: tuple[Message, ...]) -> tuple[Message, ...]:
    return tuple(message for message in messages if message.role == "system")


def _after_compaction(found: Received) -> Received:
    """The provider ignores what comes before a compaction block. An encrypted one may hold any of it."""
    for place in reversed(range(len(found.messages))):
        if (summary := _compaction(found.messages[place])) is not None:
            messages = _system(found.messages[:place]) + found.messages[place:]
            return Received(messages, _COMPACTED, found.is_settled and bool(summary))
    return found


def _kept_by_provider(history: History, call: Call) -> set[object]:
    """The fingerprints of what the recorded calls of this call's chain have sent and got."""
    kept: set[object] = set()
    place = history.call_position.get(call.id, 0)
    for earlier in reversed(history.calls[:place]):
        start = call.provider.continues_at
        if not start or call.provider.may_truncate:
            break
        if earlier.output and earlier.output.id == call.input[start - 1].id:
            kept.add(earlier.output.fingerprint)
            if _compaction(earlier.output) is not None:
                break
            kept.update(message.fingerprint for message in earlier.input[earlier.provider.continues_at :])
            call = earlier
    return kept
