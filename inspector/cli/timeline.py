"""`state-inspector timeline`."""

import click

from inspector.cli.flags import Text, calls_flag, json_flag
from inspector.cli.printing import print_json, print_thread, say, write_file
from inspector.cli.store_argument import open_argument
from inspector.core.errors import InspectorError
from inspector.core.thread.history import History
from inspector.core.thread.records import Checkpoint
from inspector.models import tokens
from inspector.render.thread_json import thread_json
from inspector.stores.source import existing_history


@click.command()
@click.argument("store")
@click.option("--thread", type=Text(), required=True, metavar="ID")
@calls_flag
@json_flag
@click.option("--full", is_flag=True, help="Print every call's whole input.")
@click.option("--html", metavar="FILE", help="Write the viewer as one file. It holds the conversation's text.")
def timeline(store: str, thread: str, calls: tuple[str, ...], as_json: bool, full: bool, html: str | None) -> None:
    """Show one thread's checkpoints, latest messages and calls."""
    if html and as_json:
        raise InspectorError("Choose one of --json and --html.")
    history = existing_history(open_argument(store, calls, thread), thread)
    state = history.latest if history.checkpoints else Checkpoint("")
    if html:
        _save_html(history, html)
    elif as_json:
        print_json(thread_json(history, state, tokens.counter_for(history)))
    else:
        print_thread(history, state, tokens.counter_for(history), full=full)


def _save_html(history: History, file: str) -> None:
    from inspector.render.viewer.page import viewer_html
    from inspector.render.viewer.subject import Subject
    from inspector.strategies.catalog import reasons_for

    write_file(file, viewer_html(Subject(history, tokens.counter(), reasons_for)).encode())
    say("It holds the conversation's text. Share it with care.")
