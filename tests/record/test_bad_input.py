"""Bad input to `record` gives a clear error or a marked stack, and costs no earlier recording."""

import os
import random
import resource
import struct
from pathlib import Path

import pytest

from support import elf
from support.chains import CHAIN, MIN_SAMPLES, assert_chain_or_marked
from support.processes import ENDLESS_MS
from support.runner import FAILURE, NOT_FOUND, NOT_RUNNABLE, USAGE

EARLIER = b"an earlier recording"
# A command that leaves a trace if it is run.
TOUCH = ("--", "touch", "it-ran")


@pytest.fixture
def refused(hotwick, folder):
    """Runs a `record` that must fail and change no file. Returns its message."""
    earlier = folder / "hotwick.hwk"
    earlier.write_bytes(EARLIER)

    def run(*arguments, status, **popen):
        files = set(folder.rglob("*"))
        result = hotwick.run("record", *arguments, status=status, **popen)
        assert result.stdout == ""
        assert "hotwick: " in result.stderr
        assert set(folder.rglob("*")) == files
        assert earlier.read_bytes() == EARLIER
        return result.stderr

    return run


@pytest.mark.parametrize("command", ["no-such-command", "./no/such/path"])
def test_missing_command(refused, engine, command):
    assert command in refused("--engine", engine, "--", command, status=NOT_FOUND)


@pytest.mark.parametrize("first_line, cause", [
    (b"#!/bin/sh\r\n", "carriage return"),
    (b"#! /no/such/python -u\n", "its interpreter /no/such/python is missing"),
])
def test_script_that_exists_is_not_called_missing(refused, folder, first_line, cause):
    (folder / "script").write_bytes(first_line)
    (folder / "script").chmod(0o755)

    assert cause in refused("--", "./script", status=NOT_FOUND)


def test_missing_dynamic_loader_is_named_as_the_cause(refused, build):
    program = build("chain.c", flags=["-Wl,--dynamic-linker=/no/such/ld.so"])

    assert "dynamic loader" in refused("--", program, status=NOT_FOUND)


def test_command_without_permission_to_run(refused, folder):
    (folder / "notes.txt").write_text("true\n")

    assert "notes.txt" in refused("--", "./notes.txt", status=NOT_RUNNABLE)


def test_folder_as_command(refused, folder):
    (folder / "subfolder").mkdir()

    assert "subfolder" in refused("--", "./subfolder", status=NOT_RUNNABLE)


@pytest.mark.parametrize("option", ["-p", "-t"])
def test_pid_that_does_not_exist(refused, engine, option):
    # The kernel hands out only ids below this one, so it cannot be somebody else's.
    pid = Path("/proc/sys/kernel/pid_max").read_text().strip()

    assert pid in refused("--engine", engine, option, pid, status=FAILURE)


def test_pid_that_exited_but_was_not_reaped(hotwick, refused):
    zombie = hotwick.spawn("true")
    os.waitid(os.P_PID, zombie.pid, os.WEXITED | os.WNOWAIT)

    assert str(zombie.pid) in refused("-p", zombie.pid, status=FAILURE)


@pytest.mark.root
def test_pid_of_another_user(hotwick, build, refused):
    target = hotwick.spawn(build("chain.c"), ENDLESS_MS)
    message = refused("-p", target.pid, "-o", "new.hwk", status=FAILURE, user="nobody")

    assert f"pid {target.pid}" in message
    assert "user root" in message
    assert "sudo" in message


@pytest.mark.root
def test_bpf_engine_without_privilege(refused):
    message = refused("--engine", "bpf", "-o", "new.hwk", *TOUCH, status=FAILURE, user="nobody")

    assert "bpf" in message.lower()
    assert "sudo" in message or "--engine perf" in message


@pytest.mark.parametrize("option, value", [
    ("-F", "0"),
    ("-F", "-5"),
    ("-F", "99x"),
    ("-F", "99999999999999999999999"),
    ("-d", "soon"),
    ("-d", "-1"),
    ("-d", "5parsecs"),
    ("-d", "nan"),
    ("-d", "99999999999999999999999m"),
    ("-e", "no-such-event"),
    ("--engine", "steam"),
    ("--table-budget", "lots"),
])
def test_wrong_value_is_named(refused, option, value):
    assert value in refused(option, value, *TOUCH, status=USAGE)


# Were one of these read as a number after all, it would be above every real pid.
@pytest.mark.parametrize("pids", ["firefox", "5000000x", "-5000000", "4299967296"])
def test_wrong_pid_is_named(refused, pids):
    assert pids in refused("-p", pids, status=USAGE)


@pytest.mark.parametrize("arguments, named", [
    (["--no-such-option", *TOUCH], "--no-such-option"),
    (["-U", "-K", *TOUCH], "-K"),
    (["-p", "5000000", *TOUCH], "-p"),
    (["-o"], "-o"),
    ([], "-p"),
    (["--"], "-p"),
    (["-p", "5000000", "5000001", "-d", "1"], "commas"),
    (["-p", "firefox"], "pidof firefox"),
    (["--call-graph=dwarf", *TOUCH], "leave it out"),
], ids=["unknown", "no-frames-left", "two-targets", "no-value", "no-target", "empty-command",
        "unquoted-pids", "name-for-pid", "option-of-perf"])
def test_wrong_usage(refused, arguments, named):
    assert named in refused(*arguments, status=USAGE)


