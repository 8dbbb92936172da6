"""`hotwick report` on recordings whose contents are known."""

import os
import pty
import pwd
import re
import resource
import signal
import stat

import pytest

from support import hwk

FOLDED = """\
app;main;parse 45
app;main;parse;parse 15
app;main;write;vfs_write_[k] 30
worker;[truncated];hash 10
"""


@pytest.fixture
def example(folder):
    return hwk.example(lost=4).save(folder / "hotwick.hwk")


@pytest.fixture
def report(hotwick, folder):
    def run(profile, *options):
        return hotwick.run("report", profile.save(folder / "made.hwk"), *options).stdout
    return run


@pytest.mark.parametrize("format", ["top", "tree"])
def test_text_report_says_how_to_get_missing_names_and_whole_stacks(report, format):
    profile = hwk.Profile()
    profile.property("engine", "perf")
    profile.sample("main", profile.frame(path="/opt/strip\nped"), count=60)
    profile.sample("main", profile.frame(path="/opt/rare"), count=10)
    profile.sample("main", count=30, stop="stack_copy_ended")
    _, truncated, unnamed = report(profile, "-f", format).rsplit("\n\n", 2)

    assert truncated.startswith("30.0% of the stacks") and "--engine bpf" in truncated
    assert "/opt/strip\\x0aped: its unnamed functions hold 60.0%" in unnamed
    assert "debug symbols" in unnamed and "/opt/rare" not in unnamed


def test_top_gives_self_total_and_module_and_counts_recursion_once(hotwick, example):
    result = hotwick.run("report")
    assert result.stderr == ""
    assert result.stdout == """\
./app --fast
100 cpu samples in 2.00 s, 90.0% with complete stacks, 4 lost

  self   total  samples  module     function
 60.0%   60.0%       60  app        parse
 30.0%   30.0%       30  [kernel]   vfs_write_[k]
 10.0%   10.0%       10  app        hash
  0.0%   90.0%        0  app        main
  0.0%   30.0%        0  libc.so.6  write
  0.0%   10.0%        0  -          [truncated]
"""


def test_lines_tell_frames_apart_in_every_format(report):
    profile = hwk.Profile()
    for line in (12, 13, 0):
        profile.sample("main", profile.frame("parse", "peek", file="/src/parse.c", line=line))
    profile.sample(profile.frame("Job.run", kind=hwk.RUNTIME, file="app/job.py", line=4))

    assert report(profile, "-f", "folded", "--lines") == """\
app;Job.run (app/job.py:4) 1
app;main;parse;peek_[i] 1
app;main;parse (parse.c:12);peek (parse.c:12)_[i] 1
app;main;parse (parse.c:13);peek (parse.c:13)_[i] 1
"""
    for format in ("top", "tree", "folded", "svg"):
        assert "peek (parse.c:13)_[i]" in report(profile, "-f", format, "--lines")
        assert "parse.c" not in report(profile, "-f", format)


def test_top_says_what_it_leaves_out(hotwick, example):
    assert hotwick.run("report", "-n1").stdout.endswith(
        "parse\n\n5 more with 40.0% in all; -n 0 shows every function.\n")


def test_equal_names_of_two_modules_are_apart_in_top_and_one_in_folded(report):
    profile = hwk.Profile()
    profile.sample(profile.frame("init", path="/a.so"), count=3)
    profile.sample(profile.frame("init", path="/b.so"))
    assert re.findall(r"(\d+) +(\S+) +init", report(profile)) == [("3", "a.so"), ("1", "b.so")]
    assert report(profile, "-f", "folded") == "app;init 4\n"


def test_tree_puts_the_heaviest_call_first(hotwick, example):
    assert hotwick.run("report", "-f", "tree", "--min-percent=20%").stdout.endswith("""\
 90.0%    0.0%       90  app
 90.0%    0.0%       90    main
 60.0%   45.0%       60      parse
 30.0%    0.0%       30      write
 30.0%   30.0%       30        vfs_write_[k]

4 more below 20% each; --min-percent 0 shows every call.
""")


