"""A user's own graph or strategy, loaded from a file named on the command line and never from the browser."""

import inspect
from collections.abc import Callable, Mapping
from contextlib import AbstractAsyncContextManager, AbstractContextManager, AsyncExitStack
from hashlib import sha256
from pathlib import Path
from typing import Any

from langchain_core.messages import AnyMessage, convert_to_messages
from langgraph.graph import StateGraph
from langgraph.graph.state import CompiledStateGraph
from langgraph.pregel import Pregel

from inspector.core.errors import InspectorError, ModelError
from inspector.graphs.event_loop import run_async
from inspector.graphs.user_graph import UserGraph, messages_key_of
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
_open_factories = AsyncExitStack()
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

    def select(chat: Chat) -> list[AnyMessage]:
        try:
            # Copies, so that a function which edits messages in place cannot change the state.
            chosen = function([message.model_copy(deep=True) for message in chat.earlier])
            if not isinstance(chosen, list | tuple):
                raise TypeError(f"it returned {type(chosen).__name__}, not a list of messages")
            return [*convert_to_messages(chosen), *chat.current]  # type: ignore[list-item]
        except Exception as error:
            raise ModelError(f"Your strategy {label} failed: {describe(error)}") from None

    about = (function.__doc__ or "Your own function picks the earlier messages to send.").strip().splitlines()[0]
    STRATEGIES[label] = Strategy(
        name=label,
        label=label,
        explanation=about,
        select=select,
        code=_STRATEGY_CODE.format(file=str(file), name=label),
        reason=f"left out by your function {label}",
        version=sha256(file.read_bytes()).hexdigest(),
    )
    _files[label] = file
    return label


def load_graph(spec: str, context: Mapping[str, Any] | None = None) -> str:
    """Loads a builder, a compiled graph or a factory of one. Gives the name that its threads are saved under."""
    file, is_project, name = spec.partition(".json")
    if is_project and name[:1] in ("", ":"):
        path = user_path(f"{file}.json").resolve()
        name, found = load_from_project(path, name[1:])
        key = f"{path.parent.name}/{path.name}:{name}"
    else:
        found, key = load_object(spec), Path(spec).name
    with explained_import(spec):
        if callable(found) and not isinstance(found, StateGraph | Pregel):
            found = _from_factory(found, dict(context or {}))
        graph = found.compile() if isinstance(found, StateGraph) else found
    if not isinstance(graph, CompiledStateGraph):
        raise InspectorError(f"{spec} is a {type(found).__name__}, not a StateGraph or a compiled one.")
    GRAPHS[key] = UserGraph(graph, messages_key_of(graph), dict(context or {}))
    return key


def _from_factory(factory: Callable[..., Any], context: dict[str, Any]) -> Any:
    """It is called once. One that is a context manager stays open until the process ends."""
    parameters = inspect.signature(factory).parameters.values()
    made = factory(*({"configurable": context} for each in parameters if each.default is each.empty))
    if isinstance(made, AbstractAsyncContextManager):
        return run_async(_open_factories.enter_async_context(made))
    if isinstance(made, AbstractContextManager):
        return _open_factories.enter_context(made)
    return run_async(made) if inspect.iscoroutine(made) else made
