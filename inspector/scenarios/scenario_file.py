"""A conversation file's bytes become a checked scenario, and a scenario becomes a file again."""

import json
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, replace
from difflib import get_close_matches
from pathlib import Path
from typing import IO, Annotated, Any

from pydantic import AliasChoices, BaseModel, BeforeValidator, Field, StringConstraints, ValidationError

from inspector.core.errors import InspectorError
from inspector.core.setup.scenario import DEFAULT_BUDGET, Passage, Question, Scenario
from inspector.core.thread.messages import block_texts, build_message, openai_form
from inspector.core.thread.records import Message
from inspector.core.words import counted, shortened
from inspector.json_values import first_character, json_values
from inspector.scenarios.exports import ExportedChat
from inspector.scenarios.formats import (
    CONTENT_KEYS,
    NOT_A_CONVERSATION,
    ROLE_KEYS,
    conversation_in,
    known_role,
    split_conversations,
    tidy_keys,
)

MAX_BYTES = 500 << 20  # a whole account's export
MAX_CONVERSATION_BYTES = 20 << 20
MAX_MESSAGES = 20_000
DEFAULT_SYSTEM = Path(__file__).with_name("default_system.txt").read_text("utf-8").strip()
DEFAULT_SUMMARY_RULES = Path(__file__).with_name("default_summary_rules.txt").read_text("utf-8").strip()

_OTHER_FILES = {
    b"PK\x03\x04": "it is a ZIP file. Unpack it and choose the file of conversations, or save a spreadsheet as CSV",
    b"SQLite format 3": "it is a SQLite database. Open it as a store, on Your checkpoints or with the command threads",
}

_Words = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
_tidy = BeforeValidator(lambda value: tidy_keys(value) if isinstance(value, dict) else {"text": value})
_listed = BeforeValidator(lambda value: [item for item in (value if isinstance(value, list) else [value]) if item])
_parsed = BeforeValidator(
    lambda value: json.loads(value) if isinstance(value, str) and value.startswith("[") else value
)
_joined = BeforeValidator(lambda value: "\n".join(block_texts(value)) if isinstance(value, list) else value)


class _Document(BaseModel, coerce_numbers_to_str=True):
    source: _Words
    text: _Words


class _Question(BaseModel, coerce_numbers_to_str=True):
    text: _Words
    needs: Annotated[list[_Words], _listed] = []


class _Extras(BaseModel, coerce_numbers_to_str=True):
    title: str = ""
    system: Annotated[str, _joined] = Field("", validation_alias=AliasChoices("system", "system_prompt"))
    summary_rules: str = ""
    budget: int = Field(DEFAULT_BUDGET, ge=0, le=10**9)
    tools: Annotated[
        list[str | dict[str, Any]], _listed, _parsed
    ] = []  # built-in names, or a request body's own schemas
    documents: list[Annotated[_Document, _tidy]] = []
    questions: list[Annotated[_Question, _tidy]] = []


def refuse_oversize(size: int, name: str) -> None:
    if size > MAX_BYTES:
        raise InspectorError(f"{name} is larger than {MAX_BYTES >> 20} MB. Keep only the part that you want to study.")


def _refuse_at_once(start: bytes, size: int, name: str) -> None:
    """By the start of a file. Only JSON can be read a part at a time."""
    for mark, advice in _OTHER_FILES.items():
        if start.startswith(mark):
            raise InspectorError(f"{name}: {advice}.")
    is_json = start.decode(json.detect_encoding(start), errors="ignore").lstrip().startswith(("[", "{"))
    if size > MAX_CONVERSATION_BYTES and not is_json:
        limit = MAX_CONVERSATION_BYTES >> 20
        raise InspectorError(f"{name} is larger than {limit} MB and is not JSON. Keep only the part that you need.")


def read_conversations(data: bytes, name: str) -> list[ExportedChat]:
    refuse_oversize(len(data), name)
    _refuse_at_once(data[:4096], len(data), name)
    with _explained(name):
        try:
            return split_conversations(data.decode(json.detect_encoding(data)))
        except UnicodeDecodeError as error:
            line = data.count(b"\n", 0, error.start) + 1
            raise InspectorError(f"line {line} is not UTF-8 text. Save the file as UTF-8") from None


