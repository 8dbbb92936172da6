"""Reading pprof: messages that are encoded here, Go's own profiles, and hotwick's export."""

import gzip
import json
import re

import pytest

from support import hwk, wire
from support.builder import source_path
from support.host import require

STRINGS = ["", "samples", "count", "cpu", "milliseconds", "main", "inner", "leaf", "a.c",
           "/lib/libz.so", "thread", "worker", "pid", "read", "bytes"]
FAR = 2**62


def field(number, *parts):
    if parts and isinstance(parts[0], int):
        return b"".join(hwk.leb(number << 3) + hwk.leb(part % 2**64) for part in parts)
    return hwk.leb(number << 3 | 2) + hwk.leb(len(b"".join(parts))) + b"".join(parts)


def packed(number, *values):
    return field(number, *(hwk.leb(value % 2**64) for value in values))


def text(number, string):
    return field(number, STRINGS.index(string))


def sample(locations, values, *labels, repeated=packed):
    return field(2, repeated(1, *locations), repeated(2, *values), *labels)


def line(function, number=0):
    return field(4, field(1, function), field(2, number))


TYPES = [field(1, text(1, name), text(2, unit))
         for name, unit in (("samples", "count"), ("cpu", "milliseconds"), ("read", "bytes"))]
TABLES = [
    field(3, field(1, 77), field(2, 0x7000), field(3, 0x9000), field(4, 0x1000),
          text(5, "/lib/libz.so")),
    field(4, field(1, FAR), line(20, 4), line(10, 9)),
    field(4, field(1, 5), line(30)),
    field(4, field(1, 6), field(2, 77), field(3, 0x7abc)),
    field(4, field(1, 7), field(3, 0xdead)),
    field(5, field(1, 10), text(2, "main"), text(4, "a.c")),
    field(5, field(1, 20), text(2, "inner"), text(4, "a.c")),
    field(5, field(1, 30), text(3, "leaf")),
    *(field(6, string.encode()) for string in STRINGS),
]
LABELS = field(3, text(1, "thread"), text(2, "worker")), field(3, text(1, "pid"), field(3, 42))


def message(*parts):
    return b"".join([*TYPES, *parts, *TABLES])


@pytest.fixture
def report(hotwick, folder):
    def run(contents, *options, status=0):
        (folder / "in").write_bytes(contents)
        return hotwick.run("report", "in", "-f", "folded", *options, status=status)
    return run


@pytest.mark.parametrize("repeated", [packed, field])
@pytest.mark.parametrize("encode", [
    lambda parts: message(*parts),
    lambda parts: gzip.compress(message(*parts)),
    lambda parts: b"".join([field(99, 1), *TABLES, *parts, *TYPES]),
])
def test_any_encoding_gives_the_same_stacks(report, encode, repeated):
    contents = encode([sample([5, FAR], [1, 2, 30], repeated=repeated),
                       sample([7, 6], [4, 5, 60], *LABELS, repeated=repeated)])
    stacks = "main;inner_[i];leaf {}\nworker;libz.so+0x1abc;0xdead {}\n"
    assert report(contents).stdout == stacks.format(30, 60)
    assert report(contents, "--metric", "samples").stdout == stacks.format(1, 4)
    assert report(contents, "--metric", "nanoseconds").stdout == stacks.format(2000000, 5000000)


def test_first_field_may_be_long(report):
    contents = sample([5] * 9000, [1, 2, 3]) + message()
    assert report(contents).stdout == ";".join(["leaf"] * 9000) + " 3\n"


def test_default_type_labels_and_lines(report):
    contents = message(sample([FAR], [1, 2, 3], *LABELS), sample([5], [4, 5, 6]),
                       text(14, "samples"))
    assert report(contents, "--pid", "42", "--lines").stdout == (
        "worker;main (a.c:9);inner (a.c:4)_[i] 1\n")
    refusal = report(contents, "--metric", "x", status=1).stderr
    assert "it has: samples, nanoseconds, read_bytes" in refusal


WIDE = field(4, field(1, 8), *[line(10)] * 256)


@pytest.mark.parametrize("contents, complaint", [
    (message(sample([5], [1, -2, 3])), "sample 1: its value for 'cpu' is negative"),
    (message(sample([5], [1, FAR, 3])), "more than 64 bits"),
    (message(sample([5], [1])), "1 values for 3 sample types"),
    (message(sample([9], [1, 2, 3])), "location 9 is missing"),
    (message(sample([8], [1, 2, 3]), field(4, field(1, 8), line(3))), "function 3 is missing"),
    (message(field(4, field(1, 5))), "two locations have the id 5"),
    (message(field(14, 999)), "string 999 is missing"),
    (message()[:-2], "cut off or damaged"),
    (message(*TYPES * 22), "more sample types than the limit of 64"),
    (message(sample([5] * 16385, [1, 2, 3])), "more frames than the limit of 16,384"),
    (message() + field(6, b"x" * 65537), "name longer than the limit of 65,536"),
    (message(WIDE, sample([8] * 16384, [1, 2, 3])), "limit of 16,777,216 bytes for a stack"),
    (message(WIDE, *(sample([8] * 9000 + [5] * count, [1, 2, 3]) for count in range(9))),
     "past the limit of 16,000,000 frames"),
    (gzip.compress(message()) + gzip.compress(bytes(1 << 20)) * 4000, "limit of 256 MiB"),
], ids=range(14))
def test_bad_message_is_refused_by_name(report, contents, complaint):
    assert complaint in report(contents, status=1).stderr


