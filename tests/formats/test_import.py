"""Reading folded text."""

import gzip
import json
import re

import pytest

from support import hwk, wire

CLEAN = "main;do work 3\nmain;parse;lex 20\nmain;日本 100\n"


@pytest.fixture
def report(hotwick, folder):
    def run(contents, *options, status=0):
        (folder / "in").write_bytes(contents.encode() if isinstance(contents, str) else contents)
        return hotwick.run("report", "in", *options or ("-f", "folded"), status=status)
    return run


@pytest.mark.parametrize("contents", [
    CLEAN, CLEAN.replace("\n", "\r\n"), CLEAN.replace("\n", "\r"), CLEAN.rstrip(),
    "\ufeff" + CLEAN.replace("\n", "\n\ufeff", 1), "\n \n" + CLEAN.replace("\n", "  \n\n"),
    re.sub(r" (\d)", r"\t\1", CLEAN), re.sub(r" (\d)", r" \t  \1", CLEAN),
    "# samples: 123\n#\n#note 1\n# a;b 4\n" + CLEAN, "".join(reversed(CLEAN.splitlines(True))),
    "main;do work 3.00\nmain;parse;lex 2e1\nmain;日本; +1.0E+02\nmain;idle 0\n",
    CLEAN.replace("\n", ".\n"), CLEAN.replace(" 3", " 0.75") + "main;do work 2.25\n",
    CLEAN.encode("utf-16"), ("\ufeff" + CLEAN).encode("utf-16-be"),
    b"".join(line.encode("utf-16") for line in CLEAN.splitlines(True)),
    gzip.compress(CLEAN.encode("utf-16")),
    gzip.compress(CLEAN[:9].encode()) + gzip.compress(CLEAN[9:].encode()),
], ids=range(18))
def test_variant_reads_like_clean_text(report, contents):
    result = report(contents)
    assert (result.stdout, result.stderr) == (CLEAN, "")


@pytest.mark.parametrize("text", [
    "a 0.004\na;b 1.5\nc 20\n", "a 0.000000001\n", "a 18446744073709551615\n",
    " 2\n<module> (app.py:9);f (app.py:0) 1\n<module> (app.py:9);f (app.py:3) 4\n",
    "java;Main.run_[j];List.get_[i];read_[k] 7\n", "#1;main 2\n", "a 1\nab 2\nab;c 3\nabc 4\n",
    "GC worker 1 5\nmain 2\n", "[truncated];a 1\nb;[truncated];c 2\n",
])
def test_text_is_written_back_as_it_was(report, text):
    assert report(text).stdout == text


@pytest.mark.parametrize("options", [(), ("--lines",), ("--all-frames",)])
@pytest.mark.parametrize("make", [wire.varied, hwk.hostile])
def test_own_output_round_trips_through_a_pipe(hotwick, folder, make, options):
    make().save(folder / "hotwick.hwk")
    text = hotwick.run("report", "-f", "folded", *options).stdout
    assert text and hotwick.run("report", "-", "-f", "folded", input=text).stdout == text


def test_carriage_return_in_a_name_ends_no_line(report):
    """A thread that was named after a line of a file with CRLF has one."""
    result = report("worker\r;main 5\npool 1\r;main 2\r\n")
    assert result.stdout == "pool 1\\x0d;main 2\nworker\\x0d;main 5\n"


def test_carriage_returns_alone_end_the_lines_of_a_long_file(report):
    assert report("a;b 1\r" * 30_000).stdout == "a;b 30000\n"


def test_lines_may_span_reads(report):
    text = "".join(f"main;{'f' * 50};g{index:05} {index}\n" for index in range(1, 9000))
    assert report(text).stdout == report(gzip.compress(text.encode())).stdout == text


def test_spellings_give_kinds_and_threads(report):
    text = "app;_start;f_[i];run (a/b.py);jit_[j];read_[k] 3\nworker;[truncated];g 1\n"
    result = json.loads(report(text, "-f", "json").stdout)
    assert {function["name"]: function["kind"] for function in result["functions"]} == {
        "_start": "native", "f_[i]": "inlined", "run (a/b.py)": "interpreted", "jit_[j]": "jit",
        "read_[k]": "kernel", "[truncated]": "unknown", "g": "native"}
    assert [stack["thread"] for stack in result["stacks"]] == ["app", "worker"]
    assert (result["truncated"], result["info"]) == (1, None)


def test_summary_claims_only_what_the_text_says(hotwick, report):
    lines = report(CLEAN, "-f", "top").stdout.splitlines()
    assert lines[:2] == ["in", "123 samples, read from folded text"]
    assert lines[-2].split() == ["0.0%", "100.0%", "0", "-", "main"]
    assert "is folded text" in hotwick.run("info", "in", status=1).stderr
    assert "is folded text" in hotwick.run("symbolize", "in", "-o", "out.hwk", status=1).stderr
    assert "time of each sample" in report(CLEAN, "--from", "1s", status=2).stderr


def test_rounding_is_reported(report):
    result = report("a 0.3333333333333333\n")
    assert result.stdout == "a 0.333333333\n" and "rounded to whole billionths" in result.stderr