def conversations_in(file: IO[bytes], name: str) -> Iterator[ExportedChat]:
    """A file that is too large for one conversation must be an export of many, and is read one at a time."""
    size = file.seek(0, os.SEEK_END)
    refuse_oversize(size, name)
    if size <= MAX_CONVERSATION_BYTES or first_character(file) not in (b"[", b"{"):
        file.seek(0)
        _refuse_at_once(file.read(4096), size, name)
        file.seek(0)
        yield from read_conversations(file.read(), name)
        return
    for number, value in enumerate(json_values(file, name)):
        with _explained(name):
            found = conversation_in(value)
        if number == 0 and not found:  # one long log, of which only a part may be messages
            file.seek(0)
            yield from read_conversations(file.read(), name)
            return
        yield found or NOT_A_CONVERSATION


def describe(conversation: ExportedChat) -> str:
    """Its title, or else its first words, and its size."""
    raw = (tidy_keys(each) for _, each in conversation.messages if isinstance(each, dict))
    said = (
        each[key]
        for each in raw
        if "system" not in map(each.get, ROLE_KEYS)
        for key in CONTENT_KEYS
        if isinstance(each.get(key), str)
    )
    title = str(conversation.extras.get("title") or next(said, "") or "Untitled")
    if conversation.problem:
        return "(cannot be read)"
    return f"{shortened(title, 60)} ({counted(len(conversation.messages), 'message')})"


def chosen(conversations: Iterable[ExportedChat], name: str, number: int | None) -> ExportedChat:
    """`number` counts from 1. It can be left out for a file with one conversation."""
    lines, last = [], None
    for place, last in enumerate(conversations, 1):
        if place == number:
            return last
        lines.append(f"{place:>4}  {describe(last)}")
    if last and number is None and len(lines) == 1:
        return last
    holds = f"{name} holds {counted(len(lines), 'conversation')}. Pick one with --conversation N:"
    raise InspectorError("\n".join([holds, *lines]))


def to_scenario(conversation: ExportedChat, name: str) -> Scenario:
    with _explained(name):
        return _scenario(conversation, Path(name).stem)


def read_scenario(data: bytes, name: str, number: int | None = None) -> Scenario:
    return to_scenario(chosen(read_conversations(data, name), name, number), name)


def scenario_file(scenario: Scenario) -> str:
    data = asdict(replace(scenario, messages=(), questions=()))
    data["tools"] = [*scenario.tools, *json.loads(data.pop("tool_schemas") or "[]")]
    data["questions"] = [{"text": question.text, "needs": question.needs} for question in scenario.questions]
    return json.dumps(data | {"messages": [openai_form(m) for m in scenario.messages]}, indent=1, ensure_ascii=False)


@contextmanager
def _explained(name: str) -> Iterator[None]:
    try:
        yield
    except InspectorError as error:
        raise InspectorError(f"{name}: {error}.") from None
    except RecursionError:
        raise InspectorError(f"{name}: it is nested too deeply.") from None


def _scenario(conversation: ExportedChat, title: str) -> Scenario:
    if conversation.problem:
        raise InspectorError(conversation.problem)
    if len(conversation.messages) > MAX_MESSAGES:
        raise InspectorError(f"it has more than {MAX_MESSAGES:,} messages. Keep only the part that you want to study")
    extras = _extras(conversation.extras)
    messages: list[Message] = []
    for place, raw in conversation.messages:
        try:
            messages += _messages(raw, messages)
        except InspectorError as error:
            raise InspectorError(f"{place} {error}") from None
    system = extras.system
    if not system and messages and messages[0].role == "system":
        system = messages.pop(0).text  # in the state, trimming would drop it
    schemas = [tool for tool in extras.tools if isinstance(tool, dict)]
    scenario = Scenario(
        tool_schemas=json.dumps(schemas) if schemas else "",
        messages=tuple(messages),
        title=extras.title.strip() or title,
        system=system or DEFAULT_SYSTEM,
        summary_rules=extras.summary_rules or DEFAULT_SUMMARY_RULES,
        budget=extras.budget,
        tools=tuple(tool.strip().lower() for tool in extras.tools if isinstance(tool, str)),
        documents=tuple(Passage(document.source, document.text) for document in extras.documents),
        questions=tuple(Question(question.text, tuple(question.needs)) for question in extras.questions),
    )
    try:
        if len(scenario_file(scenario).encode()) > MAX_CONVERSATION_BYTES:
            raise InspectorError(f"the conversation is larger than {MAX_CONVERSATION_BYTES >> 20} MB. Shorten it")
    except UnicodeEncodeError as error:
        half = ord(error.object[error.start])
        raise InspectorError(f"it holds half of a character (\\u{half:x}), as text cut inside an emoji does") from None
    return scenario


