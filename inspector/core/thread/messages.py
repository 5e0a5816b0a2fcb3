"""Messages from plain data, in each shape that LangChain accepts or has stored."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from hashlib import blake2b
from operator import attrgetter
from typing import Any

from inspector.core.thread.blocks import CACHE_MARKS, PLAIN_TEXT, TOOL_CALLS, block_type, read_blocks
from inspector.core.thread.records import MADE_UP_ID, Message, Named, ToolCall, Unreadable

ROLES = {
    **dict.fromkeys(("human", "user"), "human"),
    **dict.fromkeys(("ai", "assistant"), "ai"),
    **dict.fromkeys(("system", "developer"), "system"),
    **dict.fromkeys(("tool", "function"), "tool"),
    "remove": "remove",
}
OPENAI_ROLES = {"human": "user", "ai": "assistant"}
_FAILURE = re.compile(
    r"^\W*(?:\w*error|\w*exception|traceback|failed|failure|fatal)\b|\bsyntax error|command not found", re.I
)
_JSON_FAILURE = re.compile(r'\s*\{\s*"error"\s*:\s*(?:"[^"]|\{\s*"|true)')


def role_of(kind: object) -> str | None:
    """The role for a role name, a type tag or a message class's name."""
    if not isinstance(kind, str):
        return None
    return ROLES.get(kind) or ROLES.get(kind.lower().removesuffix("chunk").removesuffix("message"))


def build_message(role: str, fields: Mapping[str, Any]) -> Message:
    content = fields.get("content")
    extra, about = _dict(fields.get("additional_kwargs")), _dict(fields.get("response_metadata"))
    tokens = _dict(fields.get("usage_metadata")).get("input_tokens") or _dict(about.get("token_usage")).get(
        "prompt_tokens"
    )
    # A call whose arguments did not parse is sent to the provider like any other.
    calls = _dicts(fields.get("tool_calls")) + _dicts(fields.get("invalid_tool_calls"))
    calls = (
        calls or _dicts(extra.get("tool_calls")) or _dicts([extra.get("function_call") or fields.get("function_call")])
    )
    return Message(
        role=role,
        text="\n".join(block_texts(content, bool(calls))) if isinstance(content, list) else _text(content),
        id=_text(fields.get("id")),
        name=_text(fields.get("name")),
        tool_calls=tuple(map(_tool_call, calls)),
        tool_call_id=_text(fields.get("tool_call_id")),
        blocks=to_json(content) if isinstance(content, list) else "",
        is_summary=extra.get("lc_source") == "summarization",
        is_error=fields.get("status") == "error",
        input_tokens=tokens if isinstance(tokens, int) else None,
        model=_text(about.get("model_name") or about.get("model")),
    )


def as_message(value: object) -> Message | None:
    """The message that a stored value stands for, if it is one."""
    if isinstance(value, Message):
        return value
    if isinstance(value, dict):
        if isinstance(value.get("data"), dict) and (role := role_of(value.get("type"))):
            return build_message(role, value["data"])
        role = role_of(value.get("role")) or role_of(value.get("type"))
        return build_message(role, value) if role and ("content" in value or "tool_calls" in value) else None
    if isinstance(value, list) and len(value) == 2 and (role := role_of(value[0])):
        return build_message(role, {"content": value[1]})
    return None


def as_messages(value: object) -> tuple[Message, ...] | None:
    """A stored list as messages, or None when it holds none. Odd items stay visible as placeholders."""
    if not isinstance(value, list | tuple):
        return None
    if set(map(type, value)) <= {Message}:
        return tuple(value)
    found = [as_message(item) for item in value]
    if not any(found):
        return None
    return tuple(message or _placeholder(item) for message, item in zip(found, value, strict=True))


def written_messages(value: object) -> tuple[Message, ...]:
    """The messages in one write, which may be a list, a single message or bare text."""
    single = as_message(value)
    items = [single] if single else value if isinstance(value, list) else [value]
    found = (Message("human", item) if isinstance(item, str) else as_message(item) for item in items)
    return tuple(message for message in found if message)


