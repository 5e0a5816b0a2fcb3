"""A stand-alone script that repeats a branch. It needs no key and nothing from this package."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from string import Template
from textwrap import indent

from inspector.core.costs import EXACT
from inspector.core.history import History
from inspector.core.messages import openai_form
from inspector.core.records import Checkpoint, Message
from inspector.core.scenario import Scenario, settings_from
from inspector.graphs.built_in import node_functions, update_as
from inspector.graphs.excerpts import needed_by
from inspector.strategies import strategy as strategies
from inspector.threads.workspace import Thread


def script_for(thread: Thread, history: History, checkpoint: Checkpoint) -> str:
    line, scenario = history.line(checkpoint), thread.scenario
    strategy = strategies.strategy_named(thread.settings.strategy)
    replies = [call.output for row in line for call in history.calls_at(row) if call.output]
    exact = 'ChatOpenAI(model="gpt-4o-mini", api_key="unused").get_num_tokens_from_messages'
    body = Template(Path(__file__).with_name("script.py.template").read_text("utf-8")).substitute(
        replies=_listed(replies),
        settings="".join(f"    {name}={value!r},\n" for name, value in asdict(thread.settings).items()),
        count=exact if thread.counter == EXACT else "lambda messages: count_tokens_approximately(messages)",
        tools=f"  # a real one also needs .bind_tools([{', '.join(scenario.tools)}])" if scenario.tools else "",
        select=_select(strategy),
        compaction=_upkeep(strategy),
        skip=bool(strategy.before),
        passages=list(scenario.documents),
        wiring=_wiring(scenario, thread.settings.strategy),
        steps="\n".join(_steps(thread, history, line)),
    )
    heading = f'"""A conversation under the {strategy.label} strategy, on plain LangGraph. Prints each model input."""'
    return f"{heading}\n\n{needed_by(body)}\n\n\n{body}"


def _select(strategy: strategies.Strategy) -> str:
    own = f"lambda earlier, *_: runpy.run_path({strategy.file!r})[{strategy.label!r}](earlier)"
    return own if strategy.file else strategy.select.__name__


def _upkeep(strategy: strategies.Strategy) -> str:
    return strategy.compaction.__name__ if strategy.compaction else "None"


def _wiring(scenario: Scenario, strategy_name: str) -> str:
    strategy = strategies.strategy_named(strategy_name)
    nodes = [f"{name!r}: {name}" for name in node_functions(strategy_name, documents=bool(scenario.documents))]
    nodes += [f"'tools': tool_node([{', '.join(scenario.tools)}])"] if scenario.tools else []
    return f"wire({{{', '.join(nodes)}}}, before={strategy.before!r}, after={strategy.after!r})"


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


def _steps(thread: Thread, history: History, line: Sequence[Checkpoint]) -> Iterator[str]:
    strategy = strategies.strategy_named(thread.settings.strategy)
    settings = thread.settings
    for first, ran in _segments(history, line):
        change = history.changes[first.id]
        calls = [call for row in ran for call in history.calls_at(row) if call.settings]
        if calls and (used := settings_from(calls[0].settings)) != settings:
            changed = ", ".join(f"{k}={v!r}" for k, v in asdict(used).items() if v != getattr(settings, k))
            yield f"setup.settings = replace(setup.settings, {changed})"
            if used.strategy != settings.strategy:
                strategy = strategies.strategy_named(used.strategy)
                compaction = f"compaction={_upkeep(strategy)}, skip_current_turn={bool(strategy.before)}"
                yield f"setup = replace(setup, select={_select(strategy)}, {compaction})"
                yield f"graph = {_wiring(thread.scenario, used.strategy)}.compile(graph.checkpointer)"
            settings = used
        if first.source == "update" and (before := history.before(first)):
            yield from _update(history, before, first, update_as(history, before, strategy))
        given = f"{{'messages': {_listed(change.added)}}}" if history.node(first) == "__start__" else "None"
        last = ran[-1] if ran else first
        if given != "None" and not last.next and "answer" not in map(history.node, ran):  # a history, loaded alone
            compaction = ", ".join(f"{name!r}: {name}" for name in [strategy.before or strategy.after] if name)
            yield f"loader = wire({{{compaction}}}, {strategy.before or strategy.after!r}).compile(graph.checkpointer)"
            yield f"loader.invoke({given}, config, context=replace(setup, skip_current_turn=False))"
        elif last.next:  # it stopped part-way, so go a node at a time
            inputs = [given] * (given != "None") + ["None"] * len(ran)
            yield from (f"graph.invoke({each}, config, context=setup, interrupt_before='*')" for each in inputs)
        elif ran or given != "None":
            yield f"graph.invoke({given}, config, context=setup)"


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
