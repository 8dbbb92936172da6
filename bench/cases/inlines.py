"""What it costs to name inlined functions."""

import time
from pathlib import Path

from bench.commands import WORKLOADS, CannotRun, Finished, run
from bench.harness import AtMostTimes, Case, Contender, Measurement
from bench.profilers import HOTWICK, PERF_DWARF, Hotwick, Perf

PERF_SCRIPT = "perf script"


def build_words(scratch: Path) -> Path:
    program = scratch / "words"
    run(["g++", "-O2", "-g", WORKLOADS / "words.cpp", "-o", program])
    return program


def report(scratch: Path) -> list[Contender]:
    program = build_words(scratch)
    hotwick = Hotwick("hotwick", scratch)
    deferring = Hotwick("hotwick --no-symbols, symbolize", scratch, ["--no-symbols"])
    perf = Perf(PERF_DWARF, scratch, ["--call-graph", "dwarf"])

    def with_inlines(output: Finished, mark: str) -> float:
        if mark not in output.stdout:
            raise CannotRun("the report has no inlined function")
        return output.seconds

    # From the program's end, so that the naming which is left by then counts.
    def measure_hotwick() -> Measurement:
        ended = float(hotwick.record([program]).stdout)
        with_inlines(run([HOTWICK, "report", hotwick.recording, "-f", "folded"]), "_[i]")
        return Measurement(time.monotonic() - ended)

    def measure_deferred() -> Measurement:
        deferring.record([program])
        named = scratch / "named.hwk"
        naming = run([HOTWICK, "symbolize", deferring.recording, "-o", named])
        folded = run([HOTWICK, "report", named, "-f", "folded"])
        return Measurement(naming.seconds + with_inlines(folded, "_[i]"))

    def measure_perf() -> Measurement:
        perf.record([program])
        script = run(["perf", "--buildid-dir", scratch / "perf-cache", "script", "--inline",
                      "-i", perf.recording])
        return Measurement(with_inlines(script, "(inlined)"))

    return [Contender("hotwick", measure_hotwick), Contender(deferring.name, measure_deferred),
            Contender(PERF_SCRIPT, measure_perf)]


CASES = [
    Case("inlines", "from a C++ program's end to its report, with inlines", "s",
         AtMostTimes(0.05, PERF_SCRIPT), report, rounds=1, warms_up=False),
]
