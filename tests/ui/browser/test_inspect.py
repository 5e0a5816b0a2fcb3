import re

from playwright.sync_api import expect

from inspector.threads.backend import Backend
from inspector.threads.workspace import Workspace
from tests.support.builders import played, wait_for
from tests.support.servers import ROOT

PANELS = ("Checkpoints", "Stored in state", "Sent to the model", "Summary field", "RemoveMessage")


def test_ask_switch_step_remove_fork_and_restart(start, visit, tmp_path):
    app = start("--host", "127.0.0.1")  # a process of its own, to restart
    tab = visit(app.url)
    expect(tab.headline).to_contain_text("plus the summary")
    for title in PANELS:
        expect(tab.page.get_by_role("heading", name=title)).to_be_in_viewport(ratio=1)
    tab.go(app.url)
    reply = tab.page.locator(".reply")
    expect(reply).to_contain_text("sesame")
    assert len(Workspace(Backend(str(tmp_path / "threads.sqlite"))).threads()) == 1

    for expected in ("Nothing in the messages", "sesame"):
        tab.press("Send the summary to the model", "switch")
        expect(reply).to_contain_text(expected)
    tab.ask("When is the dinner?")
    expect(reply).to_contain_text("Saturday")
    tab.press("Ask: Which napkins")
    expect(tab.panel("Stored in state").filter(has_text="Which napkins").first).to_be_visible()
    expect(tab.page.get_by_test_id("stChatInput")).to_be_visible()

    summarized = tab.link["thread"]
    tab.click("Trim")
    expect(tab.panel("Stored in state").filter(has_text="not sent").first).to_be_visible()
    assert tab.link["thread"] != summarized
    tab.settle()
    tab.page.get_by_role("slider").press("ArrowRight")
    expect(tab.headline).to_contain_text("Preview:")
    tab.see("fit 61 tokens")

    tab.step(3)
    tab.see("No model call at this step")
    for key, step in (("ArrowLeft", 2), ("ArrowLeft", 1)):
        tab.page.keyboard.press(key)
        expect(tab.headline).to_contain_text(f"Step {step}:")
    tab.press("Lifelines", "tab")
    tab.settle()
    tab.page.locator(".lane").nth(5).click()
    expect(tab.headline).to_contain_text("Step 4:")
    tab.press("Graph", "tab")
    expect(tab.page.locator(".stGraphVizChart .ran text")).to_have_text("answer")

    tab.press("Remove…")
    tab.press("Remove 14 messages with update_state")
    expect(tab.panel("RemoveMessage")).to_contain_text("Latest step 11 · 2 messages")
    expect(tab.panel("RemoveMessage")).to_contain_text("Still in steps 7–10, and #1 in steps 0–10")

    tab.step(0)
    tab.open_message(9)
    tab.press("Edit message 9")
    tab.fill("Message", "Which candles do I like?")
    tab.press("Save with update_state")
    expect(tab.headline).to_contain_text("Step 1b: update_state edited 1 message")
    tab.press("Resume")
    expect(reply).to_contain_text("tall candles")
    tab.press("Threads")
    tab.fill("Name", "My fork", "Enter")
    tab.settle()

    here = tab.page.url
    app.stop()
    app.start()
    tab.go(here)
    expect(reply).to_contain_text("tall candles")
    expect(tab.page.locator(".row")).to_have_count(15)
    tab.press("Threads")
    expect(tab.page.get_by_role("textbox", name="Name")).to_have_value("My fork")
    assert "tall candles" in tab.download("Download as a scenario")
    tab.choose("Open a thread", summarized[:6])
    expect(tab.panel("Summary field")).to_contain_text("sesame")


def test_text_stays_text_and_can_be_erased(start, visit, server, tmp_path):
    text = f"<b>bold</b><img src='{server.url}/a'> ![x]({server.url}/b) costs $5 and $6 שלום `code`"
    tab = visit(start().url)
    tab.choose("Conversation", "Your own conversation")
    tab.fill("or paste it", f"User: {text}\nAssistant: Fine.\nUser: {text}")
    tab.click("Load")
    expect(tab.panel("Stored in state").locator(".line").first).to_have_text(text)
    tab.step(-1)
    tab.click("Delete")
    tab.press("Remove…")
    tab.click("All")
    tab.press("Remove 4 messages")
    tab.step(1)
    tab.press("Other fields and raw JSON")
    tab.press("As stored", "tab")
    tab.see("channel_values")
    tab.page.keyboard.press("Escape")
    tab.open_message(1)
    tab.press("Is message 1 really gone?")
    tab.see("is still in 2 threads")
    tab.see("(sibling)")
    tab.click("Erase these whole threads for good. This cannot be undone.")
    tab.press("Erase")
    tab.see(re.compile("Erased 2 threads. “.*” is not in the bytes"))
    assert "שלום".encode() not in b"".join(file.read_bytes() for file in tmp_path.iterdir())


