"""`state-inspector doctor`."""

import sys

import click

from inspector.cli.flags import calls_flag, json_flag
from inspector.cli.opening import open_argument
from inspector.cli.printing import print_json, progress_bar, say
from inspector.core.doctor import combined, diagnose
from inspector.core.words import counted
from inspector.models import tokens
from inspector.render.thread_json import diagnosis_json


@click.command()
@click.argument("store")
@calls_flag
@json_flag
def doctor(store: str, calls: str | None, as_json: bool) -> None:
    """Look for lost, doubled or leaked memory. Exits with 1 on finding an error."""
    source = open_argument(store, calls)
    listed, parts = source.threads(), []
    with progress_bar("Checking threads") as progress:
        for done, thread in enumerate(listed):
            progress(done, len(listed))
            parts.append(diagnose(source.history(thread.thread_id), tokens.count))
    diagnosis = combined(parts)
    if as_json:
        print_json(diagnosis_json(diagnosis))
    else:
        for finding in diagnosis.findings:
            say(f"{finding.severity}: {finding.code}\n  thread {finding.thread_id}, checkpoint {finding.checkpoint_id}")
            say(f"  {finding.message}\n  Fix: {finding.fix}\n")
        say(f"{counted(len(diagnosis.findings), 'finding')} in {counted(diagnosis.threads, 'thread')}.")
        say(diagnosis.coverage)
    sys.exit(int(any(finding.severity == "error" for finding in diagnosis.findings)))
