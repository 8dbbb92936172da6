"""The HTML viewer's shell and flame graph, used in Chromium and read back against known values."""

import itertools
import json
import math
import re

import pytest

from support import hwk
from support.host import wait_until
from support.page.viewer import ALT, ROW_HEIGHT, SHIFT, Viewer

# Rows of the flame graph: all, the thread's name, then the stack.
THREAD, MAIN, CALLEE = 1, 2, 3


@pytest.fixture
def view(hotwick, folder, browser):
    """Opens the page of one profile, or of the diff of two."""
    def run(*profiles, **settings):
        files = [profile.save(folder / f"{index}.hwk") for index, profile in enumerate(profiles)]
        hotwick.run("diff" if len(files) > 1 else "report", *files, "-o", "page.html")
        return Viewer(browser, folder / "page.html", **settings)
    yield run
    assert browser.exceptions == []


def zoom_of(page):
    return page.texts("#crumbs button")[-1], page.text("#zoomed")


def go_back(page, expected):
    page.evaluate("history.back()")
    wait_until(lambda: zoom_of(page) == expected, f"the zoom is {expected}")


def test_header_tells_what_was_recorded_and_what_is_missing(view):
    page = view(hwk.example(lost=7))
    assert page.text("h1") == "./app --fast"
    assert page.text("#figures") == "2.00 s 100 samples 90.0% complete 7 lost"
    page.click("#notices summary")
    assert any("lost" in notice for notice in page.texts("#notices p"))
    assert any("-F" in fix for fix in page.texts("#notices .fix"))
    page.click("#details")
    assert "engine bpf" in page.text(".facts")


def test_tooltips_give_self_and_total(view):
    page = view(hwk.example())
    assert page.hover_frame(0, 0.5) == ["all", "total 100 100.0%", "self 0 0.0%"]
    assert page.hover_frame(CALLEE, 0.59) == ["parse", "total 60 60.0%", "self 45 45.0%"]
    assert page.hover_frame(CALLEE, 0.61) == ["write", "total 30 30.0%", "self 0 0.0%"]
    assert page.text("#tooltip .origin") == "native · libc.so.6"
    assert page.hover_frame(MAIN, 0.95)[0] == "[truncated]"
    assert page.hover_frame(CALLEE + 1, 0.3) == []


def test_click_zooms_and_selects_and_back_undoes_it(view):
    page = view(hwk.example())
    page.click_frame(CALLEE, 0.3)
    assert page.texts("#crumbs button") == ["all", "app", "main", "parse"]
    assert page.text("#zoomed") == "60 · 60.0%"
    assert page.text("#functions h2") == "parse"
    assert page.hover_frame(MAIN, 0.99)[0] == "main"
    assert page.hover_frame(CALLEE + 1, 0.24) == [
        "parse", "total 15 15.0%", "self 15 15.0%", "of the zoom 25.0%"]

    page.click("#crumbs button", 2)
    assert zoom_of(page) == ("main", "90 · 90.0%")
    go_back(page, ("parse", "60 · 60.0%"))
    go_back(page, ("all", "100"))

    page.click_frame(CALLEE, 0.7, ALT)
    assert (page.text("#functions h2"), zoom_of(page)) == ("write", ("all", "100"))


@pytest.mark.parametrize("query, shown", [
    ("PARSE", "60.0% matched"), ("^(hash|vfs_.*)$", "40.0% matched"),
    ("[trunc", "10.0% matched"), ("absent", "no match"),
    ("hash(", "no match; invalid regex: unterminated group"),
])
def test_search_gives_the_matched_share(view, query, shown):
    page = view(hwk.example())
    page.press("/")
    page.type(query)
    assert page.text("#matched") == shown


def test_patterns_match_what_pythons_do(view):
    names = ["std::map<int>::find", "aab", "ab_ab", "x{2}", "B.c", "é1", "a b", "abab", "f(12)"]
    profile = hwk.Profile()
    for index, name in enumerate(names):
        profile.sample(name, count=2**index)
    page = view(profile)
    for query in [r"^(ab)+$", r"^a{2,}b?$", r"\w+::\w+?<[^>]*>", r"\bb\b.*c*", r"(?:a|É){1,2}\d+",
                  r"^(?!a).*[.(]", r"a*\Bab+", r"f\(\d{2}\)+$", r"(|x)+\{\x32*}", r"(ab)\1"]:
        page.press("Escape", "/")
        page.type(query)
        weight = sum(2**index for index, name in enumerate(names) if re.search(query, name, re.I))
        assert page.text("#matched") == f"{weight / (2**len(names) - 1):.1%} matched", query


