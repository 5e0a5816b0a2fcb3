"""The one converter: a checkpoint's plain values, from a store or from `get_state_history`, become a record."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from inspector.core.thread.blocks import COMPACTION, content_of
from inspector.core.thread.messages import as_message, as_messages, with_ids
from inspector.core.thread.prompt import MIDDLEWARE_LEAD
from inspector.core.thread.records import Checkpoint, Message, Named, Summary

_NOT_THE_TEXT = ("_id", "_ids")
# A name made only of these words means the conversation's summary. `order_summary` may mean something else.
_CONVERSATION_NAME = re.compile(
    r"(?:summary|summarization|conversation|convo|conv|chat|dialog(?:ue)?|history|thread|session|memory|context|messages?"
    r"|running|rolling|current|previous|prior|latest|last|existing|long|term|so|far|of|text|event|[_. -])+"
)


def to_checkpoint(blank: Checkpoint, state: Mapping[str, Any], earlier: Checkpoint | None = None) -> Checkpoint:
    """Fills in a record that has its ids and metadata. `earlier` tells where the thread kept its messages before."""
    key, messages = _continued(state, earlier) or _find_messages(state, earlier.messages_key if earlier else "")
    fields = {name: value for name, value in state.items() if name != key}
    step = blank.metadata.get("step")
    return replace(
        blank,
        step=step if isinstance(step, int) else 0,
        source=str(blank.metadata.get("source", "unknown")),
        messages=messages,
        summary=find_summary(fields, messages, earlier),
        fields=fields,
        # Early releases copied each node's whole output into the metadata.
        metadata={name: value for name, value in blank.metadata.items() if name != "writes"},
        messages_key=key,
    )


def _continued(state: Mapping[str, Any], earlier: Checkpoint | None) -> tuple[str, tuple[Message, ...]] | None:
    """Most rows of a long thread only add to the last one's list, whose messages need no second look."""
    if not (earlier and earlier.messages):
        return None
    key = "messages" if "messages" in state else earlier.messages_key
    if not isinstance(value := state.get(key), list):
        return None
    items, known = tuple(value), len(earlier.messages)
    grown = items[:known] == earlier.messages and all(isinstance(item, Message) and item.id for item in items[known:])
    return (key, items) if grown else None


def _find_messages(state: Mapping[str, Any], earlier_key: str) -> tuple[str, tuple[Message, ...]]:
    for key in ("messages", earlier_key):
        if (messages := as_messages(state.get(key))) is not None:
            return key, with_ids(messages)
    lists = {key: messages for key, value in state.items() if (messages := as_messages(value))}
    if not lists:
        return earlier_key, ()
    key = max(lists, key=lambda name: len(lists[name]))
    return key, with_ids(lists[key])


def find_summary(
    fields: Mapping[str, Any], messages: tuple[Message, ...], earlier: Checkpoint | None = None
) -> Summary | None:
    """A summary field, langmem's and deepagents' nested forms, the middleware's message, or a compaction block."""
    candidates = _summary_fields(fields, "", 0)
    if found := [s for s in candidates if names_the_conversation(s) or _replaced_messages(s, messages, earlier)]:
        return min(
            found, key=lambda summary: (summary.where != "summary", not summary.where.lower().endswith("summary"))
        )
    for message in messages[:3]:  # the middleware puts it first, behind a system message at most
        if message.is_summary or (message.role == "human" and not message.is_from_user):
            return Summary(_without_lead_in(message.text), "", message.id)
    return _provider_summary(messages, earlier)


def _provider_summary(messages: tuple[Message, ...], earlier: Checkpoint | None) -> Summary | None:
    """The newest compaction block, if it can be read. In a list that only grew, the old messages are not read again."""
    known = len(earlier.messages) if earlier and messages[: len(earlier.messages)] == earlier.messages else 0
    for message in reversed(messages[known:]):
        if COMPACTION in message.blocks and (text := content_of(message.blocks).compaction) is not None:
            return Summary(text, "", message.id) if text else None
    return earlier.summary if known and earlier and earlier.summary and earlier.summary.message_id else None


def names_the_conversation(summary: Summary) -> bool:
    return not summary.where or bool(_CONVERSATION_NAME.fullmatch(summary.where.lower()))


def _replaced_messages(summary: Summary, messages: tuple[Message, ...], earlier: Checkpoint | None) -> bool:
    """Whether a field changed in the step that removed the oldest messages, now or before."""
    if not earlier:
        return False
    if earlier.summary and earlier.summary.where == summary.where:
        return True
    changed = summary not in _summary_fields(earlier.fields, "", 0)
    return changed and len(messages) < len(earlier.messages)


def _summary_fields(value: object, path: str, depth: int) -> Iterator[Summary]:
    value = value.data if isinstance(value, Named) else value
    if not isinstance(value, dict) or depth > 2:
        return
    for key, item in value.items():
        name = str(key).lower()
        if "summary" in name and not name.endswith(_NOT_THE_TEXT):
            message = as_message(item)
            text = _without_lead_in(message.text) if message else item
            if isinstance(text, str) and text.strip():
                yield Summary(text, f"{path}{key}")
        # Deeper down, only summarizers' own records count: a product's "summary" in a catalogue is not one.
        if "summar" in name or (depth == 0 and name == "context"):
            yield from _summary_fields(item, f"{path}{key}.", depth + 1)


def _without_lead_in(text: str) -> str:
    if "<summary>" in text:
        return text.partition("<summary>")[2].partition("</summary>")[0].strip()
    return text.removeprefix(MIDDLEWARE_LEAD).strip() if text.startswith(MIDDLEWARE_LEAD) else text
