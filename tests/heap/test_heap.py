"""`hotwick heap` is exact to the byte, whatever the allocator and however it gets there."""

import os
import re
import shutil
import subprocess

import pytest

from support.heap import (FORKED, LIBRARIES, LINKAGES, NOTHING, PARENT, SHARED_ALLOCATORS, SITES,
                          Figures, Heap, freed, heap_program, leaked, library_file, shared_library)
from support.host import require
from support.python.interpreters import DEBIAN

pytestmark = pytest.mark.root

# Debian has no archive of mimalloc.
BUILDS = [(allocator, linkage) for allocator in ("musl", *SHARED_ALLOCATORS) for linkage in LINKAGES
          if (allocator, linkage) != ("mimalloc", "static")]
JEMALLOC_NAMES = ("malloc", "calloc", "realloc", "posix_memalign", "aligned_alloc", "memalign",
                  "valloc", "free", "mallocx", "rallocx", "xallocx", "dallocx", "sdallocx")
MAPPING_UNIT = 1 << 16

QUERY = """
create table t(n, text);
with recursive c(n) as (select 1 union all select n + 1 from c where n < 2000)
insert into t select n, printf('%0*d', n % 300, n) from c;
create index i on t(text);
select count(distinct text) from t;
"""


@pytest.mark.parametrize("allocator, linkage", BUILDS)
def test_every_site_is_exact(hotwick, build, allocator, linkage):
    heap = Heap.record(hotwick, heap_program(build, "heap_sites.c", allocator, linkage))

    heap.assert_exact(SITES)
    at_peak = {site: figures.live_bytes for site, figures in SITES.items()}
    at_peak["spike"] = SITES["spike"].alloc_bytes
    assert {site: heap.stacks("peak_bytes").through(site).total for site in SITES} == at_peak

    # The C library may build these four on another of its functions.
    for site in SITES.keys() - {"by_strdup", "by_reallocarray", "by_valloc", "by_memalign"}:
        assert {stack.frames[-1] for stack in heap.stacks("alloc_count").through(site)} == {site}
    stack = heap.stacks("live_bytes").through("by_malloc").heaviest
    assert stack.frames[-2:] == ("main", "by_malloc")
    assert allocator == "musl" or stack.frames[0] == "_start"


@pytest.mark.parametrize("allocator", LIBRARIES)
def test_allocator_preloaded_from_an_odd_folder_under_another_name(hotwick, build, allocator):
    store = hotwick.folder / "störe" / "0a1b-x;y"
    store.mkdir(parents=True)
    library = shutil.copy(shared_library(allocator), store / "renamed.bin")

    heap = Heap.record(hotwick, "env", f"LD_PRELOAD={library}", heap_program(build, "heap_sites.c"))

    heap.assert_exact(SITES)
    assert str(library) in {probe["file"] for probe in heap.info["probes"]}


def test_prefixed_allocator_beside_the_c_librarys(hotwick, build, public_folder):
    archive = public_folder / "libprefixed.a"
    renames = [f"--redefine-sym={name}=_rjem_{name}" for name in JEMALLOC_NAMES]
    subprocess.run([require("objcopy"), "--strip-debug", *renames,
                    library_file("libjemalloc_pic.a"), archive], check=True)
    flags = [*(f"-D{name}=_rjem_{name}" for name in JEMALLOC_NAMES), archive, "-lm"]

    heap = Heap.record(hotwick, heap_program(build, "heap_sites.c", flags=flags))

    heap.assert_exact(SITES)
    assert "_rjem_malloc" in {probe["symbol"] for probe in heap.info["probes"]}


@pytest.mark.parametrize("allocator, prefix", [("tcmalloc", "tc_"), ("mimalloc", "mi_")])
def test_allocator_is_covered_as_soon_as_it_is_loaded(hotwick, build, allocator, prefix):
    program = heap_program(build, "heap_dlopen.c")
    heap = Heap.record(hotwick, program, shared_library(allocator), prefix)
    heap.assert_exact({"with_loaded": Figures(5321, 2, 4321, 1)})


@pytest.mark.parametrize("allocator, linkage", [
    *((allocator, "pie") for allocator in SHARED_ALLOCATORS), ("glibc", "static"),
])
def test_every_new_and_delete_counts_once(hotwick, build, allocator, linkage):
    heap = Heap.record(hotwick, heap_program(build, "heap_operators.cpp", allocator, linkage))
    heap.assert_exact({"leak_each": Figures(975, 8, 975, 8), "delete_each": freed(64, 12)})


def test_function_whose_blocks_go_unseen_is_named(hotwick, build):
    heap = Heap.record(hotwick, heap_program(build, "heap_mi_strdup.c", "mimalloc"))
    assert "uses mi_strdup, whose blocks are not counted" in heap.result.stderr


def test_jemallocs_own_interface(hotwick, build):
    heap = Heap.record(hotwick, heap_program(build, "heap_allocx.c", "jemalloc"))
    heap.assert_exact({"by_mallocx": leaked(1001), "by_rallocx": Figures(20012, 2, 20002, 1),
                       "failed_xallocx": leaked(32), "freed": Figures(4300, 2, 0, 0)})


def test_forked_children_own_only_what_they_allocate(hotwick, build):
    Heap.record(hotwick, heap_program(build, "heap_family.c"), "fork").assert_exact(FORKED)


@pytest.mark.parametrize("how, allocator, linkage", [
    ("fork", "jemalloc", "pie"), ("vfork", "glibc", "pie"), ("posix_spawn", "glibc", "static"),
    ("system", "musl", "pie"), ("exec", "glibc", "static"), ("thread-exec", "glibc", "pie"),
])
def test_new_program_is_covered_from_its_first_allocation(hotwick, build, how, allocator, linkage):
    child = heap_program(build, "heap_sites.c", allocator, linkage)
    heap = Heap.record(hotwick, heap_program(build, "heap_family.c"), how, child)
    heap.assert_exact(SITES | PARENT | ({"after_child": NOTHING} if "exec" in how else {}))


