"""Reads a file of JSON or JSON Lines one value at a time, so that a large export is never held whole."""

import codecs
import json
import re
from collections.abc import Iterator
from typing import IO, Any

from inspector.core.errors import InspectorError

_JSON_VALUE = re.compile(r"[^\s,]")


def first_character(file: IO[bytes]) -> bytes:
    file.seek(0)
    return file.read(4096).removeprefix(codecs.BOM_UTF8).lstrip()[:1]


def json_values(file: IO[bytes], name: str) -> Iterator[Any]:
    """The items of a list, or else each value in the file."""
    import ijson

    prefix = "item" if first_character(file) == b"[" else ""
    file.seek(0)
    file.seek(len(codecs.BOM_UTF8) if file.read(3) == codecs.BOM_UTF8 else 0)
    try:
        yield from ijson.items(file, prefix, multiple_values=True, use_float=True)
    except (ijson.JSONError, UnicodeError) as error:
        raise InspectorError(f"{name} is not valid JSON in UTF-8: {str(error).splitlines()[0]}") from None


def numbered_values(text: str) -> Iterator[tuple[int, Any]]:
    """Each value of a text, with the line on which it starts."""
    decoder = json.JSONDecoder(strict=False)
    start, end, line = 0, 0, 1
    while found := _JSON_VALUE.search(text, end):
        line += text.count("\n", start, found.start())
        start = found.start()
        try:
            value, end = decoder.raw_decode(text, start)
        except json.JSONDecodeError as error:
            raise InspectorError(
                f"line {error.lineno}, column {error.colno} is not valid JSON ({error.msg.lower()}). "
                "Look for a comment, a trailing comma, or a missing or curly quote"
            ) from None
        except RecursionError:
            raise InspectorError("it is nested too deeply") from None
        except ValueError:
            raise InspectorError(f"the JSON from line {line} on has too long a number") from None
        yield line, value
