"""Where a store's input tokens go: by part, tool, agent, node, model, day, thread or a metadata key."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from inspector.core.cost.input_parts import PART_NAMES, breakdowns
from inspector.core.cost.prices import TokenCounter
from inspector.core.errors import InspectorError
from inspector.core.thread.agents import agent_at, agent_of
from inspector.core.thread.history import History
from inspector.core.thread.records import Call
from inspector.core.words import counted

GROUPINGS = ("part", "tool", "agent", "node", "model", "day", "thread")
METADATA = "metadata."
NONE = "(none)"
REPORTED = "reported"  # the one part of an input of which we have only the provider's count
_BOOKKEEPING = (
    "source",
    "step",
    "parents",
    "writes",
    "thread_id",
    "run_id",
    "run_attempt",
    "compared",
    "stop",
    "revision_id",
)
_BOOKKEEPING_STARTS = ("ls_", "lc_", "langgraph_", "checkpoint_", "counters_", "_")


def own_metadata(metadata: Mapping[str, Any]) -> dict[str, Any]:
    """The plain values that the user's app put there."""
    return {
        key: value
        for key, value in metadata.items()
        if isinstance(value, str | int | float)
        and key not in _BOOKKEEPING
        and not str(key).startswith(_BOOKKEEPING_STARTS)
    }


@dataclass(frozen=True, slots=True)
class CallUsage:
    """One call's input tokens, with all that they can be grouped by."""

    thread: str
    time: str = ""
    agent: str = ""
    node: str = ""
    model: str = ""
    parts: Mapping[str, int] = field(default_factory=dict)
    tools: Mapping[str, int] = field(default_factory=dict)  # the part `tool`, by the tool's name
    provider_tokens: int | None = None
    metadata: Mapping[str, Any] = field(default_factory=dict)

    @property
    def day(self) -> str:
        return self.time[:10]

    def as_row(self) -> dict[str, Any]:
        tokens = sum(self.parts.values())
        return {
            "thread_id": self.thread,
            **{name: getattr(self, name) or None for name in ("time", "agent", "node", "model")},
            "tokens": tokens,
            "input_tokens": None if REPORTED in self.parts else tokens - self.parts.get("tool_schemas", 0),
            "provider_tokens": self.provider_tokens,
            **{f"{part}_tokens": self.parts.get(part, 0) for part in PART_NAMES},
            **{f"{METADATA}{key}": value for key, value in self.metadata.items()},
        }


@dataclass(slots=True)
class Total:
    """The calls of one group."""

    calls: int = 0
    parts: Counter[str] = field(default_factory=Counter)
    tools: Counter[str] = field(default_factory=Counter)
    provider_tokens: int = 0
    reported_calls: int = 0  # those that `provider_tokens` is of

    @property
    def tokens(self) -> int:
        return self.parts.total()

    def add(self, other: "Total") -> None:
        self.calls += other.calls
        self.parts.update(other.parts)
        self.tools.update(other.tools)
        self.provider_tokens += other.provider_tokens
        self.reported_calls += other.reported_calls


def call_usages(history: History, counter: TokenCounter) -> list[CallUsage]:
    if not history.calls:
        return _in_stored_replies(history)
    sizes, usages = breakdowns(history, counter), []
    for call in history.calls:
        row = history.row_of(call)
        # A run's metadata is on the checkpoints that it wrote.
        metadata = {**history.metadata, **dict(call.labels), **(row.metadata if row else {})}
        usage = CallUsage(
            thread=history.thread_id,
            time=call.started,
            agent=agent_of(history, call),
            node=call.node,
            model=call.model,
            parts=sizes[call.id].parts,
            tools=_by_tool(call, counter) if sizes[call.id].parts["tool"] else {},
            provider_tokens=call.usage.input_tokens if call.usage else None,
            metadata=own_metadata(metadata),
        )
        usages.append(usage)
    return usages


def _in_stored_replies(history: History) -> list[CallUsage]:
    """With no call records, a reply that a node stored may still have the provider's count of its input."""
    replies: dict[str, CallUsage] = {}
    for message, row in history.versions.items():
        if message.input_tokens and message.id not in replies and history.node(row) != "__start__":
            replies[message.id] = CallUsage(
                thread=history.thread_id,
                time=row.time,
                agent=agent_at(history, row),
                node=history.node(row) or "",
                model=message.model,
                parts=Counter({REPORTED: message.input_tokens}),
                provider_tokens=message.input_tokens,
                metadata=own_metadata({**history.metadata, **row.metadata}),
            )
    return list(replies.values())


def about_totals(usages: Sequence[CallUsage]) -> str:
    """Says whose count each total is."""
    stored = [usage for usage in usages if REPORTED in usage.parts]
    recorded = [usage for usage in usages if REPORTED not in usage.parts]
    reported = [usage.provider_tokens for usage in recorded if usage.provider_tokens is not None]
    said = []
    if recorded or not stored:
        ours = sum(sum(usage.parts.values()) for usage in recorded)
        said.append(f"Our count: {ours:,} tokens in {counted(len(recorded), 'call')}.")
    if reported:
        said.append(f"The provider counts in its own way: {sum(reported):,} in {counted(len(reported), 'call')}.")
    if stored:
        said.append(
            f"{sum(usage.parts[REPORTED] for usage in stored):,} tokens are the provider's count, from "
            f"{counted(len(stored), 'stored message')}. To see their parts and the other calls, record the calls."
        )
    return " ".join(said)


def _by_tool(call: Call, counter: TokenCounter) -> Counter[str]:
    names: dict[str, str] = {}  # by call id; the newest, since ids can repeat
    tokens: Counter[str] = Counter()
    for message in call.input:
        if message.tool_calls:
            names |= {each.id: each.name for each in message.tool_calls}
        elif message.role == "tool":
            tokens[message.name or names.get(message.tool_call_id, NONE)] += counter.one(message)
    return tokens


def check_grouping(by: str) -> None:
    is_metadata = by.startswith(METADATA) and by != METADATA
    if by not in GROUPINGS and not is_metadata:
        raise InspectorError(f"There is no grouping {by!r}. Use one of {', '.join(GROUPINGS)}, or metadata.KEY.")


def grouped(usages: Iterable[CallUsage], by: str) -> dict[str, Total]:
    """Largest first, or by date. Each grouping has the same total, except `tool`, which splits the tool results."""
    totals: dict[str, Total] = {}
    for usage in usages:
        for key, share in _shares(usage, by):
            totals.setdefault(key, Total()).add(share)
    return dict(sorted(totals.items(), key=lambda item: (item[0] if by == "day" else "", -item[1].tokens)))


def _shares(usage: CallUsage, by: str) -> list[tuple[str, Total]]:
    if by == "part" and REPORTED not in usage.parts:
        return [(part, Total(1, Counter({part: size}))) for part, size in usage.parts.items() if size]
    if by == "tool":
        return [(tool, Total(1, Counter(tool=size))) for tool, size in usage.tools.items()]
    if by.startswith(METADATA):
        key = usage.metadata.get(by.removeprefix(METADATA), "")
    else:
        key = REPORTED if by == "part" else getattr(usage, by)
    reported = usage.provider_tokens
    whole = Total(1, Counter(usage.parts), Counter(usage.tools), reported or 0, int(reported is not None))
    return [(str(key) or NONE, whole)]
