"""The records that every source becomes and every view draws. No behaviour beyond naming their parts."""

import json
import sys
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from inspector.core.memory_cache import memoize
from inspector.core.thread.prompt import MIDDLEWARE_LEAD
from inspector.core.words import printable, shortened

REMOVE_ALL = "__remove_all__"
MADE_UP_ID = "~"
MOST_ITEMS = 500  # that are read from a Store
LONGEST_ITEM = 20_000  # characters
_CUT_OFF = ("length", "max_tokens", "max_output_tokens", "incomplete", "model_context_window_exceeded")
_DEFERRED = "defer_loading"
_MESSAGE_BYTES = 250  # without its texts


@dataclass(frozen=True, slots=True)
class ToolCall:
    """A model's request to run a tool."""

    id: str
    name: str
    arguments: str  # JSON, as it goes to the provider


@dataclass(frozen=True, slots=True)
class Message:
    """One chat message, stored or sent."""

    role: str  # the LangChain type: system, human, ai, tool or remove
    text: str
    id: str = ""
    name: str = ""
    tool_calls: tuple[ToolCall, ...] = ()
    tool_call_id: str = ""
    blocks: str = ""  # the content as JSON, when it is a list of blocks
    is_summary: bool = False  # tagged by SummarizationMiddleware
    is_error: bool = False  # a tool result with status="error"
    # What the provider reported with a reply:
    input_tokens: int | None = field(default=None, compare=False)
    model: str = field(default="", compare=False)

    def __hash__(self) -> int:
        """Of a few fields only, because every message of every input is looked up."""
        return hash((self.id, self.text, self.tool_calls[0].id if self.tool_calls else self.tool_call_id))

    def __repr__(self) -> str:
        return f"Message({printable(self.role)}: {shortened(self.shown, 60)!r})"

    @property
    def has_id(self) -> bool:
        return bool(self.id) and not self.id.startswith(MADE_UP_ID)

    @property
    def content(self) -> str:
        """The text, under the name that LangChain uses."""
        return self.text

    @property
    def is_from_user(self) -> bool:
        """SummarizationMiddleware also writes a human message, but the user did not say it."""
        return self.role == "human" and not self.is_summary and not self.text.startswith(MIDDLEWARE_LEAD)

    @property
    def fingerprint(self) -> tuple[object, ...]:
        """What a model can tell apart; ids never reach it."""
        return (self.role, self.text, self.blocks, self.tool_calls, self.tool_call_id)

    @property
    def shown(self) -> str:
        """The text, followed by any tool calls."""
        if self.role == "remove":
            return f"RemoveMessage(id={self.id if self.has_id else None!r})"
        calls = [f"{call.name}({call.arguments})" for call in self.tool_calls]
        return "\n".join(filter(None, [self.text, *calls]))


@dataclass(frozen=True, slots=True)
class Named:
    """An instance of someone's class, as data. The class is never imported."""

    name: str
    data: Any


@dataclass(frozen=True, slots=True)
class Unreadable:
    """Stands in for a pickled, encrypted or damaged value."""

    reason: str


@dataclass(frozen=True, slots=True)
class Summary:
    """The conversation's summary, and where the state keeps it."""

    text: str
    where: str  # the field's path, or "" when the summary is a message
    message_id: str = ""


@dataclass(frozen=True, slots=True)
class Checkpoint:
    """The state after one step."""

    id: str
    parent_id: str | None = None
    namespace: str = ""
    step: int = 0
    source: str = "loop"
    time: str = ""
    messages: tuple[Message, ...] = ()
    summary: Summary | None = None
    fields: Mapping[str, Any] = field(default_factory=dict)  # all state but the messages
    metadata: Mapping[str, Any] = field(default_factory=dict)
    next: tuple[str, ...] = ()
    problem: str = ""  # why the row could not be read
    given: Any = field(default=None, compare=False)  # the input that arrives at this step
    # How the row was stored, which `get_state_history` does not tell.
    messages_key: str = field(default="", compare=False)
    seen: Mapping[str, Any] = field(default_factory=dict, compare=False)  # LangGraph's versions_seen
    sends: frozenset[str] = field(default=frozenset(), compare=False)  # the nodes in `next` that a Send starts
    rebuilt: frozenset[str] = field(default=frozenset(), compare=False)  # channels replayed from writes
    by_reference: frozenset[str] = field(default=frozenset(), compare=False)  # channels not copied into this row


@dataclass(frozen=True, slots=True)
class Write:
    """What one task wrote to one channel."""

    checkpoint_id: str  # the checkpoint that the writing task read
    task_id: str
    task_path: str
    channel: str
    value: Any


