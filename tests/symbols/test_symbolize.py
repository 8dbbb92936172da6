"""`record --no-symbols` and `symbolize`: the same names, later and elsewhere."""

import os
import re
import subprocess

import pytest

from support import hwk
from support.chains import CHAIN, assert_chain, sampled
from support.debug import (
    BUILD_ID, NO_BUILD_ID, build_id, build_id_path, make_sparse, objcopy, place, split, under)
from support.host import require
from support.toolchains import every_linker

SPIN_MS = 60
either_identity = pytest.mark.parametrize(
    "identity", [BUILD_ID, NO_BUILD_ID], ids=["build-id", "content"])


class Device:
    """A stripped program, recorded without symbols. Afterwards nothing is at its path."""

    def __init__(self, hotwick, program):
        self.hotwick = hotwick
        self.program = program
        self.path, self.debug = split(
            program, hotwick.folder / "bin/app", hotwick.folder / "kept/app.debug")
        self.recording = hotwick.record(self.path, SPIN_MS, options=["--no-symbols"])
        self.stripped = self.path.rename(hotwick.folder / "stripped")

    def symbolize(self, *options, source=None, output="named.hwk"):
        source = source or self.recording.path
        result = self.hotwick.run("symbolize", source, *options, "-o", output)
        return self.hotwick.read(output, result)


@pytest.fixture
def identity():
    return BUILD_ID


@pytest.fixture
def device(hotwick, build, identity):
    return Device(hotwick, build("chain.c", flags=["-g", *identity]))


def reports(hotwick, path):
    listing = hotwick.run("report", "-h").stdout.split("Formats:")[1]
    formats = re.findall(r"^  (\w+) ", listing, re.M)
    assert "folded" in formats
    return {name: hotwick.run("report", path, "--lines", "-f", name).stdout for name in formats}


def test_no_symbols_names_no_user_function(hotwick, build):
    recording = hotwick.record(build("chain.c", flags=["-g", *BUILD_ID]), options=["--no-symbols"])

    frames = {frame for stack in recording.stacks for frame in stack.user}
    assert frames and all("+0x" in frame or frame.endswith("@plt") for frame in frames)
    assert not any(entry["has_symbols"] for entry in recording.info["objects"])
    assert "next: hotwick symbolize" in recording.result.stderr


@every_linker
@either_identity
def test_debug_file_alone_gives_the_programs_own_reports(hotwick, build, folder, linker, identity):
    program = build("stub_calls.c", linker=linker, flags=["-g", "-fno-builtin", *identity])
    device = Device(hotwick, program)
    named = device.symbolize("--debug-dir", "kept")
    place(program, device.path)
    device.symbolize(output="whole.hwk")

    assert_chain(named.stacks, ("main", "drive", "call_stub"))
    assert reports(hotwick, "named.hwk") == reports(hotwick, "whole.hwk")


def test_recording_that_was_named_on_the_spot_gains_and_loses_nothing(hotwick, build, folder):
    program = build("chain.c", flags=["-g", *BUILD_ID])
    recording = hotwick.record(program, SPIN_MS)
    (folder / "empty").mkdir()

    for root in "/", "empty":
        result = hotwick.run("symbolize", recording.path, "--sysroot", root, "-o", "again.hwk")
        assert "this run improved 0" in result.stderr
        assert reports(hotwick, "again.hwk") == reports(hotwick, recording.path)


@either_identity
@pytest.mark.parametrize("prefix", ["root", "root/var/lib/containers/1/rootfs"])
def test_program_is_found_in_a_root_folder(device, build, folder, identity, prefix):
    place(build("shares.c", flags=identity), under(folder / "root", device.path))
    place(device.program, under(folder / prefix, device.path))

    assert_chain(device.symbolize("--sysroot", "root/").stacks, CHAIN)


