"""Headless Chromium, through the few WebDriver calls that the tests need."""

import base64
import json
import os
import re
import shutil
import subprocess
from contextlib import closing, contextmanager
from http.client import HTTPConnection

_FLAGS = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--disable-dev-shm-usage",
    "--no-first-run",
    "--no-proxy-server",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    "--window-size=1200,900",
    *(["--no-sandbox"] if os.geteuid() == 0 else []),
]


class Browser:
    def __init__(self, port, program):
        self._port, self._session = port, "/session"
        options = {
            "goog:chromeOptions": {"binary": program, "args": _FLAGS},
            "goog:loggingPrefs": {"browser": "ALL"},
        }
        self._session += "/" + self._call("", capabilities={"alwaysMatch": options})["sessionId"]

    def _call(self, path, method="POST", **body):
        with closing(HTTPConnection("127.0.0.1", self._port, timeout=120)) as connection:
            connection.request(method, self._session + path, json.dumps(body))
            response = connection.getresponse()
            value = json.load(response)["value"]
        assert response.status == 200, value["message"]
        return value

    def _element(self, selector):
        (id,) = self._call("/element", using="css selector", value=selector).values()
        return f"/element/{id}"

    def open(self, url):
        self._call("/url", url=url)

    def click(self, selector):
        self._call(f"{self._element(selector)}/click")

    def type(self, selector, text):
        self._call(f"{self._element(selector)}/value", text=text)

    def value(self, expression, *arguments):
        return self._call("/execute/sync", script=f"return {expression}", args=arguments)

    def texts(self, selector):
        """Of the matches that a person can see."""
        found = "[...document.querySelectorAll(arguments[0])].filter(e => e.checkVisibility())"
        return self.value(f"{found}.map(e => e.textContent.trim())", selector)

    def complaints(self):
        """Script errors, and whatever the content policy refused, since the last time."""
        return [line["message"] for line in self._call("/se/log", type="browser")]

    def devtools(self, command, **params):
        return self._call("/goog/cdp/execute", cmd=command, params=params)

    def prefer(self, scheme):
        features = [{"name": "prefers-color-scheme", "value": scheme}]
        self.devtools("Emulation.setEmulatedMedia", features=features)

    def resize(self, width, height=900):
        size = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
        self.devtools("Emulation.setDeviceMetricsOverride", **size)

    def boxes(self, selector):
        """Where each match is, from the top left of the window."""
        found = "[...document.querySelectorAll(arguments[0])]"
        return self.value(f"{found}.map(e => e.getBoundingClientRect())", selector)

    def screenshot(self):
        return base64.b64decode(self._call("/screenshot", "GET"))

    def close(self):
        self._call("", "DELETE")


@contextmanager
def chromium():
    program, driver = shutil.which("chromium"), shutil.which("chromedriver")
    assert program and driver, "put chromium and chromedriver on PATH"
    with subprocess.Popen([driver, "--port=0"], stdout=subprocess.PIPE, text=True) as process:
        try:
            lines = (re.search(r"successfully on port (\d+)", line) for line in process.stdout)
            with closing(Browser(int(next(filter(None, lines))[1]), program)) as browser:
                yield browser
        finally:
            process.terminate()
