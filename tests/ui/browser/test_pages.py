import shutil
from dataclasses import replace
from pathlib import Path

import pytest
from playwright.sync_api import expect

from inspector.core.errors import ModelError
from inspector.teaching.sample import write_sample
from inspector.threads.backend import Backend
from inspector.threads.workspace import Workspace
from tests.support.builders import played
from tests.support.servers import forwarding_proxy
from tests.support.shop import write_shop
from tests.support.support_agent import record_support_thread


def test_upload_compare_modify_and_export(start, visit, tmp_path):
    tab = visit(f"{start().url}/compare")
    expect(tab.panel("Trim")).to_contain_text("Trimmed, at step")
    rows = [
        "role;content",
        "User;My locker code is 4711.",
        "Bot;Noted.",
        "User;=SUM(A1) <i>is</i> a formula.",
        "Bot;Yes.",
    ]
    (tmp_path / "gym.csv").write_text("\r\n".join([*rows, "User;What is my locker code?"]), "utf-8-sig")
    tab.choose("Conversation", "Your own conversation")
    tab.upload(tmp_path / "gym.csv")
    tab.click("Load")
    tab.see("Replayed 2 turns")
    tab.press("Question and facts")
    tab.fill("A question of your own", "What is my locker code?", "Escape")
    expect(tab.panel("Full").locator(".answer")).to_contain_text("4711")
    tab.fill("A fact to follow", "code is 4711", "Enter")
    tab.choose("Strategy to modify", "Trim")
    tab.settle()
    tab.page.get_by_test_id("stForm").get_by_role("spinbutton").first.fill("30")
    tab.press("Add it to the comparison")
    expect(tab.panel("Trim, budget 30").locator(".trace")).to_contain_text("lost")
    expect(tab.panel("Trim").locator(".trace .fact .mark")).to_have_text("✓ sent")
    tab.see("Replayed 2 turns")
    tab.press("Prices")
    tab.fill("Price of a million input tokens", "0.075")
    tab.fill("Price of a million output tokens", "0.3", "Escape")
    tab.press("Export…")
    assert '"Trim, budget 30",trim,' in tab.download("Download the CSV")
    report = tab.download("Download the HTML report")
    assert "&lt;i&gt;is" in report
    assert "× 0.075" in report
    tab.page.reload()
    tab.see("Replayed 2 turns")
    tab.page.locator(".st-key-column3").get_by_role("link", name="Open in Inspect").click()
    expect(tab.headline).to_contain_text(" of 6")
    tab.settle()
    tab.page.go_back()
    expect(tab.panel("Trim, budget 30").locator(".trace")).to_contain_text("lost")
    tab.press("Question and facts")
    for number, facts in ((3, 2), ("", 1)):
        tab.fill("Follow a message, by its #", number, "Enter")
        expect(tab.panel("Trim").locator(".trace")).to_have_count(facts)
    tab.page.keyboard.press("Escape")
    tab.press("Settings")
    tab.press("Forget this conversation")
    tab.press("Erase it")
    tab.see("its results are erased")
    assert b"locker code" not in b"".join(file.read_bytes() for file in tmp_path.glob("threads.sqlite*"))


def test_strategies_are_tried_on_a_stored_thread(start, visit, tmp_path):
    played(Workspace(Backend(str(live := tmp_path / "live.sqlite"))), "parcel", "full")
    tab = visit(start(live).url)
    tab.press("Try strategies on this thread")
    tab.fill("A fact to follow", "KX-7741", "Enter")
    expect(tab.page.locator("tr", has_text="As recorded").filter(has_text="sent").first).to_be_visible()
    tab.see("Facts were checked at the last call only")
    tab.page.reload()
    tab.see("assert_sent(")
    assert "KX-7741" in tab.download("Download thread.jsonl")


def test_compare_says_how_many_calls_before_making_them(start, visit, server):
    tab = visit(f"{start().url}/compare")
    expect(tab.panel("Trim")).to_contain_text("lost")
    tab.use_server(server.url)
    tab.see("Run: 7 calls")
    assert server.bodies == []
    server.script = [500]
    tab.press("Run: 7 calls")
    expect(tab.panel("Full")).to_contain_text("an error (500)")
    tab.press("Run: 1 call")
    expect(tab.panel("Full")).to_contain_text("Reply number 8.")


