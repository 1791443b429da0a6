"""Debian's Firefox over WebDriver BiDi. Playwright's own BiDi needs commands that the ESR does not have."""

import contextlib
import itertools
import json
import subprocess

from websockets.sync.client import connect

from tests.helpers import program, wait_until

KEYS = {"\n": "\ue007", "→": "\ue014"}
OFFLINE = {
    "network.dns.disabled": True,
    "network.proxy.type": 0,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "fission.autostart": False,  # fewer processes
    "dom.ipc.processPrelaunch.enabled": False,
}


class Tab:
    def __init__(self, socket):
        self._socket, self._numbers, self.faults = socket, itertools.count(), []
        self._call("session.new", capabilities={})
        self._call("session.subscribe", events=["log.entryAdded"])
        self._context = self._call("browsingContext.create", type="tab")["context"]
        self.call("browsingContext.setViewport", viewport={"width": 1280, "height": 800})

    def _call(self, method, **params):
        number = next(self._numbers)
        self._socket.send(json.dumps({"id": number, "method": method, "params": params}))
        while True:
            message = json.loads(self._socket.recv(120))
            if message.get("id") == number:
                assert message["type"] == "success", message
                return message["result"]
            if message["params"]["type"] == "javascript" and message["params"]["level"] == "error":
                self.faults.append(message["params"]["text"])

    def call(self, method, **params):
        return self._call(method, context=self._context, **params)

    def goto(self, url):
        self.call("browsingContext.navigate", url=url, wait="complete")

    def evaluate(self, script):
        target = {"context": self._context}
        done = self._call("script.evaluate", expression=f"JSON.stringify({script})", target=target, awaitPromise=True)
        assert done["type"] == "success", done
        return json.loads(done["result"].get("value", "null"))

    def wait_for(self, script):
        wait_until(lambda: self.evaluate(script))

    def wait_for_text(self, selector, text):
        self.wait_for(f"document.querySelector({json.dumps(selector)})?.textContent.includes({json.dumps(text)})")

    def type(self, text):
        keys = [{"type": kind, "value": KEYS.get(key, key)} for key in text for kind in ("keyDown", "keyUp")]
        self.call("input.performActions", actions=[{"type": "key", "id": "keys", "actions": keys}])

    def click(self, selector, dragged=(0, 0)):
        """Presses the middle of an element, and lets go so many pixels away."""
        found = f"document.querySelector({json.dumps(selector)})"
        self.evaluate(f"{found}.scrollIntoView({{ block: 'nearest' }})")
        box = self.evaluate(f"{found}.getBoundingClientRect()")
        x, y = round(box["x"] + box["width"] / 2), round(box["y"] + box["height"] / 2)
        steps = [
            {"type": "pointerMove", "x": x, "y": y},
            {"type": "pointerDown", "button": 0},
            {"type": "pointerMove", "x": x + dragged[0], "y": y + dragged[1]},
            {"type": "pointerUp", "button": 0},
        ]
        self.call("input.performActions", actions=[{"type": "pointer", "id": "mouse", "actions": steps}])


@contextlib.contextmanager
def firefox_tab(profile):
    preferences = (f"user_pref({json.dumps(name)}, {json.dumps(value)});\n" for name, value in OFFLINE.items())
    (profile / "user.js").write_text("".join(preferences))
    words = [program("firefox-esr"), "--headless", "--profile", profile, "--remote-debugging-port", "0", "about:blank"]
    with subprocess.Popen(words, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            told = profile / "WebDriverBiDiServer.json"
            wait_until(lambda: told.exists() and told.read_text().rstrip().endswith("}"), 120)
            port = json.loads(told.read_text())["ws_port"]
            with connect(f"ws://127.0.0.1:{port}/session", proxy=None, max_size=None) as socket:
                yield Tab(socket)
        finally:
            process.terminate()
