"""Splits test programs into a stripped file and a debug file, as packagers do."""

import os
import re
import shutil
import subprocess

from support.host import require

NO_BUILD_ID = ("-Wl,--build-id=none",)
BUILD_ID = ("-Wl,--build-id=sha1",)
SPARSE_BYTES = 100 * 1000**3


def objcopy(*arguments):
    subprocess.run([require("objcopy"), *arguments], check=True)


def place(source, path):
    path.parent.mkdir(parents=True, exist_ok=True)
    shutil.copy(source, path)
    return path


def under(root, path):
    """Where the absolute `path` lies in another root folder."""
    return root / path.relative_to("/")


def split(program, stripped, debug, link=True):
    """Returns the two paths."""
    for path in stripped, debug:
        path.parent.mkdir(parents=True, exist_ok=True)
    objcopy("--only-keep-debug", program, debug)
    objcopy("--strip-all", *[f"--add-gnu-debuglink={debug}"] * link, program, stripped)
    return stripped, debug


def build_id(program):
    notes = subprocess.check_output([require("readelf"), "-n", program], text=True)
    return re.search(r"Build ID: (\w+)", notes)[1]


def build_id_path(program):
    identity = build_id(program)
    return f"usr/lib/debug/.build-id/{identity[:2]}/{identity[2:]}.debug"


def make_sparse(path):
    with open(path, "wb") as file:
        file.truncate(SPARSE_BYTES)


def debuginfod_environment(folder, port):
    # Root uses no cache in a folder that others can write to.
    folder.chmod(0o755)
    direct = {name: value for name, value in os.environ.items() if "proxy" not in name.lower()}
    return direct | {
        "DEBUGINFOD_URLS": f"http://127.0.0.1:{port}",
        "DEBUGINFOD_CACHE_PATH": str(folder / "cache"),
        "DEBUGINFOD_TIMEOUT": "1",
    }
