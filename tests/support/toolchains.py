"""The compilers and linkers that test programs are built with, and the Go program's sources."""

import itertools

import pytest

COMPILERS = ("gcc", "clang")
LINKERS = ("ld", "lld", "mold")
PURE_GO = ("goroutines.go",)
CGO = (*PURE_GO, "goroutines_cgo.go")

every_compiler = pytest.mark.parametrize("compiler", COMPILERS)
every_linker = pytest.mark.parametrize("linker", LINKERS)

# Each compiler and each linker at least once, at half the cost of all pairs.
some_toolchains = pytest.mark.parametrize(
    "compiler, linker", list(zip(itertools.cycle(COMPILERS), LINKERS))
)
