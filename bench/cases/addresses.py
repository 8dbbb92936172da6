"""Naming addresses in libasan: 8 MB of C++ with DWARF, which comes with g++."""

import random
import re
from collections import defaultdict
from functools import cache
from pathlib import Path

from bench.commands import CannotRun, Command, Finished, run
from bench.harness import AtLeast, AtMostTimes, Case, Contender, Figure, Measurement
from bench.profilers import HOTWICK

NAME_ADDRESSES = HOTWICK.parent / "tests" / "unit" / "name-addresses"
LLVM_SYMBOLIZER = "llvm-symbolizer"
ADDRESS_COUNT = 100_000
EQUAL = "addresses-equal"
CLONE = re.compile(r"(\.(part|isra|constprop|cold|localalias)(\.\d+)?)+$| \(\..*\)$| \[clone .*")
# The two demanglers' spellings; GNU's numbers start at 1, LLVM's with none and then 0.
LLVM_LAMBDA = re.compile(r"'lambda(\d*)'(\([^()]*\))")

# A function, and its file's name and line; "" where there is no line.
Frame = tuple[str, str]


def answers(output: str) -> list[list[Frame]]:
    @cache
    def frame(function: str, path: str) -> Frame:
        file, line = path.rsplit("/", 1)[-1].split(":")[:2]
        function = LLVM_LAMBDA.sub(
            lambda found: f"{{lambda{found[2]}#{int(found[1] or -1) + 2}}}", function)
        return CLONE.sub("", function), "" if line == "0" else f"{file}:{line}"

    blocks = (block.split("\n") for block in output.split("\n\n")[:-1])
    return [list(map(frame, lines[::2], lines[1::2])) for lines in blocks]


def symbol_addresses(library: Path) -> dict[str, set[str]]:
    addresses = defaultdict(set)
    for line in run(["nm", "--defined-only", "--demangle", library]).stdout.splitlines():
        address, _, name = line.split(" ", 2)
        addresses[CLONE.sub("", name)].add(address)
    return addresses


def agreement(ours: str, theirs: str, library: Path) -> Measurement:
    """Hotwick leaves out a clone's suffix, prefers the public alias, and adds missing scopes."""
    addresses = symbol_addresses(library)

    def same(mine: Frame, other: Frame) -> bool:
        return mine[1] == other[1] and (
            mine[0] == other[0] or mine[0].endswith(f"::{other[0]}")
            or not addresses[mine[0]].isdisjoint(addresses[other[0]]))

    pairs = list(zip(answers(ours), answers(theirs)))
    equal = sum(len(mine) == len(other) and all(map(same, mine, other)) for mine, other in pairs)
    spelled = sum(mine == other for mine, other in pairs)
    inlined = sum(len(other) > 1 for _, other in pairs)
    if not inlined:
        raise CannotRun(f"{library} has no DWARF")
    return Measurement(100 * equal / ADDRESS_COUNT,
                       note=f"{equal:,} equal answers, {spelled:,} without help of aliases and "
                            f"scopes; {inlined:,} have inlines")


def compare(scratch: Path) -> list[Contender]:
    library = Path(run(["g++", "-print-file-name=libasan.so"]).stdout.strip()).resolve()
    text = re.search(r"^\.text +(\d+) +(\d+)", run(["size", "-A", library]).stdout, re.M)
    if not text:
        raise CannotRun(f"{library} has no .text")
    size, start = map(int, text.groups())
    chosen = random.Random(0).sample(range(start, start + size), ADDRESS_COUNT)
    listing = scratch / "addresses"
    listing.write_text("".join(f"{address:#x}\n" for address in chosen))

    # To a file: llvm-symbolizer flushes every answer, which costs more in a pipe.
    def name(command: Command) -> Finished:
        output = scratch / "names"
        script = 'input=$1 output=$2; shift 2; exec "$@" < "$input" > "$output"'
        seconds = run(["sh", "-c", script, "sh", listing, output, *command]).seconds
        return Finished(output.read_text(), seconds)

    hotwick: Command = [NAME_ADDRESSES, library]
    llvm = [LLVM_SYMBOLIZER, f"--obj={library}"]
    equal = agreement(name(hotwick).stdout, name(llvm).stdout, library)
    return [Contender("hotwick", lambda: Measurement(name(hotwick).seconds, note=equal.note,
                                                     others={EQUAL: equal})),
            Contender(LLVM_SYMBOLIZER, lambda: Measurement(name(llvm).seconds))]


CASES = [
    Case("addresses", "time to name 100,000 addresses of a C++ library, with inlines", "s",
         AtMostTimes(0.5, LLVM_SYMBOLIZER), compare, rounds=3, warms_up=False,
         others=(Figure(EQUAL, "answers with llvm-symbolizer's functions, files and lines", "%",
                        AtLeast(100)),)),
]
