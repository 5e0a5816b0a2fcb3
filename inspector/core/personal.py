"""Stand-ins for personal values. The same value always gets the same one, in the form of the original.

A stand-in holds only 16 bits of a digest. That can confirm a guess at the value, but cannot give the value back.
"""

import re
from collections.abc import Mapping
from hashlib import sha256

from inspector.core.secrets import keys_in

_EMAIL = re.compile(r"(?<![\w.+\\-])[\w.+-]+@[\w-]+(?:\.[\w-]+)+|(?<=\\[nt])[\w.+-]+@[\w-]+(?:\.[\w-]+)+")
_CARD = re.compile(r"(?<![\w.-])[2-6](?:[ -]?\d){12,18}(?![\w-])")
_PHONE = re.compile(
    r"(?<![\w+-])(?:\+\d(?:[ ().-]{0,2}\d){7,14}|\(?\d{3}\)?[ .-]\d{3}[ .-]\d{4}|0\d{1,4}(?: \d{2,4}){2,4})(?![\w-])"
)
_IS_STAND_IN = re.compile(r"person-\d{5}@example\.com|secret-\d{5}")
_CARD_START, _PHONE_START = "4000000", "555"


class StandIns:
    """Replaces values in texts, and remembers which."""

    def __init__(self, names: Mapping[str, str] | None = None, *, keep_values: bool = False) -> None:
        self._names = {old: new for old, new in (names or {}).items() if old}
        self._keep_values = keep_values
        self.replaced: dict[str, dict[str, str]] = {}  # by kind: each original, and its stand-in

    def __call__(self, text: str) -> str:
        if not self._keep_values:
            for key in keys_in(text):
                text = text.replace(key, self._noted("credential", key, f"secret-{_digits_for(key)}"))
            text = _EMAIL.sub(lambda found: self._email(found[0]), text)
            text = _CARD.sub(lambda found: self._card(found[0]), text)
            text = _PHONE.sub(lambda found: self._phone(found[0]), text)
        if self._names:  # first the longest, so that a whole name goes before a part of it
            names = "|".join(map(re.escape, sorted(self._names, key=len, reverse=True)))
            text = re.sub(names, lambda found: self._noted("name", found[0], self._names[found[0]]), text)
        return text

    def _email(self, address: str) -> str:
        return self._noted("email address", address, f"person-{_digits_for(address.lower())}@example.com")

    def _card(self, number: str) -> str:
        """The stand-in passes the same check as the number, so that a redacting middleware still finds it."""
        digits = re.sub(r"\D", "", number)
        if digits.startswith(_CARD_START) or not _passes_luhn(digits):
            return number
        start = _CARD_START.ljust(len(digits) - 6, "0") + _digits_for(digits)
        new = next(start + last for last in "0123456789" if _passes_luhn(start + last))
        return self._noted("card number", number, _in_form_of(number, new))

    def _phone(self, number: str) -> str:
        digits = re.sub(r"\D", "", number)
        if digits.startswith(_PHONE_START) and digits[3:-5].strip("0") == "":
            return number
        new = _PHONE_START.ljust(len(digits) - 5, "0") + _digits_for(digits)
        return self._noted("phone number", number, _in_form_of(number, new))

    def _noted(self, kind: str, original: str, stand_in: str) -> str:
        if _IS_STAND_IN.fullmatch(original):
            return original
        self.replaced.setdefault(kind, {})[original] = stand_in
        return stand_in


def _digits_for(value: str) -> str:
    return f"{int.from_bytes(sha256(value.encode(errors='replace')).digest()[:2]):05}"


def _in_form_of(number: str, digits: str) -> str:
    left = iter(digits)
    return re.sub(r"\d", lambda _: next(left), number)


def _passes_luhn(digits: str) -> bool:
    doubled = (sum(divmod(int(digit) * 2, 10)) for digit in digits[-2::-2])
    return (sum(map(int, digits[::-2])) + sum(doubled)) % 10 == 0
