"""`state-inspector hand-ins`."""

from dataclasses import replace
from pathlib import Path

import click

from inspector.cli.printing import print_table, say, write_file
from inspector.core.errors import InspectorError
from inspector.teaching.hand_ins import LARGEST_FILE, class_csv, class_html, read_class, sections


@click.command("hand-ins")
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--csv", metavar="FILE", help="Write one row for each answer.")
@click.option("--html", metavar="FILE", help="Write the tables as one page.")
def hand_ins(folder: Path, csv: str | None, html: str | None) -> None:
    """Put the lesson's hand-ins in FOLDER, and in the folders inside it, into one table."""
    files = sorted(file for file in folder.rglob("[!.]*") if file.is_file())
    work = read_class((str(file.relative_to(folder)), _start_of(file)) for file in files)
    if csv:
        write_file(csv, class_csv(work))
    if html:
        write_file(html, class_html(work).encode())
    for section in sections(replace(work, hand_ins=()) if csv or html else work):
        print_table(*section)
    say(f"\n{work.title}.")


def _start_of(file: Path) -> bytes:
    try:
        with file.open("rb") as opened:
            return opened.read(LARGEST_FILE + 1)
    except OSError as error:
        raise InspectorError(f"{file} cannot be read: {error.strerror}.") from None
