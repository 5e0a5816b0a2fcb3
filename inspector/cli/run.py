"""The commands that run a graph."""

import os
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import click

from inspector.cli.printing import print_json, print_table, print_thread, progress_bar, say
from inspector.compare import replay as replaying
from inspector.compare.strategy_run import DEFAULT_STRATEGIES, StrategyRun, run_comparison
from inspector.core.comparison import Column, Curve, comparable, verdict
from inspector.core.costs import EXACT, Counter
from inspector.core.errors import InspectorError, ModelError
from inspector.core.history import History
from inspector.core.prompt import model_label
from inspector.core.records import Call, Checkpoint
from inspector.core.removals import all_but_last
from inspector.core.scenario import Scenario, Settings, settings_for, with_open_question
from inspector.core.truncation import truncation_notice
from inspector.core.turns import turns_of
from inspector.graphs.tools import tools_named
from inspector.graphs.user_code import resolve_strategy
from inspector.models import tokens
from inspector.models.choice import PRESETS, ModelChoice, choose_model
from inspector.paths import user_path
from inspector.render import comparison as reports
from inspector.render.thread_json import thread_json
from inspector.scenarios.catalog import load_scenario
from inspector.threads.conversation import Conversation
from inspector.threads.in_memory import Unsaved
from inspector.threads.playback import go_on, play
from inspector.threads.workspace import Backend, Workspace, default_location


