"""Runs the chosen cases. The exit status is 1 unless every target holds."""

import argparse
import fnmatch
import os
import platform
import sys
import tempfile
from pathlib import Path

from bench import table
from bench.cases import all_cases
from bench.commands import CannotRun
from bench.harness import Case, holds, interleave


def run_case(case: Case, rounds: int) -> bool:
    print(f"\n{case.name}: {case.title}; median of {rounds}", flush=True)
    with tempfile.TemporaryDirectory(prefix="hotwick-bench-") as scratch:
        try:
            results = interleave(case.contenders(Path(scratch)), rounds, case.warms_up)
        except CannotRun as error:
            print(f"  the workload could not be prepared: {error}")
            return False

    print(table.render(case, results), flush=True)
    return holds(case.target, results) is True


def main() -> int:
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__)
    parser.add_argument("patterns", nargs="*", default=["*"], metavar="CASE",
                        help="a name or a glob (default: all)")
    parser.add_argument("--list", action="store_true", help="name the cases and run none")
    parser.add_argument("--rounds", type=int, help="runs of each contender (default: the case's)")
    options = parser.parse_args()
    if options.rounds is not None and options.rounds < 1:
        parser.error("--rounds must be at least 1")

    cases = {case.name: case for case in all_cases()}
    chosen: dict[str, Case] = {}
    for pattern in options.patterns:
        names = fnmatch.filter(cases, pattern)
        if not names:
            parser.error(f"there is no case '{pattern}'; choose from {', '.join(cases)}")
        chosen.update((name, cases[name]) for name in names)

    if options.list:
        width = max(map(len, chosen))
        print("\n".join(f"{name:{width}}   {case.title}" for name, case in chosen.items()))
        return 0

    print(f"Linux {platform.release()}, {platform.machine()}, {os.cpu_count()} CPUs, "
          f"load {os.getloadavg()[0]:.1f}, uid {os.geteuid()}")
    failed = [name for name, case in chosen.items()
              if not run_case(case, options.rounds or case.rounds)]
    print(f"\n{len(chosen) - len(failed)} of {len(chosen)} targets hold"
          + (f"; not {', '.join(failed)}" if failed else ""))
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
