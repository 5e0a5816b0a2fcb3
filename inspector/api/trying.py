"""Tries strategies, or an agent, on a conversation."""

import os
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import TYPE_CHECKING, Any
from uuid import uuid4

from inspector.api.thread import Thread
from inspector.core.errors import InspectorError
from inspector.core.scoring.answers import comparable
from inspector.core.scoring.outcome import Checks, Outcome
from inspector.core.scoring.transcript import Transcript, from_scenario
from inspector.core.thread.tool_pairs import refusals
from inspector.graphs.user_code import resolve_strategy, strategy_from
from inspector.models import tokens
from inspector.models.choice import ModelChoice
from inspector.paths import user_path
from inspector.playing.asking import DEFAULT_STRATEGIES, AskedRun, run_comparison
from inspector.playing.director import ReplayOptions
from inspector.playing.replaying import replay_agent
from inspector.playing.trying import option_for, play, transcript_of
from inspector.recording.sources import is_thread_file
from inspector.scenarios.catalog import load_scenario
from inspector.stores.saved_thread import SavedThreadFile
from inspector.strategies.catalog import STRATEGIES, checked_numbers
from inspector.threads.backend import Backend
from inspector.threads.workspace import Workspace

if TYPE_CHECKING:
    import pandas as pd

NameOrFunction = str | Callable[..., Any]


def replay(
    source: Thread | str | os.PathLike[str],
    graph: Any = None,
    *,
    build: Callable[..., Any] | str | None = None,
    context: Any = None,
    config: Mapping[str, Any] | None = None,
    store: Any = None,
    run_tools: Collection[Any] = (),
    summarizer: Any = None,
    run_models: Sequence[Any] = (),
    recorded_nodes: Collection[str] = (),
    allow_network: bool = False,
    **settings: int | None,
) -> Thread:
    """Plays a `Thread`, a saved thread or a conversation file again through your graph.

    Your nodes really run. No chat model reaches a provider and no LangChain tool runs: each gives what was recorded.
    New network connections are refused, and your checkpointer and Store are not written.

    `context`, `config` and `store` are as for `invoke` and `compile`. `run_tools` may really run. `summarizer` is your
    model that writes summaries, if the replay cannot tell, and `run_models` are summarizers that may really be called.
    `recorded_nodes` do not run, and give their recorded writes.

    In place of a graph, give a function `build(model, tools)`, or a strategy's name with its settings.

    >>> after = inspector.replay(thread, "trim", budget=2000, step=1000)
    >>> after.trace("allergic to sesame").status
    'sent'
    """
    agent, transcript = build if graph is None else graph, _transcript(source)
    if isinstance(agent, str):
        option = option_for(transcript.scenario, resolve_strategy(agent), **checked_numbers(settings))
        return Thread(play(transcript, option, ModelChoice()))
    if settings:
        raise InspectorError(f"replay has no argument {next(iter(settings))}, unless it is given a strategy's name.")
    options = ReplayOptions(
        context,
        config,
        store,
        _as_list(run_tools),
        summarizer,
        _as_list(run_models),
        _as_list(recorded_nodes),
        allow_network,
    )
    return Thread(replay_agent(transcript, agent, options))


def _as_list(given: Any) -> list[Any]:
    return list(given) if isinstance(given, list | tuple | set | frozenset) else [given]


def _transcript(source: object) -> Transcript:
    if isinstance(source, Thread):
        return transcript_of(source._history)
    if not isinstance(source, str | os.PathLike):
        raise InspectorError(f"replay needs a Thread or the path of a file, not a {type(source).__name__}.")
    if is_thread_file(path := user_path(source)):
        return transcript_of(SavedThreadFile(path).history(""))
    return from_scenario(load_scenario(os.fspath(source)))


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
