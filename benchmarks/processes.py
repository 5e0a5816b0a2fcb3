"""What needs no browser: reading, recording and comparing."""

import json
import shutil
import sqlite3
import tempfile
import time
from contextlib import closing
from itertools import product
from pathlib import Path

import inspector
from benchmarks.common import (
    THREAD,
    alternate,
    list_history,
    median_run,
    report,
    run_python,
    text,
    turn_taker,
    workspace_of,
)
from inspector import Recorder
from inspector.core.doctor import combined, diagnose
from inspector.models import tokens
from inspector.recording.sources import open_source
from inspector.stores.sql_store import open_store
from inspector.threads.backend import Backend
from tests.support.servers import ROOT


def timeline(folder):
    with tempfile.TemporaryDirectory() as scratch:
        # Without call records, which the other side does not have either.
        path = shutil.copy(workspace_of(folder, 300), scratch)
        with closing(sqlite3.connect(path)) as connection:
            connection.execute("DROP TABLE inspector_format")
        ours, theirs = (
            median_run(5, "-m", "inspector", "timeline", path, "--thread", THREAD, "--json"),
            list_history(path, 3),
        )
    seconds, memory = (
        f"{ours.seconds:.2f} s against {theirs.seconds:.1f} s",
        f"{ours.megabytes:.0f} MB against {theirs.megabytes:.0f} MB",
    )
    report("timeline --json, 300 turns, times faster", seconds, theirs.seconds / ours.seconds, at_least=12)
    report("timeline --json, 300 turns, share of the memory", memory, ours.megabytes / theirs.megabytes, at_most=0.2)
    path = workspace_of(folder, 1000)
    code = f"""import sys; from inspector.stores.sql_store import open_store
print(len(open_store(sys.argv[1]).history({THREAD!r}).changes))"""
    ours, theirs = median_run(5, "-c", code, path), list_history(path, 3)
    figures = f"{ours.seconds:.2f} s against {float(theirs.stdout):.0f} s, {path.stat().st_size / 1e9:.2f} GB"
    report(
        f"exact timeline, {ours.stdout.strip()} checkpoints, times faster",
        figures,
        float(theirs.stdout) / ours.seconds,
        at_least=25,
    )
    report("exact timeline, peak MB", f"against {theirs.megabytes:,.0f}", ours.megabytes, at_most=200)


def recorder(folder):
    with tempfile.TemporaryDirectory() as scratch:
        backend = Backend(shutil.copy(workspace_of(folder, 100), scratch))
        take, head, callbacks = (
            turn_taker(backend),
            backend.history(THREAD).latest.id,
            [Recorder(Path(scratch, "calls"))],
        )
        recorded, plain = alternate(61, lambda: take(100, callbacks, head), lambda: take(100, [], head))
    report(
        "a turn with Recorder, 100 turns",
        f"{recorded * 1e3:.1f} ms against {plain * 1e3:.1f} ms",
        recorded / plain,
        at_most=1.3,
    )


def records(folder):
    def size(turns):
        sql = "SELECT sum(pgsize) FROM dbstat WHERE name LIKE '%inspector_%' AND name NOT LIKE '%threads%'"
        return open_store(str(workspace_of(folder, turns))).db.query(sql)[0][0]

    long, short = size(1000), size(100)
    report("call records, 1,000 turns against 100", f"{long:,} against {short:,} bytes", long / short, at_most=11)


def threads(folder):
    def store(count):
        """One real turn's rows, copied under that many thread ids."""
        path = shutil.copy(workspace_of(folder, 1), folder / f"{count}-threads.sqlite")
        with closing(sqlite3.connect(path)) as connection, connection:
            rows = connection.execute("SELECT * FROM checkpoints").fetchall()
            copies = ((f"thread-{n}", *row[1:]) for n in range(1, count) for row in rows)
            connection.executemany("INSERT INTO checkpoints VALUES (?, ?, ?, ?, ?, ?, ?)", copies)
        return lambda: run_python("-m", "inspector", "threads", path, "--json").seconds

    many, few = alternate(7, store(10_000), store(1000))
    report("threads, 10,000 against 1,000", f"{many:.2f} s against {few:.2f} s", many / few, at_most=10)


def compare(folder):
    messages = [{"role": ("user", "assistant")[n % 2], "content": f"{text(n, 120)}."} for n in range(700)]
    questions = [
        {"text": f"What about {text(n * 30, 40)}?", "needs": [" ".join(text(n * 30).split()[:5])]} for n in range(20)
    ]
    (path := folder / "long.json").write_text(json.dumps({"messages": messages, "questions": questions}))
    compared = median_run(3, "-m", "inspector", "compare", path, "--json")
    report(
        "compare, 700 messages, seconds",
        f"{len(json.loads(compared.stdout)['rows'])} answers",
        compared.seconds,
        at_most=15,
    )
    replayed = run_python("-m", "inspector", "compare", path, "--replay", "--json")
    figures = f"{replayed.seconds:.0f} s, {replayed.stderr.count('Replaying')} lines of progress"
    report("replay, 700 messages, peak MB", figures, replayed.megabytes, at_most=1000)


def recall(folder):
    """The share of LoCoMo's evidence messages that are sent at 1,000 tokens. It needs the data set's files."""
    files = sorted((ROOT.parent / "shared" / "real").glob("locomo-*.json"))
    found = {"recall": [], "trim": []}
    for data in (json.loads(file.read_bytes()) for file in files):
        for question, (name, hits) in product(data["questions"], found.items()):
            sent = inspector.select(
                name, [*data["messages"], {"role": "user", "content": question["text"]}], budget=1000
            )
            hits += [any(need in message.text for message in sent[:-1]) for need in question["needs"]]
    if not files:
        print("skip recall: there are no locomo-*.json files in ../shared/real")
        return
    share, baseline = (100 * sum(hits) / len(hits) for hits in found.values())
    report("recall, % of evidence sent", f"{len(found['recall'])} messages, trim {baseline:.0f}%", share, at_least=70)


def doctor(folder):
    def many(count):
        path = shutil.copy(workspace_of(folder, 3), folder / f"{count}-chats.sqlite")
        with closing(sqlite3.connect(path)) as connection, connection:
            for table in ("checkpoints", "writes", "inspector_calls", "inspector_texts", "inspector_last_inputs"):
                rows = connection.execute(f"SELECT * FROM {table}").fetchall()
                copies = ((f"thread-{n}", *row[1:]) for n in range(1, count) for row in rows)
                connection.executemany(f"INSERT INTO {table} VALUES ({', '.join('?' * len(rows[0]))})", copies)
        return path

    stores = {"100 turns": workspace_of(folder, 100), "1,000 turns": workspace_of(folder, 1000)}
    for name, path in (stores | {"100 threads": many(100), "1,000 threads": many(1000)}).items():
        source, started = open_source(str(path)), time.perf_counter()
        histories = [source.history(thread.thread_id) for thread in source.threads()]
        reading = time.perf_counter() - started
        combined([diagnose(history, tokens.count) for history in histories])
        both = time.perf_counter() - started
        report(f"doctor against reading, {name}", f"{both:.2f} s against {reading:.2f} s", both / reading, at_most=3)
