"""The one function that runs a graph, and the interface of a graph that a chat can drive."""

from collections.abc import Callable, Coroutine, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import BaseCheckpointSaver
from langgraph.errors import GraphRecursionError, InvalidUpdateError
from langgraph.graph.state import CompiledStateGraph

from inspector.core.errors import InspectorError, RecursionLimitError
from inspector.core.secrets import redact
from inspector.core.thread.history import History
from inspector.core.thread.records import Checkpoint
from inspector.models.private import private
from inspector.strategies.strategy import Strategy

Graph = CompiledStateGraph[Any, Any, Any, Any]
Saver = BaseCheckpointSaver[str]
RECURSION_LIMIT = 25


@dataclass(frozen=True)
class Request:
    """One invocation of a graph."""

    thread_id: str
    given: Any  # the input, a Command, or None to resume
    callbacks: Sequence[BaseCallbackHandler] = ()
    checkpoint_id: str | None = None  # to fork from
    on_text: Callable[[str], None] | None = None  # gets the reply so far; with it, models stream
    stop_before: Sequence[str] = ()
    recursion_limit: int | None = RECURSION_LIMIT  # None: the graph's own
    metadata: Mapping[str, Any] = field(default_factory=dict)  # for the checkpoints that this writes
    configurable: Mapping[str, Any] = field(default_factory=dict)


class ChatGraph(Protocol):
    """A graph that takes a user's messages: `BuiltInGraph` or `UserGraph`."""

    @property
    def strategy(self) -> Strategy | None: ...

    @property
    def messages_key(self) -> str: ...

    @property
    def recorded_settings(self) -> str:
        """What to save with each call record."""

    def compiled(self, saver: Saver | None) -> Graph: ...

    def run(self, saver: Saver | None, request: Request) -> dict[str, Any]: ...

    def writer(self, history: History, at: Checkpoint, *, ends_turn: bool = False) -> str | None:
        """The node that `update_state` should write as, so that `next` stays as it was or the turn ends."""


@private
def run_graph(
    graph: Graph,
    request: Request,
    context: object = None,
    *,
    saves_first: bool = True,
    run_async: Callable[[Coroutine[Any, Any, Any]], Any] | None = None,
) -> dict[str, Any]:
    """Gives the final state. A runaway loop or unsavable state becomes a message.

    With `saves_first`, each step is saved before the next begins, so a killed process loses no message. With
    `run_async`, the graph runs as a coroutine that is handed to that function.
    """
    config = config_at(request.thread_id, request.checkpoint_id)
    config["configurable"] = {**request.configurable, **config["configurable"]}
    config["metadata"] = dict(request.metadata)
    config["callbacks"] = [*request.callbacks, _Listener(request.on_text)] if request.on_text else [*request.callbacks]
    if request.recursion_limit:
        config["recursion_limit"] = request.recursion_limit
    options: dict[str, Any] = {
        "context": context,
        "durability": "sync" if saves_first and graph.checkpointer else None,
        "interrupt_before": request.stop_before or None,
        "stream_mode": ["values", "messages"] if request.on_text else ["values"],  # "messages" makes models stream
    }
    state: dict[str, Any] = {}

    def keep(event: Any) -> None:
        nonlocal state
        if event[0] == "values":
            state = event[1]

    async def stream_async() -> None:
        async for event in graph.astream(request.given, config, **options):
            keep(event)

    try:
        if run_async:
            run_async(stream_async())
        else:
            for event in graph.stream(request.given, config, **options):
                keep(event)
    except TypeError as error:
        if "msgpack serializable" not in str(error):
            raise
        raise InspectorError(
            f"LangGraph cannot save this step ({error}). Look for an integer of 20 digits or more in a tool call, "
            "or an object in the state that is not plain data."
        ) from None
    except GraphRecursionError:
        steps = f" of {request.recursion_limit} steps" if request.recursion_limit else ""
        raise RecursionLimitError(f"The graph stopped at its recursion limit{steps}. Resume to continue.") from None
    return state


@private
def update_state(graph: Graph, config: RunnableConfig, values: object, as_node: str | None) -> RunnableConfig:
    try:
        return graph.update_state(config, values, as_node)
    except (InvalidUpdateError, ValueError, TypeError, KeyError, IndexError) as error:  # from a reducer or an edge
        raise InspectorError(f"update_state raised {type(error).__name__}: {redact(str(error))}") from None


def config_at(thread_id: str, checkpoint_id: str | None = None) -> RunnableConfig:
    place = {"checkpoint_id": checkpoint_id} if checkpoint_id else {}
    return {"configurable": {"thread_id": thread_id, "checkpoint_ns": "", **place}}


def last_writer(history: History, at: Checkpoint) -> str | None:
    return next((node for row in reversed(history.ancestry(at)) for node in history.nodes(row)), None)


class _Listener(BaseCallbackHandler):
    def __init__(self, on_text: Callable[[str], None]) -> None:
        self._on_text = on_text
        self._text = ""

    def on_chat_model_start(self, *arguments: Any, **details: Any) -> None:
        self._text = ""

    def on_llm_new_token(self, token: Any, **details: Any) -> None:
        self._text += token if isinstance(token, str) else ""
        self._on_text(self._text)
