"""Inlined functions and source lines, from DWARF in the forms that toolchains write."""

import random
import shutil
import subprocess
from collections import Counter
from pathlib import Path

import pytest

from support.builder import source_path
from support.chains import assert_chain
from support.elf import edited_copy, sections
from support.host import require, unavailable
from support.symbolizers import code_addresses, demangled, hotwick_names, llvm_names
from support.toolchains import every_compiler

SOURCE = source_path("inlines.cpp")
LIBC = Path("/lib/x86_64-linux-gnu/libc.so.6")

RUST_PROGRAM = """
fn main() {
    let mut words: Vec<String> = std::env::args().collect();
    words.sort();
    println!("{}", words.join(" "));
}
"""


def run(program, *arguments, cwd=None):
    subprocess.run([require(program), *arguments], check=True, cwd=cwd, capture_output=True)


def line_that(words):
    lines = SOURCE.read_text().split("\n")
    return next(number for number, line in enumerate(lines, 1) if line.endswith(f"// {words}"))


def names_in(program, addresses):
    names, warnings = hotwick_names(program, addresses)
    assert not warnings
    assert any(len(answer) > 2 for answer in names), "nothing is inlined"
    return names


def assert_agrees_with_llvm(program, compare_functions=True):
    addresses = code_addresses(program)
    theirs = llvm_names(program, addresses)
    readable = demangled({name.function for answer in theirs for name in answer})

    symbols = subprocess.check_output([require("nm"), "--defined-only", program], text=True)
    symbol_counts = Counter(int(line.split()[0], 16) for line in symbols.splitlines())

    for address, mine, expected in zip(addresses, names_in(program, addresses), theirs,
                                       strict=True):
        if " [or] " in mine[-1].function:
            # Folded code: llvm-symbolizer gives the lines of just one of its functions.
            assert [name.line for name in mine] == [0], hex(address)
            assert symbol_counts[max(start for start in symbol_counts if start <= address)] > 1
            continue
        # Where there is no line, llvm-symbolizer takes a file's name from the symbol table.
        assert [name.line and name[1:] for name in mine] == [
            name.line and name[1:] for name in expected], hex(address)
        for name, other in zip(mine[:-1], expected) if compare_functions else ():
            full_name = readable[other.function]
            assert name.function == full_name or name.function.endswith(f"::{full_name}")


@pytest.mark.parametrize("compiler, linker, flags", [
    ("gcc", "ld", "-gdwarf-5"),
    ("gcc", "mold", "-gdwarf-4 -ffunction-sections -Wl,--gc-sections"),
    ("gcc", "ld", "-gdwarf-2 -gstrict-dwarf -fno-reorder-blocks-and-partition"),
    ("gcc", "ld", "-g -flto"),
    ("clang", "lld", "-gdwarf-5 -ffunction-sections -Wl,--gc-sections"),
    ("clang", "ld", "-gdwarf-3"),
    ("clang", "lld", "-gdwarf-5 -gdwarf64 -flto"),
])
def test_names_and_lines_are_llvm_symbolizers(build, compiler, linker, flags):
    assert_agrees_with_llvm(
        build("inlines.cpp", compiler=compiler, linker=linker, flags=flags.split()))


@pytest.mark.slow
def test_rust_lines_are_llvm_symbolizers(folder):
    (folder / "words.rs").write_text(RUST_PROGRAM)
    run("rustc", "-O", "-g", "words.rs", cwd=folder)
    assert_agrees_with_llvm(folder / "words", compare_functions=False)

    names = names_in(folder / "words", code_addresses(folder / "words"))
    assert any(name.function.startswith("core::ptr::") for answer in names for name in answer[:-1])


@every_compiler
def test_a_recording_shows_inlined_functions_and_their_lines(hotwick, build, compiler):
    turn = "shapes::(anonymous namespace)::turn" + ("(long)" if compiler == "clang" else "")
    chain = ("main", "shapes::work(long)", f"{turn}_[i]", "shapes::Mill<long>::grind(long)_[i]")
    program = build("inlines.cpp", compiler=compiler, flags=["-gdwarf-5"])
    assert_chain(hotwick.record(program).stacks, chain)

    places = [(str(SOURCE), line_that(words)) for words in ("grinds", "calls grind", "calls turn")]
    assert places in ([name[1:] for name in answer]
                      for answer in names_in(program, code_addresses(program, count=1 << 20)))


@pytest.fixture
def program(build):
    return build("inlines.cpp", flags=["-gdwarf-5"])


def assert_same_names(changed, original):
    addresses = code_addresses(original)
    assert names_in(changed, addresses) == names_in(original, addresses)


