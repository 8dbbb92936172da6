"""What goes wrong on the capture side gets a message and a count, and the rest is kept."""

import contextlib
import os
import re
import resource
import shutil
import signal
import subprocess
import time

import pytest

from support.chains import CHAIN, assert_all, assert_chain, sampled
from support.faults import RAISE_LIMIT, descriptor_limits, enough_descriptors
from support.host import wait_until
from support.processes import ENDLESS_MS, only_child, proc_text, wait_for_cpu_time, wait_for_zombie
from support.runner import FREQUENCY_HZ
from support.stacks import Stacks

LIBRARY = ("-shared", "-fPIC", "-Dmain=entry", "-g")
LIBRARY_FRAMES = {"entry", "outer", "middle", "leaf"}
CHANGED = "the file was changed while in use"
LONG_AGO = (10**9, 10**9)
# Below this, the dynamic linker cannot start hotwick.
FEWEST_DESCRIPTORS = 4


def old_copy(source, path):
    """hotwick maps a file this old, where it would copy a new one."""
    os.utime(shutil.copy(source, path), LONG_AGO)
    return path


def stop(process):
    process.send_signal(signal.SIGSTOP)
    wait_until(lambda: "\nState:\tT" in proc_text(process.pid, "status"), "hotwick has stopped")


def switch_count(pid):
    return int(proc_text(pid, "schedstat").split()[2])


def written_so_far(hotwick):
    """The folded stacks of the recording that is being made."""
    return "".join(hotwick.run("report", path, "-f", "folded", status=None).stdout
                   for path in hotwick.folder.glob("out.hwk*"))


def start_waiting_target(hotwick, *arguments):
    """Returns when the launched program has written its first line."""
    recorder = hotwick.start(*arguments, stdin=subprocess.PIPE)
    assert recorder.stdout.readline(), recorder.stderr.read()
    return recorder


def release(process):
    process.stdin.write("x")
    process.stdin.flush()


def sweep_limits(hotwick, *arguments):
    """Raises the limit until a run works, and returns its Recording. All before must say why."""
    for limit in [*range(FEWEST_DESCRIPTORS, 24), *range(24, enough_descriptors(), 3)]:
        result = hotwick.run("record", "-o", "out.hwk", "-F", FREQUENCY_HZ, *arguments,
                             status=None, **descriptor_limits(limit))
        if result.returncode == 0:
            return hotwick.read("out.hwk", result)
        assert result.returncode == 1, f"limit {limit}: {result.stderr}"
        assert result.stderr.count(RAISE_LIMIT) == 1, f"limit {limit}: {result.stderr}"
        assert not list(hotwick.folder.glob("out.hwk*"))
    pytest.fail("no limit was enough")


def test_too_few_descriptors_are_named_before_the_command_runs(hotwick, build, engine, folder):
    script = f"echo >>runs; exec {build('chain.c')}"
    recording = sweep_limits(hotwick, "--engine", engine, "--", "sh", "-c", script)
    assert_chain(recording.stacks, CHAIN)
    assert (folder / "runs").read_text() == "\n"


def test_too_few_descriptors_for_all_threads_leave_none_out(hotwick, build, engine):
    # Another user's, as root would turn to machine-wide records. The BPF engine needs root.
    user = "nobody" if engine == "perf" and os.geteuid() == 0 else None
    target = hotwick.spawn(build("crowds.c"), "sleepers", "true", user=user)
    target.stdout.readline()
    threads = len(os.listdir(f"/proc/{target.pid}/task"))
    enough = enough_descriptors() * threads
    arguments = ["record", "--engine", engine, "-d", "50ms", "-p", target.pid]

    hotwick.run(*arguments, user=user, **descriptor_limits(64, enough))
    if user or os.geteuid():
        result = hotwick.run(*arguments, user=user, status=1, **descriptor_limits(2 * threads))
        assert f"cannot profile pid {target.pid}" in result.stderr
        assert RAISE_LIMIT in result.stderr


