"""Replays a recording through the user's own graph. Its nodes run; its models and tools do not."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from langchain_core.messages import RemoveMessage
from langchain_core.runnables import RunnableLambda
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import StateGraph
from langgraph.pregel import Pregel
from langgraph.types import Command

from inspector.core.errors import InspectorError
from inspector.core.scoring.transcript import Transcript
from inspector.core.thread.changes import diff_fields
from inspector.core.thread.history import History
from inspector.core.thread.interrupts import Pending
from inspector.core.thread.messages import written_messages
from inspector.core.thread.records import Call, Checkpoint
from inspector.core.thread.summaries import is_offline, is_summarizer
from inspector.core.verdicts.pasting import holds_text
from inspector.core.words import counted
from inspector.graphs.running import Request, config_at, run_graph, update_state
from inspector.graphs.user_graph import messages_key_of
from inspector.models.conversion import live_value
from inspector.models.event_loop import run_async
from inspector.models.private import private, private_process
from inspector.playing.build_parts import built, is_build
from inspector.playing.director import RecordedDirector, ReplayOptions
from inspector.playing.interception import intercepted
from inspector.playing.offline_summaries import wanted_values
from inspector.playing.replay_store import redirected, store_as_it_was
from inspector.playing.runs import Run, recorded_runs, runs_by_order, state_writes
from inspector.playing.script import Script
from inspector.recording.call_rows import fullest
from inspector.recording.callbacks import GraphRecorder
from inspector.recording.own_reducer import GraphSource
from inspector.stores.live_store import items_in
from inspector.user_modules import describe

_OTHER_MODE = ("No synchronous function", "Synchronous implementation of", "Asynchronous implementation of")


@private
@private_process()
def replay_agent(transcript: Transcript, agent: Any, options: ReplayOptions = ReplayOptions()) -> History:  # noqa: B008
    """`agent` is a graph or a `build` function. Nothing of the user's is written."""
    history, by_order = transcript.history, is_build(agent) or not transcript.calls
    if is_build(agent):
        agent, summarizer = built(agent, transcript)
        options = replace(options, summarizer=summarizer or options.summarizer)
    graph = _compiled(agent)
    theirs = options.store or graph.store
    saved = history.store_items if history and not options.store else ()
    store, notes = store_as_it_was(
        saved or (items_in(theirs) if theirs else ()), history.root[0].time if history else ""
    )
    config = {**(graph.config or {}), "callbacks": []}
    graph = graph.copy({"checkpointer": InMemorySaver(), "store": store, "cache": None, "config": config})
    runs = recorded_runs(history) if history and not by_order else runs_by_order(transcript, messages_key_of(graph))
    if not runs:
        raise InspectorError("Replay needs recorded replies, and this conversation has none.")
    script = Script(transcript, by_order=by_order, knows_summarizer=options.summarizer is not None)
    director = RecordedDirector(script, options, wanted_values(transcript))
    driver = _Driver(
        _with_recorded_nodes(graph, options.recorded_nodes, script, director), transcript.thread_id, script, options
    )
    with intercepted(director, allow_network=options.allow_network), redirected(theirs, store):
        for run in runs:
            driver.play(run)
    made = [call for call in fullest(driver.calls).calls if call.output]
    if not script.given:
        raise InspectorError(
            "The replay met no model call, so it shows nothing. Only LangChain chat models are replayed."
        )
    calls = tuple(sorted([*made, *(call for _, call in director.kept)], key=lambda call: call.started))
    after = GraphSource(graph).history(transcript.thread_id).with_calls(calls)
    _check_in_step(after, script)
    for name in dict.fromkeys(name for name, _ in director.kept):
        kept = counted(sum(each == name for each, _ in director.kept), "model call")
        notes.append(f"{name} did not run, so the result has its {kept} as recorded.")
    pairs: list[tuple[Call | None, Call | None]] = [(script.given.get(call.id), call) for call in made]
    if by_order:  # its tools are made from the recorded schemas, and a file has no recorded input
        pairs = [(replace(old, tools=""), replace(new, tools="")) for old, new in pairs if old and new and old.input]
    replayed = replace(
        transcript.replayed,
        pairs=(*pairs, *((call, None) for call in script.left_over)),
        stored_results=frozenset(script.stored_results),
        has_stand_ins=bool(history and history.has_stand_ins),
        notes=tuple(notes),
    )
    return after.with_calls(calls, replayed=replayed)