def test_every_thread_has_the_same_dark_colour(view):
    profile = hwk.Profile()
    for index in range(4):
        profile.sample(tid=100 + index, thread=f"thread {index}")
    page = view(profile)
    colors = [page.frame_color(THREAD, across) for across in (0.1, 0.4, 0.6, 0.9)]
    assert colors == [page.frame_color(0, 0.5)] * 4


def test_search_marks_its_matches_and_walks_through_them(view):
    page = view(hwk.example())
    page.press("/", *"hash|write")
    assert page.frame_color(CALLEE, 0.7) == page.frame_color(CALLEE + 1, 0.7)
    assert page.frame_color(CALLEE, 0.7) != page.frame_color(CALLEE, 0.3)

    for modifiers, name, place in [(0, "write", 1), (0, "hash", 2), (0, "write", 1),
                                   (SHIFT, "hash", 2)]:
        page.press("Enter", modifiers=modifiers)
        assert (zoom_of(page)[0], page.text("#match-place")) == (name, f"{place} of 2")
    page.press("Escape")
    assert (page.text("#matched"), zoom_of(page)[0]) == ("", "hash")


def test_inverted_view_starts_at_the_innermost_functions(view):
    page = view(hwk.example())
    page.click_frame(CALLEE, 0.3)
    page.click("#inverted")
    assert [page.hover_frame(1, across)[:2] for across in (0.3, 0.7, 0.95)] == [
        ["parse", "total 60 60.0%"], ["vfs_write", "total 30 30.0%"], ["hash", "total 10 10.0%"]]
    assert page.hover_frame(2, 0.7)[0] == "write"


def test_hidden_frames_count_for_their_caller_and_keep_the_zoom(view):
    page = view(hwk.example())
    page.click_frame(CALLEE, 0.7)
    page.press("k", "m")
    assert page.texts("#crumbs button") == ["all", "main", "write"]
    assert page.hover_frame(2, 0.5) == ["write", "total 30 30.0%", "self 30 30.0%"]
    page.press("k", "h", "0")
    assert page.hover_frame(1, 0.7)[:2] == ["vfs_write", "total 30 30.0%"]


def test_switch_changes_the_metric(view):
    heap = hwk.Heap()
    heap.site("main", "grow", allocated=(10, 5000), live=(2, 1000), peak=3000)
    page = view(heap)
    assert "10 allocations" in page.text("#figures")
    shown = {}
    for _ in range(5):
        name = page.evaluate("document.querySelector('#measure').value")
        shown[name.removeprefix("heap: ")] = page.hover_frame(CALLEE, 0.5)[1]
        page.press("e")
    assert shown == {
        "allocations": "total 10 100.0%", "bytes allocated": "total 5.0 kB 100.0%",
        "blocks not freed": "total 2 100.0%", "bytes not freed": "total 1.0 kB 100.0%",
        "bytes at the peak": "total 3.0 kB 100.0%"}


def test_filters_find_threads_processes_and_containers_among_thousands(view):
    profile = hwk.Profile()
    for index in range(2000):
        profile.sample("main", thread=f"pool-{index}", pid=10 + index // 500, tid=5000 + index,
                       container="web" if index < 500 else "db")
    page = view(profile)
    page.click("#threads")
    assert page.text(".picker-list p") == "1,900 more; type to find them"
    page.type("POOL-199")
    page.press("Enter", "Escape")
    assert (page.text("#threads"), page.text("#zoomed")) == ("11 of 2,000 threads", "11")

    page.click("#containers")
    assert page.texts(".picker-list label") == ["db 75.0%", "web 25.0%"]
    page.click(".picker-list label", 1)
    assert page.text("#zoomed") == "1"

    page.click("#processes")
    page.click(".picker-list label", 3)
    assert page.text("#no-frames").startswith("No stacks are left")
    page.click("#kept")
    assert (page.text("#zoomed"), page.text("#no-frames")) == ("2,000", "")


