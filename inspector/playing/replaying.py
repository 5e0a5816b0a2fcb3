"""Replays a recording through the user's own graph. Its nodes run; its models and tools do not."""

import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import StateGraph
from langgraph.pregel import Pregel

from inspector.core.errors import InspectorError
from inspector.core.scoring.transcript import Transcript
from inspector.core.thread.history import History
from inspector.core.thread.records import Call
from inspector.core.thread.summaries import is_offline, is_summarizer
from inspector.core.verdicts.pasting import holds_text
from inspector.core.words import counted
from inspector.graphs.user_graph import messages_key_of
from inspector.models.private import private, private_process
from inspector.playing.build_parts import built, is_build
from inspector.playing.director import RecordedDirector, ReplayOptions
from inspector.playing.driver import Driver, with_recorded_nodes
from inspector.playing.interception import intercepted
from inspector.playing.offline_summaries import wanted_values
from inspector.playing.replay_store import redirected, store_as_it_was
from inspector.playing.runs import recorded_runs, runs_by_order
from inspector.playing.script import Script
from inspector.recording.call_rows import fullest
from inspector.recording.own_reducer import GraphSource
from inspector.stores.live_store import items_in


@private
@private_process()
def replay_agent(transcript: Transcript, agent: Any, options: ReplayOptions = ReplayOptions()) -> History:  # noqa: B008
    """`agent` is a graph or a `build` function. Nothing of the user's is written."""
    history, by_order = transcript.history, is_build(agent) or not transcript.calls
    if history and history.damage:
        raise InspectorError(f"This thread cannot be replayed whole: {history.damage}.")
    if is_build(agent):
        agent, summarizer = built(agent, transcript)
        options = replace(options, summarizer=summarizer or options.summarizer)
    graph = _compiled(agent)
    theirs = [each for each in (options.store, graph.store) if each is not None]
    saved = history.store_items if history and options.store is None else ()
    items = saved or (items_in(theirs[0]) if theirs else ())
    store, notes = store_as_it_was(items, history.root[0].time if history else "")
    config = {**(graph.config or {}), "callbacks": []}
    graph = graph.copy({"checkpointer": InMemorySaver(), "store": store, "cache": None, "config": config})
    if by_order or not history:
        transcript.check_turns()
        runs = runs_by_order(transcript, messages_key_of(graph))
    else:
        runs = recorded_runs(history)
    script = Script(transcript, by_order=by_order, knows_summarizer=options.summarizer is not None)
    director = RecordedDirector(script, options, wanted_values(transcript))
    driver = Driver(
        with_recorded_nodes(graph, options.recorded_nodes, script, director), transcript.thread_id, script, options
    )
    with intercepted(director, allow_network=options.allow_network), redirected(theirs, store):
        for run in runs:
            driver.play(run)
    if not script.given:
        raise InspectorError(
            "The replay met no model call, so it shows nothing. Only LangChain chat models are replayed."
        )
    made = [call for call in fullest(driver.calls).calls if call.output]
    calls = tuple(sorted([*made, *(call for _, call in director.kept)], key=lambda call: call.started))
    after = GraphSource(graph).history(transcript.thread_id).with_calls(calls)
    _check_in_step(after, script)
    for name, number in Counter(name for name, _ in director.kept).items():
        notes.append(f"{name} did not run, so the result has its {counted(number, 'model call')} as recorded.")
    replayed = replace(
        transcript.replayed,
        pairs=(*_pairs(transcript, script, made), *director.tool_pairs) if transcript.calls else (),
        stored_results=frozenset(script.stored_results),
        has_pseudonyms=bool(history and history.has_pseudonyms),
        notes=tuple(notes),
    )
    names = history.replaced_names if history else ()
    return after.with_calls(calls, replayed=replayed, has_pseudonyms=replayed.has_pseudonyms, replaced_names=names)


def _pairs(transcript: Transcript, script: Script, made: Sequence[Call]) -> list[tuple[Call | None, Call | None]]:
    """Each call of the replay with the recorded one that it stands for, and then the recorded ones that are left."""
    if not script.by_order:
        return [*((script.given.get(call.id), call) for call in made), *((call, None) for call in script.left_over)]
    recorded = {call.id: call for call in transcript.calls if call.output}
    given = [recorded.get(script.given[call.id].id) if call.id in script.given else None for call in made]
    left = recorded.keys() - {call.id for call in given if call}
    pairs = [*zip(given, made, strict=True), *((call, None) for call in recorded.values() if call.id in left)]
    return [(old and _with_tool_names(old), new and _with_tool_names(new)) for old, new in pairs]


def _with_tool_names(call: Call) -> Call:
    """The tools of a `build` function are made from the recorded schemas, so only their names can differ."""
    names = [str(each.get("function", each).get("name")) for each in json.loads(call.tools or "[]")]
    return replace(call, tools=json.dumps(names) if names else "")


def _compiled(agent: Any) -> Any:
    graph = agent.compile() if isinstance(agent, StateGraph) else agent
    if not isinstance(graph, Pregel):
        raise InspectorError(
            f"A replay needs a graph or a function build(model, tools), and got a {type(graph).__name__}."
        )
    return graph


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
