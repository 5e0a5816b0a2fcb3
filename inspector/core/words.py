"""Just enough language handling to match sentences by their words. The stop words and endings are English."""

import re
import unicodedata
from bisect import bisect_left
from collections.abc import Sequence
from itertools import groupby

from inspector.core.memory_cache import memoize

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
_OTHER_STOP_WORDS = frozenset(  # Spanish, Portuguese, French, Italian, German and Dutch
    re.findall(
        r"\S+",
        """con cómo cuál cuándo del dónde está las los mis para por que qué quién tengo una como meu minha onde qual
        quando tenho uma avec dans des est les mes mon quel quelle quand quoi suis une che della mia mio sono das dem
        der die ein eine einen habe ich ist mein meine meinen meiner sind und wann welche wer wie een het mijn waar
        wat""",
    )
)
_NEGATION = re.compile(
    r"\b(?:not|no|never|none|nor|neither|cannot|without|denied|refused|nicht|kein\w*|pas|non|não|nunca|sin|не|нет)\b"
    r"|n['’]t\b|[不没未]|ない|ません",
    re.IGNORECASE,
)
# Small words that can turn a statement around.
_TELLING_WORDS = frozenset(
    "above after before below if may might no nor not off only over under until whether without".split()  # noqa: SIM905
)
_ASKING = re.compile(
    r"¿|(?:please )?(?:what|where|which|who|why|how|tell me|remind me"
    r"|(?:when )?(?:is|are|do|does|did|can) (?:my|the|i|you))\b",
    re.IGNORECASE,
)
_SHORT_WORD = re.compile(r"[a-z\u00e0-\u024f\u0370-\u04ff]{1,2}")  # in Latin, Greek or Cyrillic letters
_CHINESE_JAPANESE = r"\u3040-\u30ff\u3400-\u9fff"
# Scripts that join words together, or attach particles to them: Hebrew, Arabic, the Dravidian scripts, Thai, Lao,
# Burmese, Khmer and Korean. Their digits and punctuation are left out.
_JOINING = (
    r"\u0591-\u05bd\u05d0-\u05ea\u0620-\u065f\u066e-\u06d3\u0b82-\u0be5\u0c00-\u0c63\u0c80-\u0ce3\u0d00-\u0d63"
    r"\u0e01-\u0e3a\u0e40-\u0e4e\u0e81-\u0ecd\u1000-\u103f\u1780-\u17d3\uac00-\ud7a3"
)
_MARKS = r"\u0300-\u036f\u0900-\u0963\u0981-\u09e3\u0a01-\u0a5e\u0a81-\u0ae3"  # vowel signs, which \w leaves out
_LETTER = rf"[^\W_{_CHINESE_JAPANESE}{_JOINING}]"
_WORD = re.compile(
    rf"[{_CHINESE_JAPANESE}]|[{_JOINING}]+|(?:(?<!{_LETTER})(?<!-)-(?=\d))?"  # -18 is not 18
    rf"(?:\d+(?:[.,:]\d+)+|(?:{_LETTER}+|[{_MARKS}])+)(?:(?<=[a-z])(?:\+\+|#)(?!\w))?"  # and C++ is not C#
)
_JOINING_LETTER = re.compile(f"[{_JOINING}]")
_THOUSANDS = re.compile(r"(?<=\d),(?=\d{3}(?!\d))")
_SENTENCE_END = re.compile(r"(?<=[.!?])(?<!\b[A-Z]\.)(?<!\b[DM]r\.)(?<!\bMs\.)(?<!\bMrs\.)\s+|(?<=[。！？؟])|\n+")
_VARYING = re.compile(
    r"(?:(?:\b[0-9a-fA-F-]{8,}\b|\d+|\b(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun|Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)"
    r"(?:[a-z]*day|uary|ruary|ch|il|e|y|ust|tember|ober|ember)?\b|\b[AaPp][Mm]\b)(?:st|nd|rd|th)?[\s,:./-]*)+"
)
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")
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


