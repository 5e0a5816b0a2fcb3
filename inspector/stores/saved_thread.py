"""One thread with its calls, as a small text file that can live in a repository.

After a line with the version, each line is one record. A message, or a long text, has a line of its own and is then
named by its number, so it is written once. `{"$messages": [[0, 3]]}` is the messages 0, 1 and 2.
"""

import json
from collections.abc import Callable, Iterable, Mapping
from dataclasses import MISSING, fields, is_dataclass, replace
from itertools import groupby
from pathlib import Path
from typing import Any

from inspector.core.errors import InspectorError
from inspector.core.thread import records
from inspector.core.thread.history import History
from inspector.stores.source import Progress, ThreadCount

VERSION = 1
_MARK = "inspector_thread"
_LONG_TEXT = 40
_KINDS: dict[str, Any] = {
    kind.__name__: kind
    for kind in (
        *(records.Message, records.ToolCall, records.Named, records.Unreadable, records.Summary, records.Checkpoint),
        *(records.Write, records.StoreItem, records.Usage, records.GraphRun, records.ProviderContext, records.Call),
    )
}
_PARTS = ("checkpoints", "writes", "calls", "tool_runs", "store_items")
# The texts in these fields name a record or a place. They hold nothing personal, and must not change.
_NAMES = frozenset(
    "id parent_id checkpoint_id task_id task_path tool_call_id time started created updated read_ids "  # noqa: SIM905
    "channel messages_key node next role source seen message_id".split()
)


def thread_text(history: History, replaced: Callable[[str], str]) -> str:
    """The same thread always gives the same text."""
    if history.damage:
        raise InspectorError(f"This thread cannot be saved whole: {history.damage}.")
    writer = _Writer(replaced)
    for part in _PARTS:
        for record in getattr(history, part):
            writer.lines.append({part: writer.encoded(_without_noise(record))})
    head = {
        _MARK: VERSION,
        "thread_id": replaced(history.thread_id),
        "has_pseudonyms": history.has_pseudonyms,
        "replaced_names": history.replaced_names,
        "shows_storage": history.shows_storage,
        "lines": len(writer.lines) + 1,
    }
    return "".join(f"{json.dumps(line, separators=(',', ':'), ensure_ascii=False)}\n" for line in [head, *writer.lines])


def _without_noise(record: Any) -> Any:
    """`seen` is large, and says nothing that `next` does not."""
    return replace(record, seen={}) if isinstance(record, records.Checkpoint) and record.next else record


class _Writer:
    def __init__(self, replaced: Callable[[str], str]) -> None:
        self.lines: list[Mapping[str, Any]] = []
        self._replaced = replaced
        self._numbers: dict[object, int] = {}

    def encoded(self, value: Any, *, is_name: bool = False) -> Any:
        if isinstance(value, records.Message) or (isinstance(value, str) and len(value) > _LONG_TEXT and not is_name):
            return {"$shared": self._number(value)}
        if isinstance(value, str):
            return value if is_name else self._replaced(value)
        if isinstance(value, list | tuple) and value and all(isinstance(each, records.Message) for each in value):
            runs = groupby(enumerate(map(self._number, value)), lambda pair: pair[1] - pair[0])
            spans = [[numbers[0][1], numbers[-1][1] + 1] for numbers in (list(run) for _, run in runs)]
            return {"$messages": spans} if isinstance(value, list) else {"$tuple": {"$messages": spans}}
        if isinstance(value, list):
            return [self.encoded(each, is_name=is_name) for each in value]
        if isinstance(value, tuple | frozenset):
            items = list(value) if isinstance(value, tuple) else sorted(value)
            return {f"${type(value).__name__}": self.encoded(items, is_name=is_name)}
        if isinstance(value, Mapping):
            if all(isinstance(key, str) and not key.startswith("$") for key in value):
                return {self._replaced(key): self.encoded(each, is_name=is_name) for key, each in value.items()}
            return {"$dict": self.encoded([[key, each] for key, each in value.items()])}
        if is_dataclass(value):
            return self._record(value)
        if isinstance(value, bytes):
            return {"$Unreadable": {"reason": "binary data, which was not saved"}}
        if type(value) is int and (digits := self._replaced(str(value))).isdecimal():
            return int(digits)
        return value

    def _record(self, record: Any) -> dict[str, Any]:
        found = {}
        for each in fields(record):
            value = getattr(record, each.name)
            if value != (each.default if each.default_factory is MISSING else each.default_factory()):
                found[each.name] = self.encoded(value, is_name=each.name in _NAMES)
        return {f"${type(record).__name__}": found}

    def _number(self, value: records.Message | str) -> int:
        if value not in self._numbers:
            self.lines.append({"shared": self._replaced(value) if isinstance(value, str) else self._record(value)})
            self._numbers[value] = len(self._numbers)
        return self._numbers[value]


def is_saved_thread(path: Path) -> bool:
    """Never give it a database: closing a handle on one would drop this process's locks."""
    with path.open("rb") as file:
        return f'{{"{_MARK}"'.encode() in file.read(40)


class SavedThreadFile:
    """The `HistorySource` of one such file."""

    def __init__(self, path: Path, label: str = "") -> None:
        self.label = label or str(path)
        try:
            self._history = _read(path.read_text("utf-8-sig").split("\n"))
        except (ValueError, LookupError, TypeError) as error:
            raise InspectorError(f"{self.label} is a saved thread that is damaged ({error}). Save it again.") from None

    def threads(self) -> list[ThreadCount]:
        return [ThreadCount(self._history.thread_id, len(self._history.checkpoints))]

    def history(self, thread_id: str, progress: Progress | None = None) -> History:
        return self._history if thread_id in ("", self._history.thread_id) else History(thread_id, ())

    def stamps(self) -> Mapping[str, object]:
        return {self._history.thread_id: None}


def _read(lines: Iterable[str]) -> History:
    shared: list[Any] = []
    parts: dict[str, list[Any]] = {"shared": shared, **{part: [] for part in _PARTS}}

    def decoded(found: dict[str, Any]) -> Any:
        kind = next(iter(found), "")
        if not kind.startswith("$"):
            return found
        value = found[kind]
        if kind == "$shared":
            return shared[value]
        if kind == "$messages":
            return [shared[number] for start, stop in value for number in range(start, stop)]
        plain = {"$tuple": tuple, "$frozenset": frozenset, "$dict": dict}
        return plain[kind](value) if kind in plain else _KINDS[kind[1:]](**value)

    head, *rest = filter(str.strip, lines)
    about = json.loads(head)
    if about.pop(_MARK) > VERSION:
        raise InspectorError("This thread was saved by a newer State Inspector. Update this one to open it.")
    if about.pop("lines") != len(rest) + 1:
        raise ValueError("it does not have the number of lines that it was saved with")
    for line in rest:
        [(part, record)] = json.loads(line, object_hook=decoded).items()
        parts[part].append(record)
    return History(**about | {part: tuple(parts[part]) for part in _PARTS})
