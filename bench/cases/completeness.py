"""The share of stacks that reach their root, in the distribution's own stripped programs."""

import random
from collections.abc import Callable
from pathlib import Path

from bench.commands import CannotRun, Command
from bench.harness import AtLeast, Case, Contender, Measurement
from bench.profilers import PERF_DWARF, Hotwick, Perf, Profiler, contenders

TARGET_PERCENT = 99
XZ_INPUT_WORDS = 400_000
PERL_SCRIPT = r"""
    my %seen;
    for my $i (1 .. 1_000_000) { $seen{$1}++ if sprintf("%x", $i * 7919) =~ /([a-f]+\d+)/ }
    my @sorted = sort { $seen{$a} <=> $seen{$b} || $a cmp $b } keys %seen;
"""


def xz(scratch: Path) -> Command:
    numbers = random.Random(0)
    text = scratch / "words.txt"
    text.write_text(" ".join(f"{numbers.getrandbits(20):o}" for _ in range(XZ_INPUT_WORDS)))
    return ["xz", "--keep", "--force", text]


def openssl(_: Path) -> Command:
    # Both run in hand-written assembly, whose CFI uses expressions.
    return ["openssl", "speed", "-seconds", "1", "-bytes", "16384", "sha256", "rsa2048"]


def perl(_: Path) -> Command:
    return ["perl", "-e", PERL_SCRIPT]


def case(program: str, prepare: Callable[[Path], Command]) -> Case:
    def completeness(scratch: Path) -> list[Contender]:
        command = prepare(scratch)

        def measure(profiler: Profiler) -> Measurement:
            profiler.record(command)
            counts = profiler.counts()
            if counts.complete_share is None:
                raise CannotRun("the recording holds no samples")
            return Measurement(100 * counts.complete_share, note=counts.note)

        return contenders([Hotwick("hotwick", scratch),
                           Hotwick("hotwick --engine perf", scratch, ["--engine", "perf"]),
                           Perf(PERF_DWARF, scratch, ["--call-graph", "dwarf", "--no-bpf-event"])],
                          measure)

    return Case(f"complete-{program}", f"complete stacks in {program}, counting lost samples", "%",
                AtLeast(TARGET_PERCENT), completeness, rounds=1, warms_up=False, budget_s=10)


CASES = [case("xz", xz), case("openssl", openssl), case("perl", perl)]
