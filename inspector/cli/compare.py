"""`state-inspector compare`."""

import os

import click

from inspector.cli.flags import json_flag
from inspector.cli.printing import print_json, print_table, progress_bar, say, write_file
from inspector.cli.run_flags import model_flags, model_from, setting_flags, warn
from inspector.compare.replay import most_calls, replay_all
from inspector.compare.strategy_run import DEFAULT_STRATEGIES, StrategyRun, run_comparison
from inspector.core.comparison import Column, Curve, comparable, verdict
from inspector.core.costs import Counter
from inspector.core.errors import InspectorError, ModelError
from inspector.core.prompt import model_label
from inspector.core.scenario import Scenario
from inspector.core.settings import Settings, settings_for
from inspector.graphs.user_code import resolve_strategy
from inspector.models import tokens
from inspector.models.choice import ModelChoice
from inspector.paths import user_path
from inspector.render import comparison
from inspector.scenarios.catalog import load_scenario
from inspector.threads.backend import Backend
from inspector.threads.workspace import Workspace


@click.command()
@click.argument("scenario")
@click.option("--strategy", "strategies", multiple=True, metavar="S", help="Default: full, trim, summary-recent.")
@setting_flags
@model_flags
@click.option("--replay", is_flag=True, help="Play the recorded turns instead, and find where summarizing pays.")
@json_flag
@click.option("--html", metavar="FILE", help="Write a self-contained report.")
@click.option("--csv", metavar="FILE", help="Write a table.")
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
    """Ask SCENARIO's questions under several strategies."""
    if sum(map(bool, (as_json, html, csv))) > 1:
        raise InspectorError("Choose one of --json, --html and --csv.")
    if (target := html or csv) and (
        user_path(target).is_dir() or not os.access(user_path(target).absolute().parent, os.W_OK)
    ):
        raise InspectorError(f"{target} cannot be written. Name a file in a folder that exists.")
    loaded, choice, counter = load_scenario(scenario), model_from(model, base_url), tokens.counter()
    names = dict.fromkeys(map(resolve_strategy, strategies or DEFAULT_STRATEGIES))
    settings = [settings_for(loaded, name).changed(**numbers) for name in names]
    columns: list[Column] = []
    curves: list[Curve] = []
    if replay:
        if choice.is_real:
            click.echo(f"Making up to {most_calls(loaded, settings):,} summarizer calls.", err=True)
        with progress_bar("Replaying turns") as progress:
            curves = replay_all(loaded, dict(zip(names, settings, strict=True)), choice, progress)
    else:
        columns = _compared(comparable(loaded), settings, choice)
    warn(counter, tuple(call for column in columns for call in column.history.calls))
    if as_json:
        print_json(comparison.replay_json(curves, counter) if replay else comparison.comparison_json(columns, counter))
    elif html:
        write_file(html, comparison.report_html(loaded.title, columns, counter, curves, model=choice.name).encode())
    elif csv:
        write_file(
            csv,
            comparison.csv_bytes(*comparison.replay_table(curves))
            if replay
            else comparison.comparison_csv(columns, counter),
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
        print_table("Work, over all questions", *comparison.work_table(columns))
    if curves:
        totals = [[c.name, f"{c.tokens[-1]:,}", c.summarizer_calls, f"{c.stored_bytes[-1]:,}"] for c in curves]
        print_table(
            f"After {len(curves[0].tokens):,} turns", ["strategy", "tokens", "summaries", "stored bytes"], totals
        )
        say("".join(f"\n{verdict(curves[0], curve)}" for curve in curves[1:]))
