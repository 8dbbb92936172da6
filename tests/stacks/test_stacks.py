"""Stacks reach their root with every caller in place, or are marked."""

import pytest

from support.builder import NO_EH_FRAME
from support.chains import (ANY, CHAIN, HANDLER_CHAIN, MIN_SAMPLES, assert_all, assert_chain,
                            assert_chain_or_marked, has_chain, sampled)
from support.elf import edited_copy, sections
from support.processes import wait_for_cpu_time
from support.toolchains import every_compiler, every_linker, some_toolchains

MAX_DEPTH = 4096


@pytest.mark.statistical
@every_compiler
@every_linker
def test_stack_reaches_start_without_frame_pointers(hotwick, build, engine, compiler, linker):
    recording = hotwick.record(build("chain.c", compiler=compiler, linker=linker), engine=engine)

    assert_chain(recording.stacks, CHAIN)
    assert recording.stacks.share("leaf") > 0.8
    assert recording.info["engine"] == engine
    assert recording.info["samples"] == recording.stacks.total
    assert recording.info["complete"] + recording.info["truncated"] == recording.info["samples"]


@pytest.mark.parametrize("compiler, frame_pointers", [
    ("gcc", "-fomit-frame-pointer"),
    ("clang", "-fomit-frame-pointer"),
    ("gcc", "-fno-omit-frame-pointer"),
])
def test_prologues_and_epilogues_skip_no_caller(hotwick, build, engine, compiler, frame_pointers):
    program = build("tiny_calls.c", compiler=compiler, flags=[frame_pointers])
    stacks = hotwick.record(program, engine=engine).stacks

    chain = ("main", "drive", "one", "two", "three")
    for length in range(2, len(chain) + 1):
        assert_chain(stacks, chain[:length])


def assert_stub_calls_skip_no_caller(stacks):
    """Whatever runs, in a stub or behind it, was called by main > drive > call_stub."""
    assert_chain(stacks, ("main", "drive", "call_stub"))
    assert stacks.share("call_stub") > 0.8
    assert_all(
        stacks, lambda stack: stack.below("drive")[1:2] in ((), ("call_stub",)), "via call_stub"
    )
    for callee in ("labs", "labs@plt"):
        assert_all(
            stacks.through(callee),
            lambda stack: has_chain(stack, ("call_stub", callee)),
            "called by call_stub",
        )


# Only ld describes its stubs in .eh_frame.
@pytest.mark.statistical
@some_toolchains
def test_plt_stub_has_its_caller(hotwick, build, engine, compiler, linker):
    program = build("stub_calls.c", compiler=compiler, linker=linker, flags=["-fno-builtin"])
    stacks = hotwick.record(program, 200, engine=engine).stacks

    assert_stub_calls_skip_no_caller(stacks)
    assert stacks.through("labs@plt")


@pytest.mark.statistical
@every_linker
def test_stack_crosses_lazy_binding_resolver(hotwick, build, engine, linker):
    program = build("stub_calls.c", linker=linker, flags=["-fno-builtin", "-Wl,-z,lazy"])
    # The dynamic linker then resolves the symbol anew at every call.
    recording = hotwick.record("env", "LD_BIND_NOT=1", program, 200, engine=engine)

    assert_stub_calls_skip_no_caller(recording.stacks)
    in_resolver = recording.stacks.where(lambda stack: len(stack.below("call_stub")) > 2)
    assert in_resolver.total > recording.stacks.total / 10
    assert recording.complete_share >= 0.99


@pytest.mark.statistical
def test_vdso_has_its_caller(hotwick, build, engine):
    stacks = hotwick.record(build("vdso_calls.c", flags=["-Wl,-z,now"]), engine=engine).stacks

    assert_chain(stacks, ("main", "read_clock"))
    assert_chain(stacks, ("main", "read_time"))
    assert stacks.share("read_clock") + stacks.share("read_time") > 0.8
    in_vdso = stacks.where(lambda stack: len(stack.below("read_clock")) > 2)
    assert in_vdso.total > stacks.through("read_clock").total / 2
    assert_all(in_vdso, lambda stack: has_chain(stack, ("read_clock", "clock_gettime")), "via libc")


@every_compiler
def test_call_as_last_instruction_belongs_to_its_function(hotwick, build, engine, compiler):
    program = build("noreturn.c", compiler=compiler, flags=["-falign-functions=1"])

    assert_chain(hotwick.record(program, engine=engine).stacks, ("main", "give_up", "finish"))


