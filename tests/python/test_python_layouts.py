"""What hotwick knows of each CPython, against that CPython's headers, memory and line tables."""

import ctypes
import importlib.util
import json
import re
import struct
import subprocess
from types import SimpleNamespace

import pytest

from support.host import REPOSITORY, TIMEOUT_S
from support.python.interpreters import (CONDA, DEBIAN, PYTHONS, SHARED, UNKNOWN, every_python,
                                         parameters)

DESCRIBE = REPOSITORY / "build" / "tests" / "unit" / "describe-runtime"
SOURCES = REPOSITORY / "src" / "runtime" / "cpython"
PROGRAMS = REPOSITORY / "tests" / "programs" / "runtimes"
STYLES = ["CPYTHON_FRAME_OBJECTS", "CPYTHON_ENTRY_FLAGS", "CPYTHON_ENTRY_SHIMS"]
LIBRARY = ("-shared", "-fPIC", "-nostdlib")

every_installation = pytest.mark.parametrize(
    "python", parameters(python for python in PYTHONS if python not in SHARED))

spec = importlib.util.spec_from_file_location("generator", REPOSITORY / "tools/cpython_table.py")
generator = importlib.util.module_from_spec(spec)
spec.loader.exec_module(generator)


class Layout(ctypes.Structure):
    _fields_ = [(name, getattr(ctypes, f"c_uint{bits}")) for bits, name in
                re.findall(r"^ +uint(\d+)_t (\w+);", (SOURCES / "layout.h").read_text(), re.M)]


def run(*command, stdin=""):
    return subprocess.check_output(command, input=stdin, text=True, timeout=TIMEOUT_S)


def describe(path, questions=()):
    """None if the file holds no runtime. A question is (first line, code bytes, line table)."""
    rows = [line.partition(" ")[::2] for line in
            run(DESCRIBE, path, stdin="".join("%d %d %s\n" % q for q in questions)).splitlines()]
    if not rows:
        return None

    facts = dict(rows)
    layout = Layout.from_buffer_copy(bytes.fromhex(facts["layout"])) if facts["layout"] else None
    return SimpleNamespace(
        version=facts["version"],
        is_supported=facts["supported"] == "1",
        anchor=int(facts["anchor"]),
        layout=layout and {name: getattr(layout, name) for name, _ in Layout._fields_},
        warnings=[value for key, value in rows if key == "warning"],
        ranges=[range(*map(int, value.split())) for key, value in rows if key == "range"],
        lines=[list(map(int, value.split())) for key, value in rows if key == "lines"],
    )


def symbols(path, *options):
    rows = (line.split() for line in run("nm", "--defined-only", *options, path).splitlines())
    return {name: int(address, 16) for address, _, name in rows}


def assert_refused(path, version, reason):
    runtime = describe(path)
    assert (runtime.version, runtime.is_supported, runtime.layout) == (version, False, None)
    [warning] = runtime.warnings
    assert warning.startswith(f"{path}: Python {version} ") and reason in warning


@every_python
def test_interpreter_is_known_by_its_contents(python, folder):
    path = folder / "anything"
    path.symlink_to(python.runtime_file)
    runtime = describe(path)
    exported = symbols(path, "-D")

    assert (runtime.is_supported, runtime.warnings) == (True, [])
    assert runtime.version == python.version_text + "t" * python.free_threaded
    assert runtime.anchor == exported["_PyRuntime"]
    assert any(exported["_PyEval_EvalFrameDefault"] in part for part in runtime.ranges)


@every_installation
def test_layout_agrees_with_the_headers(python):
    expected = generator.probe(str(python.include))["layout"]
    expected["frame_style"] = STYLES.index(expected["frame_style"])
    layout = describe(python.runtime_file).layout

    assert layout.pop("frame_size") > max(layout["frame_position"], layout["frame_entry"])
    assert layout.pop("code_size") >= max(layout["code_lines"], layout["code_tlbc"]) + 8
    assert layout == {name: int(expected.get(name, 0)) for name in layout}


@pytest.mark.slow
@pytest.mark.parametrize("path", sorted(SOURCES.glob("tables/*.h")), ids=lambda path: path.stem)
def test_table_is_what_the_generator_writes(path):
    assert path.read_text() == generator.table(str(CONDA[path.stem.replace("_", ".")].include))


