"""What an HTML page holds, and what its model makes of it."""

import json
import random
import re

import pytest

from support import hwk
from support.host import require
from support.page.model import PageModel

MS = hwk.PERIOD_NS


@pytest.fixture
def page(hotwick, folder, browser):
    """Saves a profile as in.hwk, and opens its page."""
    def make(profile, *options, finished=True):
        profile.save(folder / "in.hwk", finished)
        hotwick.run("report", "in.hwk", "-o", "out.html", *options)
        return PageModel(browser, folder / "out.html")
    return make


def folded(hotwick, *options, path="in.hwk"):
    lines = hotwick.run("report", path, "-f", "folded", *options).stdout.splitlines()
    return {stack: int(weight) for stack, weight in (line.rsplit(" ", 1) for line in lines)}


def tangle():
    """Recursion, inlined and kernel frames and truncated stacks, in threads that share names."""
    chance = random.Random(1)
    profile = hwk.Profile()
    frames = [profile.frame(f"f{i % 7}", *[f"f{i % 3}"] * (i % 2), file="a.c", line=i + 1)
              for i in range(12)]
    frames.append(profile.frame("schedule", kind=hwk.KERNEL))
    for _ in range(1500):
        tid = chance.randrange(6)
        profile.sample(*chance.choices(frames, k=chance.randint(1, 6)),
                       count=chance.randint(1, 300), stop=chance.choice(["", "", "too_deep"]),
                       thread=f"t{tid % 4}", tid=100 + tid, pid=100 + tid // 3 * 3,
                       container="web" * (tid == 5))
    return profile


def test_stacks_equal_the_folded_report_under_every_filter(page, hotwick):
    model = page(tangle())
    pids = [process["pid"] for process in model.recording["processes"]]
    tids = [thread["tid"] for thread in model.recording["threads"]]

    assert model.stacks() == folded(hotwick)
    assert model.stacks(measure=1) == folded(hotwick, "--metric", "nanoseconds")
    assert model.stacks(processes=[pids.index(103)]) == folded(hotwick, "--pid", "103")
    assert model.stacks(threads=[tids.index(101)]) == folded(hotwick, "--thread", "101")
    assert model.stacks(containers=["web"]) == folded(hotwick, "--thread", "105")
    assert model.stacks(rangeNs=[200 * MS, 700 * MS]) == folded(
        hotwick, "--from", "200ms", "--to", "700ms")
    assert model.stacks(inverted=True) == {
        ";".join(reversed(stack.split(";"))): weight for stack, weight in folded(hotwick).items()}


def test_function_totals_count_each_stack_once(page, hotwick):
    model = page(tangle())
    stacks = [(stack.split(";")[1:], weight) for stack, weight in folded(hotwick).items()]

    def weigh(holds):
        return sum(weight for frames, weight in stacks if holds(frames))

    names = {name for frames, _ in stacks for name in frames}
    assert model.functions() == {
        name: (weigh(lambda frames: frames[-1] == name), weigh(lambda frames: name in frames))
        for name in names}

    calls = {(a, b): weight for a in names for b in names if "f2" in (a, b)
             if (weight := weigh(lambda frames: (a, b) in zip(frames, frames[1:])))}
    assert model.neighbours("f2") == ({a: n for (a, b), n in calls.items() if b == "f2"},
                                      {b: n for (a, b), n in calls.items() if a == "f2"})
    assert model.ask("matches", search="^F[56]$")["total"] == weigh({"f5", "f6"}.intersection)


def test_tree_is_in_pre_order_with_the_heaviest_sibling_first(page):
    tree = page(hwk.example()).ask("tree", mergeThreads=True)
    assert tree["total"] == [100, 90, 60, 15, 30, 30, 10, 10]
    assert tree["parent"] == [0, 0, 1, 2, 1, 4, 0, 6]
    assert tree["size"] == [8, 5, 2, 1, 2, 1, 2, 1]
    assert tree["depth"] == 3


def test_hidden_frames_give_their_weight_to_the_caller(page):
    model = page(hwk.example())
    assert model.functions(hideKernel=True)["write"] == (30, 30)
    assert model.stacks(hideNative=True) == {
        "app;[hidden frames]": 60, "app;vfs_write_[k]": 30, "worker;[truncated]": 10}


def test_filters_of_the_command_apply_to_every_measure(page):
    model = page(hwk.example(), "--metric", "nanoseconds", "--grep", "parse")
    assert [(each["metric"], each["unit"], each["samples"])
            for each in model.recording["measures"]] == [
        ("nanoseconds", "nanoseconds", 60), ("samples", "count", 60)]
    assert model.ask("totals", measure=1) == {"all": 60, "kept": 60, "keptBefore": 0}
    assert "--grep parse" in dict(model.recording["facts"])["filter"]