@some_toolchains
def test_handwritten_frames_are_unwound(hotwick, build, engine, compiler, linker):
    program = build("handwritten.c", "handwritten_x86_64.S", compiler=compiler, linker=linker)
    stacks = hotwick.record(program, engine=engine).stacks

    for function in ("cfa_in_rbx", "cfa_in_r12", "cfa_in_memory"):
        assert_chain(stacks, ("main", function))
        assert_chain(stacks.through(function), ("main", function, "clobber"))
        assert stacks.ending_in(function)
    assert_chain(stacks, ("main", ANY, "clobber"))
    for function in ("cfa_in_r11", "return_address_in_register", "loop_at_entry"):
        assert_chain(stacks, ("main", function))
    # A return address is looked up one byte earlier, the pc that a signal interrupted is not.
    assert_chain(stacks, ("main", "call_at_end", "fault_at_entry", ANY, "on_fault"))
    assert not [frame for frame in stacks.frames if frame.startswith("decoy")]


@every_compiler
def test_stack_crosses_realigned_frame(hotwick, build, engine, compiler):
    stacks = hotwick.record(build("realigned.c", compiler=compiler), engine=engine).stacks

    assert_chain(stacks, ("main", "outer", "realign", "leaf"))


@pytest.mark.parametrize("compiler, flags", [("gcc", []), ("clang", ["-static"])], ids=str)
def test_stack_crosses_signal_frame(hotwick, build, engine, compiler, flags):
    program = build("signals.c", compiler=compiler, flags=flags)

    assert_chain(hotwick.record(program, engine=engine).stacks, HANDLER_CHAIN)


@pytest.mark.root
def test_bpf_engine_leaves_alternate_signal_stack(hotwick, build):
    stacks = hotwick.record(build("signals.c"), "alternate", engine="bpf").stacks

    assert_chain(stacks, HANDLER_CHAIN)


def test_perf_engine_marks_what_lies_beyond_alternate_signal_stack(hotwick, build):
    stacks = hotwick.record(build("signals.c"), "alternate", engine="perf").stacks

    assert_chain_or_marked(stacks, HANDLER_CHAIN)
    in_handler = stacks.through("in_handler")
    assert_all(in_handler, lambda stack: has_chain(stack, HANDLER_CHAIN[1:]), "past the signal")


@every_compiler
def test_900_frames_are_complete(hotwick, build, engine, compiler):
    stacks = hotwick.record(build("deep.c", compiler=compiler), 900, engine=engine).stacks

    assert_chain(stacks, ("main", *["descend"] * 900, "leaf"))


def test_stack_past_depth_limit_is_marked(hotwick, build, engine):
    recording = hotwick.record(build("deep.c"), 2 * MAX_DEPTH, engine=engine, frequency=999)

    in_leaf = sampled(recording.stacks, "leaf")
    assert_all(in_leaf, lambda stack: stack.truncated, "marked")
    assert_all(in_leaf, lambda stack: 1000 < len(stack.user[1:]) <= MAX_DEPTH, "cut at the limit")
    reasons = recording.info["stop_reasons"]
    assert reasons.get("too_deep", 0) + reasons.get("stack_copy_ended", 0) >= in_leaf.total
    assert engine == "perf" or "too_deep" in reasons


@pytest.mark.root
@every_compiler
def test_bpf_engine_crosses_300_kb_frame(hotwick, build, compiler):
    stacks = hotwick.record(build("big_frame.c", compiler=compiler), engine="bpf").stacks

    assert_chain(stacks, ("main", "big_frame", "leaf"))


def test_perf_engine_marks_stack_larger_than_its_copy(hotwick, build):
    recording = hotwick.record(build("big_frame.c"), engine="perf")

    in_leaf = sampled(recording.stacks, "leaf")
    expected = ("[truncated]", "big_frame", "leaf")
    assert_all(in_leaf, lambda stack: stack.frames[:3] == expected, f"{expected}")
    assert recording.info["stop_reasons"]["stack_copy_ended"] >= in_leaf.total


@some_toolchains
def test_static_program_without_eh_frame_hdr(hotwick, build, engine, compiler, linker):
    flags = ["-static", "-Wl,--no-eh-frame-hdr"]
    program = build("chain.c", compiler=compiler, linker=linker, flags=flags)
    assert ".eh_frame_hdr" not in sections(program.read_bytes())

    assert_chain(hotwick.record(program, engine=engine).stacks, CHAIN)


@some_toolchains
def test_functions_described_only_in_debug_frame(hotwick, build, engine, compiler, linker):
    program = build("chain.c", compiler=compiler, linker=linker, flags=["-g", *NO_EH_FRAME])
    assert ".debug_frame" in sections(program.read_bytes())

    assert_chain(hotwick.record(program, engine=engine).stacks, CHAIN)


def test_compressed_debug_frame(hotwick, build, folder):
    program = build("tiny_calls.c", flags=["-g", *NO_EH_FRAME])
    compressed = edited_copy(program, folder, "--compress-debug-sections=zlib")
    sizes = [sections(file.read_bytes())[".debug_frame"].size for file in (compressed, program)]
    assert sizes[0] < sizes[1]

    assert_chain(hotwick.record(compressed).stacks, ("main", "drive", "one", "two", "three"))


