"""`state-inspector threads`."""

import click

from inspector.cli.flags import calls_flag, json_flag, selection_flags
from inspector.cli.printing import each_history, print_json, print_table, say
from inspector.cli.store_argument import open_argument
from inspector.core.display.overview import overview_of
from inspector.core.selection import Selection
from inspector.core.words import counted, shortened
from inspector.models import tokens
from inspector.stores.source import newest_first
from inspector.stores.sql_store import SqlStore

_SHOWN = 50


@click.command()
@click.argument("store")
@calls_flag
@selection_flags
@json_flag
def threads(store: str, calls: tuple[str, ...], selection: Selection, as_json: bool) -> None:
    """List the threads of STORE: a SQLite path, a Postgres or server URL, FILE.py:NAME, a calls file or a trace."""
    source = open_argument(store, calls)
    found = source.threads(selection)
    if isinstance(source.store, SqlStore) and not calls:
        found = [thread for thread in found if thread.checkpoint_count]
    shown = found if as_json else newest_first(found)[: selection.limit or _SHOWN]
    rows = []
    for history, thread in zip(each_history(source, shown, "Reading threads"), shown, strict=True):
        overview = overview_of(history, tokens.counter_for(history))
        row = {
            "thread_id": thread.thread_id,
            "checkpoint_count": thread.checkpoint_count,
            "first_message": overview.first_message,
            "updated": overview.updated or None,
            "turns": overview.turns,
            "metadata": overview.metadata if as_json else overview.metadata_text,
            "input_tokens": overview.input_tokens,
        }
        changed = {key: values for key, values in overview.values.items() if len(values) > 1}
        rows.append(row | {"changed_metadata": changed} if as_json and changed else row)
    if as_json:
        print_json(rows)
        return
    heads = ["thread", "checkpoints", "first message", "updated", "turns", "metadata", "input tokens"]
    cells = [["?" if value is None else shortened(str(value), 80) for value in row.values()] for row in rows]
    print_table(f"{counted(len(found), 'thread')}. {selection.sentence}", heads, cells)
    if len(shown) < len(found):
        say(f"These are the newest {len(shown)}. For others, add --limit, --since or --where. --json lists all.")
