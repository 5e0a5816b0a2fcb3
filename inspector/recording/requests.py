"""What a model call sends besides its messages, and what its reply says about it."""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from inspector.core.secrets import without_credentials
from inspector.core.thread.messages import build_message, plain, to_json
from inspector.core.thread.prompt import INSTRUCTIONS_ID, VARIABLES_ID
from inspector.core.thread.records import Message, ProviderContext, Usage


def request_options(serialized: Mapping[str, Any] | None, parameters: Mapping[str, Any]) -> dict[str, Any]:
    """The model's own settings and those of this call. Never save them whole: they hold the client's headers."""
    options = {**(serialized or {}).get("kwargs", {}), **parameters}
    return {**(options.get("model_kwargs") or {}), **options, **(options.get("extra_body") or {})}


def request_input(messages: Iterable[Message], options: Mapping[str, Any]) -> tuple[Message, ...]:
    """Text that is given as an argument comes first, as system messages."""
    added = []
    if isinstance(instructions := options.get("instructions") or options.get("system"), str | list):
        added.append(build_message("system", {"content": instructions, "id": INSTRUCTIONS_ID}))
    if variables := _stored_prompt(options).get("variables"):
        added.append(Message("system", to_json(variables), VARIABLES_ID))
    return (*added, *messages)


def _stored_prompt(options: Mapping[str, Any]) -> Mapping[str, Any]:
    return options["prompt"] if isinstance(options.get("prompt"), dict) else {}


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
        from langchain_core.utils.function_calling import convert_to_json_schema  # a trace is read without LangChain

        return convert_to_json_schema(schema)
    return schema if isinstance(schema, dict) and schema.keys() - {"type"} else None


def provider_context(
    about_each: Sequence[Mapping[str, Any]], client: str, options: Mapping[str, Any]
) -> ProviderContext:
    """`about_each` has the `response_metadata` of each message that the node passed on."""
    added = len(request_input((), options))
    continues_at = (
        0 if any(map(options.get, ("previous_response_id", "conversation", "previous_interaction_id"))) else None
    )
    # These clients send only what follows the last reply that the provider keeps.
    if any(map(options.get, ("use_previous_response_id", "use_previous_interaction_id", "previous_interaction_id"))):
        for place, about in enumerate(about_each, added + 1):
            if is_response(about) or about.get("interaction_id"):
                continues_at = place
    is_interaction = options.get("api_endpoint") == "interactions"  # Gemini's other API, which has its own client code
    return ProviderContext(
        uses_responses_api=bool(options.get("use_responses_api")),
        continues_at=continues_at,
        may_truncate=options.get("truncation") == "auto",
        client="google_interactions" if is_interaction else client,
        has_stored_prompt=bool(_stored_prompt(options)),
        has_cached_content=bool(options.get("cached_content")) and not is_interaction,
        has_cache_option=bool(options.get("cache_control")),
    )


def is_response(metadata: Mapping[str, Any]) -> bool:
    """Whether a reply came from OpenAI's Responses API."""
    return str(metadata.get("id")).startswith("resp_")


def with_reply(context: ProviderContext, metadata: Mapping[str, Any]) -> ProviderContext:
    management = metadata.get("context_management")
    edits = management.get("applied_edits") or () if isinstance(management, dict) else ()
    return replace(
        context,
        uses_responses_api=context.uses_responses_api or is_response(metadata),
        has_edited=any(not str(edit.get("type")).startswith("clear_thinking") for edit in edits),
    )


def reported_usage(used: Mapping[str, Any]) -> Usage:
    details = used.get("input_token_details") or {}
    read, written = (_on_any_tier(details, name) for name in ("cache_read", "cache_creation"))
    # Anthropic and Bedrock can split the writes by how long they are kept, and then report no total.
    for_an_hour = details.get("ephemeral_1h_input_tokens")
    written = (for_an_hour or 0) + (details.get("ephemeral_5m_input_tokens") or 0) or written
    cached = (read or 0) + (written or 0)
    # The input should include the cached tokens. When it is smaller than they are, the server has left them out.
    total = used["input_tokens"] + (cached if cached > used["input_tokens"] else 0)
    return Usage(total, used["output_tokens"], read, written, for_an_hour)


def _on_any_tier(details: Mapping[str, int | None], name: str) -> int | None:
    counts = [details.get(f"{tier}{name}") for tier in ("", "flex_", "priority_")]
    return max((count for count in counts if count is not None), default=None)
