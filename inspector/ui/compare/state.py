"""What a visitor has chosen on the Compare page, and each choice as a pure function. Nothing here imports Streamlit.

The state is saved as two notes, so a reload or a visit to another page loses nothing. The fields' names are their keys.
"""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, fields, replace
from typing import Any

from inspector.core.cost.prices import Prices
from inspector.core.cost.prompt_cache import CACHE_RULES
from inspector.core.errors import InspectorError
from inspector.core.scoring.outcome import Option
from inspector.core.scoring.transcript import Transcript
from inspector.core.setup.scenario import Scenario
from inspector.core.setup.settings import Settings, settings_for
from inspector.core.words import shortened
from inspector.playing.asking import DEFAULT_STRATEGIES
from inspector.playing.trying import option_for
from inspector.scenarios.catalog import FIRST_COMPARED
from inspector.strategies.catalog import STRATEGIES, label_with_numbers

MOST_VARIANTS = 5
Variant = Mapping[str, Any]  # a strategy's name, and the settings that were changed for it


@dataclass(frozen=True, slots=True)
class PageChoices:
    """The choices that hold for every conversation."""

    conversation: str = FIRST_COMPARED  # the one that a new tab opens with
    strategies: Sequence[str] | None = None  # to show in detail; None: the usual ones
    input: float | None = None  # prices; None: not given
    output: float | None = None
    cached_share: float | None = None
    cache_rule: str = ""  # empty: that of the recorded model

    @property
    def prices(self) -> Prices:
        """One price alone cannot give a cost, so the example ones are used until both are there."""
        prices = Prices(cache_rule=CACHE_RULES.get(self.cache_rule))
        if self.cached_share is not None:
            prices = replace(prices, cached_share=self.cached_share)
        if self.input is None or self.output is None:
            return prices
        return replace(prices, input=self.input, output=self.output, are_given=True)


@dataclass(frozen=True, slots=True)
class Choices:
    """The choices for one conversation."""

    phrase: str = ""  # several have semicolons between them
    at_every_call: bool = False
    number: int | None = None  # of a message to follow
    question: str = ""
    modified: str = "summary-recent"  # the strategy in the form for variants
    variants: Sequence[Variant] = ()
    numbers: Mapping[str, int] = field(default_factory=dict)  # for every strategy; the others keep their defaults

    @property
    def pinned(self) -> list[str | int]:
        return [each for each in (*map(str.strip, self.phrase.split(";")), self.number) if each]


def choices_from(note: Mapping[str, Any]) -> Choices:
    names = {each.name for each in fields(Choices)}
    numbers = {name: value for name, value in note.items() if name not in names and value is not None}
    return Choices(**{name: value for name, value in note.items() if name in names}, numbers=numbers)


def as_note(choices: Choices) -> dict[str, Any]:
    note = asdict(choices)
    return dict(note.pop("numbers")) | note


def set_number(choices: Choices, name: str, value: int | None) -> Choices:
    numbers = {**choices.numbers, name: value}
    return replace(choices, numbers={key: number for key, number in numbers.items() if number is not None})


def add_variant(choices: Choices, variant: Variant) -> Choices:
    if variant in choices.variants:
        return choices
    if len(choices.variants) >= MOST_VARIANTS:
        raise InspectorError(f"A comparison can have {MOST_VARIANTS} of your own. Remove one, then add this again.")
    return replace(choices, variants=[*choices.variants, variant])


def remove_variant(choices: Choices, variant: Variant) -> Choices:
    return replace(choices, variants=[each for each in choices.variants if each != variant])


def labelled_variants(choices: Choices) -> dict[str, Variant]:
    found: dict[str, Variant] = {}
    for variant in choices.variants:
        if variant["strategy"] not in STRATEGIES:  # its code is not loaded now
            continue
        changed = Settings().changed(**variant)
        rules = [f"“{shortened(variant['summary_rules'], 30)}”"] if "summary_rules" in variant else []
        label = ", ".join([label_with_numbers(changed), *rules])
        found[f"{label} ({len(found) + 1})" if label in found else label] = variant
    return found


def options_of(choices: Choices, scenario: Scenario) -> dict[str, Option]:
    """Every strategy by its name, then each variant by its label."""
    options = {name: option_for(scenario, name, **choices.numbers) for name in STRATEGIES}
    for label, variant in labelled_variants(choices).items():
        option = option_for(scenario, variant["strategy"], label, **{**choices.numbers, **variant})
        options[label] = replace(option, is_own=True)
    return options


def is_asked(choices: Choices, transcript: Transcript) -> bool:
    """A conversation with questions is asked. A recorded one is replayed."""
    has_questions = bool(transcript.scenario.questions or choices.question.strip())
    return has_questions or not transcript.turns


def in_detail(page: PageChoices, choices: Choices, launched: str) -> list[str]:
    """`launched` is the user's own strategy, if the app was started with one."""
    wanted = (*DEFAULT_STRATEGIES, launched) if page.strategies is None else page.strategies
    return [*(name for name in STRATEGIES if name in wanted), *labelled_variants(choices)]


def defaults_in_words(name: str, scenario: Scenario) -> str:
    """What each strategy uses while a number is not given, such as `6; Middleware: 9`."""
    values: dict[int, str] = {}
    for strategy in STRATEGIES.values():
        numbers = strategy.numbers(settings_for(scenario))
        if name in numbers:
            values.setdefault(numbers[name], f"{strategy.label}: " if values else "")
    told = "; ".join(f"{label}{value:,}" for value, label in values.items())
    return told or f"{settings_for(scenario).values.get(name, 0):,}"
