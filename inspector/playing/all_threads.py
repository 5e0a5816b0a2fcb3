"""Tries many options on the threads of a store."""

import random
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from statistics import quantiles

from inspector.core.errors import InspectorError, ModelError
from inspector.core.scoring.comparison import Result
from inspector.core.scoring.score import Measure, as_recorded, over_threads, replayed, without_figures
from inspector.core.scoring.transcript import Transcript
from inspector.core.setup.settings import LARGEST_NUMBER, Settings, settings_for
from inspector.core.words import counted
from inspector.models.choice import ModelChoice
from inspector.playing.own_agent import Build, replay_agent
from inspector.playing.player import replay_one, turns_to_play
from inspector.playing.stored import recording_of
from inspector.stores.source import HistorySource, Progress
from inspector.strategies.catalog import label_with_numbers, strategy_named

MOST_THREADS = 200
_SEED = 0
_BUDGET_SHARES = (0.2, 0.4, 0.6, 0.8)  # of a long thread's tokens
_SMALLEST_SIZE = 100  # tokens


@dataclass(frozen=True, slots=True)
class Trial:
    """Every option's result over the threads that could be replayed."""

    results: Sequence[Result]
    threads: int
    of_threads: int  # in the store
    model: str  # of the recorded calls
    left_out: Mapping[str, str] = field(default_factory=dict)  # by thread: why

    @property
    def coverage(self) -> str:
        tried = self.threads + len(self.left_out)
        sample = (
            f", from a fixed random sample of {tried:,} of the {self.of_threads:,}" if tried < self.of_threads else ""
        )
        text = f"Replayed {counted(self.threads, 'thread')}{sample}."
        for thread_id, why in list(self.left_out.items())[:1]:
            text += f" Left out: {len(self.left_out):,}, such as {thread_id} ({why.rstrip('.')})."
        return text


def options_for(sizes: Sequence[int]) -> list[Settings]:
    """Each strategy at settings that suit threads with these numbers of tokens."""
    long = max(quantiles(sizes, n=10, method="inclusive")[-1] if len(sizes) > 1 else sum(sizes), _SMALLEST_SIZE)
    budgets = [int(float(f"{long * share:.2g}")) for share in _BUDGET_SHARES]
    grid: dict[str, list[dict[str, int]]] = {
        "full": [{}],
        "filter": [{}],
        "trim": [{"budget": budget, "step": step} for budget in budgets for step in (0, budget // 2)],
        "window": [{"keep": keep} for keep in (6, 12, 24)],
        "delete": [{"keep": keep} for keep in (12, 24)],
        "clear-tools": [{"budget": budget, "keep": keep} for budget in budgets[1:3] for keep in (2, 5)],
        "recall": [{"budget": budget} for budget in budgets[1:3]],
        "summarize": [{"trigger": trigger} for trigger in (12, 24)],
        "summary-recent": [{"budget": budget} for budget in budgets[1:3]],
        "middleware": [
            {"trigger_tokens": budget, "keep": 6, "trim_tokens_to_summarize": LARGEST_NUMBER} for budget in budgets[1:3]
        ],
    }
    return [Settings(name).changed(**numbers) for name, settings in grid.items() for numbers in settings]


def narrowed(options: list[Settings], names: Sequence[str], numbers: Mapping[str, int | None]) -> list[Settings]:
    """Only these strategies, if any are named. A number that is given replaces those that were chosen."""
    known = {option.strategy for option in options}
    wanted = [option for option in options if not names or option.strategy in ("full", *names)]
    wanted += [Settings(name) for name in names if name not in known]
    changed = [option.changed(**numbers) for option in wanted]
    return list({label_with_numbers(option): option for option in changed}.values())


def for_recording(option: Settings, recording: Transcript) -> Settings:
    return settings_for(recording.scenario, option.strategy).changed(**dict(option.numbers))


def agent_result(recording: Transcript, name: str, build: Build, measure: Measure) -> Result:
    try:
        return replayed(recording, name, Settings(name), replay_agent(recording, build), measure)
    except InspectorError as error:
        return without_figures(name, Settings(name), f"on thread {recording.thread_id}: {str(error).rstrip('.')}")


def try_options(
    source: HistorySource,
    measure: Measure,
    *,
    choose: Callable[[list[Settings]], list[Settings]] = list,
    agents: Mapping[str, Build] | None = None,
    model: ModelChoice = ModelChoice(),  # noqa: B008 - frozen
    progress: Progress | None = None,
    most: int = MOST_THREADS,
) -> Trial:
    """`choose` can narrow or change the options. Each thread is read twice, so that only one is held at a time."""
    ids = [thread.thread_id for thread in source.threads()]
    sample = sorted(random.Random(_SEED).sample(sorted(ids), most)) if len(ids) > most else ids
    left_out: dict[str, str] = {}
    sizes, with_calls, called = {}, [], ""
    for recording in _recordings(source, sample, left_out):
        if progress:
            progress(0, len(sample))
        sizes[recording.thread_id] = measure.counter(recording.messages)
        if recording.answers:
            with_calls.append(recording.thread_id)
            called = recording.answers[-1].model
    usable = with_calls or list(sizes)
    left_out |= dict.fromkeys(sizes.keys() - set(usable), "no call record matches it")
    if not usable:
        why = next(iter(left_out.values()), "the store has no threads")
        raise InspectorError(f"No thread can be replayed truthfully, so there is no figure: {why.rstrip('.')}.")
    options, rows = choose(options_for([sizes[each] for each in usable])), []
    for done, recording in enumerate(_recordings(source, usable, left_out)):
        row = [as_recorded(recording, measure)]
        for option in options:
            if progress:
                progress(done, len(usable))
            row.append(_option_result(recording, option, model, measure))
        row += [agent_result(recording, name, build, measure) for name, build in (agents or {}).items()]
        rows.append([over_threads([result]) for result in row])
    return Trial([over_threads(column) for column in zip(*rows, strict=True)], len(rows), len(ids), called, left_out)


def _option_result(recording: Transcript, option: Settings, model: ModelChoice, measure: Measure) -> Result:
    label, settings = label_with_numbers(option), for_recording(option, recording)
    try:
        result = replayed(recording, label, settings, replay_one(recording, settings, model), measure)
    except ModelError as error:  # from the user's own strategy, or from a real summarizer
        if model.is_real:
            raise
        result = without_figures(label, settings, str(error).rstrip("."))
    return replace(result, numbers=strategy_named(option.strategy).numbers_in_use(option))


def _recordings(source: HistorySource, ids: Sequence[str], left_out: dict[str, str]) -> Iterator[Transcript]:
    for thread_id in ids:
        try:
            recording, _ = recording_of(source.history(thread_id))
            turns_to_play(recording)
        except InspectorError as error:
            left_out[thread_id] = str(error)
            continue
        if recording.problem:
            left_out[thread_id] = recording.problem
        else:
            yield recording
