"""Makes the manual's images from the real app: python -m docs.screenshots"""

import tempfile
from pathlib import Path

from playwright.sync_api import sync_playwright

from tests.support.servers import App, launch_chromium
from tests.support.tab import Tab
from tests.support.vocabulary import use_vocabulary


def capture(tab, name, selector):
    tab.page.wait_for_selector(selector)
    tab.page.mouse.move(0, 0)
    tab.settle()
    tab.page.wait_for_timeout(800)
    tab.page.screenshot(path=Path(__file__).with_name("images") / f"{name}.png")


with tempfile.TemporaryDirectory() as scratch, sync_playwright() as playwright:
    use_vocabulary(scratch)
    with App(Path(scratch, "threads.sqlite")) as app:
        tab = Tab(launch_chromium(playwright), app.url)
        capture(tab, "inspect", ".reply")
        tab.go(f"{app.url}/compare")
        capture(tab, "compare", ".trace")
        tab.go(f"{app.url}/checkpoints")
        tab.press("Open a sample")
        capture(tab, "checkpoints", ".notice a, .notice button")
        tab.page.set_viewport_size({"width": 1280, "height": 720})
        tab.go(f"{app.url}/lesson?step=02-stored-or-sent")
        tab.click("Presenter")
        tab.fill("Your guess", 6)
        tab.press("Run and check my guess")
        capture(tab, "lesson", ".reply")
