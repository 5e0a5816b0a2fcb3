"""What a viewer is asked to show."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

from inspector.core.cost.prices import TokenCounter
from inspector.core.cost.prompt_cache import Cached, estimate_cached
from inspector.core.display.focus import Followed
from inspector.core.setup.reasons import Reasons
from inspector.core.setup.scenario import Question
from inspector.core.thread.history import History
from inspector.core.thread.records import Call, Checkpoint
from inspector.core.thread.tool_pairs import BrokenPair, broken_in_inputs
from inspector.core.verdicts.differences import InputChange, differences
from inspector.core.verdicts.stored_vs_sent import StoredVsSent
from inspector.core.verdicts.summary_match import Judge


@dataclass(frozen=True)
class Subject:
    """A thread, and what is known about it beyond its records."""

    history: History
    counter: TokenCounter
    explain: Callable[[str], Reasons] | None = None  # takes the settings in a call record of our own graph
    questions: Sequence[Question] = ()  # a scenario's, with the facts that they need
    marked: frozenset[str] = frozenset()  # ids of messages to point at
    listed: Sequence[Checkpoint] = ()  # rows from get_state_history, where a graph is at hand
    preview: StoredVsSent | None = None  # the next call, shown at the step that it would read
    preview_note: str = ""
    followed: Followed | None = None
    judge: Judge | None = None

    def reasons(self, call: Call) -> Reasons:
        return self.explain(call.settings) if self.explain and call.settings else Reasons()

    @cached_property
    def cached(self) -> dict[str, Cached]:
        return estimate_cached(self.history.calls, self.counter.one)

    @cached_property
    def differences(self) -> dict[str, InputChange]:
        """From the recording, by the id of a replay's call."""
        return {each.call_id: each for each in differences(self.history.replayed)} if self.history.replayed else {}

    @cached_property
    def broken_pairs(self) -> dict[str, list[BrokenPair]]:
        return broken_in_inputs(self.history.calls)