def test_every_experiment_from_a_cold_deep_link(start, visit):
    tab = visit(f"{start().url}/agent_context?experiment=slicing")
    tab.see("OpenAI refuses this input")
    expect(tab.page.get_by_role("link", name="Experiments")).to_be_visible()
    tab.click("1. Does it remember?")
    expect(tab.page.get_by_text("The first result is in the input.")).to_have_count(3)
    tab.click("Restart between the two")
    expect(tab.page.get_by_text("The first result is in the input.")).to_have_count(2)
    tab.see("ZeroDivisionError")
    tab.click("2. Where does a value live?")
    tab.see("model_calls = 8")
    tab.fill("city (context)", "Quito")
    tab.ask("What is my city?")
    tab.see("city = 'Quito'")
    tab.click("3. Reducers")
    tab.see("1 RemoveMessage stored as an item")
    tab.click("4. LangChain's middleware")
    tab.see("never read by the summarizer")
    tab.see("[cleared]")
    tab.click("1. Does it remember?")  # the restart is still on
    expect(tab.page.get_by_text("The first result is in the input.")).to_have_count(2)
    expect(tab.page.get_by_label("Restart between the two", exact=True)).to_be_checked()


def test_the_sample_an_upload_and_following_a_running_app(start, visit, tmp_path):
    conversation = played(Workspace(Backend(str(live := tmp_path / "live.sqlite"))))
    tab = visit(start(live).url)
    expect(tab.headline).to_contain_text("Step 5:")
    tab.click("Follow")
    tab.settle()
    conversation.ask("When is the dinner?")
    expect(tab.headline).to_contain_text("Step 8:")
    tab.press("Close")
    tab.press("Open a sample")
    tab.see("2 errors, 2 warnings in this store")
    tab.page.locator("tr", has_text="looks like a credential").get_by_role("button").click()
    expect(tab.headline).to_contain_text("Step -1:")
    tab.press("Other fields and raw JSON")
    tab.see("********")
    assert "sk-sample" not in tab.page.content()
    tab.page.reload()
    tab.press("Search the store", "tab")
    tab.fill("Exact text to look for, in every thread", "sesame", "Enter")
    tab.see("The text is in the bytes")
    tab.press("Bytes", "tab")
    tab.see("(bookkeeping)")
    tab.press("Close")
    for suffix in ("", "-wal"):
        shutil.copy(f"{live}{suffix}", tmp_path / f"my-wallet.db{suffix}")
    tab.upload(tmp_path / "my-wallet.db")
    tab.press("Open the upload")
    tab.see("-wal file must come with it")
    tab.upload(tmp_path / "my-wallet.db-wal")
    tab.press("Open the upload")
    expect(tab.headline).to_contain_text("Step 8:")


@pytest.mark.parametrize("page", ["", "compare", "checkpoints"])
def test_a_damaged_workspace_is_a_message_on_every_page(start, visit, tmp_path, page):
    (tmp_path / "threads.sqlite").write_text("not a database " * 100)
    visit(f"{start().url}/{page}").see("is not a SQLite database")


def test_an_experiment_waits_for_a_click_before_it_calls_a_real_model(start, visit, server):
    tab = visit(f"{start().url}/agent_context?experiment=slicing")
    tab.see("OpenAI refuses this input")
    tab.use_server(server.url)
    tab.see("Run: about 2 calls")
    assert server.bodies == []
    tab.press("Run: about 2 calls")
    tab.see("Reply number 2.")


def test_follow_counts_other_threads_and_stays_on_the_chosen_step(start, visit, tmp_path, server, remote):
    workspace = Workspace(Backend(str(live := tmp_path / "live.sqlite")))
    other, mine = played(workspace), played(workspace)
    tab = visit(f"{start(live).url}/checkpoints?thread={mine.thread.id}")
    tab.click("Follow")
    tab.step(1)
    played(workspace)
    tab.see("3 threads")
    server.script = [500]
    with pytest.raises(ModelError):
        replace(other, model=remote).ask("Hello?")
    tab.open_message(1)
    tab.page.get_by_label("Find in the thread").fill("half typ")
    mine.ask("When is the dinner?")
    expect(tab.page.locator(".row")).to_have_count(10)
    expect(tab.page.locator(".opened")).to_be_visible()
    expect(tab.page.get_by_label("Find in the thread")).to_have_value("half typ")
    expect(tab.headline).to_contain_text("Step 1:")
    tab.press("All threads")
    tab.see("1 warning in this store")


