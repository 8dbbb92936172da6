"""Many processes that each live for 1 to 2 ms."""

import time
from pathlib import Path

from bench.commands import WORKLOADS, CannotRun, Command, run
from bench.harness import AtLeast, AtMostTimes, Case, Contender, Measurement
from bench.profilers import HOTWICK, PERF_DWARF, Perf, Profiler, contenders, native_profilers

PROCESSES = 900
FREQUENCY_HZ = 4999
BASELINE = f"{PROCESSES} processes"


def storm(scratch: Path, count: int = PROCESSES) -> Command:
    run(["gcc", "-O2", "-fomit-frame-pointer", WORKLOADS / "storm.c", "-o", scratch / "storm"])
    return [scratch / "storm", str(count)]


def completeness(scratch: Path) -> list[Contender]:
    command = storm(scratch)

    def measure(profiler: Profiler) -> Measurement:
        profiler.record(command, FREQUENCY_HZ)
        counts = profiler.counts()
        if counts.complete_share is None:
            raise CannotRun("the recording holds no samples")
        return Measurement(100 * counts.complete_share, note=f"{counts.lost} lost")

    return contenders(native_profilers(scratch), measure)


def wait(scratch: Path) -> list[Contender]:
    command = storm(scratch)

    def measure(profiler: Profiler) -> Measurement:
        ended = float(profiler.record(command, FREQUENCY_HZ).stdout.split()[0])
        if isinstance(profiler, Perf):
            run(["perf", "--buildid-dir", scratch / "perf-cache", "script", "--no-inline",
                 "-i", profiler.recording])
        else:
            run([HOTWICK, "report", profiler.recording, "-o", scratch / "storm.folded"])
        waited_ms = 1000 * (time.monotonic() - ended)
        return profiler.counts().beside(waited_ms)

    return contenders(native_profilers(scratch), measure)


CASES = [
    Case("storm-complete", f"complete stacks in {BASELINE}, counting lost samples", "%",
         AtLeast(97), completeness, rounds=3),
    Case("storm-wait", f"from the end of {BASELINE} to a folded file, or perf script's text", "ms",
         AtMostTimes(0.1, PERF_DWARF), wait, rounds=3),
]
