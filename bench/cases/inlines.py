"""What it costs to name inlined functions."""

import random
import re
import time
from pathlib import Path

from bench.commands import WORKLOADS, CannotRun, Command, Finished, run
from bench.harness import AtMostTimes, Case, Contender, Measurement
from bench.profilers import HOTWICK, PERF_DWARF, Hotwick, Perf

NAME_ADDRESSES = HOTWICK.parent / "tests" / "unit" / "name-addresses"
PERF_SCRIPT = "perf script"
LLVM_SYMBOLIZER = "llvm-symbolizer"
ADDRESS_COUNT = 100_000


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


def places(output: str) -> list[list[str]]:
    """For each address, the file names and lines of its frames; "" where there is no line."""
    return [["" if place.endswith(":0") else place.rsplit("/", 1)[-1]
             for place in re.sub(r":\d+$", "", answer, flags=re.M).split("\n")[1::2]]
            for answer in output.split("\n\n")]


def addresses(scratch: Path) -> list[Contender]:
    program = build_words(scratch)
    text = re.search(r"^\.text +(\d+) +(\d+)", run(["size", "-A", program]).stdout, re.M)
    if not text:
        raise CannotRun(f"{program} has no .text")
    size, start = map(int, text.groups())
    chosen = random.Random(0).choices(range(start, start + size), k=ADDRESS_COUNT)
    listing = scratch / "addresses"
    listing.write_text("".join(f"{address:#x}\n" for address in chosen))

    def name(command: Command) -> Finished:
        return run(["sh", "-c", 'exec "$@" < "$0"', listing, *command])

    llvm = [LLVM_SYMBOLIZER, f"--obj={program}"]

    def measure_hotwick() -> Measurement:
        named = name([NAME_ADDRESSES, program])
        with_columns = re.sub(r"(:\d+)$", r"\1:0", named.stdout, flags=re.M)
        if places(with_columns) != places(name(llvm).stdout):
            raise CannotRun("the files and lines are not llvm-symbolizer's")
        return Measurement(named.seconds)

    return [Contender("hotwick", measure_hotwick),
            Contender(LLVM_SYMBOLIZER, lambda: Measurement(name(llvm).seconds))]


CASES = [
    Case("inlines", "from a C++ program's end to its report, with inlines", "s",
         AtMostTimes(0.05, PERF_SCRIPT), report, rounds=1, warms_up=False),
    Case("addresses", "time to name 100,000 addresses of a C++ program, with inlines", "s",
         AtMostTimes(0.5, LLVM_SYMBOLIZER), addresses, rounds=3),
]
