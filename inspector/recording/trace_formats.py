"""Reads the model calls of a LangSmith or a Langfuse export, in their old and new forms."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any

from inspector.core.cost.usage import own_metadata
from inspector.core.moments import in_utc
from inspector.core.secrets import mask_metadata, redact
from inspector.core.thread.history import AGENT_NAME
from inspector.core.thread.messages import as_message, build_message, role_of
from inspector.core.thread.records import Call, Message, ToolCall, Usage, finish_reason
from inspector.recording import requests
from inspector.stores.decode import masked_message

Item = dict[str, Any]  # a LangSmith run or a Langfuse observation
_CONTAINERS = ("runs", "items", "post", "patch", "child_runs", "observations", "data", "trace", "traces")
_THREAD_KEYS = ("thread_id", "session_id", "conversation_id", "langfuse_session_id")
_WRITES_BY_LIFETIME = ("input_cache_creation_5m", "input_cache_creation_1h")
_HAS_INPUT_OPTIONS = re.compile("anthropic|claude|google|gemini|bedrock", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class TracedCall:
    """A call, and what its trace says about its place."""

    thread_id: str
    call: Call
    task_id: str
    step: int | None


def traced_calls(values: list[Any]) -> list[TracedCall]:
    items = _merged(values)
    return [_traced(item, items) for item in items.values() if _is_model_call(item)]


def has_next_page(value: Any) -> bool | None:
    """None if the value is not one page of an API's answer."""
    if not isinstance(value, dict) or "id" in value:
        return None
    meta = value.get("meta") or {}
    if "totalPages" in meta:
        return bool(meta.get("page", 1) < meta["totalPages"])
    if value.keys() & {"meta", "items", "cursors"}:
        return bool(meta.get("cursor") or value.get("next_cursor") or (value.get("cursors") or {}).get("next"))
    return None


def masked_call(call: Call, secrets: Iterable[str]) -> Call:
    if not secrets:
        return call
    sent = tuple(masked_message(message, secrets) for message in call.input)
    return replace(call, input=sent, output=call.output and masked_message(call.output, secrets))


def _merged(values: Iterable[Any]) -> dict[str, Item]:
    """By id. LangSmith can split one run into a `post` and a `patch`."""
    items: dict[str, Item] = {}
    for item in _flattened(list(values)):
        items.setdefault(str(item["id"]), {}).update(
            {key: value for key, value in item.items() if value not in (None, {})}
        )
    return items


def _flattened(value: Any) -> Iterator[Item]:
    if isinstance(value, list):
        for each in value:
            yield from _flattened(each)
    elif isinstance(value, dict):
        if "id" in value:
            yield value
        for key in _CONTAINERS:
            yield from _flattened(value.get(key))


def _is_model_call(item: Item) -> bool:
    return str(item.get("run_type") or item.get("type")).upper() in ("LLM", "GENERATION")


def _unpacked(value: Any) -> Any:
    """Langfuse keeps JSON inside strings, sometimes twice."""
    with suppress(ValueError):
        while isinstance(value, str) and value.startswith(("{", "[", '"')):
            value = json.loads(value)
    return value


def _metadata(item: Item) -> dict[str, Any]:
    given = _unpacked((item.get("extra") or {}).get("metadata") or item.get("metadata"))
    return {key: _unpacked(value) for key, value in given.items()} if isinstance(given, dict) else {}


