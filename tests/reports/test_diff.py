"""`hotwick diff` on profiles whose contents are known."""

import collections
import json
import os
import pty
import random
import subprocess
from xml.etree import ElementTree

import pytest

from support import hwk
from support.page.browser import Browser
from support.viewers import flamegraph_pl, inferno_flamegraph

SVG = "{http://www.w3.org/2000/svg}"
REGRESSION = 3


def profile_of(stacks, thread="app", **settings):
    """`stacks` maps "outer;inner" to a count."""
    profile = hwk.Profile(**settings)
    for stack, count in stacks.items():
        profile.sample(*stack.split(";"), count=count, thread=thread)
    return profile


def example():
    return (profile_of({"main;parse": 2000, "main;hash": 5000, "main;old": 1000, "main;io": 2000}),
            profile_of({"main;parse": 8000, "main;parse;parse": 1000, "main;hash": 5400,
                        "main;fresh": 1500, "main;io": 4100}))


@pytest.fixture
def diff(hotwick, folder):
    def run(before, after, *options, **settings):
        before.save(folder / "a.hwk")
        after.save(folder / "b.hwk")
        return hotwick.run("diff", "a.hwk", "b.hwk", *options, **settings)
    return run


@pytest.fixture
def functions(diff):
    def run(*arguments):
        listed = json.loads(diff(*arguments, "-f", "json").stdout)["functions"]
        return {function["name"]: function for function in listed}
    return run


@pytest.fixture
def folded(diff):
    return lambda *arguments: diff(*arguments, "-f", "folded").stdout.splitlines()


def changed(functions):
    return {name for name, function in functions.items()
            if not (function["self"]["noise"] and function["total"]["noise"])}


def test_table_puts_real_changes_first_and_marks_noise(diff):
    result = diff(*example())
    assert result.stderr == ""
    assert result.stdout == """\
before: a.hwk, 10,000 cpu samples in 2.00 s, 100.0% with complete stacks, 0 lost
after:  b.hwk, 20,000 cpu samples in 2.00 s, 100.0% with complete stacks, 0 lost
Shares of samples; in all 10,000 → 20,000 (+100.0%)

  self                  total
before  after change   before  after change        function
 20.0%  45.0%  +25.0    20.0%  45.0%  +25.0        parse
 50.0%  27.0%  -23.0    50.0%  27.0%  -23.0        hash
 10.0%   0.0%  -10.0    10.0%   0.0%  -10.0   gone old
  0.0%   7.5%   +7.5     0.0%   7.5%   +7.5   new  fresh
 20.0%  20.5%   +0.5~   20.0%  20.5%   +0.5~       io
  0.0%   0.0%      0   100.0% 100.0%      0        main

4 of 6 functions changed by more than sampling noise (~).
Changes are in percentage points; --absolute compares amounts.
"""


def test_absolute_compares_amounts(functions):
    found = functions(*example(), "--absolute")
    assert found["hash"]["self"] == {"before": 5000, "after": 5400, "change": 400, "noise": True}
    assert changed(found) == {"main", "parse", "io", "old", "fresh"}


