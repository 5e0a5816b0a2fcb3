"""`state-inspector compare`."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import cast

import click

from inspector.cli.flags import Text, calls_flag, conversation_flag, json_flag
from inspector.cli.printing import print_json, print_table, progress_bar, say, tell, write_file
from inspector.cli.run_flags import model_flags, setting_flags, warn
from inspector.cli.store_argument import open_argument
from inspector.core.cost.prices import Prices
from inspector.core.cost.prompt_cache import CACHE_RULES
from inspector.core.errors import InspectorError, ModelError
from inspector.core.scoring.answers import Column, comparable
from inspector.core.scoring.comparison import advice, ranking_note
from inspector.core.scoring.score import Measure, options_of
from inspector.core.scoring.transcript import REPLAY_CAVEAT, Transcript
from inspector.core.setup.scenario import Scenario
from inspector.core.setup.settings import Settings, settings_for
from inspector.core.thread.prompt import model_label
from inspector.core.thread.tool_pairs import refusals
from inspector.core.verdicts.needs import LOWER_BOUND
from inspector.graphs.user_code import resolve_strategy
from inspector.models import tokens
from inspector.models.choice import ModelChoice, named_model
from inspector.paths import user_path
from inspector.playing.all_threads import MOST_THREADS, agent_result, narrowed, try_options
from inspector.playing.asking import DEFAULT_STRATEGIES, AskedRun, run_comparison, sweep
from inspector.playing.own_agent import Build
from inspector.playing.player import most_calls, replay_all
from inspector.playing.stored import recording_of
from inspector.playing.stored_bytes import with_stored_bytes
from inspector.render.comparison import Table, about_costs, replayed_facts_table, result_table, work_table
from inspector.render.comparison_files import Report, break_even_lines, report_csv, report_html, report_json
from inspector.scenarios.catalog import load_scenario
from inspector.stores.source import existing_history
from inspector.strategies.catalog import STRATEGIES
from inspector.threads.backend import Backend
from inspector.threads.workspace import Workspace
from inspector.user_modules import load_object


@click.command()
@click.argument("scenario", metavar="SCENARIO|STORE")
@conversation_flag
@click.option(
    "--thread",
    "threads",
    type=Text(),
    multiple=True,
    metavar="ID",
    help="Replay this thread of STORE. The store is only read.",
)
@click.option(
    "--all-threads",
    is_flag=True,
    help=f"Try every strategy, at several settings, on up to {MOST_THREADS} threads of STORE.",
)
@click.option(
    "--agent", "agents", multiple=True, metavar="FILE.py:NAME", help="Also replay through your build(model, tools)."
)
@calls_flag
@click.option(
    "--strategy", "strategies", multiple=True, metavar="S", help="Default: full, trim, summary-recent; all for a STORE."
)
@setting_flags
@model_flags
@click.option(
    "--fact", "facts", type=Text(), multiple=True, metavar="PHRASE", help="Also follow this phrase to the model."
)
@click.option("--every-call", is_flag=True, help="In a replay, check each --fact at every call, not only the last.")
@click.option("--cache-rule", type=click.Choice(list(CACHE_RULES)), help="Default: the rule of the recorded model.")
@click.option(
    "--cached-price",
    type=click.FloatRange(0, 1),
    default=Prices().cached_share,
    metavar="SHARE",
    help="Of the input price. Default: 0.1.",
)
@click.option("--replay", is_flag=True, help="Play the recorded turns instead of asking questions.")
@json_flag
@click.option("--html", metavar="FILE", help="Write a self-contained report.")
@click.option("--csv", metavar="FILE", help="Write a table.")
def compare(
    scenario: str,
    conversation: int | None,
    threads: tuple[str, ...],
    all_threads: bool,
    agents: tuple[str, ...],
    every_call: bool,
    cache_rule: str | None,
    calls: tuple[str, ...],
    strategies: tuple[str, ...],
    facts: tuple[str, ...],
    cached_price: float,
    replay: bool,
    model: str | None,
    base_url: str | None,
    as_json: bool,
    html: str | None,
    csv: str | None,
    **numbers: int | None,
) -> None:
    """Ask SCENARIO's questions under several strategies, or replay threads of STORE under them."""
    _check_flags(as_json, html, csv, facts)
    if len(set(threads)) + all_threads > 1:
        raise InspectorError("Give --thread once, or --all-threads.")
    if calls and not (threads or all_threads):
        raise InspectorError("--calls needs a STORE, with --thread or --all-threads.")
    choice, counter = named_model(model, base_url), tokens.counter()
    prices = Prices(cached_share=cached_price, cache_rule=CACHE_RULES.get(cache_rule or ""))
    measure, builds = Measure(counter, facts, every_call, prices.cache_rule), {spec: _build(spec) for spec in agents}
    names = list(dict.fromkeys(map(resolve_strategy, strategies)))
    report = Report(Transcript(Scenario(title="all threads")), counter, choice.name, prices)
    if all_threads:
        with progress_bar("Replaying threads") as progress:
            choose = partial(narrowed, names=names, numbers=numbers)
            trial = try_options(
                open_argument(scenario, calls), measure, choose=choose, agents=builds, model=choice, progress=progress
            )
        report = replace(report, options=trial.results, coverage=trial.coverage, recorded_model=trial.model)
    else:
        recording = (
            _stored(scenario, threads[0], calls) if threads else Transcript(load_scenario(scenario, conversation, tell))
        )
        names = names or list(STRATEGIES if threads else DEFAULT_STRATEGIES)
        settings = {name: settings_for(recording.scenario, name).changed(**numbers) for name in names}
        report = replace(report, recording=recording)
        if replay or threads or agents:
            report = _replayed(report, settings, choice, measure, builds, counts_bytes=bool(as_json or html or csv))
        else:
            asked = comparable(recording.scenario)
            report = replace(report, columns=_compared(asked, list(settings.values()), choice, measure))
            if html or csv:
                report = replace(report, sweep=sweep(asked, report.columns[0].settings, asked.questions[0], facts))
    warn(counter, (call for column in report.columns for call in column.history.calls))
    for each in report.columns or report.curves:
        if refused := refusals(each.history.calls):
            tell(f"{each.label}: {refused[0]}")
    if as_json:
        print_json(report_json(report, last_calls=not replay))
    elif html:
        write_file(html, report_html(report).encode())
    elif csv:
        write_file(csv, report_csv(report))
    else:
        _print_report(report)
    if failed := [(column, cell) for column in report.columns for cell in column.cells if cell.error]:
        raise ModelError(f"{len(failed)} of the answers failed, first under {failed[0][0].name}: {failed[0][1].error}")
    for option in report.options:
        if option.problem and option.label in builds:
            raise InspectorError(f"{option.label} could not be replayed {option.problem}.")


