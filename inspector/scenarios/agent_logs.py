"""Conversations in a coding assistant's event log, and in the items of OpenAI's Responses API."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from inspector.scenarios.exports import ExportedChat, branch_to


def from_events(items: Sequence[Any]) -> ExportedChat | None:
    """None unless some items wrap a message in an event. It follows the parent links back from the newest reply."""
    events = [item for item in items if isinstance(item, dict)]
    wrapping = [event for event in events if isinstance(event.get("message"), dict) and "role" in event["message"]]
    if not wrapping:
        return None
    main = [event for event in wrapping if not event.get("isSidechain")] or wrapping
    newest = next((event for event in reversed(main) if event["message"]["role"] == "assistant"), main[-1])
    if isinstance(newest.get("uuid"), str) and "parentUuid" in newest:
        by_id = {event["uuid"]: event for event in events if isinstance(event.get("uuid"), str)}
        main = _with_pieces(branch_to(by_id, newest["uuid"], "parentUuid"), main)
    found = ExportedChat([], left_out=Counter(event=len(items) - len(main)))
    replies: dict[str, dict[str, Any]] = {}
    for message in (event["message"] for event in main):
        reply_id, content = str(message.get("id") or ""), message.get("content")
        if reply_id in replies:
            replies[reply_id]["content"] = [*_blocks(replies[reply_id]["content"]), *_blocks(content)]
            continue
        joined = {key: message[key] for key in ("role", "content", "tool_calls", "tool_call_id") if key in message}
        found.messages.append((f"message {len(found.messages) + 1}", joined))
        if reply_id and "content" in joined:
            replies[reply_id] = joined
    return found


def _with_pieces(branch: Sequence[Any], wrapping: Sequence[Any]) -> list[Any]:
    """The pieces of one reply, and the results of its parallel tool calls, can hang beside the branch."""
    on_branch = {id(event) for event in branch}
    reply_ids = {str(event["message"].get("id")) for event in wrapping if id(event) in on_branch} - {"None"}
    kept = []
    waiting: set[str] = set()
    for event in wrapping:
        blocks = [block for block in _blocks(event["message"].get("content")) if isinstance(block, dict)]
        answered = {str(block.get("tool_use_id")) for block in blocks} & waiting
        if id(event) in on_branch or str(event["message"].get("id")) in reply_ids or answered:
            kept.append(event)
            waiting = (waiting - answered) | {
                str(block.get("id")) for block in blocks if block.get("type") == "tool_use"
            }
    return kept


def _blocks(content: Any) -> list[Any]:
    return content if isinstance(content, list) else [{"type": "text", "text": content}] if content else []


def has_response_items(items: Sequence[Any]) -> bool:
    kinds = ("function_call", "function_call_output", "reasoning")
    return any(isinstance(item, dict) and item.get("type") in kinds and "role" not in item for item in items)


def from_response_items(items: Sequence[Any], extras: dict[str, Any]) -> ExportedChat:
    found = ExportedChat([], extras)
    for number, item in enumerate(items, 1):
        kind = item.get("type", "message") if isinstance(item, dict) else "message"
        last = found.messages[-1][1] if found.messages else None
        if kind == "function_call":
            call = {"id": item.get("call_id"), "name": item.get("name"), "arguments": item.get("arguments")}
            if isinstance(last, dict) and last.get("role") == "assistant":
                last["tool_calls"] = [*last.get("tool_calls", ()), call]
            else:
                found.messages.append((f"item {number}", {"role": "assistant", "content": "", "tool_calls": [call]}))
        elif kind == "function_call_output":
            result = {"role": "tool", "tool_call_id": item.get("call_id"), "content": item.get("output")}
            found.messages.append((f"item {number}", result))
        elif kind == "message":
            found.messages.append((f"item {number}", item))
        else:
            found.left_out["thought" if kind == "reasoning" else "tool step"] += 1
    return found
