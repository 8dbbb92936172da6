"""Runs the chosen cases. The exit status is 1 unless every target holds."""

import argparse
import fnmatch
import os
import platform
import re
import signal
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from bench import table
from bench.cases import all_cases
from bench.commands import CannotRun, stop
from bench.harness import Case, Result, Series, Verdict, interleave
from bench.profilers import HOTWICK


def run_case(case: Case) -> list[Result]:
    with tempfile.TemporaryDirectory(prefix="hotwick-bench-") as scratch:
        try:
            return interleave(case, case.contenders(Path(scratch)))
        except CannotRun as error:
            failed = Series("the workload", failure=str(error))
            return [Result(figure, [failed]) for figure in case.figures]


def machine() -> str:
    model = re.search(r"^model name\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    memory_gb = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / (1 << 30)
    return (f"Linux {platform.release()}, {os.cpu_count()} CPUs "
            f"({model[1] if model else platform.machine()}), {memory_gb:.0f} GB, "
            f"load {os.getloadavg()[0]:.1f} at the start, uid {os.geteuid()}.")


def run_cases(cases: Sequence[Case], output: Path) -> bool:
    heading = machine()
    print(heading)
    results: list[Result] = []
    start = time.monotonic()
    for number, case in enumerate(cases, 1):
        print(f"\n[{number}/{len(cases)}, {time.monotonic() - start:.0f} s] {case.name}",
              flush=True)
        new = run_case(case)
        print(table.details(new), flush=True)
        results += new
        output.write_text(f"{heading}\n\n{table.markdown(results)}\n")

    verdicts = Counter(result.verdict(target) for result in results
                       for target in result.figure.targets)
    tally = ", ".join(f"{verdict.value}: {count}" for verdict, count in verdicts.most_common())
    print(f"\n{table.text(results)}\n\n{tally}; {time.monotonic() - start:.0f} s; see {output}")
    return set(verdicts) == {Verdict.HOLDS}


def main() -> int:
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__)
    parser.add_argument("patterns", nargs="*", default=["*"], metavar="CASE",
                        help="a name or a glob (default: all)")
    parser.add_argument("--list", action="store_true", help="name the cases and run none")
    parser.add_argument("--rounds", type=int, help="run exactly this many rounds of each case")
    parser.add_argument("--budget", type=float, metavar="SECONDS",
                        help="how long to repeat a case that is unsettled (default: the case's)")
    parser.add_argument("-o", "--output", type=Path, default=HOTWICK.with_name("bench.md"),
                        metavar="FILE", help="the table in Markdown (default: build/bench.md)")
    options = parser.parse_args()
    if options.rounds is not None and options.rounds < 1:
        parser.error("--rounds must be at least 1")
    if not os.access(options.output.parent, os.W_OK) or options.output.is_dir():
        parser.error(f"cannot write {options.output}")

    cases = {figure.name: case for case in all_cases() for figure in case.figures}
    chosen: dict[str, Case] = {}
    for pattern in options.patterns:
        names = fnmatch.filter(cases, pattern)
        if not names:
            parser.error(f"there is no case '{pattern}'; choose from {', '.join(cases)}")
        chosen.update((cases[name].name, cases[name]) for name in names)

    if options.list:
        print(table.aligned([[figure.name, figure.title] for case in chosen.values()
                             for figure in case.figures]))
        return 0

    signal.signal(signal.SIGTERM, stop)
    runs = list(chosen.values())
    if options.rounds:
        runs = [replace(case, rounds=options.rounds, budget_s=0) for case in runs]
    if options.budget is not None:
        runs = [replace(case, budget_s=options.budget) for case in runs]
    return 0 if run_cases(runs, options.output) else 1


if __name__ == "__main__":
    sys.exit(main())