def test_absolute_allows_for_different_rates(diff, functions, folded):
    slow, fast = profile_of({"work": 1000}), profile_of({"work": 4000})
    fast.rows["samples"] = [(time, count, value // 4, *rest)
                            for time, count, value, *rest in fast.rows["samples"]]
    assert functions(slow, fast, "--absolute")["work"]["self"]["change"] == 0
    assert "in all 1.00 s → 1.00 s" in diff(slow, fast).stdout
    assert "different rates" in diff(slow, fast, "--absolute", "--metric", "samples").stderr
    assert folded(slow, fast, "--absolute") == ["app;work 1000 4000"]


@pytest.mark.parametrize("no_color", ["", "1"])
def test_table_has_colour_on_a_terminal(diff, no_color):
    controller, terminal = pty.openpty()
    with open(controller, "rb", buffering=0) as screen, open(terminal, "wb") as stdout:
        diff(*example(), stdout=stdout, env=os.environ | {"TERM": "xterm", "NO_COLOR": no_color})
        shown = b""
        while b"amounts." not in shown:
            shown += screen.read(4096)
    assert (b"\x1b[1;31m +25.0" in shown) == (b"\x1b" in shown) == (not no_color)


def test_folded_keeps_raw_values(folded):
    assert folded(*example()) == [
        "app;main;fresh 0 1500", "app;main;hash 5000 5400", "app;main;io 2000 4100",
        "app;main;old 1000 0", "app;main;parse 2000 8000", "app;main;parse;parse 0 1000"]


def test_folded_has_each_stack_of_both_sides_once(folded):
    dice = random.Random(1)
    sides = [{";".join(dice.choices("abc", k=dice.randint(1, 6))): dice.randint(1, 99)
              for _ in range(200)} for _ in range(2)]
    assert sorted(folded(*map(profile_of, sides))) == sorted(
        f"app;{stack} {sides[0].get(stack, 0)} {sides[1].get(stack, 0)}"
        for stack in sides[0] | sides[1])


@pytest.mark.slow
@pytest.mark.parametrize("command", [lambda: ["perl", flamegraph_pl()],
                                     lambda: [inferno_flamegraph()]],
                         ids=["flamegraph.pl", "inferno"])
def test_other_tools_draw_the_folded_diff(diff, command):
    picture = subprocess.run(command(), input=diff(*example(), "-f", "folded").stdout, text=True,
                             capture_output=True, check=True).stdout
    assert "all (20,000 samples" in picture
    assert "hash (5,400 samples, 27.00%; +2.00%)" in picture


def test_svg_colours_changes_and_shows_what_vanished(diff, folder):
    diff(*example(), "-o", "d.svg")
    frames = {frame.findtext(SVG + "title"): (frame.get("class"), frame[1].get("width"))
              for frame in ElementTree.parse(folder / "d.svg").find(".//*[@id='frames']")}
    assert frames["old (10.0% → 0.0%, -10.0 points; self 10.0% → 0.0%)"] == ("gone", "5.000%")
    assert frames["io (20.0% → 20.5%, +0.5 points, within noise; self 20.0% → 20.5%)"][0] == "same"
    assert frames["parse (20.0% → 45.0%, +25.0 points; self 20.0% → 40.0%)"][0] == "more s2"
    assert frames["hash (50.0% → 27.0%, -23.0 points; self 50.0% → 27.0%)"][0] == "less s1"


def test_svg_keeps_its_colours_and_figures_when_it_zooms(diff, folder, tmp_path):
    diff(*example(), "-o", "d.svg")
    browser = Browser(tmp_path)
    try:
        browser.open(folder / "d.svg")
        box = "document.querySelector('#frames .gone rect').getBoundingClientRect().toJSON()"
        small = browser.evaluate(box)
        browser.point(small["x"] + 5, small["y"] + 5)
        assert "10.0% → 0.0%" in browser.evaluate("document.querySelector('#details').textContent")
        browser.click(small["x"] + 5, small["y"] + 5)
        assert browser.evaluate(box)["width"] == pytest.approx(20 * small["width"], rel=0.02)
        assert browser.exceptions == []
    finally:
        browser.close()


@pytest.mark.parametrize("form", ["table", "folded", "svg", "json", "html"])
def test_hostile_names_stay_text(diff, form):
    text = diff(hwk.example(), hwk.hostile(), "-f", form).stdout
    assert "\x1b" not in text and "\udcff" not in text
    if form == "svg":
        assert not list(ElementTree.fromstring(text).iter(SVG + "b"))
    elif form == "json":
        assert len(json.loads(text)["functions"]) == 12
    elif form == "html":
        assert "<b a=" not in text


@pytest.mark.parametrize("before, after, common", [
    ("parse.isra.0", "parse.constprop.1.cold", "parse"),
    ("parse", "parse.lto_priv.3", "parse"),
    ("parse.llvm.123456", "parse.llvm.98765", "parse"),
    ("f(int) [clone .part.0]", "f(int)", "f(int)"),
    ("app::run::h0123456789abcdef", "app::run::hfedcba9876543210", "app::run"),
    ("app[3c1c0a9b7d2e4f56]::run", "app[9f8e7d6c5b4a3921]::run", "app::run"),
    ("f()::{lambda(int)#1}::operator()(int)", "f()::{lambda(int)#2}::operator()(int)",
     "f()::{lambda(int)}::operator()(int)"),
    ("main::$_0::operator()()", "main::$_12::operator()()", "main::$_::operator()()"),
    ("main.serve.func1", "main.serve.func2.1", "main.serve.func"),
    ("App$$Lambda$14/0x0000000800c03000.apply", "App$$Lambda$15/0x0000000800c04a00.apply",
     "App$$Lambda.apply"),
    ("App$$Lambda/0x00007f01.run", "App$$Lambda/0x00007f9a.run", "App$$Lambda.run"),
    ("ns::Map<int>::find", "ns::Map<int>::find(int const&) const", "ns::Map::find"),
])
def test_rebuilt_names_match(folded, before, after, common):
    assert folded(profile_of({before: 1}), profile_of({after: 2})) == [f"app;{common} 1 2"]


@pytest.mark.parametrize("before, after", [
    ("sha1", "sha256"), ("f(int)", "f(long)"), ("a::hash", "a::head"), ("f(int[3])", "f(int[4])"),
    ("main.func1x", "main.func2x"),
])
def test_other_names_stay_apart(folded, before, after):
    assert len(folded(profile_of({before: 1}), profile_of({after: 2}))) == 2


def test_lambdas_keep_their_numbers_if_both_sides_agree(folded):
    profile = profile_of({"{lambda()#1}": 1, "{lambda()#2}": 2})
    assert folded(profile, profile) == ["app;{lambda()#1} 1 1", "app;{lambda()#2} 2 2"]


def test_python_files_match_by_the_end_of_their_paths(folded):
    def python(root):
        profile = hwk.Profile()
        for count, package in enumerate(("json", "yaml"), 1):
            profile.sample(profile.frame("load", kind=hwk.RUNTIME,
                                         file=f"{root}/{package}/__init__.py"), count=count)
        return profile
    assert folded(python("/usr/lib/python3.11"), python("/opt/python3.13")) == [
        "app;load (/opt/python3.13/json/__init__.py) 1 1",
        "app;load (/opt/python3.13/yaml/__init__.py) 2 2"]


def test_inlining_changes_nothing_in_the_table(functions):
    inlined = hwk.Profile()
    inlined.sample(inlined.frame("main", "hash"), count=1000)
    found = functions(profile_of({"main;hash": 1000}), inlined)
    assert set(found) == {"main", "hash"} and not changed(found)


def unnamed(path, build_id, addresses):
    profile = hwk.Profile()
    for address in addresses:
        profile.sample(profile.frame(path=path, address=address))
    profile.rows["objects"] = [(profile.string(path), profile.string(build_id), 0, 0, b"")]
    return profile


def test_unnamed_code_of_one_build_matches_by_offset(folded):
    assert folded(unnamed("/a/old", "aa", [16, 32]), unnamed("/b/new", "aa", [16])) == [
        "app;new+0x10 1 1", "app;new+0x20 1 0"]


@pytest.mark.parametrize("before, after", [
    ("libz.so.1.2.13", "libz.so.1.3"), ("app", "app-v2"), ("app", "app")])
def test_unnamed_code_of_two_builds_is_one_function(diff, before, after):
    result = diff(unnamed(before, "aa", [16, 32]), unnamed(after, "bb", [16, 48, 64]),
                  "-f", "folded")
    assert result.stdout == f"app;{after}+[unnamed] 2 3\n"
    assert f"the builds of {after} differ" in result.stderr


def test_renamed_and_numbered_threads_match(folded):
    def program(name, *others):
        profile = profile_of({"main": 9}, thread=name)
        profile.rows["threads"] = [(10, 10, 0, profile.string(name), profile.string(name), 0, 0)]
        for thread in others:
            profile.sample("work", thread=thread)
        return profile
    assert folded(program("old", "pool-1", "gc"), program("new", "pool-7", "pool-12", "log")) == [
        "gc;work 1 0", "log;work 0 1", "new;main 9 9", "pool-N;work 1 2"]


def test_filters_apply_to_both_sides(folded):
    assert folded(hwk.example(), hwk.example(), "--thread", "worker") == [
        "worker;[truncated];hash 10 10"]


def draw(dice, weights, samples):
    counts = collections.Counter(dice.choices(range(len(weights)), weights, k=samples))
    return profile_of({f"group{index % 50};f{index}": count for index, count in counts.items()})


@pytest.mark.slow
@pytest.mark.parametrize("samples", [(20_000, 20_000), (500, 20_000)])
def test_noise_rarely_raises_a_false_alarm_among_thousands_of_functions(functions, samples):
    dice = random.Random(8)
    weights = [1 / rank for rank in range(1, 2001)]
    alarms = sum(bool(changed(functions(*(draw(dice, weights, count) for count in samples))))
                 for _ in range(12))
    assert alarms <= 1


def test_noise_lets_a_rise_from_5_to_7_percent_through(functions):
    dice = random.Random(8)
    found = sum("f0" in changed(functions(draw(dice, [5] + [1] * 95, 10_000),
                                          draw(dice, [7] + [93 / 95] * 95, 10_000)))
                for _ in range(40))
    assert found >= 34


def test_one_long_wait_that_doubles_is_no_noise(functions):
    def sleeper(seconds):
        profile = profile_of({"main;nap": 1}, event="offcpu")
        time, count, _, *rest = profile.rows["samples"][0]
        profile.rows["samples"] = [(time, count, seconds * 10**9, *rest)]
        return profile
    assert "nap" in changed(functions(sleeper(1), sleeper(2), "--absolute",
                                      "--metric", "nanoseconds"))


def heap(allocated, live, sample_bytes=None):
    profile = hwk.Heap()
    profile.site("main", "load", "malloc", allocated=(100, allocated), live=(1, live), peak=live)
    if sample_bytes:
        profile.property("sample_bytes", sample_bytes)
    return profile


@pytest.mark.parametrize("sample_bytes, is_noise", [(None, False), ("4096", True)])
def test_only_a_sampled_heap_has_noise(functions, sample_bytes, is_noise):
    found = functions(heap(100_000, 0, sample_bytes), heap(110_000, 0, sample_bytes),
                      "--absolute", "--metric", "alloc_bytes")
    assert found["load"]["self"] == {
        "before": 100_000, "after": 110_000, "change": 10_000, "noise": is_noise}


def test_gate_names_the_culprits_and_still_writes_the_report(diff, folder):
    result = diff(*example(), "--fail-above", "5", "-o", "d.folded", status=REGRESSION)
    assert result.stderr == """\
hotwick: regression: parse: self 20.0% → 45.0% (+25.0 points)
hotwick: regression: fresh: self 0.0% → 7.5% (+7.5 points)
hotwick: failed: growth of more than 5 percentage points
"""
    assert "app;main;old 1000 0" in (folder / "d.folded").read_text()


@pytest.mark.parametrize("options, status", [
    (["24.9%"], REGRESSION), (["25"], 0), (["99", "--absolute"], REGRESSION),
    (["100", "--absolute"], 0)])
def test_gate_fails_only_above_its_limit(diff, options, status):
    verdict = diff(*example(), "--fail-above", *options, status=status).stderr
    assert ("failed" if status else "passed") in verdict


def test_gate_sees_growth_that_is_spread_over_callees(diff):
    def spread(count):
        return profile_of({"rest": 9000} | {f"load;f{index}": count for index in range(100)})
    result = diff(spread(10), spread(30), "--fail-above", "5", status=REGRESSION)
    assert "load: total 10.0% → 25.0%" in result.stderr


def test_gate_passes_noise_and_says_so(diff):
    result = diff(profile_of({"a": 5, "b": 5}), profile_of({"a": 8, "b": 2}), "--fail-above", "1")
    assert "record for longer" in result.stderr


@pytest.mark.parametrize("empty", ["a.hwk", "b.hwk"])
def test_gate_refuses_an_empty_side(diff, empty):
    sides = [hwk.Profile() if name == empty else hwk.example() for name in ("a.hwk", "b.hwk")]
    assert f"{empty}: No samples" in diff(*sides).stderr
    assert f"{empty} is empty" in diff(*sides, "--fail-above", "5", status=1).stderr


def test_gate_catches_a_first_leak(diff):
    options = "--absolute", "--metric", "live_bytes", "--fail-above", "5"
    assert "passed" in diff(heap(900, 0), heap(900, 0), *options).stderr
    assert "load: self" in diff(heap(900, 0), heap(900, 64), *options, status=REGRESSION).stderr


def test_different_events_are_refused_by_name(diff):
    assert "a.hwk (samples of cpu) with b.hwk (peak_bytes of heap)" in diff(
        hwk.example(), heap(1, 1), status=1).stderr
    assert "a.hwk (samples of cpu) with b.hwk (samples of cycles)" in diff(
        hwk.example(), hwk.example(event="cycles"), status=1).stderr


@pytest.mark.parametrize("arguments, cause", [
    (["a.hwk"], "two profiles"), (["-", "-"], "only one"),
    (["a.hwk", "b.hwk", "-o", "b.hwk"], "recording's name"),
    (["a.hwk", "b.hwk", "-o", "d.pb.gz"], "no pprof format"),
    (["a.hwk", "b.hwk", "--fail-above", "-1"], "--fail-above")])
def test_wrong_usage_is_named(hotwick, arguments, cause):
    assert cause in hotwick.run("diff", *arguments, status=2).stderr


@pytest.mark.parametrize("form", ["folded", "pprof"])
@pytest.mark.parametrize("order", [1, -1])
def test_an_import_matches_the_recording_that_it_came_from(hotwick, folder, form, order):
    profile = hwk.example()
    profile.sample(profile.frame("load", kind=hwk.RUNTIME, file="/src/app.py"), count=7)
    profile.sample(profile.frame("main", "inlined"), profile.frame(address=64), count=3)
    hotwick.run("report", profile.save(folder / "a.hwk"), "-f", form, "-o", "copy")
    lines = hotwick.run("diff", *["a.hwk", "copy"][::order], "-f", "folded").stdout.splitlines()
    assert [line.split()[-2:] for line in lines] == [
        [str(count)] * 2 for count in (7, 3, 45, 15, 30, 10)]


def test_text_without_threads_or_marks_matches_a_recording(hotwick, folder):
    profile = hwk.Profile()
    profile.sample("main", profile.frame("vfs_write", kind=hwk.KERNEL), count=30)
    result = hotwick.run("diff", profile.save(folder / "a.hwk"), "-", "-f", "folded",
                         input="main;vfs_write 40\r\n")
    assert result.stdout == "main;vfs_write_[k] 30 40\n"


def test_fractions_compare_with_whole_numbers(hotwick, folder):
    (folder / "a.txt").write_text("main;a 1\nmain;b 3\n")
    (folder / "b.txt").write_text("main;a 2.5\nmain;b 1.5\n")
    result = hotwick.run("diff", "a.txt", "b.txt", "-f", "folded", "--fail-above", "5",
                         status=REGRESSION)
    assert result.stdout == "main;a 1 2.5\nmain;b 3 1.5\n"


@pytest.mark.parametrize("order, side", [(1, "AFTER"), (-1, "BEFORE")])
def test_side_without_symbols_gets_a_warning(diff, order, side):
    named, bare = profile_of({"work": 10}), hwk.Profile()
    bare.sample(bare.frame(), count=10)
    bare.rows["objects"] = [(*row[:3], 0, *row[4:]) for row in bare.rows["objects"]]
    assert diff(*(named, bare)[::order]).stderr.count(f"app has no symbols in {side}") == 1
    assert diff(bare, bare).stderr == ""


def test_suffix_means_what_it_does_for_report(diff, folder):
    assert "no speedscope format" in diff(*example(), "-o", "d.speedscope.json", status=2).stderr
    diff(*example(), "-o", "d.htm")
    assert "<html" in (folder / "d.htm").read_text()
