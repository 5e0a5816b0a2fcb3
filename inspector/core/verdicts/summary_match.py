"""Whether a summary holds a fact. A language model rewords, so words settle little, and a reader settles the rest."""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass
from hashlib import sha256
from typing import Literal

from inspector.core.verdicts.facts import Fact, Grade
from inspector.core.verdicts.values import may_be_reworded
from inspector.core.words import contains, content_words, is_negated, is_question, quantities, sentences

Reading = Literal["kept", "changed", "dropped"]
READINGS: tuple[Reading, ...] = ("kept", "changed", "dropped")
_NOT_STATED = re.compile(
    r"\b(?:if|whether|unless|suppose|assum\w+|provided|in case|ask(?:s|ed|ing)?|wonder\w*|si|se|ob|falls|wenn)\b"
    r"|是否|如果|询问|かどうか",
    re.IGNORECASE,
)


@dataclass(frozen=True, slots=True)
class OpenFact:
    """A fact whose place in a summary is to check."""

    phrase: str
    said: str  # the sentence in which it was stated
    summary: str

    @property
    def key(self) -> str:
        return sha256(ascii((self.phrase, self.said, self.summary)).encode()).hexdigest()[:24]


@dataclass(frozen=True, slots=True)
class Judgement:
    """What a person or a model made of an open fact. With no reading, its reply was of no use."""

    judge: str
    reading: Reading | None = None
    quote: str = ""


Judge = Callable[[OpenFact], Judgement | None]


def match_summary(fact: Fact, summary: str, *, only_quotes: bool = False) -> tuple[Grade, str]:
    """Also gives the summary's closest sentence. `only_quotes`: its writer copies sentences, as the stand-in does."""
    if fact.value and fact.is_in(summary):
        return "yes", fact.quote_from(summary)
    parts = sentences(summary)
    if fact.value:
        is_open = not only_quotes and may_be_reworded(fact.value, summary)
        return ("unclear", _closest(fact, parts)) if is_open else ("no", "")
    size = len(sentences(fact.phrase))
    stretches = (" ".join(parts[start : start + size]) for start in range(len(parts)))
    exact = [stretch for stretch in stretches if contains(stretch, fact.phrase)]
    if same := next((stretch for stretch in exact if _says_the_same(fact.sentence, stretch)), ""):
        return "yes", same
    if exact:
        return "unclear", exact[0]
    closest, wanted = _closest(fact, parts), content_words(fact.phrase)
    shared = len(wanted & content_words(closest))
    has_a_part = (
        any(contains(closest, sentence) for sentence in sentences(fact.phrase)) or 0 < len(wanted) <= 2 * shared
    )
    return ("no", "") if only_quotes and not has_a_part else ("unclear", closest)


def read_judgement(judge: str, reply: str, summary: str) -> Judgement:
    """A model's reply. Kept and changed count only with a quote that is really in the summary."""
    try:
        given = json.loads(reply[reply.index("{") : reply.rindex("}") + 1])
        reading = READINGS[READINGS.index(given["verdict"].strip().lower())]
        quote = str(given.get("quote") or "")
    except (ValueError, KeyError, AttributeError):
        return Judgement(judge)
    if reading == "dropped":
        return Judgement(judge, reading)
    is_quoted = bool(content_words(quote)) and contains(summary, quote)
    return Judgement(judge, reading, quote) if is_quoted else Judgement(judge)


def _is_hedged(sentence: str) -> bool:
    """Whether it asks, reports a question or sets a condition."""
    return is_question(sentence) or bool(_NOT_STATED.search(sentence))


def _says_the_same(said: str, written: str) -> bool:
    has_other_number = quantities(said) - quantities(written) and quantities(written) - quantities(said)
    return not has_other_number and is_negated(said) == is_negated(written) and _is_hedged(said) == _is_hedged(written)


def _closest(fact: Fact, parts: list[str]) -> str:
    """All of them if none shares a word with the fact. This only chooses what a reader sees first."""

    def shared(part: str) -> tuple[int, int]:
        found = content_words(part)
        return len(found & content_words(fact.phrase)), len(found & content_words(fact.sentence))

    closest = max(parts, key=shared, default="")
    return closest if any(shared(closest)) else " ".join(parts)
