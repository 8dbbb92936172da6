"""Memory that no probe sees is pointed out, and only that."""

import re

import pytest

from support.builder import source_path
from support.heap import Figures, Heap, heap_program
from support.host import output
from support.python.interpreters import CONDA

pytestmark = pytest.mark.root

GROWTH = re.compile(r"\(pid \d+\) grew by ([\d.]+) MB, but its counted heap peaked at")


@pytest.mark.parametrize("options", [(), ("--sample", "4096")], ids=["exact", "sampled"])
def test_growth_past_the_counted_heap_gets_a_warning(hotwick, build, options):
    program = heap_program(build, "heap_grower.c")

    mapped = Heap.record(hotwick, program, "mmap", options=options)
    assert 60 < float(GROWTH.search(mapped.result.stderr)[1]) < 80
    assert GROWTH.search(mapped.report().stdout)

    allocated = Heap.record(hotwick, program, "malloc", options=options)
    assert "warning" not in allocated.result.stderr


@pytest.mark.parametrize("linkage", ["-static", "-static-pie"])
def test_stripped_static_child_is_named(hotwick, build, linkage):
    program = build("heap_sites.c", flags=["-fno-builtin", "-s", linkage])
    stderr = Heap.record(hotwick, "env", program).result.stderr
    assert re.findall(r"(\S+) is static and stripped", stderr) == [str(program)]


def test_functions_that_redis_adds_to_jemalloc(hotwick, build):
    heap = Heap.record(hotwick, heap_program(build, "heap_inlined.c"))
    heap.assert_exact({"by_each_function": Figures(43210, 4, 3010, 2)})
    assert "warning" not in heap.result.stderr


def test_inlined_allocator_gets_a_warning(hotwick, build):
    heap = Heap.record(hotwick, heap_program(build, "heap_inlined.c", flags=["-DINLINED"]))
    assert "has its allocator inlined, as in by_each_function," in heap.result.stderr


def test_real_jemalloc_that_is_linked_in_is_not_called_inlined(hotwick, build):
    heap = Heap.record(hotwick, heap_program(build, "heap_operators.cpp", "jemalloc", "static"))
    assert "inlined" not in heap.result.stderr


@pytest.mark.slow
@pytest.mark.parametrize("name, is_counted", [("3.13", True), ("3.13t", False)])
def test_objects_of_a_free_threaded_python_get_a_warning(hotwick, name, is_counted):
    stderr = Heap.record(hotwick, CONDA[name].executable, "-S", "-c", "pass").result.stderr
    assert ("whose objects are not counted" not in stderr) == is_counted
    assert "inlined" not in stderr


def test_go_program_without_an_allocator_is_told_what_to_use(hotwick, folder):
    output("go", "build", "-o", folder / "pure", source_path("goroutines.go"))
    stderr = Heap.record(hotwick, folder / "pure", "compute", 1, status=1).result.stderr
    assert "is written in Go, whose own heap is not counted; for that, write a heap" in stderr


@pytest.mark.parametrize("allocator", ["tcmalloc", "mimalloc"])
def test_operator_new_under_another_name_owns_no_block(hotwick, build, allocator):
    heap = Heap.record(hotwick, heap_program(build, "heap_operators.cpp", allocator))
    owners = re.findall(r"^ *[\d.]+% +[\d.]+ \w+ +(.*)", heap.report().stdout, re.MULTILINE)
    assert owners
    assert not [name for name in owners if re.match("tc_|tcmalloc|mi_", name)]
