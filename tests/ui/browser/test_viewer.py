"""The viewer, in a saved file and on the projector."""

import subprocess
import sys

from PIL import Image
from playwright.sync_api import expect

from inspector.core.thread.turns import turn_opening
from tests.support.builders import cli, played, shared

WIDTHS = "() => [...document.querySelectorAll('.panel')].map((panel) => panel.offsetWidth)"


def saved(visit, tmp_path, store, thread_id, *flags):
    cli("timeline", store, "--thread", thread_id, *flags, "--html", tmp_path / "thread.html")
    return visit((tmp_path / "thread.html").as_uri())


def test_a_saved_file_steps_along_the_branch_finds_and_opens(visit, workspace, tmp_path, server):
    conversation = played(workspace)
    conversation.ask(f"**Bold** ![x]({server.url}/a) <img src={server.url}/b>")
    history = conversation.history
    conversation.resume(turn_opening(history, history.checkpoints[6]))
    tab = saved(visit, tmp_path, workspace.backend.store.label, conversation.thread.id)
    keys, widths = tab.page.keyboard, tab.page.evaluate(WIDTHS)
    expect(tab.headline).to_contain_text("Step 6b:")
    for key, label in (("Left", "5b"), ("Left", "4"), ("Left", "3"), ("Right", "4"), ("Right", "5b")):
        keys.press(f"Arrow{key}")
        expect(tab.headline).to_contain_text(f"Step {label}:")
    tab.page.get_by_label("Find in the thread").fill("bold")
    keys.press("Enter")
    expect(tab.page.locator(".opened mark").first).to_have_text("Bold")
    tab.page.locator('.row:has(.number:text-is("8"))').click()
    tab.panel("Stored in state").filter(has_text="Bold").first.click()
    expect(tab.page.locator(".opened strong")).to_have_text("Bold")
    tab.page.get_by_role("button", name="Exact text").click()
    expect(tab.page.locator(".opened pre")).to_contain_text("**Bold** ![x]")
    expect(tab.page.locator("img")).to_have_count(0)
    assert tab.page.evaluate(WIDTHS) == widths


def test_under_trim_the_point_is_in_sight_on_a_projector(start, visit):
    tab = visit(start().url)
    tab.page.set_viewport_size({"width": 1280, "height": 720})
    tab.click("Trim")
    tab.click("Presenter")
    expect(tab.page.locator(".find")).to_be_hidden()
    allergy = tab.panel("Stored in state").filter(has_text="allergic to sesame")
    for part in (
        allergy,
        tab.page.locator(".gap code"),
        tab.page.locator(".reply"),
        tab.page.get_by_test_id("stChatInput"),
    ):
        expect(part).to_be_in_viewport(ratio=0.98)
    assert allergy.locator(".line").evaluate("line => line.scrollWidth <= line.clientWidth")


def test_a_real_agent_has_twelve_messages_in_sight_and_a_small_file(start, visit, tmp_path):
    subprocess.run([sys.executable, shared("real/into_store.py"), shared("real/airline-1.json"), tmp_path], check=True)
    store, calls = tmp_path / "airline-1.sqlite", tmp_path / "airline-1-calls.sqlite"
    tab = visit(start(store, calls=calls).url)
    expect(tab.headline).to_contain_text("all 61 stored messages")
    for message in tab.panel("Stored in state").all()[-12:]:
        expect(message).to_be_in_viewport(ratio=0.98)
    assert tab.panel("Stored in state").count() >= 12
    tab.press("3 tool errors")
    expect(tab.page.locator(".opened")).to_contain_text("payment amount does not add up")
    tab.page.locator(".bars .call").first.click()
    expect(tab.headline).to_contain_text("Step 1:")
    assert 10_000 < len(tab.download("Save as HTML")) < 1_000_000


def test_a_class_calls_out_its_own_facts(start, visit):
    tab = visit(f"{start().url}/?strategy=trim")
    tab.click("Presenter")
    tab.press("Threads")
    tab.press("New empty thread")
    tab.see("it acts when the earlier messages take more than 60 tokens")
    for number, fact in enumerate(["My dog is Rex.", *(f"Locker {n} is empty." for n in range(5))]):
        tab.ask(fact)
        expect(tab.headline).to_contain_text(f"Step {3 * number + 1}:")
    tab.ask("Who is my dog?")
    expect(tab.headline).to_contain_text("Step 19:")
    expect(tab.panel("Stored in state").filter(has_text="Rex").filter(has_text="not sent")).to_be_in_viewport()
    expect(tab.page.locator(".rows > .fold", has_text="not sent")).to_have_count(0)
    tab.settle()
    tab.panel("Stored in state").filter(has_text="Who is my dog").locator(".follow").click()
    tab.press("Stop following")
    tab.settle()
    tab.page.locator(".left > .message", has_text="Locker").first.locator(".follow").click()
    expect(tab.headline).to_contain_text("It did not get “Locker 0")
    tab.click("Delete")
    expect(tab.headline).to_contain_text("from #3 (removed).")
    expect(tab.page.locator(".removal .pointed")).to_contain_text("Locker")
    with tab.page.expect_download() as download:
        tab.press("Save as picture")
    picture = Image.open(download.value.path())
    assert picture.size == (2560, 1440)
    assert len(picture.getcolors(10**6)) > 100
