"""Headless Chromium, driven through the WebDriver protocol."""

import json
import os
import re
import shutil
import subprocess
import time
from contextlib import closing, contextmanager
from http.client import HTTPConnection

import pytest

FLAGS = """--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking
--disable-component-update --disable-sync"""

KEYS = {"Enter": "\ue007", "Escape": "\ue00c", "Up": "\ue013", "Right": "\ue014", "Down": "\ue015"}
STROKE, CLIPBOARD = ("keyDown", "keyUp"), ["clipboardReadWrite", "clipboardSanitizedWrite"]


def until(condition):
    for _ in range(1_200):
        if condition():
            return
        time.sleep(0.05)
    pytest.fail("the browser never got there")


class Browser:
    def __init__(self, port):
        self.port, self.session = port, ""
        as_root = hasattr(os, "geteuid") and os.geteuid() == 0
        flags = FLAGS.split() + ["--no-sandbox"] * as_root
        wanted = {
            "goog:chromeOptions": {"binary": shutil.which("chromium"), "args": flags},
            "goog:loggingPrefs": {"browser": "ALL", "performance": "ALL"},
        }
        self.session = "/" + self.call("", capabilities={"alwaysMatch": wanted})["sessionId"]

    def call(self, path, method="POST", **body):
        with closing(HTTPConnection("127.0.0.1", self.port, timeout=120)) as connection:
            connection.request(method, f"/session{self.session}{path}", json.dumps(body))
            response = connection.getresponse()
            value = json.load(response)["value"]
        assert response.status == 200, value
        return value

    def devtools(self, command, **params):
        return self.call("/goog/cdp/execute", cmd=command, params=params)

    def open(self, path, width=1200, height=900):
        size = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
        self.devtools("Emulation.setDeviceMetricsOverride", **size)
        self.call("/url", url="about:blank")
        self.errors(), self.requests()
        self.call("/url", url=path.resolve().as_uri())
        self.run("new Promise(done => requestAnimationFrame(() => setTimeout(done)))")

    def run(self, expression):
        return self.call("/execute/sync", script=f"return {expression}", args=[])

    def texts(self, selector):
        found = f"[...document.querySelectorAll({selector!r})]"
        return self.run(f"{found}.filter(e => !e.hidden).map(e => e.textContent.trim())")

    def click(self, selector):
        (element,) = self.call("/element", using="css selector", value=selector).values()
        self.call(f"/element/{element}/click")

    def search(self, text):
        self.run("document.getElementById('search').select()")
        self.devtools("Input.insertText", text=text)

    def press(self, *keys):
        strokes = [{"type": kind, "value": KEYS.get(k, k)} for k in keys for kind in STROKE]
        self.call("/actions", actions=[{"type": "key", "id": "keyboard", "actions": strokes}])

    def box(self, selector):
        return self.run(f"document.querySelector({selector!r}).getBoundingClientRect()")

    def focused(self, selector):
        return self.run(f"document.activeElement === document.querySelector({selector!r})")

    def copied_by(self, selector):
        """Click a button, and return what a paste then gives."""
        self.devtools("Browser.grantPermissions", permissions=CLIPBOARD)
        self.click(selector)
        status = f"{selector} ~ [role=status]"
        until(lambda: self.texts(status)[0])
        assert self.texts(status)[0] == "Copied."
        return self.run("navigator.clipboard.readText()")

    def saved_by(self, selector, path):
        """Click a button that saves `path`, and return the file's content."""
        path.parent.mkdir(exist_ok=True)
        folder = str(path.parent.resolve())
        self.devtools("Browser.setDownloadBehavior", behavior="allow", downloadPath=folder)
        self.click(selector)
        until(lambda: [*path.parent.iterdir()] == [path])
        content = path.read_bytes()
        path.unlink()
        return content

    def hover(self, x, y):
        self.devtools("Input.dispatchMouseEvent", type="mouseMoved", x=x, y=y)

    def drag(self, start, end):
        moves = [{"type": "pointerMove", "x": round(x), "y": round(y)} for x, y in (start, end)]
        down, up = ({"type": kind, "button": 0} for kind in ("pointerDown", "pointerUp"))
        steps = [moves[0], down, moves[1], up]
        self.call("/actions", actions=[{"type": "pointer", "id": "mouse", "actions": steps}])

    def errors(self):
        return self.call("/se/log", type="browser")

    def requests(self):
        log = self.call("/se/log", type="performance")
        events = [json.loads(entry["message"])["message"] for entry in log]
        sent = [event for event in events if event["method"] == "Network.requestWillBeSent"]
        return [event["params"]["request"]["url"] for event in sent]

    def overflow(self):
        return self.run(
            "document.documentElement.scrollWidth - document.documentElement.clientWidth"
        )


@contextmanager
def chromium():
    with subprocess.Popen(
        ["chromedriver", "--port=0"], stdout=subprocess.PIPE, text=True
    ) as driver:
        try:
            started = (re.search(r"successfully on port (\d+)", line) for line in driver.stdout)
            browser = Browser(int(next(filter(None, started))[1]))
            try:
                yield browser
            finally:
                browser.call("", "DELETE")
        finally:
            driver.terminate()


@pytest.fixture(scope="session")
def browser():
    if not (shutil.which("chromium") and shutil.which("chromedriver")):
        pytest.skip("needs chromium and chromedriver on PATH")
    with chromium() as started:
        yield started
