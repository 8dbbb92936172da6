"""The viewer's timeline and table of functions, driven in Chromium."""

import json

import pytest

from support import hwk
from support.page.viewer import SHIFT, Viewer

SECOND_NS = 1_000_000_000
DURATION_S = 2
TRACKS = "[role=treeitem]"


class Panes(Viewer):
    """What a reader does to the two panes, and sees in them."""

    def table(self):
        return self.texts(".function-row")

    def names(self):
        return self._each(".function-row .function-name", "it.textContent")

    def section(self, title):
        return self.texts(f"[aria-label='{title}'] .detail-entry")

    def place(self, selector, index=0, across=0.5):
        x, y, width, height = self.box(selector, index)
        return x + across * width, y + height / 2

    def moment(self, seconds, row=-1):
        return self.place(".timeline-summary canvas", row, seconds / DURATION_S)

    def mouse(self, kind, place):
        self.browser.call("Input.dispatchMouseEvent", type=kind, x=place[0], y=place[1],
                          button="left", clickCount=1)
        self.settle()

    def focus(self, selector):
        self.evaluate(f"document.querySelector({json.dumps(selector)}).focus()")

    def range(self):
        edges = self._each(".range-handle", "Number(it.ariaValueNow)")
        return pytest.approx([edge / SECOND_NS for edge in edges], abs=0.005)

    def readout(self, place):
        self.browser.point(*place)
        return self.text(".timeline-cursor").split(" · ")[1]


@pytest.fixture
def page_of(browser, hotwick, folder):
    """Opens the page that a command writes."""
    def open_page(*arguments):
        hotwick.run(*arguments, "-o", "page.html")
        return Panes(browser, folder / "page.html")

    yield open_page
    assert browser.exceptions == []


@pytest.fixture
def show(page_of, folder):
    return lambda profile, *options: page_of("report", profile.save(folder / "a.hwk"), *options)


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


def test_dragged_range_filters_and_can_be_changed(show):
    panes = show(phases())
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

    panes.click_at(*panes.moment(1))
    assert panes.names() == ["solve", "save", "load", "main"]


def test_escape_abandons_a_drag_and_then_clears_the_range(show):
    panes = show(phases())
    panes.drag(panes.moment(0.5), panes.moment(1))
    panes.mouse("mousePressed", panes.moment(1.2))
    panes.mouse("mouseMoved", panes.moment(1.8))
    assert panes.range() == [1.2, 1.8]
    panes.press("Escape")
    panes.mouse("mouseReleased", panes.moment(1.8))
    assert panes.range() == [0.5, 1]
    panes.press("Escape")
    assert panes.range() == [0, 2]


def test_keys_set_and_move_a_range(show):
    panes = show(phases())
    panes.focus(".range-handle:last-child")
    panes.press(*["PageDown"] * 8, "ArrowRight")
    assert panes.texts(".range-caption") == ["420.0 ms 0.000 s to 0.420 s"]
    assert panes.names() == ["load", "main"]
    panes.press("End", modifiers=SHIFT)
    assert panes.range() == [1.58, 2]
    assert panes.names() == ["save", "main"]


def test_tracks_fold_open_and_filter(show):
    panes = show(phases())
    assert panes.texts(TRACKS) == ["app 10 70.0%", "app 20 30.0%"]
    panes.click(".track-arrow")
    assert panes.texts(TRACKS) == [
        "app 10 70.0%", "worker 11 50.0%", "app 10 20.0%", "app 20 30.0%"]
    assert panes.readout(panes.place(f"{TRACKS} canvas", 1, 0.45)) == "worker: 50 in 40.0 ms"
    assert panes.readout(panes.place(f"{TRACKS} canvas", 2, 0.45)) == "app: 0 in 40.0 ms"

    panes.click(f"{TRACKS} .track-text", 1)
    assert panes.names() == ["solve", "main"]
    panes.click_at(*panes.place(f"{TRACKS} .track-text", 2), modifiers=SHIFT)
    assert panes.names() == ["solve", "load", "main"]
    panes.press("ArrowLeft", "ArrowDown", "Enter")
    assert panes.texts(f"{TRACKS}[aria-selected=true]") == ["app 20 30.0%"]
    assert panes.names() == ["save", "main"]
    panes.press("Enter")
    assert len(panes.names()) == 4


