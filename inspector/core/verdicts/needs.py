"""What an agent needed: each value in a tool call's arguments that an earlier message supplied.

The system prompt and the tool schemas are always there, so a value that they hold is no need. Needs are a lower bound,
because an agent also depends on things that it never quotes.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from weakref import WeakKeyDictionary

from inspector.core.thread.history import History
from inspector.core.thread.records import Call, Message
from inspector.core.verdicts.facts import Fact, said_by_id
from inspector.core.verdicts.stored_vs_sent import state_read
from inspector.core.verdicts.tracing import Trace, trace
from inspector.core.verdicts.truncation import Count
from inspector.core.verdicts.values import ValueIndex, find_value, values_in_arguments

LOWER_BOUND = "A need is an id that a tool call took from an earlier message. An agent depends on more than those."
_indexes: WeakKeyDictionary[History, ValueIndex] = WeakKeyDictionary()


@dataclass(frozen=True, slots=True)
class Need:
    """One value at the call that used it."""

    trace: Trace
    call_id: str
    tool: str

    @property
    def status(self) -> str:
        """The verdict under its public name for a need."""
        if self.trace.is_kept:
            return "sent"
        return self.trace.verdict if self.trace.verdict in ("summarized", "lost") else "unknown"


def needs_in(
    reply: Message, index: ValueIndex, is_earlier: Callable[[Message], bool], always: Sequence[str]
) -> dict[tuple[str, str], Message]:
    """By a tool call's id and a value: the message that supplied it. `always` is the prompt and the schemas."""
    found = {}
    for each in reply.tool_calls:
        for value in values_in_arguments(each.arguments):
            source = next((m for m in index.holding(value) if m.role != "system" and is_earlier(m)), None)
            if source and not any(find_value(value, text) for text in always):
                found[each.id, value] = source
    return found


def recorded_needs(history: History, call: Call) -> dict[tuple[str, str], Message]:
    if not (call.output and any(values_in_arguments(each.arguments) for each in call.output.tool_calls)):
        return {}
    summary = state_read(history, call).summary
    prompts = [message.text for message in call.input if message.role == "system" and not message.is_summary]
    always = [call.tools, *(text.replace(summary.text, "") if summary else text for text in prompts)]
    if history not in _indexes:
        unsaved = (each.state for each in history.calls if each.state and not history.get(each.checkpoint_id))
        _indexes[history] = ValueIndex(
            dict.fromkeys([*history.versions, *(m for state in unsaved for m in state.messages)])
        )
    said = said_by_id(history, call)
    return needs_in(call.output, _indexes[history], lambda message: said.get(message.id) == message, always)


def needed_values(history: History, call: Call) -> list[tuple[str, Fact]]:
    """Each with the name of the tool that used it. A replay has the needs of its recording, and none of its own."""
    sources = history.replayed.needs if history.replayed else recorded_needs(history, call)
    found = {}
    for each in call.output.tool_calls if call.output else ():
        for value in values_in_arguments(each.arguments):
            if source := sources.get((each.id, value)):
                found[value] = (each.name, Fact(value, _as_stored(history, source), value))
    return list(found.values())


def _as_stored(history: History, source: Message) -> Message | None:
    """A replay can store a recorded message with other content, and a tool result under another id."""
    if not history.replayed or source in history.versions:
        return source
    twins = (m for m in history.versions if m.id == source.id or "" != m.tool_call_id == source.tool_call_id)
    return next(twins, None) or next((m for m in history.versions if m.shown == source.shown), None)


def needs_of(history: History, count: Count, calls: Iterable[Call] | None = None) -> list[Need]:
    return [
        Need(trace(history, call, fact, count), call.id, tool)
        for call in (history.calls if calls is None else calls)
        for tool, fact in needed_values(history, call)
    ]