def test_low_soft_limit_is_raised_for_hotwick_alone(hotwick, build, engine):
    hard = enough_descriptors()
    recording = hotwick.record("sh", "-c", f"ulimit -Sn; ulimit -Hn; exec {build('chain.c')}",
                               engine=engine, **descriptor_limits(12, hard))
    assert recording.result.stdout.split() == ["12", str(hard)]
    assert_chain(recording.stacks, CHAIN)


def test_descriptors_that_run_out_cost_only_the_later_files(hotwick, build, engine, folder):
    limit = enough_descriptors()
    library = build("chain.c", flags=LIBRARY, name="libchain.so")
    paths = [old_copy(library, folder / f"lib{number}.so") for number in range(limit)]
    recording = hotwick.record(build("faults.c"), "hoard", *paths, engine=engine, input="x",
                               **descriptor_limits(limit))

    assert recording.result.stderr.count(RAISE_LIMIT) == 1
    assert recording.info["finished"]
    assert recording.info["stop_reasons"]["unreadable_file"] > 10
    assert_chain(recording.stacks, ("main", "hoard", "entry", "outer", "middle", "leaf"))
    assert_all(sampled(recording.stacks, "hoard"), lambda stack: not stack.truncated, "complete")


def test_thread_is_not_taken_for_ended_when_descriptors_run_out(hotwick, build, engine):
    target = hotwick.spawn(build("chain.c"), ENDLESS_MS)
    recorder = hotwick.start("record", "--engine", engine, "-t", target.pid, "-o", "out.hwk")
    wait_until(lambda: written_so_far(hotwick), "hotwick has written samples")
    limits = resource.prlimit(recorder.pid, resource.RLIMIT_NOFILE)
    resource.prlimit(recorder.pid, resource.RLIMIT_NOFILE, (3, limits[1]))
    wait_for_cpu_time(target.pid, 400)
    assert recorder.poll() is None

    resource.prlimit(recorder.pid, resource.RLIMIT_NOFILE, limits)
    recorder.terminate()
    assert_chain(hotwick.read("out.hwk", hotwick.finish(recorder)).stacks, CHAIN)


@pytest.mark.statistical
@pytest.mark.parametrize("ends_first", [False, True], ids=["target-goes-on", "target-ends"])
def test_stopped_reader_counts_what_it_lost(hotwick, build, engine, ends_first):
    recorder = start_waiting_target(hotwick, "record", "--engine", engine, "-F", FREQUENCY_HZ,
                                    "-o", "out.hwk", "--", build("faults.c"), "deep")
    target = only_child(recorder)
    release(recorder)
    wait_for_cpu_time(target, 100)
    stop(recorder)
    wait_for_cpu_time(target, 1000)
    if not ends_first:
        recorder.send_signal(signal.SIGCONT)
        wait_for_cpu_time(target, 100)
    release(recorder)
    expected = int(recorder.stdout.readline()) * FREQUENCY_HZ / 1e6
    recorder.send_signal(signal.SIGCONT)

    recording = hotwick.read("out.hwk", hotwick.finish(recorder))
    assert recording.info["lost"] > 1000
    assert recording.info["samples"] + recording.info["lost"] == pytest.approx(expected, rel=0.15)
    assert "samples were lost while hotwick was stopped" in recording.result.stderr
    assert sampled(recording.stacks, "main").through("until_input_ends")


def test_exec_whose_records_were_dropped_is_read_from_proc(hotwick, build, engine):
    """No record follows the loss, so the kernel never reports it."""
    recorder = start_waiting_target(hotwick, "record", "--engine", engine, "-o", "out.hwk", "--",
                                    build("faults.c"), "flood", build("chain.c"), ENDLESS_MS)
    target = only_child(recorder)
    stop(recorder)
    release(recorder)
    wait_until(lambda: proc_text(target, "comm") == "chain\n", "the program has been replaced")
    wait_for_cpu_time(target, 50)
    recorder.send_signal(signal.SIGCONT)
    wait_until(lambda: "leaf" in written_so_far(hotwick), "hotwick has caught up")
    recorder.terminate()

    recording = hotwick.read("out.hwk", hotwick.finish(recorder, status=128 + signal.SIGTERM))
    assert "the kernel dropped records" in recording.result.stderr
    assert_chain(recording.stacks.of_thread("chain"), CHAIN)


