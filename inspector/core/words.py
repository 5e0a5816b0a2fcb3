"""Just enough language handling to match sentences by their words. The stop words and endings are English."""

import re
from functools import lru_cache

_STOP_WORDS = frozenset(
    re.findall(
        r"\S+",
        """a about above after again all also am an and any are as at be because been before being below between both
        but by can could d did didn do does doesn doing don done down during each else ever few for from get got had
        has have having he her here hers him his how i if in into is isn it its just know let ll m many may me mention
        mentioned might mine more most much must my need no nor not now of off ok okay on once only or other our ours
        out over own please re remember remind s said same say shall she should so some still such t tell than thank
        thanks that the their them then there these they this those through to told too under until up us user ve very
        was wasn we were what when where whether which while who whom whose why will with without won would yes yet you
        your yours""",
    )
)
_NEGATION = re.compile(r"\b(?:not|no|never|none|nor|neither|cannot|without|denied|refused)\b|n['’]t\b", re.IGNORECASE)
_WORD = re.compile(
    r"[\u3040-\u30ff\u4e00-\u9fff]|(?:(?<![\w-])-(?=\d))?(?:\d+(?:[.,:]\d+)+|[^\W_\u3040-\u30ff\u4e00-\u9fff]+)"
    r"(?:(?<=[a-z])(?:\+\+|#)(?!\w))?"  # -18 is not 18, and C++ is not C#
)
_THOUSANDS = re.compile(r"(?<=\d),(?=\d{3}(?!\d))")
_SENTENCE_END = re.compile(r"(?<=[.!?])(?<!\b[A-Z]\.)(?<!\b[DM]r\.)(?<!\bMs\.)(?<!\bMrs\.)\s+|(?<=[。！？؟])|\n+")
_NUMBER = re.compile(r"\d+(?:,\d{3})*(?:\.\d+)?")
_NUMBER_WORDS = {
    word: str(value)
    for value, word in enumerate(
        re.findall(
            r"\S+",
            """zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen
            seventeen eighteen nineteen twenty""",
        )
    )
}


def words(text: str) -> list[str]:
    return _WORD.findall(_THOUSANDS.sub("", text.casefold()))


@lru_cache(maxsize=50_000)
def stem(word: str) -> str:
    """Crude on purpose: `approved` and `approval` meet, and nothing has to be downloaded."""
    if not word.isalpha():
        return word
    root = re.sub(r"(?<=...)(?:ies|ied|ing|ed|es|(?<!s)s|y)$", "", word)
    return re.sub(r"(?<=..)(.)\1$|(?<=...)e$", r"\1", root)[:6]


def content_words(text: str) -> frozenset[str]:
    return frozenset(stem(word) for word in words(text) if word not in _STOP_WORDS)


def sentences(text: str) -> list[str]:
    return [sentence.strip() for sentence in _SENTENCE_END.split(text) if sentence.strip()]


def contains(text: str, phrase: str) -> bool:
    """Whether a phrase stands in a text as whole words, whatever the case, spacing and punctuation."""
    wanted = words(phrase)
    return (
        f" {' '.join(wanted)} " in f" {' '.join(words(text))} " if wanted else bool(phrase.strip()) and phrase in text
    )


def numbers(text: str) -> list[str]:
    """The figures in a text, without thousands separators or trailing zeros."""
    found = (number.replace(",", "") for number in _NUMBER.findall(text))
    return [number.rstrip("0").rstrip(".") if "." in number else number for number in found]


def quantities(text: str) -> set[str]:
    """Figures, and small numbers written as words."""
    return {*numbers(text), *(_NUMBER_WORDS[word] for word in words(text) if word in _NUMBER_WORDS)}


def is_negated(text: str) -> bool:
    return bool(_NEGATION.search(text))


def is_question(sentence: str) -> bool:
    return sentence.endswith(("?", "？", "؟"))


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def shortened(text: str, limit: int) -> str:
    text = " ".join(text[: limit * 4].split())
    return text if len(text) <= limit else f"{text[: limit - 1].rstrip()}…"