def test_damage_never_crashes(report):
    whole = message(sample([7, 6, 5, FAR], [4, 5, 60], *LABELS))
    for at in range(0, len(whole), 2):
        damaged = whole[:at] + bytes([whole[at] ^ 1 << at // 2 % 8]) + whole[at + 1:]
        assert report(damaged, status=None).returncode in (0, 1)


def heap():
    profile = hwk.Heap()
    profile.site("main", "grow", allocated=(5, 500), live=(2, 200), peak=300)
    return profile


@pytest.mark.parametrize("make, options", [
    (wire.varied, ()), (wire.varied, ("--lines",)), (wire.varied, ("--metric", "nanoseconds")),
    (wire.varied, ("--pid", "20")), (hwk.hostile, ()), (heap, ()),
    (heap, ("--metric", "live_count")), (heap, ("--metric", "alloc_bytes")),
    (lambda: hwk.example(event="offcpu"), ("-e", "offcpu", "--metric", "nanoseconds")),
    (lambda: hwk.example(event="page-faults", metrics=("samples", "events")),
     ("-e", "page-faults", "--metric", "events")),
])
def test_own_export_round_trips(hotwick, folder, make, options):
    make().save(folder / "hotwick.hwk")
    hotwick.run("report", "-o", "out.pb.gz")
    expected = hotwick.run("report", "-f", "folded", *options).stdout
    assert expected == hotwick.run("report", "out.pb.gz", "-f", "folded", *options).stdout != ""


@pytest.mark.slow
def test_go_profiles_have_the_totals_of_go_tool_pprof(hotwick):
    def go(*arguments):
        return hotwick.finish(hotwick.spawn(require("go"), *arguments), timeout=300).stdout

    go("run", source_path("self_profiled.go"))
    for name, kind, metric, unit in [
        ("cpu", "samples", "samples", ""), ("cpu", "", "", "ns"), ("heap", "", "", "B"),
        ("heap", "alloc_objects", "alloc_count", ""), ("block", "", "", "ns"),
        ("goroutine", "", "", ""),
    ]:
        table = go("tool", "pprof", "-top", "-nodefraction=0", f"-sample_index={kind}",
                   f"-unit={unit or 'minimum'}", f"{name}.pprof")
        rows = re.findall(r"(?m)^ *([1-9]\d*)\w* .*%  (\S+)", table)
        ours = json.loads(hotwick.run("report", f"{name}.pprof", "-f", "json",
                                      *["--metric", metric] * bool(metric)).stdout)
        assert ours["total"] == int(re.search(r"of (\d+)\w* total", table)[1]) > 0
        own = {function: 0 for _, function in rows}
        for function in ours["functions"]:
            if function["self"]:
                own[function["name"].removesuffix("_[i]")] += function["self"]
        assert own == {function: int(value) for value, function in rows}

    refusal = hotwick.run("report", "cpu.pprof", "heap.pprof", status=1).stderr
    assert "nanoseconds of cpu" in refusal and "live_bytes of heap" in refusal
    for name in "heap", "goroutine", "block":
        assert "pprof's old text" in hotwick.run("report", f"{name}-text.pprof", status=1).stderr


@pytest.mark.parametrize("default", ["alloc_space", "inuse_space"])
def test_heap_profile_of_an_interval_gives_what_was_allocated(hotwick, report, default):
    """As Go serves allocs?seconds=5 and heap?seconds=5."""
    added = ["alloc_objects", "alloc_space", "inuse_objects", "inuse_space"]
    types = [field(1, field(1, len(STRINGS) + index), text(2, unit))
             for index, unit in enumerate(["count", "bytes"] * 2)]
    contents = b"".join([
        *types, sample([FAR], [3, 300, 1, 100]), sample([5], [2, 20, -4, -40]),
        sample([6], [0, 0, -1, -8]), field(14, len(STRINGS) + added.index(default)), *TABLES,
        *(field(6, name.encode()) for name in added)])

    result = report(contents)
    assert result.stdout == "leaf 20\nmain;inner_[i] 300\n"
    assert "left out live_count and live_bytes" in result.stderr
    assert report(contents, "--metric", "alloc_count").stdout == "leaf 2\nmain;inner_[i] 3\n"
    assert "no metric" in report(contents, "--metric", "live_bytes", status=1).stderr
    assert "leaf" in hotwick.run("report", "in").stdout


def test_own_export_keeps_jit_frames(hotwick, folder):
    profile = hwk.Profile()
    profile.sample("main", profile.frame("hot", kind=hwk.JIT), count=3)
    hotwick.run("report", profile.save(folder / "jit.hwk"), "-o", "jit.pb.gz")
    assert hotwick.run("report", "jit.pb.gz", "-f", "folded").stdout.endswith(";main;hot_[j] 3\n")
