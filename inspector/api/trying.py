"""Tries a strategy or an agent on a conversation that has already happened."""

import os
from collections.abc import Callable
from typing import Any

from inspector.api.thread import Thread
from inspector.comparisons.own_agent import replay_agent
from inspector.comparisons.replay import replay_one
from inspector.comparisons.stored import recording_of
from inspector.core.comparing.replays import Recording
from inspector.core.errors import InspectorError
from inspector.core.setup.settings import settings_for
from inspector.graphs.user_code import resolve_strategy
from inspector.models.choice import ModelChoice
from inspector.scenarios.catalog import load_scenario
from inspector.strategies.catalog import checked_numbers


def replay(source: Thread | str | os.PathLike[str], build: Callable[..., Any] | str, **settings: int | None) -> Thread:
    """Plays a `Thread` or a conversation file again, turn by turn, with its recorded replies and tool results.

    `build(model, tools)` gives your own agent around them. It may name a third parameter, `summarizer`. No key is
    needed, none of your tools runs, and your store is not written. In place of `build`, a strategy can be named.

    >>> after = inspector.replay(thread, "trim", budget=2000, step=1000)
    >>> after.trace("allergic to sesame").status
    'sent'
    """
    if isinstance(source, Thread):
        recording, _ = recording_of(source._history)
    elif isinstance(source, str | os.PathLike):
        recording = Recording(load_scenario(os.fspath(source)))
    else:
        raise InspectorError(
            f"replay needs a Thread or the path of a conversation file, not a {type(source).__name__}."
        )
    if isinstance(build, str):
        if recording.problem:
            raise InspectorError(f"This thread cannot be replayed truthfully under a strategy: {recording.problem}.")
        chosen = settings_for(recording.scenario, resolve_strategy(build)).changed(**checked_numbers(settings))
        return Thread(replay_one(recording, chosen, ModelChoice()))
    if settings or not callable(build):
        raise InspectorError(
            "Give replay a function build(model, tools) alone, or a strategy's name with its settings."
        )
    return Thread(replay_agent(recording, build))
