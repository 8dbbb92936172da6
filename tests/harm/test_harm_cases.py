"""Small programs, each of which does one thing that probes or a preloaded library could break."""

import os
import signal

import pytest

from support.harm import MODES, Job, every_intrusive_mode, launched_and_attached, uprobe
from support.heap import SITES, Heap, heap_program, library_file
from support.host import require, wait_until
from support.processes import NS_PER_MS

pytestmark = pytest.mark.root

# The modes whose probes sit in the program's own file: on a function, or on a linked-in jemalloc.
OWN_FILE_MODES = ("own-uprobe", "own-heap", "own-sample")


def program_and_mode(build, source, name, function, flags=()):
    """The program to run, and hotwick's arguments, for a name from MODES or OWN_FILE_MODES."""
    if name in ("own-heap", "own-sample"):
        flags = [*flags, library_file("libjemalloc_pic.a"), "-lstdc++", "-lm"]
    program = heap_program(build, source, flags=flags)
    if name == "own-uprobe":
        return program, uprobe(program, function)
    return program, MODES[name.removeprefix("own-")]


def assert_counted_or_warned(job, function):
    """Harmlessness may cost the calls of a function, but never in silence."""
    if not job.was_warned:
        assert job.stacks().through(function), job.messages


@pytest.fixture(params=("heap", "sample", "uprobe", *OWN_FILE_MODES))
def file_mapper(request, build):
    return program_and_mode(build, "harm_mapped_files.c", request.param, "compare")


@launched_and_attached
def test_a_probed_file_that_is_mapped_as_data_has_no_breakpoints(hotwick, file_mapper, attached):
    program, mode = file_mapper
    job = Job(hotwick, [program, "keep"], mode, attached)
    job.wait_for_lines(20)

    job.assert_succeeds()
    assert_counted_or_warned(job, "compare")


@pytest.mark.parametrize("mappings", ["brief", "keep"])
def test_mapped_data_stays_the_same_while_hotwick_comes_and_goes(hotwick, file_mapper, mappings):
    program, mode = file_mapper
    job = Job(hotwick, [program, mappings])
    job.wait_for_lines(1)
    if job.attach(mode):
        job.wait_for_lines(20)
        job.signal_hotwick(signal.SIGINT)
    hotwick.finish(job.recorder, status=None)
    job.wait_for_lines(2)

    job.assert_succeeds()
    assert_counted_or_warned(job, "compare")


@launched_and_attached
def test_mapped_data_stays_the_same_while_hotwick_is_stopped(hotwick, file_mapper, attached):
    program, mode = file_mapper
    job = Job(hotwick, [program, "keep"], mode, attached)
    job.wait_for_lines(5)
    job.signal_hotwick(signal.SIGSTOP)
    job.wait_for_lines(20)
    job.signal_hotwick(signal.SIGCONT)
    job.wait_for_lines(5)

    job.assert_succeeds()
    assert_counted_or_warned(job, "compare")


@pytest.fixture(params=OWN_FILE_MODES)
def code_mover(request, build):
    library = build("harm_mover.c", flags=["-shared", "-fPIC"], name="libmover.so")
    # With lazy binding, the library's calls would look up symbols while the code is away.
    return program_and_mode(build, "harm_moved_code.c", request.param, "moved",
                            flags=[library, "-Wl,-z,now"])


every_move = pytest.mark.parametrize("move", ["mremap", "mmap"])


@launched_and_attached
@every_move
def test_code_that_is_moved_takes_no_breakpoint_along(hotwick, code_mover, move, attached):
    program, mode = code_mover
    job = Job(hotwick, [program, move], mode, attached)

    job.assert_succeeds("moved\nfinished\n")
    assert_counted_or_warned(job, "moved")


@every_move
def test_attaching_to_code_that_has_moved_gives_a_warning(hotwick, code_mover, move):
    program, mode = code_mover
    job = Job(hotwick, [program, move])
    wait_until(lambda: job.lines, "the code has moved")
    job.attach(mode)

    job.assert_succeeds("moved\nfinished\n")
    assert job.was_warned, job.messages


