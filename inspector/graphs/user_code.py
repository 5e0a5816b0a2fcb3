"""A user's own graph or strategy, loaded from a file named on the command line and never from the browser."""

import inspect
import json
import traceback
from collections.abc import Callable, Mapping
from contextlib import AbstractAsyncContextManager, AbstractContextManager, ExitStack
from dataclasses import replace
from hashlib import sha256
from pathlib import Path
from typing import Any, cast, get_args

from langchain_core.messages import AnyMessage, convert_to_messages
from langgraph.graph import StateGraph
from langgraph.graph.state import CompiledStateGraph
from langgraph.pregel import Pregel
from langgraph.store.base import BaseStore
from langgraph.store.memory import InMemoryStore

from inspector.core.errors import InspectorError, ModelError
from inspector.core.secrets import redact
from inspector.graphs.running import Graph
from inspector.graphs.user_graph import UserGraph, messages_key_of
from inspector.models.event_loop import enter_until_exit, run_async
from inspector.paths import user_path
from inspector.strategies.catalog import STRATEGIES, strategy_named
from inspector.strategies.strategy import Chat, Strategy
from inspector.user_modules import describe, explained_import, load_from_project, load_object

GRAPHS: dict[str, UserGraph] = {}
_STRATEGY_CODE = """
import runpy

def to_send(state):
    earlier, current = split_turn(state["messages"])
    return convert_to_messages(runpy.run_path({file!r})[{name!r}](earlier)) + current
"""
_open_factories = ExitStack()
_files: dict[str, Path] = {}  # where each of the user's strategies is defined


def resolve_strategy(name: str) -> str:
    """Checks a built-in name, or loads FILE.py:NAME and adds it to the strategies under NAME."""
    if ".py" not in name:
        strategy_named(name)
        return name
    function, label = load_object(name), name.rpartition(":")[2]
    if not callable(function):
        raise InspectorError(f"{name} is not a function. It should take a list of messages and return one.")
    file = user_path(name.rpartition(":")[0]).resolve()
    if label in STRATEGIES and (other := _files.get(label)) != file:
        taken = f"a strategy in {other}" if other else "a built-in strategy"
        raise InspectorError(f"{label!r} is the name of {taken}. Rename your function.")

    STRATEGIES[label] = replace(
        strategy_from(function, label),
        code=_STRATEGY_CODE.format(file=str(file), name=label),
        version=sha256(file.read_bytes()).hexdigest(),
    )
    _files[label] = file
    return label


def strategy_from(function: Callable[..., Any], label: str) -> Strategy:
    """`function` picks among the earlier messages."""

    def select(chat: Chat) -> list[AnyMessage]:
        try:
            # Copies, so that a function which edits messages in place cannot change the state.
            chosen = function([message.model_copy(deep=True) for message in chat.earlier])
            if not isinstance(chosen, list | tuple):
                raise TypeError(f"it returned {type(chosen).__name__}, not a list of messages")
            return [*convert_to_messages(chosen), *chat.current]  # type: ignore[list-item]
        except Exception as error:
            raise ModelError(f"Your strategy {label} failed{_line_of(function, error)}: {describe(error)}") from None

    about = (function.__doc__ or "").strip() or "Your own function picks the earlier messages to send."
    return Strategy(label, label, about.splitlines()[0], select, code="", reason=f"left out by your function {label}")


def _line_of(function: Callable[..., Any], error: Exception) -> str:
    """The last line of the function's own file, or notebook cell, that ran."""
    file = getattr(getattr(function, "__code__", None), "co_filename", None)
    frames = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename == file]
    if not frames:
        return ""
    return f" at line {frames[-1].lineno}" + (f", `{redact(frames[-1].line)}`" if frames[-1].line else "")


def load_graph(spec: str, context: Mapping[str, Any] | None = None) -> str:
    """Loads a builder, a compiled graph or a factory of one. Gives the name that its threads are saved under."""
    file, is_project, name = spec.partition(".json")
    if is_project and name[:1] in ("", ":"):
        path = user_path(f"{file}.json").resolve()
        name, found = load_from_project(path, name[1:])
        key = f"{path.parent.name}/{path.name}:{name}"
    else:
        found, key = load_object(spec), Path(spec).name
    store = InMemoryStore()
    made: dict[str, Any] = {}

    def graph_for(given: Mapping[str, Any]) -> Graph:
        """A factory is called once for each context."""
        known = json.dumps(given, sort_keys=True, default=str)
        if known not in made:
            with explained_import(spec):
                built = _from_factory(found, given, store) if is_factory else found
                made[known] = built.compile() if isinstance(built, StateGraph) else built
        if not isinstance(made[known], CompiledStateGraph):
            raise InspectorError(f"{spec} is a {type(made[known]).__name__}, not a StateGraph or a compiled one.")
        return cast(Graph, made[known])

    is_factory = callable(found) and not isinstance(found, StateGraph | Pregel)
    graph = graph_for(context or {})
    GRAPHS[key] = UserGraph(
        graph, messages_key_of(graph), dict(context or {}), factory=graph_for if is_factory else None
    )
    return key


def _from_factory(factory: Callable[..., Any], context: Mapping[str, Any], store: BaseStore) -> Any:
    """It gets what an Agent Server would give it. One that is a context manager stays open until the process ends."""
    arguments = {}
    for each in inspect.signature(factory).parameters.values():
        if "ServerRuntime" in str(each.annotation) or each.name == "runtime":
            arguments[each.name] = _server_runtime(each.annotation, context, store)
        elif each.name == "config" or "Config" in str(each.annotation) or _is_required(each):
            arguments[each.name] = {"configurable": dict(context)}
    made = factory(**arguments)
    if isinstance(made, AbstractAsyncContextManager):
        return enter_until_exit(made)
    if isinstance(made, AbstractContextManager):
        return _open_factories.enter_context(made)
    return run_async(made) if inspect.iscoroutine(made) else made


def _is_required(parameter: inspect.Parameter) -> bool:
    return parameter.default is parameter.empty and parameter.kind not in (
        parameter.VAR_POSITIONAL,
        parameter.VAR_KEYWORD,
    )


def _server_runtime(annotation: Any, context: Mapping[str, Any], store: BaseStore) -> object:
    from langgraph_sdk.runtime import _ExecutionRuntime  # ServerRuntime is only an alias, and cannot be made

    schema = next(iter(get_args(annotation)), None)  # as in ServerRuntime[Context]
    value = schema(**context) if isinstance(schema, type) else dict(context)
    return _ExecutionRuntime(access_context="threads.create_run", store=store, context=value)