def _extras(given: dict[str, Any]) -> _Extras:
    for key in given.keys() - _Extras.model_fields.keys():
        if close := get_close_matches(key, _Extras.model_fields, n=1, cutoff=0.8):
            raise InspectorError(f"{key!r} is not a key of the scenario format. Use {close[0]!r}")
    try:
        return _Extras.model_validate({key: value for key, value in given.items() if value not in (None, "")})
    except ValidationError as error:
        first = error.errors()[0]
        where = " ".join(str(part + 1 if isinstance(part, int) else part) for part in first["loc"])
        raise InspectorError(f"{where}: {first['msg'].lower()}") from None


def _messages(raw: Any, earlier: list[Message]) -> list[Message]:
    if isinstance(raw, list) and len(raw) == 2:
        raw = {"role": raw[0], "content": raw[1]}
    if not isinstance(raw, dict):
        raise InspectorError('is not a message. Write {"role": "user", "content": "…"}')
    fields = tidy_keys(raw)
    if isinstance(fields.get("kwargs"), dict) and isinstance(fields.get("id"), list) and fields["id"]:
        fields = {**fields["kwargs"], "role": fields["id"][-1]}  # LangChain's dumpd
    elif isinstance(fields.get("data"), dict):
        fields = {"type": fields.get("type"), **tidy_keys(fields["data"])}  # messages_to_dict
    named = next((fields[key] for key in ROLE_KEYS if fields.get(key)), None)
    if not (role := known_role(named)):
        problem = f"has the role {str(named)[:40]!r}" if named else "has no role"
        raise InspectorError(f"{problem}. Use user, assistant, system or tool")
    key = next((key for key in CONTENT_KEYS if key in fields), None)
    calls = _json(fields.get("tool_calls") or [], list, "has tool_calls that are not a JSON list")
    if key is None and not (calls or fields.get("function_call")):
        raise InspectorError("has no content")
    content = fields[key] if key else ""
    if isinstance(content, dict) and role != "tool":
        if "type" not in content:
            raise InspectorError(f"has an object under {key!r}, where its text should be")
        content = [content]  # one block
    results = []
    if isinstance(content, list):
        if not all(isinstance(block, str) or (isinstance(block, dict) and "type" in block) for block in content):
            raise InspectorError("has a content block without a type")
        # Anthropic's blocks: a call sits among the assistant's text, and its result in the user's next message.
        calls = calls or [{**block, "args": block.get("input")} for block in _blocks(content, "tool_use")]
        results = [{**b, "tool_call_id": b.get("tool_use_id")} for b in _blocks(content, "tool_result")]
        content = [b for b in content if isinstance(b, str) or b["type"] not in ("tool_use", "tool_result")] or ""
    messages = [_checked(build_message("tool", result), earlier) for result in results]
    if content or not results:
        messages.append(_checked(build_message(role, {**fields, "content": content, "tool_calls": calls}), earlier))
    return messages


def _blocks(content: list[Any], kind: str) -> list[dict[str, Any]]:
    return [block for block in content if isinstance(block, dict) and block["type"] == kind]


def _checked(message: Message, earlier: list[Message]) -> Message:
    """Without the file's own id, which may repeat, and with tool calls in the form that is sent."""
    if message.tool_calls and message.role != "ai":
        raise InspectorError("has tool calls, which only the assistant can make")
    calls = []
    for index, call in enumerate(message.tool_calls):
        arguments = _json(call.arguments, dict, f"calls {call.name!r} with arguments that are not a JSON object")
        key = call.id or f"call_{len(earlier)}_{index}"
        calls.append(replace(call, id=key, arguments=json.dumps(arguments, ensure_ascii=False)))
    answers = message.tool_call_id if message.role == "tool" else ""
    if message.role == "tool" and not answers:
        done = next((n for n, before in enumerate(reversed(earlier)) if before.role != "tool"), None)
        asked = () if done is None else earlier[-1 - done].tool_calls[done:]
        if not asked:
            raise InspectorError("is a tool result, but no tool call comes before it")
        answers = asked[0].id
    return replace(message, id="", tool_calls=tuple(calls), tool_call_id=answers, is_summary=False, is_error=False)


def _json(value: Any, kind: type, problem: str) -> Any:
    try:
        value = json.loads(value) if isinstance(value, str) else value
    except ValueError:
        raise InspectorError(problem) from None
    if not isinstance(value, kind):
        raise InspectorError(problem)
    return value
