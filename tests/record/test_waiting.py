"""-e offcpu and -e wall: where threads wait, and for how long."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest

import guest
from support.chains import ANY, HUNG_CHAINS, assert_all, has_chain
from support.host import wait_until
from support.python.interpreters import CONDA, DEBIAN, SHARED, parameters
from support.python.stacks import command, outline, python_frames
from support.stacks import Stacks

pytestmark = pytest.mark.root

RUNNABLE = "[waiting for CPU]"
MS = 1_000_000
SLEEP_NS = 300 * MS
WORK_NS = 200 * MS


def about(nanoseconds, share=0.05):
    return pytest.approx(nanoseconds, rel=share)


def report(hotwick, recording, *options):
    """In the event's default metric."""
    return Stacks.parse(hotwick.run("report", recording.path, "-f", "folded", *options).stdout)


def asleep(stacks):
    return stacks.where(lambda stack: RUNNABLE not in stack.frames)


def step_times(output):
    """What tests/programs/record/waits.c measured itself, in nanoseconds by function."""
    return {name: int(us) * 1000 for name, us in map(str.split, output.splitlines())}


def record_waits(hotwick, build, scenario, *options):
    recording = hotwick.record(build("waits.c"), scenario, frequency=None, options=options)
    return recording, step_times(recording.result.stdout)


def assert_called_as(stacks, chain):
    assert stacks
    assert_all(stacks, lambda stack: not stack.truncated and has_chain(stack, chain),
               f"complete, and called as {chain[:8]}")


def thread_states(pid):
    """Each thread's state, and how often it has left a CPU."""
    return {task.name: re.findall(r"^(?:State|\w+_switches):\s(\w+)", (task / "status").read_text(),
                                  re.MULTILINE)
            for task in Path(f"/proc/{pid}/task").iterdir()}


def start_hung(hotwick, *program, user=None):
    """Returns when every thread is blocked for good."""
    process = hotwick.spawn(*program, stdin=subprocess.PIPE, user=user)
    assert process.stdout.readline() == "ready\n"
    seen = [None]

    def is_at_rest():
        seen.append(thread_states(process.pid))
        return seen[-2] == seen[-1] and all(state[0] == "S" for state in seen[-1].values())

    wait_until(is_at_rest, "all threads sleep")
    return process


def record_hung(hotwick, process, *options, event="offcpu", duration="300ms"):
    """Also checks that no thread ran, and that the program goes on to its end."""
    before = thread_states(process.pid)
    recording = hotwick.record(frequency=None,
                               options=("-e", event, "-p", process.pid, "-d", duration, *options))
    assert thread_states(process.pid) == before
    hotwick.finish(process, input="")
    return recording


def assert_hung_throughout(stacks, recording):
    assert stacks.threads == set(HUNG_CHAINS)
    for thread, chain in HUNG_CHAINS.items():
        assert_called_as(stacks.of_thread(thread), chain)
        assert stacks.of_thread(thread).total == about(recording.info["duration_ns"])


@pytest.mark.statistical
def test_sleep_is_under_the_function_that_slept(hotwick, build):
    recording, _ = record_waits(hotwick, build, "nap", "-e", "offcpu")
    stacks = asleep(report(hotwick, recording))

    assert stacks.through("nap").total == about(SLEEP_NS)
    assert_called_as(stacks.through("nap"), ("_start", ANY, ANY, "main", "nap", "usleep"))
    assert any("nanosleep" in frame for frame in stacks.through("nap").heaviest.kernel)
    assert stacks.through("work").total < 0.05 * WORK_NS


@pytest.mark.statistical
def test_mutex_and_pipe_are_each_at_their_call(hotwick, build):
    recording, took = record_waits(hotwick, build, "contend", "-e", "offcpu")
    stacks = report(hotwick, recording)

    for caller, callee, cause in (("take_mutex", "pthread_mutex_lock", "futex"),
                                  ("read_pipe", "read", "pipe_read")):
        assert stacks.through(caller).total == about(took[caller])
        heaviest = stacks.through(caller).heaviest
        assert not heaviest.truncated
        assert any(callee in frame for frame in heaviest.below(caller)[1:])
        assert any(cause in frame for frame in heaviest.kernel)


