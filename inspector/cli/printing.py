"""Terminal output. Users' text is never read as markup or as an escape sequence."""

import json
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import click

from inspector.core.cost.input_parts import breakdowns
from inspector.core.cost.prices import TokenCounter
from inspector.core.display.headline import input_notices
from inspector.core.thread.history import History
from inspector.core.thread.interrupts import answers_in
from inspector.core.thread.prompt import model_label
from inspector.core.thread.records import Checkpoint, Message
from inspector.core.verdicts.stored_vs_sent import Status, compare_call
from inspector.core.words import counted, name_numbers, printable, shortened
from inspector.paths import write_bytes
from inspector.recording.recorded_source import RecordedSource
from inspector.stores.source import Progress, ThreadCount


def say(text: str) -> None:
    click.echo(printable(text))


def print_json(data: object) -> None:
    click.echo(json.dumps(data))


def print_table(title: str, heads: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    say(f"\n{title}")
    table = Table(*(Column(Text(head), overflow="fold") for head in heads), box=box.SIMPLE_HEAD, show_edge=False)
    for row in rows:
        table.add_row(*(Text(printable(str(cell))) for cell in row))
    Console(width=None if sys.stdout.isatty() else 160).print(table)


@contextmanager
def progress_bar(label: str) -> Iterator[Progress]:
    """On standard error, if that is a terminal."""
    if not sys.stderr.isatty():
        yield lambda done, total: None
        return
    from rich import console, progress

    with progress.Progress(console=console.Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(label, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)


def each_history(source: RecordedSource, threads: Sequence[ThreadCount], label: str) -> Iterator[History]:
    with progress_bar(label) as progress:
        for done, history in enumerate(source.histories(threads)):
            progress(done, len(threads))
            yield history


def print_thread(history: History, state: Checkpoint, count: TokenCounter, *, full: bool) -> None:
    say(f"Thread {history.thread_id}")
    rows = []
    for row in history.checkpoints:
        change = history.changes[row.id]
        notes = [
            row.problem,
            *map(str, history.errors(row)),
            *(f"interrupt: {value}" for value in history.interrupts(row)),
        ]
        notes += [f"answered: {answer}" for answer in answers_in(history.writes_at(row))]
        notes.append("rebuilt from writes" if row.rebuilt else "")
        counts = [len(change.added) or "", len(change.removed) or "", len(row.messages)]
        about = [history.label(row), row.source, history.node(row) or "", *counts, ", ".join(row.next)]
        rows.append([*about, "; ".join(filter(None, notes))])
    print_table("Checkpoints", ["step", "source", "node", "added", "removed", "messages", "next", "note"], rows)
    if full:
        _print_inputs(history, count)
    elif history.calls:
        _print_calls(history, count)
    stored = [[_number(history, message), message.role, message.shown] for message in state.messages]
    print_table(f"Stored in state: {counted(len(stored), 'message')}", ["#", "role", "text"], stored)
    say(f"\nSummary field: {state.summary.text if state.summary else '(none)'}")
    if not history.calls:
        say("Model calls: not recorded.")


def _print_calls(history: History, count: TokenCounter) -> None:
    say("\nModel calls (--full prints each input)")
    sizes = breakdowns(history, count)
    for call in history.calls:
        row, compared = history.row_of(call), compare_call(history, call)
        facts = [f"{counted(len(call.input), 'message')}, {counted(sizes[call.id].message_tokens, 'token')}"]
        if compared.whole_at is None:
            for fate in (Status.WITHHELD, Status.CHANGED, Status.UNKNOWN):
                if messages := compared.with_fate(fate):
                    facts.append(f"{fate}: {name_numbers([history.numbers[message.id] for message in messages])}")
        if len(facts) == 1 and compared.state.id:
            facts.append("nothing withheld")
        if call.error:
            facts.append(f"failed: {shortened(call.error, 100)}")
        facts += input_notices(history, call, compared, count)
        place = f"step {history.label(row)}" if row else "at no stored step"
        say(f"  {place}, {call.node or 'model'}: {'; '.join(facts)}")


def _print_inputs(history: History, count: TokenCounter) -> None:
    for call in history.calls:
        compared, row_shown = compare_call(history, call), history.row_of(call)
        where = f" at step {history.label(row_shown)}" if row_shown else ", at no stored step"
        size = f"{counted(len(call.input), 'message')}, {count(call.input):,} tokens"
        title = f"Sent to the model by {call.node}{where}: {size}"
        sent = zip(compared.call.input, compared.origins, compared.stored, strict=True)
        lines = [[_number(history, s), m.role, origin if compared.state.id else "", m.shown] for m, origin, s in sent]
        print_table(title, ["#", "role", "from", "text"], lines)
        for notice in input_notices(history, call, compared, count):
            say(notice)
        say(f"Reply ({model_label(call.model)}): {call.output.shown if call.output else call.error or 'none'}")


def _number(history: History, message: Message | None) -> object:
    return history.numbers.get(message.id, "") if message else ""


def write_file(file: str, data: bytes) -> None:
    write_bytes(file, data)
    say(f"Wrote {file}")


def tell(text: str) -> None:
    """A remark on standard error, which leaves JSON output clean."""
    click.echo(printable(text), err=True)
