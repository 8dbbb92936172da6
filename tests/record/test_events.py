"""The spelling of events, `hotwick list`, counters and tracepoints. Kprobes need the guest."""

import os
import re
import subprocess
from pathlib import Path

import pytest

from support.events import ALL_HITS, HITS, OWN_HITS, hits_by_caller, read_event
from support.host import wait_until
from support.python.interpreters import DEBIAN

GETPPID = "tracepoint:syscalls:sys_enter_getppid"
PMUS = Path("/sys/bus/event_source/devices")
KERNEL = tuple(map(int, re.findall(r"\d+", os.uname().release)[:2]))


@pytest.fixture(scope="module")
def hits(build):
    return build("hits.c")


@pytest.fixture(scope="module")
def hasty_hits(build):
    return build("hits.c", flags=["-DSETTLE_MS=0"])


def record(hotwick, options, *command, **run):
    return hotwick.record(*command, frequency=None, options=options, **run)


def refusal(hotwick, *options, status=1, **run):
    """The message of a run that must neither start its command nor leave a file."""
    result = hotwick.run("record", *options, "--", "touch", "ran", status=status, **run)
    assert os.listdir(hotwick.folder) == []
    return result.stderr


def listed(hotwick, *pattern, **run):
    return [line.split()[0] for line in hotwick.run("list", *pattern, **run).stdout.splitlines()]


@pytest.mark.parametrize("event, message", [
    ("", "empty"),
    ("page-fault", "did you mean page-faults"),
    ("off-cpu", "did you mean offcpu?"),
    ("zzzzzz", "hotwick list"),
    ("kprobes:vfs_read", "did you mean kprobe"),
    ("sched:sched_switch", "tracepoint:sched:sched_switch"),
    ("u:libc:free", "as in uprobe:libc:malloc"),
    ("uretprobe:libc:malloc", "returns are not probed; uprobe counts"),
    ("cpu,offcpu", "its own -e"),
    ("wall:x", "nothing may follow wall"),
    ("cycles:u", "-U and -K"),
    ("tracepoint:sched", "tracepoint:SYSTEM:NAME"),
    ("tracepoint: :sched_switch", "tracepoint:SYSTEM:NAME"),
    ("tracepoint:a:b:c", "tracepoint:SYSTEM:NAME"),
    ("kprobe", "kprobe:FUNCTION"),
    ("kprobe: ", "kprobe:FUNCTION"),
    ("uprobe:malloc", "uprobe:FILE:FUNCTION"),
    ("uprobe:shape::area", "uprobe:FILE:FUNCTION"),
    ("uprobe:name[abi:cxx11]", "uprobe:FILE:FUNCTION"),
    ("usdt:libc:setjmp", "usdt:FILE:PROVIDER:NAME"),
    pytest.param("kprobe:" + "x" * 100_000, "at most 8192 bytes", id="overlong"),
])
def test_misspelled_event_is_wrong_usage(hotwick, event, message):
    assert message in refusal(hotwick, "-e", event, status=2)


@pytest.mark.parametrize("clock", ["cpu-clock", "task-clock"])
def test_period_that_a_clock_cannot_keep_is_refused(hotwick, clock):
    assert "at least 10000" in refusal(hotwick, "-e", clock, "-c", 9999, status=2)


def test_letter_case_and_spaces_do_not_matter(hotwick):
    recording = record(hotwick, ["-e", " Page-Faults\r\n", "-e", "CPU"], "true")
    assert recording.info["events"] == ["page-faults", "cpu"]


def test_list_takes_a_part_of_a_name_or_a_glob(hotwick):
    assert {"cpu", "offcpu", "wall", "page-faults", "uprobe:FILE:FUNCTION"} <= set(listed(hotwick))
    assert listed(hotwick, " OR-FAULTS ") == ["minor-faults", "major-faults"]
    assert listed(hotwick, "m?n*-faults") == ["minor-faults"]


def test_list_fails_if_nothing_matches(hotwick):
    result = hotwick.run("list", "no-such-event", status=1)
    assert result.stdout == ""
    assert "no event of this machine matches 'no-such-event'" in result.stderr


@pytest.mark.root
def test_list_finds_tracepoints_and_mounts_nothing(hotwick):
    def tracing_mounts():
        return [line for line in Path("/proc/mounts").read_text().splitlines() if "tracefs" in line]

    before = tracing_mounts()
    assert listed(hotwick, "sys_enter_getpp?d") == [GETPPID]
    assert tracing_mounts() == before


def test_list_tells_a_user_what_needs_privilege(hotwick):
    result = hotwick.run("list", user="nobody")
    assert "page-faults" in result.stdout
    assert GETPPID in result.stdout or "run with sudo" in result.stderr


