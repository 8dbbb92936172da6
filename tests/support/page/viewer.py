"""The HTML viewer as a reader meets it: real clicks and keys, and the text that is shown."""

import base64
import json

from support.host import wait_until

ROW_HEIGHT = 19
ALT, SHIFT = 1, 8
KEY_CODES = {
    "Backspace": 8, "Tab": 9, "Enter": 13, "Escape": 27, "End": 35, "Home": 36,
    "ArrowLeft": 37, "ArrowUp": 38, "ArrowRight": 39, "ArrowDown": 40,
}


class Viewer:
    def __init__(self, browser, path, fragment="", size=(1400, 900), ratio=1, scheme="light"):
        self.browser = browser
        self.evaluate = browser.evaluate
        browser.call("Page.navigate", url="about:blank")
        wait_until(lambda: self.evaluate("location.href") == "about:blank", "the last page is gone")
        browser.exceptions.clear()
        browser.call("Emulation.setDeviceMetricsOverride", width=size[0], height=size[1],
                     deviceScaleFactor=ratio, mobile=False)
        browser.call("Emulation.setFocusEmulationEnabled", enabled=True)
        browser.call("Emulation.setEmulatedMedia",
                     features=[{"name": "prefers-color-scheme", "value": scheme}])
        browser.call("Page.navigate", url=f"{path.as_uri()}#{fragment}")
        ready = "document.documentElement?.dataset.ready"
        wait_until(lambda: self.evaluate(ready) or browser.exceptions, "the page is drawn")
        self.settle()

    def settle(self):
        """Waits until what the last event changed is on the screen."""
        self.browser.call("Runtime.evaluate", awaitPromise=True, expression=(
            "new Promise(done => requestAnimationFrame(() => setTimeout(done)))"))

    def _each(self, selector, expression):
        return self.evaluate(f"[...document.querySelectorAll({json.dumps(selector)})]"
                             f".filter(it => it.checkVisibility()).map(it => {expression})")

    def texts(self, selector):
        """The text of each visible element that matches."""
        return self._each(selector, r"it.innerText.replace(/\s+/g, ' ').trim()")

    def text(self, selector):
        return " ".join(self.texts(selector))

    def box(self, selector, index=0):
        """x, y, width and height, without a scroll bar."""
        return self._each(selector, "[it.getBoundingClientRect().x, it.getBoundingClientRect().y,"
                                    " it.clientWidth, it.clientHeight]")[index]

    def click_at(self, x, y, modifiers=0):
        for kind in ("mousePressed", "mouseReleased"):
            self.browser.call("Input.dispatchMouseEvent", type=kind, x=x, y=y, button="left",
                              clickCount=1, modifiers=modifiers)
        self.settle()

    def click(self, selector, index=0):
        x, y, width, height = self.box(selector, index)
        self.click_at(x + width / 2, y + height / 2)

    def drag(self, start, end):
        for kind, (x, y) in (("mousePressed", start), ("mouseMoved", end), ("mouseReleased", end)):
            self.browser.call("Input.dispatchMouseEvent", type=kind, x=x, y=y, button="left",
                              buttons=int(kind != "mouseReleased"), clickCount=1)
        self.settle()

    def press(self, *keys, modifiers=0):
        for key in keys:
            text = {"Enter": "\r"}.get(key, key if len(key) == 1 else "")
            for kind in ("keyDown", "keyUp"):
                self.browser.call("Input.dispatchKeyEvent", type=kind, key=key, modifiers=modifiers,
                                  text=text * (kind == "keyDown"),
                                  windowsVirtualKeyCode=KEY_CODES.get(key, 0))
        self.settle()

    def type(self, text):
        self.browser.call("Input.insertText", text=text)
        self.settle()

    def frame_position(self, row, across):
        """The point in the flame graph's `row` that lies at the fraction `across` of its width."""
        x, y, width, _ = self.box("#frames .sheet")
        return x + across * width, y + (row + 0.5) * ROW_HEIGHT

    def click_frame(self, row, across, modifiers=0):
        self.click_at(*self.frame_position(row, across), modifiers)

    def hover_frame(self, row, across):
        self.browser.point(*self.frame_position(row, across))
        return self.tooltip()

    def tooltip(self):
        """The frame's name and each row of its figures, or nothing."""
        return self.texts("#tooltip .name, #tooltip tr:not(.sides), #tooltip .verdict:not(:empty)")

    def frame_color(self, row, across):
        """Red, green and blue above a frame's text, while the graph is not scrolled."""
        return self.evaluate(
            "(canvas => [...canvas.getContext('2d').getImageData("
            f"canvas.width * {across}, ({row * ROW_HEIGHT} + 2) * devicePixelRatio, 1, 1).data])"
            "(document.querySelector('#frames canvas'))")[:3]

    def fragment(self):
        return self.evaluate("location.hash.slice(1)")

    def screenshot(self, path):
        path.write_bytes(base64.b64decode(self.browser.call("Page.captureScreenshot")["data"]))
