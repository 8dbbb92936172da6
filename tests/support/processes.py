"""Watches the processes that a test started, so that it need not sleep and hope."""

import contextlib
import os
from pathlib import Path

from support.host import wait_until

# For a test program that should still be spinning when the test ends it.
ENDLESS_MS = 60_000

NS_PER_MS = 1_000_000


def proc_text(pid, name):
    return Path(f"/proc/{pid}/{name}").read_text()


def only_child(process):
    return int(proc_text(process.pid, f"task/{process.pid}/children"))


def wait_for_zombie(pid):
    wait_until(lambda: "\nState:\tZ" in proc_text(pid, "status"), "the target has ended")


def cpu_time_ms(pid):
    """Of the process's main thread."""
    return int(proc_text(pid, "schedstat").split()[0]) // NS_PER_MS


def wait_for_cpu_time(pid, ms):
    end = cpu_time_ms(pid) + ms
    wait_until(lambda: cpu_time_ms(pid) >= end, f"pid {pid} has run for {ms} ms")


def _has_perf_event(pid):
    for descriptor in Path(f"/proc/{pid}/fd").iterdir():
        with contextlib.suppress(FileNotFoundError):
            if "perf_event" in os.readlink(descriptor):
                return True
    return False


def wait_until_sampled(recorder, pid):
    """Returns when the running hotwick `recorder` has had time to sample the spinning `pid`."""
    def attached():
        assert recorder.poll() is None, recorder.stderr.read()
        return _has_perf_event(recorder.pid)

    wait_until(attached, "hotwick has attached")
    wait_for_cpu_time(pid, 200)
