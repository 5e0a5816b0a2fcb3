"""The lines of a calls file. Each is one JSON object: a call's row, and the texts that the file did not have yet.

    {"inspector_calls":4,"thread":"1","crc":"0a1b2c3d","call":{…},"texts":{…}}

A line is found by its first bytes, so one thread is read without parsing the others. `crc` is of the thread's id and of
all that follows it. A line break stands before each line too, so that a torn line never spoils the next one.
"""

import json
import re
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress

from inspector.core.thread.history import History
from inspector.core.thread.records import Call
from inspector.database.format import FORMAT_VERSION
from inspector.recording.call_rows import (
    DAMAGE,
    ID_MARK,
    Recorded,
    Row,
    RowReader,
    Text,
    expanded,
    list_of,
    plain_text,
    to_row,
)
from inspector.stores.search import Match, Needle

MARK = b'{"inspector_calls":'
START = re.compile(rb'\{"inspector_calls":(\d+),(?:"thread":("(?:[^"\\\n]|\\.)*"),"crc":"(\w{8})",)?')
PRUNED = MARK + b'%d,"pruned":true}' % FORMAT_VERSION  # tells a reader that earlier lines were blanked


def thread_field(thread_id: str) -> bytes:
    return b',"thread":%s,"crc":"' % json.dumps(thread_id).encode()


def line_of(thread_id: str, body: bytes) -> bytes:
    crc = zlib.crc32(json.dumps(thread_id).encode() + body)
    return b'%s%d%s%08x",%s' % (MARK, FORMAT_VERSION, thread_field(thread_id), crc, body)


def read_lines(lines: Iterable[bytes], known: Sequence[Call] = (), stored: History | None = None) -> Recorded:
    rows, texts, damaged = _parsed(lines)
    return RowReader(texts, known, stored).read(rows, damaged)


def find_in_lines(needle: Needle, thread_id: str, lines: Iterable[bytes]) -> Iterator[Match]:
    for line in lines:
        value = needle.decoded(("json", line))
        if isinstance(value, dict):  # without the digests and ids, which a short text could match by chance
            value = [*value.get("texts", {}).values(), value.get("call", {}).get("error")]
        if needle.within(value):
            yield Match(thread_id, None, "call record")


def _parsed(lines: Iterable[bytes]) -> tuple[list[Row], dict[str, Text], int]:
    """Also counts the lines that are torn or damaged."""
    rows, texts, damaged = [], {}, 0
    for line in lines:
        try:
            start = START.match(line)
            if not (start and zlib.crc32(start[2] + line[start.end() :]) == int(start[3], 16)):
                raise ValueError
            record = json.loads(line)
            rows.append(Row(**record["call"]))
            texts.update(record["texts"])
        except DAMAGE:
            damaged += 1
    return rows, texts, damaged


class ThreadWriter:
    """Writes one thread's lines, and remembers what they hold. It needs no lock: at worst, a text is written twice."""

    def __init__(self, thread_id: str, earlier: Iterable[bytes] = ()) -> None:
        """`earlier` are lines that the file already has, for the new ones to build on."""
        self._thread_id = thread_id
        rows, texts, _ = _parsed(earlier)
        self._texts = set(texts)
        self._last: dict[tuple[str, str], tuple[str, list[str]]] = {}  # by caller: a call's id and its list
        lists: dict[str | None, list[str]] = {None: []}
        for row in rows:
            with suppress(*DAMAGE):
                lists[row.id] = expanded(row.input, lists[row.base_id])
                if all(step in texts or step[0] == ID_MARK for step in row.input if isinstance(step, str)):
                    self._last[_caller(row.node, row.namespace)] = (row.id, lists[row.id])
                else:
                    del lists[row.id]

    @property
    def size(self) -> int:
        """About how many digests it holds."""
        return len(self._texts)

    def write(self, call: Call, append: Callable[[bytes], bool]) -> bool:
        """`append` says whether the earlier lines are still there with the new one. So does the result."""
        caller = _caller(call.node, call.namespace)
        base_id, base = self._last.get(caller, (None, []))
        own = base if base_id == call.id else list_of(call)  # a call is saved when it starts, and again when it ends
        row, texts = to_row(call, own, base_id, base)
        fields = {name: value for name, value in row._asdict().items() if value not in (None, "")}
        new = {digest: plain_text(text) for digest, text in texts.items() if digest not in self._texts}
        body = json.dumps({"call": fields, "texts": new}, separators=(",", ":")).removeprefix("{")
        if not append(line_of(self._thread_id, body.encode())):
            return False
        self._texts.update(new)
        self._last[caller] = (call.id, own)
        return True


def _caller(node: str, namespace: str) -> tuple[str, str]:
    """A node's next input is most like its own last one, and a sub-agent may have a node of the same name."""
    return node, re.sub(r":[^|]*", "", namespace)
