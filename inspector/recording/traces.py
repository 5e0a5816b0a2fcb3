"""Model calls from a LangSmith or a Langfuse export, in place of a Recorder's file."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import Any

from inspector.core.cost.usage import own_metadata
from inspector.core.errors import InspectorError
from inspector.core.secrets import mask_metadata, redact, without_credentials
from inspector.core.thread.history import AGENT_NAME, History
from inspector.core.thread.messages import as_message, build_message, role_of
from inspector.core.thread.prompt import INSTRUCTIONS_ID
from inspector.core.thread.records import Call, Message, ProviderContext, Usage
from inspector.stores.search import Match, Needle

Item = dict[str, Any]  # a LangSmith run or a Langfuse observation
_CONTAINERS = ("runs", "post", "patch", "child_runs", "observations", "data", "trace", "traces")


@dataclass(frozen=True, slots=True)
class TracedCall:
    """A call, and what its trace says about its place."""

    thread_id: str
    call: Call
    task_id: str
    step: int | None


class TraceLog:
    """An export, read once. It is a `CallSource`."""

    def __init__(self, values: Iterable[Any], label: str) -> None:
        self.label = label
        self._threads: dict[str, list[TracedCall]] = {}
        shared: dict[Message, Message] = {}
        try:
            items = _merged(values)
            found = [_traced(item, items) for item in items.values() if _is_model_call(item)]
        except (AttributeError, IndexError, KeyError, TypeError, ValueError, RecursionError) as error:
            raise InspectorError(
                f"{label} looks like a trace export, but a part of it is not as expected ({error!r})."
            ) from None
        for each in sorted(found, key=lambda each: each.call.started):
            call = replace(each.call, input=tuple(shared.setdefault(message, message) for message in each.call.input))
            self._threads.setdefault(each.thread_id, []).append(replace(each, call=call))
        if all(each.call.provider.is_hidden for each in found):
            raise InspectorError(
                f"{label} has no model call with its input. Export LangSmith runs of the type llm, "
                "or a Langfuse trace with "
                "its observations. OpenTelemetry spans are not read. To open a conversation file, "
                "use Inspect or Compare."
            )

    def thread_ids(self) -> list[str]:
        return list(self._threads)

    def last_checkpoints(self) -> dict[str, str]:
        return dict.fromkeys(self._threads, "")  # a trace names no checkpoint

    def all_stamps(self) -> dict[str, object]:
        return {thread_id: self.stamp(thread_id) for thread_id in self._threads}

    def stamp(self, thread_id: str) -> tuple[int, ...]:
        return (len(self._threads.get(thread_id, ())),)

    def find(self, needle: Needle, thread_ids: Iterable[str]) -> Iterator[Match]:
        for thread_id in thread_ids:
            messages = {
                message for each in self._threads[thread_id] for message in (*each.call.input, each.call.output)
            }
            yield from (Match(thread_id, None, "call record") for m in messages if m and needle.within(m.shown))

    def read(self, thread_id: str, known: Sequence[Call] = (), stored: History | None = None) -> tuple[Call, ...]:
        traced = self._threads.get(thread_id, [])
        if not stored:
            return tuple(each.call for each in traced)
        tasks: dict[str, set[str]] = {}
        for write in stored.writes:
            tasks.setdefault(write.task_id, set()).add(write.checkpoint_id)
        return tuple(
            _masked(replace(each.call, checkpoint_id=_checkpoint(stored, each, tasks)), stored.secrets)
            for each in traced
        )


def _checkpoint(history: History, traced: TracedCall, tasks: Mapping[str, set[str]]) -> str:
    """The checkpoint that a call read, if that is certain: its task wrote there, or its reply comes just after."""
    call = traced.call
    if traced.task_id in tasks:
        found = tasks[traced.task_id]
    else:
        rows = (row for row in history.checkpoints if row.step + 1 == traced.step and row.namespace == call.namespace)
        reply_id = call.output.id if call.output else ""
        found = {
            row.id
            for row in rows
            if call.node in row.next and any(history.holds(child, reply_id) for child in history.children(row))
        }
    return next(iter(found)) if len(found) == 1 else ""


def _masked(call: Call, secrets: Iterable[str]) -> Call:
    def masked(message: Message) -> Message:
        calls = tuple(replace(each, arguments=redact(each.arguments, secrets)) for each in message.tool_calls)
        return replace(
            message, text=redact(message.text, secrets), blocks=redact(message.blocks, secrets), tool_calls=calls
        )

    if not secrets:
        return call
    return replace(call, input=tuple(map(masked, call.input)), output=call.output and masked(call.output))


# Reading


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
    return item.get("run_type") == "llm" or str(item.get("type")).upper() == "GENERATION"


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
    metadata = _metadata(items.get(trace_id, {})) | _metadata(item)
    call = _from_langsmith(item) if "run_type" in item else _from_langfuse(item)
    call = _with_options(call, item)
    namespace, _, task = str(metadata.get("langgraph_checkpoint_ns", "")).rpartition("|")
    started, ended = (_time(item.get(f"{name}_time") or item.get(f"{name}Time")) for name in ("start", "end"))
    secrets = mask_metadata(metadata)
    call = replace(
        _masked(call, secrets),
        node=str(metadata.get("langgraph_node") or item.get("name") or ""),
        namespace=namespace,
        started=started.isoformat() if started else "",
        seconds=(ended - started).total_seconds() if started and ended else None,
        model=str(metadata.get("ls_model_name") or item.get("model") or item.get("providedModelName") or ""),
        agent=str(metadata.get(AGENT_NAME) or ""),
        labels=tuple((key, str(value)) for key, value in own_metadata(metadata).items()),
    )
    step = str(metadata.get("langgraph_step", ""))
    thread_id = metadata.get("thread_id") or items.get(trace_id, {}).get("sessionId") or trace_id
    return TracedCall(str(thread_id), call, task.partition(":")[2], int(step) if step.isdecimal() else None)


def _with_options(call: Call, item: Item) -> Call:
    """What the request had besides its messages."""
    options: dict[str, Any] = {}
    for part in (
        (item.get("serialized") or {}).get("kwargs"),
        (item.get("extra") or {}).get("invocation_params"),
        _unpacked(item.get("modelParameters")),
    ):
        options |= part if isinstance(part, dict) else {}
    if not call.input:
        return replace(call, provider=ProviderContext(is_hidden=True))
    if isinstance(options.get("instructions"), str):
        call = replace(call, input=(Message("system", options["instructions"], INSTRUCTIONS_ID), *call.input))
    is_chained = any(options.get(name) for name in ("previous_response_id", "use_previous_response_id", "conversation"))
    return replace(call, provider=ProviderContext(bool(options.get("use_responses_api")), 0 if is_chained else None))


def _time(text: object) -> datetime | None:
    time = datetime.fromisoformat(text) if isinstance(text, str) else None
    return time and time.replace(tzinfo=time.tzinfo or UTC).astimezone(UTC)


def _fields(raw: Any) -> Any:
    """Of a message, also in the form of LangChain's `dumpd`."""
    return {"role": raw["id"][-1], **raw["kwargs"]} if isinstance(raw, dict) and "kwargs" in raw else raw


