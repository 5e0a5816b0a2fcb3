"""Tries strategies, or an agent, on a conversation."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import TYPE_CHECKING, Any
from uuid import uuid4

from inspector.api.thread import Thread
from inspector.core.errors import InspectorError
from inspector.core.scoring.answers import comparable
from inspector.core.scoring.outcome import Checks, Option, Outcome
from inspector.core.scoring.transcript import from_scenario
from inspector.core.thread.tool_pairs import refusals
from inspector.graphs.user_code import resolve_strategy, strategy_from
from inspector.models import tokens
from inspector.models.choice import ModelChoice
from inspector.playing.asking import DEFAULT_STRATEGIES, AskedRun, run_comparison
from inspector.playing.trying import option_for, play, transcript_of
from inspector.scenarios.catalog import load_scenario
from inspector.strategies.catalog import STRATEGIES, checked_numbers
from inspector.threads.backend import Backend
from inspector.threads.workspace import Workspace

if TYPE_CHECKING:
    import pandas as pd

NameOrFunction = str | Callable[..., Any]


def replay(source: Thread | str | os.PathLike[str], build: Callable[..., Any] | str, **settings: int | None) -> Thread:
    """Plays a `Thread` or a conversation file again, turn by turn, with its recorded replies and tool results.

    `build(model, tools)` gives your own agent around them. It may name a third parameter, `summarizer`. No key is
    needed, none of your tools runs, and your store is not written. In place of `build`, a strategy can be named.

    >>> after = inspector.replay(thread, "trim", budget=2000, step=1000)
    >>> after.trace("allergic to sesame").status
    'sent'
    """
    if isinstance(source, Thread):
        transcript = transcript_of(source._history)
    elif isinstance(source, str | os.PathLike):
        transcript = from_scenario(load_scenario(os.fspath(source)))
    else:
        raise InspectorError(
            f"replay needs a Thread or the path of a conversation file, not a {type(source).__name__}."
        )
    if isinstance(build, str):
        option = option_for(transcript.scenario, resolve_strategy(build), **checked_numbers(settings))
    elif settings or not callable(build):
        raise InspectorError(
            "Give replay a function build(model, tools) alone, or a strategy's name with its settings."
        )
    else:
        option = Option("agent", "agent", agent=build)
    return Thread(play(transcript, option, ModelChoice()))


def compare(
    scenario: str | os.PathLike[str], strategies: Sequence[NameOrFunction] = DEFAULT_STRATEGIES, **settings: int | None
) -> "pd.DataFrame":
    """Asks a scenario's questions under each strategy, with the stand-in, and gives one row for each.

    A strategy is a built-in name, or your function that takes the earlier messages and returns those to send.
    `input_tokens` is of all calls, a summarizer's included. `problem` is an input that a provider would refuse, or
    the line where your function failed.

    >>> inspector.compare("dinner", ["full", "trim"], budget=60)[["strategy", "facts", "facts_kept"]]
      strategy  facts  facts_kept
    0     full      4           4
    1     trim      4           2
    """
    from inspector.api.whole_table import WholeTable

    if not isinstance(scenario, str | os.PathLike):
        raise InspectorError('compare needs a scenario: a built-in name such as "picnic", or the path of a file.')
    asked, numbers = comparable(load_scenario(os.fspath(scenario))), checked_numbers(settings)
    workspace = Workspace(Backend())
    rows: dict[str, tuple[int, int, int, str]] = {}
    for given in [strategies] if isinstance(strategies, str) or callable(strategies) else strategies:
        with _listed(given) as name:
            run = AskedRun(workspace, asked, option_for(asked, name, **numbers), ModelChoice())
            run_comparison([run])
            outcome = run.outcome(Checks(tokens.counter()))
        label = name if isinstance(given, str) else outcome.option.label
        others = sum(key.partition(" ")[0] == label for key in rows)
        rows[f"{label} ({others + 1})" if others else label] = _figures(outcome)
    heads = ["strategy", "facts", "facts_kept", "input_tokens", "problem"]
    return WholeTable([(label, *figures) for label, figures in rows.items()], columns=heads)


@contextmanager
def _listed(given: NameOrFunction) -> Iterator[str]:
    """A function is among the strategies only while it runs, so a notebook's cell can define it again."""
    if isinstance(given, str):
        yield resolve_strategy(given)
        return
    if not callable(given):
        raise InspectorError(f"A strategy is a name or a function, not a {type(given).__name__}.")
    name = uuid4().hex
    STRATEGIES[name] = replace(strategy_from(given, getattr(given, "__name__", "function")), name=name)
    try:
        yield name
    finally:
        del STRATEGIES[name]


def _figures(outcome: Outcome) -> tuple[int, int, int, str]:
    facts = len({need for answer in outcome.answers for need in answer.question.needs})
    problems = [answer.error for answer in outcome.answers if answer.error]
    problems += refusals(call for answer in outcome.answers for call in answer.calls)
    kept = sum(each.is_kept for each in outcome.facts)
    return facts, kept, outcome.work.estimated_input, problems[0] if problems else ""