def test_wait_covers_its_whole_time(page):
    model = page(hwk.waits())
    assert model.ask("activity", [[0]], 8) == [[250 * MS] * 6 + [0, 0]]
    assert model.stacks(rangeNs=[900 * MS, 1200 * MS]) == {
        "app;read": 100 * MS, "app;poll": 200 * MS}


def test_lines_and_activity(page):
    profile = hwk.Profile()
    loop, call = (profile.frame("work", file="/src/a.c", line=line) for line in (10, 20))
    profile.sample(call, call, loop, count=3)
    profile.sample(call, "other", count=4, tid=11)
    profile.sample(loop, profile.frame("page_fault", kind=hwk.KERNEL), count=2)
    model = page(profile)

    assert model.ask("lines", selected="work") == [
        {"file": "/src/a.c", "line": 20, "self": 0, "total": 7},
        {"file": "/src/a.c", "line": 10, "self": 3, "total": 5}]
    assert model.ask("lines", selected="other") == []
    assert model.ask("lines", selected="work", hideKernel=True)[1]["self"] == 5
    assert model.ask("threadTotals") == [5, 4]
    rows = model.ask("activity", [[0, 1], [1]], 2000)
    assert [row[:3] for row in rows] == [[3, 4, 2], [0, 4, 0]]


def test_heap_has_its_metrics_curve_and_peak(page):
    heap = hwk.Heap()
    heap.site("main", "cache", allocated=(5, 5000), live=(2, 2000), peak=4000)
    heap.site("main", "parse", allocated=(1, 1 << 40), peak=100)
    heap.rows["timeline"] = [(0, 100), (5 * MS, 4100), (9 * MS, 2000)]
    model = page(heap)

    assert {each["metric"]: (model.ask("totals", measure=index)["kept"], each["hasTime"])
            for index, each in enumerate(model.recording["measures"])} == {
        "peak_bytes": (4100, False), "alloc_count": (6, True),
        "alloc_bytes": (5000 + (1 << 40), True), "live_count": (2, False),
        "live_bytes": (2000, False)}
    assert model.ask("totals", rangeNs=[7 * MS, 8 * MS])["kept"] == 4100
    assert model.recording["curves"][0]["values"] == [100, 4100, 2000]
    assert model.recording["marks"] == [{"timeNs": 5 * MS, "text": "peak: 4.1 kB"}]


def test_burst_has_its_pressure_and_trigger(page):
    profile = hwk.example()
    profile.rows["pressure"] = [(0, 0, 0, 0), (1500 * MS, 20_000, 425_000, 0)]
    for key, value in {"trigger": "memory", "trigger_percent": "42.5", "trigger_threshold": "10",
                       "trigger_time_ns": str(1500 * MS), "pressure_of": "the machine"}.items():
        profile.property(key, value)
    recording = page(profile).recording

    assert {curve["title"]: curve["values"] for curve in recording["curves"]} == {
        "cpu pressure": [0, 2], "memory pressure": [0, 42.5], "io pressure": [0, 0]}
    assert recording["marks"] == [
        {"timeNs": 1500 * MS, "text": "trigger: memory pressure of 42.5%"}]


def test_folded_text_gives_a_page_without_time(hotwick, folder, browser):
    hotwick.run("report", "-", "-o", "out.html", input="main;read_[k] 3\nmain 2\n")
    model = PageModel(browser, folder / "out.html")
    assert not model.recording["measures"][0]["hasTime"]
    assert model.stacks(mergeThreads=True) == {"main;read_[k]": 3, "main": 2}
    assert model.notices == []


def test_notices_name_the_share_and_the_fix(page):
    profile = hwk.Profile(lost=25)
    start = profile.frame(path="/lib/libc.so.6")
    profile.sample(start, profile.frame(path="/opt/stripped"), count=60)
    profile.property("engine", "perf")
    profile.sample(start, "main", count=15, stop="stack_copy_ended")
    profile.rows["warnings"].append((profile.string("cannot open /opt/gone"),))

    expected = [("25.0% of the samples (25) were lost", "-F"), ("unfinished", "Ctrl-C"),
                ("20.0% of the stacks (15)", "--engine bpf"),
                ("/opt/stripped: its unnamed functions hold 80.0%", "hotwick symbolize"),
                ("cannot open /opt/gone", "")]
    for (text, fix), (says, advises) in zip(page(profile, finished=False).notices, expected,
                                            strict=True):
        assert says in text and advises in fix


