"""The conversations in exports from ChatGPT, Claude and AI Studio, and in ShareGPT files."""

import json
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from inspector.core.errors import InspectorError
from inspector.core.words import counted


@dataclass(frozen=True, slots=True)
class ExportedChat:
    """One conversation's messages, not yet checked."""

    messages: list[tuple[str, Any]]  # where each one stands, for error messages, and its raw form
    extras: dict[str, Any] = field(default_factory=dict)  # the scenario format's other keys
    left_out: Counter[str] = field(default_factory=Counter)
    problem: str = ""  # why it cannot be read; the others in its export still can

    @property
    def notice(self) -> str:
        """What was left out, if anything."""
        told = ", ".join(counted(number, kind) for kind, number in self.left_out.items() if number)
        return f"Left out: {told}." if told else ""

    def add(self, role: object, text: str) -> None:
        if text.strip():
            self.messages.append((f"message {len(self.messages) + 1}", {"role": role, "content": text}))


def exported(value: Any) -> ExportedChat | None:
    """None if the value is not in one of these forms."""
    try:
        if isinstance(value, dict) and isinstance(value.get("mapping"), dict):
            return _chatgpt(value)
        if isinstance(value, dict) and isinstance(value.get("chat_messages"), list):
            return _claude(value)
        if isinstance(value, dict) and isinstance(value.get("chunkedPrompt"), dict):
            return _ai_studio(value["chunkedPrompt"].get("chunks", []), value.get("systemInstruction") or {})
        if isinstance(value, list) and any(
            isinstance(c, dict) and c.keys() & {"isThought", "tokenCount"} for c in value
        ):
            return _ai_studio(value, {})
    except (AttributeError, KeyError, TypeError) as error:
        return ExportedChat([], problem=f"it looks like an export, but a part of it is not as expected ({error})")
    return None


def branch_to(nodes: dict[Any, Any], last: Any, parent_key: str) -> list[Any]:
    branch: dict[Any, Any] = {}
    while last in nodes and last not in branch:
        branch[last] = nodes[last]
        last = nodes[last].get(parent_key)
    return list(reversed(branch.values()))


def _chatgpt(export: dict[str, Any]) -> ExportedChat:
    nodes = export["mapping"]
    if nodes and export.get("current_node") not in nodes:
        return ExportedChat([], {"title": export.get("title")}, Counter({"unplaced message": len(nodes)}))
    found = ExportedChat([], {"title": export.get("title")})
    messages = [
        node["message"] for node in branch_to(nodes, export.get("current_node"), "parent") if node.get("message")
    ]
    others = sum(bool(node.get("message")) for node in nodes.values()) - len(messages)
    found.left_out.update({"other-branch message": others})
    for message in messages:
        role, content = message["author"]["role"], message.get("content") or {}
        parts = content.get("parts") or []
        if (message.get("metadata") or {}).get("is_visually_hidden_from_conversation") or content.get(
            "content_type"
        ) == "user_editable_context":
            found.left_out["hidden message"] += 1
        elif role == "tool" or message.get("recipient", "all") not in ("all", None):
            found.left_out["tool step"] += 1
        elif content.get("content_type") not in ("text", "multimodal_text"):
            found.left_out["thought"] += 1
        else:
            texts = [part if isinstance(part, str) else (part or {}).get("text") for part in parts]  # speech has text
            found.left_out["attachment"] += sum(text is None for text in texts)
            found.add(role, "\n".join(filter(None, texts)))
    return found


def _claude(export: dict[str, Any]) -> ExportedChat:
    found, messages = ExportedChat([], {"title": export.get("name")}), export["chat_messages"]
    if any(message.get("parent_message_uuid") for message in messages):
        by_id, leaf = {message["uuid"]: message for message in messages}, export.get("current_leaf_message_uuid")
        newest = max(reversed(messages), key=lambda message: message.get("created_at") or "")["uuid"]
        branch = branch_to(by_id, leaf if leaf in by_id else newest, "parent_message_uuid")
        found.left_out["other-branch message"], messages = len(messages) - len(branch), branch
    for message in messages:
        blocks = message.get("content") or [{"type": "text", "text": message.get("text") or ""}]
        kinds = {"thinking": "thought", "tool_use": "tool step", "tool_result": "tool step"}
        found.left_out.update(kinds.get(block["type"], "attachment") for block in blocks if block["type"] != "text")
        attached = message.get("attachments") or ()
        pasted = [each["extracted_content"] for each in attached if each.get("extracted_content")]
        found.left_out["attachment"] += max(len(attached), len(message.get("files") or ())) - len(pasted)
        found.add(
            message["sender"], "\n".join([*pasted, *(block["text"] for block in blocks if block["type"] == "text")])
        )
    return found


def _ai_studio(chunks: list[Any], instruction: dict[str, Any]) -> ExportedChat:
    system = instruction.get("text") or "\n".join(part["text"] for part in instruction.get("parts", ()))
    found = ExportedChat([], {"system": system})
    for chunk in chunks:
        parts = [part.get("text", "") for part in chunk.get("parts", ()) if not part.get("thought")]
        if chunk.get("isThought"):
            found.left_out["thought"] += 1
        elif text := chunk.get("text") or "".join(parts):
            found.add(chunk["role"], text)
        else:
            found.left_out["attachment"] += 1
    return found


def with_sharegpt_calls(items: list[Any]) -> Iterator[Any]:
    """ShareGPT writes a tool call as a turn of its own, with the call as JSON text."""
    for item in items:
        if isinstance(item, dict) and item.get("from", item.get("role")) == "function_call":
            try:
                calls = item.get("value", item.get("content"))
                calls = json.loads(calls) if isinstance(calls, str) else calls
            except ValueError:
                raise InspectorError("a function_call is not valid JSON") from None
            yield {"role": "assistant", "content": "", "tool_calls": calls if isinstance(calls, list) else [calls]}
        else:
            yield item
