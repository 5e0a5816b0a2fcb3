"""What is measured in Chromium: a click, and the way to a filled first screen."""

import compileall
import tempfile
import time
from contextlib import ExitStack
from functools import partial
from itertools import cycle
from pathlib import Path

import psycopg
from playwright.sync_api import sync_playwright

from benchmarks.common import (
    CALL_TABLES,
    alternate,
    copy_thread,
    list_history,
    many_threads,
    report,
    turn_taker,
    workspace_of,
)
from inspector.recording.recorder import recorder_for
from inspector.threads.backend import Backend
from tests.support.servers import ROOT, App, launch_chromium, postgres_programs, postgres_server
from tests.support.tab import Tab

_NEAR_EMPTY = """
import streamlit as st
st.session_state.n = st.session_state.get("n", 0) + st.button("Count")
st.text(f"Clicked {st.session_state.n}")
"""
_IMPORTS_ONLY = """
import langchain_openai, langgraph.checkpoint.sqlite, langgraph.graph, pandas, tiktoken
import streamlit as st
st.text("Imported")
"""
# From the click to the first frame after the watched element's text has changed.
_CLICK = """([target, index, watched]) => new Promise((resolve) => {
    const read = () => document.querySelector(watched)?.textContent, before = read(), started = performance.now()
    new MutationObserver((_, observer) => {
        if (read() === before) return
        observer.disconnect()
        requestAnimationFrame(() => setTimeout(() => resolve((performance.now() - started) / 1000)))
    }).observe(document.body, {subtree: true, childList: true, characterData: true})
    const all = document.querySelectorAll(target)
    all[Math.round(index * (all.length - 1))].click()
})"""


def _script(folder, name, code):
    (folder / name).write_text(code)
    return folder / name


def _clicker(tab, target, places, watched):
    tab.page.wait_for_selector(watched, timeout=120_000)
    places = cycle(places)

    def one():
        tab.settle()
        seconds = float(tab.page.evaluate(_CLICK, [target, next(places), watched]))
        tab.settle()  # so that what the server does after a click slows no other side
        return seconds

    return one


def click(folder):
    paths = [workspace_of(folder, 200), workspace_of(folder, 1000)]
    with sync_playwright() as playwright, ExitStack() as stack:
        browser, scratch = (
            launch_chromium(playwright),
            Path(stack.enter_context(tempfile.TemporaryDirectory()), "w.sqlite"),
        )
        empty = stack.enter_context(App(scratch, script=_script(folder, "near_empty.py", _NEAR_EMPTY)))
        sides = [_clicker(Tab(browser, empty.url), "[data-testid=stButton] button", [0], "[data-testid=stText]")]
        for app in (*(App(path) for path in paths), *(App(scratch, path) for path in paths)):
            # Calls all over the thread, so that the timeline is drawn anew as well.
            tab = Tab(browser, stack.enter_context(app).url)
            sides.append(_clicker(tab, ".bars .call", [0.1, 0.9, 0.5, 0.3, 1], ".headline"))
        bare, *ours = alternate(21, *sides)
    names = ("200 turns, own", "1,000 turns, own", "200 turns, opened", "1,000 turns, opened")
    for name, seconds in zip(names, ours, strict=True):
        figures = f"{seconds * 1e3:.0f} ms against {bare * 1e3:.0f} ms"
        report(f"click on any step against a near-empty page, {name}", figures, seconds / bare)


def _wait_for(tab, selector):
    """wait_for_selector would look only twice a second."""
    tab.page.wait_for_function("(s) => document.querySelector(s)", arg=selector, polling=20, timeout=120_000)


def _until_filled(browser, selector, make_app):
    started = time.perf_counter()
    with make_app() as app:
        tab = Tab(browser, app.url)
        _wait_for(tab, selector)
        seconds = time.perf_counter() - started
        tab.page.context.close()
    return seconds


def start(folder):
    compileall.compile_dir(ROOT / "inspector", quiet=1)  # as pip has done for the libraries
    script = _script(folder, "imports_only.py", _IMPORTS_ONLY)
    with sync_playwright() as playwright, tempfile.TemporaryDirectory() as scratch:
        browser = launch_chromium(playwright)
        ours = partial(_until_filled, browser, ".reply", lambda: App(Path(tempfile.mkdtemp(dir=scratch), "new.sqlite")))
        theirs = partial(_until_filled, browser, "[data-testid=stText]", lambda: App(scratch, script=script))
        filled, imported = alternate(9, ours, theirs)
    report("process start to a filled first screen", f"{filled:.1f} s against {imported:.1f} s", filled / imported)


def long_screen(folder):
    """A server that has shown one short thread is asked for the long one, which it has never read."""
    path = workspace_of(folder, 1000)
    baseline = float(list_history(path, 3).stdout)
    with sync_playwright() as playwright, tempfile.TemporaryDirectory() as scratch:
        browser, peaks = launch_chromium(playwright), []

        def first_screen(app, address):
            with app:
                tab = Tab(browser, f"{app.url}/agent_context?experiment=slicing")
                tab.page.wait_for_selector(".panel", timeout=120_000)
                tab.settle()
                started = time.perf_counter()
                tab.page.get_by_role("link", name=address).click()
                _wait_for(tab, ".board .reply")
                seconds = time.perf_counter() - started
                tab.settle()
                peaks.append(_peak_megabytes(app.process.pid))
                tab.page.context.close()
            return seconds

        own, opened = alternate(
            3,
            lambda: first_screen(App(path), "Inspect"),
            lambda: first_screen(App(Path(scratch, "w"), path), "Your checkpoints"),
        )
    for what, seconds in (("own", own), ("opened", opened)):
        report(
            f"first screen, 1,000 turns, {what}, times faster",
            f"{seconds:.1f} s against {baseline:.0f} s",
            baseline / seconds,
        )
    report("first screen, 1,000 turns, server's peak MB", f"highest of {len(peaks)} runs", max(peaks))


def store_screen(folder):
    """From opening a store of 10,000 threads until its first screen, on a server that has shown another page."""
    _store_screen("SQLite", many_threads(folder, 10_000, 3))
    if not postgres_programs():
        print("skip the store on Postgres: it is not installed")
        return
    with postgres_server() as server:
        backend = Backend(url := f"{server}/postgres")
        for number in range(3):
            turn_taker(backend)(number, [recorder_for(backend.database)])
        with psycopg.connect(url) as connection:
            copy_thread(connection, 10_000, ["checkpoints", "checkpoint_blobs", "checkpoint_writes", *CALL_TABLES])
            connection.execute("ANALYZE")
        _store_screen("Postgres", url)


def _store_screen(name, store):
    def first_screen():
        with tempfile.TemporaryDirectory() as scratch, App(Path(scratch, "w"), store) as app:
            tab = Tab(browser, f"{app.url}/agent_context?experiment=slicing")
            tab.page.wait_for_selector(".panel", timeout=120_000)
            tab.settle()
            started = time.perf_counter()
            tab.page.get_by_role("link", name="Your checkpoints").click()
            _wait_for(tab, "td button, .board .reply")
            seconds = time.perf_counter() - started
            tab.page.context.close()
        return seconds

    with sync_playwright() as playwright:
        browser = launch_chromium(playwright)
        [seconds] = alternate(5, first_screen)
    report("first screen of 10,000 threads, seconds", name, seconds)


def _peak_megabytes(pid):
    status = Path(f"/proc/{pid}/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) / 1024