@pytest.mark.parametrize("has_program", [True, False])
def test_root_folders_build_id_tree_is_used(device, folder, has_program):
    place(device.debug, folder / "root" / build_id_path(device.program))
    if has_program:
        place(device.stripped, under(folder / "root", device.path))

    assert_chain(device.symbolize("--sysroot", "root").stacks, CHAIN)


def test_layout_and_names_in_a_debug_folder_do_not_matter(device, folder):
    place(device.debug, folder / "pile/a/b c/évaluation.bin")
    os.mkfifo(folder / "pile/fifo")
    make_sparse(folder / "pile/huge")
    (folder / "pile/loop").symlink_to(".")

    assert_chain(device.symbolize("--debug-dir", "bin", "--debug-dir", "pile").stacks, CHAIN)


@either_identity
def test_other_build_at_the_same_path_is_refused(device, build, folder, identity):
    other = place(build("chain.c", flags=["-O1", *identity]), under(folder / "root", device.path))
    named = device.symbolize("--sysroot", "root")

    cause = f"its build id is {build_id(other)}" if identity == BUILD_ID else "its content differs"
    assert f"not using root{device.path}: {cause}" in named.result.stderr
    assert "leaf" not in named.stacks.frames


def test_other_build_in_a_debug_folder_is_refused(device, build, folder):
    place(build("chain.c", flags=["-O1", *BUILD_ID]), folder / "old/app")
    named = device.symbolize("--debug-dir", "old")

    assert "not using old/app: its build id is" in named.result.stderr
    assert "leaf" not in named.stacks.frames


@pytest.mark.statistical
@pytest.mark.parametrize("make, cause", [
    (lambda path, _: os.mkfifo(path), "not a regular file"),
    (lambda path, _: make_sparse(path), "larger than the limit"),
    (lambda path, outside: path.symlink_to(outside), "leads out of its tree"),
    (lambda path, outside: path.symlink_to(os.path.relpath(outside, path.parent)),
     "leads out of its tree"),
], ids=["fifo", "sparse", "absolute-link", "relative-link"])
def test_bad_file_in_a_root_folder_costs_only_its_own_names(device, folder, make, cause):
    libc = next(entry["path"] for entry in device.recording.info["objects"]
                if "libc.so" in entry["path"])
    place(libc, folder / "root" / libc.lstrip("/"))
    path = under(folder / "root", device.path)
    path.parent.mkdir(parents=True)
    make(path, device.program)
    named = device.symbolize("--sysroot", "root")

    assert re.search(f"not using root{device.path}: .*{cause}", named.result.stderr)
    assert "leaf" not in named.stacks.frames
    assert named.stacks.share("__libc_start_main") > 0.8
    assert named.stacks.total == device.recording.stacks.total


def test_runs_add_up_in_either_order(hotwick, device, folder):
    objcopy("--strip-debug", place(device.program, folder / "poor/app"))
    device.symbolize("--debug-dir", "kept", output="rich.hwk")
    rich = reports(hotwick, "rich.hwk")
    device.symbolize("--debug-dir", "poor")
    assert "(chain.c:" in rich["folded"]
    assert "(chain.c:" not in reports(hotwick, "named.hwk")["folded"]

    for next_folder in "kept", "poor", "bin":
        device.symbolize("--debug-dir", next_folder, source="named.hwk")
        assert reports(hotwick, "named.hwk") == rich


def test_supplement_is_found_by_its_build_id(hotwick, build, folder):
    program = build("chain.c", flags=["-g", *BUILD_ID])
    device = Device(hotwick, program)
    device.symbolize("--debug-dir", "kept", output="whole.hwk")
    twin = place(device.debug, folder / "twin.debug")
    subprocess.run([require("dwz"), "-m", folder / "common", device.debug, twin], check=True)
    (folder / "common").rename(folder / "renamed")

    assert f"cannot find {folder}/common" in device.symbolize("--debug-dir", "kept").result.stderr
    place(folder / "renamed", folder / "kept/renamed")
    device.symbolize("--debug-dir", "kept")
    assert reports(hotwick, "named.hwk") == reports(hotwick, "whole.hwk")


