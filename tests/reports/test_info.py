"""`hotwick info`, and what the reader makes of sound and damaged files."""

import json
import re
import struct

import pytest

from support import hwk


@pytest.fixture
def info(hotwick, folder):
    """Returns the JSON and the messages for a file with these bytes."""
    def run(contents, status=0):
        (folder / "hotwick.hwk").write_bytes(contents)
        result = hotwick.run("info", "--json", status=status)
        return json.loads(result.stdout or "null"), result.stderr
    return run


def finished(chunks):
    return hwk.pack([*chunks, (hwk.END, b"")])


def test_json(info):
    assert info(finished(hwk.example(lost=4, paths=(97, 3)).chunks())) == ({
        "format_version": 1, "finished": True, "engine": "bpf", "events": ["cpu"],
        "start_unix_ns": 0, "duration_ns": 2_000_000_000, "samples": 100, "lost": 4,
        "complete": 90, "truncated": 10, "stop_reasons": {"too_deep": 10},
        "fast_path": 97, "slow_path": 3, "processes": 1,
        "objects": [{"path": path, "build_id": "ab12", "has_symbols": True}
                    for path in ("/bin/app", "/lib/libc.so.6")],
        "cgroups": [], "containers": [], "probes": [], "runtimes": [], "warnings": [],
        "properties": {"command": "./app --fast", "engine": "bpf"},
    }, "")


def test_text_gives_fast_path_share_and_stop_reasons(hotwick, folder):
    text = hotwick.run("info", hwk.example(paths=(97, 3)).save(folder / "a.hwk")).stdout
    assert re.search(r"^fast path +97 \(97.0%\)", text, re.M)
    assert re.search(r"^truncated +10 \(10.0%\)\n +10 too_deep$", text, re.M)


def test_runtime_is_listed_and_survives_symbolize(hotwick, info):
    profile = hwk.example()
    ranges = [[0x52b0f0, 0x538a4c], [0x42a1c0, 0x42c000]]
    profile.runtime("/bin/python3", ranges)
    expected = [{"kind": "cpython", "version": "3.11.2", "file": "/bin/python3", "ranges": ranges}]
    assert info(finished(profile.chunks()))[0]["runtimes"] == expected

    hotwick.run("symbolize", "-o", "named.hwk")
    assert hotwick.info("named.hwk")["runtimes"] == expected
    assert re.search("^runtime +cpython 3.11.2 in /bin/python3$", hotwick.run("info").stdout, re.M)


def test_hostile_names_stay_text(hotwick, info):
    facts, _ = info(finished(hwk.hostile().chunks()))
    assert facts["warnings"] == [
        name.encode(errors="surrogateescape").decode(errors="backslashreplace")
        for name in hwk.HOSTILE_NAMES]
    text = hotwick.run("info").stdout
    assert text.replace("\n", "").isprintable() and r"new\x0aline" in text


def test_unfinished_file_is_read_and_marked(hotwick, info):
    facts, messages = info(hwk.pack(hwk.example().chunks()))
    assert (facts["finished"], facts["samples"]) == (False, 100)
    assert "warning: hotwick.hwk is unfinished" in messages
    assert "the recording is unfinished" in hotwick.run("report").stdout


def test_unknown_kinds_and_columns_are_skipped(info):
    later = [(200, b"anything"), (13, hwk.table("uuuuuub", [(0, 5, 6, 0, 0, 1, b"new")]))]
    facts, messages = info(finished(hwk.example().chunks() + later))
    assert (facts["samples"], facts["lost"], facts["finished"], messages) == (100, 6, True, "")


@pytest.mark.parametrize("contents, message", [
    (b"", "it is empty"),
    (b"main\0parse", "not a hotwick recording"),
    (b"PERFILE2" + bytes(100), "perf's file"),
    (hwk.HEADER[:10], "cut off"),
    (hwk.HEADER, "cut off"),
    (hwk.HEADER[:8] + struct.pack("<I", 2), "format version 2"),
    (hwk.HEADER + struct.pack("<BII", 2, 10, 2**32 - 1), "over the limit of 4194304 bytes"),
    (hwk.pack([(2, hwk.table("b", [(b"x" * 65537,)]))]), "over the limit of 65536 bytes"),
    (hwk.pack([(2, hwk.leb(2**60) + b"\x01\x00")]), "a table is damaged"),
], ids=range(9))
def test_unreadable_file_is_refused_by_name(info, contents, message):
    _, messages = info(contents, status=1)
    assert messages.startswith("hotwick: cannot read hotwick.hwk: ") and message in messages


@pytest.mark.parametrize("name, column", [
    (name, column) for name, columns in {
        "properties": [0, 1], "series": range(4), "threads": range(3, 7), "objects": range(3),
        "frames": [0, 1], "names": [0, 2, 3, 4], "stacks": [0, 1], "samples": range(3, 7),
        "runtimes": range(3), "ranges": [0, 1],
    }.items() for column in columns])
def test_id_out_of_range_is_damage(info, name, column):
    profile = hwk.example()
    profile.runtime("/bin/app", [(16, 32)])
    row = profile.rows[name][0]
    profile.rows[name][0] = (*row[:column], 1000, *row[column + 1:])
    facts, messages = info(finished(profile.chunks()))
    assert (facts["finished"], facts["samples"]) == (False, 0)
    assert re.search("is damaged|over the limit", messages)
