"""What recording costs: the target's time, the disk, and the user's wait."""

from pathlib import Path

from bench.commands import CannotRun, compile_templates
from bench.harness import AtMostTimes, Case, Contender, Measurement
from bench.profilers import (PERF_DWARF, PERF_FRAME_POINTERS, Perf, Profiler, contenders,
                             native_profilers)


def file_size(scratch: Path) -> list[Contender]:
    def measure(profiler: Profiler) -> Measurement:
        profiler.record(compile_templates(scratch))
        counts = profiler.counts()
        if not counts.samples:
            raise CannotRun("the recording holds no samples")
        return counts.beside(profiler.recording.stat().st_size / counts.samples)

    return contenders(native_profilers(scratch), measure)


def startup(scratch: Path) -> list[Contender]:
    def measure(profiler: Profiler) -> Measurement:
        seconds = profiler.record(["true"]).seconds + profiler.report().seconds
        return profiler.counts().beside(seconds * 1000)

    # By default perf waits up to a second for the thread that watches for BPF programs.
    tuned = Perf("perf dwarf --no-bpf-event", scratch, ["--call-graph", "dwarf", "--no-bpf-event"])
    return contenders([*native_profilers(scratch), tuned], measure)


CASES = [
    Case("file-size", "size of a recording of g++", "bytes a sample",
         AtMostTimes(0.01, PERF_DWARF), file_size, rounds=3),
    Case("startup", "wall time to record `true` and print the report", "ms",
         AtMostTimes(0.3, PERF_FRAME_POINTERS), startup, rounds=7),
]
