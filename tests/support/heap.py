"""Heap recordings, the allocators that they are made with, and the figures that are right."""

import re
import subprocess
from pathlib import Path
from typing import NamedTuple

from support.host import require, unavailable
from support.stacks import Stacks

LIBRARIES = {
    "jemalloc": "jemalloc", "tcmalloc": "tcmalloc_minimal", "mimalloc": "mimalloc",
}
LINKAGES = {"pie": ("-fPIE", "-pie"), "non-pie": ("-fno-PIE", "-no-pie"), "static": ("-static",)}
SHARED_ALLOCATORS = ("glibc", *LIBRARIES)


class Figures(NamedTuple):
    """Each field is one of the report's metrics."""

    alloc_bytes: int
    alloc_count: int
    live_bytes: int
    live_count: int


def leaked(size, count=1):
    return Figures(size * count, count, size * count, count)


def freed(size, count=1):
    return Figures(size * count, count, 0, 0)


NOTHING = Figures(0, 0, 0, 0)

# Of heap_sites.c.
SITES = {
    "before_main": leaked(77),
    "by_malloc": leaked(1001, 3),
    "by_calloc": leaked(7 * 301),
    "by_realloc": Figures(10 + 300003, 2, 300003, 1),
    "by_reallocarray": leaked(11 * 401),
    "by_posix_memalign": leaked(5005),
    "by_aligned_alloc": leaked(6016),
    "by_memalign": leaked(7007),
    "by_valloc": leaked(8009),
    "by_strdup": leaked(23),
    "in_thread": leaked(9011),
    "churn": freed(100, 50),
    "spike": freed(5000000),
}

# Of heap_family.c, whose child frees its copy of the first block.
PARENT = {"before_child": leaked(1111), "after_child": leaked(2222)}
FORKED = {**PARENT, "in_child": leaked(333), "in_grandchild": leaked(44)}


class Heap:
    """A recording of `hotwick heap`."""

    def __init__(self, hotwick, path, result=None):
        self._hotwick = hotwick
        self._stacks = {}
        self.path = path
        self.result = result

    @classmethod
    def record(cls, hotwick, *command, options=(), **run):
        path = hotwick.folder / "heap.hwk"
        return cls(hotwick, path, hotwick.run("heap", "-o", path, *options, "--", *command, **run))

    @property
    def info(self):
        return self._hotwick.info(self.path)

    def report(self, *options):
        return self._hotwick.run("report", self.path, *options)

    def stacks(self, metric):
        if metric not in self._stacks:
            folded = self.report("-f", "folded", "--metric", metric).stdout
            self._stacks[metric] = Stacks.parse(folded)
        return self._stacks[metric]

    def figures(self, site):
        return Figures(*(self.stacks(metric).through(site).total for metric in Figures._fields))

    def assert_exact(self, expected):
        assert {site: self.figures(site) for site in expected} == expected
        assert self.info["lost"] == 0


def library_file(name):
    """The path of an installed library or archive."""
    answer = subprocess.run([require("gcc"), f"-print-file-name={name}"], capture_output=True,
                            text=True, check=True).stdout.strip()
    if answer == name:
        unavailable(f"{name} is not installed")
    return Path(answer).resolve()


def shared_library(allocator):
    return library_file(f"lib{LIBRARIES[allocator]}.so")


def heap_program(build, source, allocator="glibc", linkage="pie", flags=()):
    flags = ["-fno-builtin", *LINKAGES[linkage], *flags]
    if allocator in LIBRARIES and linkage == "static":
        flags += [library_file(f"lib{LIBRARIES[allocator]}.a"), "-lstdc++", "-lm"]
    elif allocator in LIBRARIES:
        flags += ["-Wl,--no-as-needed", shared_library(allocator)]
    return build(source, compiler="musl-gcc" if allocator == "musl" else "gcc", flags=flags)


def patched_bytes(pid):
    """How many bytes of the process's libc code differ from the file's. A probe changes some."""
    maps = Path(f"/proc/{pid}/maps").read_text()
    found = re.search(r"^(\w+)-(\w+) r-xp (\w+) .* (/.*/libc\.so\.6)$", maps, re.MULTILINE)
    start, end, offset = (int(number, 16) for number in found.groups()[:3])
    with open(f"/proc/{pid}/mem", "rb") as memory:
        memory.seek(start)
        code = memory.read(end - start)
    original = Path(found[4]).read_bytes()[offset:offset + len(code)]
    return 0 if code == original else sum(map(int.__ne__, code, original))
