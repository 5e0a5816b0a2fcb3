"""Summarizes by picking whole sentences, within the word limit and with the leanings of the instructions."""

import re
from collections.abc import Sequence

from inspector.core.thread.prompt import SUMMARY_REQUEST
from inspector.core.thread.records import Message
from inspector.core.words import content_words, is_negated, sentences
from inspector.models.standin.statements import Statement, statements, unpack_transcript

DEFAULT_WORD_LIMIT = 60
NOTHING = "No statements so far."
_LIMIT = re.compile(r"(\d{1,6})[\s-]*words?\b", re.IGNORECASE)
_DROP = "omit|drop|ignore|skip|exclude|leave out"
_DROPPING = re.compile(rf"\b(?:{_DROP})\b", re.IGNORECASE)
_NEXT_ORDER = re.compile(
    r"(?:[,;]|\band|\bbut)\s+"
    rf"(?=(?:never |do not |don['’]t )?(?:keep|preserve|include|{_DROP})\b)",
    re.IGNORECASE,
)
_ABOUT_SUMMARIES = content_words(
    "summarize summary conversation word words keep preserve include mention always write sentence sentences "
    "fact facts statement statements make sure use short brief omit drop ignore skip exclude leave"
)
_WEIGHTS = {"summary": 3, "human": 3, "tool": 2}


def is_summary_request(messages: Sequence[Message]) -> bool:
    return bool(messages) and messages[-1].text.rstrip().endswith(SUMMARY_REQUEST)


def summarize(messages: Sequence[Message]) -> str:
    given = unpack_transcript(messages[0]) if len(messages) == 1 else messages[:-1]
    rules = "\n".join(message.text for message in given if message.role == "system")
    limit = int(found[1]) if (found := _LIMIT.search(rules)) else DEFAULT_WORD_LIMIT
    favoured, shunned = _leanings(rules)
    said = [s for s in statements([m for m in given if m.role != "system"]) if s.words and s.text != NOTHING]

    def score(statement: Statement) -> int:
        return _WEIGHTS.get(statement.speaker, 0) + 2 * min(len(statement.words & favoured), 3)

    # The assistant mostly echoes the user, so its sentences come last and only when they are asked for.
    ranked = sorted(
        (i for i, s in enumerate(said) if score(s) and (s.words & favoured or not s.words & shunned)),
        key=lambda i: (said[i].speaker == "ai", -score(said[i]), i),
    )
    chosen: dict[int, str] = {}
    covered: set[str] = set()
    room = limit
    for index in ranked:
        statement = said[index]
        text = statement.text if statement.text[-1] in ".!。！" else f"{statement.text}."
        echo = statement.speaker == "ai" and len(statement.words & covered) * 2 >= len(statement.words)
        if len(text.split()) <= room and text not in chosen.values() and not echo:
            chosen[index] = text
            covered |= statement.words
            room -= len(text.split())
    if not chosen and ranked:
        return " ".join(said[ranked[0]].text.split()[:limit])
    return " ".join(chosen[index] for index in sorted(chosen)) or NOTHING


def _leanings(rules: str) -> tuple[frozenset[str], frozenset[str]]:
    """Words to favour and words to shun. `Never drop X` favours X, and `Do not invent X` asks for neither."""
    favoured: set[str] = set()
    shunned: set[str] = set()
    for sentence in sentences(_NEXT_ORDER.sub("\n", _LIMIT.sub("", rules))):
        negated, dropping = is_negated(sentence), bool(_DROPPING.search(sentence))
        if negated == dropping:
            favoured |= content_words(sentence)
        elif dropping or re.search(r"\b(?:mention|include|keep)\b", sentence):
            shunned |= content_words(sentence)
    return frozenset(favoured - _ABOUT_SUMMARIES), frozenset(shunned - _ABOUT_SUMMARIES)
