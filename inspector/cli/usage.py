"""`state-inspector usage`."""

import click

from inspector.cli.flags import calls_flag, json_flag, selection_flags
from inspector.cli.printing import each_history, print_json, print_table, say, tell
from inspector.cli.store_argument import open_argument
from inspector.core.cost.usage import GROUPINGS, about_totals, call_usages, check_grouping, grouped
from inspector.core.selection import Selection
from inspector.models import tokens


@click.command()
@click.argument("store")
@calls_flag
@click.option("--by", default="part", metavar="KEY", help=f"{', '.join(GROUPINGS)} or metadata.KEY. Default: part.")
@selection_flags
@json_flag
def usage(store: str, calls: tuple[str, ...], by: str, selection: Selection, as_json: bool) -> None:
    """Show where the input tokens of all threads go. Tool schemas are included."""
    check_grouping(by)
    source = open_argument(store, calls)
    histories = each_history(source, source.threads(selection), "Reading threads")
    usages = [each for history in histories for each in call_usages(history, tokens.counter_for(history))]
    totals = grouped(usages, by)
    if not (source.calls or usages):
        tell("No model call is recorded. Give a Recorder's file or a trace export with --calls.")
    rows = [
        {
            "key": key,
            "tokens": total.tokens,
            "calls": total.calls,
            "provider_tokens": total.provider_tokens if total.reported_calls else None,
            "provider_calls": total.reported_calls,
        }
        for key, total in totals.items()
    ]
    if as_json:
        print_json({"rows": rows, "about": about_totals(usages), "selection": str(selection) or None})
        return
    lines = [
        [
            key,
            f"{total.tokens:,}",
            f"{total.calls:,}",
            f"{total.provider_tokens:,} in {total.reported_calls:,} calls" if total.reported_calls else "–",
        ]
        for key, total in totals.items()
    ]
    print_table(f"Input tokens by {by}", [by, "tokens", "calls", "the provider's count"], lines)
    say(f"In all: {sum(total.tokens for total in totals.values()):,}. {about_totals(usages)} {selection.sentence}")
