import re
from pathlib import Path

import pytest
from playwright.sync_api import expect

GUESSES = [
    "Same thread",
    6,
    "120 tokens",
    10,
    2,
    5,
    "Node adds the summary",
    "Full",
    "Your modification",
    "Full",
]


def test_the_lesson_from_start_to_hand_in(start, visit):
    app = start()
    tab = visit(f"{app.url}/lesson")
    tab.press("Run and check my guess")
    tab.see("Make a guess first")
    for number, guess in enumerate(GUESSES, 1):
        tab.see(re.compile(rf"^{number}\. "))
        expect(tab.page.locator(".panel")).to_have_count(0)
        if number == 9:
            tab.fill("Your summary instructions", "At most 25 words. Keep the bicycle and the fare.")
        if isinstance(guess, int):
            tab.fill("Your guess", guess)
        else:
            tab.settle()
            tab.page.get_by_test_id("stForm").get_by_text(guess, exact=True).click()
        tab.press("Run and check my guess")
        tab.see("You guessed" if number in (2, 8, 10) else "is right.")
        if number == 4:
            tab.go(f"{app.url}/lesson")
        else:
            tab.press(re.compile("^Next$"))
    tab.see("I am bringing a folding bicycle along.")
    tab.click("unclear")
    tab.fill("What has to happen before a stored summary affects an answer?", "A node <b>sends</b> it.")
    tab.settle()
    tab.page.reload()
    hand_in = tab.download("Download the hand-in")
    for expected in ("Model: stand-in, not a language model", "A node &lt;b&gt;sends", ">unclear<", "Keep the bicycle"):
        assert expected in hand_in
    assert "not done" not in hand_in
    tab.click("4 ✓")
    tab.click("Show the code")
    tab.see("def to_send")
    tab.click("Presenter")
    tab.press(re.compile("^More"))
    tab.press("Open in Inspect", "link")
    expect(tab.headline).to_contain_text("update_state removed 8 messages")
    message = tab.panel("Stored in state").locator(".line").first
    assert float(message.evaluate("e => getComputedStyle(e).fontSize")[:-2]) > 18  # 14 when not presenting


@pytest.mark.parametrize("press", [0, 90, 160, 400])
def test_the_hand_in_holds_what_is_on_screen_however_long_the_press(start, visit, press):
    tab = visit(f"{start().url}/lesson?step=record")
    tab.page.get_by_label("Why can a strategy with shorter").press_sequentially("Summaries cost too.")
    with tab.page.expect_download() as download:
        tab.page.get_by_role("button", name="Download the hand-in").click(delay=press)
    assert "Summaries cost too." in Path(download.value.path()).read_text("utf-8")


def test_a_draft_survives_a_reload_before_it_was_saved(start, visit):
    tab = visit(f"{start().url}/lesson?step=record")
    box = tab.page.get_by_label("Why can a strategy with shorter")
    box.fill("Half a thought")
    tab.page.reload()
    expect(box).to_have_value("Half a thought")
    expect(tab.page.get_by_text("Saved", exact=True)).to_be_visible()


def test_an_answer_typed_while_the_server_is_down_is_in_the_hand_in_after_its_restart(start, visit):
    app = start("--host", "127.0.0.1")  # a process of its own, to restart
    tab = visit(f"{app.url}/lesson?step=record")
    box = tab.page.get_by_label("Why can a strategy with shorter")
    expect(box).to_be_visible()
    app.stop()
    box.fill("Typed with no server.")
    tab.see("Not saved yet")
    app.start()
    expect(tab.page.get_by_text("Saved", exact=True)).to_be_visible(timeout=90_000)
    assert "Typed with no server." in tab.download("Download the hand-in")


def test_a_modification_survives_a_reload_and_its_last_letter_is_committed(start, visit):
    tab = visit(f"{start().url}/lesson?step=09-modify")
    tab.fill("Your budget", 70)
    tab.settle()
    rules = tab.page.get_by_label("Your summary instructions")
    rules.fill("Keep the")
    tab.page.reload()
    expect(rules).to_have_value("Keep the")
    expect(tab.page.get_by_label("Your budget")).to_have_value("70")
    tab.click("None of them")
    rules.fill("Keep the bicycle.")
    tab.page.get_by_role("button", name="Run and check my guess").click(delay=120)
    tab.see("Your modification: budget: 70; summary instructions: Keep the bicycle.")


def test_a_hand_in_is_named_after_its_student_and_can_be_dropped_on_the_page(start, visit, tmp_path):
    tab = visit(f"{start().url}/lesson?step=record")
    tab.page.get_by_label("Why can a strategy with shorter").fill("Summaries cost too.")
    tab.page.get_by_label("Your name").fill("Student Ñ/7")
    with tab.page.expect_download() as download:
        tab.page.get_by_role("button", name="Download the hand-in").click()
    assert download.value.suggested_filename == "student-ñ-7-hand-in.html"
    download.value.save_as(tmp_path / "mine.html")
    (tmp_path / "notes.txt").write_text("Not a hand-in.")
    tab.click("For the teacher: mark a class")
    tab.upload(tmp_path / "notes.txt", tmp_path / "mine.html")
    tab.see("1 hand-in, and 1 file left out")
    assert "Summaries cost too." in tab.download("Download as CSV")
    with tab.page.expect_popup() as opened:
        tab.press("See it on screen", "link")
    expect(opened.value.locator(".gap code")).to_contain_text("trim_messages")
