"""Opens the STORE argument of a command that reads."""

import click

from inspector.cli.printing import harmless
from inspector.recording.opening import open_source
from inspector.recording.recorded_source import RecordedSource


def open_argument(store: str, calls: str | None = None) -> RecordedSource:
    source = open_source(store, calls, allow_code=True)
    if calls and (mismatch := source.mismatch()):
        click.echo(f"Warning: {harmless(mismatch)}", err=True)
    return source