@pytest.mark.parametrize("arguments", [
    ["-f", "folded"], ["-ffolded", "hotwick.hwk"], ["hotwick.hwk", "--format= FOLDED "],
    ["-f", "folded", "-e", "CPU", "--metric", "Samples", "--", "hotwick.hwk"],
    ["-f", "folded", "-o", "/dev/stdout"],
])
def test_folded(hotwick, example, arguments):
    assert hotwick.run("report", *arguments).stdout == FOLDED


def test_metric_weighs_the_stacks(hotwick, example):
    folded = hotwick.run("report", "-f", "folded", "--metric", "nanoseconds").stdout
    assert folded == FOLDED.replace("\n", "000000\n")


def test_every_kind_of_frame_is_spelled(report):
    profile = hwk.Profile()
    profile.sample(
        profile.frame("outer", "middle", "inner"),
        profile.frame(path="/lib/libfoo.so", address=0x1A3B, offset=0x10),
        profile.frame("App.run", kind=hwk.RUNTIME, file="pkg/app.py"),
        profile.frame("hot", kind=hwk.JIT), profile.frame(kind=hwk.JIT),
        profile.frame(kind=hwk.UNKNOWN), profile.frame(kind=hwk.KERNEL), thread="")
    assert report(profile, "-f", "folded") == (
        "[unnamed];outer;middle_[i];inner_[i];libfoo.so+0x1a2b;App.run (pkg/app.py);"
        "hot_[j];[unknown]_[j];[unknown];[unknown]_[k] 1\n")


def test_sample_without_frames_still_counts(report):
    profile = hwk.Profile()
    profile.sample(count=2)
    assert report(profile, "-f", "folded") == "app 2\n"
    assert re.search(r"100.0% +100.0% +2 +- +\[no frames\]", report(profile))


@pytest.mark.parametrize("form", ["top", "tree", "folded", "svg"])
def test_hostile_names_stay_text(report, form):
    text = report(hwk.hostile(), "-f", form)
    assert text.replace("\n", "").isprintable()
    for escaped in (r"new\x0aline\x0d", r"\x1b[31mred\xc2\x9b", r"broken\xff\xc3", "日本語 é"):
        assert escaped in text


def test_hostile_names_keep_folded_lines_whole(report):
    lines = report(hwk.hostile(), "-f", "folded").splitlines()
    assert [line.count(";") for line in lines] == [2] * len(hwk.HOSTILE_NAMES)
    assert "semi:colon;[truncated];semi:colon 1" in lines


@pytest.mark.parametrize("form", ["top", "tree", "folded", "svg"])
def test_deepest_stack_needs_little_stack(hotwick, folder, form):
    profile = hwk.Profile()
    profile.sample(*[profile.frame("again")] * 16383, "bottom")
    result = hotwick.run(
        "report", profile.save(folder / "deep.hwk"), "-f", form,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_STACK, (256 * 1024,) * 2))
    assert "bottom" in result.stdout


@pytest.mark.parametrize("form", ["top", "tree", "svg"])
def test_empty_recording_says_why(report, form):
    assert "No samples: the target was idle" in report(hwk.Profile(), "-f", form)


def test_files_are_merged_by_name(hotwick, example, folder):
    other = hwk.Profile(lost=1)
    other.sample(other.frame("schedule", kind=hwk.KERNEL, address=7), count=2)
    other.sample("main", "parse", count=5)
    other.rows["strings"] = [(text.replace(b"ab12", b"cd34"),) for text, in other.rows["strings"]]
    other.save(folder / "other.hwk")

    folded = hotwick.run("report", example, "other.hwk", "-f", "folded").stdout
    assert folded == FOLDED.replace("45", "50").replace("worker", "app;schedule_[k] 2\nworker")
    top = hotwick.run("report", example, "other.hwk").stdout
    assert top.startswith("./app --fast\n107 cpu samples in 4.00 s") and "5 lost" in top


def test_file_cut_before_its_event_merges_with_any(hotwick, example, folder):
    (folder / "cut.hwk").write_bytes(hwk.pack(hwk.example().chunks()[:1]))
    result = hotwick.run("report", "cut.hwk", example, "cut.hwk", "-f", "folded")
    assert result.stdout == FOLDED and "cut.hwk is unfinished" in result.stderr


def test_different_metrics_are_not_merged(hotwick, example, folder):
    hwk.example(event="heap", metrics=("alloc_count", "alloc_bytes")).save(folder / "heap.hwk")
    message = hotwick.run("report", example, "heap.hwk", status=1).stderr
    assert "(samples of cpu) with heap.hwk (alloc_count of heap)" in message


