"""`state-inspector find`."""

from dataclasses import asdict

import click

from inspector.cli.flags import Text, calls_flag, json_flag
from inspector.cli.printing import print_json, print_table, say
from inspector.recording.finding import find_everywhere
from inspector.recording.sources import open_source


@click.command()
@click.argument("store")
@click.argument("text", type=Text())
@calls_flag
@json_flag
def find(store: str, text: str, calls: tuple[str, ...], as_json: bool) -> None:
    """List every row of STORE and its call records that holds TEXT, and say whether the files' bytes do."""
    found = find_everywhere(open_source(store, calls, allow_code=True), text)
    if as_json:
        in_bytes = {"yes": True, "no": False}.get(found.in_bytes or "")
        print_json({"matches": [asdict(match) for match in found.matches], "in_file_bytes": in_bytes})
        return
    rows = [[each.thread_id, each.checkpoint_id or "", each.where, ", ".join(each.channels)] for each in found.matches]
    print_table(found.title, ["thread", "checkpoint", "where", "channels"], rows)
    say(f"\n{found.about_bytes}")