@pytest.mark.statistical
@pytest.mark.root
def test_wait_whose_end_was_dropped_is_lost_and_not_endless(hotwick, build):
    """Without kernel frames, the ring of samples outlasts that of switches."""
    started = time.monotonic()
    recorder = start_waiting_target(hotwick, "record", "-e", "offcpu", "-U", "-o", "out.hwk", "--",
                                    build("faults.c"), "switches")
    target = only_child(recorder)
    release(recorder)
    wait_until(lambda: "trade_turns" in written_so_far(hotwick), "hotwick knows the stacks")
    stop(recorder)
    enough = switch_count(target) + 50_000
    wait_until(lambda: switch_count(target) > enough, "the rings are full")
    release(recorder)
    wait_for_zombie(target)
    lifetime_s = time.monotonic() - started
    time.sleep(lifetime_s)
    recorder.send_signal(signal.SIGCONT)

    assert hotwick.read("out.hwk", hotwick.finish(recorder)).info["lost"] > 1000
    waits = Stacks.parse(hotwick.run("report", "out.hwk", "-f", "folded").stdout)
    # Two processes cannot wait for longer than they live.
    assert 0 < waits.through("trade_turns").total / 1e9 < 2 * lifetime_s


@pytest.mark.root
def test_stopped_heap_profiler_holds_its_target_up_only_once(hotwick):
    """A wait at each fork would take longer than the test's patience."""
    script = "kill -STOP $PPID; for run in $(seq 100); do /bin/true; done; kill -CONT $PPID"
    result = hotwick.run("heap", "-o", "out.hwk", "--", "sh", "-c", script)
    assert "these totals are not exact" in result.stderr
    assert re.search(r"[1-9][\d,]* lost", result.stderr)


def descriptor_count(pid):
    with contextlib.suppress(FileNotFoundError):
        return len(os.listdir(f"/proc/{pid}/fd"))
    return 0


@pytest.mark.parametrize("option", ["-p", "-t"])
def test_target_that_ends_at_any_point_of_attaching(hotwick, build, engine, option):
    """hotwick's descriptors tell how far it has come. Every other target stays a zombie."""
    for turn, progress in enumerate([0, 5, 7, 9, 12, 16, 24, 40, 80, 160]):
        target = hotwick.spawn(build("crowds.c"), "sleepers", "true")
        target.stdout.readline()
        recorder = hotwick.start("record", "--engine", engine, option, target.pid, "-o", "out.hwk")
        while recorder.poll() is None and descriptor_count(recorder.pid) < progress:
            pass
        target.kill()
        if turn % 2:
            target.wait()

        result = hotwick.finish(recorder, status=None)
        if result.returncode == 0:
            assert hotwick.read("out.hwk").info["finished"]
            continue
        assert result.returncode == 1
        assert re.fullmatch(rf"hotwick: cannot profile .id {target.pid}: (there is no such .*|"
                            "it has already ended|it ended while hotwick attached)\n",
                            result.stderr)


def test_threads_that_end_during_attach_are_passed_over(hotwick, build, engine):
    target = hotwick.spawn("sh", "-c", f"while :; do {build('crowds.c')} births; done")
    for _ in range(3):
        recording = hotwick.record(engine=engine, options=["-p", target.pid, "-d", "100ms"])
        assert recording.info["finished"]
        assert "cannot" not in recording.result.stderr


def test_newline_in_a_path_from_proc(hotwick, build, folder):
    """Without privilege, only the path leads to a library."""
    user = None if os.geteuid() else "nobody"
    library = build("chain.c", flags=("-shared", "-fPIC"), name="libmain.so")
    folder = folder / "two\nlines"
    folder.mkdir()
    shutil.copy(library, folder)
    program = build("/dev/null", flags=(f"-L{library.parent}", "-lmain"), name="empty")
    target = hotwick.spawn(program, ENDLESS_MS, user=user, env={"LD_LIBRARY_PATH": folder})
    wait_for_cpu_time(target.pid, 20)
    recording = hotwick.record(options=["-p", target.pid, "-d", "200ms"], user=user)
    assert_chain(recording.stacks, CHAIN)


