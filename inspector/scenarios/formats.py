"""Splits a conversation's text into its raw messages: JSON, JSON Lines, CSV or a typed transcript."""

import csv
import io
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from inspector.core.errors import InspectorError
from inspector.core.thread.messages import role_of
from inspector.json_values import numbered_values
from inspector.scenarios.agent_logs import from_events, from_response_items, has_response_items
from inspector.scenarios.exports import ExportedChat, exported, with_sharegpt_calls

_SYNONYMS = {
    **dict.fromkeys(("customer", "client", "student", "me", "you", "q", "question", "person", "prompt"), "human"),
    **dict.fromkeys(("bot", "chatbot", "model", "agent", "gpt", "chatgpt", "claude", "gemini", "llm"), "ai"),
    **dict.fromkeys(("a", "answer", "response"), "ai"),
    **dict.fromkeys(("toolresult", "observation"), "tool"),
}
_ALSO_HEADINGS = ("q", "a", "question", "answer", "response", "prompt", "model", "function", "tool", "observation")
ROLE_KEYS = ("role", "speaker", "sender", "author", "from", "type")
CONTENT_KEYS = ("content", "text", "message", "value", "utterance", "body")
_SPEAKER = re.compile(
    r"(?:[\[(][\d\s:/.,TZapmAPM-]{4,30}[\])]\s*)?(?:[-*>#]+\s+|\d+[.)]\s+)?[*_]{0,2}"
    r"(?P<role>[^\W\d_]{1,20}(?: [^\W\d_]{1,20})?)[*_]{0,2}\s?(?:\([^)]{0,30}\)\s?)?[:：](?:\*\*|__)?(?P<text>.*)"
)
_JSON_START = re.compile(r'(?:(?://|#|/\*).*\n+)*(?:\{|\[\s*(?:[\[{\]"]|$))')  # comments too, to name them
_COLOUR_CODE = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")  # from a terminal
_CONVERSATION_KEYS = re.compile("(?:conversation|conv|session|thread|chat|dialog|dialogue)_?id|conversation|session")
_TIME_KEYS = re.compile("timestamp|ts|time|date_?(?:time)?|(?:created|sent)_?(?:at|time)?")
_LIST_KEYS = ("messages", "conversation", "conversations")
NOT_A_CONVERSATION = ExportedChat([], problem="that item is not a conversation, as the others are")
csv.field_size_limit(2**31 - 1)  # the file's own size is what is limited


def known_role(name: object) -> str | None:
    word = re.sub(r"[\s_:]", "", str(name)).lower().removesuffix("said")
    role = role_of(word) or _SYNONYMS.get(word)
    return None if role == "remove" else role


def tidy_keys(value: dict[Any, Any]) -> dict[str, Any]:
    return {re.sub(r"[\s-]+", "_", str(key).strip().lower()): item for key, item in value.items()}


def split_conversations(text: str) -> list[ExportedChat]:
    text = re.sub(r"\r\n?", "\n", text)
    if fenced := re.fullmatch(r"\s*```\w*(\n.*)```\s*", text, re.DOTALL):
        text = fenced[1]
    if not text.strip():
        raise InspectorError("it is empty")
    if _JSON_START.match(text.lstrip()):
        return _from_json(text)
    return _from_csv(text) or [_from_transcript(_COLOUR_CODE.sub("", text))]


def _from_json(text: str) -> list[ExportedChat]:
    values = list(numbered_values(text))
    whole = values[0][1]
    items = whole if len(values) == 1 and isinstance(whole, list) else [value for _, value in values]
    _refuse_traces(items)
    if export := exported(items) or from_events(items):
        return [export]
    if has_response_items(items):
        return [from_response_items(items, {})]
    found = [conversation_in(item) for item in items]
    if found and all(found):
        return [each for each in found if each]
    if any(found):
        return [each or NOT_A_CONVERSATION for each in found]
    if items is whole:
        return _from_rows(_numbered(whole))
    if len(values) > 1 or (isinstance(whole, dict) and tidy_keys(whole).keys() & ROLE_KEYS):
        return _from_rows([(f"line {line}", value) for line, value in values])
    raise InspectorError('it needs a list of messages, either as the whole file or under "messages"')


