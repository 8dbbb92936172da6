"""The unwind table of all of libLLVM, though a recording compiles only the pages that it needs."""

import bisect
import re
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from bench.commands import CannotRun, Command, run
from bench.harness import AtMost, AtMostTimes, Case, Contender, Measurement
from bench.profilers import HOTWICK

COMPILE_TABLE = HOTWICK.parent / "tests" / "unit" / "compile-table"
READELF = "readelf"
LIBRARY = re.compile(r"=> (.*/libLLVM[-.\w]*)$", re.MULTILINE)

# An address, the CFA, and where the caller's frame pointer is.
Row = tuple[int, str, str]


@dataclass(frozen=True)
class Table:
    bytes: int
    stored_rows: int
    # Neighbours with the same rule are one row, also across pages, and gaps are none.
    merged_rows: int
    readelf_rows: int
    equal_rows: int

    @property
    def exactness(self) -> str:
        return f"{self.equal_rows:,} of readelf's {self.readelf_rows:,} rows are equal"


@cache
def library() -> Path:
    found = LIBRARY.findall(run(["/sbin/ldconfig", "-p"]).stdout)
    if not found:
        raise CannotRun("libLLVM is not installed")
    return max((Path(path).resolve() for path in found), key=lambda path: path.stat().st_size)


def readelf() -> Command:
    return [READELF, "--debug-dump=frames-interp", "--debug-dump=no-follow-links", library()]


def readelf_rows() -> list[Row]:
    """Those of FDEs. It prints none for a function that keeps its CIE's first row."""
    rows = []
    for entry in run(readelf()).stdout.split("\n\n"):
        lines = entry.strip().splitlines()
        if len(lines) < 3 or " FDE " not in lines[0]:
            continue
        columns = lines[1].split()
        end = int(lines[0].rsplit("..", 1)[1], 16)
        fp = columns.index("rbp") if "rbp" in columns else None
        for fields in map(str.split, lines[2:]):
            if (address := int(fields[0], 16)) < end:
                rows.append((address, fields[1], fields[fp] if fp else "u"))
    return rows


@cache
def table() -> Table:
    sizes, *lines = run([COMPILE_TABLE, library(), "--rows"]).stdout.splitlines()
    ours = [(int(address, 16), cfa, fp) for address, cfa, fp in map(str.split, lines)]
    starts = [row[0] for row in ours]
    theirs = readelf_rows()
    equal = sum(ours[bisect.bisect_right(starts, row[0]) - 1][1:] == row[1:] for row in theirs)
    size, stored = map(int, sizes.split())
    return Table(size, stored, sum(cfa != "none" for _, cfa, _ in ours), len(theirs), equal)


def size(_: Path) -> list[Contender]:
    whole = table()

    def per(name: str, rows: int, note: str = "") -> Contender:
        text = f"{whole.bytes:,} bytes, {rows:,} rows{note}"
        return Contender(name, lambda: Measurement(whole.bytes / rows, note=text))

    return [per("per merged row", whole.merged_rows, f"; {whole.exactness}"),
            per("per row of readelf", whole.readelf_rows),
            per("per stored row", whole.stored_rows, ", with gaps and pages' first rows")]


def build_time(_: Path) -> list[Contender]:
    note = f"{library().name}; {table().exactness}"
    silent_readelf: Command = ["sh", "-c", 'exec "$@" > /dev/null', "sh", *readelf()]

    def measure_hotwick() -> Measurement:
        return Measurement(1000 * run([COMPILE_TABLE, library()]).seconds, note=note)

    return [Contender("hotwick", measure_hotwick),
            Contender(READELF, lambda: Measurement(1000 * run(silent_readelf).seconds))]


CASES = [
    Case("table-size", "libLLVM's unwind table, with all headers, indexes and rules",
         "bytes a row", AtMost(4.5), size, rounds=1, warms_up=False),
    Case("table-time", "time to build all of libLLVM's unwind table", "ms",
         AtMostTimes(0.2, READELF), build_time, rounds=3),
]
