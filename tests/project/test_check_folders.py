"""The check on the size of folders, run on made-up lists of files."""

import subprocess
import sys

import pytest

from support.host import REPOSITORY

FULL = [f"src/base/module_{number}.{suffix}" for number in range(32) for suffix in "ch"]


def check(*files):
    result = subprocess.run([sys.executable, REPOSITORY / "tools" / "check_folders.py", *files],
                            capture_output=True, text=True)
    return result.returncode, result.stdout


def test_source_and_header_are_one_module_and_subfolders_count_apart():
    assert check(*FULL, "src/base/meson.build", "src/base/more/extra.c") == (0, "")


@pytest.mark.parametrize("name", ["extra.h", "module_0.py"])
def test_one_module_too_many_names_its_folder(name):
    status, text = check(*FULL, f"src/base/{name}")
    assert status == 1 and text.startswith("src/base holds 33 modules")


@pytest.mark.parametrize("folder, status", [
    ("tests/fuzz/corpus/elf", 0), ("tests/recordings", 0), ("tests/fuzz", 1)])
def test_only_data_may_be_many(folder, status):
    assert check(*(f"{folder}/{number}" for number in range(40)))[0] == status


def test_no_files_is_no_pass():
    assert check()[0] == 2
