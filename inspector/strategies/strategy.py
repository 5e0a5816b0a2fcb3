"""What a history strategy is. Each one has its own file here, and `catalog.py` lists them. None calls a model."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from string import Template
from typing import Any, Literal

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AnyMessage

from inspector.core.setup.settings import Setting, Settings
from inspector.core.thread.records import Message

Count = Callable[[Sequence[Any]], int]


@dataclass(frozen=True, slots=True)
class Chat:
    """What a strategy gets."""

    earlier: list[AnyMessage]
    current: list[AnyMessage]  # the current turn: the last human message and all that follows it
    numbers: Mapping[str, int]  # the strategy's own settings, by name
    count: Count  # tokens
    summarized_through: str = ""  # the id of the last message that the summary covers

    @property
    def messages(self) -> list[AnyMessage]:
        return self.earlier + self.current


@dataclass(frozen=True, slots=True)
class Plan:
    """What should happen to the state now."""

    to_summarize: Sequence[AnyMessage] = ()
    to_remove: Sequence[AnyMessage] = ()


@dataclass(frozen=True, slots=True)
class Compaction:
    """The part of a strategy that changes the state, and the graph node that carries it out."""

    node: Literal["summarize", "delete"]
    when: Literal["before", "after"]  # the answer
    plan: Callable[[Chat], Plan]
    reason: str = ""  # why it removes messages
    line: str = ""  # the line of the take-away code that does it
    # Does the work in place of our node, before each model call. It takes the model and the summary instructions.
    run: Callable[[Chat, BaseChatModel, str], dict[str, Any]] | None = None


@dataclass(frozen=True, slots=True)
class Strategy:
    """One way to manage a history. In its texts and its code, `$name` stands for the value of a setting."""

    name: str
    label: str
    explanation: str
    select: Callable[[Chat], list[AnyMessage]]  # the messages to send, the current turn included
    # The take-away code: `to_send(state)`, and the compaction's node. `graphs/take_away.py` adds the rest.
    code: str
    settings: tuple[Setting, ...] = ()
    acts_when: str = ""  # ends the sentence "It acts when …"
    after_summary: str = ""  # with a summary field: what follows it in the input, as code
    reason: str = ""  # why a stored message is not sent
    line: str = ""  # the line of the take-away code that decides it
    compaction: Compaction | None = None
    notes: Callable[[Sequence[Message], Sequence[Message]], dict[str, str]] | None = None  # see `Reasons.notes`
    version: str = ""  # a digest of a user's own file, so that results from before an edit are not reused
    pieces: Callable[[Mapping[str, int]], dict[str, str]] | None = None  # more `$names`, worked out from the settings

    def numbers(self, settings: Settings) -> dict[str, int]:
        return {setting.name: settings.number(setting) for setting in self.settings}

    def filled(self, text: str, settings: Settings) -> str:
        numbers = self.numbers(settings)
        return Template(text).safe_substitute(numbers, **self.pieces(numbers) if self.pieces else {})

    def numbers_in_use(self, settings: Settings) -> dict[str, int]:
        return {
            each.name: settings.number(each) for each in self.settings if settings.number(each) or not each.is_optional
        }

    def node(self, when: str) -> str:
        """The compaction's node if it runs at that time, else empty."""
        return self.compaction.node if self.compaction and self.compaction.when == when else ""

    @property
    def last_node(self) -> str:
        return self.node("after") or "answer"

    @property
    def summarizes(self) -> bool:
        return self.compaction is not None and self.compaction.node == "summarize"

    @property
    def runs_each_call(self) -> bool:
        return self.compaction is not None and self.compaction.run is not None

    @property
    def has_summary_field(self) -> bool:
        return self.summarizes and not self.runs_each_call

    @property
    def counts_tokens(self) -> bool:
        return any(setting.is_tokens for setting in self.settings)
