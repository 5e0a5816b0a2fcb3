"""The history strategies: what each one sends, and what it does to the state. Nothing here calls a model."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from langchain_core.messages import AIMessage, AnyMessage, trim_messages

from inspector.core.errors import InspectorError
from inspector.core.scenario import Settings

Count = Callable[[list[Any]], int]
Select = Callable[[list[AnyMessage], Settings, Count], list[AnyMessage]]
# Takes the messages, the id of the last one that the summary covers, the settings and the counter.
# Gives the messages to summarize and the messages to remove.
Upkeep = Callable[[list[AnyMessage], str, Settings, Count], tuple[list[AnyMessage], list[AnyMessage]]]


def everything(earlier: list[AnyMessage], settings: Settings, count: Count) -> list[AnyMessage]:
    return earlier


def within_budget(earlier: list[AnyMessage], settings: Settings, count: Count) -> list[AnyMessage]:
    kept = trim_messages(
        earlier,
        max_tokens=settings.budget,
        token_counter=count,
        strategy="last",
        start_on="human",
        allow_partial=False,
    )
    return earlier[len(earlier) - len(kept) :]


def last_few(earlier: list[AnyMessage], settings: Settings, count: Count) -> list[AnyMessage]:
    return earlier[cut_for_last(earlier, settings.keep) :]


def without_tools(earlier: list[AnyMessage], settings: Settings, count: Count) -> list[AnyMessage]:
    kept: list[AnyMessage] = []
    for message in earlier:
        if isinstance(message, AIMessage) and (message.tool_calls or message.invalid_tool_calls):
            kept += [AIMessage(message.text, id=message.id, name=message.name)] if message.text else []
        elif message.type != "tool":
            kept.append(message)
    return kept


def cut_for_last(messages: list[AnyMessage], keep: int) -> int:
    """Where the last `keep` messages start. The cut moves forward past results whose call it would leave behind."""
    cut = max(len(messages) - keep, 0)
    while cut < len(messages) and messages[cut].type == "tool":
        cut += 1
    return cut


def delete_old(
    messages: list[AnyMessage], covered: str, settings: Settings, count: Count
) -> tuple[list[AnyMessage], list[AnyMessage]]:
    return [], messages[: cut_for_last(messages, settings.keep)]


def summarize_and_delete(
    messages: list[AnyMessage], covered: str, settings: Settings, count: Count
) -> tuple[list[AnyMessage], list[AnyMessage]]:
    return (messages, messages[: cut_for_last(messages, 2)]) if len(messages) > settings.trigger else ([], [])


def summarize_overflow(
    earlier: list[AnyMessage], covered: str, settings: Settings, count: Count
) -> tuple[list[AnyMessage], list[AnyMessage]]:
    first_uncovered = next((i + 1 for i, message in enumerate(earlier) if message.id == covered), 0)
    first_sent = len(earlier) - len(within_budget(earlier, settings, count))
    return (earlier[first_uncovered:], []) if first_uncovered < first_sent else ([], [])


@dataclass(frozen=True, slots=True)
class Strategy:
    label: str
    explanation: str  # may name settings in braces
    select: Select
    uses: tuple[str, ...] = ()  # the settings that it reads
    compaction: Upkeep | None = None
    before: str = ""  # the node that does the compaction before the answer,
    after: str = ""  # or after it
    file: str = ""  # where a user's own strategy is defined,
    version: str = ""  # and a digest of that file, so that results from before an edit are not reused

    @property
    def last_node(self) -> str:
        return self.after or "answer"

    @property
    def summarizes(self) -> bool:
        return "summarize" in (self.before, self.after)


STRATEGIES = {
    "full": Strategy("Full", "Stores everything and sends everything.", everything),
    "trim": Strategy(
        "Trim", "Stores everything, sends the newest turns that fit {budget} tokens.", within_budget, ("budget",)
    ),
    "window": Strategy("Window", "Stores everything, sends the last {keep} earlier messages.", last_few, ("keep",)),
    "filter": Strategy("Filter", "Stores everything, sends all but earlier tool calls and results.", without_tools),
    "delete": Strategy(
        "Delete",
        "After each answer, RemoveMessage takes all but the last {keep} out of the state.",
        everything,
        ("keep",),
        delete_old,
        after="delete",
    ),
    "summarize": Strategy(
        "Summarize",
        "Above {trigger} messages, writes a summary after the answer and removes all but the last 2.",
        everything,
        ("trigger",),
        summarize_and_delete,
        after="summarize",
    ),
    "summary-recent": Strategy(
        "Summary + recent",
        "Stores everything, sends a summary and the newest turns that fit {budget} tokens.",
        within_budget,
        ("budget",),
        summarize_overflow,
        before="summarize",
    ),
}


def strategy_named(name: str) -> Strategy:
    if name not in STRATEGIES:
        raise InspectorError(f"There is no strategy {name!r}. Use one of {', '.join(STRATEGIES)}, or FILE.py:NAME.")
    return STRATEGIES[name]