def _from_rows(rows: list[tuple[str, Any]]) -> list[ExportedChat]:
    """A log's rows can belong to several conversations, and can have the newest first."""
    groups: dict[str, list[tuple[str, Any]]] = {}
    key = ""
    for own_key, row in zip(_column(rows, _CONVERSATION_KEYS), rows, strict=True):
        key = own_key or key  # a spreadsheet may name it only once
        groups.setdefault(key, []).append(row)
    if len(groups) in (1, len(rows)):  # an id that each row has for itself names no conversation
        return [ExportedChat(_oldest_first(rows))]
    return [ExportedChat(_oldest_first(group)) for group in groups.values()]


def _column(rows: list[tuple[str, Any]], names: re.Pattern[str]) -> list[str]:
    fields = [tidy_keys(row) if isinstance(row, dict) else {} for _, row in rows]
    name = next((key for each in fields[:20] for key in each if names.fullmatch(key)), "")
    return ["" if each.get(name) is None else str(each[name]) for each in fields]


def _oldest_first(rows: list[tuple[str, Any]]) -> list[tuple[str, Any]]:
    """Only rows whose times never go up are turned round."""
    times = _column(rows, _TIME_KEYS)
    if not all(times) or len(set(times)) < 2:
        return rows
    import pandas as pd

    moments = pd.to_numeric(pd.Series(times), errors="coerce")
    if moments.hasnans:
        moments = pd.to_datetime(pd.Series(times), errors="coerce", format="mixed", utc=True)
    return rows[::-1] if moments.is_monotonic_decreasing else rows


def _refuse_traces(items: list[Any]) -> None:
    keys = {key for item in items[:20] if isinstance(item, dict) for key in item}
    if keys & {"resourceSpans", "batches", "scopeSpans", "spanId", "span_id"}:
        raise InspectorError(
            "it holds OpenTelemetry spans, which are not read. Export the run from LangSmith or Langfuse, "
            "or use a Recorder"
        )
    is_root_run = (
        len(items) == 1 and "outputs" in keys and items[0].get("run_type") != "llm" and not items[0].get("child_runs")
    )
    if keys & {"run_type", "observations", "traceId"} and not (is_root_run and conversation_in(items[0])):
        raise InspectorError(
            "it is a trace export. Open it as a store, on Your checkpoints or with the command threads"
        )


def conversation_in(value: Any) -> ExportedChat | None:
    """None for what may be a single message."""
    if export := exported(value):
        return export
    if isinstance(value, list) and value and all(isinstance(item, dict) for item in value):
        return ExportedChat(_numbered(value))
    extras = tidy_keys(value) if isinstance(value, dict) else {}
    if isinstance(state := extras.get("values") or extras.get("outputs"), dict):  # of a thread, or of a traced run
        extras = {key: state.get(key) for key in ("messages", "title")}
    if isinstance(extras.get("input"), list) and "messages" not in extras:  # a request to the Responses API
        return from_response_items(
            extras["input"], {"system": extras.get("instructions"), "tools": extras.get("tools")}
        )
    key = next((key for key in _LIST_KEYS if isinstance(extras.get(key), list)), None)
    return ExportedChat(_numbered(extras.pop(key)), extras) if key else None


def _numbered(items: list[Any]) -> list[tuple[str, Any]]:
    return [(f"message {number}", item) for number, item in enumerate(with_sharegpt_calls(items), 1)]


def _from_csv(text: str) -> list[ExportedChat]:
    lines, spoken = text.split("\n"), 0
    for skipped, line in enumerate(lines[:20]):  # spreadsheets put titles and blank rows above the header
        spoken += bool((match := _SPEAKER.fullmatch(line.strip())) and known_role(match["role"]))
        if spoken > 1 or (spoken and (match or line.lstrip().startswith("|"))):  # a table inside a message
            return []
        for delimiter in ",;\t|":
            header = {name.strip().strip('"').strip().lower() for name in line.split(delimiter)}
            if header.intersection(ROLE_KEYS) and header.intersection(CONTENT_KEYS):
                return _from_rows(list(_csv_rows("\n".join(lines[skipped:]), delimiter, skipped)))
    return []


