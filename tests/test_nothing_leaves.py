"""With LangSmith's tracing on, as most users have it, no run of ours reaches the collector."""

import inspect
import os
import subprocess
import sys
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright

import inspector
from inspector.cli.main import COMMANDS
from tests.support import support_agent
from tests.support.servers import ROOT, App, chromium_path, launch_chromium
from tests.support.tab import Tab
from tests.support.tracers import collector

pytestmark = pytest.mark.slow
GRAPH, BUILD = "docs/examples/my_graph.py:builder", "tests/support/support_agent.py:build"
EVERY_FUNCTION = """
import sys, inspector
from inspector import testing
from langgraph.checkpoint.sqlite import SqliteSaver
from tests.support import graphs, support_agent
store, calls = sys.argv[1:]
chat = [("user", "I keep bees."), ("ai", "Noted.")] * 6 + [("user", "And?")]
with inspector.record(calls), SqliteSaver.from_conn_string(store) as saver:
    inspector.from_graph(graphs.chat_graph(saver), {"thread_id": "1"}, calls=inspector.Recorder(calls))._repr_html_()
    thread = inspector.load_thread(store, "1", calls=calls)
    inspector.load_calls(store, calls=calls)
    inspector.replay(thread, "summarize")
    testing.assert_sent(inspector.replay(thread, support_agent.fixed), "Track it")
    inspector.compare("dinner", ["summarize", "middleware"])
    inspector.select("middleware", chat), inspector.stored_vs_sent(chat, chat), inspector.diff_messages(chat, chat)
"""


@pytest.fixture
def traced(outside):
    support_agent.record_support_thread(outside)
    with collector() as (url, bodies):
        yield {"LANGSMITH_TRACING": "true", "LANGSMITH_ENDPOINT": url, "LANGSMITH_API_KEY": "key"}, bodies


def python(environment, *arguments):
    command = [sys.executable, *map(str, arguments)]
    done = subprocess.run(command, cwd=ROOT, env=os.environ | environment, capture_output=True, text=True, check=False)
    assert done.returncode in (0, 1), done.stderr
    assert "Traceback" not in done.stderr


def test_the_collector_does_get_a_run_of_the_user(traced):
    environment, bodies = traced
    python(environment, "-c", "from tests.support.graphs import says; says('Yes.').invoke('Hello')")
    assert bodies


def test_no_public_function_is_traced_or_recorded(traced, outside):
    environment, bodies = traced
    functions = [name for name in inspector.__all__ if inspect.isfunction(getattr(inspector, name))]
    assert [name for name in functions if f"inspector.{name}(" not in EVERY_FUNCTION] == []
    size = Path(outside.calls).stat().st_size
    python(environment, "-c", EVERY_FUNCTION, outside.store, outside.calls)
    assert bodies == []
    assert Path(outside.calls).stat().st_size == size


def test_no_command_is_traced(traced, outside, tmp_path):
    environment, bodies = traced
    store = [outside.store, "--calls", outside.calls]
    commands = [
        ["run", "dinner", "--strategy", "middleware", "--remove-all-but", "2"],
        ["run", "--graph", GRAPH, "--ask", "Hello"],
        ["compare", "refund"],
        ["compare", "dinner", "--replay"],
        ["compare", *store, "--all-threads", "--agent", BUILD],
        ["threads", *store],
        ["usage", *store],
        ["timeline", *store, "--thread", "1"],
        ["doctor", *store],
        ["find", *store, "offer"],
        ["export", *store, "--thread", "1", "--out", tmp_path / "thread.jsonl"],
        ["prune", outside.calls, "--thread", "1"],
    ]
    assert set(COMMANDS) - {command[0] for command in commands} == {"serve", "hand-ins"}  # which runs no graph
    for command in commands:
        python(environment, "-m", "inspector", *command)
    assert bodies == []


def test_no_page_is_traced(traced, outside, tmp_path):
    if not chromium_path():
        pytest.skip("needs Chromium or Chrome on the PATH")
    environment, bodies = traced
    pages = ["", "compare", "compare?thread=1", "agent_context", "checkpoints?thread=1", "lesson"]
    app = App(tmp_path / "app.sqlite", outside.store, "--calls", outside.calls, **environment)
    with app, sync_playwright() as playwright:
        tab = Tab(launch_chromium(playwright), f"{app.url}/?strategy=middleware")
        tab.ask("What am I allergic to?")
        tab.see("What am I allergic to?")
        for page in pages:
            tab.go(f"{app.url}/{page}")
            tab.settle()
            tab.page.wait_for_timeout(2000)  # LangSmith sends its runs a moment later
    assert bodies == []
