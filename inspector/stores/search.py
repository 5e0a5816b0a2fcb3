"""Every row of a store that holds a text, and whether the file's bytes do."""

import json
import re
import subprocess
import sys
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, cast

from inspector.core.errors import InspectorError
from inspector.core.thread.records import Named, Unreadable
from inspector.stores.decode import Decoder, Encoded, stored_forms
from inspector.stores.source import ThreadCount
from inspector.stores.sql_store import SqlStore, batches
from inspector.stores.sqlite import read_again_if_changed
from inspector.stores.tables import Row, WriteRow

InBytes = Literal["yes", "maybe", "no"]
_MESSAGE_BOOKKEEPING = ("id", "type", "role", "tool_call_id")
_METADATA_BOOKKEEPING = ("source", "parents")


@dataclass(frozen=True, slots=True)
class Match:
    """One row that holds the text."""

    thread_id: str
    checkpoint_id: str | None
    where: str  # checkpoint, write, metadata, store item or call record
    channels: tuple[str, ...] = ()


class Needle:
    """Tests the bytes first, then the decoded values, so that `42` does not match a version number."""

    def __init__(self, *texts: str, whole_words: bool = False, any_case: bool = False) -> None:
        """Matches any of the texts."""
        if not texts or not all(text.strip() for text in texts):
            raise InspectorError("There is no text to look for.")
        if any_case:  # JSON can write a letter by its number, which is another one in each case
            texts = tuple({each for text in texts for each in (text, text.lower(), text.upper(), text.title())})
        self._any_case = any_case
        self._forms = list({self._folded(form) for text in texts for form in stored_forms(text)})
        # Tool arguments and model replies are often JSON inside a string.
        escaped = "|".join(re.escape(form.decode()) for form in self._forms)
        # ASCII edges only: in scripts without spaces, every match stands between letters.
        pattern = rf"(?<![A-Za-z0-9])(?:{escaped})(?![A-Za-z0-9])" if whole_words else escaped
        self._pattern = re.compile(pattern, re.IGNORECASE if any_case else 0)
        self._decoder = Decoder(raw=True)
        self._answers: dict[int, tuple[Named, bool]] = {}

    def decoded(self, encoded: Encoded) -> Any:
        """The decoded value when its bytes hold the text, else None."""
        data = self._folded(encoded[1])
        return self._decoder.decode(*encoded) if any(form in data for form in self._forms) else None

    def _folded(self, data: bytes) -> bytes:
        return data.decode(errors="ignore").lower().encode() if self._any_case else data

    def within(self, value: Any) -> bool:
        match value:
            case str():
                return bool(self._pattern.search(value))
            case Named():
                if id(value) not in self._answers:
                    self._answers[id(value)] = (value, self.within(value.data))
                return self._answers[id(value)][1]
            case dict():
                return any(map(self.within, _own_parts(value)))
            case list():
                return any(map(self.within, value))
        return isinstance(value, Unreadable | bytes)  # its bytes matched, and there is no more to learn

    def in_json(self, text: str) -> bool:
        return self.within(self.decoded(("json", text.encode())))


def _own_parts(value: dict[Any, Any]) -> list[Any]:
    """Keys and values, without the words that every message and every checkpoint's metadata has."""
    if "additional_kwargs" in value or ("role" in value and value.keys() & {"content", "text"}):
        return [item for key, item in value.items() if key not in _MESSAGE_BOOKKEEPING]
    if "source" in value and "step" in value:
        return [item for key, item in value.items() if key not in _METADATA_BOOKKEEPING]
    return [*value, *value.values()]


def find(store: SqlStore, needle: Needle, threads: Sequence[ThreadCount]) -> Iterator[Match]:
    for batch in batches(threads):
        yield from _find_in_batch(store, needle, [each.thread_id for each in batch])


@read_again_if_changed
def _find_in_batch(store: SqlStore, needle: Needle, thread_ids: Sequence[str]) -> list[Match]:
    tables, first = store.tables, thread_ids[0]
    parts = tables.batch(thread_ids) if thread_ids[1:] else [(first, tables.rows(first), tables.writes(first))]
    return [match for part in parts for match in _find_in_thread(needle, *part)]


def _find_in_thread(needle: Needle, thread_id: str, rows: Iterable[Row], writes: Iterable[WriteRow]) -> list[Match]:
    matches = []
    for row in rows:
        stored = needle.decoded(row.checkpoint)
        inline = stored.get("channel_values") if isinstance(stored, dict) else {"(unreadable)": stored}
        values = {name: needle.decoded(blob) for name, blob in row.blobs.items()}
        values = {**inline, **values} if isinstance(inline, dict) else values
        if channels := tuple(str(name) for name, value in values.items() if needle.within(value)):
            matches.append(Match(thread_id, row.id, "checkpoint", channels))
        if needle.within(needle.decoded((None, row.metadata))):
            matches.append(Match(thread_id, row.id, "metadata"))
    for write in writes:
        if needle.within(needle.decoded(write.value)):
            matches.append(Match(thread_id, write.checkpoint_id, "write", (write.channel,)))
    return matches


def find_in_store_table(store: SqlStore, needle: Needle) -> Iterator[Match]:
    """LangGraph's Store belongs to no thread. An item is named by its namespace and its key."""
    if not {"prefix", "key", "value"} <= store.db.columns("store"):
        return
    for prefix, key, value in store.db.query("SELECT prefix, key, CAST(value AS text) FROM store"):
        if needle.within([str(prefix), str(key)]) or needle.in_json(str(value)):
            yield Match("", None, "store item", (f"{prefix}/{key}",))


def in_file_bytes(paths: Iterable[Path], *texts: str) -> InBytes:
    """Whether the files or their WALs hold any of the texts, deleted rows included.

    In a process of its own: closing any handle on a file drops all of this process's SQLite locks on it.
    """
    files = [f"{path}{suffix}" for path in paths for suffix in ("-wal", "")]  # in the order in which a page moves
    request = json.dumps({"files": files, "forms": [form.hex() for text in texts for form in stored_forms(text)]})
    command = [sys.executable, "-I", str(Path(__file__).with_name("scan.py"))]
    scan = subprocess.run(command, input=request, capture_output=True, text=True, check=False)
    if scan.returncode:
        raise InspectorError("The bytes of the files could not be read. Check their permissions.")
    return cast(InBytes, scan.stdout.strip())
