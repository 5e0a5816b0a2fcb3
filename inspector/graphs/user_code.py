"""A user's own graph or strategy, loaded from a file named on the command line and never from the browser."""

import importlib.util
import sys
from functools import cache
from hashlib import sha256
from pathlib import Path
from types import ModuleType
from typing import Any

from langchain_core.messages import AnyMessage, convert_to_messages
from langgraph.graph import StateGraph
from langgraph.graph.state import CompiledStateGraph

from inspector.core.errors import InspectorError, ModelError
from inspector.core.secrets import redact
from inspector.graphs.user_graph import UserGraph, messages_key_of
from inspector.paths import user_path
from inspector.strategies.catalog import STRATEGIES, strategy_named
from inspector.strategies.strategy import Chat, Strategy

GRAPHS: dict[str, UserGraph] = {}
_STRATEGY_CODE = """
def to_send(state):
    earlier, current = split_turn(state["messages"])
    return convert_to_messages(runpy.run_path({file!r})[{name!r}](earlier)) + current
"""
_files: dict[str, Path] = {}  # where each of the user's strategies is defined


def resolve_strategy(name: str) -> str:
    """Checks a built-in name, or loads FILE.py:NAME and adds it to the strategies under NAME."""
    if ".py" not in name:
        strategy_named(name)
        return name
    function, label = _load(name), name.rpartition(":")[2]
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
            raise ModelError(f"Your strategy {label} failed: {_told(error)}") from None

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


def load_graph(spec: str) -> str:
    """Loads FILE.py:NAME, a builder or a compiled graph, and gives the name that its threads are saved under."""
    found = _load(spec)
    try:
        graph = found.compile() if isinstance(found, StateGraph) else found
    except ValueError as error:
        raise InspectorError(f"{spec} does not compile: {error}") from None
    if not isinstance(graph, CompiledStateGraph):
        raise InspectorError(f"{spec} is a {type(found).__name__}, not a StateGraph or a compiled one.")
    file, _, name = spec.rpartition(":")
    GRAPHS[key := f"{Path(file).name}:{name}"] = UserGraph(graph, messages_key_of(graph))
    return key


def _load(spec: str) -> Any:
    file, _, name = spec.rpartition(":")
    if not file.endswith(".py"):
        raise InspectorError(f"Write {spec} as FILE.py:NAME, where NAME is defined in that file.")
    module = _module(user_path(file).resolve())
    if not hasattr(module, name):
        raise InspectorError(f"{file} defines no {name!r}.")
    return getattr(module, name)


@cache
def _module(path: Path) -> ModuleType:
    if not path.is_file():
        raise InspectorError(f"{path} does not exist. Check the path.")
    name = f"user_{path.stem}" if path.stem in sys.modules else path.stem
    spec = importlib.util.spec_from_file_location(name, path)
    assert spec and spec.loader
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    sys.path.append(str(path.parent))  # for the modules beside it
    try:
        spec.loader.exec_module(module)
    except Exception as error:
        raise InspectorError(f"{path.name} failed to load: {_told(error)}") from None
    return module


def _told(error: Exception) -> str:
    return redact(f"{type(error).__name__}: {error}")
