import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support.servers import App, chromium_path, launch_chromium
from tests.support.tab import Tab

expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    if not chromium_path():
        pytest.skip("needs Chromium or Chrome on the PATH")
    with sync_playwright() as playwright:
        yield launch_chromium(playwright)


@pytest.fixture
def start(tmp_path):
    apps = []

    def start_app(*arguments, database=tmp_path / "threads.sqlite", **environment):
        apps.append(App(database, *arguments, **environment))
        return apps[-1]

    yield start_app
    for app in apps:
        app.stop()
    assert not [app.log for app in apps if "Traceback" in app.log]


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