@dataclass(frozen=True, slots=True)
class StoreItem:
    """An item of long-term memory. A Store has no history, so this is how it is now."""

    namespace: tuple[str, ...]
    key: str
    value: str  # JSON
    created: str = ""
    updated: str = ""

    @property
    def place(self) -> str:
        return f"({', '.join(self.namespace)})"


@dataclass(frozen=True, slots=True)
class Usage:
    """The token counts that a provider reported."""

    input_tokens: int
    output_tokens: int
    cached_tokens: int | None = None  # the part of the input that it read from its cache
    written_tokens: int | None = None  # and the part that it wrote there
    written_for_an_hour: int | None = None  # of those, the ones that are kept longer and cost more


@dataclass(frozen=True, slots=True)
class GraphRun:
    """One invocation of a graph that has no checkpointer."""

    id: str
    graph: str  # its name
    nodes: tuple[str, ...]  # those that had started when the call was saved
    node_key: str = ""  # tells the node that made the call from any other object in its process


@dataclass(frozen=True, slots=True)
class ProviderContext:
    """Signs that the provider, and not the input alone, decided what the model read."""

    uses_responses_api: bool = False
    continues_at: int | None = None  # the provider continues a chain that it keeps; the request starts at this message
    may_truncate: bool = False  # the request lets it drop old messages
    has_edited: bool = False  # it reported that it cleared a part of this input
    is_hidden: bool = False  # a trace export has the call, but not its input
    client: str = ""  # whose client made the request, such as "anthropic"; empty in older records
    has_stored_prompt: bool = False  # the request names a prompt that the provider keeps
    has_cached_content: bool = False  # the request names content that the provider keeps
    has_cache_option: bool = False  # it asks for caching with an option, which no message shows
    lacks_options: bool = False  # a trace export does not show the options, and they may have changed the input


@dataclass(frozen=True, slots=True)
class Call:
    """One model call, as a callback saw it.

    A tool's run is kept in the same form: `model` is the tool's name, and `settings` says what form its `output` had.
    """

    id: str
    node: str
    checkpoint_id: str  # the checkpoint it read
    input: tuple[Message, ...]
    namespace: str = ""
    started: str = ""
    model: str = ""
    tools: str = ""  # the schemas it was offered, as JSON
    settings: str = ""  # the thread's settings at the time, as JSON; empty for outside graphs
    output: Message | None = None
    usage: Usage | None = None
    seconds: float | None = None  # None: the call never returned
    finish_reason: str = ""
    error: str = ""
    provider: ProviderContext = ProviderContext()
    agent: str = ""  # the name that was given to create_agent, or to a deep agent's sub-agent
    labels: tuple[tuple[str, str], ...] = ()  # the run's metadata, from a trace
    read_ids: tuple[str, ...] | None = None  # of the messages that the node read
    # Only where a checkpoint may not hold them:
    state: Checkpoint | None = None  # the messages and the summary that the node read
    run: GraphRun | None = None
    final_state: Checkpoint | None = None  # on a run's last call, once the run has finished

    @property
    def schemas(self) -> tuple[Message, ...]:
        """The schemas that count as input, as one message or none."""
        return _loaded_schemas(self.tools)

    @property
    def is_tool_run(self) -> bool:
        return self.output is not None and self.output.role == "tool"

    @property
    def was_cut_off(self) -> bool:
        return is_cut_off(self.finish_reason)


@memoize(8, len)
def _loaded_schemas(tools: str) -> tuple[Message, ...]:
    """A deferred tool is not input until the model searches for it."""
    if _DEFERRED in tools:
        loaded = [tool for tool in json.loads(tools) if not (isinstance(tool, dict) and tool.get(_DEFERRED))]
        tools = json.dumps(loaded) if loaded else ""
    return (Message("schemas", tools),) if tools else ()


def is_cut_off(finish_reason: str) -> bool:
    """By its start, because LangChain joins a reason that a stream sends twice: `lengthlength`."""
    return finish_reason.lower().startswith(_CUT_OFF)


def finish_reason(metadata: Mapping[str, Any]) -> str:
    """Why a reply ended, under the key that its provider uses."""
    if metadata.get("status") in ("incomplete", "failed"):  # OpenAI's Responses API
        return str(metadata["status"])
    keys = ("finish_reason", "stop_reason", "done_reason", "stopReason")
    return next((str(metadata[key]) for key in keys if metadata.get(key)), "")


def size_of(value: object) -> int:
    """About how many bytes of memory a message or a stored value takes."""
    match value:
        case Message():
            texts = (value.text, value.blocks, value.id, *(call.arguments for call in value.tool_calls))
            return _MESSAGE_BYTES + sum(map(sys.getsizeof, texts))
        case Named():
            return size_of(value.data)
        case dict():
            return sys.getsizeof(value) + sum(map(size_of, value.values()))
        case list() | tuple():
            return sys.getsizeof(value) + sum(map(size_of, value))
    return sys.getsizeof(value)