def test_a_real_model_streams_survives_a_reload_fails_clearly_and_is_asked_before_a_replay(
    start, visit, server, tmp_path
):
    app = start()
    tab = visit(app.url)
    tab.click("Full")
    expect(tab.headline).to_contain_text("all 11 stored")
    tab.use_server(server.url, "typed-key-42")
    server.script = [401, "slow"]
    tab.ask("Mine.")
    tab.see("refused the key")
    tab.press("Retry")
    expect(tab.page.locator(".live")).to_contain_text(re.compile("Mine.*Reply"))
    tab.page.locator(".row").first.click()
    expect(tab.headline).to_contain_text("Step -1:")
    tab.page.reload()
    expect(tab.page.locator(".live")).to_contain_text("Reply")
    server.release.set()
    expect(tab.page.locator(".reply")).to_contain_text("Reply number 2.")
    expect(tab.page.locator(".reply")).to_contain_text("100 in, 5 out")
    tab.holds("Stored in state", "Mine.")

    tab.use_server(server.url)
    tab.strategy("Window")
    tab.see("This makes 3 model calls")
    assert len(server.bodies) == 2
    tab.press("Make the calls")
    expect(tab.page.locator(".reply")).to_contain_text("Reply number 5.")
    assert b"typed-key-42" not in b"".join(file.read_bytes() for file in tmp_path.iterdir()) + app.log.encode()


def test_stale_links_huge_messages_split_pairs_and_foreign_hosts(start, visit):
    app = start()
    tab = visit(f"{app.url}/?thread=nope")
    tab.see("leads to no thread")
    tab.press("Go to my threads")
    expect(tab.headline).to_be_visible()
    tab.go(f"{app.url}/?thread={tab.link['thread']}&checkpoint=nope")
    tab.see("not in this thread")
    tab.ask("word " * 20_001)
    tab.see("the limit is 100,000")
    expect(tab.page.get_by_test_id("stChatInputTextArea")).to_have_value(re.compile("^word word"))
    tab.click("Full")
    tab.choose("Conversation", "Picnic")
    expect(tab.panel("Stored in state").filter(has_text="sandwiches").first).to_be_visible()
    tab.press("Remove…")
    tab.fill("N", 4, "Enter")
    tab.see("splits a tool call from its result")
    foreign = visit(f"http://foreign.test:{app.port}/checkpoints")
    foreign.see("answers only at localhost")
    expect(foreign.page.get_by_role("textbox")).to_have_count(0)


def test_your_own_graph_and_strategy(start, visit):
    examples = ROOT / "docs" / "examples"
    tab = visit(
        start("--graph", f"{examples}/my_graph.py:builder", "--strategy", f"{examples}/my_strategy.py:user_only").url
    )
    for text, got in (("One", "the 1 stored"), ("Two", "all 3 stored"), ("Three", "3 of 5")):
        tab.ask(text)
        expect(tab.headline).to_contain_text(got)
    tab.press("Remove…")
    tab.press("Remove 4 messages")
    expect(tab.headline).to_contain_text("update_state removed 4")
    tab.choose("Conversation", "Dinner party")
    tab.strategy("user_only")
    expect(tab.headline).to_contain_text("6 of 11")
    tab.press("Show the code", "tab")
    tab.see("runpy.run_path")


CLICK_ROW = """(label) => {
    [...document.querySelectorAll(".row")].find((row) => row.querySelector(".number").textContent === label).click()
    return document.querySelector(".headline").textContent
}"""


def test_an_action_right_after_a_click_is_taken_on_the_step_that_is_shown(start, visit):
    tab = visit(start().url)
    expect(tab.headline).to_contain_text("plus the summary")
    tab.settle()
    press = "(query) => document.querySelector(query).click()"
    tab.page.evaluate(f"""() => {{ ({CLICK_ROW})("0"); ({press})(".message"); ({press})("[aria-label^='Edit m']") }}""")
    tab.fill("Message", "Changed.")
    tab.press("Save with update_state")
    expect(tab.headline).to_contain_text("Step 1b: update_state edited 1 message")


