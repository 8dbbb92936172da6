"""Drives headless Chromium through its debugging pipe, with real mouse and keyboard events."""

import itertools
import json
import subprocess
import threading

from support.host import TIMEOUT_S, require, unavailable, wait_until

FLAGS = (
    "--headless", "--no-sandbox", "--disable-gpu", "--disable-dev-shm-usage", "--no-first-run",
    "--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND",
    "--remote-debugging-pipe", "--window-size=1400,900",
)


class Browser:
    def __init__(self, data_folder, timeout_s=TIMEOUT_S):
        if require("chromium").startswith("/snap/"):
            unavailable("Chromium is a snap, which cannot read the tests' files in /tmp")
        self._timeout_s = timeout_s
        # Chromium reads commands from descriptor 3 and answers on 4.
        self._process = subprocess.Popen(
            ["sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1', "sh",
             require("chromium"), *FLAGS, f"--user-data-dir={data_folder}"],
            stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self._serial = itertools.count()
        self._session = {}
        self.exceptions = []
        target = self.call("Target.createTarget", url="about:blank")
        self._session = self.call("Target.attachToTarget", flatten=True, **target)
        self.call("Runtime.enable")

    def close(self):
        self._process.terminate()
        self._process.communicate(timeout=TIMEOUT_S)

    def _receive(self):
        text = bytearray()
        while (byte := self._process.stdout.read(1)) != b"\0":
            assert byte, "Chromium ended, or gave no answer in time"
            text += byte
        return json.loads(text)

    def call(self, method, **parameters):
        request = {"id": next(self._serial), "method": method, "params": parameters}
        self._process.stdin.write(json.dumps(request | self._session).encode() + b"\0")
        self._process.stdin.flush()
        watchdog = threading.Timer(self._timeout_s, self._process.kill)
        watchdog.start()
        try:
            while (reply := self._receive()).get("id") != request["id"]:
                if reply.get("method") == "Runtime.exceptionThrown":
                    self.exceptions.append(reply["params"])
        finally:
            watchdog.cancel()
        assert "result" in reply, reply
        return reply["result"]

    def evaluate(self, expression):
        reply = self.call("Runtime.evaluate", expression=expression, returnByValue=True)
        assert "exceptionDetails" not in reply, reply
        return reply["result"].get("value")

    def open(self, path):
        self.call("Page.navigate", url=path.as_uri())
        loaded = f"location.href === '{path.as_uri()}' && document.readyState === 'complete'"
        wait_until(lambda: self.evaluate(loaded), "the page is loaded")

    def point(self, x, y):
        self.call("Input.dispatchMouseEvent", type="mouseMoved", x=x, y=y)

    def click(self, x, y):
        for kind in ("mousePressed", "mouseReleased"):
            self.call("Input.dispatchMouseEvent", type=kind, x=x, y=y, button="left", clickCount=1)

    def press(self, *keys):
        for key in keys:
            text = key if len(key) == 1 else ""
            self.call("Input.dispatchKeyEvent", type="keyDown", key=key, text=text)
