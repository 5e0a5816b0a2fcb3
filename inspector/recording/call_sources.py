"""Where model calls come from: a Recorder's file of any format, a trace export, or several of them."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import Protocol

from inspector.core.errors import InspectorError
from inspector.core.thread.history import History
from inspector.core.thread.records import Call
from inspector.paths import user_path
from inspector.recording.call_rows import Recorded, fullest
from inspector.recording.call_tables import CallTables
from inspector.recording.calls_file import beside, holds_lines, is_database
from inspector.recording.line_sources import LinesInFile
from inspector.recording.traces import NO_LAST_PAGE, TraceExport
from inspector.stores.search import Match, Needle
from inspector.stores.sqlite import ReadOnlySql, open_read_only

_SAME_MOMENT = 1  # seconds between the times at which two tools note the start of one call


class CallSource(Protocol):
    """It only reads."""

    @property
    def label(self) -> str:
        """A name that is safe to show."""

    @property
    def files(self) -> Sequence[Path | None]:
        """None stands for a place that is not a file."""

    def stamps(self) -> Mapping[str, object]:
        """For each thread, a value that changes when its calls do."""

    def stamp(self, thread_id: str) -> object:
        """The same for one thread."""

    def find(self, needle: Needle, thread_ids: Iterable[str]) -> Iterator[Match]: ...

    def read(self, thread_id: str, known: Sequence[Call] = (), stored: History | None = None) -> Recorded:
        """It may reuse the finished calls in `known` and the messages of `stored`. It masks the keys of `stored`."""


class SeveralSources:
    """A call that is in more than one of them counts once."""

    def __init__(self, sources: Sequence[CallSource]) -> None:
        self.sources = sorted(sources, key=lambda source: isinstance(source, TraceExport))  # a Recorder saw more
        self.label = " and ".join(dict.fromkeys(source.label for source in sources))
        self.files = [file for source in sources for file in source.files]

    def stamps(self) -> dict[str, object]:
        parts = [source.stamps() for source in self.sources]
        return {thread_id: [part.get(thread_id) for part in parts] for stamps in parts for thread_id in stamps}

    def stamp(self, thread_id: str) -> object:
        return [source.stamp(thread_id) for source in self.sources]

    def find(self, needle: Needle, thread_ids: Iterable[str]) -> Iterator[Match]:
        wanted = list(thread_ids)
        for source in self.sources:
            yield from source.find(needle, wanted)

    def read(self, thread_id: str, known: Sequence[Call] = (), stored: History | None = None) -> Recorded:
        calls: list[Call] = []
        damaged, gaps = 0, set()
        for source in self.sources:
            part = source.read(thread_id, known, stored)
            is_trace = isinstance(source, TraceExport)
            calls += [call for call in part.calls if not (is_trace and any(_is_same(call, each) for each in calls))]
            calls += part.tool_runs
            damaged += part.damaged
            gaps.add(part.gap)
        if any(isinstance(source, TraceExport) and source.has_last_page for source in self.sources):
            gaps.discard(NO_LAST_PAGE)
        return replace(fullest(calls, damaged), gap=max(gaps, default=""))


def _is_same(traced: Call, other: Call) -> bool:
    """Langfuse gives a call an id of its own."""
    if not (traced.node == other.node and traced.started and other.started):
        return False
    gap = datetime.fromisoformat(traced.started) - datetime.fromisoformat(other.started)
    texts = [[message.text for message in (*call.input[-1:], call.output) if message] for call in (traced, other)]
    return abs(gap.total_seconds()) < _SAME_MOMENT and texts[0] == texts[1] and traced.namespace == other.namespace


def joined(sources: Sequence[CallSource]) -> CallSource | None:
    """A file that is named twice is read once."""
    distinct = list({_identity(source): source for source in sources}.values())
    return SeveralSources(distinct) if len(distinct) > 1 else next(iter(distinct), None)


def _identity(source: CallSource) -> object:
    return source.files[0].resolve() if source.files[0] else id(source)


def local_file(location: str) -> Path | None:
    """None for a URL."""
    return None if "://" in location or "password=" in location else user_path(location.strip().strip("\"'"))


def open_calls(location: str, label: str = "") -> list[CallSource]:
    """All the calls that were recorded to a path, or that a trace export has."""
    path = local_file(location)
    if path and (found := calls_outside_tables(path, label)):
        return found
    db = open_read_only(location, label)
    return calls_in(db) or [CallTables(db)]  # which says that it holds none


def calls_outside_tables(path: Path, label: str = "") -> list[CallSource]:
    """Empty if the path is a database, or nothing that we can read."""
    if path.is_file() and is_database(path):
        return []
    sources, label = _lines_beside(path, label), label or str(path)
    try:
        if not path.is_file():
            return sources
        if holds_lines(path):
            return [LinesInFile(path, label), *sources]
        if Path(label).suffix.lower() in (".json", ".jsonl", ".ndjson") and not sources:
            return [TraceExport(path.read_bytes(), label, path)]
    except OSError as error:
        raise InspectorError(f"{label} cannot be read: {error.strerror}.") from None
    lines = LinesInFile(path, label)  # its first line may be damaged
    return [lines, *sources] if lines.has_any_line() else sources


def calls_in(db: ReadOnlySql) -> list[CallSource]:
    """The calls in a database's own tables, and those that a Recorder wrote beside its file."""
    sources: list[CallSource] = [CallTables(db, db.version)] if db.columns("inspector_format") else []
    return sources + _lines_beside(db.path, db.label) if db.path else sources


def _lines_beside(path: Path, label: str) -> list[CallSource]:
    return [LinesInFile(beside(path), label or str(path))] if beside(path).is_file() else []