def _message(raw: Any) -> Message:
    fields = _fields(raw)
    return as_message(fields) or build_message(role_of(fields.get("role")) or "other", fields)


def _from_langsmith(run: Item) -> Call:
    sent = run.get("inputs", {}).get("messages") or []
    sent = sent[0] if sent and isinstance(sent[0], list) else sent
    generations = run.get("outputs", {}).get("generations") or [[{}]]
    generation = generations[0][0] if isinstance(generations[0], list) else generations[0]
    reply = _fields(generation.get("message"))
    used = (reply or {}).get("usage_metadata")
    cached = (used.get("input_token_details") or {}).get("cache_read") if used else None
    tools = run.get("extra", {}).get("invocation_params", {}).get("tools")
    return Call(
        id=str(run["id"]),
        node="",
        checkpoint_id="",
        input=tuple(map(_message, sent)),
        tools=_schemas(tools or []),
        output=_message(reply) if reply else None,
        usage=Usage(used["input_tokens"], used["output_tokens"], cached) if used else None,
        error=redact(str(run.get("error", "")).partition("Traceback")[0].strip()),
    )


def _from_langfuse(observation: Item) -> Call:
    given, reply = _unpacked(observation.get("input")), _unpacked(observation.get("output"))
    sent = (given.get("messages") if isinstance(given, dict) else given) or []
    sent = sent if isinstance(sent, list) else []
    # Langfuse adds each tool's schema to the input, as a tool message that answers no call.
    schemas = [
        each
        for each in sent
        if each.get("role") == "tool" and isinstance(each.get("content"), dict) and "tool_call_id" not in each
    ]
    used = _unpacked(observation.get("usageDetails") or observation.get("usage_details")) or {}
    tokens_in, tokens_out = (sum(n for key, n in used.items() if key.startswith(side)) for side in ("input", "output"))
    has_failed = observation.get("level") == "ERROR"
    return Call(
        id=str(observation["id"]),
        node="",
        checkpoint_id="",
        input=tuple(_message(each) for each in sent if each not in schemas),
        tools=_schemas(
            [each["content"] for each in schemas] or (given.get("tools") or [] if isinstance(given, dict) else [])
        ),
        output=None if has_failed or not reply else _message(reply if isinstance(reply, dict) else ["ai", str(reply)]),
        usage=Usage(tokens_in, tokens_out, used.get("input_cache_read")) if tokens_in else None,
        error=redact(str(observation.get("statusMessage") or "it failed")) if has_failed else "",
    )


def _schemas(tools: Sequence[Any]) -> str:
    return json.dumps([without_credentials(tool) for tool in tools]) if tools else ""