def with_ids(messages: tuple[Message, ...]) -> tuple[Message, ...]:
    """Gives each message without an id one made from its content, so that it can be followed across checkpoints."""
    if all(map(attrgetter("id"), messages)):
        return messages
    seen: Counter[str] = Counter()
    named = []
    for message in messages:
        if not message.has_id:
            digest = blake2b(ascii(message.fingerprint).encode(), digest_size=6).hexdigest()
            seen[digest] += 1
            message = replace(message, id=f"{MADE_UP_ID}{digest}.{seen[digest]}")
        named.append(message)
    return tuple(named)


def block_texts(blocks: Iterable[object], has_tool_calls: bool = False) -> list[str]:
    """The text that a model reads, without its thinking. A tool call counts here only if it is nowhere else."""
    content = read_blocks(blocks)
    return content.texts if has_tool_calls else content.texts + content.tool_calls


def attachments(message: Message) -> list[str]:
    """The types of a message's blocks that are neither plain text nor tool calls, such as `image_url`."""
    kinds = map(block_type, json.loads(message.blocks or "[]"))
    return [kind for kind in kinds if kind not in PLAIN_TEXT + TOOL_CALLS + CACHE_MARKS]


def tool_failure(message: Message) -> str:
    """`error` for a result that is marked as one, `looks like an error` for one that starts like one, else empty."""
    if message.role != "tool" or message.is_error:
        return "error" if message.is_error else ""
    start = message.text.lstrip()[:120].partition("\n")[0] if not message.text.lstrip().startswith(("{", "[")) else ""
    return "looks like an error" if _FAILURE.search(start) or _JSON_FAILURE.match(message.text) else ""


def openai_form(message: Message) -> dict[str, Any]:
    """The message as it stands in a chat completions request, and in a scenario file."""
    form: dict[str, Any] = {
        "role": OPENAI_ROLES.get(message.role, message.role),
        "content": json.loads(message.blocks) if message.blocks else message.text,
    }
    if message.name:
        form["name"] = message.name
    if message.tool_calls:
        form["tool_calls"] = [
            {"id": call.id, "type": "function", "function": {"name": call.name, "arguments": call.arguments}}
            for call in message.tool_calls
        ]
    if message.tool_call_id:
        form["tool_call_id"] = message.tool_call_id
    return form


def turn_start(messages: Sequence[Message]) -> int:
    """Where the current turn begins: at the user's last message, or at 0 when there is none."""
    return next((i for i in reversed(range(len(messages))) if messages[i].is_from_user), 0)


def last_question(messages: Sequence[Message]) -> Message | None:
    """The user's last message."""
    found = messages[turn_start(messages)] if messages else None
    return found if found and found.is_from_user else None


def plain(value: Any) -> Any:
    """A decoded value as data that JSON can hold."""
    match value:
        case Message():
            return {"id": value.id, **openai_form(value)}
        case Named():
            return {"<class>": value.name, "value": plain(value.data)}
        case Unreadable():
            return f"<{value.reason}>"
        case dict():
            return {str(key): plain(item) for key, item in value.items()}
        case list() | tuple():
            return [plain(item) for item in value]
        case None | str() | int() | float():
            return value
    return repr(value)


def to_json(value: object) -> str:
    return json.dumps(plain(value), ensure_ascii=False)


def _dict(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _dicts(value: object) -> list[dict[str, Any]]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def _tool_call(call: Mapping[str, Any]) -> ToolCall:
    function = call["function"] if isinstance(call.get("function"), dict) else call
    arguments = function.get("arguments", function.get("args")) or {}
    return ToolCall(_text(call.get("id")), _text(function.get("name")), _text(arguments))


def _text(value: object) -> str:
    return value if isinstance(value, str) else "" if value is None else to_json(value)


def _placeholder(item: object) -> Message:
    return Message("unreadable" if isinstance(item, Unreadable) else "other", _text(plain(item)))
