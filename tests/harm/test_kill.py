"""kill -9 at any moment harms no command, and leaves a readable recording and nothing else."""

import contextlib
import json
import os
import random
import re
import signal
import socket
import subprocess
import time
from pathlib import Path

import pytest

from support import hwk
from support.debug import BUILD_ID, debuginfod_environment, split
from support.faults import (EARLIER, WHOLE_RUN, has_python_names, parts_in, patient, read_until,
                            start_patient)
from support.host import require, wait_until
from support.stacks import Stacks

pytestmark = pytest.mark.root

NS_PER_SECOND = 10**9
MODES = {
    "bpf": ("record", "--engine", "bpf", "-o", "out.hwk"),
    "perf": ("record", "--engine", "perf", "-o", "out.folded"),
    "heap": ("heap", "-o", "out.html"),
    "sampled-heap": ("heap", "--sample", "64k", "--as-user=nobody", "-o", "out.hwk"),
    "watch": ("watch", "--cpu", 0, "-d", "1m", "-o", "out.svg"),
    "agent": ("agent", "-F", 499, "--interval", "1h", "-o", "out.html"),
}


@pytest.fixture(params=MODES)
def mode(request, store):
    arguments = MODES[request.param]
    if request.param == "agent":
        return ("agent", "--push", f"otlp={store().url}", *arguments[1:])
    return arguments


def bpf_objects(pid):
    found = set()
    for path in Path(f"/proc/{pid}/fdinfo").iterdir():
        with contextlib.suppress(OSError):
            found |= set(re.findall(r"^(prog|map|link)_id:\s+(\d+)", path.read_text(), re.M))
    return found


def loaded_bpf_objects():
    return {(kind, str(row["id"])) for kind in ("prog", "map", "link") for row in json.loads(
        subprocess.run([require("bpftool"), "-j", kind], capture_output=True).stdout)
        if "id" in row}


def kill(recorder):
    """Returns the BPF objects that it had. It is not reaped, so the test's end finds its group."""
    os.kill(recorder.pid, signal.SIGSTOP)
    os.waitid(os.P_PID, recorder.pid, os.WSTOPPED | os.WEXITED | os.WNOWAIT)
    objects = bpf_objects(recorder.pid)
    os.kill(recorder.pid, signal.SIGKILL)
    return objects


@pytest.mark.statistical
def test_all_but_the_last_second_stays_with_names(hotwick, folder, mode):
    output = folder / mode[-1]
    output.write_bytes(EARLIER)
    recorder = start_patient(hotwick, *mode, ms=300)
    printed = read_until(recorder.stdout, "waiting\n")
    (part,) = wait_until(lambda: parts_in(folder), "the file is begun")

    def is_named():
        """`report` would find native names by itself, so `info` has to vouch for those."""
        objects = hotwick.info(part)["objects"]
        metric = "alloc_count" if mode[0] == "heap" else "samples"
        stacks = Stacks.parse(hotwick.run("report", part, "-f", "folded", "--metric", metric,
                                          "--all-frames", status=None).stdout)
        return ("Py_BytesMain" in stacks.frames
                and any(row["has_symbols"] or row.get("has_only_exports")
                        for row in objects if "python" in row["path"])
                and (has_python_names(stacks) or "perf" in mode)
                and (any("random" in "".join(stack.kernel) for stack in stacks)
                     or mode[0] == "heap"))

    wait_until(is_named, "native, Python and kernel frames have names")
    killed_ns = time.time_ns()
    objects = kill(recorder)
    assert objects or "perf" in mode
    wait_until(lambda: not objects & loaded_bpf_objects(), "its BPF objects are gone")

    assert printed + hotwick.finish(recorder, -signal.SIGKILL).stdout == WHOLE_RUN
    assert output.read_bytes() == EARLIER
    assert set(folder.iterdir()) == {output, part}
    assert part.name.startswith("out-" if mode[0] == "watch" else output.name)
    info = hotwick.info(part)
    assert not info["finished"] and is_named()
    assert info["start_unix_ns"] + info["duration_ns"] > killed_ns - NS_PER_SECOND


@pytest.fixture
def slow_names(build, folder):
    """`app` has its debug file elsewhere, so its names wait for a server that does not answer.

    Gives the socket, and settings for a hotwick with one CPU and so with one worker.
    """
    split(build("chain.c", flags=["-g", *BUILD_ID]), folder / "app", folder / "away/app.debug")
    cpu = max(os.sched_getaffinity(0))
    with socket.create_server(("127.0.0.1", 0)) as server:
        environment = debuginfod_environment(folder, server.getsockname()[1])
        yield server, {"env": environment | {"DEBUGINFOD_TIMEOUT": "3600"},
                       "preexec_fn": lambda: os.sched_setaffinity(0, [cpu])}


