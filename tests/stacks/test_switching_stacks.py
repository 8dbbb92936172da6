"""Fibers, greenlets and generated code: a stack is complete at a real root, and only there."""

from pathlib import Path

import pytest

from support.chains import assert_all, assert_chain, assert_chain_or_marked, sampled
from support.host import require, unavailable
from support.python.interpreters import CONDA, DEBIAN, parameters
from support.python.stacks import PROGRAMS, assert_nearly_all, assert_outline, command, outline
from support.toolchains import every_compiler

MODULE = "<module>"
GENERATED_CHAIN = (MODULE, "outer", "inner", "crunch")


def record(hotwick, build, engine, mode, **options):
    program = build("switching.c", "switching_x86_64.S", **options)
    return hotwick.record(program, mode, engine=engine)


@every_compiler
@pytest.mark.parametrize("mode, root", [("null", ()), ("planted", ("exit_stub",))])
@pytest.mark.parametrize("frame_pointers", ["-fomit-frame-pointer", "-fno-omit-frame-pointer"])
def test_hand_made_fiber_ends_at_its_root(hotwick, build, engine, compiler, mode, root,
                                          frame_pointers):
    stacks = record(hotwick, build, engine, mode, compiler=compiler, flags=[frame_pointers]).stacks

    chain = (*root, "fiber_main")
    assert_chain(stacks, chain, root=chain[0])
    assert_chain(stacks, (*chain, "leaf"), root=chain[0])


@pytest.mark.parametrize("mode, reason", [
    ("zeros", "null_return_address"),
    ("stale", "null_return_address"),
    ("pointers", "stray_return_address"),
    ("calls", "no_unwind_info"),
])
def test_what_only_looks_like_a_root_is_marked(hotwick, build, engine, mode, reason):
    recording = record(hotwick, build, engine, mode)

    astray = sampled(recording.stacks, "leaf")
    assert_all(astray, lambda stack: stack.truncated, "marked")
    assert recording.info["stop_reasons"][reason] >= astray.total


def test_function_that_returns_is_no_root_whatever_its_cfi_says(hotwick, build, engine):
    stacks = record(hotwick, build, engine, "undefined").stacks

    assert_chain(stacks, ("main", "undefined_return", "leaf"))


def test_machine_code_is_followed_where_the_sampled_function_has_wrong_cfi(hotwick, build, engine):
    stacks = record(hotwick, build, engine, "leaf").stacks

    assert_chain(stacks, ("main", "understated_leaf"))


@pytest.mark.root
def test_bpf_engine_follows_cfi_to_another_stack(hotwick, build):
    stacks = record(hotwick, build, "bpf", "linked").stacks

    # Until the kernel has the tables, the host walks a copy that holds only one of the stacks.
    chain = ("main", "call_on_stack", "leaf")
    assert_chain_or_marked(stacks, chain)
    assert_chain(stacks.where(lambda stack: not stack.truncated), chain)


@pytest.mark.statistical
def test_luajit_interpreter_is_no_root(hotwick, engine):
    script = "while os.clock() < 0.2 do local t = 0 for i = 1, 1e5 do t = t + i % 7 end end"
    stacks = hotwick.record(require("luajit"), "-joff", "-e", script, engine=engine).stacks

    assert_chain(stacks, ("lua_pcall",))
    assert_nearly_all(stacks, lambda stack: not stack.truncated, "complete")
    assert_all(stacks, lambda stack: stack.truncated or not stack.user or
               stack.user[0] in ("_start", "_dl_start_user"), "marked, or from the start")


def record_greenlets(hotwick, engine):
    if DEBIAN.evaluate("__import__('importlib.util').util.find_spec('greenlet')") == "None":
        unavailable("python3-greenlet is not installed")
    return hotwick.record(*command(DEBIAN, "with_greenlets.py"), engine=engine).stacks


def greenlet_root(stacks):
    (root,) = (frame for frame in stacks.frames if "inner_bootstrap" in frame)
    return root


@pytest.mark.statistical
def test_greenlet_has_no_frames_of_others_above_it(hotwick, engine):
    stacks = record_greenlets(hotwick, engine)

    root = greenlet_root(stacks)
    in_greenlets = sampled(stacks, root)
    # In the middle of a switch, the Python frames are still another greenlet's.
    assert_nearly_all(in_greenlets, lambda stack: stack.user[0] == root, "complete from their root")
    assert_all(in_greenlets, lambda stack: "_start" not in stack.user, "apart from the thread's")


@pytest.mark.root
@pytest.mark.statistical
def test_greenlet_has_its_own_python_frames(hotwick):
    stacks = record_greenlets(hotwick, "bpf")

    root = greenlet_root(stacks)
    for start, callers in ((root, ("first_job",)), (root, ("second_job",)),
                           ("_start", (MODULE, "main_job"))):
        in_job = stacks.where(lambda stack: {callers[-1], "crunch"} <= set(outline(stack)))
        assert_outline(in_job, (*callers, "crunch"), (*callers, "crunch", "<listcomp>"))
        assert_all(in_job, lambda stack: stack.truncated or stack.user[0] == start, f"from {start}")


def record_with_trampolines(hotwick, python, engine):
    pid_file = hotwick.folder / "pid"
    try:
        return hotwick.record("sh", "-c", 'echo $$ >"$0"; exec "$@"', pid_file, python.executable,
                              "-BEs", "-X", "perf", PROGRAMS / "with_generated_code.py", "plain",
                              engine=engine).stacks
    finally:
        Path(f"/tmp/perf-{pid_file.read_text().strip()}.map").unlink(missing_ok=True)


def in_crunch(stacks):
    return stacks.where(lambda stack: "crunch" in outline(stack))


def trampolines(stack):
    return tuple(frame.split(":")[2] for frame in stack.user if frame.startswith("py::"))


# 3.12's trampolines keep no frame pointer, and 3.14's do.
with_trampolines = pytest.mark.parametrize("python", parameters([CONDA["3.12"], CONDA["3.14"]]))


@pytest.mark.root
@with_trampolines
@pytest.mark.statistical
def test_function_behind_a_trampoline_shows_once(hotwick, python):
    stacks = in_crunch(record_with_trampolines(hotwick, python, "bpf"))

    assert_outline(stacks, GENERATED_CHAIN)
    assert not [frame for frame in stacks.frames if frame.endswith("_[j]")]


@with_trampolines
def test_trampolines_name_the_functions_for_the_perf_engine(hotwick, python):
    stacks = record_with_trampolines(hotwick, python, "perf")

    # A sample in a trampoline itself has no callee to tell it by.
    called = stacks.where(lambda stack: "crunch" in trampolines(stack) and
                          not stack.user[-1].startswith("py::"))
    assert_chain(called, ("_start",))
    assert_all(called, lambda stack: trampolines(stack) == GENERATED_CHAIN, "in order")


@pytest.mark.root
@pytest.mark.parametrize("python", parameters([CONDA["3.9"], DEBIAN, CONDA["3.13"]]))
@pytest.mark.parametrize("way", ["libffi", "framed", "frameless", "clobbering"])
def test_code_between_python_frames_costs_neither_its_name(hotwick, python, way):
    recording = hotwick.record(*command(python, "with_generated_code.py", way), engine="bpf")

    stacks = in_crunch(recording.stacks)
    assert stacks
    assert_all(stacks, lambda stack: outline(stack) == GENERATED_CHAIN, f"{GENERATED_CHAIN}")
    if way in ("libffi", "framed"):
        assert_outline(stacks, GENERATED_CHAIN)
