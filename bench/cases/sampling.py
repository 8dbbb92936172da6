"""What one sample takes from the program that it interrupts."""

from pathlib import Path

from bench.commands import WORKLOADS, CannotRun, compile_templates, run
from bench.daemons import timed_bpf_programs, total
from bench.harness import AtMost, AtMostTimes, Case, Contender, Measurement
from bench.profilers import PERF_DWARF, PERF_FRAME_POINTERS, Hotwick, Perf, Profiler, contenders

# High enough that the profiler's interrupts far outnumber the scheduler's ticks.
SPIN_FREQUENCY_HZ = 4999
SPIN_SECONDS = 0.3


def interruption(scratch: Path) -> list[Contender]:
    spinner = scratch / "spinner"
    run(["gcc", "-O2", "-fomit-frame-pointer", WORKLOADS / "spinner.c", "-o", spinner])

    def measure(profiler: Profiler) -> Measurement:
        spun = profiler.record([spinner, str(SPIN_SECONDS)], SPIN_FREQUENCY_HZ)
        median_ns, gaps = map(float, spun.stdout.split())
        counts = profiler.counts()
        if counts.samples < gaps / 2:
            raise CannotRun(f"only {counts.samples} of {gaps:.0f} interruptions were samples, "
                            "so the median is not the profiler's")
        return counts.beside(median_ns / 1000)

    return contenders([Hotwick("hotwick", scratch),
                       Perf(PERF_FRAME_POINTERS, scratch, ["-g", "--no-bpf-event"]),
                       Perf(PERF_DWARF, scratch, ["--call-graph", "dwarf", "--no-bpf-event"])],
                      measure)


def bpf_time(scratch: Path) -> list[Contender]:
    def measure(hotwick: Profiler) -> Measurement:
        # The command's parent is hotwick, which holds the program's descriptor.
        command = ["sh", "-c", '"$@" && { cat /proc/$PPID/fdinfo/* || true; }', "sh",
                   *compile_templates(scratch)]
        with timed_bpf_programs():
            facts = hotwick.record(command).stdout
        runs = total("run_cnt", facts)
        if not runs:
            raise CannotRun("the BPF program never ran")
        return hotwick.counts().beside(total("run_time_ns", facts) / runs / 1000)

    return contenders([Hotwick("hotwick", scratch)], measure)


CASES = [
    Case("interruption", "median pause felt by a program 30 frames deep", "µs",
         (AtMostTimes(1.1, PERF_FRAME_POINTERS), AtMostTimes(1, PERF_DWARF)), interruption,
         rounds=5, budget_s=75),
    Case("bpf-time", "mean run time of the BPF program while g++ compiles", "µs a sample",
         AtMost(5), bpf_time, rounds=3, warms_up=False),
]