def test_keyboard_walks_zooms_and_copies(view, browser):
    browser.call("Browser.grantPermissions",
                 permissions=["clipboardReadWrite", "clipboardSanitizedWrite"])
    page = view(hwk.example())
    page.press(*["ArrowDown"] * 3, "ArrowRight")
    assert page.tooltip()[0] == "write"
    page.press("Enter", "ArrowDown", "c")
    assert zoom_of(page) == ("write", "30 · 30.0%")
    wait_until(lambda: page.text("#copy") == "Copied", "the name is copied")
    clipboard = browser.call("Runtime.evaluate", awaitPromise=True,
                             expression="navigator.clipboard.readText()")
    assert clipboard["result"]["value"] == "vfs_write"

    page.press("Backspace")
    assert zoom_of(page)[0] == "main"
    page.press("?", "0")
    assert "Zoom out fully" in page.text("#help")
    page.press("Escape")
    assert (page.text("#help"), zoom_of(page)[0]) == ("", "main")
    page.press("Escape")
    assert zoom_of(page)[0] == "all"


def test_deep_stack_scrolls_to_its_end_and_a_zoom_keeps_callers_in_view(view):
    profile = hwk.Profile()
    profile.sample(*(f"level{depth}" for depth in range(900)))
    page = view(profile)
    x, y, _, height = page.box("#frames")

    def last_name():
        page.browser.call("Input.dispatchMouseEvent", type="mouseWheel", x=x + 9, y=y + 9,
                          deltaX=0, deltaY=20_000)
        page.settle()
        page.browser.point(x + 9, y + height - 5)
        return page.tooltip()[:1]
    wait_until(lambda: last_name() == ["level899"], "the innermost frame is in view")

    page.press("/", *"level500", "Enter")
    page.browser.point(x + 9, y + ROW_HEIGHT / 2)
    assert page.tooltip()[0] == "level497"


def test_url_restores_the_view(view):
    page = view(hwk.example())
    page.press("i", "t", "l")
    page.click_frame(1, 0.7)
    page.press("/", *"w&=#%")
    wait_until(lambda: "%25" in page.fragment(), "the search is in the URL")

    page = view(hwk.example(), fragment=page.fragment())
    assert page.texts("#crumbs button") == ["all", "vfs_write"]
    assert page.evaluate("document.querySelector('#search').value") == "w&=#%"
    assert page.evaluate("document.documentElement.dataset.theme") == "dark"
    assert page.texts("#timeline") == []


def test_damaged_fragment_gives_the_usual_view(view):
    page = view(hwk.example(), fragment=(
        "measure=99&zoom=-1_x_99999&threads=7&processes=1e9&rangeNs=9_2&selected=NaN&theme=%ZZ"
        "&inverted=maybe&containers=none&sort=__proto__&widthsBefore=1&%"))
    assert (zoom_of(page), page.text("#kept")) == (("all", "100"), "")
    assert page.hover_frame(CALLEE, 0.3)[0] == "parse"


def test_empty_recording_says_why(view):
    page = view(hwk.Profile())
    assert page.text("#empty h2") == "Nothing to show"
    assert "idle or ended too soon" in page.text("#empty p")
    assert page.texts("#toolbar, main") == []
    assert page.text("h1") == "./app --fast"


def test_hostile_names_stay_text(view):
    page = view(hwk.hostile())
    names = {r"new\x0aline\x0d", r"\x1b[31mred\xc2\x9b\xe2\x80\xae", r"broken\xff\xc3",
             "semi;colon", "</script>]]><b a='\"'>&amp;\\", r"日本語 é\xef\xbf\xbf"}
    for row in (THREAD, CALLEE):
        assert {page.hover_frame(row, (index + 0.5) / 6)[0] for index in range(6)} == names
    page.click("#threads")
    assert set(page.texts(".picker-list .name")) == names
    page.click("#details")
    assert all(name in page.text("h1") and name in page.text(".facts") for name in names)
    assert page.evaluate("document.querySelectorAll('b[a]').length") == 0
    assert not re.search("[\0-\x1f\x7f-\x9f\u202e]", page.evaluate(
        "document.title + document.querySelector('header').textContent"))


