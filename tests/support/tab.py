"""A browser tab on the app, driven by the words that a user sees."""

import time
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

from playwright.sync_api import expect
from streamlit.proto.BackMsg_pb2 import BackMsg
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg

IDLE = '[data-testid=stApp][data-test-script-state="notRunning"]'
DRAWN = "() => new Promise((done) => requestAnimationFrame(() => requestIdleCallback(done, { timeout: 500 })))"


class Tab:
    def __init__(self, browser, url, **options):
        self.page = browser.new_context(**{"viewport": {"width": 1366, "height": 768}, **options}).new_page()
        self.problems = []
        self._own = set()
        self.page.on("pageerror", lambda error: self.problems.append(f"script error: {error}"))
        self.page.on("request", self._check)
        self._is_running = False
        self.page.on("websocket", self._watch)
        self.go(url)

    def _check(self, request):
        if request.url.startswith("http") and urlsplit(request.url).netloc not in self._own:
            self.problems.append(f"outside request: {request.url}")

    def go(self, url):
        self._own.add(urlsplit(url).netloc)
        self.page.goto(url)

    @property
    def link(self):
        return dict(parse_qsl(urlsplit(self.page.url).query))

    @property
    def headline(self):
        return self.page.locator(".headline").first

    def _watch(self, socket):
        def sent(data):
            self._is_running |= BackMsg.FromString(data).HasField("rerun_script")

        def received(data):
            message = ForwardMsg.FromString(data)
            if message.HasField("script_finished"):
                self._is_running = message.script_finished == ForwardMsg.FINISHED_EARLY_FOR_RERUN

        socket.on("framesent", sent)
        socket.on("framereceived", received)
        socket.on("close", lambda _: setattr(self, "_is_running", False))

    def settle(self):
        """Until each run that the page asked for has ended and is drawn: a widget that is redrawn loses a click."""
        deadline = time.monotonic() + 60
        while time.monotonic() < deadline:
            self.page.wait_for_selector(IDLE)
            was_running = self._is_running
            self.page.evaluate(DRAWN)
            if not (was_running or self._is_running):
                return
        raise TimeoutError("The script never came to rest.")

    def panel(self, title):
        sides = {"Stored in state": ".message.left", "Sent to the model": ".message.right"}
        return self.page.locator(f".pairs {sides[title]}" if title in sides else f'section.panel[aria-label="{title}"]')

    def holds(self, title, text, count=1):
        expect(self.panel(title).filter(has_text=text)).to_have_count(count)

    def open_message(self, number):
        self.settle()
        self.page.locator(f'.message:has(.number:text-is("#{number}"))').first.click()

    def see(self, text):
        expect(self.page.get_by_text(text).first).to_be_visible()

    def press(self, name, role="button"):
        self.settle()
        self.page.get_by_role(role, name=name).first.click()

    def click(self, text):
        self.settle()
        self.page.get_by_text(text, exact=True).first.click()

    def strategy(self, label):
        self.settle()
        if not self.page.get_by_text(label, exact=True).count():
            self.press("More")
        self.click(label)

    def step(self, label):
        self.settle()
        self.page.locator(f'.row:has(.number:text-is("{label}"))').click()
        expect(self.headline).to_contain_text(f"Step {label}:")

    def fill(self, label, text, key="Tab"):
        self.settle()
        field = self.page.locator(f'input[aria-label="{label}"], textarea[aria-label="{label}"]').first
        field.fill(str(text))
        field.press(key)

    def choose(self, label, option):
        self.settle()
        self.page.get_by_role("combobox", name=label).first.scroll_into_view_if_needed()  # a scroll closes its list
        self.press(label, "combobox")
        self.page.get_by_role("option", name=option).first.click()

    def ask(self, text):
        self.settle()
        box = self.page.get_by_test_id("stChatInputTextArea")
        box.fill(text)
        box.press("Enter")

    def upload(self, *files, number=0):
        self.settle()
        with self.page.expect_response(lambda response: response.request.method == "PUT"):
            self.page.locator("input[type=file]").nth(number).set_input_files(files)
        self.see(Path(files[0]).name[:6])
        expect(self.page.get_by_test_id("stFileChipIconSpinner")).to_have_count(0)
        self.settle()

    def download(self, name):
        with self.page.expect_download() as download:
            self.press(name)
        return Path(download.value.path()).read_text("utf-8-sig")

    def use_server(self, url, key=""):
        self.press("Model:")
        self.click("Other server")
        self.fill("Base URL", url)
        self.fill("Model name", "test-model")
        self.fill("Key", key)
        self.press("Use this model")
        self.see("Model: test-model")