def _csv_rows(text: str, delimiter: str, skipped: int) -> Iterator[tuple[str, Any]]:
    rows = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True, strict=True)
    line = skipped + 1
    try:
        header = [name.strip() for name in next(rows)]
        line = skipped + rows.line_num + 1
        for row in rows:
            cells = [cell.strip() for cell in row]
            if any(cells[len(header) :]):
                raise InspectorError(f"line {line} has more cells than the header. Quote text that holds {delimiter!r}")
            if any(cell.strip("-: ") for cell in cells) and cells != header:
                yield f"line {line}", dict(zip(header, cells, strict=False))
            line = skipped + rows.line_num + 1
    except csv.Error as error:
        raise InspectorError(f"line {line} is not valid CSV ({error}). Look for an unclosed quote") from None


@dataclass(frozen=True, slots=True)
class _Turn:
    line: int
    label: str
    is_indented: bool
    said: list[str]


def _labelled_lines(text: str) -> Iterator[tuple[int, str, re.Match[str] | None]]:
    fences, has_fences = 0, text.count("```") % 2 == 0  # one that is never closed hides no speaker
    for number, line in enumerate(text.split("\n"), 1):
        yield number, line, None if has_fences and fences % 2 else _SPEAKER.fullmatch(line.strip())
        fences += line.count("```")


def _refuse_doubtful(turns: list[_Turn]) -> None:
    """`Customer: Acme` in a drafted invoice looks like a turn. It gives itself away by its form and its place."""
    roles = [None, *(known_role(turn.label) for turn in turns), None]
    usual: dict[str | None, tuple[str, bool]] = {}
    for turn, before, role, after in zip(turns, roles, roles[1:], roles[2:], strict=False):
        form = (turn.label.lower(), turn.is_indented)
        out_of_turn = usual.setdefault(role, form) != form and role in (before, after)
        if out_of_turn or (role == "system" and before not in (None, "system")):
            raise InspectorError(
                f'line {turn.line}: "{turn.label}:" may be a speaker or part of the message above. '
                "Put quoted text between ``` lines, or use JSON"
            )


def _from_transcript(text: str) -> ExportedChat:
    lines = list(_labelled_lines(text))
    labels = [(number, match["role"].lower()) for number, _, match in lines if match]
    # Beside "User:" and "Assistant:", a line such as "Answer: 42" or "A: first option" belongs to a message.
    speakers = {label for _, label in labels if known_role(label) and label not in _ALSO_HEADINGS}
    for role in {"human", "ai"} - set(map(known_role, speakers)):
        speakers.update([label for _, label in labels if known_role(label) == role][:1])
    strangers = [(number, label) for number, label in labels if label not in speakers]
    if strangers and not {"human", "ai"} <= set(map(known_role, speakers)):
        number, name = strangers[0]
        raise InspectorError(f'line {number}: who is {name!r}? Start each turn with "User:" or "Assistant:"')
    turns: list[_Turn] = []
    for number, line, match in lines:
        if match and match["role"].lower() in speakers:
            turns.append(_Turn(number, match["role"], line.startswith(("  ", "\t")), [match["text"]]))
        elif turns:
            turns[-1].said.append(line.rstrip())
        elif any(f"{speaker}:" in line.lower() for speaker in speakers if len(speaker) > 2):  # not a mere heading
            raise InspectorError(f"line {number} has something before its speaker. Start the line with the speaker")
    if not turns:
        raise InspectorError(
            'line 1 starts no conversation that can be read. Use JSON, CSV with "role" and "content" columns, '
            'or lines that start with "User:" and "Assistant:"'
        )
    _refuse_doubtful(turns)
    return ExportedChat([(f"line {t.line}", {"role": t.label, "content": "\n".join(t.said).strip()}) for t in turns])