@pytest.mark.parametrize("arguments, status, message", [
    (["report", "-f", "pie"], 2, "-f 'pie': expected top, tree"),
    (["report", "-f"], 2, "-f needs a value"),
    (["report", "--fromat", "top"], 2, "did you mean --format?"),
    (["report", "-n", "-1"], 2, "-n '-1': expected a whole number"),
    (["report", "-o", "hotwick.hwk"], 2, "must not take a recording's name"),
    (["reprot"], 2, "did you mean 'hotwick report'?"),
    (["info", "--json=1"], 2, "--json takes no value"),
    (["report", "-e", "offcpu"], 1, "no event 'offcpu'; it has: cpu"),
    (["report", "--metric", "live_bytes"], 1, "it has: samples, nanoseconds"),
    (["report", "gone\x1b.hwk"], 1, r"cannot read gone\x1b.hwk: No such file"),
    (["report", "."], 1, "Is a directory"),
    (["report", "-o", "."], 1, "it is a folder"),
    (["report", "-o", "no/x.svg"], 1, "cannot write no/x.svg: No such file"),
    (["report", "-o", "/dev/full"], 1, "cannot write /dev/full: No space left"),
])
def test_refusal_names_the_cause(hotwick, example, arguments, status, message):
    result = hotwick.run(*arguments, status=status)
    assert message in result.stderr and result.stdout == ""


def test_recording_comes_through_a_pipe(hotwick, example):
    cat = hotwick.spawn("cat", example)
    assert hotwick.run("report", "-", "-f", "folded", stdin=cat.stdout).stdout == FOLDED


def test_name_decides_the_format(hotwick, example, folder):
    hotwick.run("report", "-o", "out.FOLDED")
    assert (folder / "out.FOLDED").read_text() == FOLDED
    assert sorted(os.listdir(folder)) == ["hotwick.hwk", "out.FOLDED"]


def test_failure_spares_the_earlier_file(hotwick, folder):
    (folder / "out.svg").write_text("earlier")
    hotwick.run("report", "missing.hwk", "-o", "out.svg", status=1)
    assert [path.read_text() for path in folder.iterdir()] == ["earlier"]


def test_report_does_not_replace_its_input(hotwick, example, folder):
    example.rename(folder / "run1")
    assert "would replace" in hotwick.run("report", "run1", "-o", "./run1", status=2).stderr


def test_link_at_the_output_is_not_followed(hotwick, example, folder):
    (folder / "precious").write_text("earlier")
    (folder / "out.folded").symlink_to("precious")
    hotwick.run("report", "-o", "out.folded")
    assert (folder / "precious").read_text() == "earlier"
    assert (folder / "out.folded").read_text() == FOLDED


def test_fifo_is_written_in_place(hotwick, example, folder):
    os.mkfifo(folder / "out.folded")
    reader = hotwick.spawn("cat", "out.folded")
    hotwick.run("report", "-o", "out.folded")
    assert hotwick.finish(reader).stdout == FOLDED
    assert stat.S_ISFIFO((folder / "out.folded").stat().st_mode)


@pytest.mark.root
def test_output_belongs_to_the_user_of_sudo(hotwick, example, folder):
    user = pwd.getpwnam("nobody")
    hotwick.run("report", "-o", "a.svg",
                env={"SUDO_UID": str(user.pw_uid), "SUDO_GID": str(user.pw_gid)})
    assert (folder / "a.svg").owner() == "nobody"


@pytest.mark.parametrize("arguments", [["report"], ["info"], ["--help"]])
def test_full_standard_output_is_an_error(hotwick, example, arguments):
    with open("/dev/full", "w") as full:
        assert "No space left" in hotwick.run(*arguments, stdout=full, status=1).stderr


def test_closed_pipe_ends_the_report_quietly(hotwick, example):
    read_end, write_end = os.pipe()
    os.close(read_end)
    with open(write_end, "w") as pipe:
        assert hotwick.run("report", stdout=pipe, status=-signal.SIGPIPE).stderr == ""


