"""The one way to try an option on a conversation that has happened: play it, then score it."""

from collections.abc import Iterable, MutableMapping, Sequence

from inspector.core.cost.prices import Prices
from inspector.core.errors import InspectorError, ModelError
from inspector.core.scoring.comparison import Comparison
from inspector.core.scoring.outcome import AS_RECORDED, Checks, Option, Outcome
from inspector.core.scoring.score import Scorer
from inspector.core.scoring.transcript import Transcript, from_thread
from inspector.core.setup.scenario import Scenario
from inspector.core.setup.settings import Settings, settings_for
from inspector.core.thread.history import History
from inspector.core.words import counted
from inspector.models.choice import ModelChoice
from inspector.playing.player import Player
from inspector.playing.replaying import replay_agent
from inspector.scenarios.scenario_file import DEFAULT_SUMMARY_RULES
from inspector.stores.source import Progress
from inspector.strategies.catalog import strategy_named


def option_for(scenario: Scenario, strategy: str, label: str = "", /, **changes: object) -> Option:
    """The one place where a strategy's settings get their defaults."""
    settings, named = settings_for(scenario, strategy).changed(**changes), strategy_named(strategy)
    return Option(strategy, label or named.label, settings, named.numbers_in_use(settings))


def transcript_of(history: History, checkpoint_id: str = "") -> Transcript:
    return from_thread(history, DEFAULT_SUMMARY_RULES, checkpoint_id)


def with_baseline(transcript: Transcript, options: Sequence[Option]) -> list[Option]:
    """As recorded comes first for a stored thread, and Full is always there."""
    has_full = any(option.name == "full" for option in options)
    first = [AS_RECORDED] if transcript.history else []
    return [*first, *([] if has_full else [option_for(transcript.scenario, "full")]), *options]


def play(transcript: Transcript, option: Option, model: ModelChoice, progress: Progress | None = None) -> History:
    """Only a strategy's summarizer calls reach `model`."""
    if option is AS_RECORDED and transcript.history:
        return transcript.history
    if option.settings is None:
        return replay_agent(transcript, option.agent)
    transcript.check_turns()
    if transcript.problem:
        raise InspectorError(f"This thread cannot be replayed truthfully under a strategy: {transcript.problem}.")
    return Player(transcript, option.settings, model).play(progress)


def try_options(
    transcript: Transcript,
    options: Sequence[Option],
    checks: Checks,
    model: ModelChoice,
    progress: Progress | None = None,
    played: MutableMapping[Settings, History | str] | None = None,
) -> list[Outcome]:
    """`played` gains each strategy's history, or its problem, when it is done, and those in it are not played again."""
    scorer, outcomes = Scorer(transcript, checks), []
    played = {} if played is None else played
    for number, option in enumerate(options):

        def report(done: int, total: int, number: int = number) -> None:
            if progress:
                progress(number * total + done, len(options) * total)

        result = played.get(option.settings) if option.settings else None
        result = result or _history_or_problem(transcript, option, model, report)
        if option.settings:
            played[option.settings] = result
        outcomes.append(Outcome(option, problem=result) if isinstance(result, str) else scorer.score(option, result))
    return outcomes


def _history_or_problem(
    transcript: Transcript, option: Option, model: ModelChoice, progress: Progress
) -> History | str:
    """The user's own agent or strategy costs only its own row when it fails."""
    if option.settings and transcript.problem:
        return transcript.problem
    try:
        return play(transcript, option, model, progress)
    except InspectorError as error:
        if option.agent or (isinstance(error, ModelError) and not model.is_real):
            return f"on thread {transcript.thread_id}: {str(error).rstrip('.')}"
        raise


def comparison_of(transcript: Transcript, outcomes: Sequence[Outcome], checks: Checks, prices: Prices) -> Comparison:
    coverage = f"Replayed {counted(len(transcript.turns), 'turn')}."
    if transcript.history and not transcript.prompts:
        coverage += " No call record matches this thread, so its system prompt and tool schemas are not counted."
    model = next((call.model for call in transcript.answers), "")
    return Comparison(transcript.scenario.title, outcomes, checks, prices, model, coverage)


def most_calls(transcript: Transcript, runs: Iterable[Settings]) -> int:
    """How many summarizer calls these could make."""
    answers = sum(message.role == "ai" for turn in transcript.turns for message in turn.replies)
    strategies = (strategy_named(settings.strategy) for settings in runs)
    return sum(answers if each.runs_each_call else len(transcript.turns) for each in strategies if each.summarizes)
