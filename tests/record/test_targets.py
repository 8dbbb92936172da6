"""What `record` samples, how often, for how long, and where it writes."""

import json
import os
import signal
from xml.etree import ElementTree

import pytest

from support.chains import ANY, CHAIN, assert_all, assert_chain, sampled
from support.processes import ENDLESS_MS, wait_for_cpu_time, wait_until_sampled
from support.stacks import Stacks

THREADS = {"first", "second"}
DESCENDANTS = {"child", "grandchild"}
NS_PER_S = 10**9


def assert_family(stacks):
    for name in THREADS:
        thread = stacks.of_thread(name)
        assert_chain(thread, ("thread_main", "work"), root=ANY)
        assert_all(thread, lambda stack: "thread_main" not in stack.user[:1], "rooted in libc")
    for name in DESCENDANTS:
        assert_chain(stacks.of_thread(name), ("main", "child_main", "work"))


def start_family(hotwick, build):
    """Returns the running process, and the ids of its spinning members by name."""
    family = hotwick.spawn(build("family.c"), ENDLESS_MS)
    return family, dict(family.stdout.readline().split() for _ in THREADS | DESCENDANTS)


def start_chain(hotwick, program, **popen):
    process = hotwick.spawn(program, ENDLESS_MS, **popen)
    wait_for_cpu_time(process.pid, 10)
    return process


@pytest.mark.parametrize("choose", [min, max], ids=["first", "last"])
@pytest.mark.parametrize("engine, event", [("perf", "cpu"), *(
    pytest.param("bpf", event, marks=pytest.mark.root) for event in ("cpu", "wall"))])
def test_samples_of_a_pinned_program_have_its_cpu(hotwick, build, engine, event, choose):
    cpu = choose(os.sched_getaffinity(0))
    program = start_chain(hotwick, build("chain.c"),
                          preexec_fn=lambda: os.sched_setaffinity(0, {cpu}))
    hotwick.run("record", "--engine", engine, "-e", event, "-p", program.pid, "-d", "0.3")

    facts = json.loads(hotwick.run("info", "--json").stdout)
    (found,) = facts["cpus"]
    assert found["cpu"] == cpu
    # A thread that is off its CPU at the attach has one sample without a CPU.
    assert 0 < found["samples"] >= facts["samples"] - (event == "wall")


@pytest.mark.statistical
def test_shares_of_cpu_time_are_true(hotwick, build, engine):
    stacks = hotwick.record(build("shares.c"), engine=engine).stacks

    shares = [stacks.share(function) for function in ("sixty", "thirty", "ten")]
    assert shares == pytest.approx([0.6, 0.3, 0.1], abs=0.02)


@pytest.mark.statistical
@pytest.mark.parametrize("option, rate_hz", [(None, 999), (2500, 2500)], ids=["default", "2500"])
def test_sample_count_is_rate_times_cpu_time(hotwick, build, engine, option, rate_hz):
    recording = hotwick.record(build("shares.c"), engine=engine, frequency=option)

    cpu_s = int(recording.result.stdout) / 1e6
    assert recording.info["samples"] == pytest.approx(rate_hz * cpu_s, rel=0.1)


def test_threads_and_children_are_followed(hotwick, build, engine):
    recording = hotwick.record(build("family.c"), engine=engine)

    assert_family(recording.stacks)
    assert recording.info["processes"] == 3


def test_other_processes_are_left_out(hotwick, build, engine):
    start_chain(hotwick, build("chain.c", name="bystander"))
    stacks = hotwick.record(build("chain.c"), engine=engine).stacks

    assert_chain(stacks.of_thread("chain"), CHAIN)
    assert "bystander" not in stacks.threads


def test_pid_takes_existing_threads_and_descendants(hotwick, build, engine):
    family, _ = start_family(hotwick, build)
    recording = hotwick.record(engine=engine, options=["-p", family.pid, "-d", "400ms"])

    assert_family(recording.stacks)
    assert family.poll() is None


def test_pid_follows_what_starts_later_and_ends_with_its_target(hotwick, build, engine):
    script = 'trap \'exec "$0"\' USR1; echo ready; while :; do :; done'
    target = hotwick.spawn("sh", "-c", script, build("family.c"))
    target.stdout.readline()
    recorder = hotwick.start("record", "--engine", engine, "-p", target.pid)
    wait_until_sampled(recorder, target.pid)
    target.send_signal(signal.SIGUSR1)

    hotwick.finish(target)
    hotwick.finish(recorder)
    assert_family(hotwick.read("hotwick.hwk").stacks)


def test_several_pids(hotwick, build, engine):
    one, two, _ = (start_chain(hotwick, build("chain.c", name=name))
                   for name in ("one", "two", "bystander"))
    pids = f"{one.pid},{two.pid}"
    recording = hotwick.record(engine=engine, options=["-p", pids, "-d", "300ms"])

    assert recording.stacks.threads == {"one", "two"}
    assert recording.info["processes"] == 2
    for name in ("one", "two"):
        assert_chain(recording.stacks.of_thread(name), CHAIN)