def end_of_segments(path):
    lines = subprocess.check_output(["readelf", "-lW", path], text=True).splitlines()
    loads = [line.split() for line in lines if line.lstrip().startswith("LOAD")]
    return max(int(load[1], 16) + int(load[4], 16) for load in loads)


def block_bus_errors():
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGBUS])


@pytest.mark.statistical
@pytest.mark.parametrize("command, kept_bytes, popen", [
    ("record", 0, {}),
    ("record", 0, {"preexec_fn": block_bus_errors}),
    ("record", 5000, {}),
    ("agent", 0, {}),
], ids=["record", "signal-blocked", "partly", "agent"])
def test_library_truncated_before_it_is_unwound(hotwick, build, engine, folder, store, command,
                                                kept_bytes, popen):
    path = old_copy(build("chain.c", flags=LIBRARY, name="libchain.so"), folder / "libcut.so")
    push = ["--push", f"otlp={store().url}"] if command == "agent" else []
    recorder = hotwick.start(command, *push, "--engine", engine, "-F", 499, "-o", "out.hwk", "--",
                             build("lifecycle.c"), "libraries", path, stdin=subprocess.PIPE,
                             **popen)
    assert recorder.stdout.readline(), recorder.stderr.read()
    wait_until(lambda: str(path) in proc_text(recorder.pid, "maps"), "hotwick has mapped it")
    target = only_child(recorder)
    stop(recorder)
    release(recorder)
    wait_for_zombie(target)
    os.truncate(path, kept_bytes)
    recorder.send_signal(signal.SIGCONT)

    recording = hotwick.read("out.hwk", hotwick.finish(recorder))
    assert f"{path}: {CHANGED}" in recording.result.stderr
    inside = recording.stacks.where(lambda stack: stack.user and "libcut.so+" in stack.user[-1])
    assert inside.total > 10
    assert not LIBRARY_FRAMES & recording.stacks.frames
    assert_all(inside, lambda stack: stack.truncated or stack.user[0] == "_start", "marked")


@pytest.mark.root
def test_library_truncated_under_the_heap_profiler(hotwick, build, folder):
    library = build("heap_sites.c", flags=LIBRARY, name="libsites.so")
    path = old_copy(library, folder / "libcut.so")
    recorder = hotwick.start("heap", "-o", "out.hwk", "--", build("lifecycle.c"), "libraries", path,
                             stdin=subprocess.PIPE)
    recorder.stdout.readline()
    os.truncate(path, end_of_segments(path))

    result = hotwick.finish(recorder, input="x")
    assert f"{path}: {CHANGED}" in result.stderr
    folded = hotwick.run("report", "out.hwk", "-f", "folded").stdout
    assert re.search(r";run_libraries;libcut\.so\+0x", folded)


def test_program_truncated_while_symbolize_reads_it(hotwick, build, folder):
    """Whenever the cut comes, a frame has its true name or none."""
    program = build("chain.c", flags=["-g", "-static"])
    path = old_copy(program, folder / "app")
    bare = hotwick.record(path, options=["--no-symbols"]).path
    hotwick.run("symbolize", bare, "-o", "whole.hwk")
    true_frames = hotwick.read("whole.hwk").stacks.frames
    assert set(CHAIN) <= true_frames

    for kept_bytes in [0, 4096, end_of_segments(program), program.stat().st_size - 8192]:
        old_copy(program, path)
        symbolizer = hotwick.start("symbolize", bare, "-o", "cut.hwk")
        while symbolizer.poll() is None and str(path) not in proc_text(symbolizer.pid, "maps"):
            pass
        os.truncate(path, kept_bytes)
        hotwick.finish(symbolizer)
        frames = hotwick.read("cut.hwk").stacks.frames
        assert {frame for frame in frames if not frame.startswith("app+0x")} <= true_frames
