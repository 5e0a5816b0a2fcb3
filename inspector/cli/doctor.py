"""`state-inspector doctor`."""

import sys
from textwrap import indent

import click

from inspector.cli.flags import calls_flag, json_flag, selection_flags
from inspector.cli.printing import each_history, print_json, say
from inspector.cli.store_argument import open_argument
from inspector.core.doctor import Finding, by_code, combined, diagnose
from inspector.core.errors import InspectorError
from inspector.core.selection import Selection
from inspector.core.words import counted
from inspector.models import tokens
from inspector.render.thread_json import diagnosis_json

_SHOWN = 3
_ONLY_IN_JSON = "removed-still-stored"  # every thread that removes a message has it


@click.command()
@click.argument("store")
@calls_flag
@selection_flags
@json_flag
@click.option(
    "--fail-on",
    type=click.Choice(["error", "warning"]),
    default="error",
    help="The lowest severity that gives exit code 1. Default: error.",
)
def doctor(store: str, calls: tuple[str, ...], selection: Selection, as_json: bool, fail_on: str) -> None:
    """Look for lost, doubled or leaked memory. Exits with 1 on finding an error."""
    source = open_argument(store, calls)
    histories = each_history(source, source.threads(selection), "Checking threads")
    diagnosis = combined([diagnose(each, tokens.count) for each in histories])
    if as_json:
        print_json(diagnosis_json(diagnosis, str(selection)))
    elif not diagnosis.threads:
        say(f"There is no thread to check. {selection.sentence or 'The store is empty.'}")
    else:
        shown = [finding for finding in diagnosis.findings if finding.code != _ONLY_IN_JSON]
        for group in by_code(shown):
            _print_group(group)
        say(f"{counted(len(shown), 'finding')} in {counted(diagnosis.threads, 'thread')}.")
        say(f"{diagnosis.coverage} {selection.sentence}")
    if diagnosis.has_checked_nothing:
        raise InspectorError("Nothing in these threads could be read, so the doctor has no verdict.")
    sys.exit(int(any(finding.severity in ("error", fail_on) for finding in diagnosis.findings)))


def _print_group(group: list[Finding]) -> None:
    threads = len({finding.thread_id for finding in group})
    say(f"{group[0].severity}: {group[0].code} ({counted(len(group), 'finding')} in {counted(threads, 'thread')})")
    for finding in group[:_SHOWN]:
        say(f"  thread {finding.thread_id}, checkpoint {finding.checkpoint_id}\n    {finding.message}")
    if len(group) > _SHOWN:
        say(f"  and {len(group) - _SHOWN:,} more; --json lists them all")
    for fix in dict.fromkeys(finding.fix for finding in group[:_SHOWN]):
        say(f"  Fix: {fix}")
    say(indent(f"\n{group[0].fix_code}\n", "    ") if group[0].fix_code else "")
