"""The callbacks that tie each model call's exact input to the state that it read."""

import json
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any
from uuid import UUID

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.messages import BaseMessage, ToolMessage
from langchain_core.outputs import LLMResult
from langgraph.runtime import get_runtime
from langgraph.types import Command

from inspector.core.errors import InspectorError, logger
from inspector.core.secrets import redact, secrets_in
from inspector.core.thread.records import Call, Message, finish_reason
from inspector.models.conversion import to_record
from inspector.recording import requests
from inspector.recording.graph_watch import GraphWatch

Save = Callable[[str, Call], None]  # takes the thread's id and the call


class CallRecorder(BaseCallbackHandler):
    """Records model calls. The app adds the thread's settings to each record."""

    run_inline = False  # under ainvoke, LangChain then runs these methods off the event loop and waits for them
    ignore_chain = ignore_agent = ignore_retriever = ignore_retry = ignore_custom_event = True

    def __init__(self, save: Save, settings: str = "") -> None:
        self._save = save
        self._settings = settings
        self._running: dict[UUID, tuple[str, Call, float]] = {}
        self._graphs = GraphWatch()

    def on_chat_model_start(
        self, serialized: dict[str, Any], messages: list[list[BaseMessage]], *, run_id: UUID, **details: Any
    ) -> None:
        with harmless():
            metadata = details.get("metadata") or {}
            options = requests.request_options(serialized, details.get("invocation_params") or {})
            namespace = metadata.get("langgraph_checkpoint_ns", "")
            sent = requests.request_input(map(self._graphs.converter(namespace), messages[0]), options)
            about_each = [message.response_metadata for message in messages[0]]
            call = Call(
                id=str(run_id),
                node=str(metadata.get("langgraph_node", "")),
                checkpoint_id=checkpoint_read(),
                input=sent,
                namespace=namespace.rpartition("|")[0],
                started=datetime.now(UTC).isoformat(),
                model=str(metadata.get("ls_model_name") or options.get("_type") or ""),
                tools=requests.request_schemas(options),
                settings=self._settings,
                agent=str(metadata.get("lc_agent_name") or ""),
                provider=requests.provider_context(about_each, str(metadata.get("ls_provider") or ""), options),
            )
            thread_id, call = str(metadata.get("thread_id", "")), self._graphs.with_state(call, namespace)
            self._running[run_id] = (thread_id, call, time.perf_counter())
            self._save(thread_id, call)

    def on_llm_end(self, response: LLMResult, *, run_id: UUID, **details: Any) -> None:
        with harmless():
            generation = response.generations[0][0]
            reply = getattr(generation, "message", None)
            used = getattr(reply, "usage_metadata", None)
            about = {**getattr(reply, "response_metadata", {}), **(generation.generation_info or {})}
            self._finish(
                run_id,
                about,
                output=to_record(reply) if reply else Message("ai", generation.text),
                usage=requests.reported_usage(used) if used else None,
                finish_reason=finish_reason(about),
            )

    def on_llm_error(self, error: BaseException, *, run_id: UUID, **details: Any) -> None:
        with harmless():
            text = str(error) if isinstance(error, InspectorError) else f"{type(error).__name__}: {error}"
            self._finish(run_id, {}, error=redact(text, _header_values(error)))

    def _finish(self, run_id: UUID, about: Mapping[str, Any], **result: Any) -> None:
        if run_id not in self._running:
            return
        thread_id, call, started = self._running.pop(run_id)
        provider = requests.with_reply(call.provider, about)
        call = replace(call, seconds=time.perf_counter() - started, provider=provider, **result)
        self._graphs.call_ended(thread_id, call)
        self._save(thread_id, call)


