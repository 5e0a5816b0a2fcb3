"""The callback that ties each model call's exact input to the checkpoint it read."""

import json
import os
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial
from typing import Any
from uuid import UUID

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.messages import BaseMessage
from langchain_core.outputs import LLMResult
from langgraph.runtime import get_runtime

from inspector.core.errors import InspectorError, logger
from inspector.core.messages import plain
from inspector.core.records import Call, Message, Usage, finish_reason
from inspector.core.secrets import redact
from inspector.database.connection import Database
from inspector.database.sqlite import SqliteDatabase
from inspector.models.conversion import to_record
from inspector.recording.calls_file import calls_file
from inspector.recording.log_reader import CallLog
from inspector.recording.log_writer import save
from inspector.stores.sqlite import open_read_only

_CREDENTIALS = ("headers", "authorization", "authorization_token")  # a remote MCP tool's entry can carry them


class CallRecorder(BaseCallbackHandler):
    """What `Recorder` and the app share. The app adds the thread's settings to each record."""

    run_inline = False  # under ainvoke, LangChain then runs these methods off the event loop and waits for them
    ignore_chain = ignore_agent = ignore_retriever = ignore_retry = ignore_custom_event = True

    def __init__(self, save: Callable[[str, Call], None], settings: str = "") -> None:
        self._save = save  # takes the thread's id and the call
        self._settings = settings
        self._running: dict[UUID, tuple[str, Call, float]] = {}
        self._last_warning = ""

    def on_chat_model_start(
        self, serialized: dict[str, Any], messages: list[list[BaseMessage]], *, run_id: UUID, **details: Any
    ) -> None:
        # `serialized` is never saved: it holds the client's default headers.
        with self._harmless():
            metadata, parameters = details.get("metadata") or {}, details.get("invocation_params") or {}
            call = Call(
                id=str(run_id),
                node=str(metadata.get("langgraph_node", "")),
                checkpoint_id=_checkpoint_read(),
                input=tuple(map(to_record, messages[0])),
                namespace=str(metadata.get("langgraph_checkpoint_ns", "")).rpartition("|")[0],
                started=datetime.now(UTC).isoformat(),
                model=str(metadata.get("ls_model_name") or parameters.get("_type") or ""),
                tools=_schemas(parameters.get("tools") or parameters.get("functions")),
                settings=self._settings,
            )
            thread_id = str(metadata.get("thread_id", ""))
            self._save(thread_id, call)
            self._running[run_id] = (thread_id, replace(call, input=(), tools=""), time.perf_counter())

    def on_llm_end(self, response: LLMResult, *, run_id: UUID, **details: Any) -> None:
        with self._harmless():
            generation = response.generations[0][0]
            reply = getattr(generation, "message", None)
            used = getattr(reply, "usage_metadata", None)
            about = {**getattr(reply, "response_metadata", {}), **(generation.generation_info or {})}
            self._finish(
                run_id,
                output=to_record(reply) if reply else Message("ai", generation.text),
                usage=_usage(used) if used else None,
                finish_reason=finish_reason(about),
            )

    def on_llm_error(self, error: BaseException, *, run_id: UUID, **details: Any) -> None:
        with self._harmless():
            text = str(error) if isinstance(error, InspectorError) else f"{type(error).__name__}: {error}"
            self._finish(run_id, error=redact(text, _header_values(error)))

    def _finish(self, run_id: UUID, **result: Any) -> None:
        if run_id in self._running:
            thread_id, call, started = self._running.pop(run_id)
            self._save(thread_id, replace(call, seconds=time.perf_counter() - started, **result))

    @contextmanager
    def _harmless(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # recording must never break the run that it watches
            if (warning := redact(str(error))) != self._last_warning:
                logger.warning("Recorder could not save a model call: %s", warning)
            self._last_warning = warning


class Recorder(CallRecorder):
    """Records any graph's model calls, for State Inspector to join to its checkpoints.

    With a path, they go into a SQLite file. Without one, they stay in memory for `from_graph`.

    >>> config = {"configurable": {"thread_id": "1"}, "callbacks": [Recorder()]}
    """

    def __init__(self, path: str | os.PathLike[str] | None = None) -> None:
        self._place = SqliteDatabase(None) if path is None else calls_file(os.fspath(path))
        super().__init__(partial(save, self._place) if isinstance(self._place, Database) else self._place.save)

    def __repr__(self) -> str:
        return "Recorder()" if isinstance(self._place, Database) else f"Recorder({self._place.path!r})"

    def call_log(self) -> CallLog:
        """What has been recorded so far. For `from_graph`; not a public method."""
        return CallLog(self._place if isinstance(self._place, Database) else open_read_only(self._place.path))


def recorder_for(database: Database, settings: str = "") -> CallRecorder:
    """Records in the app's own database."""
    return CallRecorder(partial(save, database), settings)


def _usage(used: Mapping[str, Any]) -> Usage:
    details = used.get("input_token_details") or {}
    cached = (details.get("cache_read") or 0) + (details.get("cache_creation") or 0)
    # The input should include the cached tokens. When it is smaller than they are, the server has left them out.
    return Usage(
        used["input_tokens"] + (cached if cached > used["input_tokens"] else 0),
        used["output_tokens"],
        details.get("cache_read"),
    )


def _checkpoint_read() -> str:
    # Not the callback's metadata: on a replay that names the requested checkpoint, not the fork that ran.
    try:
        return get_runtime().execution_info.checkpoint_id  # type: ignore[union-attr]
    except (RuntimeError, AttributeError, KeyError):  # the call was made outside a graph
        return ""


def _schemas(tools: Any) -> str:
    entries = [{k: v for k, v in t.items() if k not in _CREDENTIALS} if isinstance(t, dict) else t for t in tools or ()]
    return json.dumps(plain(entries)) if entries else ""


def _header_values(error: BaseException) -> list[str]:
    """A server can echo a request's key in its error, whatever shape the key has."""
    headers = getattr(getattr(error, "request", None), "headers", {})
    secret = [
        value for name, value in headers.items() if any(word in name.lower() for word in ("auth", "key", "token"))
    ]
    return [value.removeprefix("Bearer ") for value in secret]
