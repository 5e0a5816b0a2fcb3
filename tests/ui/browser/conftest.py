import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support.servers import App, ReusableApp, chromium_path, launch_chromium
from tests.support.tab import Tab

expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    if not chromium_path():
        pytest.skip("needs Chromium or Chrome on the PATH")
    with sync_playwright() as playwright:
        yield launch_chromium(playwright)


@pytest.fixture(scope="session")
def reusable_app():
    with ReusableApp("") as app:
        yield app


@pytest.fixture
def start(reusable_app, tmp_path):
    """The shared server, with a new database. A test gets a process of its own for flags or for a second app."""
    apps = []

    def start_app(*arguments, database=tmp_path / "threads.sqlite", calls="", **environment):
        if reusable_app in apps or any(str(each).startswith("--") for each in arguments):
            apps.append(App(database, *arguments, **environment))
        else:
            apps.append(reusable_app.reset(database, *arguments, calls=calls, **environment))
        return apps[-1]

    yield start_app
    logs = [app.log for app in apps]
    for app in apps:
        if app is not reusable_app:
            app.stop()
    assert not [log for log in logs if "Traceback" in log]


@pytest.fixture
def visit(browser):
    """Opens an address in a browser profile of its own. No page may ask anything of another server."""
    tabs = []

    def open_tab(url):
        tabs.append(Tab(browser, url))
        return tabs[-1]

    yield open_tab
    for tab in tabs:
        tab.page.context.close()
    assert [problem for tab in tabs for problem in tab.problems] == []
