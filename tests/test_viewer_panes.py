"""The viewer's timeline and table of functions, driven in Chromium."""

import json

import pytest

from support import hwk
from support.browser import Browser
from support.host import wait_until

SECOND_NS = 1_000_000_000
DURATION_S = 2
SHIFT, CONTROL = 8, 2
TRACKS = "[role=treeitem]"


class Panes:
    """What a reader does to the two panes, and sees in them."""

    def __init__(self, browser, hotwick, folder):
        self.browser, self.hotwick, self.folder = browser, hotwick, folder

    def open(self, *arguments):
        self.hotwick(*arguments, "-o", "page.html")
        self.browser.open(self.folder / "page.html")
        wait_until(self.table, "the table has rows")

    def report(self, profile):
        self.open("report", profile.save(self.folder / "a.hwk"))

    def each(self, selector, expression):
        self.browser.call("Runtime.evaluate", awaitPromise=True, expression=(
            "new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))"))
        return self.browser.evaluate(
            f"[...document.querySelectorAll({json.dumps(selector)})].map(e => {expression})")

    def texts(self, selector):
        return self.each(selector, "e.innerText.replace(/\\s+/g, ' ').trim()")

    def table(self):
        return self.texts(".function-row")

    def names(self):
        return self.each(".function-row .function-name", "e.textContent")

    def section(self, title):
        return self.texts(f"[aria-label='{title}'] .detail-entry")

    def place(self, selector, index=0, across=0.5):
        box = self.each(selector, "e.getBoundingClientRect().toJSON()")[index]
        return box["x"] + across * box["width"], box["y"] + box["height"] / 2

    def moment(self, seconds, row=-1):
        return self.place(".timeline-summary canvas", row, seconds / DURATION_S)

    def mouse(self, kind, place, modifiers=0):
        self.browser.call("Input.dispatchMouseEvent", type=kind, x=place[0], y=place[1],
                          button="left", clickCount=1, modifiers=modifiers)

    def click(self, selector, index=0, modifiers=0):
        place = self.place(selector, index)
        self.mouse("mousePressed", place, modifiers)
        self.mouse("mouseReleased", place, modifiers)

    def drag(self, start, end, release=True):
        self.mouse("mousePressed", start)
        self.mouse("mouseMoved", end)
        if release:
            self.mouse("mouseReleased", end)

    def press(self, *keys, on=None, modifiers=0):
        if on:
            self.browser.evaluate(f"document.querySelector({json.dumps(on)}).focus()")
        for key in keys:
            self.browser.call("Input.dispatchKeyEvent", type="keyDown", key=key,
                              modifiers=modifiers)

    def range(self):
        edges = self.each(".range-handle", "Number(e.ariaValueNow)")
        return pytest.approx([edge / SECOND_NS for edge in edges], abs=0.005)

    def readout(self, place):
        self.browser.point(*place)
        return self.texts(".timeline-cursor")[0].split(" · ")[1]


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    instance = Browser(tmp_path_factory.mktemp("chromium"))
    yield instance
    instance.close()


@pytest.fixture
def panes(browser, hotwick, folder):
    browser.exceptions.clear()
    yield Panes(browser, hotwick, folder)
    assert browser.exceptions == []


def sample_at(profile, seconds, *frames, **settings):
    profile.sample(*frames, **settings)
    profile.rows["samples"][-1] = (round(seconds * SECOND_NS), *profile.rows["samples"][-1][1:])


def phases():
    """Three functions, one after another, in two threads of one process and in a second process."""
    profile = hwk.Profile()
    sample_at(profile, 0.3, "main", "load", count=20)
    sample_at(profile, 0.9, "main", "solve", count=50, thread="worker", tid=11)
    sample_at(profile, 1.7, "main", "save", count=30, pid=20, tid=20)
    return profile


def test_dragged_range_filters_and_can_be_changed(panes):
    panes.report(phases())
    panes.drag(panes.moment(1), panes.moment(0.2))
    assert panes.range() == [0.2, 1]
    assert panes.table()[0] == "50 71.4% 50 71.4% solve app"
    assert panes.names() == ["solve", "load", "main"]

    panes.drag(panes.place(".range-handle"), panes.moment(0.5))
    assert panes.range() == [0.5, 1]
    assert panes.names() == ["solve", "main"]

    panes.drag(panes.place(".range-bar"), panes.moment(1.99))
    assert panes.range() == [1.5, 2]
    assert panes.names() == ["save", "main"]

    panes.browser.click(*panes.moment(1))
    assert panes.names() == ["solve", "save", "load", "main"]


