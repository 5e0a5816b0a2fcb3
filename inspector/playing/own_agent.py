"""Replays a recording through the user's own graph and middleware."""

import inspect
from collections.abc import Callable
from contextlib import closing
from dataclasses import replace
from typing import Any

from langgraph.graph import StateGraph
from langgraph.graph.state import CompiledStateGraph
from langgraph.store.memory import InMemoryStore
from langgraph.types import Command

from inspector.core.errors import InspectorError
from inspector.core.scoring.transcript import Transcript
from inspector.core.thread.history import History
from inspector.core.thread.interrupts import Pending
from inspector.graphs.running import Request
from inspector.graphs.user_graph import UserGraph, messages_key_of
from inspector.models.conversion import to_langchain
from inspector.models.event_loop import run_async
from inspector.models.private import private, private_process
from inspector.playing.recorded_parts import NoRealTools, Script, recorded_model, recorded_tools
from inspector.recording.own_reducer import with_own_reducer
from inspector.recording.recorder import recorder_for
from inspector.threads.backend import Backend
from inspector.user_modules import describe

Build = Callable[..., Any]  # takes a model and tools, and perhaps a summarizer


@private
@private_process()
def replay_agent(recording: Transcript, build: Build) -> History:
    """On a scratch database and an empty Store, so nothing of the user's is written."""
    turns, script = recording.turns, Script(recording)
    graph, opening = _built(build, script), recording.stored_prompt
    with closing(Backend()) as backend:
        request = Request(recording.thread_id, None, [recorder_for(backend.database), NoRealTools(script)])
        for turn in turns:
            script.begin(turn)
            given = [*opening, *turn.given]
            try:
                _run_turn(graph, backend, replace(request, given={graph.messages_key: list(map(to_langchain, given))}))
            except InspectorError:
                if not (script.has_ended or script.failure):
                    raise
            script.end()
            opening = ()
        history = with_own_reducer(backend.history(recording.thread_id), graph.compiled(backend.saver))
    replies = {message.id for message in recording.messages}
    for call in history.calls:
        if call.output and call.output.id in replies and not history.is_answer(call):
            raise InspectorError(
                f"The replay got out of step: the {call.node} node took a recorded reply and did not store it. "
                "If it writes a summary, give build a third parameter, `summarizer`, and use that model there."
            )
    return history.with_calls(tuple(call for call in history.calls if call.output), replayed=recording.replayed)


def _built(build: Build, script: Script) -> UserGraph:
    has_summarizer = "summarizer" in inspect.signature(build).parameters
    more = {"summarizer": recorded_model(script, is_summarizer=True)} if has_summarizer else {}
    try:
        made = build(recorded_model(script), recorded_tools(script), **more)
        made = run_async(made) if inspect.iscoroutine(made) else made
        graph = made.compile() if isinstance(made, StateGraph) else made
    except Exception as error:  # the user's own code can fail in any way
        raise InspectorError(f"build(model, tools) raised {describe(error)}") from None
    if not isinstance(graph, CompiledStateGraph):
        raise InspectorError(f"build gave a {type(made).__name__}. It should give an agent or a StateGraph.")
    return UserGraph(graph.copy({"store": InMemoryStore(), "cache": None}), messages_key_of(graph))


def _run_turn(graph: UserGraph, backend: Backend, request: Request) -> None:
    """A tool call that waits for a person's decision is approved, since its result is recorded anyway."""
    state = graph.run(backend.saver, request)
    while state.get("__interrupt__"):
        pending = [Pending(each.id, each.value) for each in state["__interrupt__"]]
        if not all(each.reviews for each in pending):
            raise InspectorError("Your graph paused at an interrupt, and a recording has no answer for it.")
        answers = {each.id: each.answer([{"type": "approve"}] * len(each.reviews)) for each in pending}
        state = graph.run(backend.saver, replace(request, given=Command(resume=answers)))
