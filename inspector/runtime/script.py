"""A stand-alone script that repeats a branch. Its graph is cut from this package's own source, so it cannot drift."""

import ast
import inspect
from collections.abc import Iterator, Sequence
from dataclasses import asdict, replace
from functools import cache
from pathlib import Path
from string import Template
from textwrap import indent

from inspector.core import prompt, words
from inspector.core import scenario as scenarios
from inspector.core.costs import EXACT
from inspector.core.history import History
from inspector.core.messages import openai_form
from inspector.core.records import Checkpoint, Message
from inspector.core.scenario import settings_from
from inspector.runtime import graph, strategies, toolbox
from inspector.runtime.assembly import node_functions, update_as
from inspector.runtime.workspace import Thread

_MODULES = (prompt, scenarios, words, strategies, toolbox, graph)
_IMPORTS = """
import runpy
from dataclasses import replace
from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.language_models import FakeMessagesListChatModel
from langchain_core.messages import RemoveMessage, convert_to_messages
from langchain_core.messages.utils import count_tokens_approximately
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.memory import InMemorySaver
"""


def script_for(thread: Thread, history: History, checkpoint: Checkpoint) -> str:
    line, scenario = history.line(checkpoint), thread.scenario
    strategy = strategies.strategy_named(thread.settings.strategy)
    nodes = {name: name for name in node_functions(thread.settings.strategy, documents=bool(scenario.documents))}
    nodes |= {"tools": f"tool_node([{', '.join(scenario.tools)}])"} if scenario.tools else {}
    replies = [call.output for row in line for call in history.calls_at(row) if call.output]
    select = strategy.select.__name__
    if own := getattr(strategy.select, "__wrapped__", None):
        select = f"lambda earlier, *_: runpy.run_path({inspect.getfile(own)!r})[{thread.settings.strategy!r}](earlier)"
    exact = 'ChatOpenAI(model="gpt-4o-mini", api_key="unused").get_num_tokens_from_messages'
    body = Template(Path(__file__).with_name("script.py.template").read_text("utf-8")).substitute(
        replies=_listed(history, replies),
        settings="".join(f"    {name}={value!r},\n" for name, value in asdict(thread.settings).items()),
        count=exact if thread.counter == EXACT else "lambda messages: count_tokens_approximately(messages)",
        tools=f"  # a real one also needs .bind_tools([{', '.join(scenario.tools)}])" if scenario.tools else "",
        select=select,
        upkeep=strategy.upkeep.__name__ if strategy.upkeep else None,
        skip=bool(strategy.before),
        passages=list(scenario.documents),
        nodes=", ".join(f"{name!r}: {source}" for name, source in nodes.items()),
        before=repr(strategy.before),
        after=repr(strategy.after),
        steps="\n".join(_steps(thread, history, line)),
    )
    heading = f'"""A conversation under the {strategy.label} strategy, on plain LangGraph. Prints each model input."""'
    return f"{heading}\n\n{_needed_by(body)}\n\n\n{body}"


def _steps(thread: Thread, history: History, line: Sequence[Checkpoint]) -> Iterator[str]:
    strategy = strategies.strategy_named(thread.settings.strategy)
    settings = thread.settings
    for first, ran in _segments(history, line):
        change = history.changes[first.id]
        calls = [call for row in ran for call in history.calls_at(row) if call.settings]
        if calls and (used := settings_from(calls[0].settings)) != settings:
            changed = ", ".join(f"{k}={v!r}" for k, v in asdict(used).items() if v != getattr(settings, k))
            yield f"setup.settings = replace(setup.settings, {changed})"
            settings = used
        if first.source == "update" and (before := history.before(first)):
            removals = [f"RemoveMessage(id={_short_id(history, message.id)!r})" for message in change.removed]
            edits = [repr(_form(history, after)) for _, after in change.edited]
            values = f"'messages': [{', '.join(removals + edits)}]"
            for name in ("summary", "summarized_through"):
                if (value := first.fields.get(name)) != before.fields.get(name):
                    values += f", {name!r}: {value if name == 'summary' else _short_id(history, str(value))!r}"
            yield f"graph.update_state(config, {{{values}}}, as_node={update_as(history, before, strategy)!r})"
        given = f"{{'messages': {_listed(history, change.added)}}}" if history.node(first) == "__start__" else "None"
        last = ran[-1] if ran else first
        if given != "None" and not last.next and "answer" not in map(history.node, ran):  # a history, loaded alone
            upkeep = ", ".join(f"{name!r}: {name}" for name in [strategy.before or strategy.after] if name)
            yield f"loader = wire({{{upkeep}}}, {strategy.before or strategy.after!r}).compile(graph.checkpointer)"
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


def _short_id(history: History, message_id: str) -> str:
    return f"m{history.numbers[message_id]}" if message_id in history.numbers else ""


def _form(history: History, message: Message) -> dict[str, object]:
    key = _short_id(history, message.id)
    return {**({"id": key} if key else {}), **openai_form(replace(message, id=""))}


def _listed(history: History, messages: Sequence[Message]) -> str:
    items = [repr(_form(history, message)) for message in messages]
    return f"[{''.join(items)}]" if len(items) < 2 else "[\n" + indent(",\n".join(items), "    ") + ",\n]"


def _needed_by(body: str) -> str:
    """The imports and definitions that some code uses, and those that they use in turn."""
    definitions, imports = _definitions()
    wanted: set[str] = set()
    pending = _names(ast.parse(body))
    while pending:
        wanted.add(name := pending.pop())
        pending |= (definitions[name][1] if name in definitions else set()) - wanted
    by_module: dict[str, list[str]] = {}
    for name in sorted(wanted & imports.keys()):
        by_module.setdefault(imports[name], []).append(name)
    lines = [f"import {name}" for name in by_module.pop("", [])]
    lines += [f"from {module} import {', '.join(names)}" for module, names in sorted(by_module.items())]
    text = "\n".join(lines) + "\n"
    for source in (source for name, (source, _) in definitions.items() if name in wanted):
        text += f"\n\n{source}\n" if "\n" in source else f"\n{source}"
    return text.replace("\n\n\n\n", "\n\n\n").strip()


@cache
def _definitions() -> tuple[dict[str, tuple[str, set[str]]], dict[str, str]]:
    definitions = {}
    imports: dict[str, str] = {}
    for source in (_IMPORTS, *map(inspect.getsource, _MODULES)):
        lines = source.splitlines()
        for node in ast.parse(source).body:
            if isinstance(node, ast.Import | ast.ImportFrom):
                module = getattr(node, "module", "")
                imports |= {alias.name: module for alias in node.names if not module.startswith("inspector")}
            elif isinstance(node, ast.FunctionDef | ast.ClassDef | ast.Assign):
                name = ast.unparse(node.targets[0]) if isinstance(node, ast.Assign) else node.name
                start = min(part.lineno for part in (node, *getattr(node, "decorator_list", ())))
                text = "\n".join(line.partition("  # type:")[0] for line in lines[start - 1 : node.end_lineno])
                definitions[name] = (text, _names(node))
    return definitions, imports


def _names(tree: ast.AST) -> set[str]:
    """The names that code reads and does not bind itself."""
    nodes = list(ast.walk(tree))
    bound = {node.arg for node in nodes if isinstance(node, ast.arg)}
    bound |= {node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)}
    return {node.id for node in nodes if isinstance(node, ast.Name)} - bound