@pytest.mark.statistical
def test_child_process_is_followed(hotwick, build):
    recording, took = record_waits(hotwick, build, "child", "-e", "offcpu")
    stacks = report(hotwick, recording)

    assert asleep(stacks).through("nap").total == about(SLEEP_NS)
    assert_called_as(stacks.through("nap"), ("main", "await_child", "nap"))
    assert stacks.through("wait4").total == about(took["await_child"])


@pytest.mark.statistical
def test_waiting_for_a_cpu_is_told_apart_from_sleep(hotwick, build):
    recording, took = record_waits(hotwick, build, "share", "-e", "offcpu")
    stacks = report(hotwick, recording)

    runnable = stacks.through(RUNNABLE)
    assert_all(runnable, lambda stack: stack.frames[-1] == RUNNABLE, "marked at the leaf")
    for spinner in ("work", "rival"):
        assert runnable.through(spinner).total == about(took[spinner] - WORK_NS, 0.15)
        assert asleep(stacks).through(spinner).total < 0.05 * WORK_NS
    assert asleep(stacks).through("nap").total == about(SLEEP_NS)


@pytest.mark.statistical
def test_wall_has_work_and_sleep_on_one_scale(hotwick, build):
    recording, took = record_waits(hotwick, build, "nap", "-e", "wall")
    stacks = report(hotwick, recording)

    assert stacks.through("work").total == about(took["work"], 0.1)
    assert stacks.through("nap").total == about(took["nap"])


@pytest.mark.statistical
def test_report_picks_one_of_two_events(hotwick, build):
    recording, _ = record_waits(hotwick, build, "nap", "-e", "cpu", "-e", "offcpu")
    running = report(hotwick, recording, "-e", "cpu", "--metric", "nanoseconds")
    sleeping = asleep(report(hotwick, recording, "-e", "offcpu"))

    assert running.through("work").total == about(WORK_NS, 0.15)
    assert running.through("nap").total < 0.05 * SLEEP_NS
    assert sleeping.through("nap").total == about(SLEEP_NS)
    assert sleeping.through("work").total < 0.05 * WORK_NS


@pytest.mark.statistical
def test_wait_that_outlasts_the_recording_is_counted(hotwick):
    recording = hotwick.record("sleep", "1.5", frequency=None, status=None,
                               options=("-e", "offcpu", "-d", "500ms"))

    assert report(hotwick, recording).through("clock_nanosleep").total == about(500 * MS, 0.3)


@pytest.mark.parametrize("event", ["offcpu", "wall"])
def test_threads_blocked_throughout_are_counted_and_undisturbed(hotwick, build, event):
    recording = record_hung(hotwick, start_hung(hotwick, build("hung.c")), event=event)
    stacks = report(hotwick, recording)

    assert_hung_throughout(stacks, recording)
    assert any("pipe_read" in frame for frame in stacks.of_thread("pipe").heaviest.kernel)
    assert any("futex" in frame for frame in stacks.of_thread("mutex").heaviest.kernel)


def test_blocked_threads_have_kernel_frames_through_the_broker(hotwick, build, folder):
    socket = folder / "socket"
    broker = hotwick.spawn(hotwick.binary, "broker", "--socket", socket, "--allow-user", "nobody")
    assert any("listening on" in line for line in broker.stderr)
    process = start_hung(hotwick, shutil.copy(build("hung.c"), folder), user="nobody")
    hotwick.run("record", "--broker", socket, "-e", "offcpu", "-p", process.pid, "-d", "300ms",
                user="nobody")
    stacks = report(hotwick, hotwick.read("hotwick.hwk"))

    assert stacks.threads == set(HUNG_CHAINS)
    assert any("pipe_read" in frame for frame in stacks.of_thread("pipe").heaviest.kernel)
    assert any("futex" in frame for frame in stacks.of_thread("mutex").heaviest.kernel)


