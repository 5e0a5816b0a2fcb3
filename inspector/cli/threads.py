"""`state-inspector threads`."""

import click

from inspector.cli.flags import calls_flag, json_flag
from inspector.cli.printing import each_history, print_json, print_table
from inspector.cli.store_argument import open_argument
from inspector.core.display.overview import overview_of
from inspector.core.words import counted, shortened
from inspector.models import tokens
from inspector.stores.sql_store import SqlStore


@click.command()
@click.argument("store")
@calls_flag
@json_flag
def threads(store: str, calls: tuple[str, ...], as_json: bool) -> None:
    """List the threads of STORE: a SQLite path, a Postgres or server URL, FILE.py:NAME, a calls file or a trace."""
    source = open_argument(store, calls)
    found = (source.store if isinstance(source.store, SqlStore) and not calls else source).threads()
    rows = []
    for history, thread in zip(each_history(source, found, "Reading threads"), found, strict=True):
        overview = overview_of(history, tokens.counter_for(history))
        rows.append(
            {
                "thread_id": thread.thread_id,
                "checkpoint_count": thread.checkpoint_count,
                "first_message": overview.first_message,
                "updated": overview.updated or None,
                "turns": overview.turns,
                "metadata": overview.metadata,
                "input_tokens": overview.input_tokens,
            }
        )
    if as_json:
        print_json(rows)
        return
    heads = ["thread", "checkpoints", "first message", "updated", "turns", "metadata", "input tokens"]
    print_table(counted(len(rows), "thread"), heads, [list(map(_cell, row.values())) for row in rows])


def _cell(value: object) -> str:
    if isinstance(value, dict):
        value = ", ".join(f"{key}={each}" for key, each in value.items())
    return "?" if value is None else shortened(str(value), 80)
