"""The flame graph, as a picture and in a real browser."""

from xml.etree import ElementTree

import pytest

from support import hwk

SVG = "{http://www.w3.org/2000/svg}"
FRAMES = """[...document.querySelectorAll("#frames g")].map((frame) => ({
    name: frame.firstChild.textContent.replace(/ [(][^(]*$/, ""),
    match: frame.classList.contains("match"),
    ...frame.querySelector("rect").getBoundingClientRect().toJSON(),
}))"""
LONG_TYPE = "std::vector<" * 20 + "int" + " >" * 20


@pytest.fixture
def draw(hotwick, folder):
    def run(profile):
        hotwick.run("report", profile.save(folder / "a.hwk"), "-o", "a.svg")
        return folder / "a.svg"
    return run


@pytest.fixture
def page(browser, draw):
    profile = hwk.example()
    profile.rows["samples"] = [(time, count * 1000, *rest)
                               for time, count, *rest in profile.rows["samples"]]
    profile.sample("main", "operator[]", "tiny", count=1)
    browser.open(draw(profile))
    yield browser
    assert browser.exceptions == []


def frame(page, name):
    return next((found for found in page.evaluate(FRAMES) if found["name"] == name), None)


def middle(box):
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def share(page, name):
    return pytest.approx(frame(page, name)["width"] / frame(page, "all")["width"], abs=0.001)


def text(page, element):
    return page.evaluate(f"document.getElementById('{element}').textContent")


def test_picture_needs_no_script(draw):
    frames = ElementTree.parse(draw(hwk.example())).find(f".//{SVG}g[@id='frames']")
    drawn = {g[0].text: (g.get("class").split()[0], g[1].get("x"), g[1].get("width"))
             for g in frames}
    assert len(drawn) == 10
    assert drawn["parse (60 samples, 60.00%)"] == ("native", "0.000%", "60.000%")
    assert drawn["vfs_write_[k] (30 samples, 30.00%)"] == ("kernel", "60.000%", "30.000%")
    assert drawn["[truncated] (10 samples, 10.00%)"] == ("unknown", "90.000%", "10.000%")


def test_narrow_python_frame_keeps_its_files_name(browser, draw):
    profile = hwk.Profile()
    path = "/" + "folder" * 20 + "/json/encoder.py"
    profile.sample(profile.frame("encode", kind=hwk.RUNTIME, file=path))
    profile.sample("other")
    picture = draw(profile)
    expected = "encode (…/json/encoder.py)"
    assert expected in [label.text for label in ElementTree.parse(picture).iter(f"{SVG}text")]
    browser.open(picture)
    assert browser.evaluate("document.querySelector('#frames .interpreted text').textContent") == (
        expected)


@pytest.mark.parametrize("function, options, expected", [
    (f"{LONG_TYPE} db::Index<int>::find({LONG_TYPE} const&) const", [], "db::Index::find_[i]"),
    (f"void sort<{LONG_TYPE}>(int)", ["--lines"], "sort (a.h:7)_[i]"),
    ("void fits<int>(int)", [], "void fits<int>(int)_[i]"),
])
def test_cpp_name_loses_its_types_before_it_is_cut(hotwick, folder, browser, function, options,
                                                   expected):
    profile = hwk.Profile()
    profile.sample(profile.frame("main", function, file="/src/a.h"))
    hotwick.run("report", profile.save(folder / "a.hwk"), "-o", "a.svg", *options)
    labels = ElementTree.parse(folder / "a.svg").iter(f"{SVG}text")
    assert expected in [label.text for label in labels]
    browser.open(folder / "a.svg")
    assert browser.evaluate("document.querySelector('#frames .inlined text').textContent") == (
        expected)


def test_click_zooms_and_reset_returns(page):
    assert share(page, "write") == 0.3
    page.click(*middle(frame(page, "write")))
    assert [found["name"] for found in page.evaluate(FRAMES)] == [
        "all", "app", "main", "write", "vfs_write_[k]"]
    assert share(page, "write") == 1

    page.click(*middle(page.evaluate(
        "document.getElementById('reset').getBoundingClientRect().toJSON()")))
    assert share(page, "write") == 0.3

    page.click(*middle(frame(page, "main")))
    assert share(page, "write") == 1 / 3
    page.press("Escape")
    assert share(page, "write") == 0.3


def test_pointing_gives_the_figures(page):
    page.point(*middle(frame(page, "parse")))
    assert text(page, "details") == "60,000 samples, 60.00%, self 45.00% · app · parse"


@pytest.mark.parametrize("query, matched, names", [
    ("PARSE", "60,000 samples, 60.00%", ["parse", "parse"]),
    ("^(hash|write)", "40,000 samples, 40.00%", ["hash", "write"]),
    ("(has|^wri).+", "40,000 samples, 40.00%", ["hash", "write"]),
    ("operator[", "1 samples, 0.00%", []),
    ("absent", "0 samples, 0.00%", []),
])
def test_search_counts_each_stack_once_even_if_too_thin_to_draw(page, query, matched, names):
    page.press("/", *query)
    assert text(page, "matched") == f"Matched {matched}"
    assert sorted(found["name"] for found in page.evaluate(FRAMES) if found["match"]) == names

    page.press("Escape")
    assert not any(found["match"] for found in page.evaluate(FRAMES))


def test_invalid_pattern_that_finds_nothing_is_explained(page):
    page.press("/", *"hash(")
    assert text(page, "matched") == "no match; invalid regex: unterminated group"


def test_hostile_names_stay_text(browser, draw):
    path = draw(hwk.hostile())
    assert len(ElementTree.parse(path).findall(f".//{SVG}script")) == 1
    browser.open(path)
    assert text(browser, "details").startswith("Click a frame")
    assert frame(browser, "</script>]]><b a='\"'>&amp;\\") and frame(browser, r"broken\xff\xc3")
    assert browser.exceptions == []
