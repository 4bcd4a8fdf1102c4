"""Firefox as it is released, driven over WebDriver BiDi. Playwright needs commands that it does not have."""

import itertools
import json
import os
import re
import subprocess
from contextlib import contextmanager

from websockets.sync.client import connect

from tests.support.service import eventually
from tests.web.driving import TIMEOUT_MILLISECONDS, program

OFF_THE_NETWORK = {  # Besides what Firefox switches off when it is driven.
    "network.dns.disabled": True,
    "network.trr.mode": 5,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "services.settings.server": "data:,#remote-settings-dummy/v1",
    "browser.region.network.url": "",
    "dom.push.connection.enabled": False,
    "datareporting.policy.dataSubmissionEnabled": False,
    "browser.newtabpage.enabled": False,
    "browser.startup.page": 0,
}
ENTER = "\ue007"
_SECONDS = TIMEOUT_MILLISECONDS / 1000
_FIND = """(selector, text) => [...document.querySelectorAll(selector)].find(
    (element) => element.checkVisibility() && element.textContent.includes(text))"""


@contextmanager
def firefox(profile):
    """Its only tab. `profile` is an empty folder."""
    preferences = (f"user_pref({json.dumps(name)}, {json.dumps(value)});\n" for name, value in OFF_THE_NETWORK.items())
    (profile / "user.js").write_text("".join(preferences))
    command = [program("firefox-esr"), "--headless", "--no-remote", "--profile", profile, "--remote-debugging-port=0"]
    # Without the second, it ignores `services.settings.server`.
    environment = os.environ | {"HOME": str(profile), "MOZ_REMOTE_SETTINGS_DEVTOOLS": "1"}
    log = profile / "log"
    with log.open("w") as out, subprocess.Popen(command, env=environment, stdout=out, stderr=out) as process:
        try:
            address = eventually(lambda: re.search(r"listening on (ws://\S+)\n", log.read_text()), 120)[1]
            with connect(f"{address}/session", proxy=None, open_timeout=_SECONDS, ping_interval=None) as socket:
                yield Tab(socket)
        finally:
            process.terminate()


class Tab:
    """An element is named by a CSS selector and some of its text, and is waited for."""

    def __init__(self, socket):
        self._socket, self._ids = socket, itertools.count()
        self.faults = []
        self._send("session.new", capabilities={})
        self._send("session.subscribe", events=["log.entryAdded"])
        self._context = self._send("browsingContext.getTree")["contexts"][0]["context"]
        self._send("browsingContext.setViewport", context=self._context, viewport={"width": 1280, "height": 800})

    def open(self, url):
        self._send("browsingContext.navigate", context=self._context, url=url, wait="complete")

    def reload(self):
        self._send("browsingContext.reload", context=self._context, wait="complete")

    def find(self, selector, text=""):
        try:
            return eventually(lambda: self._call(_FIND, selector, text).get("sharedId"), _SECONDS)
        except AssertionError:
            shown = self._call("() => document.body.innerText")["value"]
            raise AssertionError(f"No {selector} with {text!r}. {self.faults} The page says:\n{shown}") from None

    def click(self, selector, text=""):
        element = {"sharedId": self.find(selector, text)}
        move = {"type": "pointerMove", "x": 0, "y": 0, "origin": {"type": "element", "element": element}}
        self._act("pointer", [move, *({"type": kind, "button": 0} for kind in ("pointerDown", "pointerUp"))])

    def type(self, selector, keys):
        self._call("(element) => element.focus()", {"sharedId": self.find(selector)})
        self._act("key", [{"type": kind, "value": key} for key in keys for kind in ("keyDown", "keyUp")])

    def choose_file(self, selector, path):
        element = {"sharedId": self.find(selector)}
        self._send("input.setFiles", context=self._context, element=element, files=[str(path)])

    def _act(self, device, actions):
        source = {"type": device, "id": device, "actions": actions}
        self._send("input.performActions", context=self._context, actions=[source])

    def _call(self, function, *arguments):
        arguments = [{"type": "string", "value": each} if isinstance(each, str) else each for each in arguments]
        call = {"functionDeclaration": function, "arguments": arguments, "awaitPromise": False}
        return self._send("script.callFunction", target={"context": self._context}, **call)["result"]

    def _send(self, method, **params):
        number = next(self._ids)
        self._socket.send(json.dumps({"id": number, "method": method, "params": params}))
        while (message := json.loads(self._socket.recv(2 * _SECONDS))).get("id") != number:
            if message["params"]["level"] == "error":
                self.faults.append(message["params"]["text"])
        assert message["type"] == "success", message
        return message["result"]