def _traced(item: Item, items: Mapping[str, Item]) -> TracedCall:
    trace_id = str(item.get("trace_id") or item.get("traceId") or "")
    trace = items.get(trace_id, {})
    metadata = _metadata(trace) | _metadata(item)
    model = str(metadata.get("ls_model_name") or item.get("model") or item.get("providedModelName") or "")
    client = str(metadata.get("ls_provider") or "")
    call = _from_langsmith(item, client) if "run_type" in item else _from_langfuse(item, client, model)
    namespace, _, task = str(metadata.get("langgraph_checkpoint_ns", "")).rpartition("|")
    started, ended = (_time(item.get(f"{name}_time") or item.get(f"{name}Time")) for name in ("start", "end"))
    call = replace(
        masked_call(call, mask_metadata(metadata)),
        node=str(metadata.get("langgraph_node") or item.get("name") or ""),
        namespace=namespace,
        started=started.isoformat() if started else "",
        seconds=(ended - started).total_seconds() if started and ended else None,
        model=model,
        agent=str(metadata.get(AGENT_NAME) or ""),
        labels=tuple((key, str(value)) for key, value in own_metadata(metadata).items()),
    )
    step = str(metadata.get("langgraph_step", ""))
    # A LangSmith run's own `session_id` is its project, so only the one in the metadata counts.
    groups = [*map(metadata.get, _THREAD_KEYS), item.get("thread_id"), item.get("sessionId"), trace.get("sessionId")]
    thread_id = str(next(filter(None, groups), trace_id))
    return TracedCall(thread_id, call, task.partition(":")[2], int(step) if step.isdecimal() else None)


def _time(text: object) -> datetime | None:
    return in_utc(text) if isinstance(text, str) else None


def _fields(raw: Any) -> Any:
    """Of a message, also in the form of LangChain's `dumpd`."""
    return {"role": raw["id"][-1], **raw["kwargs"]} if isinstance(raw, dict) and "kwargs" in raw else raw


def _message(raw: Any) -> Message:
    fields = _fields(raw)
    return as_message(fields) or build_message(role_of(fields.get("role")) or "other", fields)


def _messages(sent: Iterable[Any]) -> Iterator[Message]:
    """Langfuse's JavaScript SDK gives a tool's result the tool's name as its role, and no call id."""
    waiting: list[ToolCall] = []
    for raw in sent:
        message, role = _message(raw), raw.get("role") if isinstance(raw, dict) else None
        if asked := next((each for each in waiting if each.name == role), None):
            message = replace(message, role="tool", name=asked.name, tool_call_id=message.tool_call_id or asked.id)
        unanswered = (each for each in waiting if each.id != message.tool_call_id)
        waiting = list(unanswered if message.role == "tool" else message.tool_calls)
        yield message


def _request(item: Item, sent: list[Any], client: str, options: Mapping[str, Any]) -> Call:
    """By the rules that the Recorder follows."""
    about_each = [_about(each) for each in sent]
    provider = replace(requests.provider_context(about_each, client, options), is_hidden=not sent)
    messages = requests.request_input(_messages(sent), options) if sent else ()
    return Call(str(item["id"]), "", "", messages, tools=requests.request_schemas(options), provider=provider)


def _about(raw: Any) -> dict[str, Any]:
    fields = _fields(raw)
    return (fields.get("response_metadata") or {}) if isinstance(fields, dict) else {}


def _from_langsmith(run: Item, client: str) -> Call:
    sent = run.get("inputs", {}).get("messages") or []
    sent = sent[0] if sent and isinstance(sent[0], list) else sent
    generations = run.get("outputs", {}).get("generations") or [[{}]]
    generation = generations[0][0] if isinstance(generations[0], list) else generations[0]
    reply = _fields(generation.get("message"))
    about = _about(reply) | (generation.get("generation_info") or {})
    settings = run.get("serialized") or run.get("manifest") or {}
    options = requests.request_options(settings, run.get("extra", {}).get("invocation_params") or {})
    # Only the model's own settings show these two options, and an export has the settings only if it asked for them.
    may_chain = not settings.get("kwargs") and any(requests.is_response(_about(each)) for each in sent)
    may_be_cached = not settings.get("kwargs") and client == "google_genai"
    call = _request(run, sent, client, {"use_previous_response_id": may_chain, **options})
    used = (reply or {}).get("usage_metadata")
    return replace(
        call,
        provider=replace(requests.with_reply(call.provider, about), lacks_options=may_chain or may_be_cached),
        output=_message(reply) if reply else None,
        usage=requests.reported_usage(used) if used else None,
        finish_reason=finish_reason(about),
        error=redact(str(run.get("error", "")).partition("Traceback")[0].strip()),
    )


