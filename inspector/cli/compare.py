"""`state-inspector compare`."""

import os
from collections.abc import Sequence
from functools import partial

import click
from langgraph.pregel import Pregel

from inspector.cli.flags import Text, calls_flag, conversation_flag, json_flag, selection_flags
from inspector.cli.printing import print_json, print_table, progress_bar, say, tell, write_file
from inspector.cli.run_flags import model_flags, setting_flags, warn
from inspector.cli.store_argument import open_argument
from inspector.core.cost.prices import Prices
from inspector.core.cost.prompt_cache import CACHE_RULES
from inspector.core.errors import InspectorError, ModelError
from inspector.core.scoring.answers import comparable
from inspector.core.scoring.comparison import Comparison
from inspector.core.scoring.outcome import Checks, Option
from inspector.core.scoring.transcript import Transcript, from_scenario
from inspector.core.selection import Selection
from inspector.core.setup.scenario import Scenario
from inspector.core.thread.prompt import model_label
from inspector.core.thread.tool_pairs import refusals
from inspector.core.verdicts.tracing import Trace
from inspector.core.words import shortened
from inspector.graphs.take_away import take_away
from inspector.graphs.user_code import GRAPHS, load_graph, resolve_strategy
from inspector.models import tokens
from inspector.models.choice import ModelChoice, named_model
from inspector.paths import user_path
from inspector.playing import trying
from inspector.playing.all_threads import MOST_THREADS, narrowed, try_store
from inspector.playing.asking import DEFAULT_STRATEGIES, AskedRun, run_comparison
from inspector.playing.build_parts import is_build
from inspector.render import comparison as tables
from inspector.render.comparison_files import comparison_csv, comparison_json, report_html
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
    "--agent",
    "agents",
    multiple=True,
    metavar="FILE.py:NAME",
    help="Also replay through your graph, or your build(model, tools).",
)
@calls_flag
@selection_flags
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
@click.option("--full", is_flag=True, help="In a replay, print every option and how its cost adds up.")
@json_flag
@click.option("--html", metavar="FILE", help="Write a self-contained report.")
@click.option("--csv", metavar="FILE", help="Write a table.")
def compare(
    scenario: str,
    conversation: int | None,
    threads: tuple[str, ...],
    all_threads: bool,
    agents: tuple[str, ...],
    selection: Selection,
    every_call: bool,
    cache_rule: str | None,
    calls: tuple[str, ...],
    strategies: tuple[str, ...],
    facts: tuple[str, ...],
    cached_price: float,
    replay: bool,
    full: bool,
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
    if str(selection) and not all_threads:
        raise InspectorError("--since, --where and --limit need --all-threads.")
    choice = named_model(model, base_url)
    prices = Prices(cached_share=cached_price, cache_rule=CACHE_RULES.get(cache_rule or ""))
    checks = Checks(tokens.counter(), facts, every_call, prices.cache_rule)
    own = [Option(spec, spec, agent=_agent(spec), is_own=True) for spec in agents]
    names = list(dict.fromkeys(map(resolve_strategy, strategies)))
    if all_threads:
        source, choose = open_argument(scenario, calls), partial(narrowed, names=names, numbers=numbers)
        with progress_bar("Replaying threads") as progress:
            result = try_store(
                source, selection, checks, prices, choose=choose, agents=own, model=choice, progress=progress
            )
    else:
        if threads:
            transcript = trying.transcript_of(existing_history(open_argument(scenario, calls, threads[0]), threads[0]))
        else:
            transcript = from_scenario(load_scenario(scenario, conversation, tell))
        names = names or list(STRATEGIES if threads else DEFAULT_STRATEGIES)
        options = [trying.option_for(transcript.scenario, name, **numbers) for name in names]
        if replay or threads or own:
            result = _replayed(transcript, [*options, *own], choice, checks, prices)
        else:
            result = _asked(comparable(transcript.scenario), options, choice, checks, prices)
    _warn(result)
    if as_json:
        print_json(comparison_json(result))
    elif html:
        write_file(html, report_html([result]).encode())
    elif csv:
        write_file(csv, comparison_csv(result))
    else:
        _print_comparison(result, full=full or not result.is_replay)
    _raise_failures(result)


def _check_flags(as_json: bool, html: str | None, csv: str | None, facts: Sequence[str]) -> None:
    if sum(map(bool, (as_json, html, csv))) > 1:
        raise InspectorError("Choose one of --json, --html and --csv.")
    target = html or csv
    if target and (user_path(target).is_dir() or not os.access(user_path(target).absolute().parent, os.W_OK)):
        raise InspectorError(f"{target} cannot be written. Name a file in a folder that exists.")
    if not all(fact.strip() for fact in facts):
        raise InspectorError("--fact needs some text.")


def _agent(spec: str) -> object:
    """A `build` function, or a graph in any form that --graph takes."""
    found = None if ".json" in spec else load_object(spec)
    return found if is_build(found) or isinstance(found, Pregel) else GRAPHS[load_graph(spec)].graph


def _replayed(
    transcript: Transcript, options: Sequence[Option], model: ModelChoice, checks: Checks, prices: Prices
) -> Comparison:
    if model.is_real:
        runs = [option.settings for option in options if option.settings]
        tell(f"Making up to {trying.most_calls(transcript, runs):,} summarizer calls.")
    with progress_bar("Replaying turns") as progress:
        outcomes = trying.try_options(transcript, trying.with_baseline(transcript, options), checks, model, progress)
    return trying.comparison_of(transcript, outcomes, checks, prices)


def _asked(
    scenario: Scenario, options: Sequence[Option], model: ModelChoice, checks: Checks, prices: Prices
) -> Comparison:
    workspace = Workspace(Backend())
    runs = [AskedRun(workspace, scenario, option, model) for option in options]
    if model.is_real:
        tell(f"Making {sum(run.calls_needed() for run in runs):,} calls to {model.name}.")
    with progress_bar("Asking questions") as progress:
        run_comparison(runs, progress)
    return Comparison(scenario.title, [run.outcome(checks) for run in runs], checks, prices, model.name)


def _warn(result: Comparison) -> None:
    warn(result.checks.counter, (call for each in result.outcomes for answer in each.answers for call in answer.calls))
    for each in result.outcomes:
        if each.history and each.option.settings and (refused := refusals(each.history.calls)):
            tell(f"{each.option.label}: {refused[0]}")
    problems = [each.problem for each in result.outcomes if each.option.settings and result.is_replay]
    if problems and all(problems):
        tell(f"This thread cannot be replayed truthfully: {problems[0]}.")


def _raise_failures(result: Comparison) -> None:
    if failed := [
        (each.option.name, answer.error) for each in result.outcomes for answer in each.answers if answer.error
    ]:
        raise ModelError(f"{len(failed)} of the answers failed, first under {failed[0][0]}: {failed[0][1]}")
    can_replay = result.is_replay and any(each.option.settings and not each.problem for each in result.outcomes)
    for each in result.outcomes:
        if each.problem and (each.option.agent or (each.option.settings and can_replay)):
            raise InspectorError(f"{each.option.label} could not be replayed {each.problem}.")


def _print_comparison(result: Comparison, *, full: bool) -> None:
    say(result.sentence)
    if result.is_replay:
        _print("Options", tables.leading_table(result))
        say(f"\n{tables.about_replay(result)}{'' if full else ' Add --full to see every option.'}")
    if full:
        _print("Every option", tables.options_table(result))
    if result.is_replay:
        _print("Facts", tables.facts_table(result))
    for answers in zip(*(each.answers for each in result.outcomes), strict=True):
        rows = [
            [
                each.option.label,
                result.checks.counter(answer.compared.call.input) if answer.compared else "",
                "\n".join(f"{trace.fact.phrase}: {_in_words(trace)}" for trace in answer.traces),
                answer.error or answer.text or "(no answer)",
            ]
            for each, answer in zip(result.outcomes, answers, strict=True)
        ]
        print_table(answers[0].question.text, ["strategy", "tokens", "facts", "answer"], rows)
    if full:
        _print("How the costs add up", tables.work_table(result))
        say(f"\n{'' if result.is_replay else f'Model: {model_label(result.model)}. '}{tables.about_costs(result)}")
    if result.is_replay and result.best and result.best.option.settings:
        say(f"\nThe code for “{result.best.option.label}”, with create_agent:\n")
        say(take_away(result.best.option.settings, result.checks.counter.name, as_middleware=True))


def _print(title: str, table: tables.Table) -> None:
    def text(cell: object) -> object:
        if not isinstance(cell, dict):
            return cell
        return _in_words(cell["trace"]) if "trace" in cell else cell["words"]

    heads, rows = table
    if rows:
        print_table(title, heads, [list(map(text, row)) for row in rows])


def _in_words(trace: Trace) -> str:
    if trace.open_fact and trace.is_to_check:
        return f"to check. Said: “{shortened(trace.open_fact.said, 120)}” Summary: “{shortened(trace.quote, 120)}”"
    return trace.in_words
