"""A conversation to run, and the settings that it runs under."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass, fields, replace

from inspector.core.records import Message
from inspector.core.words import content_words

DEFAULT_BUDGET = 1000
DEFAULT_INPUT_BUDGET = 1500


@dataclass(frozen=True, slots=True)
class Passage:
    source: str
    text: str


@dataclass(frozen=True, slots=True)
class Question:
    text: str
    needs: tuple[str, ...] = ()  # phrases from earlier messages that the answer depends on


@dataclass(frozen=True, slots=True)
class Scenario:
    messages: tuple[Message, ...] = ()
    title: str = ""
    system: str = ""
    summary_rules: str = ""
    budget: int = DEFAULT_BUDGET
    tools: tuple[str, ...] = ()
    documents: tuple[Passage, ...] = ()
    questions: tuple[Question, ...] = ()


@dataclass(frozen=True, slots=True)
class Settings:
    strategy: str = "summarize"
    budget: int = DEFAULT_BUDGET
    keep: int = 4
    trigger: int = 6
    system: str = ""
    summary_rules: str = ""
    send_summary: bool = True
    input_budget: int = 0  # 0: off


def settings_json(settings: Settings) -> str:
    return json.dumps(asdict(settings), ensure_ascii=False)


def settings_from(text: str) -> Settings:
    known = {field.name for field in fields(Settings)}
    return Settings(**{name: value for name, value in json.loads(text).items() if name in known})


def settings_for(scenario: Scenario, strategy: str = "summarize") -> Settings:
    return Settings(
        strategy=strategy,
        budget=scenario.budget,
        system=scenario.system,
        summary_rules=scenario.summary_rules,
        input_budget=DEFAULT_INPUT_BUDGET if scenario.documents else 0,
    )


def with_open_question(scenario: Scenario) -> Scenario:
    """A conversation that has no questions but ends on the user's words is asking them."""
    if scenario.questions or not scenario.messages or scenario.messages[-1].role != "human":
        return scenario
    last = scenario.messages[-1]
    return (
        scenario
        if last.blocks
        else replace(scenario, messages=scenario.messages[:-1], questions=(Question(last.text),))
    )


def best_passages(question: str, passages: Sequence[Passage]) -> list[Passage]:
    """Up to three passages that share a content word with the question, most shared first.

    Not BM25: in a corpus of a few passages the words that matter are in most of them, and it scores those lowest.
    """
    asked = content_words(question)
    scored = [(len(asked & content_words(passage.text)), passage) for passage in passages]
    return [passage for score, passage in sorted(scored, key=lambda item: -item[0])[:3] if score]
