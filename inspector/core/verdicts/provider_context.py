"""What a model got of a call's input, when the provider or its client has a say in that.

A provider can keep the conversation itself, replace its start with a summary, or clear tool results.
A client can leave messages out.
"""

import json
from dataclasses import dataclass, replace
from operator import attrgetter

from inspector.core.thread.blocks import DOCUMENTS, block_type, content_of
from inspector.core.thread.history import History
from inspector.core.thread.messages import block_texts, to_json
from inspector.core.thread.prompt import INSTRUCTIONS_ID, VARIABLES_ID
from inspector.core.thread.records import Call, Message
from inspector.core.verdicts.clients import left_out, may_use_cached_content

_MANAGED = "the provider manages this context"
_CHAIN = f"{_MANAGED}: it adds the earlier conversation that it keeps"
_COMPACTED = f"{_MANAGED}: it replaced the earlier messages with a summary"
_CLEARED = f"{_MANAGED}: it cleared some tool results"
_KEPT_TEXT = f"{_MANAGED}: it adds a prompt or content that it keeps"
_NO_OPTIONS = "the trace does not show the request's options, and they can change what the model reads"


@dataclass(frozen=True, slots=True)
class Received:
    """The messages that the model is known to have got."""

    messages: tuple[Message, ...]
    management: str = ""  # what the provider did, if it manages the context
    is_settled: bool = True  # False: the model may also have got any other message
    left_out: tuple[Message, ...] = ()  # by the client


def received(history: History, call: Call) -> Received:
    if call.provider.is_hidden:
        return Received((), "the trace does not have this call's input", is_settled=False)
    messages = call.input
    has_blocks = any(map(attrgetter("blocks"), messages))
    if has_blocks and call.provider.uses_responses_api:
        messages = tuple(map(_without_documents, messages))
    if call.output and _compaction(call.output) is not None:  # the reply was written from the new summary
        return Received(_system(messages), _COMPACTED, is_settled=False)
    found = _after_client(call, messages)
    if (start := call.provider.continues_at) is not None:
        kept = _kept_by_provider(history, call)
        unsent = {m for m in messages[:start] if m.id != INSTRUCTIONS_ID and m.fingerprint not in kept} - set(
            messages[start:]
        )
        found = Received(tuple(m for m in found.messages if m not in unsent), _CHAIN, is_settled=False)
    if has_blocks:
        found = _after_compaction(found)
    if call.provider.has_edited:
        found = Received(_never_cleared(found.messages), _CLEARED, is_settled=False)
    if call.provider.has_stored_prompt or call.provider.has_cached_content:
        found = Received(tuple(m for m in found.messages if m.id != VARIABLES_ID), _KEPT_TEXT, is_settled=False)
    if call.provider.lacks_options:
        may_clear = call.provider.client == "anthropic" or "claude" in call.model.lower()
        found = Received(_never_cleared(found.messages) if may_clear else found.messages, _NO_OPTIONS, is_settled=False)
    return found


def _after_client(call: Call, messages: tuple[Message, ...]) -> Received:
    client, places = left_out(call)
    if not places:
        return Received(messages)
    rest = tuple(message for place, message in enumerate(messages) if place not in places)
    if not call.provider.client:
        return Received(rest, f"{client} may have left some messages out", is_settled=False)
    return Received(rest, f"left out by {client}", left_out=tuple(messages[place] for place in sorted(places)))


def _never_cleared(messages: tuple[Message, ...]) -> tuple[Message, ...]:
    return tuple(message for message in messages if message.role != "tool" and not message.tool_calls)


def sent_schemas(call: Call) -> str:
    """Gemini's client sends no tools beside cached content."""
    return "" if may_use_cached_content(call) else "".join(each.text for each in call.schemas)


def unsure_texts(call: Call) -> list[tuple[str, str]]:
    """Text that a node passed on but that a model may never get. Each comes with the name of its place."""
    texts = [("the schema of a deferred tool", call.tools)] if call.tools != sent_schemas(call) else []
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
        if earlier.output and _is_same_reply(earlier.output, call.input[start - 1]):
            kept.add(earlier.output.fingerprint)
            if _compaction(earlier.output) is not None:
                break
            kept.update(message.fingerprint for message in earlier.input[earlier.provider.continues_at :])
            call = earlier
    return kept


def _is_same_reply(reply: Message, sent: Message) -> bool:
    """Langfuse keeps no ids."""
    return reply.id == sent.id if reply.id or sent.id else reply.shown == sent.shown
