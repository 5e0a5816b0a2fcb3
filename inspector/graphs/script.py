"""A stand-alone script that repeats a branch with the take-away code. It needs no key and nothing from us."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from string import Template
from textwrap import indent

from inspector.core.setup.settings import settings_from
from inspector.core.thread.history import History
from inspector.core.thread.messages import openai_form
from inspector.core.thread.prompt import SUMMARY_LEAD
from inspector.core.thread.records import Checkpoint, Message
from inspector.core.verdicts.stored_vs_sent import documents
from inspector.graphs.built_in import BuiltInGraph
from inspector.graphs.nodes import evidence_text
from inspector.graphs.take_away import take_away


def script_for(graph: BuiltInGraph, history: History, checkpoint: Checkpoint) -> str:
    line = history.line(checkpoint)
    calls = [call for row in line for call in history.calls_at(row) if call.output]
    if calls and calls[0].settings:
        graph = replace(graph, settings=settings_from(calls[0].settings))
    results = [message for row in line if history.node(row) == "tools" for message in history.changes[row.id].added]
    found = [documents(row) for row in line if history.node(row) == "retrieve"]
    return Template(Path(__file__).with_name("script.py.template").read_text("utf-8")).substitute(
        snippet=take_away(graph.settings, graph.counter_name),
        lead=repr(SUMMARY_LEAD),
        replies=_listed([call.output for call in calls if call.output]),
        results={message.tool_call_id: message.text for message in results},
        passages=[evidence_text([(d["metadata"]["source"], d["page_content"]) for d in each]) for each in found],
        steps="\n".join([_build(graph, line), *_steps(graph, history, line)]),
    )


def _build(graph: BuiltInGraph, line: Sequence[Checkpoint]) -> str:
    retrieves = bool(graph.scenario.documents)
    before = filter(None, ["retrieve" if retrieves else "", graph.strategy.node("before")])
    sends_old = (
        not graph.strategy.has_summary_field
        and graph.settings.send_summary
        and any(row.fields.get("summary") for row in line)
    )
    answer = "answer_with_extras" if retrieves or sends_old else "answer"
    loop = ', "summarize"' if graph.strategy.runs_each_call else ""
    built = f"graph = build([{', '.join(before)}], {answer}, {graph.strategy.node('after') or None}{loop})"
    return built if answer == "answer" else f"SENDS_OLD_SUMMARY = {sends_old}\n{built}"


def _steps(graph: BuiltInGraph, history: History, line: Sequence[Checkpoint]) -> Iterator[str]:
    calls_made = 0
    for first, ran in _segments(history, line):
        calls = [call for row in ran for call in history.calls_at(row) if call.output]
        calls_made += len(calls)
        if not calls and history.node(first) == "__start__":  # the turn's settings are those of its first call
            calls = [call for row in line if row.id > first.id for call in history.calls_at(row)][:1]
        used = replace(graph, settings=settings_from(calls[0].settings)) if calls and calls[0].settings else graph
        if (snippet := take_away(used.settings, used.counter_name)) != take_away(graph.settings, graph.counter_name):
            graph = used
            yield f"\n# The settings were changed here.\n{snippet}\n{_build(graph, line)}"
        if first.source == "update" and (before := history.before(first)):
            yield from _update(history, before, first, graph.writer(history, before, ends_turn=not first.next))
        is_input, last = history.node(first) == "__start__", ran[-1] if ran else first
        given = f"{{'messages': {_listed(history.changes[first.id].added)}}}" if is_input else "None"
        if is_input and not last.next and "answer" not in map(history.node, ran):
            yield from _load(graph, given)
        elif last.next and (ran or is_input):
            yield f"run_until({given}, {last.next[0]!r}, {calls_made})"
        elif ran or is_input:
            yield f"graph.invoke({given}, config)"


def _load(graph: BuiltInGraph, given: str) -> Iterator[str]:
    """A history with no question yet. Only the compaction runs on it."""
    strategy = graph.strategy
    yield f"graph.update_state(config, {given}, as_node={strategy.last_node!r})"
    if strategy.compaction and not strategy.runs_each_call:
        yield "state = graph.get_state(config).values"
        if strategy.node("before"):
            yield "state['messages'].append(HumanMessage('the question to come'))"
        yield f"graph.update_state(config, {strategy.compaction.node}(state), as_node={strategy.last_node!r})"


def _update(history: History, before: Checkpoint, row: Checkpoint, as_node: str | None) -> Iterator[str]:
    """Messages are named by their place in the state, since each run gives them new ids."""
    change = history.changes[row.id]
    ids = {message.id: f"ids[{index}]" for index, message in enumerate(before.messages)}
    removals = [f"RemoveMessage(id={ids[message.id]})" for message in change.removed]
    edits = [f"{{'id': {ids[after.id]}, **{_form(after)!r}}}" for _, after in change.edited]
    values = f"'messages': [{', '.join(removals + edits)}]"
    if (summary := row.fields.get("summary")) != before.fields.get("summary"):
        values += f", 'summary': {summary!r}"
    if (covered := row.fields.get("summarized_through")) != before.fields.get("summarized_through"):
        values += f", 'summarized_through': {ids.get(str(covered), repr(''))}"
    if "ids[" in values:
        yield "ids = [message.id for message in graph.get_state(config).values['messages']]"
    yield f"graph.update_state(config, {{{values}}}, as_node={as_node!r})"


def _segments(history: History, line: Sequence[Checkpoint]) -> list[tuple[Checkpoint, list[Checkpoint]]]:
    """Each input, update or fork, with the node steps that followed it."""
    segments: list[tuple[Checkpoint, list[Checkpoint]]] = []
    for row in line:
        if row.source in ("update", "fork") or history.node(row) == "__start__":
            segments.append((row, []))
        elif row.source == "loop":
            segments[-1][1].append(row)
    return segments


def _form(message: Message) -> dict[str, object]:
    return openai_form(replace(message, id=""))


def _listed(messages: Sequence[Message]) -> str:
    items = [repr(_form(message)) for message in messages]
    return f"[{''.join(items)}]" if len(items) < 2 else "[\n" + indent(",\n".join(items), "    ") + ",\n]"
