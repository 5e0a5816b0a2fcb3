"""Reads a message's content blocks: LangChain's standard ones, and the providers' own that carry text.

It needs no LangChain, because stores are read without it. A block of any other type is named, never skipped.
"""

import json
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from inspector.core.memory_cache import memoize

PLAIN_TEXT = ("text", "input_text", "output_text")
DOCUMENTS = ("text-plain", "document", "search_result", "tool_result")
THINKING = ("thinking", "reasoning", "reasoning_content", "redacted_thinking")
TOOL_CALLS = ("tool_use", "tool_call", "tool_call_chunk", "invalid_tool_call", "function_call")
COMPACTION = "compaction"
CACHE_MARKS = ("cache_control", "prompt_cache_breakpoint", "cachePoint")  # of Anthropic, OpenAI and Bedrock
_BOOKKEEPING = ("type", "id", "call_id", "tool_use_id", "signature", "encrypted_content", *CACHE_MARKS)


@dataclass(slots=True)
class Content:
    """What a list of blocks holds, sorted by what a model does with it."""

    texts: list[str] = field(default_factory=list)
    thinking: list[str] = field(default_factory=list)
    tool_calls: list[str] = field(default_factory=list)  # usually a copy of the message's own `tool_calls`
    compaction: str | None = None  # the provider's summary of all that came before; empty if it is encrypted
    unread: list[str] = field(default_factory=list)  # the types of the blocks that we cannot read or count
    small_images: int = 0  # those among them that have a fixed size in tokens
    has_cache_mark: bool = False

    @property
    def is_countable(self) -> bool:
        return len(self.unread) == self.small_images


def read_blocks(blocks: Iterable[object]) -> Content:
    content = Content()
    for block in blocks:
        _read(block, content)
    return content


@memoize(16, lambda blocks: 2 * len(blocks))
def content_of(blocks: str) -> Content:
    """For `Message.blocks`. The result is shared, so do not change it."""
    return read_blocks(json.loads(blocks or "[]"))


def block_type(block: object) -> str:
    block = _unwrapped(block)
    if not isinstance(block, dict):
        return "text"
    return str(block.get("type") or next(iter(block), "empty"))  # Bedrock's blocks have one key and no type


def every_string(value: object, skipped: Collection[str] = _BOOKKEEPING) -> Iterator[str]:
    """All the text that blocks put on the wire, with addresses and citations, but without ids."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, list):
        for item in value:
            yield from every_string(item, skipped)
    elif isinstance(value, dict):
        for key, item in value.items():
            if key not in skipped:
                yield from every_string(item, skipped)


def _unwrapped(block: object) -> object:
    """LangChain wraps a provider's block that has no standard form."""
    is_wrapped = isinstance(block, dict) and block.get("type") == "non_standard"
    return block.get("value") if isinstance(block, dict) and is_wrapped else block


def _read(block: object, content: Content) -> None:
    block, kind = _unwrapped(block), block_type(block)
    if isinstance(block, dict) and any(mark in block or mark in (block.get("extras") or ()) for mark in CACHE_MARKS):
        content.has_cache_mark = True
    if isinstance(block, str):
        content.texts.append(block)
    elif not isinstance(block, dict) or kind == "cachePoint":
        return
    elif kind in PLAIN_TEXT:
        content.texts.append(str(block.get("text") or ""))
    elif kind == "refusal":
        content.texts += _strings(block, "refusal")
    elif kind in DOCUMENTS or block.get("source_type") == "text":
        _read_document(block, content)
    elif kind in THINKING:
        _read_thinking(block, content)
    elif kind in TOOL_CALLS:
        arguments = next((block[key] for key in ("input", "args", "arguments") if key in block), "")
        written = arguments if isinstance(arguments, str) else json.dumps(arguments, ensure_ascii=False)
        content.tool_calls.append(f"{block.get('name')}({written})")
    elif kind == COMPACTION:
        content.compaction = "".join(_strings(block, "content"))
        if not content.compaction:
            content.unread.append(kind)
    else:
        content.unread.append(kind)
        image = block.get("image_url")
        if isinstance(image, dict) and image.get("detail") == "low":
            content.small_images += 1


def _read_document(block: Mapping[str, Any], content: Content) -> None:
    content.texts += _strings(block, "title", "source", "context")
    source = block.get("source")
    if isinstance(source, dict):  # Anthropic's `document`
        body = source.get("data") if source.get("type") == "text" else source.get("content")
    else:
        body = block.get("text", block.get("content"))
    if body is None and block_type(block) != "tool_result":  # a PDF, an address or a file id
        content.unread.append(block_type(block))
    for part in body if isinstance(body, list) else [body]:
        _read(part, content)


def _read_thinking(block: Mapping[str, Any], content: Content) -> None:
    for key in ("thinking", "reasoning", "reasoning_content", "summary", "content"):
        content.thinking += every_string(block.get(key))
    extras = block.get("extras")
    is_encrypted = block.get("encrypted_content") or (isinstance(extras, dict) and extras.get("encrypted_content"))
    if is_encrypted or block_type(block) == "redacted_thinking":
        content.unread.append(block_type(block))


def _strings(block: Mapping[str, Any], *keys: str) -> list[str]:
    return [block[key] for key in keys if isinstance(block.get(key), str) and block[key]]
