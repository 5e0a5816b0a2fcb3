"""In a replay, a recorded reply cannot vouch for itself: without a value in its input, it could not repeat it."""

from weakref import WeakKeyDictionary

from inspector.core.thread.history import History
from inspector.core.thread.records import Message
from inspector.core.thread.summaries import is_offline, is_summarizer
from inspector.core.verdicts.facts import Fact

_found: WeakKeyDictionary[History, dict[str, set[Message]]] = WeakKeyDictionary()  # by value


def unfounded_echoes(history: History, fact: Fact) -> set[Message]:
    """The replies that repeat a value which their calls did not get, and the results of their tool calls."""
    if not (history.replayed and fact.value):
        return set()
    known = _found.setdefault(history, {})
    if fact.value not in known:
        known[fact.value] = _echoes(history, fact, history.replayed.messages)
    return known[fact.value]


def _echoes(history: History, fact: Fact, recorded: tuple[Message, ...]) -> set[Message]:
    source = next((message for message in recorded if fact.is_in(message.shown)), None)
    offline = [call.output.text for call in history.calls if call.output and is_offline(call)]
    echoes: set[Message] = set()
    for call in history.calls:
        reply = call.output
        if not (source and reply and fact.is_in(reply.shown)) or reply.shown == source.shown:
            continue
        has_got = any(message not in echoes and _holds(message, fact, offline) for message in reversed(call.input))
        if has_got or fact.is_in(call.tools) or is_summarizer(history, call):
            continue
        asked = {each.id for each in reply.tool_calls}
        echoes.add(reply)
        for message in history.versions:
            is_reply = message.role == "ai" and (message.id == reply.id or message.fingerprint == reply.fingerprint)
            if is_reply or (message.tool_call_id in asked and message.fingerprint != source.fingerprint):
                echoes.add(message)
    return echoes


def _holds(message: Message, fact: Fact, offline_summaries: list[str]) -> bool:
    """A summary that was written offline does not count, because the user's own model might have dropped the value."""
    return fact.is_in(message.shown) and not any(
        fact.is_in(each) and each in message.text for each in offline_summaries
    )
