"""Reads what a profiler uses, at its end and while it runs."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from bench.commands import Command
from bench.daemons import MB, bpf_descriptors, threads_cpu_s, unmapped_bpf_bytes

POLL_S = 0.25


@dataclass(frozen=True)
class Cost:
    seconds: float
    cpu_s: float
    peak_mb: float


class Meter:
    """GNU time. A child of this process would report this process's peak memory as its own."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.prefix: Command = ["time", "--format", "%U %S %M", "--output", path]

    def cost(self, seconds: float) -> Cost:
        user_s, system_s, peak_kb = map(float, self.path.read_text().split())
        return Cost(seconds, user_s + system_s, peak_kb * 1024 / MB)


@dataclass(frozen=True)
class Reading:
    unix_time: float
    cpu_s: float
    maps_mb: float


@contextmanager
def readings_of(pid_file: Path) -> Iterator[list[Reading]]:
    """Fills the list from when the file names a process until that has ended."""
    readings: list[Reading] = []
    done = threading.Event()

    def poll() -> None:
        while not done.wait(POLL_S):
            with suppress(OSError, ValueError):
                folder = Path(f"/proc/{int(pid_file.read_text())}")
                maps = unmapped_bpf_bytes(bpf_descriptors(folder), (folder / "smaps").read_text())
                cpu_s = threads_cpu_s(folder)
                readings.append(Reading(time.time(), cpu_s, maps / MB))

    pid_file.unlink(missing_ok=True)
    thread = threading.Thread(target=poll)
    thread.start()
    try:
        yield readings
    finally:
        done.set()
        thread.join()


def warming_cpu_s(readings: list[Reading], started: float) -> float:
    """The CPU time used by the middle reading, beyond the rate that follows it."""
    if len(readings) < 3:
        return 0
    middle, last = readings[len(readings) // 2], readings[-1]
    rate = (last.cpu_s - middle.cpu_s) / (last.unix_time - middle.unix_time)
    return middle.cpu_s - rate * (middle.unix_time - started)
