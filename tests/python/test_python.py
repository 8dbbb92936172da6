"""Python frames among native and kernel frames, on every interpreter.

One recording of tests/programs/python/scenarios.py serves most tests of an interpreter.
"""

import shutil
import signal

import pytest

from support.chains import assert_all, sampled
from support.processes import wait_until_sampled
from support.python.interpreters import CONDA, DEBIAN, PYTHONS, SHARED, UNKNOWN, Python, parameters
from support.python.stacks import (PROGRAMS, PYTHON_FRAME, assert_nearly_all, assert_outline,
                                   build_c_frames, command, is_part_of, labelled, outline,
                                   python_frames)
from support.runner import Hotwick
from support.stacks import Stacks

pytestmark = pytest.mark.root

SCENARIOS = PROGRAMS / "scenarios.py"
MODULE = "<module>"
MIXED = (MODULE, "mixed", "calls_c", "c_middle", "called_from_c", "compress")

some_pythons = pytest.mark.parametrize(
    "interpreter", parameters([DEBIAN, CONDA["3.8"], CONDA["3.14t"], SHARED[-1]]))


@pytest.fixture(scope="module")
def c_frames(build):
    return build_c_frames(build)


@pytest.fixture(scope="module", params=parameters(PYTHONS))
def python(request):
    return request.param


@pytest.fixture(scope="module")
def recording(python, c_frames, hotwick_binary, tmp_path_factory):
    hotwick = Hotwick(hotwick_binary, tmp_path_factory.mktemp("python"))
    try:
        return hotwick.record(*command(python, SCENARIOS, c_frames), engine="bpf")
    finally:
        hotwick.end_processes()


def report(hotwick, recording, *options):
    arguments = ("report", recording.path, "-f", "folded", "--metric", "samples", *options)
    return Stacks.parse(hotwick.run(*arguments).stdout)


def line_of(text):
    (number,) = (number for number, line in enumerate(SCENARIOS.read_text().splitlines(), 1)
                 if text in line)
    return number


def assert_compresses(stacks, chain):
    assert_outline(stacks, chain, (*chain, "deflate"))
    assert stacks.share("deflate") > 0.8, stacks


def test_interpreter_is_listed_and_gives_no_warning(python, recording):
    (runtime,) = recording.info["runtimes"]

    assert runtime["kind"] == "cpython"
    assert runtime["version"] == python.version_text + "t" * python.free_threaded
    assert runtime["file"] == str(python.runtime_file)
    assert "warning" not in recording.result.stderr


@pytest.mark.statistical
def test_python_c_python_zlib_is_in_true_order(recording):
    stacks = labelled(recording.stacks, "mixed")

    assert_compresses(stacks, MIXED)
    assert_nearly_all(stacks, lambda stack: stack.user[0] == "_start", "rooted in _start")


def test_loop_that_raises_and_catches_has_its_frames(recording):
    stacks = labelled(recording.stacks, "exceptions")
    chain = (MODULE, "exceptions", "catcher", "thrower")

    assert_outline(stacks, chain, chain[:-1], chain[:-2])
    sampled(stacks, f"catcher ({SCENARIOS})")
    sampled(stacks, f"thrower ({SCENARIOS})")


def test_methods_have_qualified_names_and_no_shim(python, recording):
    names = [MODULE, "methods", "Shape.__init__", "Shape.area", "Shape.area.<locals>.nested",
             "Shape.__getitem__"]
    if python.version < (3, 11):
        names = [name.rpartition(".")[2] for name in names]
    frames = (*(f"{name} ({SCENARIOS})" for name in names), f"burn ({PROGRAMS / 'labels.py'})")

    assert_nearly_all(labelled(recording.stacks, "methods"),
                      lambda stack: python_frames(stack) == frames, frames)


def test_names_of_every_character_width(recording):
    stacks = labelled(recording.stacks, "scripts")

    assert_outline(stacks, (MODULE, "scripts", "größe", "計算", "𠀀𠀁", MODULE, "burn"))
    sampled(stacks, "<module> (/ordner ü/計算𠀀.py)")


def test_lines_are_those_being_executed(hotwick, recording):
    stacks = report(hotwick, recording, "--lines")

    for label, frame in {
        "line-first": f"lines ({SCENARIOS}:{line_of('line-first')})",
        "line-second": f"lines ({SCENARIOS}:{line_of('line-second')})",
        "line-far": "<module> (far.py:1001)",
        "line-own": f"lines ({SCENARIOS}:{line_of('sum(range(100000))')})",
    }.items():
        assert_nearly_all(labelled(stacks, label), lambda stack: frame in stack.frames, frame)