@pytest.mark.parametrize("environment, colored", [({}, True), ({"NO_COLOR": "1"}, False)])
def test_terminal_gets_colour_and_lines_that_fit(hotwick, folder, environment, colored):
    profile = hwk.Profile()
    profile.sample("x" * 200)
    controller, terminal = pty.openpty()
    with open(controller, "rb", buffering=0) as screen, open(terminal, "wb") as stdout:
        hotwick.run("report", profile.save(folder / "a.hwk"), stdout=stdout, env=environment)
        shown = b""
        while "…\r\n".encode() not in shown:
            shown += screen.read(4096)
    assert (b"\x1b[" in shown) == colored
    assert len(shown.decode().splitlines()[-1]) == 80


@pytest.mark.parametrize("recorded, asked", [
    ("page-faults", "faults"), ("cs", " Context-Switches\r"), ("cpu", " cpu"),
    ("uprobe:libc:malloc", "UPROBE: libc : malloc"), ("delay", " delay "),
])
def test_event_is_spelled_as_for_record(hotwick, folder, recorded, asked):
    profile = hwk.Profile(recorded)
    profile.sample("counts", count=2)
    path = profile.save(folder / "one.hwk")
    options = ["-e", asked, "--metric", " samples", "-f", "folded"]
    assert hotwick.run("report", path, *options).stdout.endswith(";counts 2\n")
    assert hotwick.run("diff", path, path, *options).stdout.endswith(";counts 2 2\n")


@pytest.mark.parametrize("name, warns", [("flame.PNG", True), ("a.pb.gz", False), ("a.txt", False)])
def test_suffix_of_a_format_that_hotwick_lacks_gets_a_warning(hotwick, folder, name, warns):
    result = hotwick.run("report", hwk.example().save(folder / "in.hwk"), "-o", name)
    assert ("names no format" in result.stderr) == warns


@pytest.mark.parametrize("start, end, expected", [
    ("0.2", "0.3", "app;read 100000000\n"),
    ("0.9", "1.2", "app;poll 200000000\napp;read 100000000\n"),
])
def test_time_range_keeps_its_part_of_a_wait(hotwick, folder, start, end, expected):
    path = hwk.waits().save(folder / "a.hwk")
    options = ("-f", "folded", "--from", start, "--to", end)
    result = hotwick.run("report", path, *options)
    assert (result.stdout, result.stderr) == (expected, "")
    assert hotwick.run("diff", path, path, *options).stdout.split()[:2] == expected.split()[:2]


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("default", ["samples", "nanoseconds"])
def test_merged_recordings_of_different_rates_add_up_time(hotwick, folder, order, default):
    slow, fast = hwk.Profile(), hwk.Profile()
    slow.sample(slow.frame("slow", address=1), count=10)
    fast.sample(fast.frame("fast", address=2), count=10)
    time, count, *rest = fast.rows["samples"][0]
    fast.rows["samples"] = [(time, 4 * count, *rest)]
    fast.rows["series"] = [(*fast.rows["series"][0][:3], fast.string(default))]
    paths = [slow.save(folder / "a.hwk"), fast.save(folder / "b.hwk")][::order]

    result = hotwick.run("report", *paths, "-f", "folded")
    assert result.stdout == "app;fast 10000000\napp;slow 10000000\n"
    assert "nanoseconds are added up" in result.stderr
    result = hotwick.run("report", *paths, "-f", "folded", "--metric", "samples")
    assert result.stdout == "app;fast 40\napp;slow 10\n"
    assert "different rates" in result.stderr


@pytest.mark.parametrize("event, finished, reason", [
    ("uprobe:libc:malloc", True, "the event did not occur"),
    ("cpu", False, "the file ends before the first"),
])
def test_empty_report_gives_a_reason_that_fits(hotwick, folder, event, finished, reason):
    path = hwk.Profile(event).save(folder / "a.hwk", finished)
    assert reason in hotwick.run("report", path).stdout


def test_report_names_the_events_that_it_leaves_out(hotwick, folder):
    profile = hwk.example()
    profile.rows["series"].append((profile.string("offcpu"), *profile.rows["series"][0][1:]))
    profile.save(folder / "hotwick.hwk")
    assert "shows cpu only; for offcpu, use" in hotwick.run("report", "-o", "a.svg").stderr
    assert hotwick.run("report", "-e", "cpu").stderr == ""
    assert hotwick.run("report", "-o", "a.html").stderr == ""
