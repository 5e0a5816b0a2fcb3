"""What a visitor has chosen on the Compare page, and each choice as a pure function. Nothing here imports Streamlit.

The state is saved as two notes, so a reload or a visit to another page loses nothing. The fields' names are their keys.
"""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, fields, replace
from typing import Any

from inspector.core.cost.prices import Prices
from inspector.core.cost.prompt_cache import CACHE_RULES
from inspector.core.errors import InspectorError
from inspector.core.scoring.transcript import Transcript, exchanges
from inspector.core.setup.scenario import Scenario
from inspector.core.setup.settings import LARGEST_NUMBER, Settings, settings_for
from inspector.core.words import shortened
from inspector.playing.asking import DEFAULT_STRATEGIES
from inspector.scenarios.catalog import FIRST_COMPARED, is_builtin
from inspector.strategies.catalog import STRATEGIES, label_with_numbers

MOST_VARIANTS = 5
Variant = Mapping[str, Any]  # a strategy's name, and the settings that were changed for it


@dataclass(frozen=True, slots=True)
class PageChoices:
    """Those that hold for every conversation."""

    conversation: str = FIRST_COMPARED
    strategies: Sequence[str] | None = None  # to show in detail; None: the usual ones
    input: float | None = None  # prices; None: not given
    output: float | None = None
    cached_share: float | None = None
    cache_rule: str = ""  # empty: that of the recorded model

    @property
    def prices(self) -> Prices:
        given = {
            name: getattr(self, name) for name in ("input", "output", "cached_share") if getattr(self, name) is not None
        }
        are_given = self.input is not None or self.output is not None
        return Prices(**given, are_given=are_given, cache_rule=CACHE_RULES.get(self.cache_rule))


@dataclass(frozen=True, slots=True)
class Choices:
    """Those of one conversation."""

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


def runs_of(choices: Choices, scenario: Scenario) -> dict[str, Settings]:
    """Every strategy by its name, then each variant by its label."""
    common = _defaults(scenario).changed(**choices.numbers)
    runs = {name: common.changed(strategy=name) for name in STRATEGIES}
    return runs | {label: common.changed(**variant) for label, variant in labelled_variants(choices).items()}


def _defaults(scenario: Scenario) -> Settings:
    """On a user's conversation, the middleware's summarizer reads all that it removes, as the doctor advises."""
    return settings_for(scenario).changed(trim_tokens_to_summarize=None if is_builtin(scenario) else LARGEST_NUMBER)


def is_asked(choices: Choices, recording: Transcript) -> bool:
    """A conversation with questions is asked. A recorded one is replayed."""
    has_questions = bool(recording.scenario.questions or choices.question.strip())
    return has_questions or not exchanges(recording)


def in_detail(page: PageChoices, choices: Choices, launched: str) -> list[str]:
    """`launched` is the user's own strategy, if the app was started with one."""
    wanted = (*DEFAULT_STRATEGIES, launched) if page.strategies is None else page.strategies
    return [*(name for name in STRATEGIES if name in wanted), *labelled_variants(choices)]


def defaults_in_words(name: str, scenario: Scenario) -> str:
    """What each strategy uses while a number is not given, such as `6; Middleware: 9`."""
    values: dict[int, str] = {}
    for strategy in STRATEGIES.values():
        numbers = strategy.numbers(_defaults(scenario))
        if name in numbers:
            values.setdefault(numbers[name], f"{strategy.label}: " if values else "")
    told = "; ".join(f"{label}{value:,}" for value, label in values.items())
    return "all" if LARGEST_NUMBER in values else told or f"{settings_for(scenario).values.get(name, 0):,}"
