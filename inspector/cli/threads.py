"""`state-inspector threads`."""

import click

from inspector.cli.flags import json_flag
from inspector.cli.printing import print_json, print_table
from inspector.cli.store_argument import open_argument
from inspector.core.words import counted
from inspector.stores.sql_store import SqlStore


@click.command()
@click.argument("store")
@json_flag
def threads(store: str, as_json: bool) -> None:
    """List the threads of STORE, a SQLite path, a Postgres or Agent Server URL, FILE.py:NAME, or a calls file."""
    source = open_argument(store)
    found = (source.store if isinstance(source.store, SqlStore) else source).threads()
    if as_json:
        print_json([{"thread_id": t.thread_id, "checkpoint_count": t.checkpoint_count} for t in found])
    else:
        rows = [
            [thread.thread_id, "?" if thread.checkpoint_count is None else thread.checkpoint_count] for thread in found
        ]
        print_table(counted(len(found), "thread"), ["thread", "checkpoints"], rows)
