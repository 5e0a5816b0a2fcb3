"""Opens the STORE argument of a command that reads."""

import click

from inspector.cli.printing import harmless
from inspector.recording.recorded_source import RecordedSource, with_calls
from inspector.stores.sql_store import open_store


def open_source(store: str, calls: str | None) -> RecordedSource:
    source = with_calls(open_store(store), calls)
    if calls and (mismatch := source.mismatch()):
        click.echo(f"Warning: {harmless(mismatch)}", err=True)
    return source
