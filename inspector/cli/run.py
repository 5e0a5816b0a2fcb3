"""`state-inspector run`."""

from collections.abc import Mapping
from typing import Any

import click

from inspector.cli.flags import COUNT, Text, context_flag, conversation_flag, graph_flag, json_flag
from inspector.cli.printing import print_json, print_thread, say, tell
from inspector.cli.run_flags import model_flags, setting_flags, warn
from inspector.core.errors import InspectorError, ModelError
from inspector.core.setup.scenario import Scenario, with_open_question
from inspector.core.setup.settings import Settings, settings_for
from inspector.core.thread.history import History
from inspector.core.thread.records import Checkpoint
from inspector.core.thread.removals import all_but_last
from inspector.core.thread.tool_pairs import refusals
from inspector.core.thread.turns import turns_of
from inspector.core.verdicts.truncation import truncation_notice
from inspector.graphs.built_in import BuiltInGraph
from inspector.graphs.tools import tools_named
from inspector.graphs.user_code import GRAPHS, load_graph, resolve_strategy
from inspector.graphs.user_graph import context_from
from inspector.models import tokens
from inspector.models.choice import ModelChoice, named_model
from inspector.render.thread_json import thread_json
from inspector.scenarios.catalog import load_scenario
from inspector.threads.backend import Backend, default_location
from inspector.threads.conversation import Conversation
from inspector.threads.in_memory import MemoryThread
from inspector.threads.playback import continue_thread
from inspector.threads.workspace import Kind, Limits, Workspace


@click.command()
@click.argument("scenario", required=False)
@conversation_flag
@graph_flag
@context_flag
@click.option("--strategy", metavar="S", help="A built-in name or FILE.py:NAME. Default: summarize.")
@setting_flags
@model_flags
@click.option("--ask", type=Text(), multiple=True, metavar="TEXT", help="Ask this instead of the scenario's questions.")
@click.option("--remove-all-but", type=COUNT, metavar="N", help="Then remove all but the last N messages.")
@click.option("--memory", type=click.Choice(["sqlite", "memory", "none"]), default="sqlite", help="The checkpointer.")
@click.option("--db", metavar="FILE", help="Where threads are saved. Default: INSPECTOR_DB, or the app's own file.")
@click.option("--thread", type=Text(), metavar="ID", help="Continue this thread, or start one with this id.")
@json_flag
def run(
    scenario: str | None,
    conversation: int | None,
    graph: str | None,
    context: str | None,
    strategy: str | None,
    ask: tuple[str, ...],
    remove_all_but: int | None,
    memory: str,
    db: str | None,
    thread: str | None,
    model: str | None,
    base_url: str | None,
    as_json: bool,
    **numbers: int | None,
) -> None:
    """Run SCENARIO, a built-in name or a file, under one strategy or on your own graph."""
    if not (scenario or graph):
        raise click.UsageError("Missing argument 'SCENARIO'.")
    if graph and (strategy or model or base_url or any(number is not None for number in numbers.values())):
        raise InspectorError(
            "Your graph brings its own model and history, so --graph takes no strategy or model flags."
        )
    if context and not graph:
        raise InspectorError("--context needs --graph.")
    loaded = load_scenario(scenario, conversation, tell) if scenario else Scenario()
    loaded = loaded if ask else with_open_question(loaded)
    tools_named(loaded.tools)
    name = None
    if graph:
        name = load_graph(graph, context_from(context or ""))
    elif strategy:
        name = resolve_strategy(strategy)
    given = {**numbers, "strategy": name}
    questions = list(ask or (question.text for question in loaded.questions))
    choice = named_model(model, base_url)
    if not all(question.strip() for question in questions) or not (questions or loaded.messages):
        raise InspectorError("There is nothing to ask. Give --ask some text, or add questions to the scenario.")
    for question in questions:
        Limits().check_length(question)
    if memory == "sqlite":
        saved = _run_saved(loaded, given, questions, choice, db or default_location(), thread)
        if remove_all_but is not None:
            saved.remove_all_but(remove_all_but)
        history, counter = saved.history, tokens.counter(saved.thread.counter)
        state = history.latest
    else:
        settings = settings_for(loaded).changed(**given)
        history, state = _run_in_memory(loaded, settings, questions, choice, memory, thread, remove_all_but)
        counter = tokens.counter()
    warn(counter, history.calls[-len(questions) * 2 :])
    if history.calls and (notice := truncation_notice(history, history.calls[-1], counter)):
        tell(notice)
    for refusal in refusals(history.calls)[:3]:
        tell(refusal)
    if history.checkpoints and history.interrupts(history.latest):
        tell("The graph is paused at an interrupt. To answer it, open this thread with serve --graph.")
    if as_json:
        print_json({**thread_json(history, state, counter), "token_counter": counter.name})
    else:
        print_thread(history, state, counter, full=True)
        say(f"Tokens: {counter.label}.")


def _run_saved(
    scenario: Scenario, given: Mapping[str, Any], questions: list[str], model: ModelChoice, db: str, key: str | None
) -> Conversation:
    workspace = Workspace(Backend(db))
    for question in questions:
        workspace.limits.check_length(question)
    thread = workspace.find(key) if key else None
    kind: Kind = "graph" if given["strategy"] in GRAPHS else "run"
    if thread and (thread.kind == "graph") != (kind == "graph"):
        flag = f"--graph {thread.settings.strategy}" if thread.kind == "graph" else "no --graph"
        raise InspectorError(f"Thread {key!r} was started with {flag}. Run it the same way, or use another id.")
    if thread:
        thread = workspace.update(thread, settings=thread.settings.changed(**given))
    elif key and workspace.backend.store.tables.counts(key).checkpoints:
        raise InspectorError(f"Thread {key!r} was not made by this command, so it is left as it is. Use another id.")
    else:
        thread = workspace.create(scenario, settings_for(scenario).changed(**given), kind, id=key or "")
    conversation = Conversation(workspace, thread, model)
    try:
        if conversation.history.checkpoints:
            continue_thread(conversation, questions)
        else:
            conversation.play(turns_of(scenario, questions))
    except ModelError as error:
        raise ModelError(
            f"{error} Your message is saved; to continue, run the same command with --thread {thread.id}"
        ) from None
    return conversation


def _run_in_memory(
    scenario: Scenario,
    settings: Settings,
    questions: list[str],
    model: ModelChoice,
    memory: str,
    key: str | None,
    remove_all_but: int | None,
) -> tuple[History, Checkpoint]:
    if memory == "none" and remove_all_but is not None:
        raise InspectorError("With --memory none there is no saved state to remove from. Use --memory memory.")
    thread = MemoryThread(
        GRAPHS.get(settings.strategy) or BuiltInGraph(scenario, settings, model),
        key or "unsaved",
        remembers=memory == "memory",
    )
    for turn in turns_of(scenario, questions):
        thread.send(turn)
    if remove_all_but is not None and (old := all_but_last(thread.state.messages, remove_all_but)):
        thread.remove([message.id for message in old])
    return thread.history, thread.state
