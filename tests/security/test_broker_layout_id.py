"""The layout id follows from the source, so that nobody can forget to raise it."""

import re
import shutil
import subprocess

import pytest

from support.host import REPOSITORY, TIMEOUT_S, require

TARGET = "src/broker/layout_id.c"


def read_id(build):
    return re.search(r"0x\w+", (build / TARGET).read_text())[0]


@pytest.fixture(scope="module")
def copy(tmp_path_factory):
    root = tmp_path_factory.mktemp("copy") / "Ann's $ource"
    shutil.copytree(REPOSITORY, root, ignore=lambda folder, names: [
        name for name in names if folder == str(REPOSITORY) and name.startswith(("build", "."))])
    subprocess.run([require("meson"), "setup", "build"], cwd=root, check=True, timeout=TIMEOUT_S)
    return root


def build_id(root):
    subprocess.run(["ninja", "-C", root / "build", TARGET], check=True, timeout=TIMEOUT_S)
    return read_id(root / "build")


def test_same_source_in_another_folder_has_the_same_id(copy):
    assert build_id(copy) == read_id(REPOSITORY / "build")


@pytest.mark.parametrize("path, addition, is_changed", [
    ("bpf/abi.h", "struct added { int field; };", True),
    ("bpf/event/sleeper.h", "struct added { int field; };", True),
    ("src/unwind/page.h", "enum { ADDED };", True),
    ("src/broker/protocol.h", "enum { ADDED };", True),
    ("src/capture/kernel/probe.h", "enum { ADDED };", True),
    ("bpf/abi.h", '\n/* A "comment". */', False),
    ("src/broker/client.h", "enum { ADDED };", False),
])
def test_id_changes_with_what_both_sides_share(copy, path, addition, is_changed):
    before = build_id(copy)
    with open(copy / path, "a") as file:
        print(addition, file=file)
    assert (build_id(copy) != before) == is_changed
    shutil.copyfile(REPOSITORY / path, copy / path)