@pytest.mark.parametrize("option", [
    "--compress-debug-sections=zlib",
    "--compress-debug-sections=zlib-gnu",
    "--compress-debug-sections=zstd",
    "--remove-section=.debug_aranges",
    "--only-keep-debug",
])
def test_the_way_that_dwarf_is_stored_changes_no_name(program, folder, option):
    assert_same_names(edited_copy(program, folder, option), program)


def test_a_linked_debug_file_gives_the_same_names(program, folder):
    run("objcopy", "--only-keep-debug", program, folder / "kept.debug")
    stripped = edited_copy(program, folder, "--strip-all",
                           f"--add-gnu-debuglink={folder / 'kept.debug'}")
    assert_same_names(stripped, program)


@pytest.mark.parametrize("options", [(), ("--dwarf-5",)])
def test_a_dwz_supplement_gives_the_same_names(program, folder, options):
    copies = [shutil.copy(program, folder / name) for name in ("one", "two")]
    run("dwz", *options, "-m", folder / "common.debug", *copies)
    assert (folder / "common.debug").exists()
    assert_same_names(copies[0], program)


def compile_split(folder, compiler, *flags):
    """A program of two units, the second of which has the inlined functions."""
    (folder / "first.cpp").write_text("int first(int value) { return value * 3; }\n")
    run(compiler, "-O2", *flags, "-c", "first.cpp", SOURCE, cwd=folder)
    run(compiler, "first.o", "inlines.o", "-o", "split", cwd=folder)
    return folder / "split"


@pytest.mark.slow
@pytest.mark.parametrize("compiler, version, packer", [
    ("g++", 4, "dwp"), ("g++", 5, None), ("clang++", 4, "llvm-dwp"), ("clang++", 5, "llvm-dwp"),
])
def test_split_dwarf_gives_the_same_names(folder, compiler, version, packer):
    whole = compile_split(folder, compiler, f"-gdwarf-{version}").rename(folder / "whole")
    split = compile_split(folder, compiler, f"-gdwarf-{version}", "-gsplit-dwarf")
    assert_same_names(split, whole)

    if packer:
        run(packer, "first.dwo", "inlines.dwo", "-o", "split.dwp", cwd=folder)
        for name in ("first.dwo", "inlines.dwo"):
            (folder / name).unlink()
        assert_same_names(split, whole)


def test_a_dwo_file_from_another_build_is_refused(folder):
    split = compile_split(folder, "clang++", "-g", "-gsplit-dwarf")
    shutil.copy(folder / "first.dwo", folder / "inlines.dwo")

    names, warnings = hotwick_names(split, code_addresses(split))
    assert "inlines.dwo: it is from another build" in warnings
    assert all(len(answer) == 1 for answer in names)


@pytest.fixture
def libc_debug_file():
    notes = subprocess.check_output([require("readelf"), "-n", LIBC], text=True)
    build_id = notes.split("Build ID: ")[1].split()[0]
    path = Path(f"/usr/lib/debug/.build-id/{build_id[:2]}/{build_id[2:]}.debug")
    if not path.exists():
        unavailable("libc6-dbg is not installed")
    return path


def test_libcs_debug_file_alone_gives_the_same_names(libc_debug_file):
    assert_same_names(libc_debug_file, LIBC)


def real_functions(answers):
    return [answer[-1].function for answer in answers]


@pytest.mark.parametrize("name", [".debug_info", ".debug_abbrev", ".debug_line", ".debug_rnglists",
                                  ".debug_aranges"])
@pytest.mark.parametrize("compression", ["none", "zlib"])
def test_damaged_dwarf_is_reported_and_symbols_stay(program, folder, name, compression):
    copy = edited_copy(program, folder, f"--compress-debug-sections={compression}")
    image = bytearray(copy.read_bytes())
    section = sections(image)[name]
    image[section.offset:section.offset + section.size] = b"\xee" * section.size
    copy.write_bytes(image)

    addresses = code_addresses(program)
    names, warnings = hotwick_names(copy, addresses)
    assert warnings.count(f"warning: {copy}: ") == 1
    assert real_functions(names) == real_functions(names_in(program, addresses))


@every_compiler
def test_random_damage_loses_no_symbol(build, folder, compiler):
    program = build("inlines.cpp", compiler=compiler, flags=["-gdwarf-5"])
    original = program.read_bytes()
    targets = [section for name, section in sections(original).items() if name.startswith(".debug")]
    addresses = code_addresses(program, count=100)
    expected = real_functions(names_in(program, addresses))

    chance = random.Random(1)
    for _ in range(100):
        image = bytearray(original)
        for section in chance.choices(targets, k=8):
            reach = min(section.size, chance.choice((64, section.size)))
            image[section.offset + chance.randrange(reach)] = chance.choice((0, 1, 0x7f, 0xff))
        (folder / "damaged").write_bytes(image)

        found = real_functions(hotwick_names(folder / "damaged", addresses)[0])
        assert all(old in (new, "??") for old, new in zip(expected, found, strict=True))