def test_bars_stand_where_the_samples_are(show):
    panes = show(phases())
    heights = panes.evaluate("""[0.3, 0.6, 0.9, 1.7].map(seconds => {
        const canvas = document.querySelector('.of-all + canvas');
        const column = [canvas.width * seconds / 2, 0, 1, canvas.height];
        const {data} = canvas.getContext('2d').getImageData(...column);
        return data.filter((value, index) => index % 4 === 3 && value > 127).length;
    })""")
    assert [50 * height / heights[2] for height in heights] == pytest.approx([20, 0, 50, 30], abs=2)


def test_long_lists_hold_only_the_rows_in_sight(show):
    profile = hwk.Profile()
    for number in range(1, 9001):
        sample_at(profile, number / 5000, f"f{number}", count=number, pid=number, tid=number)
    panes = show(profile)
    assert panes.evaluate("document.querySelector('[role=grid]').ariaRowCount") == "9001"
    assert panes.texts(TRACKS)[0] == "app 9000 <0.1%"

    panes.focus("[role=grid]")
    panes.press("End")
    assert panes.texts(".function-row[aria-selected=true]") == ["1 <0.1% 1 <0.1% f1 app"]
    assert len(panes.names()) < 50
    panes.focus("[role=tree]")
    panes.press("End", "ArrowUp", "Enter")
    assert panes.names() == ["f2"]
    assert len(panes.texts(TRACKS)) < 50


