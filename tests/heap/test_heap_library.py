"""A command's heap is counted through the preloaded library, and by probes where that is blind."""

import os
import shutil
import subprocess

import pytest

from support.heap import (FORKED, NOTHING, PARENT, SITES, Figures, Heap, freed, heap_program,
                          leaked, library_file, patched_bytes)
from support.host import require
from support.processes import proc_text

pytestmark = pytest.mark.root

# At this interval, a block of a megabyte is always picked, and stands for itself alone.
exact_and_sampled = pytest.mark.parametrize("options", [(), ("--sample", 4096)],
                                            ids=["exact", "sampled"])
MEGABYTE = 1 << 20
PLUGIN_SITES = {"real_leak": leaked(MEGABYTE, 8), "no_leak": freed(MEGABYTE, 4)}
AS_NOBODY = ("setpriv", "--reuid=65534", "--regid=65534", "--clear-groups")


@pytest.fixture
def plugin(build):
    return build("heap_plugin.c", flags=["-fno-builtin", "-shared", "-fPIC"], name="libplugin.so")


def with_jemalloc_linked_in(build, source):
    return heap_program(build, source, flags=[library_file("libjemalloc_pic.a"), "-lm"])


def test_command_has_no_probe_in_its_c_library(hotwick):
    recorder = hotwick.start("heap", "--", "sh", "-c", "echo $$; read line", stdin=subprocess.PIPE)
    pid = int(recorder.stdout.readline())

    assert patched_bytes(pid) == 0
    assert "hotwick-preload" in proc_text(pid, "maps")
    hotwick.finish(recorder, input="\n")


@pytest.mark.parametrize("mode", [("heap",), ("record", "-e", "uprobe:libc:malloc")],
                         ids=["heap", "uprobe"])
def test_hotwick_traces_no_process(hotwick, build, folder, mode):
    command = (heap_program(build, "heap_family.c"), "fork", heap_program(build, "heap_sites.c"))
    hotwick.finish(hotwick.spawn(require("strace"), "-f", "-o", "calls", "-e", "ptrace,execve",
                                 hotwick.binary, *mode, "--", *command))

    calls = (folder / "calls").read_text()
    assert f'execve("{command[2]}"' in calls and "ptrace(" not in calls
    info = hotwick.info()
    assert info["samples"] > 50 and info["lost"] == 0


@exact_and_sampled
@pytest.mark.parametrize("how, allocator", [
    ("deepbind", "glibc"), ("deepbind", "jemalloc"), ("dlmopen", "glibc"), ("handle", "glibc"),
    ("handle", "jemalloc"),
])
def test_allocator_that_is_reached_past_the_wrappers(hotwick, build, plugin, options, how,
                                                     allocator):
    host = heap_program(build, "heap_plugin_host.c", allocator)
    heap = Heap.record(hotwick, host, how, "libc.so.6" if how == "handle" else plugin,
                       options=options)

    heap.assert_exact(PLUGIN_SITES)
    if not options:
        heap.assert_exact({"as_plugin_loads": NOTHING if how == "handle" else leaked(77)})


def test_plugin_is_found_by_its_callers_search_path(hotwick, build, plugin):
    host = heap_program(build, "heap_plugin_host.c",
                        flags=[f"-Wl,--enable-new-dtags,-rpath,{plugin.parent}"])
    Heap.record(hotwick, host, "plain", plugin.name).assert_exact(PLUGIN_SITES)


@exact_and_sampled
def test_plugin_with_a_private_allocator(hotwick, build, options):
    plugin = build("heap_plugin.c", name="libprivate.so", flags=[
        "-fno-builtin", "-shared", "-fPIC", library_file("libjemalloc_pic.a"), "-lm",
        "-Wl,--exclude-libs,ALL,-z,nodelete"])
    # jemalloc's thread-local storage is larger than what glibc keeps for late libraries.
    environment = os.environ | {"GLIBC_TUNABLES": "glibc.rtld.optional_static_tls=16384"}
    heap = Heap.record(hotwick, heap_program(build, "heap_plugin_host.c", "jemalloc"), "plain",
                       plugin, options=options, env=environment)

    heap.assert_exact(PLUGIN_SITES | ({} if options else {"as_plugin_loads": leaked(77)}))


@exact_and_sampled
def test_shared_allocator_that_is_called_by_its_prefix(hotwick, build, options):
    heap = Heap.record(hotwick, heap_program(build, "heap_prefixed.c", "mimalloc"), options=options)
    heap.assert_exact({"by_both_names": Figures(6000000, 3, 3000000, 1)})


