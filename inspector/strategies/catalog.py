"""The list of strategies. Every page and command reads it."""

from collections.abc import Iterable, Mapping

from inspector.core.errors import InspectorError
from inspector.core.setup.reasons import Reason, Reasons
from inspector.core.setup.settings import INPUT_BUDGET, LARGEST_NUMBER, Setting, Settings, settings_from
from inspector.strategies.clear_tools import CLEAR_TOOLS
from inspector.strategies.delete import DELETE
from inspector.strategies.filter import FILTER
from inspector.strategies.full import FULL
from inspector.strategies.middleware import MIDDLEWARE, READS
from inspector.strategies.recall import RECALL
from inspector.strategies.strategy import Strategy
from inspector.strategies.summarize import SUMMARIZE
from inspector.strategies.summary_recent import SUMMARY_RECENT
from inspector.strategies.trim import TRIM
from inspector.strategies.window import WINDOW

STRATEGIES = {
    strategy.name: strategy
    for strategy in (FULL, TRIM, WINDOW, FILTER, CLEAR_TOOLS, RECALL, DELETE, SUMMARIZE, SUMMARY_RECENT, MIDDLEWARE)
}

MAIN_STRATEGIES = ("full", "trim", "delete", "summarize", "summary-recent")  # those that the lesson teaches


def strategy_named(name: str) -> Strategy:
    if name not in STRATEGIES:
        raise InspectorError(f"There is no strategy {name!r}. Use one of {', '.join(STRATEGIES)}, or FILE.py:NAME.")
    return STRATEGIES[name]


def strategy_label(name: str) -> str:
    return STRATEGIES[name].label if name in STRATEGIES else name


def declared_settings(names: Iterable[str] = STRATEGIES) -> list[Setting]:
    """The numbers that these strategies read, each one once."""
    settings: dict[str, Setting] = {}
    for name in names:
        for setting in strategy_named(name).settings:
            settings.setdefault(setting.name, setting)
    return [*settings.values(), INPUT_BUDGET]


def values_read(settings: Settings) -> list[object]:
    """The values that can change a run. Two settings with the same ones give the same result."""
    strategy = strategy_named(settings.strategy)
    values = [
        strategy.name,
        settings.system,
        settings.number(INPUT_BUDGET),
        *strategy.numbers_in_use(settings).values(),
    ]
    return [*values, settings.summary_rules, settings.send_summary] if strategy.summarizes else values


def label_with_numbers(settings: Settings) -> str:
    """Such as `Trim, budget 2,000, step 1,000`."""
    strategy = strategy_named(settings.strategy)
    numbers = {name: value for name, value in strategy.numbers_in_use(settings).items() if value != LARGEST_NUMBER}
    if "trigger_tokens" in numbers:
        del numbers["trigger"]
    return ", ".join([strategy.label, *(f"{name.replace('_', ' ')} {value:,}" for name, value in numbers.items())])


def checked_numbers(given: Mapping[str, object]) -> dict[str, int]:
    """From a Python call. As in LangChain, `trim_tokens_to_summarize=None` means all."""
    known, numbers = [setting.name for setting in declared_settings()], {}
    for name, value in given.items():
        number = LARGEST_NUMBER if name == READS.name and value is None else value
        if name not in known or not isinstance(number, int) or number < 0:
            raise InspectorError(f"{name}={value!r} is not a setting. Give one of {', '.join(known)} a whole number.")
        numbers[name] = number
    return numbers


def reasons_for(recorded_settings: str) -> Reasons:
    """From the settings in a call record. Empty if that strategy is not loaded."""
    settings = settings_from(recorded_settings)
    if not (strategy := STRATEGIES.get(settings.strategy)):
        return Reasons()
    not_sent, removed = (
        Reason(strategy.filled(part.reason, settings), strategy.filled(part.line, settings)) if part else Reason()
        for part in (strategy, strategy.compaction)
    )
    return Reasons(not_sent, removed, strategy.notes)