def test_a_store_that_is_gone_or_a_bad_path_leaves_the_form(start, visit, tmp_path):
    store, calls = write_sample(tmp_path)
    played(Workspace(Backend(str(tmp_path / "other.sqlite"))))
    app = start(gone := shutil.copy(store, tmp_path / "gone.sqlite"))
    gone.unlink()
    tab = visit(app.url)
    tab.see("gone.sqlite does not exist")
    for path, cause in (("~nosuchuser/x.db", "unknown user"), ("x" * 300, "name too long")):
        tab.fill("Path of a SQLite file", path, "Enter")
        tab.see(cause)
    tab.fill("Path of a Recorder file, if you have one", calls)
    tab.fill("Path of a SQLite file", tmp_path / "other.sqlite", "Enter")
    tab.see("Those calls were recorded with another store")
    tab.settle()
    tab.page.locator("tr", has_text="healthy").get_by_role("button").first.click()
    tab.see("Calls at no step")
    expect(tab.page.locator(".row")).to_have_count(2)
    calls.unlink()
    tab.page.reload()
    tab.press("Close")
    tab.see("Open a LangGraph checkpoint store")


def test_a_request_through_a_tunnel_is_refused_in_local_mode(start, visit):
    app = start()
    with forwarding_proxy(app.port, add=b"X-Forwarded-Host: demo.tunnel.test") as url:
        visit(url).see("INSPECTOR_SHARED=1")


def test_an_experiment_can_run_again_after_a_server_error(start, visit, server):
    tab = visit(f"{start().url}/agent_context?experiment=slicing")
    tab.use_server(server.url)
    server.script = [500, 500]
    tab.press("Run: about 2 calls")
    tab.see("an error (500)")
    tab.press("Run: about 2 calls")
    tab.see("Reply number")


def test_the_values_experiment_keeps_its_inputs_and_state_when_it_is_left(start, visit):
    tab = visit(f"{start().url}/agent_context?experiment=values")
    tab.fill("nickname (state)", "Pip")
    tab.ask("Hello.")
    tab.see("nickname = 'Pip'")
    tab.click("3. Reducers")
    tab.see("RemoveMessage stored as an item")
    tab.click("2. Where does a value live?")
    expect(tab.page.get_by_label("nickname (state)")).to_have_value("Pip")
    tab.ask("What is my nickname?")
    expect(tab.page.get_by_text("Last reply")).to_contain_text("Pip")


def test_every_option_is_tried_on_a_whole_store(start, visit, outside):
    record_support_thread(outside)
    record_support_thread(outside, thread_id="2")
    tab = visit(start(outside.store, calls=outside.calls).url)
    tab.press("Try this fix on the thread", "link")
    expect(tab.page.locator("tr", has_text="Middleware, trigger").first).to_be_visible()
    tab.settle()
    tab.press("Your checkpoints", "link")
    tab.press("Try strategies on all threads")
    tab.see("Replayed 2 threads")
    expect(tab.page.get_by_role("combobox", name="Conversation")).to_have_value(
        f"All threads of {Path(outside.store).name}"
    )
    tab.settle()
    tab.click("Every option, as a table")
    tab.page.locator(".st-key-replayed_results tr", has_text="Window, keep 6").get_by_role(
        "button", name="2 of 2"
    ).click()
    expect(tab.headline).to_contain_text("It did not get “ORD-48187” from #1")


def test_a_store_s_table_finds_a_customer_the_bill_and_the_forgetful_threads(start, visit, outside):
    write_shop(outside, 24, forgetful={5, 10})
    tab = visit(start(outside.store, calls=outside.calls).url)
    rows = tab.page.locator(".st-key-threads tbody tr")
    tab.see("2 warnings in this store")
    tab.choose("Group the tokens by", "metadata.release")
    tab.see("from search_orders")
    tab.fill("Search", "person7@example.com", "Enter")
    expect(rows).to_have_count(1)
    tab.press("ORD-48007")
    expect(tab.headline).to_contain_text("all 7 stored messages")
    tab.settle()
    tab.page.go_back()
    expect(rows).to_have_count(1)
    tab.fill("Search", "", "Enter")
    tab.choose("Filter", "user-had-to-repeat")
    expect(rows).to_have_count(2)
    assert "abcdefgh" not in tab.page.content()
