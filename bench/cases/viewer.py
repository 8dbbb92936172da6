"""The HTML page of a million samples: its size, and how soon it answers in Chromium."""

import base64
import json
from collections.abc import Callable
from functools import partial
from pathlib import Path

from bench import million
from bench.chromium import test_support, timed_page
from bench.commands import CannotRun, run
from bench.harness import AtMost, AtMostTimes, Case, Contender, Measurement
from bench.profilers import HOTWICK

SPEEDSCOPE = "speedscope"
# Where each click of a round lands, as a share of the names that are drawn by then.
CLICKS = (0.1, 0.3, 0.5)

Source = Callable[[Path], Path]


def recording(scratch: Path) -> Path:
    return million.recording(scratch / "million.hwk")


def folded(scratch: Path) -> Path:
    return million.folded(scratch / "million.folded")


def report(source: Path, form: str) -> Path:
    output = source.with_suffix(f".{form}")
    run([HOTWICK, "report", source, "-f", form, "-o", output])
    return output


def speedscope_url(profile: Path) -> str:
    """Hands the file over as speedscope's own command does."""
    page = test_support("viewers").NODE_MODULES / "speedscope" / "dist" / "release" / "index.html"
    if not page.exists():
        raise CannotRun("speedscope is not installed")
    loader = profile.with_suffix(".js")
    arguments = [profile.name, base64.b64encode(profile.read_bytes()).decode()]
    loader.write_text(f"speedscope.loadFileFromBase64(...{json.dumps(arguments)})")
    return f"{page.as_uri()}#localProfilePath={loader}"


def size(source: Source, scratch: Path) -> list[Contender]:
    path = source(scratch)
    return [Contender("hotwick", lambda: Measurement(report(path, "html").stat().st_size / 1e6))]


def ready(source: Source, scratch: Path) -> list[Contender]:
    path = source(scratch)
    ours = report(path, "html").as_uri()
    theirs = path if source is folded else report(path, SPEEDSCOPE)

    def measure(url: str) -> Measurement:
        with timed_page(url) as page:
            return Measurement(page.ready_ms / 1000)

    return [Contender("hotwick", lambda: measure(ours)),
            Contender(SPEEDSCOPE, lambda: measure(speedscope_url(theirs)))]


def zoom(source: Source, scratch: Path) -> list[Contender]:
    url = report(source(scratch), "html").as_uri()

    def measure() -> Measurement:
        with timed_page(url) as page:
            return Measurement(max(page.click_ms(share) for share in CLICKS))

    return [Contender("hotwick", measure)]


def cases_for(source: Source, suffix: str, what: str) -> list[Case]:
    return [
        Case(f"page-size{suffix}", f"size of the page of {what}", "MB", AtMost(10),
             partial(size, source), rounds=1, warms_up=False),
        Case(f"page-ready{suffix}", f"time until the page of {what} shows its flame graph", "s",
             AtMostTimes(1, SPEEDSCOPE), partial(ready, source), rounds=3, warms_up=False),
        Case(f"page-zoom{suffix}", f"slowest of {len(CLICKS)} zooms in the page of {what}", "ms",
             AtMost(50), partial(zoom, source), rounds=3, warms_up=False),
    ]


CASES = [*cases_for(recording, "", "a million samples"),
         *cases_for(folded, "-folded", "a million samples in folded text")]
