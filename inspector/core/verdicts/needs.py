"""What an agent needed: each value in a tool call's arguments that an earlier message supplied.

The system prompt and the tool schemas are always there, so a value that they hold is no need. Needs are a lower bound,
because an agent also depends on things that it never quotes.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal

from inspector.core.thread.history import History
from inspector.core.thread.records import Call, Message
from inspector.core.verdicts.facts import Fact, said_before
from inspector.core.verdicts.stored_vs_sent import state_read
from inspector.core.verdicts.tracing import Trace, trace
from inspector.core.verdicts.truncation import Count
from inspector.core.verdicts.values import find_value, values_in_arguments

NeedStatus = Literal["sent", "summarized", "lost", "unknown"]
LOWER_BOUND = (
    "Needs are the ids that tool calls took from earlier messages. They are a lower bound on what an agent needs."
)


@dataclass(frozen=True, slots=True)
class Need:
    """One value at the call that used it. `summarized`: it rests on a summary that a replay wrote offline."""

    value: str
    source: Message
    thread_id: str
    call_id: str
    tool: str
    status: NeedStatus
    cause: str = field(default="", compare=False)


def needed_values(history: History, call: Call) -> list[tuple[str, Fact]]:
    """Each with the name of the tool that used it."""
    tool_calls = call.output.tool_calls if call.output else ()
    used = {value: each.name for each in tool_calls for value in values_in_arguments(each.arguments)}
    if not used:
        return []
    summary = state_read(history, call).summary
    prompts = [message.text for message in call.input if message.role == "system" and not message.is_summary]
    always = [call.tools, *(text.replace(summary.text, "") if summary else text for text in prompts)]
    earlier = [message for message in said_before(history, call) if message.role != "system"]
    found = []
    for value, tool in used.items():
        source = next((message for message in earlier if find_value(value, message.shown)), None)
        if source and not any(find_value(value, text) for text in always):
            found.append((tool, Fact(value, source, value)))
    return found


def needs_of(history: History, count: Count, calls: Iterable[Call] | None = None) -> list[Need]:
    needs = []
    for call in history.calls if calls is None else calls:
        for tool, fact in needed_values(history, call):
            assert fact.source
            traced = trace(history, call, fact, count)
            needs.append(
                Need(fact.value, fact.source, history.thread_id, call.id, tool, need_status(traced), traced.cause)
            )
    return needs


def need_status(traced: Trace) -> NeedStatus:
    if traced.is_left_to_summary:
        return "summarized"
    return "sent" if traced.is_kept else "lost" if traced.status == "lost" else "unknown"