@some_pythons
def test_missing_line_table_gives_no_line_but_an_empty_one_does(hotwick, interpreter, c_frames):
    recording = hotwick.record(*command(interpreter, SCENARIOS, c_frames, "line_tables"),
                               engine="bpf")
    stacks = report(hotwick, recording, "--lines")

    for label, frame in {"table-empty": "<module> (empty.py:1)",
                         "table-large": "<module> (large.py)"}.items():
        assert_nearly_all(labelled(stacks, label), lambda stack: frame in stack.frames, frame)


def test_generator_is_under_whoever_resumed_it(recording):
    assert_outline(labelled(recording.stacks, "generator"),
                   (MODULE, "generator", "second_consumer", "delegator", "producer", "burn"))


def test_generator_that_yields_all_the_time(recording):
    stacks = labelled(recording.stacks, "switching")

    assert_outline(stacks, (MODULE, "switching"), (MODULE, "switching", "counter"))
    sampled(stacks, f"counter ({SCENARIOS})")


def test_yielding_generator_is_under_the_generator_or_call_that_resumed_it(recording):
    chain = (MODULE, "relaying", "outer_relay", "drain", "inner_relay", "counter")
    stacks = labelled(recording.stacks, "relaying")

    assert_outline(stacks, *(chain[:depth] for depth in range(2, len(chain) + 1)))
    sampled(stacks, f"counter ({SCENARIOS})")


def test_coroutine_is_under_the_one_that_awaits_it(recording):
    assert_outline(labelled(recording.stacks, "coroutine"),
                   (MODULE, "coroutine", "awaiting", "awaited", "burn"))


def test_generator_that_catches_a_throw_is_under_those_that_delegate_to_it(python, recording):
    stacks = labelled(recording.stacks, "throw")
    chain = (MODULE, "throw", "far_delegator", "near_delegator", "handler", "burn")

    if python.version < (3, 9):
        assert_outline(stacks, (*chain[:2], *chain[-2:]))
    elif python.version < (3, 10):
        assert_nearly_all(stacks, lambda stack: stack.truncated and outline(stack) == chain[-3:],
                          "marked where Python's own chain ends")
    else:
        assert_outline(stacks, chain)


def test_trace_function_is_under_the_generator_that_it_traces(recording):
    assert_outline(labelled(recording.stacks, "traced"),
                   (MODULE, "traced", "inner_relay", "counter", "tracer", "burn"))


def test_file_name_may_be_of_a_subclass_of_str(recording):
    for label, file in ("subclass-ascii", "plain.py"), ("subclass-wide", "計算.py"):
        stacks = labelled(recording.stacks, label)

        assert_outline(stacks, (MODULE, "subclass", MODULE, "burn"))
        sampled(stacks, f"<module> ({file})")


def test_each_thread_has_its_own_stack(recording):
    assert_outline(labelled(recording.stacks, "main-thread"), (MODULE, "threads", "burn"))
    assert_outline(labelled(recording.stacks, "holds-gil"), ("holds_gil", "burn"))


@pytest.mark.statistical
def test_thread_that_released_the_gil_has_its_own_stack(recording):
    assert_compresses(labelled(recording.stacks, "releases-gil"), ("releases_gil", "compress"))


def test_both_sides_of_a_fork(recording):
    assert_outline(labelled(recording.stacks, "parent"), (MODULE, "fork", "burn"))
    assert_outline(labelled(recording.stacks, "child"), (MODULE, "fork", "in_child", "burn"))


def test_500_frames_are_complete(recording):
    assert_outline(labelled(recording.stacks, "deep"), (MODULE, "deep", *["descend"] * 500, "burn"))


def test_code_at_a_reused_address_has_the_name_of_its_moment(recording):
    addresses = recording.result.stdout.split()
    assert len(set(addresses)) < len(addresses), "no address was reused"

    def is_true(stack):
        number = int(stack.thread.removeprefix("reuse-"))
        made = [frame for frame in stack.frames if "made_" in frame]
        return made == [f"made_{(number + 1) // 2:02} (made_{number // 2:02}.py)"]

    stacks = recording.stacks.where(lambda stack: stack.thread.startswith("reuse-"))
    assert_nearly_all(stacks, is_true, "named")
    assert_all(stacks, lambda stack: is_true(stack) or "made_" not in str(stack), "rightly named")


def test_subinterpreter_is_whole_or_marked(recording):
    chain = (MODULE, "subinterpreter", "c_subinterpreter", MODULE, "in_subinterpreter")

    def is_honest(stack):
        return is_part_of(outline(stack), chain) if stack.truncated else outline(stack) == chain

    assert_nearly_all(labelled(recording.stacks, "subinterpreter"), is_honest, f"marked or {chain}")