def _check_flags(as_json: bool, html: str | None, csv: str | None, facts: Sequence[str]) -> None:
    if sum(map(bool, (as_json, html, csv))) > 1:
        raise InspectorError("Choose one of --json, --html and --csv.")
    target = html or csv
    if target and (user_path(target).is_dir() or not os.access(user_path(target).absolute().parent, os.W_OK)):
        raise InspectorError(f"{target} cannot be written. Name a file in a folder that exists.")
    if not all(fact.strip() for fact in facts):
        raise InspectorError("--fact needs some text.")


def _build(spec: str) -> Build:
    build = load_object(spec)
    if not callable(build):
        raise InspectorError(f"{spec} is not a function. It should take a model and tools, and give your agent.")
    return cast(Build, build)


def _replayed(
    report: Report,
    settings: Mapping[str, Settings],
    model: ModelChoice,
    measure: Measure,
    agents: Mapping[str, Build],
    *,
    counts_bytes: bool,
) -> Report:
    recording = report.recording
    if recording.problem:
        tell(f"This thread cannot be replayed truthfully: {recording.problem}.")
    if model.is_real:
        tell(f"Making up to {most_calls(recording, settings.values()):,} summarizer calls.")
    with progress_bar("Replaying turns") as progress:
        curves = replay_all(recording, settings, model, progress)
    if counts_bytes:
        curves = [with_stored_bytes(recording, curve) for curve in curves]
    own = [agent_result(recording, name, build, measure) for name, build in agents.items()]
    return replace(report, curves=curves, options=[*options_of(recording, curves, measure), *own])


def _stored(store: str, thread_id: str, calls: tuple[str, ...]) -> Transcript:
    recording, notice = recording_of(existing_history(open_argument(store, calls, thread_id), thread_id))
    if notice:
        tell(notice)
    return recording


def _compared(scenario: Scenario, settings: list[Settings], model: ModelChoice, measure: Measure) -> list[Column]:
    workspace = Workspace(Backend())
    runs = [AskedRun(workspace, scenario, each, model) for each in settings]
    if model.is_real:
        tell(f"Making {sum(run.calls_needed() for run in runs):,} calls to {model.name}.")
    with progress_bar("Asking questions") as progress:
        run_comparison(runs, progress)
    return [run.column(measure.pinned, measure.rule) for run in runs]


def _print_report(report: Report) -> None:
    results, columns = report.options or report.asked, report.columns
    _print("Result", result_table(results, report.prices))
    if note := ranking_note(results, report.prices):
        say(note)
    for cells in zip(*(column.cells for column in columns), strict=True):
        rows = [
            [
                column.label,
                report.counter(cell.compared.call.input) if cell.compared else "",
                "\n".join(f"{t.fact.phrase}: {t.verdict}" for t in cell.traces),
                cell.error or cell.answer or "(no answer)",
            ]
            for column, cell in zip(columns, cells, strict=True)
        ]
        print_table(cells[0].question.text, ["strategy", "tokens", "facts", "answer"], rows)
    if not report.coverage:
        _print("Work", work_table([each for each in results if not each.problem]))
    if any(each.traces for each in report.options):
        _print("Facts", replayed_facts_table(results))
    if report.truthful_curves:
        say("\n".join(["", *break_even_lines(report)]))
    if report.options:
        say(
            "\n".join(
                filter(None, [f"\n{advice(results, report.prices)}", report.coverage, REPLAY_CAVEAT, LOWER_BOUND])
            )
        )
        if not any(each.traces for each in results):
            say("Add --fact PHRASE to see which strategies keep a fact.")
    say(
        f"\nModel: {model_label(report.model)}. The prices are examples. "
        f"{about_costs(report.prices, report.counter, report.called_model)}"
    )


def _print(title: str, table: Table) -> None:
    heads, rows = table
    print_table(
        title, heads, [[c.get("words", c["status"]) if isinstance(c, dict) else c for c in row] for row in rows]
    )
