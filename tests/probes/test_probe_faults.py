"""Probes under too few descriptors, and when hotwick is killed or stopped."""

import json
import os
import random
import signal
import subprocess
import time
from pathlib import Path

import pytest

from support.broker_process import Broker, start_waiting
from support.faults import RAISE_LIMIT, descriptor_limits, enough_descriptors
from support.heap import patched_bytes
from support.host import wait_until

pytestmark = pytest.mark.root

# With --mmap, the C library gets probes in a command too.
MODES = {"heap": ("heap", "--mmap"), "uprobe": ("record", "-e", "uprobe:libc:getppid")}
KILLS = 3
LATEST_KILL_S = 0.15


@pytest.fixture
def breeder(build):
    return build("breeder.c")


@pytest.mark.parametrize("mode", MODES)
def test_children_past_the_descriptors_are_counted_and_the_rest_is_kept(hotwick, breeder, mode):
    limit = enough_descriptors() + 32
    result = hotwick.run(*MODES[mode], "-o", "out.hwk", "--", breeder, "crowd", limit,
                         **descriptor_limits(limit))

    assert result.stdout.startswith(f"{limit} children\n")
    info = json.loads(hotwick.run("info", "out.hwk", "--json").stdout)
    assert info["finished"]
    assert any("lack their probes" in text and RAISE_LIMIT in text for text in info["warnings"])
    metric = "alloc_count" if mode == "heap" else "samples"
    folded = hotwick.run("report", "out.hwk", "-f", "folded", "--metric", metric).stdout
    seen = sum(int(line.split()[-1]) for line in folded.splitlines() if ";work" in line)
    assert 1 < seen < limit <= seen + info["lost"]


def rounds(target):
    """How many the breeder has finished. It ends at the first that goes wrong."""
    print(file=target.stdin, flush=True)
    return int(target.stdout.readline())


def is_traced(pid):
    return "\nTracerPid:\t0\n" not in Path(f"/proc/{pid}/status").read_text()


@pytest.mark.slow
@pytest.mark.parametrize("mode, user", [("heap", None), ("heap", "nobody"), ("uprobe", None)])
def test_kill_at_any_moment_leaves_the_target_running_and_clean(hotwick, breeder, mode, user):
    lent = ("--broker", Broker(hotwick, "--allow-user", user).path) if user else ()
    target = hotwick.spawn(breeder, "churn", user=user, stdin=subprocess.PIPE)
    moments = random.Random(mode)
    rounds(target)

    for number in range(KILLS):
        recorder = hotwick.start(*MODES[mode], *lent, "-p", target.pid, user=user)
        wait_until(lambda: patched_bytes(target.pid), "the first probes are in place")
        if number:
            time.sleep(moments.uniform(0, LATEST_KILL_S))
        os.kill(recorder.pid, signal.SIGKILL)
        hotwick.finish(recorder, -signal.SIGKILL)

        wait_until(lambda: not patched_bytes(target.pid), "the probes are gone")
        before = rounds(target)
        wait_until(lambda: rounds(target) > before + 1, "the target goes on")
        assert not is_traced(target.pid)
    hotwick.finish(target)


def is_stopped(pid):
    return "\nState:\tT" in Path(f"/proc/{pid}/status").read_text()


@pytest.mark.parametrize("is_hotwick_stopped", [False, True])
def test_fork_and_failed_exec_neither_wait_nor_interrupt(hotwick, build, is_hotwick_stopped):
    """The target sleeps in epoll_wait() between orders, and ends at an EINTR."""
    target = start_waiting(hotwick, build("waiter.c"), user=None)
    recorder = hotwick.start("heap", "-p", target.pid)
    wait_until(lambda: patched_bytes(target.pid), "the first probes are in place")
    if is_hotwick_stopped:
        recorder.send_signal(signal.SIGSTOP)
        wait_until(lambda: is_stopped(recorder.pid), "hotwick has stopped")

    for order, answer in (("f", "forked\n"), ("e", "No such file or directory\n")):
        print(order, end="", file=target.stdin, flush=True)
        assert target.stdout.readline() == answer
        assert not is_traced(target.pid)
    recorder.send_signal(signal.SIGCONT)
    hotwick.finish(target)
    hotwick.finish(recorder)


def test_target_goes_on_after_ctrl_z(hotwick, breeder):
    target = hotwick.spawn(breeder, "churn", stdin=subprocess.PIPE)
    rounds(target)
    # The kernel suspends no process group that is alone in its session.
    recorder = hotwick.spawn("env", "--default-signal=TSTP", hotwick.binary, "heap", "-p",
                             target.pid, start_new_session=False, process_group=0)
    wait_until(lambda: patched_bytes(target.pid), "the first probes are in place")
    recorder.send_signal(signal.SIGTSTP)
    wait_until(lambda: is_stopped(recorder.pid), "hotwick has stopped")

    before = rounds(target)
    wait_until(lambda: rounds(target) > before + 1, "the target goes on")
    recorder.send_signal(signal.SIGCONT)
    hotwick.finish(target)
    hotwick.finish(recorder)