def test_escape_abandons_a_drag_and_then_clears_the_range(panes):
    panes.report(phases())
    panes.drag(panes.moment(0.5), panes.moment(1))
    panes.drag(panes.moment(1.2), panes.moment(1.8), release=False)
    assert panes.range() == [1.2, 1.8]
    panes.press("Escape")
    panes.mouse("mouseReleased", panes.moment(1.8))
    assert panes.range() == [0.5, 1]
    panes.press("Escape")
    assert panes.range() == [0, 2]


def test_keys_set_and_move_a_range(panes):
    panes.report(phases())
    panes.press(*["PageDown"] * 8, "ArrowRight", on=".range-handle:last-child")
    assert panes.texts(".range-caption") == ["420.0 ms 0.000 s to 0.420 s"]
    assert panes.names() == ["load", "main"]
    panes.press("End", modifiers=SHIFT)
    assert panes.range() == [1.58, 2]
    assert panes.names() == ["save", "main"]


def test_tracks_fold_open_and_filter(panes):
    panes.report(phases())
    assert panes.texts(TRACKS) == ["app 10 70.0%", "app 20 30.0%"]
    panes.click(".track-arrow")
    assert panes.texts(TRACKS) == [
        "app 10 70.0%", "worker 11 50.0%", "app 10 20.0%", "app 20 30.0%"]
    assert panes.readout(panes.place(f"{TRACKS} canvas", 1, 0.45)) == "worker: 50 in 40.0 ms"
    assert panes.readout(panes.place(f"{TRACKS} canvas", 2, 0.45)) == "app: 0 in 40.0 ms"

    panes.click(f"{TRACKS} .track-text", 1)
    assert panes.names() == ["solve", "main"]
    panes.click(f"{TRACKS} .track-text", 2, modifiers=CONTROL)
    assert panes.names() == ["solve", "load", "main"]
    panes.press("ArrowLeft", "ArrowDown", "Enter")
    assert panes.texts(f"{TRACKS}[aria-selected=true]") == ["app 20 30.0%"]
    assert panes.names() == ["save", "main"]
    panes.press("Enter")
    assert len(panes.names()) == 4


def test_bars_stand_where_the_samples_are(panes):
    panes.report(phases())
    heights = panes.each(".timeline-summary .timeline-row:last-child canvas", """
        [0.3, 0.6, 0.9, 1.7].map(seconds => e.getContext('2d')
            .getImageData(e.width * seconds / 2, 0, 1, e.height).data
            .filter((value, index) => index % 4 === 3 && value > 127).length)""")[0]
    assert [50 * height / heights[2] for height in heights] == pytest.approx([20, 0, 50, 30], abs=2)


def test_long_lists_hold_only_the_rows_in_sight(panes):
    profile = hwk.Profile()
    for number in range(1, 9001):
        sample_at(profile, number / 5000, f"f{number}", count=number, pid=number, tid=number)
    panes.report(profile)
    assert panes.each("[role=grid]", "e.ariaRowCount") == ["9001"]
    assert panes.texts(TRACKS)[0] == "app 9000 <0.1%"

    panes.press("End", on="[role=grid]")
    assert panes.texts(".function-row[aria-selected=true]") == ["1 <0.1% 1 <0.1% f1 app"]
    assert len(panes.names()) < 50
    panes.press("End", "ArrowUp", "Enter", on="[role=tree]")
    assert panes.names() == ["f2"]
    assert len(panes.texts(TRACKS)) < 50


