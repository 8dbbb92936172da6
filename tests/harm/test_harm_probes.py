"""A probe's breakpoint reaches no data, copied code or debugger, and no gap goes unreported."""

import re
import shutil
import signal

import pytest

from support.harm import MODES, Job, uprobe
from support.heap import Heap, freed, heap_program
from support.host import require, wait_until
from support.processes import proc_text

pytestmark = pytest.mark.root

NO_WRONG_VIEW = "wrong views: 0"


def assert_reports_a_gap(job):
    assert job.was_warned, job.messages
    assert job.info()["lost"] > 0, job.messages


def view_libc(hotwick, build, *arguments):
    """A finished job of harm_data_views.c, whose malloc was probed."""
    job = Job(hotwick, [heap_program(build, "harm_data_views.c"), *arguments], MODES["uprobe"])
    job.assert_succeeds()
    assert job.stacks().through("read_libc"), job.messages
    return job


@pytest.mark.parametrize("view", [
    "plain", "tail-replaced", "partly-locked", "briefly-writable", "protected-in-steps",
    "in-chunks",
])
def test_a_data_view_of_a_probed_file_has_the_files_bytes(hotwick, build, view):
    assert view_libc(hotwick, build, view).lines[0] == NO_WRONG_VIEW


def test_two_threads_that_map_a_probed_file_at_once_read_its_bytes(hotwick, build):
    wrong_views, stalls = view_libc(hotwick, build, "threads", 2).lines

    assert wrong_views == NO_WRONG_VIEW
    # A stall is a wait for the repair that timed out. Only a few of those end in a wrong byte.
    assert int(stalls.split()[1]) < 3


def test_many_threads_that_map_a_probed_file_read_no_breakpoint_in_silence(hotwick, build):
    job = view_libc(hotwick, build, "threads", 6)
    assert job.lines[0] == NO_WRONG_VIEW or re.search("warning: .*breakpoints", job.messages)


@pytest.fixture
def ticker(build):
    return heap_program(build, "harm_ticker.c")


def attach_while_ticking(hotwick, command, mode):
    job = Job(hotwick, command)
    job.wait_for_lines(1)
    assert job.attach(mode), job.messages
    job.wait_for_lines(100)
    return job


def code_of(pid):
    """The address and the bytes of the program's own code, as they are in the process."""
    found = re.search(r"^(\w+)-(\w+) r-xp ", proc_text(pid, "maps"), re.MULTILINE)
    start, end = (int(number, 16) for number in found.groups())
    with open(f"/proc/{pid}/mem", "rb", buffering=0) as memory:
        memory.seek(start)
        return start, memory.read(end - start)


def test_a_debugger_that_breaks_on_a_probe_leaves_no_breakpoint_behind(hotwick, ticker):
    job = Job(hotwick, [ticker])
    job.wait_for_lines(1)
    start, original = code_of(job.process.pid)
    assert job.attach(uprobe(ticker, "tick")), job.messages
    # The probe need not be on the function's first instruction.
    _, probed = code_of(job.process.pid)
    address = start + list(map(int.__eq__, original, probed)).index(False)

    # gdb saves the bytes that it finds at the address, and writes them back when it detaches.
    gdb = hotwick.finish(hotwick.spawn(
        require("gdb"), "-nx", "-batch", ticker, "-ex", "set auto-solib-add off",
        "-ex", "set breakpoint always-inserted on", "-ex", f"attach {job.process.pid}",
        "-ex", f"break *{address:#x}", "-ex", "shell sleep 1", "-ex", "detach"))
    assert "Breakpoint 1 at" in gdb.stdout
    wanted = len(job.lines) + 100
    wait_until(lambda: job.process.poll() is not None or len(job.lines) >= wanted,
               "the target has gone on or ended")

    job.assert_succeeds()


def test_counting_resumes_after_a_tracer_has_left(hotwick, ticker):
    job = attach_while_ticking(hotwick, [ticker], MODES["heap"])
    strace = hotwick.spawn(require("strace"), "-o", "calls", "-p", job.process.pid)
    wait_until(lambda: f"TracerPid:\t{strace.pid}\n" in proc_text(job.process.pid, "status"),
               "strace has attached")
    job.wait_for_lines(500)
    strace.send_signal(signal.SIGINT)
    hotwick.finish(strace, status=None)
    job.wait_for_lines(1500)

    job.assert_succeeds()
    assert_reports_a_gap(job)
    assert Heap(hotwick, job.recording).figures("at_the_end") == freed(1000, 100)


def test_a_data_view_that_delays_the_probes_at_an_attach_is_a_gap(hotwick, ticker):
    job = attach_while_ticking(hotwick, [ticker, "mapped"], MODES["heap"])
    print(file=job.process.stdin, flush=True)
    job.wait_for_lines(1000)

    job.assert_succeeds()
    assert_reports_a_gap(job)


def test_code_that_is_copied_to_a_writable_and_executable_page_runs(hotwick, build):
    program = heap_program(build, "harm_changed_code.c")
    Job(hotwick, [program, "move"]).assert_succeeds("2\n")

    Job(hotwick, [program, "move"], uprobe(program, "moved")).assert_succeeds("2\n")


def test_a_probed_library_that_is_overwritten_runs_its_new_code(hotwick, build, folder):
    # Without a landing pad, the function's first instruction is one that differs.
    flags = ["-shared", "-fPIC", "-fcf-protection=none"]
    versions = [build("harm_rewritten.c", flags=[*flags, *extra], name="librewritten.so")
                for extra in ([], ["-DSECOND_VERSION"])]
    library = shutil.copy(versions[0], folder)
    command = [heap_program(build, "harm_changed_code.c"), "overwrite", library, *versions]
    job = Job(hotwick, command, uprobe(library, "compute"))

    job.assert_succeeds("2\n1007\n")
    assert_reports_a_gap(job)
