"""`state-inspector find`."""

from dataclasses import asdict

import click

from inspector.cli.flags import Text, json_flag
from inspector.cli.printing import print_json, print_table, say
from inspector.cli.store_argument import open_argument
from inspector.core.errors import InspectorError
from inspector.core.words import counted
from inspector.recording.recorded_source import find_everywhere
from inspector.stores import search
from inspector.stores.sql_store import SqlStore


@click.command()
@click.argument("store")
@click.argument("text", type=Text())
@json_flag
def find(store: str, text: str, as_json: bool) -> None:
    """List every row that holds TEXT, and say whether the file's bytes do."""
    source = open_argument(store)
    if not isinstance(opened := source.store, SqlStore):
        raise InspectorError("find reads the stored rows, so it needs a SQLite or Postgres store of checkpoints.")
    matches = find_everywhere(opened, source.calls, text)
    in_bytes = search.in_file_bytes(opened, text)
    if as_json:
        print_json({"matches": [asdict(match) for match in matches], "in_file_bytes": in_bytes})
        return
    rows = [[match.thread_id, match.checkpoint_id or "", match.where, ", ".join(match.channels)] for match in matches]
    print_table(f"Found in {counted(len(rows), 'row')}", ["thread", "checkpoint", "where", "channels"], rows)
    say(f"\n{search.BYTES_VERDICT[in_bytes]}")
