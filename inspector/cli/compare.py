"""`state-inspector compare`."""

import os
from collections.abc import Sequence
from dataclasses import replace

import click

from inspector.cli.flags import Text, calls_flag, conversation_flag, json_flag
from inspector.cli.printing import print_json, print_table, progress_bar, say, tell, write_file
from inspector.cli.run_flags import model_flags, model_from, setting_flags, warn
from inspector.cli.store_argument import open_argument
from inspector.compare.replay import most_calls, replay_all
from inspector.compare.stored import recording_of
from inspector.compare.strategy_run import DEFAULT_STRATEGIES, StrategyRun, run_comparison, sweep
from inspector.core.comparing.columns import Column, comparable
from inspector.core.comparing.replays import REPLAY_CAVEAT, Recording, verdict
from inspector.core.comparing.results import ranking_note
from inspector.core.cost.prices import Prices
from inspector.core.errors import InspectorError, ModelError
from inspector.core.setup.scenario import Scenario
from inspector.core.setup.settings import Settings, settings_for
from inspector.core.thread.prompt import model_label
from inspector.graphs.user_code import resolve_strategy
from inspector.models import tokens
from inspector.models.choice import ModelChoice
from inspector.paths import user_path
from inspector.render.comparison import Table, about_costs, replayed_facts_table, result_table, work_table
from inspector.render.comparison_files import Report, report_csv, report_html, report_json
from inspector.scenarios.catalog import load_scenario
from inspector.stores.source import existing_history
from inspector.strategies.catalog import STRATEGIES
from inspector.threads.backend import Backend
from inspector.threads.workspace import Workspace


@click.command()
@click.argument("scenario", metavar="SCENARIO|STORE")
@conversation_flag
@click.option("--thread", type=Text(), metavar="ID", help="Replay this thread of STORE. The store is only read.")
@calls_flag
@click.option(
    "--strategy", "strategies", multiple=True, metavar="S", help="Default: full, trim, summary-recent; all for a STORE."
)
@setting_flags
@model_flags
@click.option(
    "--fact", "facts", type=Text(), multiple=True, metavar="PHRASE", help="Also follow this phrase to the model."
)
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
    thread: str | None,
    calls: str | None,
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
    """Ask SCENARIO's questions under several strategies, or replay a thread of STORE under them."""
    _check_flags(as_json, html, csv, facts)
    if calls and thread is None:
        raise InspectorError("--calls needs a STORE and --thread.")
    recording = (
        Recording(load_scenario(scenario, conversation, tell)) if thread is None else _stored(scenario, thread, calls)
    )
    choice, counter = model_from(model, base_url), tokens.counter()
    names = dict.fromkeys(
        map(resolve_strategy, strategies or (DEFAULT_STRATEGIES if thread is None else tuple(STRATEGIES)))
    )
    settings = {name: settings_for(recording.scenario, name).changed(**numbers) for name in names}
    report = Report(recording, counter, choice.name, Prices(cached_share=cached_price), pinned=facts)
    if replay or thread is not None:
        if choice.is_real:
            tell(f"Making up to {most_calls(recording, settings.values()):,} summarizer calls.")
        with progress_bar("Replaying turns") as progress:
            report = replace(report, curves=replay_all(recording, settings, choice, progress))
    else:
        asked = comparable(recording.scenario)
        report = replace(report, columns=_compared(asked, list(settings.values()), choice, facts))
        if html or csv:
            report = replace(report, sweep=sweep(asked, report.columns[0].settings, asked.questions[0], facts))
    warn(counter, (call for column in report.columns for call in column.history.calls))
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


def _check_flags(as_json: bool, html: str | None, csv: str | None, facts: Sequence[str]) -> None:
    if sum(map(bool, (as_json, html, csv))) > 1:
        raise InspectorError("Choose one of --json, --html and --csv.")
    target = html or csv
    if target and (user_path(target).is_dir() or not os.access(user_path(target).absolute().parent, os.W_OK)):
        raise InspectorError(f"{target} cannot be written. Name a file in a folder that exists.")
    if not all(fact.strip() for fact in facts):
        raise InspectorError("--fact needs some text.")


def _stored(store: str, thread_id: str, calls: str | None) -> Recording:
    recording, notice = recording_of(existing_history(open_argument(store, calls), thread_id))
    if notice:
        tell(notice)
    return recording


def _compared(scenario: Scenario, settings: list[Settings], model: ModelChoice, facts: Sequence[str]) -> list[Column]:
    workspace = Workspace(Backend())
    runs = [StrategyRun(workspace, scenario, each, model) for each in settings]
    if model.is_real:
        tell(f"Making {sum(run.calls_needed() for run in runs):,} calls to {model.name}.")
    with progress_bar("Asking questions") as progress:
        run_comparison(runs, progress)
    return [run.column(facts) for run in runs]


def _print_report(report: Report) -> None:
    results, columns, curves = report.replayed or report.asked, report.columns, report.curves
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
    _print("Work", work_table(results))
    if curves:
        if report.pinned:
            _print("Facts", replayed_facts_table(results))
        say("".join(f"\n{verdict(curves[0], curve)}" for curve in curves[1:]))
        say(REPLAY_CAVEAT)
        if not report.pinned:
            say("Add --fact PHRASE to see which strategies keep a fact.")
    say(f"\nModel: {model_label(report.model)}. The prices are examples. {about_costs(report.prices, report.counter)}")


def _print(title: str, table: Table) -> None:
    heads, rows = table
    print_table(
        title, heads, [[c.get("words", c["status"]) if isinstance(c, dict) else c for c in row] for row in rows]
    )