def _compiled(agent: Any) -> Any:
    graph = agent.compile() if isinstance(agent, StateGraph) else agent
    if not isinstance(graph, Pregel):
        raise InspectorError(
            f"A replay needs a graph or a function build(model, tools), and got a {type(graph).__name__}."
        )
    return graph


def _with_recorded_nodes(graph: Any, names: Any, script: Script, director: RecordedDirector) -> Any:
    """Each of these nodes gives what it wrote in the recording."""
    used: set[str] = set()

    def stand_in(name: str) -> Any:
        def write(state: object) -> list[Command[Any]]:
            director.keep_calls_inside(name, is_node=True)
            for row in script.run.rows:
                writes = [
                    w for w in script.history.writes_at(row) if w.task_id not in used and _is_by(w.task_path, row, name)
                ]
                if writes and not row.namespace:
                    used.add(writes[0].task_id)
                    own = [each for each in writes if each.task_id == writes[0].task_id]
                    goto = [
                        each.channel.removeprefix("branch:to:") for each in own if each.channel.startswith("branch:to:")
                    ]
                    routes = [each for each in goto if each in (graph.builder.nodes[name].ends or ())]
                    return [
                        Command(
                            update=[(each.channel, live_value(each.value)) for each in state_writes(own)], goto=routes
                        )
                    ]
            raise script.stop(f"the recording has no writes of the {name} node for this run")

        return graph.nodes[name].copy({"bound": RunnableLambda(write)})

    if unknown := [name for name in names if name not in graph.nodes]:
        raise InspectorError(
            f"recorded_nodes has {unknown[0]!r}. Use nodes of the main graph: {', '.join(graph.nodes)}."
        )
    return graph.copy({"nodes": {**graph.nodes, **{name: stand_in(name) for name in names}}})


def _is_by(task_path: str, row: Checkpoint, node: str) -> bool:
    """Some savers do not store a task's path."""
    return task_path.endswith(f", {node}") or set(row.next) == {node}


class _Driver:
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
            elif not (run.is_unfinished and not self._script.has_answers_left):  # else it failed in the recording too
                hint = (
                    " If it needs a context, pass context="
                    if options.context is None and self._graph.context_schema
                    else ""
                )
                self._script.stop(f"your graph raised {describe(error).rstrip('.')}{hint and '.'}{hint}")
            else:
                self._script.ends_here()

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


def _check_in_step(after: History, script: Script) -> None:
    for call in after.calls:
        recorded = script.given.get(call.id)
        if recorded and call.id not in script.summarizing and script.was_answer(recorded) and not after.is_answer(call):
            raise InspectorError(
                f"The replay got out of step: the {call.node} node took a recorded answer and did not store it. "
                "If it writes a summary, pass its model as summarizer=. A build function can take `summarizer`."
            )
        if call.id in script.unmarked and is_offline(call) and not _became_summary(after, call):
            raise InspectorError(
                f"The {call.node} node made a model call that the recording has no reply for. It got an offline "
                "summary, which did not become one. If it does write summaries, pass its model as summarizer=. "
                "Otherwise record the thread again with this graph."
            )


def _became_summary(after: History, call: Call) -> bool:
    if is_summarizer(after, call):
        return True
    later = after.calls[after.call_position[call.id] + 1 :]
    is_sent = any(
        call.output and holds_text(message.text, call.output.text) for each in later for message in each.input
    )
    return is_sent and not after.is_answer(call)
