"""Runs the user's graph through a recording: each input, each pause, and the nodes that give their recorded writes."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from langchain_core.messages import RemoveMessage
from langchain_core.runnables import RunnableLambda
from langgraph.types import Command

from inspector.core.errors import InspectorError
from inspector.core.thread.changes import diff_fields
from inspector.core.thread.interrupts import Pending
from inspector.core.thread.messages import written_messages
from inspector.core.thread.records import Call, Checkpoint, Write
from inspector.graphs.running import Request, config_at, run_graph, update_state
from inspector.models.conversion import live_value
from inspector.models.event_loop import run_async
from inspector.playing.director import RecordedDirector, ReplayOptions
from inspector.playing.runs import Run, goto_targets, state_writes
from inspector.playing.script import Script
from inspector.recording.callbacks import GraphRecorder
from inspector.user_modules import describe

_OTHER_MODE = ("No synchronous function", "Synchronous implementation of", "Asynchronous implementation of")


class Driver:
    """Gives the graph each run's input, and answers its pauses."""

    def __init__(self, graph: Any, thread_id: str, script: Script, options: ReplayOptions) -> None:
        self._graph, self._script, self._options = graph, script, options
        self._config = config_at(thread_id)
        self._is_async = False
        self.calls: list[Call] = []
        recorder, given = GraphRecorder(lambda _, call: self.calls.append(call)), options.config or {}
        self._request = Request(
            thread_id, None, [recorder], None, None, (), given.get("recursion_limit"), given.get("metadata", {})
        )

    def play(self, run: Run) -> None:
        script, resumes, updates = self._script, list(run.resumes), list(run.updates)
        said = written_messages(next(iter(run.given.values()), None)) if isinstance(run.given, dict) else ()
        script.begin(run, said[-1].text if said else "")
        given, is_running = live_value(run.given), run.given is not None
        while is_running:
            self._invoke(given, run)
            state = self._graph.get_state(self._config)
            if script.failure or script.has_ended or not (state.next or state.interrupts):
                break
            while updates and (script.history.parent(updates[0]) or updates[0]).next == state.next:
                self._update(updates.pop(0))
            if (
                run.is_unfinished
                and not resumes
                and (state.interrupts or (run.rows[-1:] and not script.has_answers_left))
            ):
                break
            given = Command(resume=self._answers(state.interrupts, resumes)) if state.interrupts else None
        script.end()
        for row in updates:
            self._update(row)

    def _invoke(self, given: Any, run: Run, *, may_switch: bool = True) -> None:
        """Sync at first. If the graph refuses that, it goes on async, and no node that finished runs again."""
        options = self._options
        configurable = {**run.configurable, **(options.config or {}).get("configurable", {})}
        configurable.pop("checkpoint_id", None)
        request = replace(self._request, given=given, configurable=configurable)
        try:
            run_graph(
                self._graph,
                request,
                options.context,
                saves_first=False,
                run_async=run_async if self._is_async else None,
            )
        except Exception as error:  # the user's own code can fail in any way
            if self._script.failure or self._script.has_ended:
                return
            if may_switch and (any(words in str(error) for words in _OTHER_MODE)):
                self._is_async = not self._is_async
                self._invoke(None, run, may_switch=False)
            elif run.has_failed and not self._script.has_answers_left:
                self._script.ends_here()
            else:
                cause = f"your graph raised {describe(error).rstrip('.')}"
                lacks_context = options.context is None and self._graph.context_schema
                self._script.stop(f"{cause}. If it needs a context, pass context=" if lacks_context else cause)

    def _answers(self, interrupts: Sequence[Any], resumes: list[Any]) -> dict[str, Any]:
        """A request for approval that the recording lacks is approved, since the tool's result is recorded anyway."""
        answers = {}
        for each in interrupts:
            pending = Pending(each.id, each.value)
            if resumes:
                answers[each.id] = live_value(resumes.pop(0))
            elif pending.reviews:
                answers[each.id] = pending.answer([{"type": "approve"}] * len(pending.reviews))
            else:
                raise self._script.stop("your graph paused at an interrupt, and the recording has no answer for it")
        return answers

    def _update(self, row: Checkpoint) -> None:
        history = self._script.history
        before, change = history.before(row), history.changes[row.id]
        values = {
            each.name: live_value(each.after) for each in diff_fields(before.fields if before else {}, row.fields)
        }
        stored = {message.id for message in self._graph.get_state(self._config).values.get(row.messages_key, ())}
        messages = [RemoveMessage(id=each.id) for each in change.removed if each.id in stored]
        messages += live_value([*(after for _, after in change.edited), *change.added])
        update_state(self._graph, self._config, {**values, row.messages_key: messages} if messages else values, None)


def with_recorded_nodes(graph: Any, names: Collection[str], script: Script, director: RecordedDirector) -> Any:
    """Each of these nodes gives what it wrote in the recording."""
    if unknown := [name for name in names if name not in graph.nodes]:
        raise InspectorError(
            f"recorded_nodes has {unknown[0]!r}. Use nodes of the main graph: {', '.join(graph.nodes)}."
        )
    used: set[str] = set()

    def write(name: str, state: object) -> list[Command[Any]]:
        director.keep_calls_inside(name, is_node=True)
        writes = _next_writes(script, name, used)
        routes = [each for each in goto_targets(writes) if each in (graph.builder.nodes[name].ends or ())]
        return [Command(update=[(each.channel, live_value(each.value)) for each in state_writes(writes)], goto=routes)]

    recorded = {name: graph.nodes[name].copy({"bound": RunnableLambda(partial(write, name))}) for name in names}
    return graph.copy({"nodes": {**graph.nodes, **recorded}})


def _next_writes(script: Script, node: str, used: set[str]) -> list[Write]:
    """The writes of the node's first task in this run that is not in `used`. That task is then added to it."""
    for row in (row for row in script.run.rows if not row.namespace):
        writes = script.history.writes_at(row)
        for write in writes:
            is_own = write.task_path.endswith(f", {node}") or set(row.next) == {node}  # some savers store no path
            if is_own and write.task_id not in used:
                used.add(write.task_id)
                return [each for each in writes if each.task_id == write.task_id]
    raise script.stop(f"the recording has no writes of the {node} node for this run")
