"""The interpreter loop's ranges in a stripped file are those of its real symbols."""

import os
import re
import subprocess

import pytest

import guest_image
from support.elf import edited_copy, sections
from support.host import REPOSITORY, TIMEOUT_S, output
from support.python.interpreters import CONDA, DEBIAN, parameters
from support.python.ranges import LOOP, parse_ranges, symbol_ranges

LOOP_RANGES = REPOSITORY / "build" / "tests" / "unit" / "loop-ranges"


def find_ranges(file, start, end):
    """The ranges that hotwick finds for the function at [start, end), and its warning."""
    done = subprocess.run([LOOP_RANGES, file], input=f"{start:x} {end - start:x}\n", check=True,
                          capture_output=True, text=True, timeout=TIMEOUT_S)
    return parse_ranges(done.stdout), done.stderr


def stripped_ranges(program, name, folder):
    """What the symbols say, what is found without them, and the warning."""
    parts = symbol_ranges(program, name)
    stripped = edited_copy(program, folder, "--strip-all")
    return sorted(parts.values()), *find_ranges(stripped, *parts[name])


@pytest.fixture(scope="module")
def split(build):
    return build("split_x86_64.S")


@pytest.fixture(scope="module")
def debian_files():
    """Debian's interpreter and its debug file, unpacked and not installed.

    They are of the newest version, since the archive may have dropped the one that is installed.
    """
    name = DEBIAN.executable.name
    offer = output("apt-cache", "show", "--no-all-versions", f"{name}-minimal")
    version = re.search(r"^Version: (.*)", offer, re.MULTILINE)[1]
    try:
        executable = guest_image.cached(f"{name}-{version}", f"usr/bin/{name}",
                                        lambda: f"{name}-minimal={version}")
        build_id = re.search(r"Build ID: (\w+)", output("readelf", "--notes", executable))[1]
        return executable, guest_image.cached(
            f"{name}-{version}.debug", f"usr/lib/debug/.build-id/*/{build_id[2:]}.debug",
            lambda: f"{name}-dbg={version}")
    except guest_image.GuestError as error:
        pytest.skip(f"apt cannot fetch {name} {version}: {error}")


@pytest.mark.parametrize("name, count", [
    ("late_jump", 2),
    ("mostly_outside", 2),
    ("chained", 4),
    ("tail_calls", 2),
    ("frameless", 2),
    ("unreachable_label", 2),
    ("other_frame", 1),
    ("main", 1),
])
def test_parts_are_found_and_other_functions_are_not(split, folder, name, count):
    expected, found, warning = stripped_ranges(split, name, folder)
    assert len(expected) == count
    assert (found, warning) == (expected, "")


@pytest.mark.parametrize("name, cause", [
    ("bad_bytes", "are no instruction"),
    ("bare_target", "no unwind information covers"),
    ("no_cfi", "no unwind information covers"),
    ("many_targets", "more than 64 places"),
    ("huge", "more than 4 MiB"),
])
def test_failure_names_its_cause_and_keeps_what_is_known(split, folder, name, cause):
    expected, found, warning = stripped_ranges(split, name, folder)
    assert found == expected
    assert cause in warning


@pytest.mark.parametrize("size, cause", [(0, "no size"), (1 << 63, "more than 4 MiB")])
def test_absurd_symbol_size_is_refused(split, size, cause):
    start, _ = symbol_ranges(split, "main")["main"]
    found, warning = find_ranges(split, start, start + size)
    assert found == [(start, start + size)]
    assert cause in warning


@pytest.mark.parametrize("python", parameters(CONDA.values()))
def test_stripped_interpreter_gives_the_ranges_of_its_symbols(python, folder):
    expected, found, warning = stripped_ranges(python.runtime_file, LOOP, folder)
    assert len(expected) > 1
    assert (found, warning) == (expected, "")


@pytest.mark.slow
def test_debian_interpreter_gives_the_ranges_of_its_debug_package(debian_files):
    executable, symbols = debian_files
    parts = symbol_ranges(symbols, LOOP)
    assert f"{LOOP}.cold" in parts
    assert find_ranges(executable, *parts[LOOP]) == (sorted(parts.values()), "")


def environment_of(python):
    """What a copy of the interpreter needs to find its library."""
    return os.environ | {"PYTHONHOME": str(python.prefix)}


def record_start(hotwick, executable, **popen):
    """The recording of an interpreter that does next to nothing, and the ranges in it."""
    recording = hotwick.record(executable, "-S", "-c", "sum(range(10**6))", engine="bpf", **popen)
    (runtime,) = recording.info["runtimes"]
    return recording, [tuple(pair) for pair in runtime["ranges"]]


@pytest.mark.slow
@pytest.mark.root
def test_info_lists_the_ranges_of_debians_interpreter(hotwick, debian_files):
    executable, symbols = debian_files
    _, ranges = record_start(hotwick, executable, env=environment_of(DEBIAN))
    assert ranges == sorted(symbol_ranges(symbols, LOOP).values())


@pytest.mark.root
@pytest.mark.parametrize("python", parameters([CONDA["3.8"], CONDA["3.13"]]))
def test_info_lists_the_ranges_of_a_stripped_interpreter(hotwick, folder, python):
    stripped = edited_copy(python.executable, folder, "--strip-all")
    _, ranges = record_start(hotwick, stripped, env=environment_of(python))
    assert ranges == sorted(symbol_ranges(python.executable, LOOP).values())


@pytest.mark.slow
@pytest.mark.root
def test_failure_is_a_warning_that_names_the_file(hotwick, folder):
    python = CONDA["3.11"]
    start, end = symbol_ranges(python.executable, LOOP)[LOOP]
    copy = edited_copy(python.executable, folder, "--strip-all")
    image = bytearray(copy.read_bytes())
    for name in (".eh_frame_hdr", ".eh_frame"):
        section = sections(image)[name]
        image[section.offset:section.offset + section.size] = bytes(section.size)
    copy.write_bytes(image)

    recording, ranges = record_start(hotwick, copy, env=environment_of(python))
    assert ranges == [(start, end)]
    assert re.search(rf"{re.escape(str(copy))}: .*no unwind information covers {start:#x}",
                     recording.result.stderr)