def test_vdso_is_named_from_the_recording(hotwick, build, folder):
    recording = hotwick.record(build("vdso_calls.c"), options=["--no-symbols"])
    (folder / "empty").mkdir()
    hotwick.run("symbolize", recording.path, "--sysroot", "empty", "-o", "named.hwk")

    before = {frame for frame in recording.stacks.frames if frame.startswith("[vdso]+")}
    after = hotwick.read("named.hwk").stacks.frames
    assert before - set(after)
    assert any(re.fullmatch(r"(__vdso_)?time", frame) for frame in after)


@pytest.mark.root
def test_kernel_frames_are_named_without_symbols(hotwick, build):
    stacks = hotwick.record(build("kernel_time.c"), options=["--no-symbols"]).stacks

    sampled(stacks, "do_syscall_64_[k]")


@pytest.mark.parametrize("text", [
    b"1000 T first\n2000 T second\n3000 T _etext\n",
    b"\r\n0x1000 T first\r\n\r\n0X0000000000002000 T second\r\n0x3A00 T _etext\r\n",
    "1000 T first\r\n2000 T second\r\n3000 T _etext\r\n".encode("utf-16"),
], ids=["clean", "edited", "utf-16"])
def test_kallsyms_overrides_kernel_names(hotwick, folder, text):
    profile = hwk.Profile()
    profile.sample(profile.frame("kept", kind=hwk.KERNEL, address=0x10),
                   profile.frame("stale", kind=hwk.KERNEL, address=0x1010),
                   profile.frame(kind=hwk.KERNEL, address=0x2010))
    profile.save(folder / "in.hwk")
    (folder / "kallsyms").write_bytes(text)
    result = hotwick.run("symbolize", "in.hwk", "--kallsyms", "kallsyms", "-o", "out.folded")

    assert (folder / "out.folded").read_text() == "app;kept_[k];first_[k];second_[k] 1\n"
    assert "replaced the names of 1 kernel" in result.stderr


def test_kallsyms_may_be_a_pipe(hotwick, folder):
    profile = hwk.Profile()
    profile.sample(profile.frame(kind=hwk.KERNEL, address=0x1010))
    profile.save(folder / "in.hwk")
    hotwick.run("symbolize", "in.hwk", "--kallsyms", "/dev/stdin", "-o", "out.folded",
                input="1000 T first\n2000 T _etext\n")

    assert (folder / "out.folded").read_text() == "app;first_[k] 1\n"


def test_unknown_chunks_and_an_unfinished_state_survive(hotwick, folder):
    novelty = bytes(range(200, 230))
    (folder / "in.hwk").write_bytes(hwk.pack([*hwk.example().chunks(), (200, novelty)]))
    before = hotwick.read("in.hwk")
    hotwick.run("symbolize", "in.hwk", "-o", "in.hwk")

    assert novelty in (folder / "in.hwk").read_bytes()
    assert hotwick.read("in.hwk").info == before.info
    assert not before.info["finished"]


def test_damaged_recording_is_not_replaced(hotwick, folder):
    damaged = hwk.example().save(folder / "in.hwk").read_bytes()[:-20]
    (folder / "in.hwk").write_bytes(damaged)

    assert "would be lost" in hotwick.run("symbolize", "in.hwk", "-o", "in.hwk", status=1).stderr
    assert (folder / "in.hwk").read_bytes() == damaged
    assert "is left out" in hotwick.run("symbolize", "in.hwk", "-o", "out.hwk").stderr
    assert hotwick.read("out.hwk").stacks.total == 100


@pytest.mark.parametrize("option", ["--sysroot", "--debug-dir", "--kallsyms"])
def test_missing_path_is_an_error(hotwick, folder, option):
    hwk.example().save(folder / "in.hwk")
    result = hotwick.run("symbolize", "in.hwk", option, "absent", "-o", "out.hwk", status=1)

    assert re.search("absent.*No such file", result.stderr)
    assert os.listdir(folder) == ["in.hwk"]