def folded(text: str) -> str:
    """Text in one letter case and one Unicode form, with plain minus signs and no thousands separators."""
    return _THOUSANDS.sub("", unicodedata.normalize("NFC", text.casefold()).replace("−", "-"))


def words(text: str) -> list[str]:
    return _WORD.findall(folded(text))


@memoize(8, len)
def stem(word: str) -> str:
    """Crude on purpose: `approved` and `approval` meet, and nothing has to be downloaded."""
    if not word.isalpha():
        return word
    root = re.sub(r"(?<=...)(?:ies|ied|ing|ed|es|(?<!s)s|y)$", "", word)
    return re.sub(r"(?<=..)(.)\1$|(?<=...)e$", r"\1", root)[:6]


def content_words(text: str) -> frozenset[str]:
    return frozenset(stem(word) for word in words(text) if word not in _STOP_WORDS)


@memoize(8, lambda text: 10 * len(text))
def key_words(text: str) -> frozenset[str]:
    """Also without the small words of other languages: those of one or two letters, and the commonest others."""
    kept = (word for word in words(text) if word not in _OTHER_STOP_WORDS and not _SHORT_WORD.fullmatch(word))
    return content_words(" ".join(kept)) or content_words(text)


def sentences(text: str) -> list[str]:
    return [sentence.strip() for sentence in _SENTENCE_END.split(text) if sentence.strip()]


def contains(text: str, phrase: str) -> bool:
    """Whether a phrase is in a text, whatever the case, spacing and punctuation.

    It must start and end where words do, except in scripts that do not put spaces around each word.
    """
    wanted = _only_words(phrase)
    if not wanted:
        return bool(phrase.strip()) and phrase in text
    start, end = ("" if _JOINING_LETTER.match(letter) else " " for letter in (wanted[0], wanted[-1]))
    return f"{start}{wanted}{end}" in f" {_only_words(text)} "


@memoize(8, lambda text: 2 * len(text))
def _only_words(text: str) -> str:
    return " ".join(words(text))


def differing_words(text: str, other: str) -> list[tuple[str, bool]]:
    """A text in pieces, each with whether it is a word that the other text lacks. Most small words do not count."""
    known, pieces, end = {stem(word) for word in words(other)}, [], 0
    for found in _WORD.finditer(text):
        word = folded(found[0])
        if stem(word) not in known and (word not in _STOP_WORDS or word in _TELLING_WORDS):
            pieces += [(text[end : found.start()], False), (found[0], True)]
            end = found.end()
    return [*pieces, (text[end:], False)]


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


def question_in(text: str) -> str:
    """The sentences that ask for something. Without a question mark, only English ones are recognized."""
    return " ".join(each for each in sentences(text) if is_question(each) or _ASKING.match(each))


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def shortened(text: str, limit: int) -> str:
    text = " ".join(text[: limit * 4].split())
    return text if len(text) <= limit else f"{text[: limit - 1].rstrip()}…"


def printable(text: str) -> str:
    """Without the control characters that a terminal would obey."""
    return _CONTROL.sub("\ufffd", text)


def name_numbers(numbers: Sequence[int], most: int = 6) -> str:
    """Messages by their numbers: `#1–#6, #9`. After `most` runs, the rest is only counted."""
    runs = [[n for _, n in run] for _, run in groupby(enumerate(numbers), lambda item: item[1] - item[0])]
    named = ", ".join(f"#{run[0]}" if len(run) == 1 else f"#{run[0]}–#{run[-1]}" for run in runs[:most])
    rest = sum(map(len, runs[most:]))
    return f"{named} and {rest:,} more" if rest else named


def shared_start(one: str, other: str) -> int:
    """How many first characters two texts have in common."""
    return bisect_left(range(1, min(len(one), len(other)) + 1), True, key=lambda size: one[:size] != other[:size])


def without_dates(text: str) -> str:
    """Two texts that differ only in dates, times, counters or ids come out equal."""
    return _VARYING.sub("#", text)


def file_name(title: str, ending: str) -> str:
    stem = "-".join(re.findall(rf"[\w{_MARKS}{_JOINING}]+", title.casefold()))[:60]
    return f"{stem or 'untitled'}.{ending}"
