"""The HTML page of a million samples: its size, and how soon it answers in Chromium."""

import base64
import json
from functools import partial
from pathlib import Path

from bench import million
from bench.chromium import test_support, timed_page
from bench.commands import CannotRun, run
from bench.harness import AtMost, AtMostTimes, Case, Contender, Figure, Measurement
from bench.profilers import HOTWICK

SPEEDSCOPE = "speedscope"
# Where each click of a round lands, as a share of the names that are drawn by then.
CLICKS = (0.1, 0.3, 0.5)


def recording(scratch: Path) -> Path:
    return million.recording(scratch / "million.hwk")


def folded(scratch: Path) -> Path:
    return million.folded(scratch / "million.folded")


def report(source: Path, form: str) -> Path:
    output = source.with_name(f"{source.name}.{form}")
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


def pages(scratch: Path) -> list[Contender]:
    """speedscope gets the folded text, since it draws nothing in minutes from the samples."""
    text = folded(scratch)
    from_samples, from_text = report(recording(scratch), "html"), report(text, "html")

    def explore() -> Measurement:
        with timed_page(from_samples.as_uri()) as page:
            return Measurement(page.ready_ms / 1000, others={
                "page-size": Measurement(from_samples.stat().st_size / 1e6),
                "page-zoom": Measurement(max(page.click_ms(share) for share in CLICKS))})

    def load(url: str) -> Measurement:
        with timed_page(url) as page:
            return Measurement(page.ready_ms / 1000)

    return [Contender("hotwick", explore),
            Contender("hotwick, from folded text", partial(load, from_text.as_uri())),
            Contender(SPEEDSCOPE, lambda: load(speedscope_url(text)))]


CASES = [
    Case("page-ready", "time until the page of a million samples shows its flame graph", "s",
         AtMostTimes(1, SPEEDSCOPE), pages, rounds=1, warms_up=False, budget_s=50, others=(
             Figure("page-size", "size of that page", "MB", AtMost(10)),
             Figure("page-zoom", f"slowest of {len(CLICKS)} zooms in it", "ms", AtMost(50)))),
]