CROWD = 300
CROWD_SCRIPT = f"""
import sys, threading
for _ in range({CROWD}):
    threading.Thread(target=threading.Event().wait, daemon=True).start()
print("ready", flush=True)
sys.stdin.read()
"""


@pytest.mark.parametrize("duration", ["1ms", "300ms"])
def test_each_of_many_blocked_threads_weighs_the_duration(hotwick, duration):
    process = start_hung(hotwick, DEBIAN.executable, "-c", CROWD_SCRIPT)
    recording = record_hung(hotwick, process, duration=duration)

    assert recording.info["complete"] == recording.info["samples"] == CROWD + 1
    assert report(hotwick, recording).total == (CROWD + 1) * recording.info["duration_ns"]


@pytest.mark.parametrize("option, kept, dropped", [("-U", "user", "kernel"),
                                                   ("-K", "kernel", "user")])
def test_blocked_threads_have_only_the_frames_asked_for(hotwick, build, option, kept, dropped):
    stacks = record_hung(hotwick, start_hung(hotwick, build("hung.c")), option).stacks

    assert stacks.threads == set(HUNG_CHAINS)
    assert_all(stacks, lambda stack: getattr(stack, kept) and not getattr(stack, dropped), kept)


@pytest.mark.statistical
@pytest.mark.parametrize("python", parameters(
    [DEBIAN, CONDA["3.8"], CONDA["3.12"], CONDA["3.14t"], SHARED[-1]]))
def test_blocked_python_threads_have_their_own_frames(hotwick, python):
    recording = record_hung(hotwick, start_hung(hotwick, *command(python, "hung.py")))
    stacks = report(hotwick, recording, "--lines")

    assert {outline(stack): (stack.truncated, stack.count) for stack in stacks} == {
        chain: (False, about(recording.info["duration_ns"]))
        for chain in (("<module>", "main", "await_input"), ("worker", "take_lock"))}
    assert {python_frames(stack)[-1].rpartition(":")[2] for stack in stacks} == {"8)", "18)"}


GUEST_SCRIPT = r"""
hotwick record -e offcpu -o /out/nap.hwk -- waits nap >/out/nap.txt || exit
sleep 600 | hung >ready &
until [ -s ready ]; do sleep 0.1; done
sleep 1
hotwick record -e offcpu -o /out/hung.hwk -p $! -d 1 || exit
hotwick record -e offcpu -o /out/machine.hwk -a -d 1 || exit
unshare --pid --fork sh -c 'sleep 600 | hung & sleep 2
    hotwick record -e offcpu -o /out/namespace.hwk -p $! -d 1'
"""


@pytest.mark.guest
@pytest.mark.statistical
def test_oldest_kernel(hotwick, hotwick_binary, build, folder):
    result = guest.run(GUEST_SCRIPT, [hotwick_binary, build("waits.c"), build("hung.c")])
    assert result.status == 0, result.stderr
    result.save_files(folder)

    took = step_times((folder / "nap.txt").read_text())
    assert report(hotwick, hotwick.read("nap.hwk")).through("nap").total == about(took["nap"])
    for name in ("hung.hwk", "namespace.hwk"):
        recording = hotwick.read(name)
        assert_hung_throughout(report(hotwick, recording), recording)

    machine = report(hotwick, hotwick.read("machine.hwk"))
    assert_called_as(machine.of_thread("mutex"), HUNG_CHAINS["mutex"])
    assert "kthreadd_[k]" in machine.of_thread("kthreadd").frames


def test_waits_in_one_system_call_keep_their_own_kernel_stacks(hotwick, build):
    recording = hotwick.record(build("readers.c"), frequency=None, options=["-e", "offcpu"])
    drivers = {"from_pipe": "pipe_read", "from_socket": "unix_stream", "from_counter": "eventfd"}
    for function, own in drivers.items():
        waits = recording.stacks.where(lambda stack: function in stack.frames)
        seen = {driver: waits.where(lambda stack: driver in ";".join(stack.kernel)).total
                for driver in drivers.values()}
        assert seen.pop(own) >= 100, waits
        assert set(seen.values()) == {0}, waits
