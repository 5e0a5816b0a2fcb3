"""What the reader has chosen stays, while the store is written and the server answers late."""

import re
import threading
from contextlib import contextmanager

import psycopg
from playwright.sync_api import expect

from inspector.threads.backend import Backend
from tests.support.graphs import chat_graph
from tests.support.shop import write_shop

POSITIONS = "() => ['.timeline .body', '.pairs > .body'].map((each) => document.querySelector(each).scrollTop)"
WATCH = """() => {
  window.shown = []
  const headline = document.querySelector(".headline")
  const note = () => shown.at(-1) !== headline.firstChild.textContent && shown.push(headline.firstChild.textContent)
  new MutationObserver(note).observe(headline, { childList: true })
}"""


@contextmanager
def live_writer(outside):
    stop = threading.Event()

    def write():
        while not stop.wait(0.3):
            outside.chat(chat_graph(None), ["And one more."])

    writer = threading.Thread(target=write)
    writer.start()
    try:
        yield
    finally:
        stop.set()
        writer.join()


def after_new_steps(tab):
    counter = tab.page.locator(".timeline .sub span")
    for _ in range(2):
        expect(counter).not_to_have_text(counter.inner_text())


def test_the_step_the_open_message_and_both_scroll_positions_stay(start, visit, outside):
    outside.chat(chat_graph(None), [f"Note {n}. " + "More words. " * 400 for n in range(20)])
    tab = visit(start(outside.store, calls=outside.calls).url)
    tab.click("Follow")
    with live_writer(outside):
        expect(tab.headline).not_to_contain_text("Step 58:")  # on the newest step, it goes on
        tab.step(28)
        tab.open_message(19)
        tab.page.evaluate("document.querySelector('.timeline .body').scrollTop = 40")
        tab.page.evaluate("document.querySelector('.pairs > .body').scrollTop = 90")
        after_new_steps(tab)
        assert tab.page.evaluate(POSITIONS) == [40, 90]
        expect(tab.page.locator(".opened")).to_contain_text("Note 9.")

        tab.page.evaluate(WATCH)
        steps = list(range(31, 59, 3))
        for step in steps:
            tab.page.locator(f'.row:has(.number:text-is("{step}"))').click(delay=150)
        after_new_steps(tab)
        assert tab.page.evaluate("shown")[-len(steps) :] == [f"Step {step}: " for step in steps]
    tab.page.reload()
    expect(tab.headline).to_contain_text("Step 58:")


def test_a_click_counts_when_new_steps_arrive_between_press_and_release(start, visit, outside):
    outside.chat(chat_graph(None), ["One.", "Two."])
    tab = visit(start(outside.store, calls=outside.calls).url)
    tab.click("Follow")
    with live_writer(outside):
        tab.step(1)
        after_new_steps(tab)
        tab.page.locator('.row:has(.number:text-is("4"))').click(delay=5000)
        expect(tab.headline).to_contain_text("Step 4:")
        tab.page.locator(".pairs .message").first.click(delay=5000)
        expect(tab.page.locator(".opened")).to_contain_text("One.")
        after_new_steps(tab)


def test_back_returns_to_the_selected_threads_with_one_press(start, visit, outside):
    write_shop(outside, 4)
    tab = visit(f"{start(outside.store, calls=outside.calls).url}/checkpoints")
    tab.press("Select threads")
    tab.fill("With this metadata", "release=2", "Enter")
    tab.see("0 warnings in threads with release = 2")
    tab.page.keyboard.press("Escape")
    assert tab.link == {"where": "release=2"}
    tab.press("ORD-48002")
    for step in (1, 4, 7):
        tab.step(step)
    tab.settle()
    tab.page.go_back()
    expect(tab.page.locator(".st-key-threads tbody tr")).to_have_count(2)


def test_a_cancelled_edit_does_not_come_back(start, visit):
    tab = visit(start().url)
    for number, expected in ((9, "How many trays"), (11, "allergic"), (9, "How many trays")):
        tab.open_message(number)
        tab.press(f"Edit message {number}")
        box = tab.page.get_by_role("textbox", name="Message")
        expect(box).to_have_value(re.compile(expected))
        tab.fill("Message", "Never mind.")
        tab.press("Close")
        tab.open_message(number)


def test_the_page_comes_back_with_the_database(start, visit, postgres_url):
    backend = Backend(postgres_url)
    chat_graph(backend.saver).invoke({"messages": ["Hello."]}, {"configurable": {"thread_id": "1"}})
    name = postgres_url.rpartition("/")[2]
    tab = visit(start(postgres_url).url)
    tab.see("Hello.")
    with psycopg.connect(postgres_url.replace(name, "postgres"), autocommit=True) as admin:
        admin.execute(f"ALTER DATABASE {name} ALLOW_CONNECTIONS false")
        admin.execute("SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = %s", [name])
        tab.page.reload()
        tab.see("cannot be used")
        admin.execute(f"ALTER DATABASE {name} ALLOW_CONNECTIONS true")
    tab.see("Hello.")


def test_new_steps_add_no_resize_listeners(start, visit, outside):
    outside.chat(chat_graph(None), ["One."])
    tab = visit(start(outside.store, calls=outside.calls).url)
    tab.click("Follow")
    devtools = tab.page.context.new_cdp_session(tab.page)
    count = {"expression": "getEventListeners(window).resize.length", "includeCommandLineAPI": True}
    with live_writer(outside):
        after_new_steps(tab)
        before = devtools.send("Runtime.evaluate", count)["result"]["value"]
        after_new_steps(tab)
        assert devtools.send("Runtime.evaluate", count)["result"]["value"] == before
