"""Stored bytes to plain data. LangGraph's own serializer imports and calls what a row names; this only reads it."""

import json
from typing import Any

import ormsgpack

from inspector.core.messages import build_message, role_of
from inspector.core.records import Named, Unreadable

DELTA_SNAPSHOT = "DeltaChannel snapshot"
_OTHER_EXTENSIONS = {6: "numpy array", 7: DELTA_SNAPSHOT, 8: "TranscriptChannel pointer"}

Encoded = tuple[str | None, bytes]  # a type tag, which the oldest schema lacks, and the bytes


class Decoder:
    """Decodes each distinct object once. With `raw`, messages stay named data and keep every field."""

    def __init__(self, *, raw: bool = False) -> None:
        self._raw = raw
        self._seen: dict[bytes, Any] = {}
        self._messages: dict[object, Any] = {}
        self._depth = 0

    def decode(self, tag: str | None, data: bytes) -> Any:
        if tag == "pickle" or (tag is None and data.startswith(b"\x80")):
            return Unreadable("pickled, so it is not opened")
        try:
            match tag:
                case "msgpack":
                    return self._unpack(data)
                case "json" | None:
                    return json.loads(data, object_hook=self._revive)
                case "null":
                    return None
                case "bytes" | "bytearray":
                    return data
        except (ValueError, TypeError, RecursionError):
            return Unreadable("damaged")
        return Unreadable(f"encrypted ({tag})" if "+" in str(tag) else f"stored in an unknown encoding ({tag})")

    def _unpack(self, data: bytes) -> Any:
        return ormsgpack.unpackb(data, ext_hook=self._extension, option=ormsgpack.OPT_NON_STR_KEYS)

    def _extension(self, code: int, data: bytes) -> Any:
        try:
            return self._seen[data]
        except KeyError:
            pass
        if self._depth > 30:  # each level costs native stack, which Python's own limit does not guard
            return Unreadable("nested too deeply")
        self._depth += 1
        try:
            value = self._object(code, self._unpack(data))
        except (ValueError, TypeError):
            value = Unreadable("damaged")
        finally:
            self._depth -= 1
        self._seen[data] = value
        return value

    def _object(self, code: int, payload: Any) -> Any:
        if code in _OTHER_EXTENSIONS:
            return Named(_OTHER_EXTENSIONS[code], payload)
        module, name, data, *_ = payload
        return self._instance(str(module), str(name), data)

    def _revive(self, value: dict[str, Any]) -> Any:
        if value.get("lc") == 2 and value.get("type") == "undefined":  # LangGraph.js
            return None
        path = value.get("id")
        if "lc" not in value or value.get("type") != "constructor" or not isinstance(path, list) or not path:
            return value
        return self._instance(".".join(map(str, path[:-1])), str(path[-1]), value.get("kwargs") or value.get("args"))

    def _instance(self, module: str, name: str, data: Any) -> Any:
        if not self._raw and isinstance(data, dict):
            # A subclass of a message keeps its parent's type tag; LangGraph.js stores only the class name.
            role = role_of(name) if "Message" in name and module.startswith("langchain") else None
            if "content" in data and "additional_kwargs" in data:
                role = role or role_of(data.get("type")) or role_of(data.get("role"))
            if role:
                message = build_message(role, data)
                return self._messages.setdefault(message, message)
        return Named(f"{module}.{name}", data)


def channel_sizes(tag: str | None, data: bytes) -> dict[str, int]:
    """How many of a checkpoint row's bytes each channel takes."""
    try:
        if tag == "msgpack":
            options = ormsgpack.OPT_NON_STR_KEYS
            values = ormsgpack.unpackb(data, ext_hook=ormsgpack.Ext, option=options)["channel_values"]
            return {name: len(ormsgpack.packb(value, option=options)) for name, value in values.items()}
        values = json.loads(data)["channel_values"]
        return {name: len(json.dumps(value, ensure_ascii=False).encode()) for name, value in values.items()}
    except (ValueError, TypeError, KeyError, AttributeError, RecursionError):
        return {}


def stored_forms(text: str) -> list[bytes]:
    """The bytes that a text can take in a row: as it is, escaped as JSON, or as JSON inside JSON."""
    forms = {text}
    for _ in range(2):
        forms |= {json.dumps(form, ensure_ascii=ascii_only)[1:-1] for form in forms for ascii_only in (True, False)}
    return [form.encode(errors="replace") for form in sorted(forms)]