def test_page_asks_the_network_for_nothing(view, browser):
    watch = browser.call("Page.addScriptToEvaluateOnNewDocument", source=(
        "window.refused = []; addEventListener('securitypolicyviolation',"
        " event => refused.push(event.blockedURI))"))
    browser.call("Page.enable")
    page = view(hwk.example())
    browser.call("Page.removeScriptToEvaluateOnNewDocument", **watch)
    page.click_frame(CALLEE, 0.3)
    page.press("i", "t", "?")
    assert page.evaluate("[performance.getEntriesByType('resource').length, refused]") == [0, []]
    assert page.evaluate("document.querySelector('[http-equiv]').content").startswith(
        "default-src 'none'")


def test_canvas_has_the_screens_pixels_and_a_narrow_window_fits(view):
    page = view(hwk.example(), size=(700, 600), ratio=2)
    assert page.evaluate(
        "(it => it.width / it.clientWidth)(document.querySelector('#frames canvas'))") == 2
    assert page.evaluate("document.documentElement.scrollWidth") == 700
    assert page.hover_frame(CALLEE, 0.7)[0] == "write"


def test_diff_shows_change_noise_and_what_vanished(view):
    before, after = hwk.Profile(), hwk.Profile()
    for name, counts in {"grew": (200, 1190), "shrank": (500, 400), "same": (200, 410),
                         "gone": (100, 0)}.items():
        for profile, count in zip((before, after), counts):
            if count:
                profile.sample("main", name, count=count)
    page = view(before, after)
    assert page.hover_frame(CALLEE, 0.3) == [
        "grew", "total 200 20.0% 1,190 59.5%", "self 200 20.0% 1,190 59.5%", "+39.5%"]
    assert page.hover_frame(CALLEE, 0.7)[::3] == ["same", "+0.5%, within sampling noise"]
    warmth = [red - blue for red, _, blue in (page.frame_color(CALLEE, x) for x in (.3, .7, .9))]
    assert warmth[0] > 50 and abs(warmth[1]) < 10 and warmth[2] < -50

    assert page.text("#omitted") == "Show the 10.0% that vanished"
    page.click("#omitted")
    assert page.hover_frame(CALLEE, 0.95)[::3] == ["gone", "-10.0%, vanished"]
    page.click("#absolute")
    assert page.hover_frame(CALLEE, 0.1)[::3] == ["grew", "+990"]


# How linear red, green and blue look without one kind of cone (Machado, Oliveira, Fernandes 2009).
VISIONS = {
    "usual": ((1, 0, 0), (0, 1, 0), (0, 0, 1)),
    "protanopia": ((.152, 1.053, -.205), (.115, .786, .099), (-.004, -.048, 1.052)),
    "deuteranopia": ((.367, .861, -.228), (.280, .673, .047), (-.012, .043, .969)),
    "tritanopia": ((1.256, -.077, -.179), (-.078, .931, .148), (.005, .691, .304)),
}
TO_XYZ = ((.434, .376, .190), (.213, .715, .072), (.018, .109, .873))
PLAIN_DIFFERENCE = 15


def seen_as(vision, color):
    """The place in CIELAB of a colour given as #rrggbb."""
    def times(matrix, vector):
        return [max(0, sum(a * b for a, b in zip(row, vector))) for row in matrix]
    linear = [((byte / 255 + 0.055) / 1.055) ** 2.4 for byte in bytes.fromhex(color[1:])]
    x, y, z = (value ** (1 / 3) for value in times(TO_XYZ, times(VISIONS[vision], linear)))
    return 116 * y - 16, 500 * (x - y), 200 * (y - z)


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_colour_blind_readers_can_tell_the_colours_apart(view, scheme):
    page = view(hwk.example(), scheme=scheme)
    assert page.evaluate("document.documentElement.dataset.theme") == scheme
    kinds = [f"--kind-{kind}" for kind in ("native", "inlined", "kernel", "jit", "runtime")]
    changes = ["--more", "--less", "--unchanged"]
    colors = dict(zip(kinds + changes, page.evaluate(
        f"{json.dumps(kinds + changes)}.map(name => "
        "getComputedStyle(document.documentElement).getPropertyValue(name).trim())")))
    pairs = [*itertools.combinations(kinds, 2), *itertools.combinations(changes, 2)]
    for vision, pair in itertools.product(VISIONS, pairs):
        distance = math.dist(*(seen_as(vision, colors[name]) for name in pair))
        assert distance >= PLAIN_DIFFERENCE, (vision, pair)
