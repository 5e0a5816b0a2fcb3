"""Looks for an exact text in a store and its call records: in every row, and in the bytes of their files."""

from dataclasses import dataclass
from pathlib import Path

from inspector.core.errors import InspectorError
from inspector.core.words import counted
from inspector.recording.recorded_source import RecordedSource
from inspector.recording.sources import NoCheckpoints
from inspector.stores.search import InBytes, Match, Needle, find, find_in_store_table, in_file_bytes
from inspector.stores.sql_store import SqlStore

_TOLD = {
    "yes": "The text is in the bytes of the files.",
    "maybe": "A part of the text is in the bytes of the files. The rest may be there too, split across pages.",
    "no": "The text is not in the bytes of the files.",
    None: "The files of a Postgres server cannot be scanned from here.",
}


@dataclass(frozen=True, slots=True)
class Found:
    """`in_bytes` is None if not all files could be scanned, and the others do not settle it."""

    matches: list[Match]
    in_bytes: InBytes | None

    @property
    def title(self) -> str:
        return f"Found in {counted(len(self.matches), 'row')}"

    @property
    def about_bytes(self) -> str:
        return _TOLD[self.in_bytes]


def find_everywhere(source: RecordedSource, text: str) -> Found:
    store, calls, needle = source.store, source.calls, Needle(text)
    if not isinstance(store, SqlStore | NoCheckpoints):
        raise InspectorError("find reads the stored rows, so it needs a SQLite or Postgres store, or a calls file.")
    matches: list[Match] = []
    files: list[Path | None] = []
    if isinstance(store, SqlStore):
        matches += find(store, needle, store.threads())
        matches += find_in_store_table(store, needle)
        files.append(store.db.path)
    if calls:
        matches += calls.find(needle, calls.stamps())
        files += calls.files
    in_bytes = in_file_bytes(dict.fromkeys(filter(None, files)), text)
    if None in files:
        return Found(matches, "yes" if in_bytes == "yes" else None)
    return Found(matches, "yes" if matches else in_bytes)
