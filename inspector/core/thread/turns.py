"""What the user put into a branch, turn by turn, so that it can be played again or saved as a scenario."""

from collections.abc import Sequence
from dataclasses import replace

from inspector.core.setup.scenario import Question, Scenario, with_open_question
from inspector.core.thread.answers import newest_answer, turn_answer
from inspector.core.thread.history import History
from inspector.core.thread.messages import turn_start
from inspector.core.thread.records import Checkpoint, Message
from inspector.core.verdicts.facts import conversation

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
    """The inputs up to a checkpoint as they were first given, without the questions that were dropped unanswered."""
    line = history.ancestry(checkpoint)
    dropped = {question.id for row in line if (question := dropped_question(history, row))}
    inputs = (history.changes[row.id].added for row in line if history.node(row) == "__start__")
    turns = (tuple(message for message in added if message.id not in dropped) for added in inputs)
    return [turn for turn in turns if turn]


def open_question(checkpoint: Checkpoint) -> Message | None:
    """The user's last message, if the run has not answered it yet."""
    if not checkpoint.next or checkpoint.source == "input" or not checkpoint.messages:
        return None
    question, *after = checkpoint.messages[turn_start(checkpoint.messages) :]
    is_answered = any(message.role == "ai" and not message.tool_calls for message in after)
    return question if question.is_from_user and not is_answered else None


def dropped_question(history: History, row: Checkpoint) -> Message | None:
    parent = history.parent(row) if row.source == "update" else None
    question = open_question(parent) if parent else None
    return question if question in history.changes[row.id].removed else None


def manual_changes(history: History, rows: Sequence[Checkpoint]) -> list[Checkpoint]:
    """The steps at which the user edited or removed something that playing the turns again would not repeat."""
    updates = [row for row in rows if row.source == "update" and not dropped_question(history, row)]
    return [row for row in updates if (before := history.before(row)) and _state(row) != _state(before)]


def _state(row: Checkpoint) -> object:
    return row.messages, row.summary


def turn_end(history: History, checkpoint: Checkpoint) -> Checkpoint:
    """The last checkpoint of this step's turn, on its branch."""
    while checkpoint.next and (children := [row for row in history.children(checkpoint) if row.source != "input"]):
        checkpoint = children[0]
    return checkpoint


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


def landing(history: History, end: Checkpoint | None = None) -> Checkpoint:
    """The step to show after a run that ended at `end`: where it stopped unfinished, or else its last answer."""
    end = end or history.latest
    if end.next or history.errors(end):
        return end
    answer = turn_answer(history, end)
    row = history.row_of(answer) if answer else None
    if row is None or any(step.source != "loop" for step in history.ancestry(end) if step.id > row.id):
        return end  # the user has changed the state since
    return row


def newest_step(history: History) -> str:
    """The id under which a viewer shows the newest answer. Empty for an empty thread."""
    if history.checkpoints:
        return landing(history).id
    answer = newest_answer(history)
    return answer.id if answer else ""
