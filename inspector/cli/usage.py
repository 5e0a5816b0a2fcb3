"""`state-inspector usage`."""

import click

from inspector.cli.flags import calls_flag, json_flag
from inspector.cli.printing import each_history, print_json, print_table, say, tell
from inspector.cli.store_argument import open_argument
from inspector.core.cost.usage import GROUPINGS, call_usages, check_grouping, grouped
from inspector.models import tokens


@click.command()
@click.argument("store")
@calls_flag
@click.option("--by", default="part", metavar="KEY", help=f"{', '.join(GROUPINGS)} or metadata.KEY. Default: part.")
@json_flag
def usage(store: str, calls: tuple[str, ...], by: str, as_json: bool) -> None:
    """Show where the input tokens of all threads go. Tool schemas are included."""
    check_grouping(by)
    source = open_argument(store, calls)
    histories = each_history(source, source.threads(), "Reading threads")
    totals = grouped((each for history in histories for each in call_usages(history, tokens.counter_for(history))), by)
    if not source.calls:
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
        print_json({"rows": rows})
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
    print_table(f"Input tokens by {by}", [by, "our count", "calls", "the provider's count"], lines)
    say(f"In all: {sum(total.tokens for total in totals.values()):,}.")