@pytest.mark.statistical
def test_own_malloc_on_top_of_the_wrapped_one_counts_once(hotwick, build):
    program = heap_program(build, "heap_layered.c")
    right = Figures(4000000, 4000, 2000000, 2000)

    Heap.record(hotwick, program).assert_exact({"through_both": right})
    sampled = Heap.record(hotwick, program, options=["--sample", 2000])
    assert sampled.figures("through_both") == pytest.approx(right, rel=0.15)


def test_children_of_a_program_with_its_allocator_linked_in(hotwick, build):
    family = with_jemalloc_linked_in(build, "heap_family.c")
    Heap.record(hotwick, family, "fork").assert_exact(FORKED)
    for how in ("vfork", "posix_spawn", "system"):
        child = with_jemalloc_linked_in(build, "heap_sites.c")
        Heap.record(hotwick, family, how, child).assert_exact(SITES | PARENT)


@pytest.mark.parametrize("how", ["fork", "posix_spawn", "system"])
def test_children_of_another_user_are_exact(hotwick, build, how):
    heap = Heap.record(hotwick, *AS_NOBODY, heap_program(build, "heap_family.c"), how,
                       heap_program(build, "heap_sites.c"))
    heap.assert_exact(SITES | PARENT)


@pytest.mark.parametrize("allocator, linkage", [("musl", "static"), ("jemalloc", "static")])
def test_static_child_is_sampled_too(hotwick, build, allocator, linkage):
    program = heap_program(build, "heap_sites.c", allocator, linkage)
    heap = Heap.record(hotwick, "env", program, options=["--sample", 4096])
    heap.assert_exact({"spike": SITES["spike"]})


def test_program_under_strace_is_counted(hotwick, build):
    heap = Heap.record(hotwick, require("strace"), "-o", os.devnull,
                       heap_program(build, "heap_sites.c"))
    heap.assert_exact(SITES)
    stacks = heap.stacks("alloc_count").through("by_malloc")
    assert {stack.frames[-1] for stack in stacks} == {"by_malloc"}


def test_program_under_a_debugger_is_left_alone_and_counted_as_a_gap(hotwick, build):
    heap = Heap.record(hotwick, require("gdb"), "-nx", "-batch", "-ex", "run",
                       heap_program(build, "heap_sites.c"), options=["--sample", "512k"])

    assert "exited normally" in heap.result.stdout
    assert "those under 'gdb' were not followed" in heap.result.stderr
    assert heap.info["lost"] > 0


@pytest.mark.slow
@pytest.mark.parametrize("compiler, sanitizer", [
    ("gcc", "address"), ("clang", "address"), ("clang", "thread"), ("clang", "memory"),
])
def test_sanitized_program_runs_and_is_counted(hotwick, build, compiler, sanitizer):
    program = build("heap_loop.c", compiler=compiler,
                    flags=["-fno-builtin", "-fno-inline", f"-fsanitize={sanitizer}"])
    heap = Heap.record(hotwick, require("setarch"), "-R", program, 100,
                       env=os.environ | {"ASAN_OPTIONS": "detect_leaks=0"})
    heap.assert_exact({"loop": freed(24, 100)})


def test_only_the_command_counts_without_its_children(hotwick, build):
    heap = Heap.record(hotwick, heap_program(build, "heap_family.c"), "fork",
                       options=["--no-inherit"])
    heap.assert_exact(PARENT | {"in_child": NOTHING, "in_grandchild": NOTHING})


def test_librarys_own_calls_are_no_hits(hotwick, build, folder):
    """It searches the loaded files as it starts, and reads each program before an exec."""
    shutil.copy(heap_program(build, "heap_family.c"), folder / "family")
    events = ["-e", "uprobe:libc:dl_iterate_phdr", "-e", "uprobe:libc:syscall",
              "-e", "uprobe:libc:execve"]
    recording = hotwick.record("./family", "exec", "/bin/true", frequency=None, options=events)

    assert recording.info["samples"] == 1
    folded = hotwick.run("report", recording.path, "-e", events[-1], "-f", "folded").stdout
    assert folded.endswith(";execve 1\n")
    assert "hotwick" not in folded


def test_no_helper_outlasts_the_recording(hotwick, build):
    program = with_jemalloc_linked_in(build, "heap_worker.c")
    recorder = hotwick.start("heap", "--", program, stdin=subprocess.PIPE)
    print("l", end="", file=recorder.stdin, flush=True)
    assert recorder.stdout.read(1) == "l"
    children = {int(pid) for thread in os.listdir(f"/proc/{recorder.pid}/task")
                for pid in proc_text(recorder.pid, f"task/{thread}/children").split()}
    names = {proc_text(pid, "comm").strip() for pid in children}
    assert names == {"heap_worker", "hotwick-keeper", "hotwick-guard"}

    hotwick.finish(recorder)
    assert not [pid for pid in children if os.path.exists(f"/proc/{pid}")]
