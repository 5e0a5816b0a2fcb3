"""A comparison's results, read from the threads that ran it: one column a strategy, one cell a question."""

from bisect import bisect_right
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from inspector.core.cost.prices import TokenCounter, Work, work_of
from inspector.core.cost.prompt_cache import CacheRule
from inspector.core.errors import InspectorError
from inspector.core.setup.scenario import Question, Scenario
from inspector.core.setup.settings import Settings
from inspector.core.thread.answers import turn_answer
from inspector.core.thread.history import History
from inspector.core.thread.messages import last_question, turn_start
from inspector.core.thread.records import Call, Checkpoint
from inspector.core.thread.summaries import is_summarizer
from inspector.core.verdicts.facts import earlier_than, pinned_fact, unsupported_numbers
from inspector.core.verdicts.stored_vs_sent import StoredVsSent, compare_call, documents, state_read
from inspector.core.verdicts.summary_match import Judge
from inspector.core.verdicts.tracing import Trace, trace

COMPARED = {"compared": True}  # marks a comparison's own checkpoints, as against what a user adds there in Inspect


@dataclass(frozen=True, slots=True)
class Cell:
    """One question under one strategy."""

    question: Question
    end: Checkpoint | None = None  # the answer's checkpoint, or where the fork stopped
    calls: tuple[Call, ...] = ()  # more than one in a tool loop
    compared: StoredVsSent | None = None  # of the call that gave the answer
    sources: tuple[str, ...] = ()
    traces: tuple[Trace, ...] = ()
    unsupported: tuple[str, ...] = ()
    error: str = ""

    @property
    def answer(self) -> str | None:
        return self.compared.call.output.text if self.compared and self.compared.call.output else None


@dataclass(frozen=True, slots=True)
class Column:
    """Every question under one strategy."""

    name: str
    label: str
    settings: Settings
    numbers: Mapping[str, int]  # the settings that its strategy reads
    history: History
    cells: tuple[Cell, ...]
    compaction: Work  # the summarizer's part of the work
    work: Work

    @property
    def is_complete(self) -> bool:
        return all(cell.compared for cell in self.cells)


@dataclass(frozen=True, slots=True)
class Sweep:
    """What Trim sends at each budget where that changes."""

    budgets: tuple[int, ...]
    tokens: tuple[int, ...]  # sent at each budget
    smallest: dict[str, int | None]  # for each phrase, the smallest budget that keeps it; None when none does

    def tokens_at(self, budget: int) -> int:
        return self.tokens[bisect_right(self.budgets, budget) - 1]

    def facts_kept(self, budget: int) -> int:
        return sum(least is not None and least <= budget for least in self.smallest.values())


def comparable(scenario: Scenario) -> Scenario:
    """A conversation without questions is asked its own last question again, with that turn's tool rounds."""
    if scenario.questions:
        return scenario
    start, question = turn_start(scenario.messages), last_question(scenario.messages)
    if not question or not question.text.strip():
        raise InspectorError("There is nothing to ask: the conversation has no questions and no user message.")
    rest = scenario.messages[start + 1 :]
    rounds = rest[: max((i + 1 for i, message in enumerate(rest) if message.role == "tool"), default=0)]
    return replace(
        scenario, messages=scenario.messages[:start], questions=(Question(question.text, (), tuple(rounds)),)
    )


def loaded(history: History) -> Checkpoint | None:
    """The checkpoint that holds the history after compaction, which each question forks from."""
    return next((row for row in history.root if not row.next), None)


def fork_end(history: History, question: Question) -> tuple[Checkpoint | None, bool]:
    """Where a question's fork stands, and whether it has reached an answer."""
    base = loaded(history)
    if base is None:
        return None, False
    ends, asked = [], [question.text, *(message.text for message in question.rounds)]
    for start in history.children(base):
        rows = [start, *_descendants(history, start)]
        if len(rows) > 1 and [message.text for message in history.changes[rows[1].id].added] == asked:
            answers = [row for row in rows if history.node(row) == "answer" and "tools" not in row.next]
            ends.append((answers[0], True) if answers else (rows[-1], False))
    return max(ends, key=lambda end: end[1], default=(None, False))


def _descendants(history: History, start: Checkpoint) -> list[Checkpoint]:
    """The rest of a turn, retries included, without what a user has since asked or edited there."""
    rows = [row for row in history.children(start) if row.source in ("loop", "fork") and row.metadata.get("compared")]
    return [item for row in rows for item in (row, *_descendants(history, row))]


def read_cell(
    history: History,
    question: Question,
    count: TokenCounter,
    pinned: Sequence[str | int] = (),
    *,
    judge: Judge | None = None,
    excuses_stand_in: bool = False,
) -> Cell:
    end, answered = fork_end(history, question)
    if end is None or not answered:
        stopped = end or (history.latest if history.checkpoints and not loaded(history) else None)
        return Cell(question, stopped, error=failure(history, stopped) if stopped else "")
    base = loaded(history)
    calls = tuple(c for row in history.ancestry(end) if base and row.id > base.id for c in history.calls_at(row))
    call = turn_answer(history, end)
    if call is None or call not in calls:
        return Cell(question, end, error="The call was not recorded.")
    earlier = earlier_than(history, call)
    return Cell(
        question,
        end,
        calls,
        compare_call(history, call),
        tuple(str(passage["metadata"]["source"]) for passage in documents(state_read(history, call))),
        tuple(
            trace(
                history,
                call,
                pinned_fact(history, each, earlier),
                count,
                judge=judge,
                excuses_stand_in=excuses_stand_in,
            )
            for each in dict.fromkeys((*question.needs, *pinned))
        ),
        tuple(unsupported_numbers(call)),
    )


def read_column(
    name: str,
    label: str,
    settings: Settings,
    numbers: Mapping[str, int],
    history: History,
    cells: Sequence[Cell],
    count: TokenCounter,
    rule: CacheRule | None = None,
) -> Column:
    base = loaded(history)
    compaction = tuple(call for row in history.ancestry(base) for call in history.calls_at(row)) if base else ()
    calls = [*compaction, *(call for cell in cells for call in cell.calls)]
    summarizing = work_of((call for call in calls if is_summarizer(history, call)), count)
    return Column(name, label, settings, numbers, history, tuple(cells), summarizing, work_of(calls, count, rule))


def failure(history: History, checkpoint: Checkpoint) -> str:
    """Why the run stopped at a checkpoint, in the words of our own error where it was one."""
    if failed := [call.error for call in history.calls_at(checkpoint) if call.error]:
        return failed[-1]
    return str(next(iter(history.errors(checkpoint)), ""))
