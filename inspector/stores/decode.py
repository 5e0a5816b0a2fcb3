"""Stored bytes to plain data. LangGraph's own serializer imports and calls what a row names; this only reads it."""

import json
import secrets
from collections.abc import Iterable
from dataclasses import replace
from itertools import takewhile
from typing import Any

import ormsgpack

from inspector.core.thread.messages import build_message, role_of
from inspector.core.thread.records import Message, Named, Unreadable

DELTA_SNAPSHOT = "DeltaChannel snapshot"
_OTHER_EXTENSIONS = {6: "numpy array", 7: DELTA_SNAPSHOT, 8: "TranscriptChannel pointer"}

_ARRAY_16 = 0xDC  # msgpack's header for a list of 16 to 65,535 items
_SHORTEST_RUN = 16
_NESTING = (list, dict, Named)
_DEEPEST = 100  # levels of nesting; comparing or showing a far deeper value would overflow the stack

Encoded = tuple[str | None, bytes]  # a type tag, which the oldest schema lacks, and the bytes


class Decoder:
    """Decodes each distinct object once. With `raw`, messages stay named data and keep every field."""

    def __init__(self, *, raw: bool = False) -> None:
        self._raw = raw
        self._seen: dict[bytes, Any] = {}
        self._messages: dict[object, Any] = {}
        self._depth = 0
        self._heights: dict[int, int] = {}  # by id() of an object, which `_seen` keeps alive

    def decode(self, tag: str | None, data: bytes) -> Any:
        if tag == "pickle" or (tag is None and data.startswith(b"\x80")):
            return Unreadable("pickled, so it is not opened")
        try:
            match tag:
                case "msgpack":
                    return self._shallow(self._unpack(data))
                case "json" | None:
                    return self._shallow(json.loads(data, object_hook=self._revive))
                case "null":
                    return None
                case "bytes" | "bytearray":
                    return data
        except (ValueError, TypeError, RecursionError):
            return Unreadable("damaged")
        return Unreadable(f"encrypted ({tag})" if "+" in str(tag) else f"stored in an unknown encoding ({tag})")

    def _shallow(self, value: Any) -> Any:
        return value if self._height(value) <= _DEEPEST else Unreadable("nested too deeply")

    def _height(self, value: Any) -> int:
        level, height, deepest = [value], 0, 0
        while level := [item for item in level if isinstance(item, _NESTING)]:
            outer, level, height = level, [], height + 1
            for item in outer:
                if id(item) in self._heights:
                    deepest = max(deepest, height + self._heights[id(item)])
                else:
                    level += (
                        item if isinstance(item, list) else item.values() if isinstance(item, dict) else [item.data]
                    )
        return max(height, deepest)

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
        if isinstance(value, Named):
            self._heights[id(value)] = self._height(value)
        self._first_seen(code, data, value)
        return value

    def _first_seen(self, code: int, data: bytes, value: Any) -> None:
        """For subclasses."""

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


class CheckpointDecoder(Decoder):
    """For one thread's rows in order. Each row of a long conversation repeats the bytes of the last row's messages,
    so that run is swapped for one marker before parsing, and only what is new is parsed.
    """

    def __init__(self) -> None:
        super().__init__()
        self._marker = Named("the run of known messages", None)
        self._seen[payload := secrets.token_bytes(16)] = self._marker
        self._marker_bytes = ormsgpack.packb(ormsgpack.Ext(0, payload))
        self._packed: dict[int, bytes] = {}  # by id() of a message, which `_seen` keeps alive
        self._run, self._run_bytes = list[Message](), bytearray()

    def decode(self, tag: str | None, data: bytes) -> Any:
        if tag == "msgpack" and (stored := self._decode_past_run(data)) is not None:
            return stored
        stored = super().decode(tag, data)
        if len(longest := max(_lists(stored), key=len, default=[])) >= _SHORTEST_RUN:
            self._run, self._run_bytes = [], bytearray()
            self._extend_run(longest)
        return stored

    def _decode_past_run(self, data: bytes) -> Any:
        """None unless the run opens one of the row's lists. Bytes that only look like it fail the last check."""
        start = data.find(self._run_bytes[:200]) if self._run else -1
        if start < 3 or data[start - 3] != _ARRAY_16 or not data.startswith(self._run_bytes, start):
            return None
        left = int.from_bytes(data[start - 2 : start]) - len(self._run)
        if left < 0:
            return None
        shortened = (
            data[: start - 2] + (left + 1).to_bytes(2) + self._marker_bytes + data[start + len(self._run_bytes) :]
        )
        stored = super().decode("msgpack", shortened)
        for items in _lists(stored):
            if len(items) == left + 1 and items[0] is self._marker:
                added, items[:1] = items[1:], self._run
                self._extend_run(added)
                return stored
        return None

    def _extend_run(self, items: list[Any]) -> None:
        for item in takewhile(lambda item: id(item) in self._packed, items):
            self._run.append(item)
            self._run_bytes += self._packed[id(item)]

    def _first_seen(self, code: int, data: bytes, value: Any) -> None:
        if isinstance(value, Message):
            self._packed[id(value)] = ormsgpack.packb(ormsgpack.Ext(code, data))


def _lists(stored: Any) -> list[list[Any]]:
    values = stored.get("channel_values") if isinstance(stored, dict) else None
    return [value for value in values.values() if isinstance(value, list)] if isinstance(values, dict) else []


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


def masked(text: str, secrets: Iterable[str]) -> str:
    """With as many stars as a store's reader puts, so that a sent message still equals the stored one."""
    for form in (form for secret in secrets for form in stored_forms(secret)):
        text = text.replace(form.decode(), "*" * len(form))
    return text


def masked_message(message: Message, secrets: Iterable[str]) -> Message:
    if not secrets:
        return message
    calls = tuple(replace(each, arguments=masked(each.arguments, secrets)) for each in message.tool_calls)
    text, blocks, name = (masked(each, secrets) for each in (message.text, message.blocks, message.name))
    return replace(message, text=text, blocks=blocks, name=name, tool_calls=calls)
