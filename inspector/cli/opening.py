"""The commands that only read a store."""

from dataclasses import asdict

import click

from inspector.cli.printing import harmless, print_json, print_table, print_thread, progress_bar, say
from inspector.core.doctor import combined, diagnose
from inspector.core.records import Checkpoint
from inspector.core.words import counted
from inspector.models import tokens
from inspector.recording.log_reader import CallLog, open_calls
from inspector.render.thread_json import diagnosis_json, thread_json
from inspector.stores import search
from inspector.stores.tables import Store, open_store
from inspector.stores.thread_reader import ThreadReader, calls_mismatch, thread_ids


def threads(store: str, as_json: bool) -> None:
    found = open_store(store).threads()
    if as_json:
        print_json([{"thread_id": t.thread_id, "checkpoint_count": t.checkpoint_count} for t in found])
    else:
        rows = [[thread.thread_id, thread.checkpoint_count] for thread in found]
        print_table(counted(len(found), "thread"), ["thread", "checkpoints"], rows)


def timeline(store: str, thread: str, calls: str | None, as_json: bool) -> None:
    opened, log = _open(store, calls)
    with progress_bar("Reading checkpoints") as progress:
        history = ThreadReader(opened, thread, log).read(progress)
    state = history.latest if history.checkpoints else Checkpoint("")
    if as_json:
        print_json(thread_json(history, state, tokens.count))
    else:
        print_thread(history, state, tokens.count)


def doctor(store: str, calls: str | None, as_json: bool) -> int:
    opened, log = _open(store, calls)
    listed, parts = thread_ids(opened, log), []
    with progress_bar("Checking threads") as progress:
        for done, thread_id in enumerate(listed):
            progress(done, len(listed))
            parts.append(diagnose(ThreadReader(opened, thread_id, log).read(may_be_empty=True), tokens.count))
    diagnosis = combined(parts)
    if as_json:
        print_json(diagnosis_json(diagnosis))
    else:
        for finding in diagnosis.findings:
            say(f"{finding.severity}: {finding.code}\n  thread {finding.thread_id}, checkpoint {finding.checkpoint_id}")
            say(f"  {finding.message}\n  Fix: {finding.fix}\n")
        say(f"{counted(len(diagnosis.findings), 'finding')} in {counted(diagnosis.threads, 'thread')}.")
        say(diagnosis.coverage)
    return int(any(finding.severity == "error" for finding in diagnosis.findings))


def _open(store: str, calls: str | None) -> tuple[Store, CallLog | None]:
    opened = open_store(store)
    log = open_calls(opened, calls)
    if calls and (mismatch := calls_mismatch(opened, log)):
        click.echo(f"Warning: {harmless(mismatch)}", err=True)
    return opened, log


def find(store: str, text: str, as_json: bool) -> None:
    opened = open_store(store)
    matches = search.find_everywhere(opened, open_calls(opened, None), text)
    in_bytes = search.in_file_bytes(opened, text)
    if as_json:
        print_json({"matches": [asdict(match) for match in matches], "in_file_bytes": in_bytes})
        return
    rows = [[match.thread_id, match.checkpoint_id or "", match.where, ", ".join(match.channels)] for match in matches]
    print_table(f"Found in {counted(len(rows), 'row')}", ["thread", "checkpoint", "where", "channels"], rows)
    say(f"\n{search.BYTES_VERDICT[in_bytes]}")
