"""What the tests of pprof, OTLP and the stores' protocols share."""

import io
import re
import socket
import subprocess
import time
import urllib.request
from collections import Counter, namedtuple

from support import hwk
from support.host import REPOSITORY, TIMEOUT_S

ENCODE_REQUESTS = REPOSITORY / "build" / "tests" / "unit" / "encode-requests"
CONTAINER = "0123456789abcdef" * 4

Request = namedtuple("Request", "target content_type samples body")


def encode_requests(protocol, recording, *labels):
    """The requests that the agent would make of a recording."""
    output = io.BytesIO(subprocess.check_output(
        [ENCODE_REQUESTS, protocol, recording, *labels], timeout=TIMEOUT_S))
    requests = []
    while line := output.readline().decode():
        target, content_type, samples, size = line.split()
        requests.append(Request(target, content_type, int(samples), output.read(int(size))))
    return requests


def post(url, body, content_type="application/x-protobuf"):
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    request = urllib.request.Request(url, body, {"Content-Type": content_type})
    opener.open(request, timeout=TIMEOUT_S).close()


def free_address():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return "127.0.0.1:%d" % server.getsockname()[1]


def report_stacks(hotwick, *arguments, threads=True):
    """What `report -f folded` shows, without the suffixes that tell a frame's kind."""
    stacks = Counter()
    for line in hotwick.run("report", "-f", "folded", *arguments).stdout.splitlines():
        stack, value = line.rsplit(" ", 1)
        stack = re.sub(r"_\[[ikj]\](?=;|$)", "", stack)
        stacks[stack if threads else stack.partition(";")[2]] += int(value)
    return stacks


def fold(*names):
    return ";".join(name.replace(";", ":") for name in names)


def started_now(profile):
    """Stores refuse what is old."""
    profile.rows["totals"] = [(time.time_ns(), *profile.rows["totals"][0][1:])]
    return profile


def varied():
    """Inlines, the kernel, Python, a frame without a name, a cut stack and two processes."""
    profile = hwk.example()
    profile.property("host", "alder")
    profile.runtime("/bin/python3", [(0x401000, 0x402000)])
    profile.sample("main", profile.frame("outer", "middle", "inner", file="src/a.c", line=12),
                   count=7)
    profile.sample("main", profile.frame(path="/lib/libz.so", address=0x1a40, offset=0x40), count=3)
    profile.sample(profile.frame("Py_BytesMain", path="/bin/python3"),
                   profile.frame("work", kind=hwk.RUNTIME, file="app.py"),
                   profile.frame("gc_collect_main", path="/bin/python3", address=0x5000),
                   count=5, thread="script", pid=20, tid=21, container=CONTAINER)
    return started_now(profile)


def long_name(index, size):
    """It has about that size once it is escaped, and a quarter of it in the recording."""
    return f"f{index}".ljust(size // 4, "\x01")


def many_stacks(count, name_bytes):
    """That many samples, each in a function of its own."""
    profile = hwk.Profile()
    for index in range(count):
        profile.sample(long_name(index, name_bytes))
    return started_now(profile)
