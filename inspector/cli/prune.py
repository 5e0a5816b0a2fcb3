"""`state-inspector prune`."""

from datetime import datetime

import click

from inspector.cli.flags import Moment, Text
from inspector.cli.printing import say, tell
from inspector.core.errors import InspectorError
from inspector.core.words import counted
from inspector.recording import prune as pruning


@click.command()
@click.argument("calls")
@click.option("--thread", "threads", type=Text(), multiple=True, metavar="ID", help="Give it once for each thread.")
@click.option("--before", type=Moment(), metavar="DATE", help="Only the calls before it, such as 2026-05-20 or 30d.")
def prune(calls: str, threads: tuple[str, ...], before: datetime | None) -> None:
    """Delete threads, or old calls, from a Recorder's file for good. Its app can go on recording."""
    if not (threads or before):
        raise InspectorError("Say what to delete, with --thread ID or --before DATE.")
    deleted = pruning.prune(calls, pruning.CallsToDelete(set(threads), before))
    for thread_id in threads:
        if thread_id not in deleted:
            tell(f"Thread {thread_id!r} had no such calls.")
    say(f"Deleted {counted(deleted.total(), 'call')} of {counted(len(deleted), 'thread')}. No checkpoint was changed.")
