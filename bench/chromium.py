"""Times pages in the browser that the tests drive."""

import importlib
import shutil
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType
from typing import Any

from bench.commands import TIMEOUT_S, WORKLOADS, CannotRun

TESTS = Path(__file__).resolve().parents[1] / "tests"
# A reader looks before each click, and the panes below the graph are drawn meanwhile.
LOOK_S = 0.5


def test_support(name: str) -> ModuleType:
    """These modules import each other as pytest has them, from the folder of the tests."""
    if str(TESTS) not in sys.path:
        sys.path.append(str(TESTS))
    return importlib.import_module(f"support.{name}")


class TimedPage:
    """See workloads/stopwatch.js."""

    def __init__(self, browser: Any, url: str) -> None:
        self._browser = browser
        browser.call("Page.enable")
        browser.call("Page.addScriptToEvaluateOnNewDocument",
                     source=(WORKLOADS / "stopwatch.js").read_text())
        browser.call("Page.navigate", url=url)
        self.ready_ms = self._lap_ms()

    def _lap_ms(self) -> float:
        reply = self._browser.call("Runtime.evaluate", expression="stopwatch.lap",
                                   awaitPromise=True)
        return float(reply["result"]["value"])

    def click_ms(self, share: float) -> float:
        """Clicks one of the names that are drawn, and waits until the graph is drawn again."""
        time.sleep(LOOK_S)
        self._browser.click(*self._browser.evaluate(f"stopwatch.placeOfName({share})"))
        return self._lap_ms()


@contextmanager
def timed_page(url: str) -> Iterator[TimedPage]:
    """Each gets a new browser, so that no cache helps."""
    if not shutil.which("chromium"):
        raise CannotRun("chromium is not installed")
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        browser = test_support("page.browser").Browser(folder, TIMEOUT_S)
        try:
            yield TimedPage(browser, url)
        except AssertionError as error:
            raise CannotRun(f"the page drew no names: {error}") from None
        finally:
            browser.close()
