"""Playing turns again: what it costs, whether a sibling thread has done it, and continuing after a failure."""

from collections.abc import Sequence
from dataclasses import replace

from inspector.core.setup.scenario import Scenario
from inspector.core.setup.settings import Settings, settings_from
from inspector.core.thread.records import Call, Checkpoint
from inspector.core.thread.turns import Turn, user_turns
from inspector.models import tokens
from inspector.models.choice import ModelChoice
from inspector.strategies.catalog import strategy_named, values_read
from inspector.threads.conversation import Conversation
from inspector.threads.workspace import SavedThread, Workspace


def calls_needed(scenario: Scenario, settings: Settings, turns: Sequence[Turn]) -> str:
    """How many model calls playing will make. Summaries and tool rounds depend on what the model says."""
    answers = sum(turn[-1].role == "human" for turn in turns)
    most = answers + (len(turns) if strategy_named(settings.strategy).summarizes else 0)
    count = f"{answers:,} to {most:,}" if most > answers else f"{answers:,}"
    return f"{count} model call{'' if most == 1 else 's'}{', plus one for each tool round' if scenario.tools else ''}"


def existing_sibling(
    workspace: Workspace,
    thread: SavedThread,
    settings: Settings,
    turns: Sequence[Turn],
    model: ModelChoice,
    *,
    untouched: bool = False,
) -> SavedThread | None:
    """A thread of the same family that has played these turns in this way. It may have changes by hand since."""
    for sibling in workspace.family(thread):
        if _is_same(sibling.settings, settings) and (history := workspace.backend.history(sibling.id)).checkpoints:
            line = history.line(history.latest)
            calls = [call for row in line for call in history.calls_at(row)]
            if line[-1].next or (untouched and any(row.source == "update" for row in line)):
                continue
            is_same_run = all(ran_with(call, settings, model.name) for call in calls)
            if is_same_run and _contents(user_turns(history, line[-1])) == _contents(turns):
                return sibling
    return None


def start_sibling(conversation: Conversation, selected: Checkpoint, settings: Settings) -> Conversation:
    """A new thread of the same family, in which the selected branch's turns are waiting to be played."""
    workspace, thread = conversation.workspace, conversation.thread
    counter = tokens.counter(thread.counter).name
    created = workspace.create(thread.scenario, settings, family=thread.family, title=thread.title, counter=counter)
    sibling = replace(conversation, thread=created)
    sibling.follow(conversation.history, selected)
    return sibling


def ran_with(call: Call, settings: Settings, model_name: str) -> bool:
    return call.model == model_name and bool(call.settings) and _is_same(settings_from(call.settings), settings)


def _is_same(one: Settings, other: Settings) -> bool:
    return one.strategy == other.strategy and values_read(one) == values_read(other)


def _contents(turns: Sequence[Turn]) -> list[list[object]]:
    return [[message.fingerprint for message in turn] for turn in turns]


def continue_thread(conversation: Conversation, questions: Sequence[str]) -> None:
    """Asks on a thread that exists. After a run that failed midway, the same questions continue it."""
    latest = conversation.history.latest
    if latest.next:
        conversation.resume(latest)
        history = conversation.history
        asked = [turn[-1].text for turn in user_turns(history, history.latest)]
        done = max(n for n in range(len(questions) + 1) if n == 0 or asked[-n:] == list(questions[:n]))
        questions = questions[done:]
    for question in questions:
        conversation.ask(question)
