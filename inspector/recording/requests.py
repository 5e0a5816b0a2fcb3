"""What a model call sends besides its messages, and what its reply says about it."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from langchain_core.messages import BaseMessage
from langchain_core.utils.function_calling import convert_to_json_schema

from inspector.core.secrets import without_credentials
from inspector.core.thread.messages import build_message, plain
from inspector.core.thread.prompt import INSTRUCTIONS_ID
from inspector.core.thread.records import Message, ProviderContext, Usage
from inspector.models.conversion import to_record

_RESPONSE_ID = "resp_"  # how the ids of OpenAI's Responses API start


def request_options(serialized: Mapping[str, Any] | None, parameters: Mapping[str, Any]) -> dict[str, Any]:
    """The model's own settings and those of this call. Never save them whole: they hold the client's headers."""
    options = {**(serialized or {}).get("kwargs", {}), **parameters}
    return {**(options.get("model_kwargs") or {}), **options, **(options.get("extra_body") or {})}


def request_input(messages: Sequence[BaseMessage], options: Mapping[str, Any]) -> tuple[Message, ...]:
    """A system prompt that is given as an argument comes first, as a message."""
    records = tuple(map(to_record, messages))
    instructions = options.get("instructions") or options.get("system")
    if not isinstance(instructions, str | list):
        return records
    return (build_message("system", {"content": instructions, "id": INSTRUCTIONS_ID}), *records)


def request_schemas(options: Mapping[str, Any]) -> str:
    """The tools, and then the schema that the reply must follow, as JSON."""
    entries = [without_credentials(tool) for tool in options.get("tools") or options.get("functions") or ()]
    if schema := _reply_schema(options):
        entries.append({"type": "response_format", "format": schema})
    return json.dumps(plain(entries)) if entries else ""


def _reply_schema(options: Mapping[str, Any]) -> object:
    nested = [options[name].get("format") for name in ("text", "output_config") if isinstance(options.get(name), dict)]
    given = [*(options.get(name) for name in ("response_format", "text_format", "output_format")), *nested]
    schema = next(filter(None, given), None)
    if isinstance(schema, type):
        return convert_to_json_schema(schema)
    return schema if isinstance(schema, dict) and schema.keys() - {"type"} else None


def provider_context(messages: Sequence[BaseMessage], added: int, options: Mapping[str, Any]) -> ProviderContext:
    """`added` is how many messages `request_input` put first."""
    continues_at = 0 if options.get("previous_response_id") or options.get("conversation") else None
    if options.get("use_previous_response_id"):
        for place, message in enumerate(messages, added + 1):
            if message.type == "ai" and str(message.response_metadata.get("id")).startswith(_RESPONSE_ID):
                continues_at = place
    return ProviderContext(
        uses_responses_api=bool(options.get("use_responses_api")),
        continues_at=continues_at,
        may_truncate=options.get("truncation") == "auto",
    )


def with_reply(context: ProviderContext, metadata: Mapping[str, Any]) -> ProviderContext:
    management = metadata.get("context_management")
    edits = management.get("applied_edits") or () if isinstance(management, dict) else ()
    return replace(
        context,
        uses_responses_api=context.uses_responses_api or str(metadata.get("id")).startswith(_RESPONSE_ID),
        has_edited=any(not str(edit.get("type")).startswith("clear_thinking") for edit in edits),
    )


def reported_usage(used: Mapping[str, Any]) -> Usage:
    details = used.get("input_token_details") or {}
    read, written = (_on_any_tier(details, name) for name in ("cache_read", "cache_creation"))
    cached = (read or 0) + (written or 0)
    # The input should include the cached tokens. When it is smaller than they are, the server has left them out.
    total = used["input_tokens"] + (cached if cached > used["input_tokens"] else 0)
    return Usage(total, used["output_tokens"], read, written)


def _on_any_tier(details: Mapping[str, int | None], name: str) -> int | None:
    counts = [details.get(f"{tier}{name}") for tier in ("", "flex_", "priority_")]
    return max((count for count in counts if count is not None), default=None)