@launched_and_attached
def test_node_moves_its_probed_code_to_large_pages(hotwick, attached):
    node = require("node")
    # Some builds of node have this function in a shared library, and then get a warning.
    job = Job(hotwick, [node, "--use-largepages=on", "-p", "6 * 7"],
              (*uprobe(node, "uv_run"), "--allow-missing"), attached)

    # Without huge pages in the kernel, node says so and runs on.
    assert (job.finish(), job.stdout) == (0, "42\n"), job.stderr + job.messages
    assert_counted_or_warned(job, "uv_run")


@launched_and_attached
@every_intrusive_mode
def test_forks_spawns_and_dlopens_interrupt_no_other_thread(hotwick, build, mode, attached):
    program = heap_program(build, "harm_interrupted.c")
    Job(hotwick, [program]).assert_succeeds("interruptions: 0\n")

    job = Job(hotwick, [program], MODES[mode], attached)

    job.assert_succeeds("interruptions: 0\n")
    assert job.info()["samples"] > 0


@launched_and_attached
@every_intrusive_mode
def test_a_failed_fork_leaves_no_tracer(hotwick, build, mode, attached):
    job = Job(hotwick, [heap_program(build, "harm_failed_fork.c")], MODES[mode], attached)

    job.assert_succeeds("epoll_wait: 0\ntracer: 0\n")
    assert job.info()["samples"] > 0 or (attached and job.info()["lost"] > 0)


@launched_and_attached
@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("way", ["prctl", "instruction"])
def test_a_sandboxed_worker_makes_no_system_call_but_its_own(hotwick, build, way, mode, attached):
    worker = heap_program(build, "harm_sandbox.c")
    static = heap_program(build, "harm_sandbox.c", linkage="static")
    job = Job(hotwick, [worker, way, static], MODES[mode], attached)

    job.assert_succeeds("allocated\nforked\nexecuted\n")
    assert job.info()["samples"] > 0
    if mode in ("heap", "sample", "uprobe"):
        assert_counted_or_warned(job, "grow")


@pytest.mark.statistical
@launched_and_attached
@every_intrusive_mode
def test_a_real_time_program_does_not_wait_for_the_hotwick_that_it_starves(
        hotwick, build, mode, attached):
    one_cpu = (require("taskset"), "-c", max(os.sched_getaffinity(0)))
    command = [require("chrt"), "-f", 10, heap_program(build, "harm_rounds.c"), 100, 20]
    job = Job(hotwick, command, MODES[mode], attached, through=one_cpu)

    job.assert_succeeds()
    assert job.info()["samples"] > 0 or (attached and job.info()["lost"] > 0)
    # A round takes a few milliseconds. A program that spins until hotwick has run takes about a
    # second, after which the kernel throttles it.
    rounds_ms = [int(line.split()[1]) // NS_PER_MS for line in job.lines]
    assert len(rounds_ms) == 20
    assert max(rounds_ms) < 500, rounds_ms


@pytest.mark.statistical
@pytest.mark.parametrize("outer, inner", [
    ("heap", "heap"), ("heap", "sample"), ("sample", "heap"), ("sample", "sample"),
])
def test_hotwick_inside_a_second_hotwick_counts_as_it_does_alone(hotwick, build, outer, inner):
    command = [hotwick.binary, *MODES[inner], "-o", "inner.hwk", "--",
               heap_program(build, "heap_sites.c")]
    job = Job(hotwick, command, MODES[outer])

    job.assert_succeeds("")
    for mode, path in ((outer, job.recording), (inner, "inner.hwk")):
        heap = Heap(hotwick, path)
        if mode == "heap":
            heap.assert_exact(SITES)
        else:
            # A block ten times the sampling interval is as good as sure to be picked.
            assert heap.figures("spike").alloc_bytes == pytest.approx(5_000_000, rel=0.01)
