"""The commands that only read a store."""

from dataclasses import asdict

from inspector.cli.printing import print_json, print_table, print_thread, progress_bar, say
from inspector.core.doctor import diagnose
from inspector.core.words import counted
from inspector.reports.threads import thread_json
from inspector.runtime import tokens
from inspector.stores import search
from inspector.stores.calls import open_calls
from inspector.stores.reader import ThreadReader
from inspector.stores.store import open_store


def threads(store: str, as_json: bool) -> None:
    found = open_store(store).threads()
    if as_json:
        print_json([{"thread_id": t.thread_id, "checkpoint_count": t.checkpoint_count} for t in found])
    else:
        rows = [[thread.thread_id, thread.checkpoint_count] for thread in found]
        print_table(counted(len(found), "thread"), ["thread", "checkpoints"], rows)


def timeline(store: str, thread: str, calls: str | None, as_json: bool) -> None:
    opened = open_store(store)
    with progress_bar("Reading checkpoints") as progress:
        history = ThreadReader(opened, thread, open_calls(opened, calls)).read(progress)
    # Loading the vocabulary is only worth it when there is a call to count.
    count = tokens.counter() if history.calls else len
    if as_json:
        print_json(thread_json(history, history.latest, count))
    else:
        print_thread(history, history.latest, count)


def doctor(store: str, calls: str | None, as_json: bool) -> int:
    opened = open_store(store)
    log, listed = open_calls(opened, calls), opened.threads()
    findings = []
    with progress_bar("Checking threads") as progress:
        for done, thread in enumerate(listed):
            progress(done, len(listed))
            findings += diagnose(ThreadReader(opened, thread.thread_id, log).read())
    if as_json:
        print_json({"findings": [asdict(finding) for finding in findings]})
    else:
        for finding in findings:
            say(f"{finding.severity}: {finding.code}\n  thread {finding.thread_id}, checkpoint {finding.checkpoint_id}")
            say(f"  {finding.message}\n  Fix: {finding.fix}\n")
        say(f"{counted(len(findings), 'finding')} in {counted(len(listed), 'thread')}.")
    return int(any(finding.severity == "error" for finding in findings))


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
