"""Code that a program has copied to anonymous memory, as is done for huge pages."""

import signal

import pytest

from support.faults import parts_in
from support.host import require, wait_until
from support.processes import only_child, wait_for_cpu_time, wait_for_zombie

JIT = "[unknown]_[j]"


@pytest.fixture
def program(build):
    return build("moved_text.c", flags=("-D_GNU_SOURCE", "-fno-toplevel-reorder"))


def attach(hotwick, *command, engine=None):
    process = hotwick.spawn(*command)
    assert process.stdout.readline() == "moved\n"
    return hotwick.record(options=("-p", process.pid, "-d", "0.3"), engine=engine)


def assert_named(stacks):
    named = stacks.where(lambda stack: stack.below("main")[:3] == ("main", "outer", "inner"))
    assert named.total >= 0.9 * stacks.total > 0, stacks


@pytest.mark.statistical
@pytest.mark.parametrize("how", ["mremap", "mmap", "writable"])
def test_copy_keeps_names_and_stacks(hotwick, program, engine, how):
    assert_named(hotwick.record(program, how, 300, engine=engine).stacks)


@pytest.mark.statistical
def test_copy_is_found_in_a_running_process(hotwick, program, engine):
    assert_named(attach(hotwick, program, "mremap", 30000, engine=engine).stacks)


@pytest.mark.statistical
@pytest.mark.parametrize("attached", [False, True])
def test_other_code_at_the_address_gets_no_names_of_the_file(hotwick, program, attached):
    stacks = (attach(hotwick, program, "jit", 30000) if attached
              else hotwick.record(program, "jit", 200)).stacks
    assert "victim" not in stacks.frames and stacks.share(JIT) > 0.8, stacks


@pytest.mark.statistical
def test_copy_loses_its_names_when_it_is_overwritten(hotwick, program):
    stacks = hotwick.record(program, "late-jit", 200).stacks
    assert stacks.share("victim") == pytest.approx(0.5, abs=0.1), stacks
    assert stacks.share(JIT) == pytest.approx(0.5, abs=0.1), stacks


@pytest.mark.statistical
def test_late_reader_gives_overwritten_code_no_names_of_the_file(hotwick, folder, program):
    """The copy is last compared while it is true. The rest is read after the program's end."""
    recorder = hotwick.start("record", "-F", 199, "--", program, "late-jit", 800)
    wait_until(lambda: parts_in(folder), "the recording has begun")
    child = only_child(recorder)
    wait_for_cpu_time(child, 500)
    recorder.send_signal(signal.SIGSTOP)
    wait_for_zombie(child)
    recorder.send_signal(signal.SIGCONT)
    hotwick.finish(recorder)

    stacks = hotwick.read(folder / "hotwick.hwk").stacks
    assert 0 < stacks.share("victim") < 0.55 and stacks.share(JIT) > 0.45, stacks


@pytest.mark.statistical
def test_node_on_large_pages(hotwick):
    script = "for (const end = Date.now() + 500; Date.now() < end;) JSON.parse('[1,{},3]')"
    stacks = hotwick.record(require("node"), "--use-largepages=on", "-e", script).stacks
    main = stacks.of_thread(stacks.heaviest.thread)
    assert main.where(lambda stack: any("JsonParser" in frame for frame in stack.user)), stacks
    assert main.where(lambda stack: stack.truncated).total <= 0.05 * main.total, stacks