@pytest.mark.parametrize("counter", ["cycles", "LLC-load-misses"])
def test_hardware_counter_works_if_listed_and_else_suggests_cpu(hotwick, counter):
    if counter in listed(hotwick):
        assert record(hotwick, ["-e", counter], "true").info["events"] == [counter]
    else:
        message = refusal(hotwick, "-e", counter)
        assert f"cannot sample {counter}: this machine has no" in message
        assert "-e cpu" in message


@pytest.mark.statistical
def test_every_page_fault_is_sampled(hotwick, hits, engine):
    options = ["-e", "page-faults", "-c", 1]
    if engine == "perf":
        options += ["-U"]
    recording = record(hotwick, options, hits, "fault", engine=engine)
    touches = recording.stacks.ending_in("touch")
    # A fork's child faults once more, on the function's own code.
    found = dict.fromkeys(HITS, 0) | hits_by_caller(touches)
    assert found == pytest.approx(HITS, abs=1)
    assert touches and not touches.where(lambda stack: stack.truncated)


@pytest.mark.statistical
def test_counter_period_weighs_each_sample(hotwick, hits, engine):
    recording = record(hotwick, ["-e", "page-faults", "-c", 10], hits, "fault", engine=engine)
    events = read_event(hotwick, recording.path, "page-faults", "events")
    assert events.total == 10 * recording.stacks.total
    assert events.through("in_main").total == pytest.approx(HITS["in_main"], rel=0.05)


@pytest.mark.slow
@pytest.mark.statistical
def test_counter_frequency_samples_fewer_than_all(hotwick, hasty_hits, engine):
    options = ["-e", "page-faults", "-F", 4999]
    script = f"for i in $(seq 20); do {hasty_hits} fault; done"
    recording = record(hotwick, options, "sh", "-c", script, engine=engine)
    events = read_event(hotwick, recording.path, "page-faults", "events")
    assert 0 < recording.stacks.ending_in("touch").total < 20 * ALL_HITS
    assert events.total > recording.stacks.total
    assert hotwick.run("report", recording.path, "-f", "folded").stdout == hotwick.run(
        "report", recording.path, "-f", "folded", "--metric", "events").stdout


@pytest.mark.root
def test_tracepoint_counts_the_targets_hits_alone(hotwick, hits):
    bystander = hotwick.spawn(hits, "ask", "forever")
    bystander.stdout.readline()
    recording = record(hotwick, ["-e", " TracePoint: syscalls : sys_enter_getppid"], hits, "ask")

    assert recording.info["events"] == [GETPPID]
    assert hits_by_caller(recording.stacks) == HITS
    assert recording.info["complete"] == recording.info["samples"] == ALL_HITS
    assert {stack.user[-2] for stack in recording.stacks} == {"ask_parent"}
    assert [(probe["symbol"], probe["status"]) for probe in recording.info["probes"]] == [
        ("syscalls:sys_enter_getppid", "attached")]


@pytest.mark.root
def test_burst_before_tables_are_loaded_is_accounted_for(hotwick, hasty_hits):
    info = record(hotwick, ["-e", GETPPID], hasty_hits, "ask").info
    assert info["samples"] + info["lost"] == ALL_HITS


@pytest.mark.root
def test_tracepoint_leaves_out_children_with_no_inherit(hotwick, hits):
    recording = record(hotwick, ["-e", GETPPID, "--no-inherit"], hits, "ask")
    assert hits_by_caller(recording.stacks) == OWN_HITS
    assert recording.info["samples"] == sum(OWN_HITS.values())


def has_tracepoint_link(recorder):
    assert recorder.poll() is None, recorder.stderr.read()
    try:
        descriptors = Path(f"/proc/{recorder.pid}/fdinfo").iterdir()
        return any("link_type:\tperf" in path.read_text() for path in descriptors)
    except FileNotFoundError:
        return False


@pytest.mark.root
def test_tracepoint_counts_a_running_process(hotwick, hits):
    target = hotwick.spawn(hits, "ask", "wait", stdin=subprocess.PIPE)
    target.stdout.readline()
    recorder = hotwick.start("record", "-e", GETPPID, "-p", target.pid)
    wait_until(lambda: has_tracepoint_link(recorder), "the tracepoint is attached")
    hotwick.finish(target, input="\n")
    hotwick.finish(recorder)
    assert hits_by_caller(hotwick.read("hotwick.hwk").stacks) == HITS


@pytest.mark.root
def test_tracepoint_period_takes_one_hit_in_so_many(hotwick, hits):
    recording = record(hotwick, ["-e", GETPPID, "-c", 100], hits, "ask")
    assert recording.stacks.total == ALL_HITS // 100
    assert read_event(hotwick, recording.path, GETPPID, "events").total == ALL_HITS // 100 * 100


