"""What `watch` and `agent` cost while they run without end."""

import os
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path

from bench.cases.storm import storm
from bench.commands import WORKLOADS, CannotRun, Command
from bench.daemons import Cgroup, Daemon, daemon, own_cgroup, store, timed_bpf_programs
from bench.harness import AtMost, Case, Contender, Figure, Measurement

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
def running(scratch: Path, *names: str) -> Iterator[tuple[list[Daemon], Cgroup]]:
    with own_cgroup() as cgroup, store() as address, timed_bpf_programs(), ExitStack() as stack:
        arguments = {IDLE: WATCH, BEFORE: [*WATCH, "--before", "30s"],
                     AGENT: ["agent", "--push", f"otlp={address}"]}
        daemons = [stack.enter_context(daemon(arguments[name], cgroup, scratch)) for name in names]
        time.sleep(IDLE_SETTLE_S)
        yield daemons, cgroup


def on_every_cpu(cgroup: Cgroup, command: Command) -> Callable[[], bool]:
    """Starts the command once for each CPU. The result tells whether any still runs."""
    processes = [cgroup.start(command) for _ in os.sched_getaffinity(0)]

    def is_running() -> bool:
        statuses = [process.poll() for process in processes]
        if any(statuses):
            raise CannotRun("the workload failed")
        return None in statuses

    return is_running


def idle_share(scratch: Path) -> Measurement:
    with running(scratch, IDLE) as ([hotwick], _):
        before = hotwick.cpu_seconds()
        time.sleep(IDLE_MEASURE_S)
        return Measurement(100 * (hotwick.cpu_seconds() - before) / IDLE_MEASURE_S)


def busy_mix(name: str, memory_figure: str, scratch: Path) -> Measurement:
    """The percentage of the profiled CPU time, once the first symbols are read."""
    with running(scratch, name) as ([hotwick], cgroup):
        check = on_every_cpu(cgroup, ["sh", WORKLOADS / "mix.sh"])
        time.sleep(SETTLE_S)
        own, profiled = hotwick.cpu_seconds(), cgroup.cpu_seconds()
        time.sleep(MEASURE_S)
        check()
        share = (hotwick.cpu_seconds() - own) / (cgroup.cpu_seconds() - profiled)
        return Measurement(100 * share, others={memory_figure: Measurement(hotwick.peak_mb())})


def growth(scratch: Path) -> Measurement:
    """Both commands follow the same processes, since neither changes the other's heap."""
    command = storm(scratch, -(-PROCESSES // (STAGES * len(os.sched_getaffinity(0)))))
    stages = []
    with running(scratch, BEFORE, AGENT) as (daemons, cgroup):
        for _ in range(STAGES):
            is_running = on_every_cpu(cgroup, command)
            peaks = [each.heap_mb() for each in daemons]
            while is_running():
                time.sleep(POLL_S)
                peaks = [max(peak, each.heap_mb()) for peak, each in zip(peaks, daemons)]
            stages.append(peaks)

    watch, agent = (Measurement(mb[-1] - mb[0], note=" → ".join(f"{each:.1f}" for each in mb))
                    for mb in zip(*stages))
    return replace(watch, others={"agent-flat": agent})


def case(figure: Figure, measure: Callable[[Path], Measurement], *others: Figure) -> Case:
    return Case(figure.name, figure.title, figure.unit, figure.target,
                lambda scratch: [Contender("hotwick", partial(measure, scratch))],
                rounds=1, warms_up=False, others=others)


def busy(key: str, name: str) -> Case:
    memory = Figure(f"{key}-memory", "its peak memory, with BPF maps", "MB", AtMost(64))
    return case(Figure(f"{key}-cpu", f"CPU time of `{name}`, with BPF programs, on a busy mix of "
                       "compilers and Python", "% of the profiled", AtMost(0.5)),
                partial(busy_mix, name, memory.name), memory)


def flat(key: str, name: str) -> Figure:
    return Figure(f"{key}-flat", f"growth of the heap of `{name}` from the first to the last "
                  f"fifth of {PROCESSES:,} short processes", "MB", AtMost(2))


CASES = [
    case(Figure("watch-idle", "CPU time of `watch` while nothing stalls", "% of a core",
                AtMost(0.1)), idle_share),
    busy("watch", BEFORE),
    busy("agent", AGENT),
    case(flat("watch", BEFORE), growth, flat("agent", AGENT)),
]
