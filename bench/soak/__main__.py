"""Runs `hotwick agent` under churn. The exit status is 1 unless what it uses stays flat."""

import argparse
import gzip
import signal
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from queue import SimpleQueue

from bench.commands import CannotRun, stop
from bench.daemons import Accepting, daemon, own_cgroup, store
from bench.soak import otlp
from bench.soak.stage import (MAX_GROWTH, MIN_COMPLETE_PERCENT, MIN_NAMED_PERCENT, Stage, failures,
                              usage)
from bench.soak.workload import churning

STAGES = 6  # the first is the warm-up
POLL_S = 1
HEADER = ["minutes", *MAX_GROWTH, "profiles", "samples", "swapped", "complete %", "named %",
          "workload CPU %"]


def print_row(cells: list[str]) -> None:
    print("  ".join(cell.rjust(max(len(title), 9)) for cell, title in zip(cells, HEADER)),
          flush=True)


def print_stage(stage: Stage, cpu_share: float) -> None:
    print_row([stage.name, *(f"{round(peak, 1):g}" for peak in stage.peaks.values()),
               *(str(stage.counts[name]) for name in ("profiles", "samples", "swapped")),
               f"{stage.complete_percent:.2f}", f"{stage.named_percent:.2f}",
               f"{100 * cpu_share:.0f}"])


def soak(minutes: float, frequency_hz: int, scratch: Path) -> Iterator[Stage]:
    bodies: SimpleQueue[bytes] = SimpleQueue()

    class Keeping(Accepting):
        def take(self, body: bytes) -> None:
            bodies.put(body)

    stage_s = 60 * minutes / STAGES
    with own_cgroup() as cgroup, store(Keeping) as collector, store() as pyroscope:
        arguments = ["agent", "-F", str(frequency_hz), "--interval", f"{min(stage_s / 4, 10):.3f}s",
                     "--push", f"otlp={collector}", "--push", f"pyroscope={pyroscope}"]
        with daemon(arguments, cgroup, scratch) as agent, churning(cgroup, scratch) as check:
            for number in range(STAGES):
                stage = Stage(f"{number * stage_s / 60:.3g}–{(number + 1) * stage_s / 60:.3g}")
                end, cpu_s = time.monotonic() + stage_s, cgroup.cpu_seconds()
                while time.monotonic() < end:
                    time.sleep(POLL_S)
                    check()
                    stage.add_usage(usage(agent.folder()))
                while not bodies.empty():
                    stage.counts["profiles"] += 1
                    for names, samples in otlp.stacks(gzip.decompress(bodies.get())):
                        stage.add_stack(names, samples)
                print_stage(stage, (cgroup.cpu_seconds() - cpu_s) / stage_s)
                yield stage


def main() -> int:
    parser = argparse.ArgumentParser(prog="./dev soak", description=__doc__)
    parser.add_argument("--minutes", type=float, default=30,
                        help="default: 30; a much shorter run ends before the caches are full")
    parser.add_argument("--frequency", type=int, default=99, metavar="HZ", help="default: 99")
    options = parser.parse_args()
    if not options.minutes >= 0.1:
        parser.error("--minutes must be at least 0.1")

    limits = ", ".join(f"{limit} {name}" for name, limit in MAX_GROWTH.items())
    print(f"The first row is the warm-up. Peaks may pass the second row's by {limits}.\n"
          f"{MIN_COMPLETE_PERCENT}% of the stacks must be complete, and {MIN_NAMED_PERCENT}% of "
          "the short-lived callers named.\nThat leaves out the stacks cut at a swapped library.\n")
    print_row(HEADER)
    signal.signal(signal.SIGTERM, stop)
    signal.signal(signal.SIGINT, stop)
    with tempfile.TemporaryDirectory(prefix="hotwick-soak-") as scratch:
        try:
            _, *stages = soak(options.minutes, options.frequency, Path(scratch))
            found = list(failures(stages))
        except CannotRun as error:
            found = [str(error)]
    print("", *([f"failed: {failure}" for failure in found] or ["All limits hold."]), sep="\n")
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