def _from_langfuse(observation: Item, client: str, model: str) -> Call:
    given, reply = _unpacked(observation.get("input")), _unpacked(observation.get("output"))
    given = given if isinstance(given, dict) else {"messages": given}
    listed = given["messages"] if isinstance(given.get("messages"), list) else []
    # Langfuse adds each tool's schema to the input, as a tool message that answers no call.
    schemas = [
        each
        for each in listed
        if each.get("role") == "tool" and isinstance(each.get("content"), dict) and "tool_call_id" not in each
    ]
    options = {**(_unpacked(observation.get("modelParameters")) or {}), **given}
    options["tools"] = [each["content"] for each in schemas] or given.get("tools")
    call = _request(observation, [each for each in listed if each not in schemas], client, options)
    has_failed = observation.get("level") == "ERROR"
    output = None if has_failed or not reply else _message(reply if isinstance(reply, dict) else ["ai", str(reply)])
    # Langfuse keeps only a request's sampling options. The others add no text to a plain chat completion. A reply in
    # blocks comes from another API, and one in JSON may follow a schema that we cannot see.
    is_plain_chat = output and not output.blocks and not output.text.lstrip().startswith("{")
    lacks_options = not is_plain_chat or bool(_HAS_INPUT_OPTIONS.search(client or model))
    provider = replace(call.provider, lacks_options=lacks_options)
    if lacks_options and client in ("openai", "azure", "google_genai"):  # these can continue from the last reply
        last_reply = max((place for place, each in enumerate(call.input, 1) if each.role == "ai"), default=0)
        provider = replace(provider, continues_at=last_reply, uses_responses_api=client != "google_genai")
    return replace(
        call,
        provider=provider,
        output=output,
        usage=_langfuse_usage(_unpacked(observation.get("usageDetails") or observation.get("usage_details")) or {}),
        error=redact(str(observation.get("statusMessage") or "it failed")) if has_failed else "",
    )


def _langfuse_usage(used: Mapping[str, int]) -> Usage | None:
    """Langfuse splits each count into parts, and names them in another way for each provider."""
    if used.keys() & {"cache_read_input_tokens", "cache_creation_input_tokens", *_WRITES_BY_LIFETIME}:
        return _langfuse_anthropic_usage(used)
    tokens_in, tokens_out = _langfuse_total(used, "input", "cache_read"), _langfuse_total(used, "output", "reasoning")
    details = {key.removeprefix("input_"): count for key, count in used.items()}
    usage = {"input_tokens": tokens_in, "output_tokens": tokens_out, "input_token_details": details}
    return requests.reported_usage(usage) if tokens_in else None


def _langfuse_anthropic_usage(used: Mapping[str, int]) -> Usage:
    """Before its SDK 5.4, `cache_creation_input_tokens` holds all writes. Since then, only those with no lifetime."""
    read = used.get("cache_read_input_tokens")
    writes = [used[key] for key in ("cache_creation_input_tokens", *_WRITES_BY_LIFETIME) if key in used]
    for_an_hour = used.get("input_cache_creation_1h", used.get("cache_creation_ephemeral_1h_input_tokens"))
    tokens_in = used.get("input", 0) + (read or 0) + sum(writes)
    return Usage(tokens_in, used.get("output", 0), read, sum(writes) if writes else None, for_an_hour)


def _langfuse_total(used: Mapping[str, int], side: str, priced_apart: str) -> int:
    for tier in ("priority", "flex"):  # on these tiers of OpenAI the parts overlap
        if f"{side}_{tier}" in used:
            return used[f"{side}_{tier}"] + used.get(f"{side}_{tier}_{priced_apart}", 0)
    return sum(count for key, count in used.items() if key.startswith(side))
