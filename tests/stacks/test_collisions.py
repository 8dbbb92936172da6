"""Processes whose ids share a place in the kernel's tables do not evict each other."""

from pathlib import Path

import pytest

from support.builder import SOURCES
from support.host import require

pytestmark = pytest.mark.root

PYTHON = "/usr/bin/python3"


def pids_of_one_set():
    """As many as a set of bpf/sets.h holds, in the table of runtimes."""
    return [pid for pid in range(100, 32768) if pid * 0x9e3779b97f4a7c15 % 2**64 >> 54 == 7][:8]


@pytest.mark.statistical
@pytest.mark.parametrize("pids", [[1000, 1000 + 8192], [1000, 1000 + 32768], pids_of_one_set()],
                         ids=["8192 apart", "32768 apart", "one set"])
def test_interpreters_with_colliding_pids_keep_their_frames(hotwick, pids):
    if max(pids) >= int(Path("/proc/sys/kernel/pid_max").read_text()):
        pytest.skip("kernel.pid_max is too low for these pids")
    hotwick.finish(hotwick.spawn(
        require("unshare"), "--pid", "--fork", "--mount-proc", hotwick.binary, "record", "-F", 4999,
        "-o", "pids.hwk", "--", PYTHON, SOURCES / "python" / "chosen_pids.py", *pids))
    recording = hotwick.read("pids.hwk")

    assert recording.info["processes"] == 1 + len(pids)
    assert recording.complete_share >= 0.99, recording.info
    assert recording.info["fast_path"] >= 0.8 * recording.info["samples"] > 400


@pytest.mark.slow
@pytest.mark.statistical
def test_hundreds_of_interpreters_that_start_at_once_have_their_frames(hotwick):
    script = f"for i in $(seq 200); do {PYTHON} -S -c 'for i in range(100000): pass' & done; wait"
    recording = hotwick.record("sh", "-c", script, engine="bpf", frequency=None)

    assert recording.info["processes"] > 200
    assert recording.complete_share >= 0.99, recording.info


@pytest.mark.statistical
def test_known_interpreter_is_walked_before_the_reader_has_seen_its_process(hotwick):
    script = (f"{PYTHON} -S -c pass; sleep 0.3; kill -STOP $PPID; "
              f"{PYTHON} -S -c 'def unseen():\n for i in range(3000000): pass\nunseen()'; "
              "kill -CONT $PPID")
    recording = hotwick.record("sh", "-c", script, engine="bpf", frequency=499)

    assert "runtime_frames_missing" not in recording.info["stop_reasons"]
    assert recording.stacks.where(lambda stack: "unseen" in str(stack)).total >= 5