def test_burst_shows_pressure_and_its_trigger(panes):
    profile = phases()
    for key, value in {"trigger": "cpu", "trigger_percent": "60", "trigger_threshold": "20",
                       "trigger_time_ns": "500000000", "pressure_of": "the machine"}.items():
        profile.property(key, value)
    profile.rows["pressure"] = [(0, 50_000, 0, 0), (SECOND_NS // 2, 600_000, 0, 125_000),
                                (SECOND_NS, 300_000, 0, 0)]
    panes.report(profile)
    readings = [panes.readout(panes.moment(seconds, row=1)) for seconds in (0.2, 0.7, 1.5)]
    assert [reading.split()[-1] for reading in readings] == ["5.0%", "60.0%", "30.0%"]
    assert panes.place(".timeline-mark")[0] == pytest.approx(panes.moment(0.5)[0], abs=1)


def test_heap_level_shows_live_bytes_but_takes_no_range(panes):
    heap = hwk.Heap()
    heap.site("main", "grow", allocated=(4, 9000), live=(1, 2000), peak=8000)
    heap.rows["timeline"] = [(0, 1000), (SECOND_NS, 8000), (3 * SECOND_NS // 2, 2000)]
    panes.open("report", heap.save(panes.folder / "a.hwk"), "--metric", "peak_bytes")
    assert panes.readout(panes.moment(1.2)).endswith(": 8.0 kB")
    assert panes.place(".timeline-mark")[0] == pytest.approx(panes.moment(1)[0], abs=1)
    assert "a range cannot filter it" in panes.texts(".timeline-note")[0]
    panes.drag(panes.moment(0.5), panes.moment(1))
    assert panes.range() == [0, 2]


def test_imported_text_has_no_timeline(panes):
    (panes.folder / "a.folded").write_text("main;work 3\n")
    panes.open("report", "a.folded")
    assert panes.table()[0] == "3 100.0% 3 100.0% work"
    assert panes.each(".timeline-pane", "e.offsetHeight") == [0]


def test_table_sorts_and_follows_the_search(panes):
    panes.report(hwk.example())
    assert panes.table()[0] == "60 60.0% 60 60.0% parse app"
    panes.click("[data-column=total]")
    assert panes.table()[0] == "0 0.0% 90 90.0% main app"
    panes.click("[data-column=name]")
    assert panes.names() == ["hash", "main", "parse", "vfs_write", "write"]
    assert panes.texts("[aria-sort=ascending]") == ["Function"]
    panes.click("[data-column=name]")
    assert panes.names() == ["write", "vfs_write", "parse", "main", "hash"]

    panes.browser.press(*"/write")
    wait_until(lambda: panes.names() == ["write", "vfs_write"], "the search narrows the table")


def test_details_lead_to_callers_and_callees(panes):
    profile = hwk.Profile()
    for line, count in ((12, 30), (40, 10)):
        profile.sample("main", profile.frame("parse", file="/src/parse.c", line=line), count=count)
    profile.sample("reload", profile.frame("parse", file="/src/parse.c", line=40), "lex", count=10)
    panes.report(profile)
    panes.click(".function-row")
    assert panes.section("Callers") == ["40 80.0% main", "10 20.0% reload"]
    assert panes.section("Callees") == ["10 20.0% lex"]
    assert panes.section("Hot lines") == ["30 60.0% parse.c:12", "20 40.0% parse.c:40"]

    panes.click("[aria-label=Callers] .detail-entry", 1)
    assert panes.texts(".function-details h2") == ["reload"]
    assert panes.texts(".function-row[aria-selected=true]") == ["0 0.0% 10 20.0% reload app"]
    assert "-g" in panes.texts("[aria-label='Hot lines']")[0]


def test_diff_puts_the_largest_change_first_and_marks_noise(panes):
    for name, counts in (("a.hwk", (500, 300, 200)), ("b.hwk", (300, 495, 205))):
        profile = hwk.Profile()
        for function, count in zip(("faster", "slower", "steady"), counts):
            profile.sample(function, count=count)
        profile.save(panes.folder / name)
    panes.open("diff", "a.hwk", "b.hwk")
    assert panes.names() == ["faster", "slower", "steady"]
    assert panes.texts(".function-row > :nth-child(-n+3)") == [
        "50.0%", "30.0%", "−20.0%", "30.0%", "49.5%", "+19.5%", "20.0%", "20.5%", "~ +0.5%"]


def test_hostile_names_stay_text(panes):
    name = "</script><img src=x onerror=\"window.hit=1\">&amp;'"
    profile = hwk.hostile()
    frame = profile.frame(name, path=name, file=name)
    profile.sample(frame, frame, thread=name, tid=11, count=50)
    panes.report(profile)
    panes.click(".function-row")
    assert panes.names()[0] == name
    assert panes.texts(".function-details h2") == [name]
    assert panes.texts(f"{TRACKS} .track-text")[1] == name
    assert panes.readout(panes.place(f"{TRACKS} canvas", 1)).startswith(name)
    assert panes.each("img", "e.src") == []
    assert not {"\x1b", "\u202e"} & set("".join(panes.names() + panes.texts(TRACKS)))
