"""Every format from every command, and the JSON formats in the programs that read them."""

import gzip
import json
import re
import subprocess
from collections import Counter
from xml.etree import ElementTree

import pytest

from support import hwk, viewers
from support.host import TIMEOUT_S, require

MS = hwk.PERIOD_NS
SVG = "{http://www.w3.org/2000/svg}"

# Each format's suffix, and whether bytes are of that format.
FORMATS = {
    "folded": (".folded", lambda data: re.fullmatch(r"(.+ \d+\n)*", data.decode())),
    "html": (".html", lambda data: data.decode().lower().startswith("<!doctype html")),
    "svg": (".svg", lambda data: ElementTree.fromstring(data).tag == SVG + "svg"),
    "pprof": (".pb.gz", lambda data: decodes_as_protobuf(gzip.decompress(data))),
    "otlp": (".otlp", lambda data: decodes_as_protobuf(data)),
    "speedscope": (".speedscope.json", lambda data: json.loads(data.decode())["profiles"]),
    "firefox": (".firefox.json", lambda data: json.loads(data.decode())["threads"]),
    "json": (".json", lambda data: json.loads(data.decode())["version"] == 1),
}
LISTINGS = ("top", "tree")


def decodes_as_protobuf(data):
    return subprocess.run([require("protoc"), "--decode_raw"], input=data, capture_output=True,
                          timeout=TIMEOUT_S).returncode == 0


def mixed():
    profile = hwk.example()
    profile.sample("main", profile.frame("load", "decode", file="src/load.c"), count=4, tid=11)
    profile.sample(profile.frame("hot", kind=hwk.JIT), count=3, pid=20, tid=20, thread="node")
    profile.sample(count=2, tid=11)
    return profile


def heap():
    profile = hwk.Heap()
    profile.site("main", "load", "malloc", allocated=(10, 9000), live=(1, 100), peak=7000)
    profile.site("main", "keep", "malloc", allocated=(2, 500), live=(2, 500), peak=200)
    profile.rows["timeline"] = [(1 * MS, 300), (2 * MS, 7200), (3 * MS, 600)]
    return profile


def python():
    profile = hwk.Profile()
    profile.runtime("/bin/python3", [])
    loop = profile.frame("_PyEval_EvalFrameDefault", path="/bin/python3")
    work = profile.frame("work", kind=hwk.RUNTIME, file="src/app.py")
    profile.sample("_start", loop, work, count=7)
    profile.sample("_start", loop, work, profile.frame("deflate", path="/lib/libz.so"), count=2)
    return profile


def waiting():
    profile = hwk.Profile("offcpu")
    profile.rows["series"] = [
        tuple(map(profile.string, ("offcpu", "samples", "nanoseconds", "nanoseconds")))]
    profile.sample("main", "read", count=250)
    profile.sample("main", "sleep", count=40, tid=11)
    return profile


def at_times(*milliseconds):
    profile = hwk.Profile()
    for time in milliseconds:
        profile.sample("main", f"at {time}")
        profile.rows["samples"][-1] = (int(time * MS), *profile.rows["samples"][-1][1:])
    return profile


RECORDINGS = [mixed, heap, python, waiting, hwk.hostile, hwk.Profile]
every_recording = pytest.mark.parametrize("make", RECORDINGS)


@pytest.fixture
def write(hotwick, folder):
    """Saves a profile as the default recording, and returns the path of its report."""
    def run(profile, form, *options):
        profile.save(folder / "hotwick.hwk")
        path = folder / f"out{FORMATS[form][0]}"
        hotwick.run("report", "-o", path, *options)
        return path
    return run


@pytest.fixture
def load(write):
    return lambda *arguments: json.loads(write(*arguments).read_text())


@pytest.fixture
def firefox(write, folder):
    profiler = viewers.FirefoxProfiler(folder)

    def run(profile, *options):
        profiler.load(write(profile, "firefox", *options))
        return profiler
    yield run
    profiler.close()


def folded_stacks(hotwick, *options):
    """The stacks of the default recording, without their threads."""
    stacks = Counter()
    for line in hotwick.run("report", "-f", "folded", *options).stdout.split("\n")[:-1]:
        stack, value = line.rsplit(" ", 1)
        stacks[tuple(stack.split(";")[1:]) or ("[no frames]",)] += int(value)
    return stacks


