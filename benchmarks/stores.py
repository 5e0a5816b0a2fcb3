"""Large stores and long threads, without a browser."""

import json
import shutil
import sqlite3
import time
from contextlib import closing
from pathlib import Path
from typing import Annotated, TypedDict

from langchain_core.messages import AIMessage, HumanMessage, ToolMessage
from langgraph.channels import DeltaChannel
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import END, START, StateGraph

import inspector
from benchmarks.common import THREAD, many_threads, options, report, run_python, sized
from inspector.core.doctor import diagnose
from inspector.models import tokens
from inspector.recording.sources import open_source
from inspector.render.viewer.page import viewer_html
from inspector.render.viewer.subject import Subject
from tests.support.graphs import Scripted

_RESULT_CHARACTERS = 3000


def coding_thread(folder, calls):
    """One turn. Each result is a piece of Python's own source, and names the file that the next call opens."""
    calls = sized(calls, calls // 100)
    store, log = folder / f"coding-{calls}.sqlite", folder / f"coding-{calls}.jsonl"
    if store.exists():
        return store, log
    source = "".join(file.read_text("latin-1") for file in sorted(Path(json.__file__).parents[1].glob("*.py")))

    def reply(messages):
        number = len(messages) // 2
        call = {"id": f"call_{number}", "name": "read", "args": {"path": f"src/part_{number}.py"}}
        return AIMessage("", tool_calls=[call]) if number < calls else "Done."

    def tools(state):
        number = len(state["messages"]) // 2
        code = source[number * 1000 :][:_RESULT_CHARACTERS]
        text = f'{code}\nprint("done\\n")  # see src/part_{number}.py'
        return {"messages": [ToolMessage(text, tool_call_id=f"call_{number - 1}", id=f"result_{number}")]}

    class State(TypedDict):
        messages: Annotated[list, DeltaChannel(lambda old, writes: old + [each for new in writes for each in new])]

    graph = StateGraph(State).add_node(tools).add_edge(START, "model").add_edge("tools", "model")
    graph.add_node("model", lambda state: {"messages": [Scripted(reply=reply).invoke(state["messages"])]})
    graph.add_conditional_edges("model", lambda state: "tools" if state["messages"][-1].tool_calls else END)
    config = {"configurable": {"thread_id": THREAD}, "callbacks": [inspector.Recorder(log)], "recursion_limit": 10_000}
    with SqliteSaver.from_conn_string(str(store)) as saver:
        graph.compile(saver).invoke({"messages": [HumanMessage("Fix src/part_0.py.", id="question")]}, config)
    return store, log


def coding(folder):
    def seconds(calls):
        store, log = coding_thread(folder, calls)
        thread, started = inspector.load_thread(store, THREAD, calls=log), time.perf_counter()
        assert len(thread.needs) == len(thread.calls) - 1
        needs, started = time.perf_counter() - started, time.perf_counter()
        history = open_source(str(store), [str(log)]).history(THREAD)
        viewer_html(Subject(history, tokens.counter()))
        diagnose(history, tokens.count)
        return needs, time.perf_counter() - started

    tokens.counter()
    for what, short, long in zip(("the needs", "the first screen's data"), seconds(200), seconds(2000), strict=True):
        report(f"{what}, 2,000 tool calls against 200", f"{long:.2f} s against {short:.2f} s", long / short)


def threads(folder):
    path = many_threads(folder, 10_000, 1)
    for flags in ([], ["--json"]):
        listed = run_python("-m", "inspector", "threads", path, *flags)
        report(" ".join(["threads", *flags, "on 10,000, seconds"]), f"{listed.megabytes:.0f} MB", listed.seconds)


def doctor(folder):
    """On a store with no call records, whose newest 100 threads are a year younger than the others."""
    path = shutil.copy(many_threads(folder, 10_000, 3), folder / "dated.sqlite")
    with closing(sqlite3.connect(path)) as connection, connection:
        connection.execute("DROP TABLE inspector_format")
        old = "WHERE thread_id NOT GLOB 'thread-1[0-9][0-9]'"
        for table, column in (("checkpoints", "parent_"), ("checkpoints", ""), ("writes", "")):
            column += "checkpoint_id"
            connection.execute(f"UPDATE {table} SET {column} = '1e' || substr({column}, 3) {old}")
    whole, picked = (run_python("-m", "inspector", "doctor", path, *flags) for flags in ([], ["--since", "300d"]))
    report("doctor, 10,000 threads, seconds", f"{whole.megabytes:.0f} MB", whole.seconds)
    report("doctor, 100 of them by date, share of the time", f"{picked.seconds:.2f} s", picked.seconds / whole.seconds)
    if options.baseline:
        before = run_python("-m", "inspector", "doctor", path, folder=options.baseline)
        report("doctor against the baseline", f"{before.seconds:.1f} s", whole.seconds / before.seconds)
