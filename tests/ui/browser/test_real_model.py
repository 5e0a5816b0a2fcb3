"""The screens with a model that rewords and writes Markdown, preset by the host."""

import re

import pytest
from playwright.sync_api import expect

from tests.support.builders import cli
from tests.support.rewording import rewording


@pytest.fixture
def app(start, server):
    server.writer = rewording
    return start(
        INSPECTOR_MODEL="campus", INSPECTOR_BASE_URL=server.url, INSPECTOR_SHARED="1", INSPECTOR_HOST_KEY_CALLS="50"
    )


def test_a_reworded_fact_is_to_check_until_one_press_asks_the_judge(app, visit, server):
    tab = visit(app.url)
    tab.see("These replies are the stand-in's")
    assert server.bodies == []
    tab.press("Run it again with campus")
    expect(tab.headline).to_contain_text("To check")
    expect(tab.page.locator(".viewer > .check")).to_contain_text("one guest has a sesame allergy")
    assert "**" not in tab.page.locator(".viewer").inner_text()
    made = len(server.bodies)
    tab.press("Ask campus to judge")
    expect(tab.headline).to_contain_text("judged by campus")
    tab.page.reload()
    expect(tab.headline).to_contain_text("judged by campus")
    tab.see("Model: campus")
    assert len(server.bodies) == made + 1


def test_the_step_before_a_summary_leads_to_it(app, visit):
    tab = visit(app.url)
    tab.step(1)
    tab.press("Step 2 has one")
    expect(tab.panel("Summary field")).to_contain_text("Written at step 2")


def test_lifelines_show_plain_text_and_a_pinned_phrase_outlasts_them(app, visit):
    tab = visit(app.url)
    tab.press("Run it again with campus")
    expect(tab.headline).to_contain_text("To check")
    tab.fill("Pin a phrase", "blue napkins", "Enter")
    tab.settle()
    tab.press("Lifelines", "tab")
    expect(tab.page.locator(".lifelines .names")).to_contain_text("#12")
    assert not re.search(r"\*\*|##", tab.page.locator(".lifelines .names").inner_text())
    tab.press("Fact tracer", "tab")
    expect(tab.page.get_by_label("Pin a phrase")).to_have_value("blue napkins")


def test_a_visitor_never_sees_the_address(app, visit, server):
    server.script = [(500, {"error": {"message": f"{server.url} is down"}})]
    tab = visit(app.url)
    tab.ask("Hello?")
    tab.see("The model's server answered with an error")
    assert f"127.0.0.1:{server.server_port}" not in tab.page.content()


def test_the_learner_settles_step_7(app, visit):
    tab = visit(f"{app.url}/lesson?step=07-not-sent")
    tab.click("Node adds the summary")
    tab.press("Run and check my guess")
    tab.see("Read the summary below to settle it")
    tab.click("kept")
    tab.see("is right")
    tab.see("“allergic to sesame”: lost (summary not sent)")


@pytest.mark.parametrize(("step", "guess"), [("2", 7), ("7", "None of them"), ("10", "Full")])
def test_a_guess_is_still_there_after_a_stopped_run(app, visit, server, step, guess):
    tab = visit(f"{app.url}/lesson")
    tab.press(re.compile(f"^{step}$"), "radio")
    tab.see(re.compile(rf"^{step}\. "))
    if isinstance(guess, int):
        tab.fill("Your guess", guess)
    else:
        tab.page.get_by_test_id("stForm").get_by_text(guess, exact=True).click()
    server.script = ["hang"]
    tab.press("Run and check my guess")
    tab.press("Stop")
    server.script = []
    tab.press("Run and check my guess")
    tab.see(re.compile(f"(Your guess,|You guessed) “?{guess}", re.IGNORECASE))


def test_a_reload_keeps_the_model_and_asks_for_its_key(start, visit, server):
    tab = visit(start().url)
    tab.use_server(server.url, "typed-key-123")
    tab.page.reload()
    tab.see("Model: test-model")
    tab.see("Enter it again under Model")


def test_a_shared_model_needs_a_daily_limit(server):
    refused = cli("serve", "--host", "0.0.0.0", "--model", "campus", "--base-url", server.url, code=2)
    assert "INSPECTOR_HOST_KEY_CALLS" in refused.stderr
