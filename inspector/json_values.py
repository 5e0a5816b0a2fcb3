"""Reads a file of JSON or JSON Lines one value at a time, so that a large export is never held whole."""

import codecs
from collections.abc import Iterator
from typing import IO, Any

from inspector.core.errors import InspectorError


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