def test_anonymous_mappings_count_only_when_asked_for(hotwick, build):
    program = heap_program(build, "heap_mappings.c")
    units = {"kept": 3, "unmapped": 0, "holed": 6, "remapped": 9, "of_file": 0}
    large_block = {"large_block": leaked(3000001)}

    Heap.record(hotwick, program).assert_exact(dict.fromkeys(units, NOTHING) | large_block)

    heap = Heap.record(hotwick, program, options=["--mmap"])
    heap.assert_exact(large_block | {"unmapped": freed(5 * MAPPING_UNIT)})
    assert {site: heap.figures(site).live_bytes / MAPPING_UNIT for site in units} == units


@pytest.mark.slow
def test_totals_agree_with_heaptrack_on_sqlite(hotwick):
    command = (require("sqlite3"), "-init", os.devnull, ":memory:", QUERY)
    hotwick.finish(hotwick.spawn(require("heaptrack"), "-o", "peer", *command))
    hotwick.finish(hotwick.spawn(require("heaptrack_print"), "--print-histogram", "sizes",
                                 *hotwick.folder.glob("peer.*")))
    sizes = [tuple(map(int, line.split()))
             for line in (hotwick.folder / "sizes").read_text().splitlines()]

    heap = Heap.record(hotwick, *command)

    assert heap.result.stdout == "2000\n"
    # heaptrack brings libstdc++ into the process, with one block of 71 kB.
    assert heap.stacks("alloc_count").total == pytest.approx(sum(n for _, n in sizes), abs=5)
    assert heap.stacks("alloc_bytes").total == pytest.approx(
        sum(size * n for size, n in sizes), abs=80_000)


def test_python_function_owns_its_bytearray(hotwick):
    script = hotwick.folder / "owner.py"
    script.write_text("import os\n"
                      "def hoard(): return bytearray(7_000_000)\n"
                      "def outer(): return hoard()\n"
                      "kept = outer()\n"
                      "os._exit(0)\n")

    owner = Heap.record(hotwick, DEBIAN.executable, "-IS", script).stacks("live_bytes").heaviest

    assert owner.count == 7_000_001
    functions = [frame.split()[0] for frame in owner.frames if frame.endswith("owner.py)")]
    assert functions == ["<module>", "outer", "hoard"]


def test_default_report_names_the_peak_and_the_leaks(hotwick, build):
    text = Heap.record(hotwick, heap_program(build, "heap_sites.c")).report().stdout
    assert re.search("peak", text, re.IGNORECASE)
    assert "spike" in text and "by_realloc" in text
    assert "not exact" not in text


def test_every_wanted_symbol_has_an_outcome(hotwick, build):
    probes = Heap.record(hotwick, heap_program(build, "heap_sites.c")).info["probes"]

    in_libc = {probe["symbol"]: probe for probe in probes if probe["file"].endswith("/libc.so.6")}
    assert in_libc.keys() >= {"malloc", "calloc", "realloc", "reallocarray", "posix_memalign",
                              "aligned_alloc", "memalign", "valloc", "free"}
    assert in_libc["malloc"]["status"] == "attached"
    assert {probe["status"] for probe in probes} == {"attached", "alias"}
    assert all(probe["reason"] for probe in probes if probe["status"] == "alias")


def test_entry_point_that_takes_no_probe_fails_the_run_unless_allowed(hotwick, build):
    program = heap_program(build, "heap_own_allocator.c", flags=["-DUNPROBEABLE"])

    message = hotwick.run("heap", "--", program, status=1).stderr
    assert "valloc" in message and "--allow-missing" in message

    heap = Heap.record(hotwick, program, options=["--allow-missing"])
    heap.assert_exact({"afterwards": Figures(1334, 2, 1234, 1)})
    [failed] = [probe for probe in heap.info["probes"] if probe["status"] == "failed"]
    assert (failed["file"], failed["symbol"]) == (str(program), "valloc") and failed["reason"]


def test_program_without_an_allocator_is_told_what_was_looked_for(hotwick, build):
    program = build("heap_none_x86_64.S", flags=["-static", "-nostdlib"])
    earlier = hotwick.folder / "hotwick.hwk"
    earlier.write_text("earlier")

    message = hotwick.run("heap", "--", program, status=1).stderr

    assert all(word in message for word in ("allocator", "malloc", "_rjem_")), message
    assert earlier.read_text() == "earlier"


@pytest.mark.parametrize("command, status", [
    (["sh", "-c", "exit 7"], 7), (["sh", "-c", "kill -TERM $$"], 143), (["./absent"], 127),
])
def test_exit_status_is_the_commands(hotwick, command, status):
    hotwick.run("heap", "--", *command, status=status)


@pytest.mark.parametrize("command", [
    ["env"], ["ls", "/proc/self/fd"], ["grep", "-E", "^Sig(Blk|Ign)", "/proc/self/status"],
    ["cat", "/proc/self/limits"],
], ids=lambda command: command[0])
def test_command_starts_as_it_would_alone(hotwick, command):
    alone = hotwick.finish(hotwick.spawn(*command))
    assert Heap.record(hotwick, *command).result.stdout == alone.stdout


@pytest.mark.parametrize("options, advice", [(["-U"], "--mmap"), (["--sample", "1G"], "--sample")])
def test_recording_without_allocations_says_what_to_try(hotwick, build, options, advice):
    heap = Heap.record(hotwick, build("inlined_start.c"), options=options)

    assert advice in heap.result.stderr