@pytest.mark.parametrize("contents, message", [
    ("a 1\n\na;b\n", "line 3 has no count: it ends in 'a;b'"),
    ("a 1\n42\n", "line 2 has no count"),
    ("a .\n", "line 1 has no count"),
    ("a 6e\n", "line 1 has no count"),
    ("heap profile: 1: 8 [2: 16] @ heap/1048576\n1: 8 [2: 16] @ 0x4a1\n", "pprof's old text"),
    ("goroutine profile: total 4\n1 @ 0x43a 0x44b\n", "pprof's old text"),
    ("--- contention:\ncycles/second=2000\n", "pprof's old text"),
    ("--- mutex:\ncycles/second=2000\n", "pprof's old text"),
    (bytes(8) + b"\3" + bytes(31), "pprof's old text or binary"),
    ("a nan\n", "line 1 has no count"),
    ("a 1,234\n", "line 1 has a comma"),
    ("a -1\n", "line 1 has a negative count"),
    ("a 1e30\n", "line 1 has a count that is more than 64 bits"),
    ("a 1e19\nb 1e19\n", "add up to more than 64 bits"),
    ("a;b 1 2\na 0 3\n", "every line ends in two counts"),
    ("# perf\napp 12 [001] 5.250000: 1001 cpu-clock: \n\t11a9 main (/app)\n", "'perf script'"),
    (b"PERFILE2" + bytes(99), "perf's file"),
    ('{\n "a": 1\n}\n', "but JSON"),
    ('[{"a":1}]', "but JSON"),
    ("<!DOCTYPE html>\n", "but HTML"),
    ("\n# nothing\n", "it is empty"),
    (gzip.compress(CLEAN.encode())[:-9], "gzip data is cut off"),
    (gzip.compress(hwk.pack([])), "a recording inside gzip"),
    (CLEAN.encode("utf-16")[:-1], "begins as UTF-16"),
    ("2345;main 1\n".encode("utf-16-le"), "UTF-16 without a byte-order mark"),
    (CLEAN.encode("utf-16-le"), "UTF-16 without a byte-order mark"),
    (CLEAN.encode("utf-16-be"), "UTF-16 without a byte-order mark"),
    ("a;" * 16384 + "a 1\n", "line 1 has more frames than the limit of 16,384"),
    ("a" * 65537 + " 1\n", "line 1 has a name longer than the limit of 65,536"),
    (gzip.compress(b"a" * (1 << 20)) * 4000, "line 1 is longer than the limit"),
    (gzip.compress(b"\n" * (1 << 20)) * 4000, "more lines than the limit of 16,000,000"),
], ids=range(31))
def test_bad_text_is_refused_by_name(report, contents, message):
    result = report(contents, status=1)
    assert result.stderr.startswith("hotwick: cannot read in: ") and message in result.stderr


def test_text_goes_with_a_recording_of_samples(hotwick, folder):
    hwk.example().save(folder / "a.hwk")
    (folder / "b").write_text("app;main;parse 5\n")
    for files in ("a.hwk", "b"), ("b", "a.hwk"):
        assert wire.report_stacks(hotwick, *files, "--thread", "app")["app;main;parse"] == 50
    assert re.findall(r"(\d+) +\S+ +parse", hotwick.run("report", "a.hwk", "b").stdout) == ["65"]
    assert "app;main;parse 45 5\n" in hotwick.run("diff", "a.hwk", "b", "-f", "folded").stdout


def test_text_beside_other_metrics_needs_its_unit(hotwick, folder):
    heap = hwk.Heap()
    heap.site("main", allocated=(2, 64), peak=64)
    heap.save(folder / "a.hwk")
    (folder / "b").write_text("app;main 100\n")
    for command in "report", "diff":
        refusal = hotwick.run(command, "a.hwk", "b", status=1).stderr
        assert "peak_bytes of heap" in refusal and "samples of folded" in refusal
    assert wire.report_stacks(hotwick, "a.hwk", "b", "--metric", "alloc_bytes") == {"app;main": 164}


def test_fractions_go_with_whole_counts(hotwick, folder):
    (folder / "a").write_text("f 2\n")
    (folder / "b").write_text("f 0.25\n")
    assert hotwick.run("report", "a", "a", "b", "a", "-f", "folded").stdout == "f 6.25\n"
    assert hotwick.run("diff", "a", "b", "-f", "folded").stdout == "f 2 0.25\n"


def test_huge_flame_graph_says_what_it_leaves_out(report):
    text = "main;hot 1000000\n" + "".join(f"main;f{i};a;b;c;d 1\n" for i in range(50000))
    picture = report(text + "main;warm 2\n", "-f", "svg").stdout
    data = json.loads(re.search(r"(?s)<metadata id='data'>(.*)</metadata>", picture)[1])
    nodes = data["nodes"]
    assert "250,000 frames below 0.00019% each are left out" in picture
    assert [data["labels"][label][0] for label in nodes[::3]][2:] == ["main", "hot", "warm"]
    assert nodes[1::3] == [5, 4, 3, 1, 1] and nodes[2::3] == [1050002] * 3 + [1000000, 2]


@pytest.mark.parametrize("root", ["thread (7): MainThread", "thread (0x7F2B)", "[main tid=7]",
                                  'process 7:"python3 app.py"'])
def test_other_profilers_threads_are_threads(hotwick, folder, root):
    text = f"{root};<module> (app.py:7) 3\n"
    (folder / "in").write_text(text + "other;f 1\n")
    assert hotwick.run("report", "in", "-f", "folded", "--thread", "*7*").stdout == text
