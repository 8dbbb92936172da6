"""With the preloaded library in it, a program behaves as it does bare, and is still counted."""

import os
import platform
import re
import shutil
import subprocess

import pytest

from support.builder import SOURCES, source_path
from support.harm import MODES, Job, uprobe
from support.heap import SITES, Heap, freed, heap_program, leaked, library_file
from support.host import require
from support.runner import FAILURE

pytestmark = pytest.mark.root

# With lazy binding, the dynamic linker would save every register on the launcher's small stacks.
BIND_NOW = "-Wl,-z,now"


def run_as_bare(hotwick, command, stdout, mode="heap", **popen):
    """Checks that the command prints `stdout` both bare and profiled. Returns the Heap."""
    Job(hotwick, command, **popen).assert_succeeds(stdout)
    job = Job(hotwick, command, MODES[mode], **popen)
    job.assert_succeeds(stdout)
    return Heap(hotwick, job.recording)


@pytest.fixture
def launcher(build):
    return heap_program(build, "harm_launcher.c", flags=[BIND_NOW])


@pytest.fixture
def sites(build):
    return heap_program(build, "heap_sites.c")


def allocations(build, allocator="glibc", flags=()):
    return heap_program(build, "harm_allocations.c", allocator, flags=[*flags, "-lm"])


@pytest.fixture(scope="module")
def program_without_libc(public_folder):
    path = public_folder / "harm_no_libc"
    subprocess.run([require("go"), "build", "-buildmode=pie", "-o", path, "harm_no_libc.go"],
                   cwd=SOURCES / "harm", env=os.environ | {"CGO_ENABLED": "0"}, check=True)
    return path


@pytest.mark.slow
@pytest.mark.parametrize("parent", [(), ("sh", "-c", '"$0"; exit $?')], ids=["command", "child"])
def test_program_with_an_interpreter_but_no_c_library_runs(hotwick, program_without_libc, parent):
    job = Job(hotwick, [*parent, program_without_libc], MODES["heap"])

    # Without the shell, no process has an allocator, and for hotwick that is a failure.
    status = 0 if parent else FAILURE
    assert (job.finish(), job.stdout, job.stderr) == (status, "ran\n", ""), job.messages


@pytest.mark.parametrize("way", ["signal-stack", "small-thread", "small-clone"])
def test_program_is_started_from_a_small_stack(hotwick, launcher, sites, way):
    run_as_bare(hotwick, [launcher, way, sites], "").assert_exact(SITES)


@pytest.mark.parametrize("way", ["large-exec", "large-spawn", "long-command"])
def test_child_with_a_large_environment_or_command_is_counted(hotwick, launcher, sites, way):
    run_as_bare(hotwick, [launcher, way, sites], "").assert_exact(SITES)


def test_vforks_with_a_large_environment_leave_no_memory_in_the_parent(hotwick, launcher):
    heap = run_as_bare(hotwick, [launcher, "many-vforks", require("true")],
                       "0 more mappings, 0 more pages\n")
    assert heap.info["lost"] == 0


def test_child_of_a_vfork_can_vfork(hotwick, launcher, sites):
    heap = run_as_bare(hotwick, [launcher, "nested-vfork", sites], "the parent goes on\n")
    heap.assert_exact(SITES)


def test_calls_in_an_atfork_handler_are_hits(hotwick, build):
    program = allocations(build)
    job = Job(hotwick, [program, "atfork"], uprobe(program, "work"))

    job.assert_succeeds("")
    assert (job.info()["samples"], job.info()["lost"]) == (506, 0)


def test_linked_in_allocator_is_counted_in_an_atfork_handler(hotwick, build):
    program = allocations(build, flags=[library_file("libjemalloc_pic.a")])
    heap = run_as_bare(hotwick, [program, "atfork"], "")
    heap.assert_exact({"in_child_handler": freed(1000, 500), "work": freed(1000, 506)})


def test_malloc_of_another_version_stays_unused(hotwick, build, sites):
    library = build("harm_versioned_malloc.c", name="libversioned.so",
                    flags=["-shared", "-fPIC", "-Wl,--default-symver"])
    run_as_bare(hotwick, ["env", f"LD_PRELOAD={library}", sites], "").assert_exact(SITES)


def test_checking_allocator_of_glibc_stays_in_use(hotwick, build):
    checked = ["env", f"LD_PRELOAD={library_file('libc_malloc_debug.so.0')}", "MALLOC_CHECK_=3"]
    heap = run_as_bare(hotwick, [*checked, allocations(build), "usable-size"], "100\n")
    assert heap.figures("print_usable_size").alloc_count > 0


@pytest.mark.skipif(platform.machine() != "x86_64", reason="GLIBC_2.2.5 is a version of x86-64")
def test_old_posix_spawn_falls_back_to_the_shell(hotwick, build, folder):
    script = folder / "script"
    script.write_text("echo ran\n")
    script.chmod(0o755)
    launcher = heap_program(build, "harm_launcher.c", flags=["-DOLD_SPAWN"])
    run_as_bare(hotwick, [launcher, "spawn", script], "ran\n")


def test_static_program_is_spawned_by_a_descriptor_that_closes_on_exec(hotwick, build, launcher):
    static = heap_program(build, "heap_sites.c", linkage="static")
    run_as_bare(hotwick, [launcher, "spawn-descriptor", static], "")


def test_spawn_of_a_program_whose_interpreter_is_missing_fails(hotwick, build, launcher):
    program = heap_program(build, "heap_sites.c", flags=["-Wl,--dynamic-linker=/missing/ld.so"])
    run_as_bare(hotwick, [launcher, "spawn", program], "ENOENT\n")


def test_exec_of_a_bad_pointer_fails(hotwick, launcher):
    run_as_bare(hotwick, [launcher, "bad-pointer", "unused"], "EFAULT\n")


@pytest.mark.parametrize("allocator, name", [("glibc", "__libc_malloc"), ("mimalloc", "mi_malloc")])
def test_allocator_that_dlsym_finds_by_another_name_is_counted(hotwick, build, allocator, name):
    heap = run_as_bare(hotwick, [allocations(build, allocator), "dlsym", name], "")
    heap.assert_exact({"through_pointer": leaked(1 << 20, 8)})


def test_script_that_spawns_itself_keeps_its_lock(hotwick, folder):
    run_as_bare(hotwick, [shutil.copy(source_path("harm_self_lock.py"), folder)], "locked\n")


def test_dynamic_linker_lists_the_same_libraries(hotwick, sites):
    def listing(mode):
        job = Job(hotwick, ["env", "LD_TRACE_LOADED_OBJECTS=1", sites], mode)
        job.assert_succeeds()
        return re.sub(r" \(0x\w+\)", "", job.stdout)

    bare = listing(None)
    assert "libc.so.6" in bare
    assert listing(MODES["heap"]) == bare


def test_sampling_leaves_the_floating_point_flags_alone(hotwick, build):
    heap = run_as_bare(hotwick, [allocations(build), "float-flags"], "flags: 0\n", mode="sample")
    assert heap.info["samples"] > 0
