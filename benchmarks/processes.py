"""What needs no browser: reading, recording and comparing."""

import json
import shutil
import sqlite3
import tempfile
from contextlib import closing
from itertools import product
from pathlib import Path

import inspector
from benchmarks.common import (
    THREAD,
    alternate,
    list_history,
    many_threads,
    median_run,
    report,
    run_python,
    sized,
    text,
    turn_taker,
    workspace_of,
)
from inspector import Recorder
from inspector.threads.backend import Backend
from tests.support.builders import open_store
from tests.support.servers import ROOT

_READ_THREAD = """
import sqlite3, sys, time, inspector
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import START, MessagesState, StateGraph
saver = SqliteSaver(sqlite3.connect(sys.argv[1], check_same_thread=False))
graph = StateGraph(MessagesState).add_node("answer", lambda state: {}).add_edge(START, "answer").compile(saver)
started = time.perf_counter()
if sys.argv[2] == "from_graph":
    inspector.from_graph(graph, {"configurable": {"thread_id": "benchmark"}}, calls=sys.argv[1])
else:
    inspector.load_thread(sys.argv[1], "benchmark")
print(time.perf_counter() - started)
"""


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
    report("timeline --json, 300 turns, times faster", seconds, theirs.seconds / ours.seconds)
    report("timeline --json, 300 turns, share of the memory", memory, ours.megabytes / theirs.megabytes)
    path = workspace_of(folder, 1000)
    code = f"""import sys; from inspector.stores import sql_store, sqlite
print(len(sql_store.SqlStore(sqlite.open_read_only(sys.argv[1])).history({THREAD!r}).changes))"""
    ours, theirs = median_run(5, "-c", code, path), list_history(path, 3)
    figures = f"{ours.seconds:.2f} s against {float(theirs.stdout):.0f} s, {path.stat().st_size / 1e9:.2f} GB"
    report(
        f"exact timeline, {ours.stdout.strip()} checkpoints, times faster", figures, float(theirs.stdout) / ours.seconds
    )
    report("exact timeline, peak MB", f"against {theirs.megabytes:,.0f}", ours.megabytes)


def recorder(folder):
    with tempfile.TemporaryDirectory() as scratch:
        backend = Backend(shutil.copy(workspace_of(folder, 100), scratch))
        take, head, callbacks = (
            turn_taker(backend),
            backend.history(THREAD).latest.id,
            [Recorder(Path(scratch, "calls"))],
        )
        recorded, plain = alternate(61, lambda: take(100, callbacks, head), lambda: take(100, [], head))
    report("a turn with Recorder, 100 turns", f"{recorded * 1e3:.1f} ms against {plain * 1e3:.1f} ms", recorded / plain)


def records(folder):
    def size(turns):
        sql = "SELECT sum(pgsize) FROM dbstat WHERE name LIKE '%inspector_%' AND name NOT LIKE '%threads%'"
        return open_store(str(workspace_of(folder, turns))).db.query(sql)[0][0]

    long, short = size(1000), size(100)
    report("call records, 1,000 turns against 100", f"{long:,} against {short:,} bytes", long / short)


def from_graph(folder):
    path = workspace_of(folder, 250)
    ours, loaded = (median_run(3, "-c", _READ_THREAD, path, way) for way in ("from_graph", "load_thread"))
    figures = f"{float(ours.stdout):.2f} s against {float(loaded.stdout):.2f} s"
    report("from_graph against load_thread, 250 turns, time", figures, float(ours.stdout) / float(loaded.stdout))
    figures = f"{ours.megabytes:.0f} MB against {loaded.megabytes:.0f} MB"
    report("from_graph against load_thread, 250 turns, memory", figures, ours.megabytes / loaded.megabytes)


def export(folder):
    chat = json.dumps(
        {"name": "A chat", "chat_messages": [{"sender": "human", "text": text(n, 2000)} for n in range(20)]}
    )
    with tempfile.TemporaryDirectory() as scratch:
        (path := Path(scratch, "export.json")).write_text(f"[{','.join([chat] * sized(400_000_000 // len(chat)))}]")
        read = run_python("-m", "inspector", "run", path, "--conversation", 3, "--memory", "memory", "--json")
        report(
            "one conversation of an export, peak MB",
            f"{path.stat().st_size / 1e6:.0f} MB, {read.seconds:.0f} s",
            read.megabytes,
        )


def all_threads(folder):
    path = many_threads(folder, 50, 12)
    tried = run_python("-m", "inspector", "compare", path, "--all-threads", "--json")
    figures = f"{len(json.loads(tried.stdout)['options'])} options, {tried.megabytes:.0f} MB"
    report("compare --all-threads, 50 threads of 12 turns, seconds", figures, tried.seconds)


def compare(folder):
    messages = [{"role": ("user", "assistant")[n % 2], "content": f"{text(n, 120)}."} for n in range(sized(700))]
    questions = [
        {"text": f"What about {text(n * 30, 40)}?", "needs": [" ".join(text(n * 30).split()[:5])]}
        for n in range(sized(20, 1))
    ]
    (path := folder / "long.json").write_text(json.dumps({"messages": messages, "questions": questions}))
    compared = median_run(3, "-m", "inspector", "compare", path, "--json")
    report("compare, 700 messages, seconds", f"{len(json.loads(compared.stdout)['rows'])} answers", compared.seconds)
    replayed = run_python("-m", "inspector", "compare", path, "--replay", "--json")
    figures = f"{replayed.seconds:.0f} s"
    report("replay, 700 messages, peak MB", figures, replayed.megabytes)


def recall(folder):
    """The share of LoCoMo's evidence messages that are sent at 1,000 tokens. It needs the data set's files."""
    files = sorted((ROOT.parent / "shared" / "real").glob("locomo-*.json"))
    found = {"recall": [], "trim": []}
    for data in (json.loads(file.read_bytes()) for file in files):
        for question, (name, hits) in product(data["questions"][: sized(10_000)], found.items()):
            sent = inspector.select(
                name, [*data["messages"], {"role": "user", "content": question["text"]}], budget=1000
            )
            hits += [any(need in message.text for message in sent[:-1]) for need in question["needs"]]
    if not files:
        print("skip recall: there are no locomo-*.json files in ../shared/real")
        return
    share, baseline = (100 * sum(hits) / len(hits) for hits in found.values())
    report("recall, % of evidence sent", f"{len(found['recall'])} messages, trim {baseline:.0f}%", share)
