"""Tells a value, such as an order number, from a phrase, and finds a value in a text."""

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator

from inspector.core.memory_cache import memoize
from inspector.core.thread.records import Message
from inspector.core.verdicts.pasting import without_escapes

_VALUE = re.compile(
    r"""[\w.+-]+@[\w-]+(?:\.[\w-]+)+             # an email address
    | [a-z][a-z0-9+.-]*://\S+                    # a URL
    | (?:[~.]{0,2}/|[A-Za-z]:\\)[\w.-][\w./\\-]+  # a path from a known start
    | (?:[\w.-]+/)*[\w-]{2,}\.[a-z][a-z0-9]{1,4}  # a file's name, or a path to it
    | \d{4,}                                     # a long number
    | \d+(?:[-/]\d+){2,} | \+?\d{3,}(?:-\d+)+ | \+\d{7,} | \d+(?:\.\d+){2,}  # a date, a phone number, a version
    | (?!\d+-?[a-z]+\Z)(?=.*\d)(?=.*[A-Za-z])\#?\w[\w:./-]{2,}\w  # letters with digits, but not 10am or 3-day
    | [A-Za-z]+(?:_[A-Za-z]+)+ | [A-Z]{2,}(?:-[A-Z]{2,})+  # a code with no digit
    """,
    re.VERBOSE | re.ASCII,
)
_SHORTEST_NEED = 5  # characters
_PIECE = re.compile(r"""[^\s"'`()\[\]{}<>,;|*]+""")
_ID_KEY = re.compile(
    r"(?:^|_|(?<=[a-z])(?=[A-Z]))(?i:id|code|ref|reference|number|no|pnr|sku|key|token|slug|handle|username)s?$"
)
_CODE = re.compile(r"[A-Z]{5,}|[A-Za-z]+(?:[_-][A-Za-z]+)+|[a-z]+(?:[A-Z]+[a-z]*){2,}")
_NO_WORD = re.compile(r"(?=[A-Z]{5,}\Z).*(?:[^AEIOUY]{5}|Q[^U]|[JVXZ][^AEIOUYTCP]|[^AEIOUYNRTD][JXZQ])")
_WORDS_JOINED = re.compile(r"[a-z]+(?:_[a-z]+)+|[A-Z]+(?:_[A-Z]+)+")
_ATTRIBUTE = re.compile(
    r"[\w-]+\.(?!(?:py|[jt]sx?|md|txt|jsonl?|ya?ml|toml|cfg|ini|csv|pdf|html|css|sh|sql|log|xml|go|rs|java|c|h|cpp|png"
    r"|jpg|zip|docx|xlsx|com|org|net|io)\Z)[a-z][a-z0-9]*"
)
_RUN = re.compile("[A-Za-z]+|[0-9]+")
_ALNUM = "[A-Za-z0-9]"
_NOT_ALNUM = re.compile(r"[\W_]+")
_DATE_OR_AMOUNT = re.compile(
    r"\d{4}|\d+00|\d{1,4}(?:[-/.]\d{1,4}){1,2}(?:T.+)?|\d\d?-?[A-Za-z]{3}-?\d{2,4}|[A-Z]{3}\d+00"
)


def is_value(text: str) -> bool:
    """Whether a fact is an identifier. Anything else is a phrase: words that someone said."""
    return bool(_VALUE.fullmatch(text))


def may_be_reworded(value: str, text: str) -> bool:
    """Whether a text that lacks a value may have it in another form. A date or a sum has other forms."""
    letters, written = _NOT_ALNUM.sub("", value.lower()), _NOT_ALNUM.sub("", text.lower())
    digits = max(re.findall(r"\d{3,}", value), key=len, default=letters)
    return digits in written or bool(_DATE_OR_AMOUNT.fullmatch(value))


def find_value(value: str, text: str, *, any_case: bool = False) -> str:
    """The value as the text writes it, or empty. A longer identifier that contains it is another value."""
    return _find_exactly((value, text, any_case)) if _may_hold(value, text, any_case) else ""


