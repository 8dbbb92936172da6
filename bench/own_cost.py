"""The CPU time and peak memory of one process, without those of its children."""

import os
import re
import select
import subprocess
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from bench.commands import TIMEOUT_S, CannotRun

POLL_S = 0.005
# Longer than the recorder's tick, so that work which it has put off is over too.
QUIET_S = 0.3
QUIET_CPU_S = 0.003
SCHEDULER_CLOCK = 2


@dataclass(frozen=True)
class OwnCost:
    cpu_s: float
    peak_mb: float


def cpu_seconds(process: subprocess.Popen[str]) -> float:
    """Of all its threads, until it is reaped. The clock is that of clock_getcpuclockid()."""
    return time.clock_gettime(~process.pid << 3 | SCHEDULER_CLOCK)


def wait_until_quiet(process: subprocess.Popen[str]) -> None:
    readings: list[float] = []
    span = round(QUIET_S / POLL_S)
    while len(readings) <= span or readings[-1] - readings[-1 - span] > QUIET_CPU_S:
        if len(readings) * POLL_S > TIMEOUT_S:
            raise CannotRun(f"the recorder was busy for over {TIMEOUT_S} s")
        readings.append(cpu_seconds(process))
        time.sleep(POLL_S)


def wait_until_attaching(process: subprocess.Popen[str]) -> None:
    """Until it has more perf events than its rings need, which are one for each CPU."""
    deadline = time.monotonic() + TIMEOUT_S
    while process.poll() is None and time.monotonic() < deadline:
        with suppress(OSError):
            links = [os.readlink(fd) for fd in Path(f"/proc/{process.pid}/fd").iterdir()]
            if sum("perf_event" in link for link in links) > (os.cpu_count() or 1) + 1:
                return
        time.sleep(POLL_S / 10)
    raise CannotRun("hotwick did not attach")


def wait_for_end(process: subprocess.Popen[str]) -> OwnCost:
    """Reaps it. The peak is of private memory, from now on. Rings and maps have fixed sizes."""
    deadline = time.monotonic() + TIMEOUT_S
    peak_kb = 0
    with os.fdopen(os.pidfd_open(process.pid)) as ended:
        while not select.select([ended], [], [], POLL_S)[0]:
            if time.monotonic() > deadline:
                raise CannotRun(f"the recorder ran for over {TIMEOUT_S} s")
            found = re.search(r"RssAnon:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text())
            peak_kb = max(peak_kb, int(found[1]) if found else 0)

    cost = OwnCost(cpu_seconds(process), peak_kb / 1024)
    if process.wait():
        reason = process.stderr.read().strip() if process.stderr else ""
        raise CannotRun(f"hotwick exited with {process.returncode}: {reason}")
    return cost