@every_installation
def test_layout_leads_to_the_names_and_lines_of_frames_in_calls(python):
    layout = describe(python.runtime_file).layout
    seen = json.loads(run(python.executable, "-I", PROGRAMS / "own_frames.py", json.dumps(layout)))
    found = [f for f in seen["found"] if (f["name"], f["file"]) != ("__init__", "__init__")]
    questions = [(frame["first_line"], frame["position"] + 1, frame["table"]) for frame in found]
    lines = describe(python.runtime_file, questions).lines

    assert [name.split(".")[-1] for name, _, _ in seen["truth"]] == [
        "__init__", "生成", "outer", "<module>"]
    assert {frame["type"] for frame in found} == {"code"}
    assert [[f["name"], f["file"], line[-1]] for f, line in zip(found, lines)] == seen["truth"]


@every_installation
def test_every_instruction_has_the_line_that_python_gives_it(python):
    modules = ["argparse", "contextlib", "tarfile", "typing"]
    codes = json.loads(run(python.executable, "-I", PROGRAMS / "line_tables.py", *modules))
    questions = [(code["first_line"], 2 * len(code["lines"]), code["table"]) for code in codes]

    assert len(codes) > 400
    assert describe(python.runtime_file, questions).lines == [code["lines"] for code in codes]


@pytest.mark.slow
def test_old_version_is_refused_by_name():
    assert_refused(UNKNOWN.runtime_file, UNKNOWN.version_text, "knows versions 3.8 to")


@pytest.mark.parametrize("flags, version, reason", [
    (["-DVERSION=0x036300f0"], "3.99.0", "knows versions 3.8 to"),
    (["-DVERSION=0x040b00f0"], "4.11.0", "knows versions 3.8 to"),
    (["-DVERSION=0x030b00a7"], "3.11.0a7", "pre-release"),
    (["-DVERSION=0x030b00b1"], "3.11.0b1", "pre-release"),
    (["-DVERSION=0x030d00c1"], "3.13.0rc1", "pre-release"),
    (["-DVERSION=0x030b02f0", "-m32"], "3.11.2", "32-bit"),
    (["-DVERSION=0x030b02f0", "-DCODE_BASIC_SIZE=200"], "3.11.2", "standard build"),
    (["-DVERSION=0x030d01f0"], "3.13.1", "_Py_DebugOffsets are missing"),
    (["-DVERSION=0"], "unknown", "knows versions 3.8 to"),
])
def test_unknown_build_is_refused_by_name(build, flags, version, reason):
    assert_refused(build("fake_python.c", flags=(*LIBRARY, *flags)), version, reason)


@pytest.mark.slow
@pytest.mark.parametrize("field, value", [
    ("first_interpreter", 1 << 40),
    ("first_thread", 1 << 30),
    ("frame_previous", 0),
    ("frame_position", 57),
    ("code_file", 256),
    ("code_instructions", 8),
    ("ascii_data", 8),
])
def test_nonsense_offsets_are_refused(folder, field, value):
    python = CONDA["3.13"]
    position = re.search(rf"\({field}, (\d+)\)", (SOURCES / "tables" / "3_13.h").read_text())[1]
    image = bytearray(python.runtime_file.read_bytes())
    start = re.search(rb"xdebugpy..\x0d\x03\0\0\0\0", image, re.S).start()
    struct.pack_into("<Q", image, start + int(position), value)
    (folder / "python").write_bytes(image)

    assert_refused(folder / "python", python.version_text, "no sense")


@pytest.mark.parametrize("flag", [
    "-Wl,--hash-style=gnu", "-Wl,--hash-style=sysv", "-fvisibility=hidden"])
def test_symbols_are_found_in_every_kind_of_table(build, flag):
    path = build("fake_python.c", flags=(*LIBRARY, "-DVERSION=0x030b00c2", flag))
    runtime = describe(path)
    assert (runtime.version, runtime.is_supported) == ("3.11.0rc2", True)
    assert runtime.anchor == symbols(path)["_PyRuntime"]


def test_interpreter_without_any_symbol_is_refused_by_name(build):
    flags = (*LIBRARY, "-DVERSION=0x030b02f0", "-fvisibility=hidden", "-s")
    assert_refused(build("fake_python.c", flags=flags), "unknown", "exports no symbols")


@pytest.mark.parametrize("style", ["gnu", "sysv"])
def test_file_that_only_imports_python_is_no_runtime(build, style):
    path = build("fake_python.c", flags=(*LIBRARY, "-DIMPORTS", f"-Wl,--hash-style={style}"))
    assert describe(path) is None


def test_program_that_links_libpython_is_no_runtime(build):
    flags = ("-DIMPORTS", "-no-pie", "-fno-pic", "-nostartfiles", "-Wl,-euse")
    library = next(python for python in SHARED if python.prefix == DEBIAN.prefix).runtime_file
    assert describe(build("fake_python.c", flags=(*flags, "-Wl,--no-as-needed", library))) is None
