"""What `watch` and `agent` cost while they run without end."""

import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from bench.cases.storm import storm
from bench.commands import WORKLOADS, CannotRun, Command
from bench.daemons import Cgroup, Daemon, daemon, own_cgroup, store, timed_bpf_programs
from bench.harness import AtMost, Case, Contender, Measurement

SETTLE_S = 20
MEASURE_S = 60
IDLE_SETTLE_S = 2
IDLE_MEASURE_S = 20
PROCESSES = 100_000
STAGES = 5
POLL_S = 0.2

# The workloads stall on no memory, so no burst begins.
WATCH = ["watch", "--memory", "50", "-d", "5s"]
IDLE, BEFORE, AGENT = "watch", "watch --before", "agent"


@contextmanager
def running(name: str, scratch: Path) -> Iterator[tuple[Daemon, Cgroup]]:
    with own_cgroup() as cgroup, store() as address, timed_bpf_programs():
        arguments = {IDLE: WATCH, BEFORE: [*WATCH, "--before", "30s"],
                     AGENT: ["agent", "--push", f"otlp={address}"]}
        with daemon(arguments[name], cgroup, scratch) as hotwick:
            time.sleep(IDLE_SETTLE_S)
            yield hotwick, cgroup


def on_every_cpu(cgroup: Cgroup, command: Command) -> Callable[[], bool]:
    """Starts the command once for each CPU. The result tells whether any still runs."""
    processes = [cgroup.start(command) for _ in os.sched_getaffinity(0)]

    def is_running() -> bool:
        statuses = [process.poll() for process in processes]
        if any(statuses):
            raise CannotRun("the workload failed")
        return None in statuses

    return is_running


def idle_share(name: str, scratch: Path) -> Measurement:
    with running(name, scratch) as (hotwick, _):
        before = hotwick.cpu_seconds()
        time.sleep(IDLE_MEASURE_S)
        return Measurement(100 * (hotwick.cpu_seconds() - before) / IDLE_MEASURE_S)


def busy_mix(name: str, scratch: Path) -> tuple[float, float]:
    """The percentage of the profiled CPU time once the first symbols are read, and the peak MB."""
    with running(name, scratch) as (hotwick, cgroup):
        check = on_every_cpu(cgroup, ["sh", WORKLOADS / "mix.sh"])
        time.sleep(SETTLE_S)
        own, profiled = hotwick.cpu_seconds(), cgroup.cpu_seconds()
        time.sleep(MEASURE_S)
        check()
        share = (hotwick.cpu_seconds() - own) / (cgroup.cpu_seconds() - profiled)
        return 100 * share, hotwick.peak_mb()


def busy_share(name: str, scratch: Path) -> Measurement:
    percent, peak_mb = busy_mix(name, scratch)
    return Measurement(percent, note=f"{peak_mb:.0f} MB")


def busy_memory(name: str, scratch: Path) -> Measurement:
    percent, peak_mb = busy_mix(name, scratch)
    return Measurement(peak_mb, note=f"{percent:.2f}% of the profiled CPU time")


def growth(name: str, scratch: Path) -> Measurement:
    command = storm(scratch, -(-PROCESSES // (STAGES * len(os.sched_getaffinity(0)))))
    peaks = []
    with running(name, scratch) as (hotwick, cgroup):
        for _ in range(STAGES):
            is_running = on_every_cpu(cgroup, command)
            peaks.append(hotwick.heap_mb())
            while is_running():
                time.sleep(POLL_S)
                peaks[-1] = max(peaks[-1], hotwick.heap_mb())
    return Measurement(peaks[-1] - peaks[0], note=" → ".join(f"{mb:.1f}" for mb in peaks) + " MB")


def case(key: str, title: str, unit: str, limit: float,
         measure: Callable[[str, Path], Measurement], name: str) -> Case:
    return Case(key, f"`{name}`: {title}", unit, AtMost(limit),
                lambda scratch: [Contender(name, partial(measure, name, scratch))],
                rounds=1, warms_up=False)


def cases_of(key: str, name: str) -> list[Case]:
    return [
        case(f"{key}-cpu", "CPU time, with BPF programs, on a busy mix of compilers and Python",
             "% of the profiled", 0.5, busy_share, name),
        case(f"{key}-memory", "peak memory, with BPF maps, on the same mix", "MB", 64, busy_memory,
             name),
        case(f"{key}-flat", f"the heap's growth from the first to the last fifth of {PROCESSES:,} "
             "short processes", "MB", 2, growth, name),
    ]


CASES = [
    case("watch-idle", "CPU time while nothing stalls", "% of a core", 0.1, idle_share, IDLE),
    *cases_of("watch", BEFORE),
    *cases_of("agent", AGENT),
]
