"""A conversation to run, with its questions and documents."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from inspector.core.thread.records import Message
from inspector.core.words import content_words

DEFAULT_BUDGET = 1000


@dataclass(frozen=True, slots=True)
class Passage:
    """A document that the retrieve node can find."""

    source: str
    text: str


@dataclass(frozen=True, slots=True)
class Question:
    """Something to ask after the prewritten messages."""

    text: str
    needs: tuple[str, ...] = ()  # phrases from earlier messages that the answer depends on
    rounds: tuple[Message, ...] = ()  # recorded tool calls and results that follow it, when it is asked again


@dataclass(frozen=True, slots=True)
class Scenario:
    """Prewritten messages, prompts, documents and questions."""

    messages: tuple[Message, ...] = ()
    title: str = ""
    system: str = ""
    summary_rules: str = ""
    budget: int = DEFAULT_BUDGET
    tools: tuple[str, ...] = ()
    documents: tuple[Passage, ...] = ()
    questions: tuple[Question, ...] = ()
    tool_schemas: str = ""  # as JSON: tools that the recorded model was offered. A replay counts them.


def with_open_question(scenario: Scenario) -> Scenario:
    """A conversation that has no questions but ends on the user's words is asking them."""
    if scenario.questions or not scenario.messages or not scenario.messages[-1].is_from_user:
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
