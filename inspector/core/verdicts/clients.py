"""What a provider's client leaves out of a request, with no error. Tests hold the real clients to this."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from inspector.core.thread.records import Call


def may_use_cached_content(call: Call) -> bool:
    return call.provider.has_cached_content or (call.provider.lacks_options and call.provider.client == "google_genai")


def _late_system_messages(call: Call) -> Iterator[int]:
    first = next((message for message in call.input if message.role != "tool"), None)
    if may_use_cached_content(call) or (first and first.role != "system"):
        yield from (place for place, message in enumerate(call.input) if message.role == "system")


def _results_without_their_own_call(call: Call) -> Iterator[int]:
    """Of the results that share a call id, only the first is sent."""
    asked = {each.id for message in call.input for each in message.tool_calls}
    for place, message in enumerate(call.input):
        if message.role == "tool":
            if message.tool_call_id not in asked:
                yield place
            asked.discard(message.tool_call_id)


@dataclass(frozen=True, slots=True)
class Client:
    """A client, and the rules that give the places of the messages that it leaves out."""

    name: str
    model_word: str  # in the names of its models, for records that do not name their client
    leaves_out: tuple[Callable[[Call], Iterator[int]], ...]


CLIENTS = {
    "google_genai": Client("Gemini's client", "gemini", (_late_system_messages, _results_without_their_own_call))
}


def left_out(call: Call) -> tuple[str, set[int]]:
    """The client's name, and places in the input. If the record names no client, they only may have been left out."""
    for key, client in CLIENTS.items():
        if call.provider.client == key or (not call.provider.client and client.model_word in call.model.lower()):
            return client.name, {place for rule in client.leaves_out for place in rule(call)}
    return "", set()