def as_folded(stack):
    return tuple(name.replace(";", ":") for name in stack)


@pytest.mark.parametrize("form", FORMATS)
def test_suffix_chooses_the_format_in_record_and_report(hotwick, folder, form):
    suffix, is_valid = FORMATS[form]
    spin = "i=0; while [ $i -lt 20000 ]; do i=$((i + 1)); done"
    hotwick.run("record", "--engine", "perf", "-U", "-o", f"direct{suffix}", "--", "sh", "-c", spin)
    direct = (folder / f"direct{suffix}").read_bytes()
    assert direct and is_valid(direct)

    mixed().save(folder / "hotwick.hwk")
    hotwick.run("report", "-o", f"BY_NAME{suffix.upper()}")
    hotwick.run("report", "-f", form, "-o", "by_option")
    report = (folder / "by_option").read_bytes()
    assert is_valid(report) and report == (folder / f"BY_NAME{suffix.upper()}").read_bytes()


@pytest.mark.root
def test_heap_writes_a_format_directly(hotwick, folder):
    hotwick.run("heap", "-o", "heap.firefox.json", "--", "sh", "-c", "x=$(echo a)")
    report = json.loads((folder / "heap.firefox.json").read_text())
    assert report["threads"][0]["samples"]["weightType"] == "bytes"
    assert sum(report["threads"][0]["samples"]["weight"]) > 0


@every_recording
def test_every_format_takes_every_recording(hotwick, write, make):
    for form, (_, is_valid) in FORMATS.items():
        assert is_valid(write(make(), form).read_bytes()), form
    for form in (*LISTINGS, "folded", "speedscope", "firefox", "json"):
        text = hotwick.run("report", "-f", form).stdout
        assert not re.search("[\0-\t\v-\x1f\x7f-\x9f\u202e\udc80-\udcff]", text), form


@pytest.mark.slow
@every_recording
def test_speedscope_shows_the_reports_stacks(hotwick, browser, write, make):
    threads = viewers.open_in_speedscope(browser, write(make(), "speedscope"))
    shown = Counter()
    for stacks in threads.values():
        shown.update({as_folded(stack): value for stack, value in stacks.items()})
    assert shown == folded_stacks(hotwick, *(() if make is heap else ("--metric", "nanoseconds")))
    assert browser.exceptions == []


@pytest.mark.slow
def test_speedscope_keeps_threads_apart(browser, write):
    path = write(mixed(), "speedscope", "--metric", "samples")
    threads = viewers.open_in_speedscope(browser, path)
    assert {name: stacks.total() for name, stacks in threads.items()} == {
        "worker (pid 10, tid 10)": 100, "app (pid 10, tid 11)": 6, "node (pid 20, tid 20)": 3}


def test_speedscope_keeps_order_and_gaps_but_not_jitter(load):
    report = load(at_times(6.25, 5, 50), "speedscope")
    (thread,) = report["profiles"]
    leaves = [stack and report["shared"]["frames"][stack[-1]]["name"]
              for stack in thread["samples"]]
    assert leaves == ["at 5", "at 6.25", [], "at 50"]
    assert thread["weights"] == [MS, MS, 43 * MS, MS]
    assert (thread["startValue"], thread["endValue"]) == (5 * MS, 51 * MS)


@pytest.mark.slow
@every_recording
def test_firefox_profiler_shows_the_reports_functions(hotwick, firefox, make):
    shown = firefox(make()).functions()
    own, total = Counter(), Counter()
    for stack, value in folded_stacks(hotwick).items():
        names = [re.sub(r"_\[[ijk]\]$", "", name) for name in stack]
        value = value / MS if make is waiting else value
        own[names[-1]] += value
        total.update(dict.fromkeys(names, value))
    assert dict(zip(as_folded(shown), shown.values())) == {
        name: (own[name], total[name]) for name in total}


