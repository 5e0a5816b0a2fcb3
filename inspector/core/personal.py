"""Pseudonyms for personal values. A value gets the same one everywhere, in the form of the original.

A pseudonym holds only a few digits of a digest. They can confirm a guess at the value, but cannot give it back.
"""

import json
import re
from collections.abc import Iterator, Mapping
from hashlib import sha256
from itertools import accumulate, count

from inspector.core.secrets import keys_in
from inspector.core.verdicts.pasting import without_escapes

_EMAIL = re.compile(r"(?<![\w.+-])[\w.+-]+@[\w-]+(?:\.[\w-]+)+")
_DIGIT_GROUPS = re.compile(r"(?<![\w-])(?<!\d\.)[2-6]\d{3,}(?:[ -]\d{2,})*(?![^\W_])")
_PHONE = re.compile(
    r"(?<![\w+-])(?:\+\d(?:[ ().-]{0,2}\d){7,14}|(?:1[ .-])?\(?\d{3}\)?[ .-]\d{3}[ .-]\d{4}|0\d{1,4}(?: \d{2,4}){2,4})"
    r"(?![\w-])"
)
_PSEUDONYM = re.compile(r"person-\d{5}@example\.com|secret-\d{5}|40000000*\d{6}|5550*\d{5}")
_CARD_DIGITS = range(13, 20)
_WORD_START = r"(?:(?<![A-Za-z])|(?<=\\[nrt]))"  # in JSON, a line's end is written with a letter
NAME, CREDENTIAL, EMAIL, CARD, PHONE = "name", "credential", "email address", "card number", "phone number"


class Pseudonyms:
    """Replaces values in texts. One that it has found once is replaced in each later text, however it stands there."""

    def __init__(self, names: Mapping[str, str] | None = None, *, keep_values: bool = False) -> None:
        self._names = {old: new for old, new in (names or {}).items() if old}
        self._keep_values = keep_values
        self._owners: dict[str, str] = {}  # by a pseudonym: the value that has it
        self.replaced: dict[str, tuple[str, str]] = {}  # by the original: its kind, and its pseudonym

    def __call__(self, text: str) -> str:
        for kind, value in () if self._keep_values else _personal_values(without_escapes(text)):
            if value not in self.replaced and not _PSEUDONYM.fullmatch(_plain(kind, value)):
                self.replaced[value] = (kind, self._pseudonym(kind, value))
        # The longest goes first, so that a whole name goes before a part of it.
        for value in sorted({*self.replaced, *self._names}, key=lambda each: (-len(each), each)):
            kind, new = (NAME, self._names[value]) if value in self._names else self.replaced[value]
            for old_form, new_form in zip(_forms(value), _forms(new), strict=True):
                if old_form in text:
                    text, times = _replace(text, old_form, new_form, whole_words=kind == NAME)
                    if times:
                        self.replaced[value] = (kind, new)
        return text

    def _pseudonym(self, kind: str, value: str) -> str:
        """Two values never share one."""
        plain = _plain(kind, value)
        candidates = (_made(kind, len(plain), short_digest(plain + "." * attempt)) for attempt in count())
        new = next(each for each in candidates if self._owners.setdefault(each, plain) == plain)
        if kind not in (CARD, PHONE):
            return new
        digits = iter(new)
        return re.sub(r"\d", lambda _: next(digits), value)


def short_digest(value: str) -> str:
    return f"{int.from_bytes(sha256(value.encode(errors='replace')).digest()[:2]):05}"


def _personal_values(text: str) -> Iterator[tuple[str, str]]:
    yield from ((CREDENTIAL, key) for key in keys_in(text))
    yield from ((EMAIL, address) for address in _EMAIL.findall(text))
    for groups in _DIGIT_GROUPS.findall(text):  # an expiry date or a security code may follow a card's number
        starts = accumulate(re.findall(r"[ -]?\d+", groups))
        yield from [(CARD, each) for each in starts if _is_card(_plain(CARD, each))][:1]
    yield from ((PHONE, number) for number in _PHONE.findall(text))


def _plain(kind: str, value: str) -> str:
    """The same however a value is written."""
    if kind in (CARD, PHONE):
        return re.sub(r"\D", "", value)
    return value.lower() if kind == EMAIL else value


def _made(kind: str, length: int, digest: str) -> str:
    if kind == CARD:  # it passes the same check as a real one, so a redacting middleware still finds it
        start = "4".ljust(length - 6, "0") + digest
        return next(start + last for last in "0123456789" if _is_card(start + last))
    if kind == PHONE:
        return "555".ljust(length - 5, "0") + digest
    return f"person-{digest}@example.com" if kind == EMAIL else f"secret-{digest}"


def _is_card(digits: str) -> bool:
    """By Luhn's check."""
    doubled = (sum(divmod(int(digit) * 2, 10)) for digit in digits[-2::-2])
    return len(digits) in _CARD_DIGITS and (sum(map(int, digits[::-2])) + sum(doubled)) % 10 == 0


def _forms(text: str) -> list[str]:
    """As it is, inside JSON, and inside JSON that is inside JSON."""
    in_json = json.dumps(text)[1:-1]
    return [text, in_json, json.dumps(in_json)[1:-1]]


def _replace(text: str, old: str, new: str, *, whole_words: bool) -> tuple[str, int]:
    pattern = f"{_WORD_START}{re.escape(old)}(?![A-Za-z])" if whole_words else re.escape(old)
    return re.subn(pattern, lambda _: new, text)
