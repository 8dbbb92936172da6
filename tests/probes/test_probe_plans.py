"""Which probes real allocators get, and what becomes of each of their symbols."""

import collections
import shutil
from pathlib import Path

import pytest

from support.host import REPOSITORY, output
from support.toolchains import every_linker, some_toolchains

ALLOCATE, NEW, NEW_EXIT = 0, 5, 6
ALLOCATORS = ("libc.so.6", "libjemalloc.so", "libtcmalloc.so", "libmimalloc.so")

Probe = collections.namedtuple("Probe", "program address cookie")


def library(name):
    return Path(output("gcc", f"-print-file-name={name}").strip())


class Plan:
    def __init__(self, path):
        tool = REPOSITORY / "build" / "tests" / "unit" / "plan-probes"
        rows = [line.split("\t") for line in output(tool, path).splitlines()]
        self.outcomes = {row[1]: (row[2], row[3]) for row in rows if row[0] == "symbol"}
        self.probes = [Probe(row[1], int(row[2], 16), int(row[3], 16))
                       for row in rows if row[0] == "probe"]

    def addresses(self, program, action):
        return {probe.address for probe in self.probes
                if probe.program == program and probe.cookie & 0xff == action}

    def having(self, status):
        return {name for name, outcome in self.outcomes.items() if outcome[0] == status}


@pytest.mark.parametrize("name", ALLOCATORS)
def test_real_allocator_is_covered_at_little_cost(name):
    plan = Plan(library(name))
    assert not plan.having("failed")
    assert {"calloc", "realloc", "posix_memalign", "aligned_alloc"} <= plan.having("attached")
    for function in ("malloc", "free"):
        assert ", on " in plan.outcomes[function][1]
    assert len({probe[:2] for probe in plan.probes}) == len(plan.probes)
    assert plan.addresses("return", ALLOCATE) == plan.addresses("heap", ALLOCATE)


@pytest.mark.parametrize("name", ALLOCATORS[1:])
def test_real_operator_new_is_left_by_ret_and_has_no_return_probe(name):
    plan = Plan(library(name))
    assert plan.outcomes["_Znwm"][0] == "attached"
    returns = {probe.address for probe in plan.probes if probe.program == "return"}
    assert not returns & plan.addresses("heap", NEW)

    code = output("objdump", "-d", "--no-show-raw-insn", library(name)).splitlines()
    rets = {int(line.split(":")[0], 16) for line in code if line.split()[-1:] == ["ret"]}
    assert set() < plan.addresses("heap", NEW_EXIT) <= rets


def test_operators_of_libstdcxx_only_forward():
    plan = Plan(library("libstdc++.so"))
    assert plan.outcomes["_Znwm"] == ("alias", "forwards to malloc")
    assert len(plan.having("alias")) == 20
    assert not plan.probes


@every_linker
@pytest.mark.parametrize("kind", ["-static", "-static-pie"])
def test_static_program_has_its_allocator_and_no_probe_on_new(build, linker, kind):
    plan = Plan(build("new_and_delete.cpp", linker=linker, flags=[kind]))
    assert {"malloc", "free", "posix_memalign", "mmap"} <= plan.having("attached")
    assert plan.outcomes["__libc_malloc"] == ("alias", "same address as malloc")
    assert plan.outcomes["_Znwm"] == ("alias", "forwards to malloc")
    assert plan.outcomes["_ZdlPv"] == ("alias", "forwards to free")


@every_linker
def test_jemalloc_linked_into_a_program_keeps_its_own_functions(build, linker):
    plan = Plan(build("new_and_delete.cpp", linker=linker, flags=["-l:libjemalloc_pic.a"]))
    assert {"malloc", "free", "mallocx", "sdallocx", "_Znwm"} <= plan.having("attached")


def test_stripped_static_program_is_planned_from_its_debug_file(build, folder):
    whole = build("new_and_delete.cpp", flags=["-static"])
    stripped, debug = folder / "program", folder / "program.debug"
    output("objcopy", "--only-keep-debug", whole, debug)
    output("objcopy", "--strip-all", f"--add-gnu-debuglink={debug}", whole, stripped)
    assert Plan(stripped).probes == Plan(whole).probes != []

    debug.unlink()
    assert not Plan(stripped).probes


def test_library_without_section_table_gets_the_same_probes(folder):
    copy = Path(shutil.copy(library("libjemalloc.so"), folder))
    with copy.open("r+b") as file:
        file.seek(0x28)  # e_shoff
        file.write(bytes(8))
    assert Plan(copy).probes == Plan(library("libjemalloc.so")).probes != []


@some_toolchains
def test_ifuncs_are_resolved_and_namesakes_left_alone(build, compiler, linker):
    path = build("allocator_names.c", compiler=compiler, linker=linker, flags=["-shared", "-fPIC"])
    plan = Plan(path)
    assert set(plan.outcomes) == {"malloc", "calloc"}
    assert plan.outcomes["calloc"][0] == "failed" and "resolver" in plan.outcomes["calloc"][1]

    symbols = (line.split() for line in output("nm", path).splitlines())
    assert plan.addresses("heap", ALLOCATE) == {
        int(row[0], 16) for row in symbols if row[-1] in ("from_start", "from_end")}


def test_allocator_that_starts_with_a_misread_vector_instruction_fails(tmp_path):
    source = tmp_path / "vector.s"
    source.write_text(".globl malloc\n.type malloc, @function\nmalloc:\n"
                      "vmovdqu %ymm0, (%rsi)\nret\n.size malloc, .-malloc\n")
    output("gcc", "-shared", "-nostdlib", "-o", tmp_path / "vector.so", source)

    status, reason = Plan(tmp_path / "vector.so").outcomes["malloc"]
    assert status == "failed"
    assert "the kernel would take the vector instruction" in reason
