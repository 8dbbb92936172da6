"""From the folded text of a million samples to a flame graph."""

from functools import partial
from pathlib import Path

from bench import million
from bench.commands import CACHE, CannotRun, Command, run
from bench.harness import AtMostTimes, Case, Contender, Measurement
from bench.profilers import HOTWICK

INFERNO = CACHE / "inferno-release" / "bin" / "inferno-flamegraph"


def draw(command: Command) -> Measurement:
    finished = run(command)
    if f"all ({million.SAMPLES:,} samples" not in finished.stdout:
        raise CannotRun("its picture does not show every sample")
    return Measurement(finished.seconds * 1000, note=f"{len(finished.stdout) / 1e6:.1f} MB")


def contenders(scratch: Path) -> list[Contender]:
    folded = million.folded(scratch / "million.folded")
    return [Contender("hotwick", partial(draw, [HOTWICK, "report", "-f", "svg", folded])),
            Contender("inferno", partial(draw, [INFERNO, folded]))]


CASES = [
    Case("svg", "a flame graph from 100,000 folded stacks", "ms", AtMostTimes(1, "inferno"),
         contenders, rounds=3, budget_s=8),
]
