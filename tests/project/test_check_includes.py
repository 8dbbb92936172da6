"""The check on the direction of includes, run on small made-up trees."""

import subprocess
import sys
from pathlib import Path

import pytest

CHECKER = Path(__file__).resolve().parents[2] / "tools" / "check_includes.py"
HEADERS = ["src/base/a.h", "src/unwind/a.h", "src/cli/a.h", "bpf/a.h",
           "src/capture/kernel/a.h", "src/capture/probe/a.h", "src/broker/a.h"]


def check(root, source, line):
    for name, text in {**dict.fromkeys(HEADERS, ""), source: f"\n{line}\n"}.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    done = subprocess.run([sys.executable, CHECKER, root], capture_output=True, text=True)
    return done.returncode, done.stdout.strip()


@pytest.mark.parametrize("source, line", [
    ("src/format/x.c", '#include "base/a.h"'),
    ("src/capture/engine/x.c", '#include "bpf/a.h"'),
    ("src/capture/probe/uprobe/x.c", '#include "capture/kernel/a.h"'),
    ("src/capture/x.c", '#include "capture/probe/a.h"'),
    ("src/base/x.c", "#include <bpf/libbpf.h>"),
    ("bpf/x.c", '#include "unwind/a.h"'),
    ("bpf/x.c", '#include "a.h"'),
])
def test_include_along_the_layers_passes(tmp_path, source, line):
    assert check(tmp_path, source, line) == (0, "")


@pytest.mark.parametrize("source, line, complaint", [
    ("src/base/x.c", '#include "cli/a.h"', "base may not include src/cli/a.h"),
    ("src/base/x.h", "  #  include <cli/a.h>", "base may not include src/cli/a.h"),
    ("src/unwind/x.c", '#include "../base/a.h"', "unwind may not include src/base/a.h"),
    ("src/format/x.c", '#include "bpf/a.h"', "format may not include bpf/a.h"),
    ("src/capture/kernel/x.c", '#include "capture/probe/a.h"',
     "capture/kernel may not include src/capture/probe/a.h"),
    ("src/capture/event/x.c", '#include "broker/a.h"',
     "capture/event may not include src/broker/a.h"),
    ("bpf/x.c", '#include "src/base/a.h"', "bpf may not include src/base/a.h"),
])
def test_include_against_the_layers_fails(tmp_path, source, line, complaint):
    assert check(tmp_path, source, line) == (1, f"{source}:2: {complaint}")


def test_folder_outside_the_table_fails(tmp_path):
    status, output = check(tmp_path, "src/extra/x.c", "")
    assert status == 1
    assert "extra is no known layer" in output
