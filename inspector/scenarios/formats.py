"""Splits a conversation's text into its raw messages: JSON, JSON Lines, CSV or a typed transcript."""

import csv
import io
import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from inspector.core.errors import InspectorError
from inspector.core.thread.messages import role_of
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
_JSON_VALUE = re.compile(r"[^\s,]")
_COLOUR_CODE = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")  # from a terminal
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
    return [_from_csv(text) or _from_transcript(_COLOUR_CODE.sub("", text))]


def _json_values(text: str) -> Iterator[tuple[int, Any]]:
    decoder = json.JSONDecoder(strict=False)
    start, end, line = 0, 0, 1
    while found := _JSON_VALUE.search(text, end):
        line += text.count("\n", start, found.start())
        start = found.start()
        try:
            value, end = decoder.raw_decode(text, start)
        except json.JSONDecodeError as error:
            raise InspectorError(
                f"line {error.lineno}, column {error.colno} is not valid JSON ({error.msg.lower()}). "
                "Look for a comment, a trailing comma, or a missing or curly quote"
            ) from None
        except ValueError:
            raise InspectorError(f"the JSON from line {line} on has too long a number") from None
        yield line, value


def _from_json(text: str) -> list[ExportedChat]:
    values = list(_json_values(text))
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
        return [ExportedChat(_numbered(whole))]
    if len(values) > 1 or (isinstance(whole, dict) and tidy_keys(whole).keys() & ROLE_KEYS):
        return [ExportedChat([(f"line {line}", value) for line, value in values])]
    raise InspectorError('it needs a list of messages, either as the whole file or under "messages"')


def _refuse_traces(items: list[Any]) -> None:
    keys = {key for item in items[:20] if isinstance(item, dict) for key in item}
    if keys & {"resourceSpans", "batches", "scopeSpans", "spanId", "span_id"}:
        raise InspectorError(
            "it holds OpenTelemetry spans, which are not read. Export the run from LangSmith or Langfuse, "
            "or use a Recorder"
        )
    if keys & {"run_type", "observations", "traceId"}:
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
    if isinstance(extras.get("values"), dict):  # a thread's state
        extras = {key: extras["values"].get(key) for key in ("messages", "title")}
    if isinstance(extras.get("input"), list) and "messages" not in extras:  # a request to the Responses API
        return from_response_items(
            extras["input"], {"system": extras.get("instructions"), "tools": extras.get("tools")}
        )
    key = next((key for key in _LIST_KEYS if isinstance(extras.get(key), list)), None)
    return ExportedChat(_numbered(extras.pop(key)), extras) if key else None


def _numbered(items: list[Any]) -> list[tuple[str, Any]]:
    return [(f"message {number}", item) for number, item in enumerate(with_sharegpt_calls(items), 1)]


def _from_csv(text: str) -> ExportedChat | None:
    lines, spoken = text.split("\n"), 0
    for skipped, line in enumerate(lines[:20]):  # spreadsheets put titles and blank rows above the header
        spoken += bool((match := _SPEAKER.fullmatch(line.strip())) and known_role(match["role"]))
        if spoken > 1 or (spoken and (match or line.lstrip().startswith("|"))):  # a table inside a message
            return None
        for delimiter in ",;\t|":
            header = {name.strip().strip('"').strip().lower() for name in line.split(delimiter)}
            if header.intersection(ROLE_KEYS) and header.intersection(CONTENT_KEYS):
                return ExportedChat(list(_csv_rows("\n".join(lines[skipped:]), delimiter, skipped)))
    return None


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
