"""Scores asked questions from the thread that ran them: the history is loaded once, then each question is a fork."""

from collections.abc import Sequence
from dataclasses import replace

from inspector.core.cost.prices import total_work, work_by_call
from inspector.core.errors import InspectorError
from inspector.core.scoring.outcome import Answer, Checks, Option, Outcome
from inspector.core.setup.scenario import Question, Scenario
from inspector.core.thread.answers import turn_answer
from inspector.core.thread.history import History
from inspector.core.thread.messages import last_question, turn_start
from inspector.core.thread.records import Checkpoint
from inspector.core.thread.summaries import is_summarizer
from inspector.core.verdicts.every_call import worst_of_each
from inspector.core.verdicts.facts import earlier_than, pinned_fact, unsupported_numbers
from inspector.core.verdicts.stored_vs_sent import compare_call, documents, state_read
from inspector.core.verdicts.tracing import trace
from inspector.core.words import counted

COMPARED = {"compared": True}  # marks a comparison's own checkpoints, as against what a user adds there in Inspect


def score_answers(
    option: Option, history: History, questions: Sequence[Question], checks: Checks, *, excuses_stand_in: bool = False
) -> Outcome:
    answers = [_answer(history, question, checks, excuses_stand_in) for question in questions]
    base = loaded(history)
    compaction = [call for row in history.ancestry(base) for call in history.calls_at(row)] if base else []
    calls = [*compaction, *(call for answer in answers for call in answer.calls)]
    work = work_by_call(calls, checks.counter, checks.rule)
    summarizing = {call.id for call in calls if call.id in work and is_summarizer(history, call)}
    failed, missing = sum(bool(each.error) for each in answers), sum(not each.compared for each in answers)
    problem = f"{counted(failed, 'question')} failed" if failed else f"{counted(missing, 'question')} not asked yet"
    return Outcome(
        option,
        history,
        problem if missing else "",
        total_work(work.values()),
        total_work(work[key] for key in summarizing),
        facts=worst_of_each(each for answer in answers for each in answer.traces),
        answers=answers,
    )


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


def _answer(history: History, question: Question, checks: Checks, excuses_stand_in: bool) -> Answer:
    end, answered = fork_end(history, question)
    if end is None or not answered:
        stopped = end or (history.latest if history.checkpoints and not loaded(history) else None)
        return Answer(question, stopped, error=failure(history, stopped) if stopped else "")
    base = loaded(history)
    calls = tuple(c for row in history.ancestry(end) if base and row.id > base.id for c in history.calls_at(row))
    call = turn_answer(history, end)
    if call is None or call not in calls:
        return Answer(question, end, error="The call was not recorded.")
    earlier = earlier_than(history, call)
    return Answer(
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
                checks.counter,
                judge=checks.judge,
                excuses_stand_in=excuses_stand_in,
            )
            for each in dict.fromkeys((*question.needs, *checks.pinned))
        ),
        tuple(unsupported_numbers(call)),
    )


def failure(history: History, checkpoint: Checkpoint) -> str:
    """Why the run stopped at a checkpoint, in the words of our own error where it was one."""
    if failed := [call.error for call in history.calls_at(checkpoint) if call.error]:
        return failed[-1]
    return str(next(iter(history.errors(checkpoint)), ""))
