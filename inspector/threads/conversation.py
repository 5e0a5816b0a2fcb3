"""Drives one saved thread: ask, resume, edit and remove, each through LangGraph's own calls."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any, assert_never

from langgraph.graph import END
from langgraph.types import Command

from inspector.core.errors import InspectorError, StoppedError
from inspector.core.thread.history import History
from inspector.core.thread.interrupts import Pending
from inspector.core.thread.records import Checkpoint, Message
from inspector.core.thread.removals import all_but_last
from inspector.core.thread.turns import Turn, open_question, user_turns
from inspector.core.words import shortened
from inspector.graphs.built_in import BuiltInGraph, removal
from inspector.graphs.running import ChatGraph, Request, config_at, update_state
from inspector.graphs.state_history import state_history
from inspector.graphs.user_code import GRAPHS
from inspector.graphs.user_graph import UserGraph
from inspector.models.choice import ModelChoice
from inspector.models.conversion import to_langchain
from inspector.recording.own_reducer import with_own_reducer
from inspector.recording.recorder import recorder_for
from inspector.stores.source import Progress
from inspector.strategies.catalog import STRATEGIES
from inspector.strategies.strategy import Strategy
from inspector.threads.operations import (
    Ask,
    AskWithEdits,
    EditMessage,
    EditSummary,
    Mark,
    Operation,
    PlayWaiting,
    Remove,
    Resume,
    mark_of,
)
from inspector.threads.workspace import FIRST_TITLE_LENGTH, UNTITLED, SavedThread, Workspace


@dataclass(frozen=True)
class Conversation:
    """A saved thread with the model that will answer in it."""

    workspace: Workspace
    thread: SavedThread
    model: ModelChoice = ModelChoice()  # noqa: RUF009 - frozen
    on_text: Callable[[str], None] | None = None  # given the reply so far; with it, real models stream
    metadata: Mapping[str, bool] = field(default_factory=dict)  # for the checkpoints that this writes
    context: Mapping[str, Any] = field(default_factory=dict)  # for a user's graph; never stored

    @property
    def history(self) -> History:
        backend = self.workspace.backend
        history = backend.history(self.thread.id)
        if history.guessed and (graph := self.user_graph):
            return with_own_reducer(history, graph.compiled(backend.saver))
        return history

    @property
    def missing_code(self) -> str:
        """The command-line flag that this thread's graph or strategy came from, if it is not loaded now."""
        flag, loaded = ("--graph", GRAPHS) if self.thread.kind == "graph" else ("--strategy", STRATEGIES)
        return "" if self.thread.settings.strategy in loaded else f"{flag} {self.thread.settings.strategy}"

    @property
    def strategy(self) -> Strategy | None:
        """None on a user's own graph, or when the thread's strategy is not loaded."""
        return None if self.missing_code else self.graph().strategy

    @property
    def user_graph(self) -> UserGraph | None:
        graph = None if self.missing_code else self.graph()
        return graph if isinstance(graph, UserGraph) else None

    def graph(self, *, answering: bool = True) -> ChatGraph:
        thread = self.thread
        if self.missing_code:
            raise InspectorError(f"To continue this thread, start the app with {self.missing_code}.")
        if thread.kind == "graph":
            loaded = GRAPHS[thread.settings.strategy]
            return replace(
                loaded, context={**loaded.context, **self.context}, stop=self.model.stop, owner=self.workspace.owner
            )
        return BuiltInGraph(thread.scenario, thread.settings, self.model, thread.counter, answering)

    def edges(self) -> list[tuple[str, str, bool]]:
        if self.missing_code:
            return []
        drawn = self.graph().compiled(self.workspace.backend.saver).get_graph()
        return [(edge.source, edge.target, edge.conditional) for edge in drawn.edges]

    def pending_interrupts(self, at: Checkpoint) -> list[Pending]:
        snapshot = self.graph().compiled(self.workspace.backend.saver).get_state(config_at(self.thread.id, at.id))
        waiting = (task for task in snapshot.tasks if task.result is None and not task.error)
        return [Pending(each.id, each.value) for task in waiting for each in task.interrupts]

    def timeline(self, rows: Sequence[Checkpoint]) -> list[Checkpoint]:
        """Consecutive rows, with step, source and next from `get_state_history`. It omits subgraph rows."""
        backend = self.workspace.backend
        known = backend.timelines.get(self.thread.id) or {}
        ids = [row.id for row in rows if not row.namespace]
        missing = [index for index, key in enumerate(ids) if key not in known]
        if missing and not self.missing_code and not any(row.problem for row in rows):
            # "Before this id and one more character" takes the row itself in.
            page = {"before": config_at(self.thread.id, f"{ids[missing[-1]]}0"), "limit": missing[-1] - missing[0] + 1}
            with backend.database.failures():
                listed = state_history(self.graph().compiled(backend.saver), config_at(self.thread.id), **page)
            known = known | listed
            backend.timelines.put(self.thread.id, known, 300 * len(known))
        return [_as_listed(row, *known[row.id]) if row.id in known else row for row in rows]

    def perform(self, operation: Operation, progress: Progress | None = None) -> None:
        match operation:
            case Ask(text, at):
                self.ask(text, at)
            case Resume(at, value, forks, seen):
                self.resume(at, value, forks=forks, seen=seen)
            case Remove(at, ids):
                self.remove(at, ids)
            case EditMessage(at, message, text):
                self.edit_message(at, message, text)
            case EditSummary(at, text):
                self.edit_summary(at, text)
            case AskWithEdits(at, edits):
                self.ask_with_edits(at, edits)
            case PlayWaiting():
                self.play(self.waiting_turns() if not self.history.is_unfinished else (), progress)
            case _:
                assert_never(operation)

    def ask(self, text: str, at: Checkpoint | None = None) -> None:
        if not text.strip():
            raise InspectorError("The message is empty. Type a question first.")
        self.workspace.limits.check_length(text)
        if self.thread.title == UNTITLED and not self.history.checkpoints:
            self.workspace.update(self.thread, title=shortened(text, FIRST_TITLE_LENGTH))
        self.send((Message("human", text),), at)

    def send(self, turn: Turn, at: Checkpoint | None = None, *, answering: bool | None = None, **options: Any) -> None:
        """One invocation, from the newest checkpoint or as a fork from `at`. Only a human message is answered."""
        graph = self.graph(answering=turn[-1].role == "human" if answering is None else answering)
        with self._changing():
            self._run(graph, {graph.messages_key: list(map(to_langchain, turn))}, at.id if at else None, **options)

    def play(self, turns: Sequence[Turn], progress: Progress | None = None) -> None:
        for done, turn in enumerate(turns):
            if progress:
                progress(done, len(turns))
            self.send(turn)

    def follow(self, source: History, checkpoint: Checkpoint) -> None:
        """Notes that this thread should play the turns of another thread's branch."""
        self.workspace.save_note(f"follows {self.thread.id}", [source.thread_id, source.tip(checkpoint).id])

    def waiting_turns(self) -> list[Turn]:
        """The turns that `follow` named and this thread has not been given yet. Their messages keep their ids."""
        source_id, checkpoint_id = self.workspace.note(f"follows {self.thread.id}") or ("", "")
        source = self.workspace.backend.history(source_id) if source_id and self.workspace.find(source_id) else None
        if not (source and (end := source.get(checkpoint_id))):
            return []
        given = self.history.numbers
        return [turn for turn in user_turns(source, end) if turn[-1].id not in given]

    def resume(
        self,
        at: Checkpoint,
        value: object = None,
        *,
        answering: bool = True,
        forks: bool = False,
        seen: Mark | None = None,
        **options: Any,
    ) -> None:
        """Runs the nodes in `next`. From any checkpoint but the newest, LangGraph forks first."""
        command: Command[Any] | None = None if value is None else Command(resume=value)
        graph = self.graph(answering=answering)
        with self._changing():
            history = self.history
            if seen and seen != mark_of(history, at):
                raise InspectorError("This request is no longer waiting: another tab went on with it. Nothing was run.")
            self._run(graph, command, None if at.id == history.latest.id and not forks else at.id, **options)

    def remove(self, at: Checkpoint, ids: Sequence[str]) -> None:
        if not any(message.id in ids for message in at.messages):
            raise InspectorError("Choose at least one message to remove.")
        question = open_question(at)
        self._update(at, removal(at, ids, self.graph().messages_key), ends_turn=bool(question and question.id in ids))

    def remove_all_but(self, keep: int) -> None:
        latest = self.history.latest
        if old := all_but_last(latest.messages, keep):
            self.remove(latest, [message.id for message in old])

    def edit_message(self, at: Checkpoint, message: Message, text: str) -> None:
        self.workspace.limits.check_length(text)
        self._update(at, {self.graph().messages_key: [to_langchain(replace(message, text=text, blocks=""))]})

    def edit_summary(self, at: Checkpoint, text: str) -> None:
        self.workspace.limits.check_length(text)
        # A summarizer that is still to run after the answer would overwrite the edit.
        summarizes_after = self.strategy is not None and self.strategy.node("after") == "summarize"
        is_next = summarizes_after and at.next == ("summarize",)
        self._update(at, {(at.summary and at.summary.where) or "summary": text}, ends_turn=is_next)

    def ask_with_edits(self, at: Checkpoint, edits: Sequence[Checkpoint]) -> None:
        history, held = self.history, {message.id for message in at.messages}
        changes = [history.changes[row.id] for row in edits]
        removed = [m.id for change in changes for m in change.removed if m.id in held and m != open_question(at)]
        edited = {new.id: new for change in changes for _, new in change.edited if new.id in held - set(removed)}
        values = removal(at, removed) if removed else {"messages": []}
        values["messages"] += map(to_langchain, edited.values())
        if any(row.summary != (history.before(row) or row).summary for row in edits):
            values["summary"] = edits[-1].summary.text if edits[-1].summary else ""
        self._update(at, values)
        self.resume(self.history.latest)

    def _run(self, graph: ChatGraph, given: object, checkpoint_id: str | None, stop_before: Sequence[str] = ()) -> None:
        backend = self.workspace.backend
        recorder = recorder_for(backend.database, graph.recorded_settings)
        request = Request(self.thread.id, given, [recorder], checkpoint_id, self.on_text, stop_before)
        graph.run(backend.saver, replace(request, metadata=self.metadata))

    def _update(self, at: Checkpoint, values: dict[str, Any], *, ends_turn: bool = False) -> None:
        history, graph = self.history, self.graph()
        while at.source == "input" and (parent := history.parent(at)):  # same state, and no input left half applied
            at = parent
        compiled, as_node = graph.compiled(self.workspace.backend.saver), graph.writer(history, at, ends_turn=ends_turn)
        with self._changing():
            written = update_state(compiled, config_at(self.thread.id, at.id), values, as_node)
            if ends_turn and compiled.get_state(written).next:
                update_state(compiled, written, None, END)

    @contextmanager
    def _changing(self) -> Iterator[None]:
        if self.model.stop and self.model.stop.is_set():
            raise StoppedError
        backend = self.workspace.backend
        self.workspace.check_room()
        self.workspace.update(self.thread)  # also refuses a thread that is not this owner's
        backend.claim(self.thread.id)
        try:
            with backend.database.failures():
                yield
        finally:
            backend.running.discard(self.thread.id)


def _as_listed(row: Checkpoint, step: int, source: str, next_nodes: tuple[str, ...]) -> Checkpoint:
    return replace(row, step=step, source=source, next=next_nodes)