@memoize(8, lambda search: len(search[1]))
def _find_exactly(search: tuple[str, str, bool]) -> str:
    """Every call of a thread has the same messages, so most searches repeat."""
    value, text, any_case = search
    if value.isdecimal():  # it may be the number of an identifier, or have separators
        digits = rf"(?:{value}|{int(value):,})" if value[0] != "0" and len(value) < 19 else value
        pattern = rf"(?<!{_ALNUM})(?<!\d[.,-]){digits}(?!{_ALNUM}|[.,-]\d*[1-9])"
    else:
        # A date can go on with a time: 2026-05-20T09:00.
        pattern = rf"(?<!{_ALNUM})(?<!{_ALNUM}[._+-]){re.escape(value)}(?:(?=T\d\d:)|(?!{_ALNUM}|[._-]{_ALNUM}))"
    flags = re.IGNORECASE if any_case else 0
    for form in _forms(text):
        if found := re.search(pattern, form, flags):
            return value if value.isdecimal() else found[0]
    return ""


def _may_hold(value: str, text: str, any_case: bool) -> bool:
    """A quick test, before the exact one."""
    forms = _forms(text) if "\\" in text or "&" in text else (text,)
    if value.isdecimal():
        return any(value[-3:] in form for form in forms)
    return any(value.lower() in form.lower() if any_case else value in form for form in forms)


@memoize(64, lambda text: 3 * len(text))
def _forms(text: str) -> tuple[str, ...]:
    """As it is written, and without its escapes."""
    return tuple(dict.fromkeys((text, text.replace("\\\\", "\\"), without_escapes(text))))


class ValueIndex:
    """Finds the messages that hold a value, without a search of each one."""

    def __init__(self, messages: Iterable[Message]) -> None:
        self._messages = list(messages)
        self._places: defaultdict[str, list[int]] = defaultdict(list)  # by a run of letters or of digits
        for place, message in enumerate(self._messages):
            for run in set(_RUN.findall("\n".join(_forms(message.shown)))):
                self._places[run].append(place)

    def holding(self, value: str) -> Iterator[Message]:
        """In their order."""
        places = min((self._places.get(run, []) for run in _RUN.findall(value)), key=len, default=[])
        if value.isdecimal():  # it may be written with separators
            places = sorted({*places, *self._places.get(value[-3:], ())})
        return (self._messages[place] for place in places if find_value(value, self._messages[place].shown))


@memoize(4, len)
def values_in_arguments(arguments: str) -> list[str]:
    """The identifiers in a tool call's arguments, also inside a longer one, such as a shell command."""
    try:
        given = json.loads(arguments)
    except (ValueError, RecursionError):
        given = arguments
    return list(dict.fromkeys(value for value in _values_of(given, "") if len(value) >= _SHORTEST_NEED))


def values_in_text(text: str) -> Iterator[str]:
    for piece in _PIECE.findall(text):
        candidates = [piece] if "://" in piece else piece.split("=")
        for candidate in (each.rstrip(".:!?") for each in candidates):
            # `one_way` and `self.value` are words, as an option or a line of code writes them.
            is_words = _WORDS_JOINED.fullmatch(candidate) or _ATTRIBUTE.fullmatch(candidate)
            if len(candidate) >= _SHORTEST_NEED and not is_words and (is_value(candidate) or _NO_WORD.match(candidate)):
                yield candidate


def _values_of(given: object, key: str) -> Iterator[str]:
    if isinstance(given, dict):
        for name, value in given.items():
            yield from _values_of(value, name)
    elif isinstance(given, list):
        for value in given:
            yield from _values_of(value, key)
    elif isinstance(given, str) and _ID_KEY.search(key) and _CODE.fullmatch(given):
        yield given  # letters alone could be a word, but the argument's name says that they are a code
    elif isinstance(given, str | int) and not isinstance(given, bool):
        yield from values_in_text(str(given))