@pytest.mark.statistical
def test_pid_named_twice_is_sampled_once(hotwick, build, engine):
    pid = start_chain(hotwick, build("chain.c")).pid
    info = hotwick.record(engine=engine, frequency=999,
                          options=["-p", f"{pid},{pid}", "-d", "300ms"]).info

    assert info["processes"] == 1
    assert 0 < info["samples"] <= 1.1 * 999 * info["duration_ns"] / NS_PER_S


def test_tid_takes_one_thread(hotwick, build, engine):
    _, ids = start_family(hotwick, build)
    stacks = hotwick.record(engine=engine, options=["-t", ids["second"], "-d", "300ms"]).stacks

    assert stacks.threads == {"second"}
    assert_chain(stacks, ("thread_main", "work"), root=ANY)


@pytest.mark.statistical
@pytest.mark.parametrize("duration, seconds", [("250ms", 0.25), ("1", 1)])
def test_duration_ends_recording(hotwick, build, duration, seconds):
    target = start_chain(hotwick, build("chain.c"))
    info = hotwick.record(options=["-p", target.pid, "-d", duration]).info

    assert info["finished"]
    assert 0.9 * seconds <= info["duration_ns"] / NS_PER_S < seconds + 5
    assert target.poll() is None


def test_duration_does_not_end_launched_command(hotwick, build, engine):
    script = '"$0" 50; until [ -e hotwick.hwk ]; do sleep 0.02; done; "$1" 20; exit 7'
    programs = build("chain.c"), build("chain.c", name="late")
    hotwick.run("record", "--engine", engine, "-d", "400ms", "--", "sh", "-c", script, *programs,
                status=7)

    recording = hotwick.read("hotwick.hwk")
    assert recording.info["finished"]
    assert "chain" in recording.stacks.threads
    assert "late" not in recording.stacks.threads


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM], ids=["SIGINT", "SIGTERM"])
def test_signal_finishes_recording_and_spares_attached_target(hotwick, build, engine, number):
    target = start_chain(hotwick, build("chain.c"))
    recorder = hotwick.start("record", "--engine", engine, "-p", target.pid,
                             preexec_fn=lambda: signal.signal(number, signal.SIG_DFL))
    wait_until_sampled(recorder, target.pid)
    recorder.send_signal(number)
    hotwick.finish(recorder)

    recording = hotwick.read("hotwick.hwk")
    assert recording.info["finished"]
    assert_chain(recording.stacks, CHAIN)
    assert target.poll() is None


def test_user_frames_only(hotwick, build, engine):
    stacks = hotwick.record(build("kernel_time.c"), engine=engine, options=["-U"]).stacks

    assert_chain(stacks, ("main", "compute"))
    assert_all(stacks, lambda stack: not stack.kernel, "free of kernel frames")


@pytest.mark.root
def test_kernel_frames_only(hotwick, build, engine):
    stacks = hotwick.record(build("kernel_time.c"), engine=engine, options=["-K"]).stacks

    sampled(stacks, "vfs_read_[k]")
    assert_all(stacks, lambda stack: not stack.user, "free of user frames")


def test_default_file_is_what_reading_commands_read(hotwick, build, folder):
    hotwick.run("record", "--", build("chain.c"))

    assert [path.name for path in folder.iterdir()] == ["hotwick.hwk"]
    assert_chain(Stacks.parse(hotwick.run("report", "-f", "folded").stdout), CHAIN)


def test_output_named_folded_gets_that_format(hotwick, build, folder):
    hotwick.run("record", "-o", "out.folded", "--", build("chain.c"))

    assert [path.name for path in folder.iterdir()] == ["out.folded"]
    assert_chain(Stacks.parse((folder / "out.folded").read_text()), CHAIN)


def test_output_named_svg_gets_that_format(hotwick, build, folder):
    hotwick.run("record", "-o", "out.svg", "--", build("chain.c"))

    assert [path.name for path in folder.iterdir()] == ["out.svg"]
    picture = ElementTree.parse(folder / "out.svg").getroot()
    assert picture.tag == "{http://www.w3.org/2000/svg}svg"
    assert "middle" in "".join(picture.itertext())


@pytest.mark.root
def test_auto_takes_bpf_for_root_and_says_so(hotwick, build):
    recording = hotwick.record(build("chain.c"), 20)

    assert recording.info["engine"] == "bpf"
    assert "bpf" in recording.result.stderr.lower()


@pytest.mark.root
def test_auto_takes_perf_without_privilege_and_says_so(hotwick, build):
    recording = hotwick.record(build("family.c"), user="nobody")

    assert recording.info["engine"] == "perf"
    assert "perf" in recording.result.stderr
    assert_family(recording.stacks)


@pytest.mark.root
def test_user_without_privilege_attaches_to_own_process(hotwick, build):
    target = start_chain(hotwick, build("chain.c"), user="nobody")
    recording = hotwick.record(options=["-p", target.pid, "-d", "300ms"], user="nobody")

    assert_chain(recording.stacks, CHAIN)
