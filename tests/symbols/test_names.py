"""Each frame has its function's one public name, and never a neighbour's."""

import re

import pytest

from support.builder import source_path
from support.chains import CHAIN, assert_all, assert_chain, sampled
from support.elf import edited_copy, function_offsets
from support.toolchains import every_compiler, every_linker, some_toolchains

LAYOUTS = {
    "non-pie": ["-fno-pie", "-no-pie"],
    "static": ["-static"],
    "static-pie": ["-fPIE", "-static-pie"],
}


def unnamed(program, function):
    """How `function` is spelled once its symbol is gone."""
    return f"{program.name}+{function_offsets(program)[function]:#x}"


@some_toolchains
@pytest.mark.parametrize("layout", LAYOUTS)
def test_addresses_go_through_program_headers(hotwick, build, engine, compiler, linker, layout):
    program = build("chain.c", compiler=compiler, linker=linker, flags=LAYOUTS[layout])

    assert_chain(hotwick.record(program, engine=engine).stacks, CHAIN)


@pytest.mark.statistical
@some_toolchains
def test_stripped_functions_are_told_apart_by_their_start(hotwick, build, folder, compiler, linker):
    program = build("chain.c", compiler=compiler, linker=linker)
    stacks = hotwick.record(edited_copy(program, folder, "--strip-all")).stacks

    chain = tuple(unnamed(program, function) for function in CHAIN)
    assert_chain(stacks, chain, root=unnamed(program, "_start"))
    assert stacks.share(chain[-1]) > 0.8


@every_linker
def test_stripped_file_keeps_its_dynamic_names(hotwick, build, folder, linker):
    program = build("chain.c", linker=linker, flags=["-rdynamic"])

    assert_chain(hotwick.record(edited_copy(program, folder, "--strip-all")).stacks, CHAIN)


@every_compiler
def test_gap_between_symbols_takes_no_neighbours_name(hotwick, build, folder, compiler):
    program = build("chain.c", compiler=compiler)
    stacks = hotwick.record(edited_copy(program, folder, "--strip-symbol=middle")).stacks

    assert_chain(stacks, ("main", "outer", unnamed(program, "middle"), "leaf"))


def test_symbol_of_size_zero_names_only_its_own_function(hotwick, build, folder):
    program = build("sizeless_x86_64.S")
    stacks = hotwick.record(edited_copy(program, folder, "--strip-symbol=nameless")).stacks

    assert_chain(stacks, ("main", "sizeless", unnamed(program, "nameless")))


def build_named_library(build, **toolchain):
    flags = ["-shared", "-fPIC", f"-Wl,--version-script={source_path('named_library.map')}",
             "-Wl,-soname,libnamed.so"]
    library = build("named_library.c", flags=flags, name="libnamed.so", **toolchain)
    return library, build("named_library_user.c", flags=[library], **toolchain)


@some_toolchains
def test_aliases_versions_and_ifuncs_have_one_public_name(hotwick, build, compiler, linker):
    library, program = build_named_library(build, compiler=compiler, linker=linker)
    stacks = hotwick.record("env", f"LD_LIBRARY_PATH={library.parent}", program).stacks

    for function in ("aliased", "versioned", "chosen"):
        assert_chain(stacks, ("main", function))


@pytest.mark.parametrize("compiler, linker, flags, name", [
    ("clang", "lld", "-g", "away [or] busy"),
    ("gcc", "gold", "-g", "away [or] busy"),
    ("gcc", "mold", "-g", "away [or] busy"),
    ("gcc", "lld", "-rdynamic -s", "away [or] busy"),
    ("gcc", "ld", "", "busy"),
])
def test_folded_functions_show_all_their_names(hotwick, build, compiler, linker, flags, name):
    folding = [] if linker == "ld" else ["-Wl,--icf=all"]
    program = build("folded.c", compiler=compiler, linker=linker,
                    flags=["-ffunction-sections", *folding, *flags.split()])
    stacks = hotwick.record(program).stacks

    assert_chain(stacks, ("main", name))
    assert not stacks.where(lambda stack: {"away", "away_step_[i]"} & set(stack.frames)).total


def test_stripping_a_library_changes_no_public_name(hotwick, build, folder):
    library, program = build_named_library(build, compiler="gcc", linker="ld")
    edited_copy(library, folder, "--strip-all")
    stacks = hotwick.record("env", f"LD_LIBRARY_PATH={folder}", program).stacks

    for function in ("aliased", "versioned", unnamed(library, "chosen")):
        assert_chain(stacks, ("main", function))


def test_clones_have_the_name_of_their_function(hotwick, build):
    program = build("clones.c")
    assert {"split.cold", "partial.part.0"} <= function_offsets(program).keys()
    stacks = hotwick.record(program).stacks

    for function in ("split", "partial", "specialised"):
        assert_chain(stacks, ("main", function))


@pytest.mark.parametrize("linker, flags", [
    ("ld", ["-Wl,-z,now"]),
    ("ld", ["-fcf-protection", "-Wl,-z,ibtplt"]),
    ("lld", ["-fcf-protection", "-Wl,-z,force-ibt"]),
    ("mold", ["-Wl,-z,now"]),
], ids=["ld-now", "ld-ibt", "lld-ibt", "mold-now"])
def test_plt_stub_is_named_after_its_target(hotwick, build, linker, flags):
    program = build("stub_calls.c", linker=linker, flags=["-fno-builtin", *flags])
    stacks = sampled(hotwick.record(program, 200).stacks, "call_stub")

    callees = {stack.below("call_stub")[1:] for stack in stacks}
    assert {("labs",), ("labs@plt",)} <= callees


def test_vdso_function_is_named(hotwick, build):
    recording = hotwick.record(build("vdso_calls.c", flags=["-Wl,-z,now"]))

    in_time = sampled(recording.stacks, "read_time")
    assert in_time.frames & {"time", "__vdso_time"}
    assert "[vdso]" in [entry["path"] for entry in recording.info["objects"]]


@every_compiler
def test_cxx_and_rust_names_are_demangled(hotwick, build, compiler):
    stacks = hotwick.record(build("mangled.cpp", compiler=compiler)).stacks

    chain = re.compile(r"main;shapes::Circle<int>::draw(\(int\))?;demo::legacy;demo::modern::spin")
    assert_all(
        sampled(stacks, "demo::modern::spin"),
        lambda stack: chain.match(";".join(stack.below("main"))),
        "demangled",
    )


def test_names_outlast_the_program_file(hotwick, build, folder):
    program = edited_copy(build("chain.c"), folder)
    recording = hotwick.record(program)
    program.unlink()

    assert_chain(hotwick.read(recording.path).stacks, CHAIN)
