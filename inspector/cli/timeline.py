"""`state-inspector timeline`."""

import click

from inspector.cli.flags import Text, calls_flag, json_flag
from inspector.cli.opening import open_source
from inspector.cli.printing import print_json, print_thread, progress_bar
from inspector.core.records import Checkpoint
from inspector.models import tokens
from inspector.render.thread_json import thread_json
from inspector.stores.source import existing_history


@click.command()
@click.argument("store")
@click.option("--thread", type=Text(), required=True, metavar="ID")
@calls_flag
@json_flag
def timeline(store: str, thread: str, calls: str | None, as_json: bool) -> None:
    """Show one thread's checkpoints, latest messages and calls."""
    source = open_source(store, calls)
    with progress_bar("Reading checkpoints") as progress:
        history = existing_history(source, thread, progress)
    state = history.latest if history.checkpoints else Checkpoint("")
    if as_json:
        print_json(thread_json(history, state, tokens.count))
    else:
        print_thread(history, state, tokens.count)
