"""The list of strategies. Every page and command reads it."""

from collections.abc import Iterable

from inspector.core.errors import InspectorError
from inspector.core.reasons import Reason, Reasons
from inspector.core.settings import INPUT_BUDGET, Setting, Settings, settings_from
from inspector.strategies.delete import DELETE
from inspector.strategies.filter import FILTER
from inspector.strategies.full import FULL
from inspector.strategies.strategy import Strategy
from inspector.strategies.summarize import SUMMARIZE
from inspector.strategies.summary_recent import SUMMARY_RECENT
from inspector.strategies.trim import TRIM
from inspector.strategies.window import WINDOW

STRATEGIES = {strategy.name: strategy for strategy in (FULL, TRIM, WINDOW, FILTER, DELETE, SUMMARIZE, SUMMARY_RECENT)}


def strategy_named(name: str) -> Strategy:
    if name not in STRATEGIES:
        raise InspectorError(f"There is no strategy {name!r}. Use one of {', '.join(STRATEGIES)}, or FILE.py:NAME.")
    return STRATEGIES[name]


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
    values = [strategy.name, settings.system, settings.number(INPUT_BUDGET), *strategy.numbers(settings).values()]
    return [*values, settings.summary_rules, settings.send_summary] if strategy.summarizes else values


def reasons_for(recorded_settings: str) -> Reasons:
    """From the settings in a call record. Empty if that strategy is not loaded."""
    settings = settings_from(recorded_settings)
    if not (strategy := STRATEGIES.get(settings.strategy)):
        return Reasons()
    parts = (strategy, strategy.compaction) if strategy.compaction else (strategy,)
    return Reasons(*(Reason(strategy.filled(p.reason, settings), strategy.filled(p.line, settings)) for p in parts))