@pytest.mark.parametrize("mode", ["bpf", "agent"], indirect=True)
def test_names_that_were_slow_are_found_by_the_reader(hotwick, folder, mode, slow_names):
    def report():
        return hotwick.run("report", part, "-f", "folded", status=None, **settings)

    _, settings = slow_names
    recorder = hotwick.start(*mode, "--", "sh", "-c", './app 400 >/dev/null; exec "$@"', "sh",
                             *patient(), stdin=subprocess.PIPE, **settings)
    (part,) = wait_until(lambda: parts_in(folder), "the file is begun")
    wait_until(lambda: re.search(r"early \(.*random\w*_\[k]", report().stdout),
               "kernel frames have names, although the worker is held up")
    kill(recorder)
    hotwick.finish(recorder, -signal.SIGKILL)
    assert "middle;leaf" not in report().stdout

    (folder / "away/app.debug").rename(folder / "app.debug")
    found = report()
    assert "main;outer;middle;leaf" in found.stdout and "Py_BytesMain" in found.stdout
    assert f"{folder}/app:" not in found.stderr

    (folder / "app.debug").unlink()
    (folder / "app").write_bytes(Path("/bin/sh").read_bytes())
    message = report().stderr
    assert f"{folder}/app: some frames have no name: found no file with build id" in message
    assert f"hotwick symbolize {part} --sysroot" in message


def test_agent_writes_samples_at_once_and_their_slow_names_later(hotwick, folder, store,
                                                                 slow_names):
    def samples():
        return hotwick.info(part)["samples"]

    server, settings = slow_names
    agent = hotwick.start("agent", "--push", f"otlp={store().url}", "-F", 499, "-o", "out.hwk",
                          "--", "sh", "-c", "./app 100; echo waiting; cat", stdin=subprocess.PIPE,
                          **settings)
    read_until(agent.stdout, "waiting\n")
    (part,) = wait_until(lambda: parts_in(folder), "the file is begun")
    wait_until(samples, "the samples are written")
    server.close()
    hotwick.finish(agent)

    assert "__libc_start_main" in hotwick.read(folder / "out.hwk").stacks.frames


@pytest.mark.parametrize("event", ["offcpu", "wall"])
def test_wait_that_still_lasts_is_in_the_file(hotwick, folder, event):
    def waited_ns():
        folded = hotwick.run("report", part, "-f", "folded", "--metric", "nanoseconds",
                             "--grep", "nanosleep", status=None).stdout
        return sum(int(line.split()[-1]) for line in folded.splitlines())

    started_ns = time.monotonic_ns()
    recorder = hotwick.start("record", "-e", event, "--", "sleep", "1h")
    (part,) = wait_until(lambda: parts_in(folder), "the file is begun")
    wait_until(lambda: waited_ns() > NS_PER_SECOND // 2, "parts of the wait are written")
    kill(recorder)

    assert waited_ns() < time.monotonic_ns() - started_ns


def test_any_moment_is_safe(hotwick, folder, mode):
    """The moments lie in the start, and in the end that follows the command's."""
    moments = random.Random(mode[0] + mode[-1])
    output = folder / mode[-1]
    objects = set()
    for at_end, latest_s in (False, 0.02), (False, 0.3), (True, 0.03), (True, 0.2):
        output.write_bytes(EARLIER)
        recorder = start_patient(hotwick, *mode, ms=10)
        printed = read_until(recorder.stdout, "waiting\n") if at_end else ""
        if at_end:
            recorder.stdin.close()
            recorder.stdin = None
        time.sleep(moments.uniform(0, latest_s))
        objects |= kill(recorder)

        # A command that was not released yet never starts.
        printed += hotwick.finish(recorder, None).stdout
        assert re.sub(r"out-.*\n", "", printed) in ("", WHOLE_RUN)
        for path in set(folder.iterdir()) - {output}:
            assert path.name.startswith("out")
            if path.suffix == ".svg":
                assert path.read_text().rstrip().endswith("</svg>")
            elif ".hwk" in path.name:
                hotwick.run("info", path)
            path.unlink()
        if output.read_bytes() != EARLIER:
            assert printed
            if output.suffix == ".hwk":
                assert hotwick.info(output)["finished"]
            assert output.suffix != ".html" or output.read_text().rstrip().endswith("</html>")
    wait_until(lambda: not objects & loaded_bpf_objects(), "its BPF objects are gone")


@pytest.mark.parametrize("output, part", [
    ("hotwick.hwk", "hotwick.hwk.0123abcd.part"), ("a b.html", "a b.html.hwk.0123abcd.part"),
])
@pytest.mark.parametrize("command", ["report", "info"])
def test_missing_output_points_to_the_newest_part(hotwick, folder, command, output, part):
    os.utime(hwk.example().save(folder / part.replace("0123", "ffff")), (1, 1))
    hwk.example().save(folder / part)
    (folder / f"{output}.notes.part").touch()

    message = hotwick.run(command, output, status=1).stderr
    assert re.search(f"hotwick report '?{part}'?$", message)


def test_killed_report_leaves_nothing(hotwick, folder):
    def has_output():
        with contextlib.suppress(FileNotFoundError):
            return any(os.readlink(fd).startswith(f"{folder}/")
                       for fd in Path(f"/proc/{report.pid}/fd").iterdir())

    report = hotwick.start("report", "-", "-o", "out.svg", stdin=subprocess.PIPE)
    wait_until(has_output, "the output is open")
    report.kill()
    report.wait()
    assert not os.listdir(folder)
