"""What recording costs: the profiler's CPU time and memory, the disk, and the user's wait."""

from dataclasses import replace
from pathlib import Path

from bench.commands import WORKLOADS, compile_templates, run
from bench.harness import AtLeast, AtMostTimes, Case, Contender, Figure, Measurement
from bench.pipelines import PERF_BEST, PERF_NO_INLINE, Outcome, pipelines
from bench.profilers import (DEFAULT_FREQUENCY_HZ, PERF_DWARF, PERF_FRAME_POINTERS, Hotwick, Perf,
                             Profiler, contenders)

STEADY_FREQUENCY_HZ = 4999
PERF_QUICKEST = "perf -g --no-bpf-event"


def compilation(scratch: Path) -> list[Contender]:
    def measure(outcome: Outcome) -> Measurement:
        return replace(outcome.wait_ms(), others={**outcome.size_as("compile-size"),
                                                  **outcome.counts.percent_as("complete-g++")})

    # perf script's default, which asks addr2line about the compiler, runs for over a minute.
    return pipelines(scratch, compile_templates(scratch), DEFAULT_FREQUENCY_HZ, measure,
                     plain_name=PERF_NO_INLINE)


def steady(scratch: Path) -> list[Contender]:
    program = scratch / "words"
    run(["g++", "-O2", "-g", WORKLOADS / "words.cpp", "-o", program])

    def measure(outcome: Outcome) -> Measurement:
        return replace(outcome.cpu_us_per_sample(with_warming=False), others={
            "steady-cpu-whole": outcome.cpu_us_per_sample(with_warming=True),
            **outcome.size_as("steady-size"), "steady-memory": outcome.peak_mb()})

    return pipelines(scratch, [program], STEADY_FREQUENCY_HZ, measure, shares_recording=True)


def startup(scratch: Path) -> list[Contender]:
    def measure(profiler: Profiler) -> Measurement:
        seconds = profiler.record(["true"]).seconds + profiler.report().seconds
        return Measurement(seconds * 1000)

    # By default perf waits up to a second for the thread that watches for BPF programs.
    return contenders([Hotwick("hotwick", scratch),
                       Perf(PERF_FRAME_POINTERS, scratch, ["-g"]),
                       Perf(PERF_QUICKEST, scratch, ["-g", "--no-bpf-event"])], measure)


def of_perf_dwarf(ratio: float) -> tuple[AtMostTimes, ...]:
    return AtMostTimes(ratio, PERF_DWARF), AtMostTimes(ratio, PERF_BEST)


CASES = [
    Case("startup", "record `true` and print the report", "ms",
         (AtMostTimes(0.15, PERF_FRAME_POINTERS), AtMostTimes(1, PERF_QUICKEST)), startup,
         rounds=10, shows_worst=True, budget_s=12),
    Case("compile-wait", "from the end of g++ to a folded file, or perf script's text", "ms",
         (AtMostTimes(1 / 10, PERF_NO_INLINE), AtMostTimes(1 / 10, PERF_BEST)), compilation,
         rounds=10, shows_worst=True, warms_up=False, budget_s=35, others=(
             Figure("compile-size", "size of that recording", "bytes a sample",
                    AtMostTimes(1 / 100, PERF_BEST)),
             Figure("complete-g++", "its complete stacks, counting lost samples", "%",
                    AtLeast(99)))),
    Case("steady-cpu", "the profiler's own CPU time to record and convert 10 s of C++ at 4,999 Hz, "
         "with the first half counted at the rate of the second",
         "µs a sample", of_perf_dwarf(1 / 20), steady, rounds=1, warms_up=False, budget_s=130,
         others=(Figure("steady-cpu-whole", "the same as it was, with the start", "µs a sample",
                        ()),
                 Figure("steady-size", "size of that recording", "bytes a sample",
                        AtMostTimes(1 / 500, PERF_BEST)),
                 Figure("steady-memory", "peak memory of either step, with BPF maps", "MB",
                        of_perf_dwarf(1 / 4)))),
]