@pytest.mark.statistical
@pytest.mark.root
def test_several_events_are_kept_apart(hotwick, hits):
    both_ends = "tracepoint:syscalls:sys_*_munmap"
    events = ["cpu", "page-faults", GETPPID, both_ends]
    options = [word for event in events for word in ("-e", event)] + ["-c", 1]
    recording = record(hotwick, options, "sh", "-c", f"{hits} ask; {hits} fault")
    assert recording.info["events"] == events

    asks, unmaps, faults = (read_event(hotwick, recording.path, event)
                            for event in (GETPPID, both_ends, "page-faults"))
    assert asks.through("ask_parent").total == ALL_HITS
    assert not asks.through("fault_page")
    assert unmaps.through("fault_page").total == 2 * ALL_HITS
    assert not unmaps.through("ask_parent")
    assert faults.ending_in("touch").total == pytest.approx(ALL_HITS, abs=3)


@pytest.mark.statistical
@pytest.mark.root
def test_events_have_python_frames(hotwick, folder):
    (folder / "ask.py").write_text(
        "import mmap, os, time\n"
        "def ask():\n"
        "    for _ in range(500): os.getppid()\n"
        "def fill(pages):\n"
        "    pages.madvise(mmap.MADV_NOHUGEPAGE)\n"
        "    for at in range(0, len(pages), mmap.PAGESIZE): pages[at] = 1\n"
        "time.sleep(0.5)\n"
        "ask()\n"
        "fill(mmap.mmap(-1, 500 * mmap.PAGESIZE))\n")
    options = ["-e", GETPPID, "-e", "page-faults", "-c", 1]
    path = record(hotwick, options, DEBIAN.executable, "ask.py").path

    def under(event, function):
        stacks = read_event(hotwick, path, event)
        return stacks.through(f"{function} ({folder}/ask.py)").total

    assert under(GETPPID, "ask") == 500
    assert under("page-faults", "fill") == pytest.approx(500, abs=10)


@pytest.mark.root
@pytest.mark.parametrize("event, message", [
    ("tracepoint:sched:sched_swich", "did you mean sched:sched_switch"),
    ("tracepoint:scheduler:sched_switch", "did you mean sched:sched_switch"),
    ("tracepoint:nothing:zz*", "no such tracepoint; 'hotwick list tracepoint'"),
    ("tracepoint:..:..", "no such tracepoint"),
])
def test_missing_tracepoint_is_refused(hotwick, event, message):
    assert message in refusal(hotwick, "-e", event)


@pytest.mark.root
def test_allow_missing_goes_on_without_kernel_probes(hotwick, hits):
    missing = ["-e", "tracepoint:sched:sched_swich", "-e", "kprobe:no_such_function"]
    recording = record(hotwick, ["-e", GETPPID, *missing, "--allow-missing"], hits, "ask")

    assert hits_by_caller(recording.stacks) == HITS
    assert {probe["symbol"]: probe["status"] for probe in recording.info["probes"]} == {
        "syscalls:sys_enter_getppid": "attached", "sched:sched_swich": "failed",
        "no_such_function": "failed"}
    assert "did you mean sched:sched_switch" in recording.result.stderr


@pytest.mark.root
def test_allow_missing_excuses_no_wrong_usage(hotwick):
    assert "no offset" in refusal(hotwick, "-e", "kprobe:f+x", "--allow-missing", status=2)


@pytest.mark.root
@pytest.mark.skipif(KERNEL < (6, 7), reason="kernels before 6.7 do not count skipped hits")
def test_hits_that_the_kernel_skips_are_lost(hotwick, hits):
    # The timer of `cpu` often fires while the first tracepoint's program runs.
    options = ["-e", "tracepoint:kmem:kmem_cache_alloc",
               "-e", "tracepoint:timer:hrtimer_expire_entry", "-e", "cpu", "-F", 4999]
    recording = record(hotwick, options, hits, "open")

    skipped = re.search(r"the kernel skipped ([\d,]+) hits", recording.result.stderr)[1]
    assert recording.info["lost"] >= int(skipped.replace(",", "")) > 0


@pytest.mark.root
def test_tracepoint_in_two_events_is_refused(hotwick):
    message = refusal(hotwick, "-e", GETPPID, "-e", "tracepoint:syscalls:*_getppid", status=2)
    assert "an earlier event has syscalls:sys_enter_getppid too" in message


@pytest.mark.root
def test_kprobe_that_cannot_be_had_names_the_cause(hotwick):
    has_kprobes = (PMUS / "kprobe").exists()
    assert ("kprobe:FUNCTION" in listed(hotwick)) == has_kprobes
    cause = "no such function" if has_kprobes else "this kernel has no kprobes"
    assert cause in refusal(hotwick, "-e", "kprobe:no_such_function")


def test_tracepoint_without_privilege_suggests_sudo(hotwick):
    assert "sudo" in refusal(hotwick, "-e", GETPPID, user="nobody")
