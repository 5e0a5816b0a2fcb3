"""Tells a value, such as an order number, from a phrase, and finds a value in a text."""

import re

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
_ALNUM = "[A-Za-z0-9]"


def is_value(text: str) -> bool:
    """Whether a fact is an identifier. Anything else is a phrase: words that someone said."""
    return bool(_VALUE.fullmatch(text))


def find_value(value: str, text: str, *, any_case: bool = False) -> str:
    """The value as the text writes it, or empty. A longer identifier that contains it is another value."""
    if value.isdecimal():  # it may be the number of an identifier, or have separators
        digits = rf"(?:{value}|{int(value):,})" if value[0] != "0" and len(value) < 19 else value
        pattern = rf"(?<!{_ALNUM})(?<!\d[.,-]){digits}(?!{_ALNUM}|[.,-]\d*[1-9])"
    else:
        # A date can go on with a time: 2026-05-20T09:00.
        pattern = rf"(?<!{_ALNUM})(?<!{_ALNUM}[._+-]){re.escape(value)}(?:(?=T\d\d:)|(?!{_ALNUM}|[._-]{_ALNUM}))"
    flags = re.IGNORECASE if any_case else 0
    for form in (text, text.replace("\\\\", "\\"), without_escapes(text)):
        if found := re.search(pattern, form, flags):
            return value if value.isdecimal() else found[0]
    return ""