@pytest.mark.statistical
def test_internals_are_shown_only_with_all_frames(hotwick, recording):
    everything = labelled(report(hotwick, recording, "--all-frames"), "mixed")

    assert not [frame for frame in recording.stacks.of_thread("mixed").frames
                if frame.startswith("_PyEval_") or "vectorcall" in frame.lower()]
    assert_nearly_all(everything, lambda stack: "_PyEval_EvalFrameDefault" in stack.frames,
                      "through the interpreter loop")
    assert_compresses(everything, MIXED)


def test_python_only_hides_native_frames(hotwick, recording):
    stacks = labelled(report(hotwick, recording, "--python-only"), "mixed")
    frames = tuple(f"{name} ({SCENARIOS})" for name in MIXED if name != "c_middle")

    assert_nearly_all(stacks, lambda stack: stack.frames == frames, frames)


@pytest.mark.statistical
def test_script_that_lives_50_ms_has_its_frames(hotwick, python):
    stacks = hotwick.record(*command(python, "short.py", 50), frequency=None).stacks

    found = stacks.through(f"brief ({PROGRAMS / 'short.py'})")
    assert found.total >= 0.2 * stacks.total > 0, stacks
    assert_all(found, lambda stack: outline(stack) == (MODULE, "brief"), "called by the module")


def test_kernel_frames_are_under_the_python_frame(hotwick):
    source = "import os\ndef draw():\n    for _ in range(20): os.urandom(1 << 20)\ndraw()"
    stacks = hotwick.record(DEBIAN.executable, "-Ic", source).stacks

    assert_outline(sampled(stacks, "get_random_bytes_user_[k]"), (MODULE, "draw"))


@some_pythons
def test_attaching_to_a_running_interpreter(hotwick, c_frames, interpreter):
    target = hotwick.spawn(*command(interpreter, SCENARIOS, c_frames, "endless"))
    assert target.stdout.readline() == "spinning\n"

    recorder = hotwick.start("record", "-o", "attached.hwk", "-p", target.pid)
    wait_until_sampled(recorder, target.pid)
    recorder.send_signal(signal.SIGINT)
    hotwick.finish(recorder)

    assert_outline(hotwick.read("attached.hwk").stacks, (MODULE, "endless", "burn"))
    assert target.poll() is None


@pytest.mark.statistical
def test_interpreter_is_known_by_its_contents(hotwick, folder, c_frames):
    renamed = Python("renamed", DEBIAN.prefix)
    renamed.executable = shutil.copy(DEBIAN.executable, folder / "server")

    recording = hotwick.record(*command(renamed, SCENARIOS, c_frames, "mixed"))

    assert_compresses(labelled(recording.stacks, "mixed"), MIXED)


def test_other_program_named_python_is_no_interpreter(hotwick, build):
    recording = hotwick.record(build("chain.c", name="python3.11"), 50)

    assert recording.info["runtimes"] == []
    assert "Python" not in recording.result.stderr


@pytest.mark.parametrize("interpreter", parameters([DEBIAN, CONDA["3.8"], CONDA["3.15"]]))
def test_newer_state_without_frames_does_not_hide_the_threads_own(hotwick, c_frames, interpreter):
    recording = hotwick.record(*command(interpreter, SCENARIOS, c_frames, "mixed", "unused_state"),
                               engine="bpf")

    assert_nearly_all(labelled(recording.stacks, "unused-state"),
                      lambda stack: outline(stack)[-2:] == ("run", "burn"), "in run and burn")


def record_twice(hotwick, python, c_frames, *options):
    """Checks that two processes get only native frames. Returns what hotwick said of Python."""
    recording = hotwick.record("sh", "-c", '"$@" && "$@"', "sh",
                               *command(python, SCENARIOS, c_frames, "mixed"), options=options)

    assert not list(filter(PYTHON_FRAME.fullmatch, recording.stacks.frames))
    assert_compresses(labelled(recording.stacks, "mixed"), ("c_middle",))
    return [line for line in recording.result.stderr.splitlines() if "Python" in line]


@pytest.mark.slow
def test_unknown_version_gets_native_frames_and_one_warning(hotwick, c_frames):
    (warning,) = record_twice(hotwick, UNKNOWN, c_frames)

    assert str(UNKNOWN.runtime_file) in warning


def test_perf_engine_says_once_that_python_frames_need_root(hotwick, c_frames):
    (warning,) = record_twice(hotwick, DEBIAN, c_frames, "--engine", "perf")

    assert "root" in warning


def test_no_runtimes_gives_native_frames_and_no_warning(hotwick, c_frames):
    assert record_twice(hotwick, DEBIAN, c_frames, "--no-runtimes") == []