class GraphRecorder(CallRecorder):
    """Also follows the nodes and the tools, for graphs that are not ours."""

    ignore_chain = ignore_agent = False

    def on_tool_start(self, serialized: dict[str, Any], input_str: str, *, run_id: UUID, **details: Any) -> None:
        with harmless():
            metadata = details.get("metadata") or {}
            run = Call(
                id=str(run_id),
                node=str(metadata.get("langgraph_node", "")),
                checkpoint_id=checkpoint_read(),
                input=(tool_arguments(details.get("inputs") or input_str),),
                namespace=metadata.get("langgraph_checkpoint_ns", "").rpartition("|")[0],
                started=datetime.now(UTC).isoformat(),
                model=str(serialized.get("name") or ""),
            )
            self._running[run_id] = (str(metadata.get("thread_id", "")), run, time.perf_counter())

    def on_tool_end(self, output: Any, *, run_id: UUID, **details: Any) -> None:
        """Middleware may change the result before it is stored. If it does not, the file has the text only once."""
        with harmless():
            thread_id, run, started = self._running.pop(run_id, ("", None, 0.0))
            if run:
                result, about = _own_result(output, run.model)
                run = replace(run, input=()) if result.tool_call_id else run  # the tool call has the arguments
                self._save(
                    thread_id, replace(run, output=result, settings=about, seconds=time.perf_counter() - started)
                )

    def on_tool_error(self, error: BaseException, *, run_id: UUID, **details: Any) -> None:
        self._running.pop(run_id, None)

    def on_chain_start(self, serialized: dict[str, Any], inputs: Any, *, run_id: UUID, **details: Any) -> None:
        with harmless():
            self._graphs.started(run_id, inputs, details)

    def on_chain_end(self, outputs: Any, *, run_id: UUID, **details: Any) -> None:
        with harmless():
            if last_call := self._graphs.ended(run_id, outputs):
                self._save(*last_call)

    def on_chain_error(self, error: BaseException, *, run_id: UUID, **details: Any) -> None:
        self._graphs.failed(run_id)


@contextmanager
def harmless() -> Iterator[None]:
    try:
        yield
    except Exception as error:  # recording must never break the run that it watches
        logger.warning("Recorder could not save a model call: %s", redact(str(error)))


def tool_arguments(given: object) -> Message:
    """What a node gave to a tool that it ran itself. A key's value is masked."""
    plain = (
        {key: each for key, each in given.items() if isinstance(each, str | int | float)}
        if isinstance(given, dict)
        else {}
    )
    text = json.dumps(plain, ensure_ascii=False, sort_keys=True) if isinstance(given, dict) else str(given)
    return Message("human", redact(text, secrets_in(plain).values()))


def _own_result(output: Any, name: str) -> tuple[Message, str]:
    """What a tool gave, as a message with keys masked. Also gives its form as JSON, unless it was a plain message."""
    update = getattr(output, "update", None)
    written = update.get("messages") if isinstance(update, dict) else output
    found = [each for each in (written if isinstance(written, list) else [written]) if isinstance(each, ToolMessage)]
    result = to_record(found[-1]) if found else Message("tool", "", name=name)
    about: dict[str, Any] = {}
    if isinstance(output, Command):
        targets = output.goto if isinstance(output.goto, list | tuple) else [output.goto]
        about = {"form": "command", "goto": [each if isinstance(each, str) else None for each in targets]}
    elif not isinstance(output, ToolMessage):  # a node ran the tool itself, with no tool call
        about = {"form": "other"}
        with suppress(TypeError, ValueError):
            result, about = replace(result, text=json.dumps(output, ensure_ascii=False)), {"form": "json"}
    return replace(result, text=redact(result.text), blocks=redact(result.blocks)), json.dumps(about) if about else ""


def checkpoint_read() -> str:
    # Not the callback's metadata: on a replay that names the requested checkpoint, not the fork that ran.
    try:
        return get_runtime().execution_info.checkpoint_id  # type: ignore[union-attr]
    except (RuntimeError, AttributeError, KeyError):  # the call was made outside a graph
        return ""


def _header_values(error: BaseException) -> list[str]:
    """A server can echo a request's key in its error, whatever shape the key has."""
    headers = getattr(getattr(error, "request", None), "headers", {})
    secret = [
        value for name, value in headers.items() if any(word in name.lower() for word in ("auth", "key", "token"))
    ]
    return [value.removeprefix("Bearer ") for value in secret]