def test_stop_reword_back_and_escape(start, visit, server):
    tab = visit(start().url)
    box = tab.page.get_by_test_id("stChatInputTextArea")
    tab.click("Full")
    expect(tab.headline).to_contain_text("Step 4:")
    tab.ask("When is the dinner?")
    expect(tab.headline).to_contain_text("Step 7:")
    tab.settle()
    tab.page.go_back()
    expect(tab.headline).to_contain_text("plus the summary")
    tab.page.go_forward()
    expect(tab.headline).to_contain_text("Step 7:")

    tab.press("Settings")
    tab.fill("System prompt", "Be brief.", "Escape")
    tab.holds("Sent to the model", "Be brief.")

    tab.use_server(server.url, "typed-key-42")
    tab.press("Model:")
    tab.fill("Time-out, seconds", 50)
    tab.press("Use this model")
    server.script = ["keep alive", 500, "slow"]
    tab.ask("Mine.")
    wait_for(lambda: server.bodies)
    tab.page.get_by_role("button", name="Stop").click()
    expect(tab.headline).to_contain_text("was stopped")
    box.fill("Half typed")
    tab.press("Reword the question")
    expect(box).to_have_value("Mine.\nHalf typed")
    tab.ask("Mine, again.")
    tab.see("an error (500)")
    tab.press("Drop it")
    tab.holds("Stored in state", "Mine", 0)
    tab.ask("Slowly.")
    expect(tab.page.locator(".live")).to_contain_text("Reply")
    server.release.set()
    expect(tab.page.locator(".reply")).to_contain_text("Reply number 3.")
    expect(box).to_be_focused()
    assert set(server.keys) == {"Bearer typed-key-42"}

    server.script = [429]
    tab.ask("After a reload.")
    tab.see("rate limit")
    tab.page.reload()
    tab.see("Retry")


def test_a_dialog_follows_the_theme(start, visit):
    tab = visit(start().url)
    tab.press("Remove…")
    text = tab.page.get_by_role("dialog").locator(".notice .text").first
    for theme, ink in (("dark", "rgb(232, 236, 241)"), ("light", "rgb(28, 36, 48)")):
        tab.page.emulate_media(color_scheme=theme)
        expect(text).to_have_css("color", ink)


def test_a_draft_outlasts_a_mid_turn_step_and_is_sent_from_the_step_just_clicked(start, visit):
    tab = visit(start().url)
    box = tab.page.get_by_test_id("stChatInputTextArea")
    tab.settle()
    box.fill("When is the dinner?")
    tab.step(1)
    tab.step(5)
    expect(box).to_be_visible()
    expect(box).to_have_value("When is the dinner?")
    tab.settle()
    send = "document.querySelector('[data-testid=stChatInputSubmitButton]').click()"
    tab.page.evaluate(f"""() => {{ ({CLICK_ROW})("2"); {send} }}""")
    expect(tab.headline).to_contain_text("Step 5b:")


def test_a_tab_that_is_behind_says_so(start, visit):
    first = visit(start().url)
    expect(first.headline).to_contain_text("Step 5:")
    first.settle()
    second = visit(first.page.url)
    expect(second.headline).to_contain_text("Step 5:")
    first.ask("When is the dinner?")
    expect(first.headline).to_contain_text("Step 8:")
    expect(first.page.get_by_text("Another tab")).to_have_count(0)
    second.ask("And the oven?")
    expect(second.headline).to_contain_text("Step 8b:")
    second.see("Another tab had added to this thread")


def test_the_keyboard_reaches_a_popover_a_further_page_and_the_chat(start, visit, tmp_path):
    conversation = played(Workspace(Backend(str(tmp_path / "threads.sqlite"))), "dinner", "full")
    for number in range(24):
        conversation.ask(f"Question {number}?")
    tab = visit(start().url)
    focused, keys = tab.page.locator(":focus"), tab.page.keyboard
    tab.press("Threads")
    tab.see("Open a thread")
    tab.settle()
    for _ in range(2):
        keys.press("Tab")
        expect(focused).to_have_attribute("aria-label", re.compile("Open a thread"))
        keys.press("Shift+Tab")
        expect(focused).to_contain_text("Threads")
    keys.press("Escape")

    tab.settle()
    tab.page.locator(".timeline .fold").press("Enter")
    expect(focused.locator(".number")).to_have_text("15")
    keys.press("ArrowUp")  # past step 14, which changes nothing
    expect(tab.headline).to_contain_text("Step 13:")
    tab.page.get_by_label("Go to step").fill("34")
    keys.press("Enter")
    expect(tab.headline).to_contain_text("Step 34:")
    tab.page.locator(".pairs .message").first.focus()
    for key in ("ArrowDown", "ArrowDown", "Enter"):
        keys.press(key)
    expect(tab.page.locator(".opened")).to_contain_text("Exact text")


