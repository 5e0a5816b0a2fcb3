"""Drives one saved thread: ask, resume, edit and remove, each through LangGraph's own calls."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import langsmith
from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.runnables import RunnableConfig
from langgraph.errors import GraphRecursionError
from langgraph.types import Command

from inspector.core.costs import Counter
from inspector.core.errors import InspectorError, RecursionLimitError
from inspector.core.history import History
from inspector.core.records import Checkpoint, Message
from inspector.core.removals import all_but_last
from inspector.core.scenario import settings_json
from inspector.core.secrets import redact
from inspector.core.turns import Turn
from inspector.graphs import user_code
from inspector.graphs.built_in import Graph, compile_graph, make_setup, removal, update_as
from inspector.graphs.state_history import state_history
from inspector.models import tokens
from inspector.models.choice import ModelChoice
from inspector.models.conversion import to_langchain
from inspector.recording.recorder import recorder_for
from inspector.strategies.strategy import STRATEGIES, Strategy, strategy_named
from inspector.threads.workspace import Thread, Workspace

RECURSION_LIMIT = 25


class _Listener(BaseCallbackHandler):
    def __init__(self, on_text: Callable[[str], None]) -> None:
        self._on_text = on_text
        self._text = ""

    def on_chat_model_start(self, *arguments: Any, **details: Any) -> None:
        self._text = ""

    def on_llm_new_token(self, token: Any, **details: Any) -> None:
        self._text += token if isinstance(token, str) else ""
        self._on_text(self._text)


@contextmanager
def running(steps: int = RECURSION_LIMIT) -> Iterator[None]:
    """Around any graph run: nothing is traced to LangSmith, and a runaway loop or unsavable state becomes a message."""
    try:
        with langsmith.tracing_context(enabled=False):
            yield
    except TypeError as error:
        if "msgpack serializable" not in str(error):
            raise
        raise InspectorError(
            f"LangGraph cannot save this step ({error}). Look for an integer of 20 digits or more in a tool call, "
            "or an object in the state that is not plain data."
        ) from None
    except GraphRecursionError:
        raise RecursionLimitError(
            f"The graph stopped at its recursion limit of {steps} steps. Resume to let it go on."
        ) from None


@dataclass(frozen=True)
class Conversation:
    workspace: Workspace
    thread: Thread
    model: ModelChoice = ModelChoice()  # noqa: RUF009 - frozen
    on_text: Callable[[str], None] | None = None  # given the reply so far; with it, real models stream
    metadata: Mapping[str, bool] = field(default_factory=dict)  # for the checkpoints that this writes

    @property
    def history(self) -> History:
        return self.workspace.backend.history(self.thread.id)

    @property
    def strategy(self) -> Strategy | None:
        """None on a user's own graph, or when the thread's strategy is not loaded."""
        return None if self.thread.kind == "graph" else STRATEGIES.get(self.thread.settings.strategy)

    @property
    def missing_code(self) -> str:
        """The command-line flag that this thread's graph or strategy came from, if it is not loaded now."""
        name = self.thread.settings.strategy
        if self.thread.kind == "graph":
            return "" if name in user_code.GRAPHS else f"--graph {name}"
        return "" if name in STRATEGIES else f"--strategy {name}"

    def graph(self, *, answering: bool = True) -> Graph:
        if self.missing_code:
            raise InspectorError(f"To go on with this thread, start the app with {self.missing_code}.")
        saver, name = self.workspace.backend.saver, self.thread.settings.strategy
        if self.thread.kind == "graph":
            return user_code.on_saver(user_code.GRAPHS[name], saver)
        return compile_graph(self.thread.scenario, name, saver, answering=answering)

    @cached_property
    def edges(self) -> list[tuple[str, str, bool]]:
        return (
            [] if self.missing_code else [(e.source, e.target, e.conditional) for e in self.graph().get_graph().edges]
        )

    def timeline(self, rows: Sequence[Checkpoint]) -> list[Checkpoint]:
        """These consecutive rows as `get_state_history` gives them. Subgraph rows, which it omits, stay as read."""
        known = self.workspace.backend.opened(self.thread.id).timeline
        wanted = {row.id: row for row in rows if not row.namespace}
        missing = [index for index, key in enumerate(wanted) if key not in known]
        if missing and not self.missing_code and not any(row.problem for row in rows):
            # "Before this id and one more character" takes the row itself in.
            before = self._config(f"{list(wanted)[missing[-1]]}0")
            with self.workspace.backend.database.failures():
                limit = missing[-1] - missing[0] + 1
                for live in state_history(self.graph(), self._config(None), rows[0], before=before, limit=limit):
                    read = wanted.get(live.id, live)  # equal messages need not be kept twice
                    known[live.id] = replace(live, messages=read.messages) if read.messages == live.messages else live
        return [known.get(row.id, row) for row in rows]

    def ask(self, text: str, at: Checkpoint | None = None) -> None:
        if not text.strip():
            raise InspectorError("The message is empty. Type a question first.")
        self.workspace.check_length(text)
        self.send((Message("human", text),), at)

    def send(self, turn: Turn, at: Checkpoint | None = None, *, answering: bool | None = None, **options: Any) -> None:
        """One invocation, from the newest checkpoint or as a fork from `at`. Only a human message is answered."""
        answering = turn[-1].role == "human" if answering is None else answering
        update = {self._messages_key: [to_langchain(message) for message in turn]}
        self._invoke(update, at.id if at else None, answering, **options)

    def resume(self, at: Checkpoint, value: str | None = None, *, answering: bool = True, **options: Any) -> None:
        """Runs the nodes in `next`. From any checkpoint but the newest, LangGraph forks first."""
        command: Command[Any] | None = None if value is None else Command(resume=value)
        self._invoke(command, None if at.id == self.history.latest.id else at.id, answering, **options)

    def remove(self, at: Checkpoint, ids: Sequence[str]) -> None:
        if not any(message.id in ids for message in at.messages):
            raise InspectorError("Choose at least one message to remove.")
        self._update(at, removal(at, ids, self._messages_key))

    def remove_all_but(self, keep: int) -> None:
        latest = self.history.latest
        if old := all_but_last(latest.messages, keep):
            self.remove(latest, [message.id for message in old])

    def edit_message(self, at: Checkpoint, message: Message, text: str) -> None:
        self.workspace.check_length(text)
        self._update(at, {self._messages_key: [to_langchain(replace(message, text=text, blocks=""))]})

    def edit_summary(self, at: Checkpoint, text: str) -> None:
        self.workspace.check_length(text)
        self._update(at, {at.summary.where if at.summary else "summary": text})

    @property
    def _messages_key(self) -> str:
        return user_code.messages_key(self.graph()) if self.thread.kind == "graph" else "messages"

    def _config(self, checkpoint_id: str | None) -> RunnableConfig:
        place = {"checkpoint_id": checkpoint_id} if checkpoint_id else {}
        return {"configurable": {"thread_id": self.thread.id, "checkpoint_ns": "", **place}}

    def _invoke(self, given: Any, checkpoint_id: str | None, answering: bool, **options: Any) -> None:
        thread, own = self.thread, self.thread.kind != "graph"
        graph = self.graph(answering=answering)
        config = self._config(checkpoint_id)
        config["metadata"] = dict(self.metadata)
        recorder = recorder_for(self.workspace.backend.database, settings_json(thread.settings) if own else "")
        config["callbacks"] = [recorder, *([_Listener(self.on_text)] if self.on_text else [])]
        if own:
            model = self.model.build(streaming=bool(self.on_text))
            options["context"] = make_setup(
                thread.scenario, thread.settings, model, self._counter(), answering=answering
            )
            config["recursion_limit"] = RECURSION_LIMIT
        with self._changing():
            # Sync durability saves each step before the next begins, so a killed process loses no message.
            # A user's graph keeps the default: under sync, a sub-agent with checkpointer=False crashes LangGraph.
            if own or not self.on_text:
                graph.invoke(given, config, durability="sync" if own else None, **options)
            else:  # this mode makes the user's own models stream
                for _ in graph.stream(given, config, stream_mode="messages"):
                    pass

    def _update(self, at: Checkpoint, values: dict[str, Any]) -> None:
        history = self.history
        while at.source == "input" and (parent := history.parent(at)):  # same state, and no input left half applied
            at = parent
        with self._changing():
            self.graph().update_state(self._config(at.id), values, as_node=update_as(history, at, self.strategy))

    def _counter(self) -> Counter:
        counter, settings = tokens.counter(self.thread.counter), self.thread.settings
        if counter.name != self.thread.counter and "budget" in strategy_named(settings.strategy).uses:
            raise InspectorError(f"This thread trims by exact counts, which are missing now. {tokens.HOW_TO_GET_EXACT}")
        return counter

    @contextmanager
    def _changing(self) -> Iterator[None]:
        backend = self.workspace.backend
        self.workspace.check_room()
        self.workspace.update(self.thread)  # also refuses a thread that is not this owner's
        backend.claim(self.thread.id)
        try:
            with backend.database.failures(), running():
                yield
        except InspectorError:
            raise
        except Exception as error:
            if self.thread.kind != "graph":
                raise
            raise InspectorError(f"Your graph raised {type(error).__name__}: {redact(str(error))}") from None
        finally:
            backend.running.discard(self.thread.id)
