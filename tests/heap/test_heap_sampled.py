"""`hotwick heap --sample`: its estimates, and what the program must not notice of the library."""

import os
import subprocess
import sys

import pytest

from support.heap import (SHARED_ALLOCATORS, Figures, Heap, heap_program, leaked, shared_library)

pytestmark = pytest.mark.root

# Of sampled_sites.c. At this interval, 10% of a site's live bytes is five standard deviations.
SAMPLE = ("--sample", 1024 + 1024 // 8)
SITES = ("by_malloc", "by_calloc", "by_realloc", "by_reallocarray", "by_posix_memalign",
         "by_aligned_alloc", "by_memalign", "by_failed_realloc", "in_thread", "in_child")
SITE_BYTES = 8000 * 1024
# Every block of more than a few bytes is sampled, with a weight of 1.
EVERY_BLOCK = ("--sample", 1)
WAYS = ("execv", "execlp", "execle", "fexecve", "posix_spawn", "system", "popen")
FALLBACK = "sampling in BPF"


def assert_estimates(heap):
    for metric, right in (("alloc_bytes", SITE_BYTES), ("live_bytes", SITE_BYTES / 2)):
        found = {site: heap.stacks(metric).through(site).total for site in SITES}
        assert found == pytest.approx(dict.fromkeys(SITES, right), rel=0.1), metric


def record_unnoticed(hotwick, *command, **popen):
    """Checks that the command prints the same as it does on its own."""
    alone = hotwick.finish(hotwick.spawn(*command, **popen))
    heap = Heap.record(hotwick, *command, options=EVERY_BLOCK, **popen)
    assert heap.result.stdout == alone.stdout
    assert "ld.so" not in heap.result.stderr and FALLBACK not in heap.result.stderr
    return heap


@pytest.fixture
def starter(build):
    return heap_program(build, "sampled_starter.c")


@pytest.mark.statistical
@pytest.mark.parametrize("allocator", [*SHARED_ALLOCATORS, "musl"])
def test_estimates_are_within_a_tenth(hotwick, build, allocator):
    heap = Heap.record(hotwick, heap_program(build, "sampled_sites.c", allocator), options=SAMPLE)
    assert FALLBACK not in heap.result.stderr
    assert_estimates(heap)
    assert heap.stacks("alloc_bytes").ending_in("by_malloc").total > SITE_BYTES / 2


@pytest.mark.statistical
def test_static_program_is_sampled_in_the_kernel(hotwick, build):
    program = heap_program(build, "sampled_sites.c", linkage="static",
                           flags=["-DCHILD_DELAY_US=700000"])
    heap = Heap.record(hotwick, program, options=SAMPLE)
    # Nothing makes its child wait for its probes.
    assert "ran before it had its probes" in heap.result.stderr and heap.info["lost"] == 1
    assert FALLBACK in heap.result.stderr and "linked statically" in heap.result.stderr
    assert_estimates(heap)


@pytest.mark.statistical
def test_running_process_is_sampled_in_the_kernel(hotwick):
    script = "print(flush=True)\nwhile True: bytearray(100000)"
    process = hotwick.spawn(sys.executable, "-c", script)
    process.stdout.readline()
    result = hotwick.run("heap", "-o", "heap.hwk", *SAMPLE, "-p", process.pid, "-d", 0.3)
    assert FALLBACK in result.stderr
    assert Heap(hotwick, "heap.hwk").stacks("alloc_bytes").total > 100000


def test_script_is_judged_by_its_interpreter(hotwick, build, folder):
    static = heap_program(build, "sampled_starter.c", linkage="static")
    script = folder / "script"
    script.write_text(f"#! {static}\n")
    script.chmod(0o755)
    result = Heap.record(hotwick, script, options=SAMPLE).result
    assert f"{static} is linked statically" in result.stderr


@pytest.mark.parametrize("allocator", ["glibc", "jemalloc", "tcmalloc"])
def test_operators_count_once_and_let_exceptions_pass(hotwick, build, allocator):
    program = heap_program(build, "sampled_operators.cpp", allocator)
    heap = Heap.record(hotwick, program, options=EVERY_BLOCK)
    found = [heap.stacks(metric).ending_in("after_bad_alloc").total for metric in Figures._fields]
    assert Figures(*found) == Figures(7048, 3, 3048, 2)


def test_cpp_plugin_of_a_c_program_finds_its_operators(hotwick, build):
    plugin = build("sampled_operators.cpp", flags=["-shared", "-fPIC", "-fno-builtin"])
    script = f"import ctypes; ctypes.CDLL('{plugin}').after_bad_alloc()"
    heap = Heap.record(hotwick, sys.executable, "-c", script, options=("--sample", 16))
    assert heap.stacks("live_bytes").through("after_bad_alloc").total >= 3048


@pytest.mark.parametrize("way", WAYS)
def test_started_program_is_sampled_and_sees_no_trace(hotwick, starter, way):
    heap = record_unnoticed(hotwick, starter, way, starter)
    assert heap.figures("in_started") == leaked(1000)


@pytest.mark.parametrize("way", ["execv", "system"])
def test_own_preloaded_allocator_is_kept(hotwick, starter, way):
    environment = os.environ | {"LD_PRELOAD": str(shared_library("jemalloc"))}
    heap = record_unnoticed(hotwick, starter, way, starter, env=environment)
    assert heap.result.stdout.count("jemalloc: 1 1") == 2
    assert heap.figures("in_started") == leaked(1000)


@pytest.mark.parametrize("way", ["execv", "posix_spawn"])
@pytest.mark.parametrize("kind", [{"linkage": "static"}, {"allocator": "musl"},
                                  {"flags": ["-fsanitize=undefined,leak"]}], ids=str)
def test_other_kinds_of_child_see_no_trace(hotwick, build, starter, way, kind):
    environment = os.environ | {"LSAN_OPTIONS": "detect_leaks=0"}
    child = heap_program(build, "sampled_starter.c", **kind)
    record_unnoticed(hotwick, starter, way, child, env=environment)


@pytest.mark.parametrize("way, name", [("chdir", "./child"), ("fchdir", "./child"),
                                       ("chdir", "child")])
def test_child_of_the_same_name_in_another_folder_sees_no_trace(hotwick, build, folder, starter,
                                                                way, name):
    (folder / "elsewhere").mkdir()
    (folder / "child").symlink_to(starter)
    (folder / "elsewhere/child").symlink_to(
        heap_program(build, "sampled_starter.c", linkage="static"))
    record_unnoticed(hotwick, starter, way, name, env=os.environ | {"PATH": ".:/usr/bin"})


def test_child_with_a_full_path_is_sampled_in_another_folder(hotwick, folder, starter):
    (folder / "elsewhere").mkdir()
    heap = record_unnoticed(hotwick, starter, "chdir", starter)
    assert heap.figures("in_started") == leaked(1000)


def test_child_of_another_user_sees_no_trace(hotwick, starter):
    record_unnoticed(hotwick, "setpriv", "--reuid=65534", "--regid=65534", "--clear-groups",
                     starter, "system", starter)


def test_program_outlives_a_killed_hotwick(hotwick, starter):
    command = ("sh", "-c", f"echo; read line; {starter} posix_spawn {starter}")
    alone = hotwick.finish(hotwick.spawn(*command, stdin=subprocess.PIPE), input="\n")
    process = hotwick.start("heap", "-o", "heap.hwk", *SAMPLE, "--", *command,
                            stdin=subprocess.PIPE)
    first_line = process.stdout.readline()
    process.kill()
    process.wait()
    result = hotwick.finish(process, status=None, input="\n")
    assert first_line + result.stdout == alone.stdout
    assert "ld.so" not in result.stderr
