"""What is measured in Chromium: a click, and the way to a filled first screen."""

import tempfile
import time
from contextlib import ExitStack
from functools import partial
from itertools import cycle
from pathlib import Path

from playwright.sync_api import sync_playwright

from benchmarks.common import alternate, list_history, report, workspace_of
from tests.support.servers import App, launch_chromium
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
_CLICK = """([target, index, watched, cold]) => new Promise((resolve) => {
    if (cold) delete globalThis.drawnAhead
    const read = () => document.querySelector(watched)?.textContent, before = read(), started = performance.now()
    new MutationObserver((_, observer) => {
        if (read() === before) return
        observer.disconnect()
        requestAnimationFrame(() => setTimeout(() => resolve((performance.now() - started) / 1000)))
    }).observe(document.body, {subtree: true, childList: true, characterData: true})
    const all = document.querySelectorAll(target)
    all[all.length - 1 - index].click()
})"""


def _script(folder, name, code):
    (folder / name).write_text(code)
    return folder / name


def _clicker(tab, target, places, watched):
    tab.page.wait_for_selector(watched, timeout=120_000)
    places = cycle(places)

    def one(cold=False):
        tab.settle()
        seconds = float(tab.page.evaluate(_CLICK, [target, next(places), watched, cold]))
        tab.settle()  # so that what the server does after a click slows no other side
        return seconds

    return one


def click(folder):
    paths = [workspace_of(folder, 10), workspace_of(folder, 1000)]
    with sync_playwright() as playwright, ExitStack() as stack:
        browser, scratch = (
            launch_chromium(playwright),
            Path(stack.enter_context(tempfile.TemporaryDirectory()), "w.sqlite"),
        )
        empty = stack.enter_context(App(scratch, script=_script(folder, "near_empty.py", _NEAR_EMPTY)))
        sides = [_clicker(Tab(browser, empty.url), "[data-testid=stButton] button", [0], "[data-testid=stText]")]
        for app in (*(App(path) for path in paths), *(App(scratch, path) for path in paths)):
            # Rows with a call, which are the dearest to draw.
            sides.append(_clicker(Tab(browser, stack.enter_context(app).url), ".row", [3, 6, 9, 0], ".headline"))
        bare, *warm = alternate(21, *sides)
        cold = alternate(11, *(partial(side, cold=True) for side in sides[1:]))
    rows = [("click on a checkpoint against a near-empty page", warm[0], bare, 1.5)]
    for kind, (short, long, short_opened, long_opened) in (("click", warm), ("click not drawn ahead", cold)):
        rows.append((f"{kind}, 1,000 turns against 10, own", long, short, 2))
        rows.append((f"{kind}, 1,000 turns against 10, opened", long_opened, short_opened, 2))
    for what, ours, theirs, most in rows:
        report(what, f"{ours * 1e3:.0f} ms against {theirs * 1e3:.0f} ms", ours / theirs, at_most=most)


def _until_filled(browser, selector, make_app):
    started = time.perf_counter()
    with make_app() as app:
        tab = Tab(browser, app.url)
        tab.page.wait_for_selector(selector, timeout=120_000)
        seconds = time.perf_counter() - started
        tab.page.context.close()
    return seconds


def start(folder):
    script = _script(folder, "imports_only.py", _IMPORTS_ONLY)
    with sync_playwright() as playwright, tempfile.TemporaryDirectory() as scratch:
        browser = launch_chromium(playwright)
        ours = partial(_until_filled, browser, ".reply", lambda: App(Path(tempfile.mkdtemp(dir=scratch), "new.sqlite")))
        theirs = partial(_until_filled, browser, "[data-testid=stText]", lambda: App(scratch, script=script))
        filled, imported = alternate(5, ours, theirs)
    report(
        "process start to a filled first screen",
        f"{filled:.1f} s against {imported:.1f} s",
        filled / imported,
        at_most=1.3,
    )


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
                tab.page.wait_for_selector(".board.whole", timeout=120_000)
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
            at_least=25,
        )
    report("first screen, 1,000 turns, server's peak MB", f"highest of {len(peaks)} runs", max(peaks), at_most=500)


def _peak_megabytes(pid):
    status = Path(f"/proc/{pid}/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) / 1024
