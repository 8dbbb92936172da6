"""Probes under too few descriptors, and under kill -9."""

import json
import os
import random
import signal
import subprocess
import time
from pathlib import Path

import pytest

from support.heap import patched_bytes
from support.host import wait_until
from test_broker import Broker
from test_faults_capture import RAISE_LIMIT, descriptor_limits, enough_descriptors

pytestmark = pytest.mark.root

MODES = {"heap": ("heap",), "uprobe": ("record", "-e", "uprobe:libc:getppid")}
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


@pytest.mark.parametrize("mode, user", [("heap", None), ("heap", "nobody"), ("uprobe", None)])
def test_kill_at_any_moment_leaves_the_target_running_and_clean(hotwick, breeder, mode, user):
    """The target is at a gate or in a hold most of the time."""
    lent = ("--broker", Broker(hotwick, "--allow-user", user).path) if user else ()
    target = hotwick.spawn(breeder, "churn", user=user, stdin=subprocess.PIPE)
    moments = random.Random(mode)
    rounds(target)

    for number in range(KILLS):
        recorder = hotwick.start(*MODES[mode], *lent, "-p", target.pid, user=user)
        wait_until(lambda: patched_bytes(target.pid), "the first probes are in place")
        if number % 2:
            wait_until(lambda: is_traced(target.pid), "the target is held")
        elif number:
            time.sleep(moments.uniform(0, LATEST_KILL_S))
        os.kill(recorder.pid, signal.SIGKILL)
        hotwick.finish(recorder, -signal.SIGKILL)

        wait_until(lambda: not patched_bytes(target.pid), "the probes are gone")
        before = rounds(target)
        wait_until(lambda: rounds(target) > before + 1, "the target goes on")
        assert not is_traced(target.pid)
    hotwick.finish(target)
