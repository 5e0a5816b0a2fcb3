"""Each message once, in the form that the viewer draws. Lists of messages refer to it by ranges."""

import json
from itertools import groupby
from typing import Any

from inspector.core.cost.prices import TokenCounter
from inspector.core.thread.blocks import content_of
from inspector.core.thread.changes import diff_text
from inspector.core.thread.history import History
from inspector.core.thread.messages import attachments, tool_failure
from inspector.core.thread.records import Message
from inspector.core.words import counted
from inspector.render.markdown import is_markdown, markdown_html, plain_text
from inspector.render.viewer.shapes import MessageRecord, Ranges

TEXT_LIMIT = 100_000  # characters of one message
_DIFF_PIECE = 400
_LONGEST_LINE = 1300
_ROLES = {"human": "user", "ai": "AI"}


class MessageTable:
    """Starts with the stored messages in their order, so that most lists are one range."""

    def __init__(self, history: History, counter: TokenCounter) -> None:
        self.entries: list[MessageRecord] = []
        self.diffs: dict[str, list[tuple[str, str]]] = {}  # by "STORED:SENT"
        self.characters = 0
        self._history, self._counter = history, counter
        self._indexes: dict[Message, int] = {}
        self._tool_names: dict[str, str] = {}  # by call id; the newest, since ids can repeat
        self._longest: tuple[tuple[Message, ...], Ranges] = ((), [])
        for message, row in history.versions.items():
            self.index(message, row.id)
        self._removed: dict[str, Ranges] = {}  # by step
        indexes_by_id: dict[str, set[int]] = {}  # of messages that any step removed
        for row in history.checkpoints:
            before, change = history.before(row), history.changes[row.id]
            gone = self._removed.get(before.id, []) if before else []
            added = [message for message in change.added if message.role != "remove"]
            if back := {index for message in added for index in indexes_by_id.get(message.id, ())}:
                gone = _with([], [index for start, stop in gone for index in range(start, stop) if index not in back])
            for message in change.removed:
                indexes_by_id.setdefault(message.id, set()).add(self.index(message, row.id))
            self._removed[row.id] = _with(gone, [self.index(message, row.id) for message in change.removed])

    def removed_up_to(self, step_id: str) -> Ranges:
        """The messages that have left the state on the way to a step, and have not come back."""
        return self._removed.get(step_id, [])

    def index(self, message: Message, step_id: str) -> int:
        """`step_id` is a step that shows the message, for Find."""
        if (index := self._indexes.get(message)) is None:
            index = self._indexes[message] = len(self.entries)
            self.entries.append(self._entry(message, step_id))
            self.characters += min(len(message.text), TEXT_LIMIT)
        return index

    def ranges(self, messages: tuple[Message, ...], step_id: str) -> Ranges:
        """Neighbouring steps share the start of their longest list, so that start is looked up only once."""
        known, known_ranges = self._longest
        if known and known[: len(messages)] == messages:
            return _first(known_ranges, len(messages))
        shared = len(known) if messages[: len(known)] == known else 0
        ranges = _with(_first(known_ranges, shared), [self.index(message, step_id) for message in messages[shared:]])
        if 2 * len(messages) > len(known):
            self._longest = (messages, ranges)
        return ranges

    def add_diff(self, stored: Message, sent: Message, step_id: str) -> None:
        key = f"{self.index(stored, step_id)}:{self.index(sent, step_id)}"
        if key not in self.diffs:
            pieces = diff_text(stored.shown[:TEXT_LIMIT], sent.shown[:TEXT_LIMIT])
            runs = groupby(pieces, lambda piece: piece.operation)
            self.diffs[key] = [(kind, _middle_cut(" ".join(piece.text for piece in run))) for kind, run in runs]

    def _entry(self, message: Message, step_id: str) -> MessageRecord:
        self._tool_names |= {call.id: call.name for call in message.tool_calls}
        text = (message.shown if message.role == "remove" else message.text)[:TEXT_LIMIT]
        is_json, content = _is_json(text), content_of(message.blocks)
        has_markdown = message.role != "tool" and not is_json and is_markdown(text)
        is_typed = message.is_from_user and message.id in self._history.numbers
        name = message.name or self._tool_names.get(message.tool_call_id, "")
        return MessageRecord(
            role=_ROLES.get(message.role, message.role),
            text=text,
            tokens=self._counter.one(message),
            step=step_id,
            id=message.id if message.id in self._history.numbers else "",
            number=self._history.numbers.get(message.id),
            name=_offered(message.text) if message.role == "schemas" else name,
            calls=[(call.name, call.arguments[:TEXT_LIMIT]) for call in message.tool_calls],
            failure=tool_failure(message),
            is_json=is_json,
            html=markdown_html(text) if has_markdown else "",
            line=plain_text(text)[:_LONGEST_LINE] if has_markdown and not is_typed else "",
            attachments=attachments(message) if message.blocks else (),
            unread=content.unread,
            thinking="\n".join(content.thinking)[:TEXT_LIMIT],
            compaction=(content.compaction or "")[:TEXT_LIMIT],
            left_out=max(len(message.text) - TEXT_LIMIT, 0),
        )


def _is_json(text: str) -> bool:
    try:
        return text.lstrip().startswith(("{", "[")) and json.loads(text) is not None
    except (ValueError, RecursionError):
        return False


def _with(ranges: Ranges, indexes: list[int]) -> Ranges:
    if not indexes:
        return ranges
    ranges = list(ranges)
    for index in indexes:
        if ranges and ranges[-1][1] == index:
            ranges[-1] = [ranges[-1][0], index + 1]
        else:
            ranges.append([index, index + 1])
    return ranges


def _first(ranges: Ranges, count: int) -> Ranges:
    taken: Ranges = []
    for start, stop in ranges:
        if count > 0:
            taken.append([start, min(stop, start + count)])
        count -= stop - start
    return taken


def _middle_cut(text: str) -> str:
    half = _DIFF_PIECE // 2
    return text if len(text) <= _DIFF_PIECE else f"{text[:half]} […] {text[-half:]}"


def _offered(schemas: str) -> str:
    described: list[Any] = [
        tool.get("function", tool) if isinstance(tool, dict) else {} for tool in json.loads(schemas)
    ]
    names = [str(tool.get("name") or tool.get("type") or "tool") for tool in described if isinstance(tool, dict)]
    tools = [name for name in names if name != "response_format"]
    offered = [f"{counted(len(tools), 'tool')}: {', '.join(tools)}"] if tools else []
    return " + ".join(offered if tools == names else [*offered, "the schema of the reply"])
