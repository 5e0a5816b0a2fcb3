"""The settings that a thread runs under. Each strategy declares its own numbers with `Setting`."""

import json
from dataclasses import dataclass, replace
from typing import Any

from inspector.core.setup.scenario import Scenario

LARGEST_NUMBER = 10**9
DEFAULT_INPUT_BUDGET = 1500
_COMMON = ("strategy", "system", "summary_rules", "send_summary")


@dataclass(frozen=True, slots=True)
class Setting:
    """A number that the user can change. Its widget, its flag and its part of a cache key come from this."""

    name: str
    label: str
    default: int
    is_tokens: bool = False
    least: int = 0  # a smaller value counts as this one
    is_optional: bool = False  # 0 turns it off, and it is then left out of labels and cache keys


INPUT_BUDGET = Setting("input_budget", "Input budget: stop an answer call above this many tokens (0 is off)", 0)


@dataclass(frozen=True, slots=True)
class Settings:
    """A strategy's name, the prompts, and the numbers that have been given. Other numbers keep their defaults."""

    strategy: str = "summarize"
    system: str = ""
    summary_rules: str = ""
    send_summary: bool = True
    numbers: tuple[tuple[str, int], ...] = ()

    @property
    def values(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in _COMMON} | dict(self.numbers)

    def number(self, setting: Setting) -> int:
        return max(dict(self.numbers).get(setting.name, setting.default), setting.least)

    def changed(self, **changes: Any) -> "Settings":
        """A copy with these values. None leaves a value as it is."""
        values = self.values | {name: value for name, value in changes.items() if value is not None}
        common = {name: values.pop(name) for name in _COMMON}
        return replace(self, **common, numbers=tuple(sorted(values.items())))


def settings_json(settings: Settings) -> str:
    return json.dumps(settings.values, ensure_ascii=False)


def settings_from(text: str) -> Settings:
    return Settings().changed(**json.loads(text))


def settings_for(scenario: Scenario, strategy: str = "summarize") -> Settings:
    settings = Settings(strategy, scenario.system, scenario.summary_rules)
    return settings.changed(budget=scenario.budget, input_budget=DEFAULT_INPUT_BUDGET if scenario.documents else 0)
