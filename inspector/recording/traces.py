"""Model calls from a LangSmith or a Langfuse export, in place of a Recorder's file."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from inspector.core.errors import InspectorError
from inspector.core.thread.history import History
from inspector.core.thread.records import Call, Message
from inspector.core.words import counted
from inspector.json_values import numbered_values
from inspector.recording.call_rows import Recorded
from inspector.recording.trace_formats import TracedCall, has_next_page, masked_call, traced_calls
from inspector.stores.search import Match, Needle

NO_LAST_PAGE = "the export stops before its last page"


class TraceExport:
    """An export, read once. It is a `CallSource`."""

    def __init__(self, data: bytes, label: str, path: Path | None = None) -> None:
        self.label = label
        self.files = [path]
        self._threads: dict[str, list[TracedCall]] = {}
        shared: dict[Message, Message] = {}
        values, bad_lines = _values_in(data, label)
        try:
            pages = set(map(has_next_page, values))
            found = traced_calls(values)
        except (AttributeError, IndexError, KeyError, TypeError, ValueError, RecursionError) as error:
            raise InspectorError(
                f"{label} looks like a trace export, but a part of it is not as expected ({error!r})."
            ) from None
        self.has_last_page = False in pages
        self._gap = NO_LAST_PAGE if True in pages and not self.has_last_page else ""
        if bad_lines:
            more = f" and {counted(len(bad_lines) - 1, 'other')}" if bad_lines[1:] else ""
            self._gap = f"line {bad_lines[0]:,}{more} of {label} cannot be read"
        for each in sorted(found, key=lambda each: each.call.started):
            call = replace(each.call, input=tuple(shared.setdefault(message, message) for message in each.call.input))
            self._threads.setdefault(each.thread_id, []).append(replace(each, call=call))
        if all(each.call.provider.is_hidden for each in found):
            raise InspectorError(
                f"{label} has no model call with its input. Export LangSmith's child runs too, with INPUTS in selects, "
                "or Langfuse observations with io in fields. OpenTelemetry spans are not read. A conversation file, "
                "or a root run with messages in its outputs, opens on Inspect or with the command run."
            )

    def stamps(self) -> dict[str, object]:
        return {thread_id: self.stamp(thread_id) for thread_id in self._threads}

    def stamp(self, thread_id: str) -> int:
        return len(self._threads.get(thread_id, ()))

    def find(self, needle: Needle, thread_ids: Iterable[str]) -> Iterator[Match]:
        for thread_id in thread_ids:
            calls = [each.call for each in self._threads.get(thread_id, ())]
            messages = {message for call in calls for message in (*call.input, call.output) if message}
            yield from (Match(thread_id, None, "call record") for message in messages if needle.within(message.shown))

    def read(self, thread_id: str, known: Sequence[Call] = (), stored: History | None = None) -> Recorded:
        stored = stored or History(thread_id, ())
        tasks: dict[str, set[str]] = {}
        for write in stored.writes:
            tasks.setdefault(write.task_id, set()).add(write.checkpoint_id)
        calls = (
            masked_call(replace(each.call, checkpoint_id=_checkpoint(stored, each, tasks)), stored.secrets)
            for each in self._threads.get(thread_id, ())
        )
        return Recorded(tuple(calls), gap=self._gap)


def _values_in(data: bytes, label: str) -> tuple[list[object], list[int]]:
    """In JSON Lines, a line that cannot be read is skipped. Also gives the numbers of those."""
    text = data.decode(json.detect_encoding(data), errors="replace")
    try:
        return [value for _, value in numbered_values(text)], []
    except InspectorError as error:
        values, bad_lines = [], []
        for number, line in enumerate(text.split("\n"), 1):
            try:
                values += [json.loads(line)] if line.strip() else []
            except (ValueError, RecursionError):
                bad_lines.append(number)
        if sum(isinstance(value, dict) for value in values) < len(bad_lines) or not text.lstrip().startswith("{"):
            raise InspectorError(f"{label}: {error}.") from None
        return values, bad_lines


def _checkpoint(history: History, traced: TracedCall, tasks: Mapping[str, set[str]]) -> str:
    """The checkpoint that a call read, if that is certain: its task wrote there, or its reply comes just after."""
    call = traced.call
    if traced.task_id in tasks:
        found = tasks[traced.task_id]
    else:
        rows = (row for row in history.checkpoints if row.step + 1 == traced.step and row.namespace == call.namespace)
        reply_id = call.output.id if call.output else ""
        found = {
            row.id
            for row in rows
            if call.node in row.next and any(history.holds(child, reply_id) for child in history.children(row))
        }
    return next(iter(found)) if len(found) == 1 else ""
