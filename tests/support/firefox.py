"""Drives the installed Firefox over WebDriver BiDi, with the few calls of a Playwright page that
the tests shared by both browsers use. Playwright itself needs a Firefox of its own build."""

import json
import re
import subprocess
import tempfile
import time
from contextlib import contextmanager
from itertools import count
from pathlib import Path

import websocket

from .browser import program_named

_KEYS = {"ArrowUp": "\ue013", "ArrowDown": "\ue015"}


@contextmanager
def firefox():
    program = program_named("firefox-esr", "firefox")
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as profile:
        log = Path(profile, "log")
        command = [program, "--headless", "--no-remote", "--profile", profile]
        with log.open("w") as output:
            process = subprocess.Popen(
                [*command, "--remote-debugging-port", "0"], stdout=output, stderr=output
            )
        try:
            deadline = time.monotonic() + 120
            while not (address := re.search(r"listening on (ws://\S+)\n", log.read_text())):
                assert process.poll() is None, log.read_text()
                assert time.monotonic() < deadline, log.read_text()
                time.sleep(0.2)
            yield FirefoxPage(f"{address[1]}/session")
        finally:
            process.terminate()
            process.wait()


class FirefoxPage:
    def __init__(self, address):
        self._socket = websocket.create_connection(address, timeout=120, suppress_origin=True)
        self._ids = count(1)
        #: Console messages and errors.
        self.heard = []
        self._send("session.new", capabilities={})
        self._context = self._send("browsingContext.create", type="tab")["context"]
        self._send("session.subscribe", events=["log.entryAdded"], contexts=[self._context])

    def _send(self, method, **params):
        own = next(self._ids)
        self._socket.send(json.dumps({"id": own, "method": method, "params": params}))
        while (message := json.loads(self._socket.recv())).get("id") != own:
            self.heard.append(message["params"]["text"])
        assert message["type"] == "success", message
        return message["result"]

    def _perform(self, kind, *actions):
        source = {"type": kind, "id": kind, "actions": actions}
        self._send("input.performActions", context=self._context, actions=[source])

    def goto(self, url):
        self._send("browsingContext.navigate", context=self._context, url=url, wait="complete")

    def go_back(self):
        self._send("browsingContext.traverseHistory", context=self._context, delta=-1)

    def set_viewport_size(self, size):
        self._send("browsingContext.setViewport", context=self._context, viewport=size)

    def evaluate(self, function, argument=None):
        call = f"Promise.resolve(({function})({json.dumps(argument)}))"
        found = self._send(
            "script.evaluate",
            expression=f"{call}.then((value) => JSON.stringify(value ?? null))",
            target={"context": self._context},
            awaitPromise=True,
        )
        assert found["type"] == "success", found
        return json.loads(found["result"]["value"])

    def click(self, selector):
        x, y = self.evaluate(
            """(selector) => {
              const element = document.querySelector(selector);
              element.scrollIntoView({block: "nearest", inline: "nearest"});
              const box = element.getClientRects()[0];
              return [box.x + box.width / 2, box.y + box.height / 2].map(Math.round);
            }""",
            selector,
        )
        presses = ({"type": name, "button": 0} for name in ("pointerDown", "pointerUp"))
        self._perform("pointer", {"type": "pointerMove", "x": x, "y": y}, *presses)

    def press(self, selector, key):
        self.evaluate("(selector) => document.querySelector(selector).focus()", selector)
        value = _KEYS.get(key, key)
        self._perform("key", *({"type": name, "value": value} for name in ("keyDown", "keyUp")))
