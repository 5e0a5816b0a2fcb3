"""The threads that are measured, and how a figure is taken and printed."""

import json
import random
import shutil
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from statistics import median

from langchain_core.language_models import FakeListChatModel
from langchain_core.messages import HumanMessage

from inspector.core.setup.scenario import Scenario
from inspector.core.setup.settings import Settings
from inspector.graphs.built_in import BuiltInGraph
from inspector.recording.recorder import recorder_for
from inspector.scenarios.catalog import builtin
from inspector.threads.backend import Backend
from inspector.threads.workspace import Workspace
from tests.support.servers import ROOT

THREAD = "benchmark"
CALL_TABLES = ("inspector_calls", "inspector_texts", "inspector_last_inputs")
SETTINGS = Settings("full", system="Answer briefly.")
_WORDS = " ".join(message.text for message in builtin()["renovation"].messages).split()
_LIST_HISTORY = """
import sqlite3, sys, time
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import START, MessagesState, StateGraph
saver = SqliteSaver(sqlite3.connect(sys.argv[1], check_same_thread=False))
graph = StateGraph(MessagesState).add_node("answer", lambda state: {}).add_edge(START, "answer").compile(saver)
started = time.perf_counter()
list(graph.get_state_history({"configurable": {"thread_id": "benchmark"}}))
print(time.perf_counter() - started)
"""
# A child's peak memory starts from its parent's, so a small process in between starts it and does the measuring.
_MEASURE = """
import json, resource, subprocess, sys, time
started = time.perf_counter()
done = subprocess.run(sys.argv[1:], capture_output=True, text=True, check=True)
seconds = time.perf_counter() - started
print(json.dumps([seconds, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024, done.stdout, done.stderr]))
"""


@dataclass
class Options:
    is_tiny: bool = False  # only to check that every benchmark still runs
    baseline: Path | None = None  # another checkout, to measure side by side


options = Options()


def sized(number, tiny=12):
    return min(number, tiny) if options.is_tiny else number


@dataclass
class Process:
    seconds: float
    megabytes: float
    stdout: str
    stderr: str


def text(number, length=300):
    return " ".join(random.Random(number).choices(_WORDS, k=length))[:length]


def turn_taker(backend):
    """Takes one turn on the benchmark thread, with a model that answers at once."""
    built_in = BuiltInGraph(Scenario(), SETTINGS)
    graph = built_in.compiled(backend.saver)

    def take(number, callbacks, checkpoint_id=None):
        setup = replace(built_in.setup(), model=FakeListChatModel(responses=[text(-number - 1)]))
        place = {"thread_id": THREAD, **({"checkpoint_id": checkpoint_id} if checkpoint_id else {})}
        graph.invoke(
            {"messages": [HumanMessage(text(number))]}, {"configurable": place, "callbacks": callbacks}, context=setup
        )

    return take


def workspace_of(folder, turns):
    """A workspace with one full-history thread of 300-character messages, and its call records."""
    turns = sized(turns)
    path = folder / f"{turns}-turns.sqlite"
    if not path.exists():
        backend = Backend(str(path))
        Workspace(backend).create(Scenario(title="Benchmark"), SETTINGS, id=THREAD)
        take = turn_taker(backend)
        for number in range(turns):
            take(number, [recorder_for(backend.database)])
        backend.database.run("PRAGMA wal_checkpoint(TRUNCATE)")
    return path


def run_python(*arguments, folder=ROOT):
    command = [sys.executable, "-c", _MEASURE, sys.executable, *map(str, arguments)]
    return Process(*json.loads(subprocess.check_output(command, cwd=folder)))


def median_run(times, *arguments):
    times = sized(times, 1)
    return sorted((run_python(*arguments) for _ in range(times)), key=lambda run: run.seconds)[times // 2]


@cache
def list_history(path, times):
    """The baseline. Its output is the seconds of the call alone."""
    return median_run(times, "-c", _LIST_HISTORY, path)


def alternate(times, *sides):
    """The median seconds of each side. They take turns, so that a busy moment slows them alike."""
    samples = [[] for _ in sides]
    for _ in range(sized(times, 1)):
        for side, taken in zip(sides, samples, strict=True):
            started = time.perf_counter()
            own = side()
            taken.append(own if isinstance(own, float) else time.perf_counter() - started)
    return [median(taken) for taken in samples]


def report(what, figures, value):
    print(f"{what}: {value:,.2f} ({figures})", flush=True)


def copy_thread(connection, count, tables):
    """Copies the rows of the benchmark thread under more ids, in SQLite or Postgres."""
    for table in tables:
        columns = [column[0] for column in connection.execute(f"SELECT * FROM {table} LIMIT 0").description]
        connection.execute(
            f"WITH RECURSIVE n(i) AS (SELECT 2 UNION ALL SELECT i + 1 FROM n WHERE i < {sized(count)}) "
            f"INSERT INTO {table} SELECT 'thread-' || i, {', '.join(f't.{name}' for name in columns[1:])} "
            f"FROM {table} t, n WHERE thread_id = '{THREAD}'"
        )


def many_threads(folder, count, turns):
    path = shutil.copy(workspace_of(folder, turns), folder / f"{count}-threads.sqlite")
    with closing(sqlite3.connect(path)) as connection, connection:
        copy_thread(connection, count, ["checkpoints", "writes", *CALL_TABLES])
    return path
