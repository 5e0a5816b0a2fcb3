from playwright.sync_api import expect

from tests.support.proxy import cookie_stripping_proxy
from tests.support.tab import IDLE


def test_two_visitors_cannot_see_or_change_each_others_threads(start, visit, location):
    app = start(database=location, INSPECTOR_SHARED="1", OPENAI_API_KEY="sk-host-key-never-shown")
    teacher, student = visit(app.url), visit(f"http://foreign.test:{app.port}")
    teacher.ask("Teacher's private words")
    student.ask("Student's private words")
    teacher.page.reload()
    teacher.see("Teacher's private words")
    token = teacher.page.context.cookies()[0]["value"]
    assert token not in teacher.page.url

    student.see("Student's private words")
    student.open_message(1)
    student.press("Is message 1 really gone?")
    student.see("is still in 1 thread.")
    student.click("Erase these whole threads for good. This cannot be undone.")
    student.press("Erase")
    student.see("Erased 1 thread.")
    expect(student.page.get_by_text("The text is")).to_have_count(0)
    own = f"http://foreign.test:{app.port}"
    for stolen in (f"thread={teacher.link['thread']}", f"view={teacher.link['thread']}", "view="):
        student.go(f"{own}/?{stolen}")
        student.see("leads to no thread")

    teacher.press("Threads")
    teacher.press("Copy link")
    link = teacher.page.get_by_test_id("stCode").inner_text().strip()
    assert token not in link
    student.go(link.replace(app.url, own))
    student.see("Teacher's private words")
    for control in ("Remove…", "Threads", "Edit message", "really gone"):
        expect(student.page.get_by_role("button", name=control)).to_have_count(0)
    student.press("Copy to my workspace")
    student.ask("Only in the copy")
    expect(student.panel("Stored in state").filter(has_text="Only in the copy").first).to_be_visible()
    student.go(link.replace(app.url, own))
    student.see("Read-only view")
    teacher.press("Stop sharing")
    teacher.settle()
    student.page.locator(".row").first.click()
    student.see("leads to no thread")
    teacher.page.reload()
    expect(teacher.page.locator(".row")).to_have_count(10)

    teacher.go(f"{app.url}/checkpoints")
    teacher.press("Open a sample")
    teacher.see("The sample")
    student.go(f"{own}/checkpoints")
    student.see("Nothing at hand?")
    expect(student.page.get_by_role("textbox")).to_have_count(0)
    student.press("Inspect", "link")
    student.press("Model:")
    student.click("OpenAI")
    for absent in ("Other server", "Ollama", "the host's"):
        expect(student.page.get_by_text(absent)).to_have_count(0)
    student.press("Use this model")
    student.see("OpenAI needs a key")


def test_two_processes_on_one_postgres_serve_the_same_workspace(start, visit, postgres_url):
    first, second = (start(database=postgres_url, INSPECTOR_SHARED="1") for _ in range(2))
    tab = visit(first.url)
    tab.ask("Asked of the first")
    expect(tab.panel("Stored in state").filter(has_text="Asked of the first").first).to_be_visible()
    tab.go(second.url)
    tab.ask("Asked of the second")
    expect(tab.panel("Stored in state").filter(has_text="Asked of the second").first).to_be_visible()
    tab.go(first.url)
    expect(tab.panel("Sent to the model").filter(has_text="Asked of the second").first).to_be_visible()
    expect(tab.panel("Sent to the model").filter(has_text="Asked of the first").first).to_be_visible()


def test_the_hosts_key_is_offered_only_with_a_cap_and_never_shown(start, visit):
    tab = visit(start(INSPECTOR_SHARED="1", INSPECTOR_HOST_KEY_CALLS="5", OPENAI_API_KEY="sk-host-key-never-shown").url)
    tab.press("Model:")
    tab.click("OpenAI")
    tab.see("5 calls a day")
    tab.fill("Model name", "a-dearer-model")
    tab.press("Use this model")
    tab.see("Model: gpt-6-luna")
    assert "sk-host" not in tab.page.content()


def test_a_workspace_survives_a_reload_behind_a_proxy_that_strips_cookies(start, visit):
    app = start(INSPECTOR_SHARED="1")
    with cookie_stripping_proxy(app.port) as url:
        tab = visit(url)
        tab.ask("Kept without a cookie")
        tab.holds("Stored in state", "Kept without a cookie")
        tab.page.reload()
        tab.holds("Stored in state", "Kept without a cookie")
        assert tab.page.evaluate("localStorage.inspector_workspace") not in tab.page.url


def framed(tab, port, url):
    """Loads a page of another site, with `url` in a frame."""
    other_site = "localhost" if "foreign.test" in url else "foreign.test"
    tab.go(f"http://{other_site}:{port}/_stcore/health")
    tab.page.set_content(f'<iframe src="{url}" width="1300" height="740"></iframe>')
    return tab.page.frame_locator("iframe")


def test_a_workspace_survives_a_reload_in_a_cross_site_frame(start, visit):
    app = start(INSPECTOR_SHARED="1")
    with cookie_stripping_proxy(app.port) as stripped:
        for url in (app.url, stripped):
            tab = visit(url)
            frame = framed(tab, app.port, url)
            expect(frame.locator(".reply")).to_be_visible()
            frame.locator(IDLE).wait_for()
            frame.get_by_test_id("stChatInputTextArea").fill("Kept in a frame")
            frame.get_by_test_id("stChatInputTextArea").press("Enter")
            asked = frame.locator(".pairs .message.left").filter(has_text="Kept in a frame")
            expect(asked).to_be_visible()
            expect(frame.get_by_text("a reload will lose your work")).to_have_count(0)
            framed(tab, app.port, url)
            expect(asked).to_be_visible()


def test_a_frame_that_may_store_nothing_says_that_a_reload_loses_the_work(start, visit):
    app = start(INSPECTOR_SHARED="1")
    plain_http = f"http://foreign.test:{app.port}"  # a partitioned cookie needs HTTPS or loopback
    frame = framed(visit(plain_http), app.port, plain_http)
    expect(frame.get_by_text("a reload will lose your work")).to_be_visible()
    expect(frame.locator(".reply")).to_be_visible()
