"""What Python frames cost: the target's time, and the profiler's."""

import os
import re
import resource
import statistics
import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from bench.commands import WORKLOADS, CannotRun, Command, Finished, run
from bench.harness import AtMostTimes, Case, Contender, Measurement
from bench.profilers import DEFAULT_FREQUENCY_HZ, Counts, Hotwick, Profiler

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "hotwick-dev"
PY_SPY = CACHE / "py-spy" / "bin" / "py-spy"

NATIVE_ONLY = "hotwick --no-runtimes"
PY_SPY_NATIVE = "py-spy --native"
SPIN_SECONDS = 3
# The machine's speed drifts within seconds, so the rounds are short. The rate makes up for that.
SHORT_SPIN_SECONDS = 0.2
SHORT_SPIN_HZ = 4999
RECURSIVE, DISTINCT = "recursive", "distinct"


@dataclass(frozen=True)
class Spin:
    pauses_ns: list[int]
    profiler_cpu_s: float

    def pause_s(self, samples: float) -> float:
        """A sample's median pause. The scheduler's ticks are shorter, and are left out."""
        longest = sorted(self.pauses_ns, reverse=True)[:int(samples)]
        if not longest:
            raise CannotRun("no sample paused the spinner")
        return statistics.median(longest) / 1e9


def children_cpu_s() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def spin_under(record: Callable[[Command], Finished], seconds: float = SPIN_SECONDS,
               frames: str = RECURSIVE) -> Spin:
    before_s = children_cpu_s()
    finished = record([sys.executable, WORKLOADS / "spinner.py", str(seconds), frames])
    printed = re.search(r"spun (\S+)(.*)", finished.stdout)
    both_s = children_cpu_s() - before_s
    if not printed:
        raise CannotRun("the spinner did not finish")
    if both_s < float(printed[1]):
        raise CannotRun("the profiler did not wait for the spinner, so its CPU time is unknown")
    return Spin(list(map(int, printed[2].split())), both_s - float(printed[1]))


def checked_counts(hotwick: Profiler) -> Counts:
    if hotwick.name != NATIVE_ONLY and "spinner.py)" not in hotwick.report().stdout:
        raise CannotRun("the recording holds no Python frames")
    return hotwick.counts()


def slowdown(scratch: Path) -> list[Contender]:
    def measure(hotwick: Profiler, frames: str) -> Measurement:
        record = partial(hotwick.record, frequency_hz=SHORT_SPIN_HZ)
        spin = spin_under(record, SHORT_SPIN_SECONDS, frames)
        pause_s = spin.pause_s(SHORT_SPIN_HZ * SHORT_SPIN_SECONDS)
        return checked_counts(hotwick).beside(1e6 * pause_s)

    runs = [(Hotwick("hotwick", scratch), RECURSIVE),
            (Hotwick(NATIVE_ONLY, scratch, ["--no-runtimes"]), RECURSIVE),
            (Hotwick("hotwick, 30 different functions", scratch), DISTINCT)]
    return [Contender(hotwick.name, partial(measure, hotwick, frames)) for hotwick, frames in runs]


def profiler_cpu(scratch: Path) -> list[Contender]:
    hotwick = Hotwick("hotwick", scratch)

    def measure_hotwick() -> Measurement:
        spin = spin_under(hotwick.record)
        counts = checked_counts(hotwick)
        # The kernel charges the time in BPF to the target, but it is the profiler's.
        cpu_s = spin.profiler_cpu_s + counts.samples * spin.pause_s(counts.samples)
        return counts.beside(1000 * cpu_s / SPIN_SECONDS)

    def measure_py_spy() -> Measurement:
        output = scratch / "py-spy.txt"
        spin = spin_under(lambda command: run(
            [PY_SPY, "record", "--native", "--rate", str(DEFAULT_FREQUENCY_HZ), "--format", "raw",
             "--output", output, "--", *command]))
        samples = sum(int(line.split()[-1]) for line in output.read_text().splitlines())
        return Measurement(1000 * spin.profiler_cpu_s / SPIN_SECONDS,
                           note=f"{samples / SPIN_SECONDS:.0f} samples a second")

    return [Contender(hotwick.name, measure_hotwick), Contender(PY_SPY_NATIVE, measure_py_spy)]


CASES = [
    Case("python-slowdown", "time that sampling takes from Python 30 frames deep", "µs a sample",
         AtMostTimes(1.2, NATIVE_ONLY), slowdown, rounds=11, budget_s=45),
    Case("python-cpu", "the profiler's CPU time on the same program", "ms a second",
         AtMostTimes(0.2, PY_SPY_NATIVE), profiler_cpu, rounds=3),
]