def test_erasing_searches_every_version_of_an_edited_message(start, visit, tmp_path):
    tab = visit(start().url)
    tab.click("Full")
    tab.press("Threads")
    tab.press("New empty thread")
    tab.ask("My card PIN is WKV7731.")
    expect(tab.page.get_by_role("combobox", name="Conversation")).to_have_value("My card PIN is WKV7731.")
    for strategy in ("Window", "Full"):
        expect(tab.headline).to_contain_text("Step 1:")
        tab.strategy(strategy)
        tab.see(f"Stores everything{' and' if strategy == 'Full' else ', sends the last'}")
    tab.press("Remove…")
    tab.press("Remove 1 message")
    tab.step(1)
    tab.open_message(1)
    tab.press("Edit message 1")
    tab.fill("Message", "My card PIN is hidden.")
    tab.press("Save with update_state")
    tab.step(2)
    tab.open_message(1)
    tab.press("Is message 1 really gone?")
    tab.see("Searched for “My card PIN is WKV7731.”, “My card PIN is hidden.”. The text is still in 2 threads")
    tab.click("Erase these whole threads for good. This cannot be undone.")
    tab.press("Erase")
    tab.see("“My card PIN is WKV7731.” is not in the bytes")
    assert b"WKV7731" not in b"".join(file.read_bytes() for file in tmp_path.iterdir())


def test_a_projects_context_store_and_interrupts(start, visit, server, tmp_path):
    projects = ROOT / "tests" / "support" / "projects"
    tab = visit(
        start("--graph", projects / "helper/langgraph.json:memory", "--context", f'{{"base_url": "{server.url}"}}').url
    )
    tab.press("Context")
    tab.see("openai/test-model")
    tab.fill("Runtime context, as JSON", '{"user_id": "ana"}', "Escape")
    server.script = [500]
    tab.ask("I like tea.")
    tab.press("Retry")
    expect(tab.page.locator(".reply")).to_contain_text("Reply number 2.")
    tab.press("Store", "tab")
    tab.see("notes / ana")

    tab = visit(start("--graph", projects / "pausing.py:two", database=tmp_path / "two.sqlite").url)
    tab.ask("Go")
    for form in ("Text", "JSON"):
        tab.press("Answer 2 interrupts")
        tab.see("Send and resume")
        tab.settle()
        dialog = tab.page.get_by_role("dialog")
        dialog.get_by_role("textbox").nth(0).fill("red")
        dialog.get_by_role("textbox").nth(1).fill('{"size": 3}')
        dialog.get_by_text(form, exact=True).nth(1).click()
        tab.press("Send and resume")
        if form == "Text":
            tab.see("string indices")
            tab.press("Answer again")
    tab.holds("Stored in state", "Size: 3")

    tab = visit(start("--graph", projects / "pausing.py:reviewed", database=tmp_path / "reviewed.sqlite").url)
    tab.ask("Add 1 and 2.")
    tab.press("Answer 1 interrupt")
    tab.click("Edit")
    tab.fill("Arguments, as JSON", '{"a": 5, "b": 6}')
    tab.press("Send and resume")
    tab.see("A tool returned")
    tab.open_message(3)
    expect(tab.page.locator(".opened").first).to_contain_text("11")


def test_a_message_uses_the_settings_that_another_tab_saved(start, visit):
    app = start()
    first = visit(app.url)
    first.see("Reply")
    second = visit(first.page.url)
    second.press("Settings")
    second.fill("System prompt", "Set in the other tab.")
    second.see("Would be sent")
    first.ask("Hello again")
    first.holds("Sent to the model", "Hello again")
    first.holds("Sent to the model", "Set in the other tab.")


def test_the_first_message_names_a_new_thread_in_the_toolbar(start, visit):
    tab = visit(start().url)
    tab.press("Threads")
    tab.press("New empty thread")
    tab.see("This thread is empty")
    tab.ask("Plan my trip")
    expect(tab.page.get_by_role("combobox", name="Conversation")).to_have_value("Plan my trip")


def test_a_budget_outlasts_a_visit_to_another_strategy_and_a_step_one_to_another_page(start, visit):
    tab = visit(start().url)
    for strategy, words in (("Window", "sends the last 4"), ("Trim", "fit 60 tokens")):
        tab.strategy(strategy)
        tab.see(words)
    tab.settle()
    tab.page.get_by_role("slider").press("ArrowRight")
    tab.see("fit 61 tokens")
    for strategy, words in (("Window", "sends the last 4"), ("Trim", "fit 61 tokens")):
        tab.strategy(strategy)
        tab.see(words)
    tab.step(1)
    tab.press("Lesson", "link")
    tab.see("Run and check my guess")
    tab.settle()
    tab.page.go_back()
    expect(tab.headline).to_contain_text("Step 1:")