def test_burst_shows_pressure_and_its_trigger(show):
    profile = phases()
    for key, value in {"trigger": "cpu", "trigger_percent": "60", "trigger_threshold": "20",
                       "trigger_time_ns": "500000000", "pressure_of": "the machine"}.items():
        profile.property(key, value)
    profile.rows["pressure"] = [(0, 50_000, 0, 0), (SECOND_NS // 2, 600_000, 0, 125_000),
                                (SECOND_NS, 300_000, 0, 0)]
    panes = show(profile)
    readings = [panes.readout(panes.moment(seconds, row=1)) for seconds in (0.2, 0.7, 1.5)]
    assert [reading.split()[-1] for reading in readings] == ["5.0%", "60.0%", "30.0%"]
    assert panes.place(".timeline-mark")[0] == pytest.approx(panes.moment(0.5)[0], abs=1)


def test_heap_level_shows_live_bytes_but_takes_no_range(show):
    heap = hwk.Heap()
    heap.site("main", "grow", allocated=(4, 9000), live=(1, 2000), peak=8000)
    heap.rows["timeline"] = [(0, 1000), (SECOND_NS, 8000), (3 * SECOND_NS // 2, 2000)]
    panes = show(heap, "--metric", "peak_bytes")
    assert panes.readout(panes.moment(1.2)).endswith(": 8.0 kB")
    assert panes.place(".timeline-mark")[0] == pytest.approx(panes.moment(1)[0], abs=1)
    assert "a range cannot filter it" in panes.texts(".timeline-note")[0]
    panes.drag(panes.moment(0.5), panes.moment(1))
    assert panes.texts(".range-handle") == []
    assert panes.table()[0] == "8.0 kB 100.0% 8.0 kB 100.0% grow app"


def test_imported_text_has_no_timeline(page_of, folder):
    (folder / "a.folded").write_text("main;work 3\n")
    panes = page_of("report", "a.folded")
    assert panes.table()[0] == "3 100.0% 3 100.0% work"
    assert panes.texts("#timeline") == []


def test_table_sorts_and_follows_the_search(show):
    panes = show(hwk.example())
    assert panes.table()[0] == "60 60.0% 60 60.0% parse app"
    panes.click("[data-column=total]")
    assert panes.table()[0] == "0 0.0% 90 90.0% main app"
    panes.click("[data-column=name]")
    assert panes.names() == ["[truncated]", "hash", "main", "parse", "vfs_write", "write"]
    assert panes.texts("[aria-sort=ascending]") == ["Function"]
    panes.click("[data-column=name]")
    assert panes.names() == ["write", "vfs_write", "parse", "main", "hash", "[truncated]"]

    panes.press(*"/write")
    assert panes.names() == ["write", "vfs_write"]
    panes.press("x")
    assert panes.text("[role=grid] .pane-note") == "No function matches the search."


def test_click_in_the_flame_graph_scrolls_the_table(show):
    profile = hwk.Profile()
    for number in range(200):
        profile.sample("main", f"f{number}")
    panes = show(profile)
    assert "main" not in panes.names()
    panes.click_frame(2, 0.5)
    selected = ".function-row[aria-selected=true]"
    assert panes.text(selected) == "0 0.0% 200 100.0% main app"
    _, top, _, height = panes.box("[role=rowgroup]")
    assert top < panes.place(selected)[1] < top + height

    assert len(panes.section("Callees")) == 5
    panes.click("[aria-label=Callees] .detail-more")
    assert len(panes.section("Callees")) == 105


def test_details_lead_to_callers_and_callees(show):
    profile = hwk.Profile()
    for line, count in ((12, 30), (40, 10)):
        profile.sample("main", profile.frame("parse", file="/src/parse.c", line=line), count=count)
    profile.sample("reload", profile.frame("parse", file="/src/parse.c", line=40), "lex", count=10)
    panes = show(profile)
    panes.click(".function-row")
    assert panes.section("Callers") == ["40 80.0% main", "10 20.0% reload"]
    assert panes.section("Callees") == ["10 20.0% lex"]
    assert panes.section("Hot lines") == ["30 60.0% parse.c:12", "20 40.0% parse.c:40"]

    panes.click("[aria-label=Callers] .detail-entry", 1)
    assert panes.texts(".function-details h2") == ["reload"]
    assert panes.texts(".function-row[aria-selected=true]") == ["0 0.0% 10 20.0% reload app"]
    assert "-g" in panes.texts("[aria-label='Hot lines']")[0]


def test_diff_puts_the_largest_change_first_and_marks_noise(page_of, folder):
    for name, counts in (("a.hwk", (500, 300, 200)), ("b.hwk", (300, 495, 205))):
        profile = hwk.Profile()
        for function, count in zip(("faster", "slower", "steady"), counts):
            profile.sample(function, count=count)
        profile.save(folder / name)
    panes = page_of("diff", "a.hwk", "b.hwk")
    assert panes.names() == ["faster", "slower", "steady"]
    assert panes.texts(".function-row > :nth-child(-n+3)") == [
        "50.0%", "30.0%", "-20.0%", "30.0%", "49.5%", "+19.5%", "20.0%", "20.5%", "~ +0.5%"]

    panes.click("[data-column=selfAfter]")
    reopened = Panes(panes.browser, folder / "page.html", panes.fragment())
    assert reopened.names() == ["slower", "faster", "steady"]


def test_hostile_names_stay_text(show):
    name = "</script><img src=x onerror=\"window.hit=1\">&amp;'"
    profile = hwk.hostile()
    frame = profile.frame(name, path=name, file=name)
    profile.sample(frame, frame, thread=name, tid=11, count=50)
    panes = show(profile)
    panes.click(".function-row")
    assert panes.names()[0] == name
    assert panes.texts(".function-details h2") == [name]
    assert panes.texts(f"{TRACKS} .track-text")[1] == name
    assert panes.readout(panes.place(f"{TRACKS} canvas", 1)).startswith(name)
    assert panes.evaluate("document.images.length") == 0
    assert not {"\x1b", "\u202e"} & set("".join(panes.names() + panes.texts(TRACKS)))
