"""What a Recorder costs the app that it watches, and how quickly its file is read."""

import multiprocessing
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import quantiles

from langchain.agents import create_agent
from langchain_core.messages import AIMessage
from langgraph.checkpoint.memory import InMemorySaver

from benchmarks.common import alternate, median_run, report, sized, text
from inspector import Recorder
from inspector.graphs.tools import add
from tests.support.graphs import Scripted, chain, says

_LOAD = """
import sys, time, inspector
load, started = inspector.load_thread, time.perf_counter()
load(sys.argv[1], "7")
print(time.perf_counter() - started)
"""


def _turn_times(path):
    def reply(messages):
        time.sleep(0.3)
        return text(len(messages))

    model = Scripted(reply=reply)
    graph = chain(("answer", lambda state: {"messages": [model.invoke(state["messages"])]})).compile(InMemorySaver())

    def chat(number):
        thread_id = f"{multiprocessing.current_process().pid} {number}"
        for turn in range(sized(40, 1)):
            config = {"configurable": {"thread_id": thread_id}, "callbacks": [Recorder(path)] if path else []}
            started = time.perf_counter()
            graph.invoke({"messages": [("user", text(-turn))]}, config)
            yield time.perf_counter() - started

    with ThreadPoolExecutor(8) as pool:
        return [seconds for times in pool.map(lambda number: list(chat(number)), range(8)) for seconds in times]


def under_load(folder):
    def p99(is_recorded):
        with tempfile.TemporaryDirectory() as scratch, multiprocessing.get_context("fork").Pool(4) as pool:
            times = pool.map(_turn_times, [is_recorded and Path(scratch, "calls.jsonl")] * 4, chunksize=1)
        return quantiles([seconds for each in times for seconds in each], n=100)[-1]

    recorded, plain = alternate(5, lambda: p99(True), lambda: p99(False))
    report("p99 of a turn, 4 processes of 8 threads", f"{recorded:.3f} s against {plain:.3f} s", recorded / plain)


def long_turn(folder):
    def reply(messages):
        call = {"id": f"call_{len(messages)}", "name": "add", "args": {"a": len(messages), "b": 1}}
        return "Done." if len(messages) > 2 * sized(600) else AIMessage("", tool_calls=[call])

    def turn(is_recorded):
        with tempfile.TemporaryDirectory() as scratch:
            callbacks = [Recorder(Path(scratch, "calls.jsonl"))] if is_recorded else []
            agent = create_agent(Scripted(reply=reply), [add], checkpointer=InMemorySaver())
            config = {"configurable": {"thread_id": "1"}, "callbacks": callbacks, "recursion_limit": 5000}
            agent.invoke({"messages": [("user", "Add.")]}, config, durability="exit")

    recorded, plain = alternate(3, lambda: turn(True), lambda: turn(False))
    report("600 tool calls, durability exit", f"{recorded:.1f} s against {plain:.1f} s", recorded / plain)


def one_of_many(folder):
    if not (path := folder / "many-calls").exists():
        model, recorder = says(text(0)), Recorder(path)
        for number in range(sized(100_000)):
            model.invoke(text(number), {"callbacks": [recorder], "metadata": {"thread_id": number}})
    run = median_run(5, "-c", _LOAD, path)
    figures = f"{run.seconds:.2f} s with Python's start, {path.stat().st_size / 1e6:.0f} MB"
    report("one thread of a file of 100,000, seconds", figures, float(run.stdout))
