"""A command that shows whether it was harmed, and the ways to record it."""

import os
import re
import resource
import subprocess
from pathlib import Path

from support.builder import source_path

PYTHON = "/usr/bin/python3"
WHOLE_RUN = "started\nwaiting\nended\n"
EARLIER = b"an earlier file"
RAISE_LIMIT = "raise the limit on open files (ulimit -n)"


def patient(ms=100):
    """It prints WHOLE_RUN, and before the last line waits until its input is closed."""
    return (PYTHON, "-IS", "-c", source_path("patient.py").read_text(), ms)


def start_patient(hotwick, *arguments, ms=100, **popen):
    return hotwick.start(*arguments, "--", *patient(ms), stdin=subprocess.PIPE, **popen)


def read_until(stream, text):
    """One byte at a time, since communicate() does not see what a buffer has taken."""
    seen = b""
    while not seen.endswith(text.encode()):
        byte = stream.buffer.raw.read(1)
        assert byte, seen
        seen += byte
    return seen.decode()


def parts_in(folder):
    return sorted(Path(folder).glob("*.part"))


def has_python_names(stacks):
    return any(frame.startswith("early (") for frame in stacks.frames)


def descriptor_limits(soft, hard=None):
    return {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (soft, hard or soft))}


def enough_descriptors():
    """The perf engine takes four for each CPU."""
    return 64 + 4 * os.sysconf("SC_NPROCESSORS_CONF")


def limited(kind, value):
    return lambda: resource.setrlimit(kind, (value, resource.RLIM_INFINITY))


def take_memory_away(pid):
    data_kb = re.search(r"VmData:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())[1]
    resource.prlimit(pid, resource.RLIMIT_DATA, (int(data_kb) * 1024 // 8, resource.RLIM_INFINITY))