@every_compiler
def test_frame_pointers_are_used_where_there_is_no_rule(hotwick, build, engine, compiler):
    program = build("chain.c", compiler=compiler, flags=["-fno-omit-frame-pointer", *NO_EH_FRAME])

    assert_chain(hotwick.record(program, engine=engine).stacks, CHAIN)


@every_compiler
def test_stack_with_neither_rules_nor_frame_pointers_is_marked(hotwick, build, engine, compiler):
    program = build("chain.c", compiler=compiler, flags=NO_EH_FRAME)
    recording = hotwick.record(program, engine=engine)

    assert_chain_or_marked(recording.stacks, CHAIN)
    marked = recording.stacks.where(lambda stack: stack.truncated).total
    assert marked == recording.info["truncated"] == sum(recording.info["stop_reasons"].values())


@pytest.mark.parametrize("flags", [[], ["-static"]], ids=["dynamic", "static"])
def test_musl_program_is_unwound_without_its_cfi(hotwick, build, engine, flags):
    program = build("chain.c", compiler="musl-gcc", flags=flags)
    stacks = hotwick.record(program, engine=engine).stacks

    assert_chain(stacks, CHAIN)


def test_fiber_stack_ends_at_its_root(hotwick, build, engine):
    in_fiber = sampled(hotwick.record(build("fiber.c"), engine=engine).stacks, "fiber_leaf")

    assert_all(in_fiber, lambda stack: not stack.truncated, "complete")
    assert_all(in_fiber, lambda stack: stack.user[1:3] == ("fiber_main", "fiber_leaf"), "rooted")


def test_fiber_root_has_its_own_name(hotwick, build, engine):
    program = build("fiber.c", compiler="clang", flags=["-static"])
    stacks = hotwick.record(program, engine=engine).stacks

    assert_chain(stacks, ("__start_context", "fiber_main", "fiber_leaf"), root="__start_context")


@pytest.mark.root
def test_kernel_frames_join_user_stack(hotwick, build, engine):
    stacks = hotwick.record(build("kernel_time.c"), engine=engine).stacks

    assert_all(stacks, lambda stack: stack.frames == stack.user + stack.kernel, "user, then kernel")
    in_read = stacks.through("vfs_read_[k]").where(lambda stack: "main" in stack.user)
    assert_chain(in_read, ("main", "read_zeroes", "read"))
    assert in_read.total > stacks.through("read_zeroes").total / 2
    faults = stacks.through("handle_mm_fault_[k]").ending_in("touch_pages")
    assert_chain(faults, ("main", "touch_pages"))


@pytest.mark.statistical
def test_processes_of_two_milliseconds_have_complete_stacks(hotwick, build, engine):
    script = 'for run in $(seq 30); do "$0" 2; done'
    recording = hotwick.record("sh", "-c", script, build("chain.c"), engine=engine)

    assert_chain(recording.stacks, CHAIN)
    assert recording.stacks.through("leaf").total >= 15 * MIN_SAMPLES
    assert recording.info["processes"] >= 31


@pytest.mark.statistical
@pytest.mark.root
def test_steady_program_is_unwound_in_the_kernel(hotwick, build):
    info = hotwick.record(build("chain.c"), 1500, engine="bpf", frequency=999).info

    assert info["fast_path"] >= 0.95 * info["samples"] > 0
    assert info["fast_path"] + info["slow_path"] <= info["samples"]


I386 = ("-m32", "-nostdlib", "-static")


@every_compiler
@pytest.mark.parametrize("frame_pointers", ["-fomit-frame-pointer", "-fno-omit-frame-pointer"])
def test_i386_process_has_whole_stacks(hotwick, build, engine, compiler, frame_pointers):
    program = build("chain_32_bit.c", compiler=compiler, flags=[*I386, frame_pointers])

    assert_chain(hotwick.record(program, engine=engine).stacks, ("main", "outer", "leaf"))


def test_i386_stack_crosses_system_calls_and_signals(hotwick, build, engine):
    target = hotwick.spawn(build("system_calls_i386.c", flags=[*I386, "-fno-pic"]))
    wait_for_cpu_time(target.pid, 50)
    recording = hotwick.record(engine=engine, options=["-p", target.pid, "-d", "500ms"])

    in_vdso = "__kernel_vsyscall"
    assert_chain(recording.stacks, ("begin", "interrupted", in_vdso, ANY, "handler"))
    assert any(stack.user[-1] == in_vdso for stack in sampled(recording.stacks, "handler"))


def test_i386_code_without_cfi_has_its_sampled_function_and_a_reason(hotwick, build, engine):
    recording = hotwick.record(build("chain_32_bit.c", flags=[*I386, *NO_EH_FRAME]), engine=engine)

    in_leaf = sampled(recording.stacks, "leaf")
    assert_all(in_leaf, lambda stack: stack.user == ("[truncated]", "leaf"), "the leaf alone")
    assert recording.info["stop_reasons"]["unsupported_abi"] >= in_leaf.total
