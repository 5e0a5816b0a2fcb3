"""`state-inspector export`."""

import click

from inspector.api.saving import saved_thread
from inspector.cli.flags import Text, calls_flag
from inspector.cli.printing import say, write_file
from inspector.cli.store_argument import open_argument
from inspector.core.errors import InspectorError
from inspector.stores.source import existing_history


@click.command()
@click.argument("store")
@click.option("--thread", "thread_id", type=Text(), required=True, metavar="ID")
@calls_flag
@click.option("--out", required=True, metavar="FILE", help="Such as threads/refund.jsonl.")
@click.option(
    "--replace", "pairs", type=Text(), multiple=True, metavar="OLD=NEW", help="Replace this text too, such as a name."
)
@click.option("--keep-values", is_flag=True, help="Keep email addresses, credentials, and card and phone numbers.")
def export(
    store: str, thread_id: str, calls: tuple[str, ...], out: str, pairs: tuple[str, ...], keep_values: bool
) -> None:
    """Save one thread and its calls as a small text file, for a test."""
    if any("=" not in pair[1:] for pair in pairs):
        raise InspectorError('Write --replace as OLD=NEW, such as "Ana Silva=Customer".')
    source = open_argument(store, calls, thread_id)
    history = source.with_store_items(existing_history(source, thread_id))
    data, report = saved_thread(history, dict(pair.split("=", 1) for pair in pairs), keep_values=keep_values)
    write_file(out, data)
    say(report)
