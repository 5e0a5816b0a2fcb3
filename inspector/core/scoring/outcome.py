"""What is tried, what is checked, and what came of it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from inspector.core.cost.prices import TokenCounter, Work
from inspector.core.cost.prompt_cache import CacheRule
from inspector.core.setup.scenario import Question
from inspector.core.setup.settings import Settings
from inspector.core.thread.history import History
from inspector.core.thread.records import Call, Checkpoint
from inspector.core.verdicts.stored_vs_sent import StoredVsSent
from inspector.core.verdicts.summary_match import Judge
from inspector.core.verdicts.tracing import Trace

Kind = Literal["need", "result", "message"]


@dataclass(frozen=True, slots=True)
class Option:
    """A strategy with all its settings, a user's agent, or the calls as they were recorded."""

    name: str
    label: str
    settings: Settings | None = None
    numbers: Mapping[str, int] = field(default_factory=dict)  # those of the settings that its strategy reads
    agent: Any = None
    is_own: bool = False  # the user added it, so it is always in sight


AS_RECORDED = Option("as-recorded", "As recorded")


@dataclass(frozen=True, slots=True)
class Checks:
    """What is counted and followed, in the same way for every option."""

    counter: TokenCounter
    pinned: Sequence[str | int] = ()  # typed facts, and messages by their numbers
    at_every_call: bool = False  # for those, in a replay; otherwise at the last call
    rule: CacheRule | None = None
    judge: Judge | None = None


@dataclass(frozen=True, slots=True)
class Taken:
    """A need that a call did not get, a tool result that no call read, or a user's message that stopped being sent."""

    kind: Kind
    text: str
    thread_id: str
    call_id: str  # the first call that lacked it
    status: str = "lost"  # of a need
    cause: str = ""
    is_new: bool = True  # False: the recorded calls lacked it just as much


@dataclass(frozen=True, slots=True)
class Answer:
    """One asked question under one option."""

    question: Question
    end: Checkpoint | None = None  # the answer's checkpoint, or where the fork stopped
    calls: tuple[Call, ...] = ()  # more than one in a tool loop
    compared: StoredVsSent | None = None  # of the call that gave the answer
    sources: tuple[str, ...] = ()
    traces: tuple[Trace, ...] = ()
    unsupported: tuple[str, ...] = ()
    error: str = ""

    @property
    def text(self) -> str | None:
        return self.compared.call.output.text if self.compared and self.compared.call.output else None


@dataclass(frozen=True, slots=True, eq=False)
class Outcome:
    """What one option sent and cost. With a problem, it has no figures."""

    option: Option
    history: History | None = None  # None for several threads
    problem: str = ""
    work: Work = Work()  # noqa: RUF009 - frozen
    summarizing: Work = Work()  # noqa: RUF009 - the summarizer's part of the work
    turns: Sequence[Work] = ()  # the work of each replayed turn
    facts: Sequence[Trace] = ()
    needs: int = 0
    taken: Sequence[Taken] = ()
    answers: Sequence[Answer] = ()

    def taken_of(self, kind: Kind) -> list[Taken]:
        return [each for each in self.taken if each.kind == kind]

    @property
    def newly_taken(self) -> list[Taken]:
        return [each for each in self.taken if each.is_new]

    @property
    def missed_facts(self) -> list[Trace]:
        return [each for each in self.facts if not each.is_kept]
