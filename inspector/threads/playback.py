"""Plays whole conversations: a scenario's opening, a sibling under another strategy, and `state-inspector run`."""

from collections.abc import Sequence

from inspector.core.scenario import Scenario, Settings, settings_json
from inspector.core.turns import Turn, user_turns
from inspector.models.choice import ModelChoice
from inspector.stores.thread_reader import Progress
from inspector.strategies.strategy import strategy_named
from inspector.threads.conversation import Conversation
from inspector.threads.workspace import Thread, Workspace


def play(conversation: Conversation, turns: Sequence[Turn], progress: Progress | None = None) -> None:
    for done, turn in enumerate(turns):
        if progress:
            progress(done, len(turns))
        conversation.send(turn)


def calls_needed(scenario: Scenario, settings: Settings, turns: Sequence[Turn]) -> str:
    """How many model calls playing will make. Summaries and tool rounds depend on what the model says."""
    answers = sum(turn[-1].role == "human" for turn in turns)
    most = answers + len(turns) * strategy_named(settings.strategy).summarizes
    count = f"{answers:,} to {most:,}" if most > answers else f"{answers:,}"
    return f"{count} model call{'' if most == 1 else 's'}{', plus one for each tool round' if scenario.tools else ''}"


def existing_sibling(
    workspace: Workspace, thread: Thread, settings: Settings, turns: Sequence[Turn], model: ModelChoice
) -> Thread | None:
    """A thread of the same family that is already exactly what playing these turns would make."""
    for sibling in workspace.family(thread):
        if sibling.settings == settings and (history := workspace.backend.history(sibling.id)).checkpoints:
            line = history.line(history.latest)
            calls = [call for row in line for call in history.calls_at(row)]
            untouched = not line[-1].next and all(row.source != "update" for row in line)
            same_run = all(call.model == model.name and call.settings == settings_json(settings) for call in calls)
            if untouched and same_run and user_turns(history, line[-1]) == list(turns):
                return sibling
    return None


def go_on(conversation: Conversation, questions: Sequence[str]) -> None:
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
