"""While a replay runs, this stands between LangChain and the world: no model, tool or new connection gets out."""

import inspect
import socket
import sys
import threading
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any, Protocol
from unittest.mock import patch

from langchain_core.callbacks import manager
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, AIMessageChunk, BaseMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langchain_core.tools import BaseTool

from inspector.core.errors import InspectorError

REALLY = object()  # from `Director`: let the real model or tool do it
_EXPECTED = {
    (BaseChatModel, "_generate_with_cache"): "run_manager",
    (BaseChatModel, "_agenerate_with_cache"): "run_manager",
    (BaseChatModel, "_should_stream"): "async_api",
    (BaseTool, "run"): "tool_call_id",
    (BaseTool, "arun"): "tool_call_id",
    (manager, "_configure"): "local_callbacks",
}
_OUR_KIND = ("inspector.", "langgraph.", "langchain_core.callbacks.", "langchain_core.tracers.event_stream")
_one_at_a_time = threading.Lock()


class Director(Protocol):
    """Decides what each model and tool gives."""

    def reply(self, model: BaseChatModel, messages: list[BaseMessage], run: Any, options: dict[str, Any]) -> object: ...

    def result(self, tool: BaseTool, given: object, call_id: str | None) -> object: ...

    def refuse_connection(self, address: object) -> Exception: ...


@contextmanager
def intercepted(director: Director, *, allow_network: bool) -> Iterator[None]:
    """For the whole process, since a node can start threads. All is put back at the end."""
    for (owner, name), parameter in _EXPECTED.items():
        if not hasattr(owner, name) or parameter not in inspect.signature(getattr(owner, name)).parameters:
            raise InspectorError(
                f"This version of LangChain has changed {name}, so a replay could reach a real model or tool. "
                "Update State Inspector, or install an older langchain-core."
            )
    real_calls: list[object] = []
    with _one_at_a_time, ExitStack() as patches:
        replacements = [*_for_models(director, real_calls), *_for_tools(director), _for_callbacks()]
        for owner, name, new in replacements + ([] if allow_network else _for_network(director, real_calls)):
            patches.enter_context(patch.object(owner, name, new))
        yield


def _for_models(director: Director, real_calls: list[object]) -> list[tuple[Any, str, Any]]:
    real, real_async = BaseChatModel._generate_with_cache, BaseChatModel._agenerate_with_cache

    @contextmanager
    def online() -> Iterator[None]:
        real_calls.append(None)
        try:
            yield
        finally:
            real_calls.pop()

    def generate(model: Any, messages: Any, stop: Any = None, run_manager: Any = None, **options: Any) -> ChatResult:
        reply = director.reply(model, messages, run_manager, options)
        if isinstance(reply, AIMessage):
            return ChatResult(generations=[ChatGeneration(message=reply)])
        with online():
            return real(model, messages, stop, run_manager, **options)

    async def agenerate(
        model: Any, messages: Any, stop: Any = None, run_manager: Any = None, **options: Any
    ) -> ChatResult:
        reply = director.reply(model, messages, run_manager, options)
        if isinstance(reply, AIMessage):
            return ChatResult(generations=[ChatGeneration(message=reply)])
        with online():
            return await real_async(model, messages, stop, run_manager, **options)

    def stream(model: Any, *arguments: Any, **options: Any) -> Iterator[AIMessageChunk]:
        yield _as_chunk(model.invoke(*arguments, **options))

    async def astream(model: Any, *arguments: Any, **options: Any) -> AsyncIterator[AIMessageChunk]:
        yield _as_chunk(await model.ainvoke(*arguments, **options))

    def refuse(*arguments: Any, **options: Any) -> None:
        raise InspectorError("A replay cannot stand in for a model's stream_events. Use invoke or stream.")

    found = {"_generate_with_cache": generate, "_agenerate_with_cache": agenerate, "stream": stream, "astream": astream}
    found |= dict.fromkeys(("_should_stream", "_should_use_protocol_streaming"), lambda *given, **options: False)
    found |= dict.fromkeys(("_iter_v2_events", "_aiter_v2_events"), refuse)
    return [(BaseChatModel, name, new) for name, new in found.items() if hasattr(BaseChatModel, name)]


def _as_chunk(reply: AIMessage) -> AIMessageChunk:
    return AIMessageChunk(**{name: value for name, value in reply if name != "type"})


def _for_tools(director: Director) -> list[tuple[Any, str, Any]]:
    real, real_async = BaseTool.run, BaseTool.arun

    def run(tool: BaseTool, tool_input: Any, *arguments: Any, **options: Any) -> Any:
        result = director.result(tool, tool_input, options.get("tool_call_id"))
        return real(tool, tool_input, *arguments, **options) if result is REALLY else result

    async def arun(tool: BaseTool, tool_input: Any, *arguments: Any, **options: Any) -> Any:
        result = director.result(tool, tool_input, options.get("tool_call_id"))
        return await real_async(tool, tool_input, *arguments, **options) if result is REALLY else result

    return [(BaseTool, "run", run), (BaseTool, "arun", arun)]


def _for_callbacks() -> tuple[Any, str, Any]:
    """A tracer that the user has tied to a model or a subgraph must not see the replay."""
    real: Callable[..., Any] = manager._configure

    def configure(*arguments: Any, **options: Any) -> Any:
        made = real(*arguments, **options)
        for handler in [each for each in made.handlers if not type(each).__module__.startswith(_OUR_KIND)]:
            made.remove_handler(handler)
        return made

    return manager, "_configure", configure


def _for_network(director: Director, real_calls: list[object]) -> list[tuple[Any, str, Any]]:
    def guarded(real: Callable[..., Any], place: int) -> Callable[..., Any]:
        def connect(*arguments: Any, **options: Any) -> Any:
            # On Windows, an event loop wakes itself through a pair of loopback sockets.
            if real_calls or "socketpair" in sys._getframe(1).f_code.co_name:
                return real(*arguments, **options)
            raise director.refuse_connection(arguments[place] if arguments[place:] else options.get("host"))

        return connect

    return [
        (socket.socket, "connect", guarded(socket.socket.connect, 1)),
        (socket.socket, "connect_ex", guarded(socket.socket.connect_ex, 1)),
        (socket, "getaddrinfo", guarded(socket.getaddrinfo, 0)),
    ]
