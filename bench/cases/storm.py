"""Many processes that each live for 1 to 2 ms."""

from dataclasses import replace
from pathlib import Path

from bench.commands import WORKLOADS, Command, run
from bench.harness import AtLeast, AtMostTimes, Case, Contender, Figure, Measurement
from bench.pipelines import PERF_BEST, Outcome, pipelines
from bench.profilers import PERF_DWARF

PROCESSES = 900
FREQUENCY_HZ = 4999


def storm(scratch: Path, count: int = PROCESSES) -> Command:
    run(["gcc", "-O2", "-fomit-frame-pointer", WORKLOADS / "storm.c", "-o", scratch / "storm"])
    return [scratch / "storm", str(count)]


def wait(scratch: Path) -> list[Contender]:
    def measure(outcome: Outcome) -> Measurement:
        return replace(outcome.wait_ms(), others=outcome.counts.percent_as("storm-complete"))

    return pipelines(scratch, storm(scratch), FREQUENCY_HZ, measure)


CASES = [
    Case("storm-wait", f"from the end of {PROCESSES} processes to a folded file, or perf script's "
         "text", "ms", (AtMostTimes(0.1, PERF_DWARF), AtMostTimes(0.1, PERF_BEST)), wait,
         rounds=10, shows_worst=True, warms_up=False, budget_s=25, others=(
             Figure("storm-complete", "their complete stacks, counting lost samples", "%",
                    AtLeast(97)),)),
]