def run(
    scenario: str,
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
    loaded = load_scenario(scenario) if ask else with_open_question(load_scenario(scenario))
    tools_named(loaded.tools)
    given = {**numbers, "strategy": strategy and resolve_strategy(strategy)}
    questions = list(ask or (question.text for question in loaded.questions))
    choice = _model(model, base_url)
    if not all(question.strip() for question in questions) or not (questions or loaded.messages):
        raise InspectorError("There is nothing to ask. Give --ask some text, or add questions to the scenario.")
    if memory == "sqlite":
        conversation = _run_saved(loaded, given, questions, choice, db or default_location(), thread)
        if remove_all_but is not None:
            conversation.remove_all_but(remove_all_but)
        history, counter = conversation.history, tokens.counter(conversation.thread.counter)
        state = history.latest
    else:
        settings = _with(settings_for(loaded), given)
        history, state = _run_unsaved(loaded, settings, questions, choice, memory, thread, remove_all_but)
        counter = tokens.counter()
    _warn(counter, history.calls[-len(questions) * 2 :])
    if history.calls and (notice := truncation_notice(history, history.calls[-1], counter)):
        click.echo(notice, err=True)
    if as_json:
        print_json({**thread_json(history, state, counter), "token_counter": counter.name})
    else:
        print_thread(history, state, counter)
        say(f"Tokens: {counter.label}.")


def _run_saved(
    scenario: Scenario, given: Mapping[str, Any], questions: list[str], model: ModelChoice, db: str, key: str | None
) -> Conversation:
    workspace = Workspace(Backend(db))
    for question in questions:
        workspace.check_length(question)
    thread = workspace.find(key) if key else None
    if thread:
        thread = workspace.update(thread, settings=_with(thread.settings, given))
    elif key and workspace.backend.store.counts(key).checkpoints:
        raise InspectorError(f"Thread {key!r} was not made by this command, so it is left as it is. Use another id.")
    else:
        thread = workspace.create(scenario, _with(settings_for(scenario), given), "run", id=key or "")
    conversation = Conversation(workspace, thread, model)
    try:
        if conversation.history.checkpoints:
            go_on(conversation, questions)
        else:
            play(conversation, turns_of(scenario, questions))
    except ModelError as error:
        raise ModelError(
            f"{error} Your message is saved; to continue, run the same command with --thread {thread.id}"
        ) from None
    return conversation


def _run_unsaved(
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
    unsaved = Unsaved(scenario, settings, model, key or "unsaved", remembers=memory == "memory")
    for turn in turns_of(scenario, questions):
        unsaved.send(turn)
    if remove_all_but is not None and (old := all_but_last(unsaved.state.messages, remove_all_but)):
        unsaved.remove([message.id for message in old])
    return unsaved.history, unsaved.state


def compare(
    scenario: str,
    strategies: tuple[str, ...],
    replay: bool,
    model: str | None,
    base_url: str | None,
    as_json: bool,
    html: str | None,
    csv: str | None,
    **numbers: int | None,
) -> None:
    if sum(map(bool, (as_json, html, csv))) > 1:
        raise InspectorError("Choose one of --json, --html and --csv.")
    if (target := html or csv) and (
        user_path(target).is_dir() or not os.access(user_path(target).absolute().parent, os.W_OK)
    ):
        raise InspectorError(f"{target} cannot be written. Name a file in a folder that exists.")
    loaded, choice, counter = load_scenario(scenario), _model(model, base_url), tokens.counter()
    names = dict.fromkeys(map(resolve_strategy, strategies or DEFAULT_STRATEGIES))
    settings = [_with(settings_for(loaded, name), dict(numbers)) for name in names]
    columns: list[Column] = []
    curves: list[Curve] = []
    if replay:
        if choice.is_real:
            click.echo(f"Making up to {replaying.most_calls(loaded, settings):,} summarizer calls.", err=True)
        with progress_bar("Replaying turns") as progress:
            curves = replaying.replay(loaded, dict(zip(names, settings, strict=True)), choice, progress)
    else:
        columns = _compared(comparable(loaded), settings, choice)
    _warn(counter, tuple(call for column in columns for call in column.history.calls))
    if as_json:
        print_json(reports.replay_json(curves, counter) if replay else reports.comparison_json(columns, counter))
    elif html:
        _write(html, reports.report_html(loaded.title, columns, counter, curves, model=choice.name).encode())
    elif csv:
        _write(
            csv,
            reports.csv_bytes(*reports.replay_table(curves)) if replay else reports.comparison_csv(columns, counter),
        )
    else:
        _print_comparison(columns, curves, counter)
        say(f"\nModel: {model_label(choice.name)}. Tokens: {counter.label}.")
    if failed := [(column, cell) for column in columns for cell in column.cells if cell.error]:
        raise ModelError(f"{len(failed)} of the answers failed, first under {failed[0][0].name}: {failed[0][1].error}")


def _compared(scenario: Scenario, settings: list[Settings], model: ModelChoice) -> list[Column]:
    workspace = Workspace(Backend())
    runs = [StrategyRun(workspace, scenario, each, model) for each in settings]
    if model.is_real:
        click.echo(f"Making {sum(c.calls_needed() for c in runs):,} calls to {model.name}.", err=True)
    with progress_bar("Asking questions") as progress:
        run_comparison(runs, progress)
    return [run.column() for run in runs]


def _print_comparison(columns: list[Column], curves: list[Curve], counter: Counter) -> None:
    for cells in zip(*(column.cells for column in columns), strict=True):
        rows = [
            [
                column.name,
                counter(cell.compared.call.input) if cell.compared else "",
                "\n".join(f"{t.fact.phrase}: {t.verdict}" for t in cell.traces),
                cell.error or cell.answer or "(no answer)",
            ]
            for column, cell in zip(columns, cells, strict=True)
        ]
        print_table(cells[0].question.text, ["strategy", "tokens", "facts", "answer"], rows)
    if columns:
        print_table("Work, over all questions", *reports.work_table(columns))
    if curves:
        totals = [[c.name, f"{c.tokens[-1]:,}", c.summarizer_calls, f"{c.stored_bytes[-1]:,}"] for c in curves]
        print_table(
            f"After {len(curves[0].tokens):,} turns", ["strategy", "tokens", "summaries", "stored bytes"], totals
        )
        say("".join(f"\n{verdict(curves[0], curve)}" for curve in curves[1:]))


def _with(settings: Settings, given: Mapping[str, Any]) -> Settings:
    return replace(settings, **{name: value for name, value in given.items() if value is not None})


def _model(name: str | None, base_url: str | None) -> ModelChoice:
    if name is None and base_url is None:
        return ModelChoice()
    provider = "OpenAI" if base_url is None else "Other server"
    return choose_model(provider, name or "", os.environ.get(PRESETS[provider].key_name, ""), base_url or "")


def _warn(counter: Counter, calls: tuple[Call, ...]) -> None:
    if counter.name != EXACT:
        click.echo(f"Token counts are rough estimates. {tokens.HOW_TO_GET_EXACT}", err=True)
    if any(call.was_cut_off for call in calls):
        click.echo("A reply was cut off at the model's output limit. Shorten the input, or raise the limit.", err=True)


def _write(file: str, data: bytes) -> None:
    try:
        user_path(file).write_bytes(data)
    except OSError as error:
        raise InspectorError(f"{file} cannot be written: {error.strerror}.") from None
    say(f"Wrote {file}")