def test_advice_on_lost_heap_events_names_a_real_option(page, hotwick):
    heap = hwk.Heap(lost=5)
    heap.site("main", allocated=(1, 100), peak=100)
    (option,) = re.findall(r"--[\w-]+", page(heap).notices[0][1])

    assert f" {option} " in hotwick.run("heap", "--help").stdout


def test_empty_recording_says_why(page):
    model = page(hwk.Profile())
    assert "idle or ended too soon" in model.recording["measures"][0]["emptyReason"]
    assert model.ask("tree")["total"] == [0]
    assert model.functions() == {} and model.stacks(inverted=True) == {}


def test_hostile_names_stay_text(page, folder, browser):
    page(hwk.example())
    clean = (folder / "out.html").read_text()
    model = page(hwk.hostile())
    hostile = (folder / "out.html").read_text()

    assert set(model.functions()) >= {
        "semi;colon", "new\\x0aline\\x0d", "</script>]]><b a='\"'>&amp;\\", "broken\\xff\\xc3"}
    assert hostile.count("<") == clean.count("<")
    assert "</script>]]>" in browser.evaluate("document.title")
    assert browser.exceptions == []


def test_policy_lets_no_other_script_run(page, browser):
    page(hwk.example())
    assert browser.evaluate("""
        const script = document.createElement("script");
        script.textContent = "window.ran = true";
        document.body.append(script);
        window.ran ?? false""") is False


def test_deepest_stack_is_whole(page):
    profile = hwk.Profile()
    profile.sample(*[profile.frame("ping"), profile.frame("pong")] * 8192)
    model = page(profile)
    assert model.functions() == {"ping": (0, 1), "pong": (1, 1)}
    assert model.ask("tree", inverted=True)["depth"] == 16385


def test_cut_off_page_says_so(page, folder, browser):
    page(hwk.example())
    text = (folder / "out.html").read_text()
    (folder / "cut.html").write_text(text[:-60])
    with pytest.raises(AssertionError, match="cut off or damaged"):
        PageModel(browser, folder / "cut.html")


def test_python_stacks_come_with_and_without_internals(hotwick, folder, browser):
    script = "import json\nfor _ in range(300): json.dumps(list(range(500)), indent=1)"
    hotwick.run("record", "-o", "in.hwk", "--", require("python3"), "-c", script)
    hotwick.run("report", "in.hwk", "-o", "out.HTM")
    model = PageModel(browser, folder / "out.HTM")

    assert model.recording["hasInternals"]
    assert model.stacks() == folded(hotwick)
    assert model.stacks(allFrames=True) == folded(hotwick, "--all-frames")


@pytest.mark.parametrize("command", ["record", pytest.param("heap", marks=pytest.mark.root)])
def test_recording_commands_write_a_page(hotwick, folder, browser, command):
    hotwick.run(command, "-o", "out.html", "--", "sh", "-c", "seq 300000 | sort >/dev/null")
    model = PageModel(browser, folder / "out.html")
    assert "seq 300000" in model.recording["title"]
    assert any(re.match("sort;", stack) for stack in model.stacks())


def side(counts, path, pid):
    profile = hwk.Profile()
    for index, count in enumerate(counts):
        if count:
            profile.sample("main", profile.frame(f"f{index}", path=path), count=count, pid=pid,
                           tid=pid)
    return profile


@pytest.mark.parametrize("absolute", [False, True])
def test_diff_matches_frames_and_judges_noise_as_the_command_does(
        hotwick, folder, browser, absolute):
    side([5000, 0, 0, 40, 8, *[100] * 40], "/old/app", 10).save(folder / "a.hwk")
    side([7000, 3, 90, 0, 0, *range(40, 280, 6)], "/new/app-2", 20).save(folder / "b.hwk")
    command = ["diff", "a.hwk", "b.hwk", *["--absolute"] * absolute]
    hotwick.run(*command, "-o", "out.html")
    model = PageModel(browser, folder / "out.html")

    assert model.recording["diff"] == {"before": "a.hwk", "after": "b.hwk", "absolute": absolute}
    assert len(model.recording["threads"]) == 1
    assert model.stacks("selfBefore") == folded(hotwick, path="a.hwk")
    assert model.stacks() == folded(hotwick, path="b.hwk")

    rows = {model.names[row["label"]]: row for row in model.ask("functions")}
    ours = {name: model.ask("change", row["selfBefore"], row["self"], absolute=absolute)["isNoise"]
            for name, row in rows.items()}
    functions = json.loads(hotwick.run(*command, "-f", "json").stdout)["functions"]
    assert ours == {function["name"]: function["self"]["noise"] for function in functions}
    assert 10 < sum(ours.values()) < len(ours) - 10