@pytest.mark.parametrize("output", ["missing/out.hwk", "missing/out.svg"])
def test_output_in_missing_folder_fails_before_command_runs(refused, output):
    message = refused("-o", output, *TOUCH, status=FAILURE)

    assert output in message
    assert "No such file or directory" in message


@pytest.mark.parametrize("output, warns", [("flame.png", True), ("out.pb.gz", False)])
def test_output_that_is_named_like_a_format_that_hotwick_lacks(hotwick, output, warns):
    assert ("gets a recording" in hotwick.run("record", "-o", output, "--", "true").stderr) == warns


def test_folder_as_output_fails_before_command_runs(refused, folder):
    (folder / "subfolder").mkdir()

    assert "subfolder" in refused("-o", "subfolder", *TOUCH, status=FAILURE)


@pytest.mark.root
def test_output_without_permission_fails_before_command_runs(refused, folder):
    (folder / "private").mkdir(mode=0o755)
    message = refused("-o", "private/out.hwk", *TOUCH, status=FAILURE, user="nobody")

    assert "private/out.hwk" in message
    assert "Permission denied" in message


def test_output_that_cannot_grow_keeps_what_was_written(hotwick, build, folder):
    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (256, 256))

    (folder / "hotwick.hwk").write_bytes(EARLIER)
    message = hotwick.run("record", "--", build("chain.c"), status=FAILURE,
                          preexec_fn=limit_file_size).stderr

    (part,) = folder.glob("hotwick.hwk.*.part")
    assert "File too large" in message
    assert part.name in message
    assert (folder / "hotwick.hwk").read_bytes() == EARLIER


def fill(name, make_bytes, skip=0):
    def damage(image):
        section = elf.sections(image)[name]
        start, end = section.offset + skip, section.offset + section.size
        image[start:end] = make_bytes(end - start)

    return damage


def noise(size):
    return random.Random(0).randbytes(size)


def ones(size):
    return b"\xff" * size


def set_field(offset, layout, value, section=None):
    def damage(image):
        base = elf.sections(image)[section].header if section else 0
        struct.pack_into(layout, image, base + offset, value)

    return damage


def cut_section_table(image):
    del image[elf.sections(image)[".text"].header + 1:]


# The kernel and the dynamic linker read none of these parts, so the program still runs.
DAMAGED_RULES = {
    "eh_frame-noise": fill(".eh_frame", noise),
    "eh_frame-ones": fill(".eh_frame", ones),
    "eh_frame-noise-after-first-entry": fill(".eh_frame", noise, skip=32),
    "eh_frame-size": set_field(elf.SH_SIZE, "<Q", 2**63, ".eh_frame"),
    "eh_frame_hdr-count": fill(".eh_frame_hdr", ones, skip=8),
    "eh_frame_hdr-table": fill(".eh_frame_hdr", noise, skip=12),
}
DAMAGED_SECTION_TABLES = {
    "section-table-offset": set_field(elf.E_SHOFF, "<Q", 2**64 - 8),
    "section-table-count": set_field(elf.E_SHNUM, "<H", 0xFEFF),
    "section-table-cut": cut_section_table,
    "section-names-index": set_field(elf.E_SHSTRNDX, "<H", 0xFEFF),
}
DAMAGED_SYMBOLS = {
    "symtab-noise": fill(".symtab", noise),
    "symtab-offset": set_field(elf.SH_OFFSET, "<Q", 2**40, ".symtab"),
    "symtab-size": set_field(elf.SH_SIZE, "<Q", 2**63, ".symtab"),
    "symtab-entry-size": set_field(elf.SH_ENTSIZE, "<Q", 0, ".symtab"),
    "symtab-link": set_field(elf.SH_LINK, "<I", 0xFFFF, ".symtab"),
    "strtab-unterminated": fill(".strtab", ones),
    "build-id-note": fill(".note.gnu.build-id", ones),
}


def damaged_copy(build, folder, damage):
    image = bytearray(build("chain.c", flags=["-Wl,--build-id"]).read_bytes())
    damage(image)
    copy = folder / "damaged"
    copy.write_bytes(image)
    copy.chmod(0o755)
    return copy


@pytest.mark.parametrize("damage", DAMAGED_RULES)
def test_damaged_rules_give_right_or_marked_stacks(hotwick, build, folder, engine, damage):
    program = damaged_copy(build, folder, DAMAGED_RULES[damage])

    assert_chain_or_marked(hotwick.record(program, 50, engine=engine).stacks, CHAIN)


@pytest.mark.parametrize("damage", DAMAGED_SECTION_TABLES)
def test_damaged_section_table_gives_whole_or_marked_stacks(hotwick, build, folder, damage):
    program = damaged_copy(build, folder, DAMAGED_SECTION_TABLES[damage])
    heaviest = hotwick.record(program, 50).stacks.heaviest

    assert heaviest.count >= MIN_SAMPLES
    assert heaviest.truncated or len(heaviest.user) > len(CHAIN)


@pytest.mark.parametrize("damage", DAMAGED_SYMBOLS)
def test_damaged_symbols_cost_no_stack(hotwick, build, folder, damage):
    program = damaged_copy(build, folder, DAMAGED_SYMBOLS[damage])
    recording = hotwick.record(program, 50)

    assert recording.info["samples"] >= MIN_SAMPLES
    assert recording.complete_share > 0.9
    assert len(recording.stacks.heaviest.user) > len(CHAIN)
