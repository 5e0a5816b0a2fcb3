"""What the user put into a branch, turn by turn, so that it can be played again or saved as a scenario."""

from collections.abc import Sequence
from dataclasses import replace

from inspector.core.facts import conversation
from inspector.core.history import History
from inspector.core.records import Checkpoint, Message
from inspector.core.scenario import Question, Scenario, with_open_question
from inspector.core.summaries import is_summarizer

Turn = tuple[Message, ...]  # one invocation's input


def turns_of(scenario: Scenario, questions: Sequence[str]) -> list[Turn]:
    """The prewritten messages go in with the first question."""
    asked: list[Turn] = [(Message("human", text),) for text in questions] or [()]
    return [turn for turn in ((*scenario.messages, *asked[0]), *asked[1:]) if turn]


def opening_turns(scenario: Scenario) -> list[Turn]:
    """The first question and one follow-up."""
    scenario = with_open_question(scenario)
    return turns_of(scenario, [question.text for question in scenario.questions[:2]])


def user_turns(history: History, checkpoint: Checkpoint) -> list[Turn]:
    """A branch's inputs as they were first given, without ids and without later edits."""
    inputs = (row for row in history.line(checkpoint) if history.node(row) == "__start__")
    turns = (tuple(replace(message, id="") for message in history.changes[row.id].added) for row in inputs)
    return [turn for turn in turns if turn]


def next_question(scenario: Scenario, history: History, checkpoint: Checkpoint | None) -> Question | None:
    return next(iter(unasked(scenario, history, checkpoint)), None)


def unasked(scenario: Scenario, history: History, checkpoint: Checkpoint | None) -> tuple[Question, ...]:
    rows = history.ancestry(checkpoint) if checkpoint and scenario.questions else ()
    asked = {added[-1].text for row in rows if (added := history.changes[row.id].added)}
    return tuple(question for question in scenario.questions if question.text not in asked)


def as_scenario(history: History, checkpoint: Checkpoint, base: Scenario) -> Scenario:
    """A branch's whole conversation, removed messages included, with the questions that it has not asked yet."""
    tip = history.tip(checkpoint)
    messages = tuple(replace(message, id="") for message in conversation(history, tip))
    return replace(base, messages=messages, questions=unasked(base, history, tip))


def turn_opening(history: History, checkpoint: Checkpoint) -> Checkpoint | None:
    """The checkpoint that the first answer of this step's turn read: where to fork to ask the question again."""
    opening = None
    for row in reversed(history.ancestry(checkpoint)):
        if row.source == "input" and opening:
            break
        if "answer" in row.next:
            opening = row
            if row.source == "update":  # further back, the edit would be lost
                break
    while opening and opening.source == "fork" and (parent := history.parent(opening)):
        opening = parent
    return opening


def landing(history: History) -> Checkpoint:
    """The step to show after a run: its last answer or failure, or else the newest checkpoint."""
    for row in reversed(history.ancestry(history.latest)):
        if history.errors(row) and row is history.latest:
            break
        if any(not is_summarizer(history, call) for call in history.calls_at(row)):
            return row
        if row.source in ("input", "update", "fork"):
            break
    return history.latest