@pytest.mark.slow
def test_firefox_profiler_shows_processes_categories_and_the_trigger(firefox):
    profile = mixed()
    for key, value in (("trigger", "io"), ("trigger_percent", "40"), ("trigger_threshold", "25"),
                       ("trigger_time_ns", str(3 * MS))):
        profile.property(key, value)
    profiler = firefox(profile)
    assert [(thread["pid"], thread["tid"], thread["markerCount"])
            for thread in profiler.threads()] == [("10", 10, 1), ("10", 11, 0), ("20", 20, 0)]

    assert [{row["name"]: row["samples"] for row in answer["categoryBreakdown"]["categories"]}
            for answer in profiler.ask_each_thread("samples")] == [
        {"Native": 70, "Kernel": 30}, {"Inlined": 4, "Other": 2}, {"JIT": 3}]
    (group,) = profiler.ask("thread", "markers", "--thread", "t-0")["byType"]
    (marker,) = group["topMarkers"]
    assert (marker["label"], marker["start"]) == ("io stalled for 40%", 3)


@pytest.mark.slow
def test_firefox_profiler_shows_live_bytes(firefox):
    (counter,) = firefox(heap()).ask("counter", "list")["counters"]
    assert {stat["source"]: stat["value"] for stat in counter["stats"]}["count-range"] == 7200


def test_firefox_keeps_times_and_adds_no_samples(load):
    samples = load(at_times(6.25, 5, 50), "firefox")["threads"][0]["samples"]
    assert (samples["time"], samples["threadCPUDelta"]) == ([5, 6.25, 50], [MS] * 3)


def test_firefox_keeps_two_processes_with_one_pid_apart(load):
    profile = hwk.Profile()
    profile.sample("first")
    profile.sample("second", thread="later")
    profile.rows["threads"][1] = (10, 10, 1, *profile.rows["threads"][1][3:])
    assert [thread["pid"] for thread in load(profile, "firefox")["threads"]] == ["10", "10.1"]


def test_firefox_has_build_ids_inlines_and_lines(load):
    profile = hwk.Profile()
    profile.sample(profile.frame("load", "decode", file="src/load.c", address=0x1234, offset=4))
    report = load(profile, "firefox")
    (library,) = report["libs"]
    assert (library["path"], library["codeId"]) == ("/bin/app", "ab12")
    assert library["breakpadId"] == "000012AB" + "0" * 25

    shared = report["shared"]
    frames = shared["frameTable"]
    assert (frames["inlineDepth"], frames["line"]) == ([0, 1], [7, 7])
    assert (frames["address"], shared["nativeSymbols"]["address"]) == ([0x1234] * 2, [0x1230])
    assert [shared["stringArray"][name] for name in shared["sources"]["filename"]] == ["src/load.c"]


@every_recording
def test_json_has_the_reports_stacks(hotwick, load, make):
    report = load(make(), "json")
    stacks = Counter()
    for stack in report["stacks"]:
        names = [report["functions"][index]["name"] for index in stack["frames"]]
        stacks[as_folded(names) or ("[no frames]",)] += stack["value"]
    assert stacks == folded_stacks(hotwick)
    assert report["total"] == stacks.total() == sum(row["self"] for row in report["functions"])
    assert report["info"] == hotwick.info()


def test_json_fields(load):
    report = load(hwk.example(), "json", "--grep", "parse")
    del report["info"]
    assert report == {
        "version": 1, "event": "cpu", "metric": "samples", "filter": "--grep parse",
        "total": 60, "unfiltered_total": 100, "samples": 60, "truncated": 0,
        "functions": [
            {"name": "parse", "module": "app", "kind": "native", "self": 60, "total": 60},
            {"name": "main", "module": "app", "kind": "native", "self": 0, "total": 60}],
        "stacks": [{"thread": "app", "frames": [1, 0], "value": 45},
                   {"thread": "app", "frames": [1, 0, 0], "value": 15}],
    }


@pytest.mark.slow
@pytest.mark.parametrize("make", [mixed, heap, python, hwk.hostile])
@pytest.mark.parametrize("program", [viewers.flamegraph_pl, viewers.inferno_flamegraph])
def test_flame_graph_programs_read_folded(hotwick, write, program, make):
    command = [program(), "--minwidth", "0", write(make(), "folded")]
    if program is viewers.flamegraph_pl:
        command.insert(0, require("perl"))
    svg = subprocess.check_output(command, timeout=TIMEOUT_S).decode()
    drawn = re.findall(r"<title>([^<]*) \(([\d,]+) samples", svg)
    drawn = {name: int(value.replace(",", "")) for name, value in drawn}
    stacks = folded_stacks(hotwick)
    assert drawn["all"] == stacks.total()
    assert drawn.get("main", 0) == sum(stacks[stack] for stack in stacks if stack[0] == "main")
