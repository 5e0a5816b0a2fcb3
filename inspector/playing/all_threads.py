"""Tries many options on the threads of a store."""

import random
from collections.abc import Callable, Iterator, Mapping, Sequence
from statistics import quantiles

from inspector.core.cost.prices import Prices
from inspector.core.errors import InspectorError
from inspector.core.scoring.comparison import Comparison
from inspector.core.scoring.outcome import AS_RECORDED, Checks, Option
from inspector.core.scoring.score import over_threads
from inspector.core.scoring.transcript import Transcript
from inspector.core.selection import Selection
from inspector.core.setup.settings import LARGEST_NUMBER, Settings
from inspector.core.words import counted
from inspector.models.choice import ModelChoice
from inspector.playing.trying import option_for, transcript_of, try_options
from inspector.recording.recorded_source import RecordedSource
from inspector.stores.source import HistorySource, Progress
from inspector.strategies.catalog import label_with_numbers

MOST_THREADS = 200
_SEED = 0
_BUDGET_SHARES = (0.2, 0.4, 0.6, 0.8)  # of a long thread's tokens
_SMALLEST_SIZE = 100  # tokens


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


def on_transcript(settings: Settings, transcript: Transcript) -> Option:
    """The same numbers, with that thread's own system prompt."""
    return option_for(transcript.scenario, settings.strategy, label_with_numbers(settings), **dict(settings.numbers))


def try_store(
    source: RecordedSource,
    selection: Selection,
    checks: Checks,
    prices: Prices,
    *,
    choose: Callable[[list[Settings]], list[Settings]] = list,
    agents: Sequence[Option] = (),
    model: ModelChoice = ModelChoice(),  # noqa: B008 - frozen
    progress: Progress | None = None,
    most: int = MOST_THREADS,
) -> Comparison:
    """`choose` can narrow or change the options. Each thread is read twice, so that only one is held at a time."""
    ids = [thread.thread_id for thread in source.threads(selection)]
    sample = sorted(random.Random(_SEED).sample(sorted(ids), most)) if len(ids) > most else ids
    left_out: dict[str, str] = {}
    sizes, with_calls, called = {}, [], ""
    for transcript in _transcripts(source, sample, left_out):
        if progress:
            progress(0, len(sample))
        sizes[transcript.thread_id] = checks.counter(transcript.messages)
        if transcript.answers:
            with_calls.append(transcript.thread_id)
            called = transcript.answers[-1].model
    usable = with_calls or list(sizes)
    left_out |= dict.fromkeys(sizes.keys() - set(usable), "no call record matches it")
    if not usable:
        why = next(iter(left_out.values()), "no thread is selected" if str(selection) else "the store has no threads")
        raise InspectorError(f"No thread can be replayed truthfully, so there is no figure: {why.rstrip('.')}.")
    grid, rows = choose(options_for([sizes[each] for each in usable])), []
    for done, transcript in enumerate(_transcripts(source, usable, left_out)):

        def report(*turn: int, done: int = done) -> None:
            if progress:
                progress(done, len(usable))

        options = [AS_RECORDED, *(on_transcript(each, transcript) for each in grid), *agents]
        rows.append([over_threads([each]) for each in try_options(transcript, options, checks, model, report)])
    outcomes = [over_threads(column) for column in zip(*rows, strict=True)]
    coverage = f"{_coverage(len(rows), len(ids), left_out)} {selection.sentence}".strip()
    return Comparison(f"All threads of {source.label}", outcomes, checks, prices, called, coverage)


def _coverage(replayed: int, in_store: int, left_out: Mapping[str, str]) -> str:
    tried = replayed + len(left_out)
    sample = f", from a fixed random sample of {tried:,} of the {in_store:,}" if tried < in_store else ""
    text = f"Replayed {counted(replayed, 'thread')}{sample}."
    for thread_id, why in list(left_out.items())[:1]:
        text += f" Left out: {len(left_out):,}, such as {thread_id} ({why.rstrip('.')})."
    return text


def _transcripts(source: HistorySource, ids: Sequence[str], left_out: dict[str, str]) -> Iterator[Transcript]:
    for thread_id in ids:
        try:
            transcript = transcript_of(source.history(thread_id))
            transcript.check_turns()
        except InspectorError as error:
            left_out[thread_id] = str(error)
            continue
        if transcript.problem:
            left_out[thread_id] = transcript.problem
        else:
            yield transcript
