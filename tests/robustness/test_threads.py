"""Every command that has threads, built with ThreadSanitizer. Any report fails its test."""

import os
import pty
import select
import shlex
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from support.cgroups import Cgroup
from support.host import REPOSITORY, require, unavailable, wait_until
from support.processes import ENDLESS_MS
from support.runner import Hotwick
from support.stacks import Stacks
from support.stores.mock_store import HANG, reply, walk

pytestmark = pytest.mark.slow

BUILT = REPOSITORY / "build-thread" / "hotwick"
# Several files with symbols, C++ names and DWARF, so that the workers overlap.
MIX = '"$0" 100 & "$1" -Sc "sum(range(3000000))" & "$2" -fsyntax-only -xc++ -include map /dev/null'


@pytest.fixture(scope="module")
def launcher(public_folder):
    """
    `launcher(PROGRAM)` is a script that runs it. The sanitizer cannot start where addresses have
    over 28 random bits, so they get none, unless a container forbids that.
    """
    fixed = f"{require('setarch')} -R"
    is_forbidden = subprocess.run([*fixed.split(), "true"], capture_output=True).returncode

    def write(program):
        script = public_folder / f"{program.name}-launcher"
        script.write_text(f'#!/bin/sh\nexec {"" if is_forbidden else fixed} {program} "$@"\n')
        script.chmod(0o755)
        return script
    return write


@pytest.fixture(scope="module")
def sanitized(public_folder, launcher):
    if not BUILT.is_file():
        unavailable(f"{BUILT} does not exist; ./dev test --slow builds it")
    assert b"__tsan_read" in BUILT.read_bytes()
    copy = public_folder / "hotwick-thread"
    shutil.copy(BUILT, copy)
    return launcher(copy)


@pytest.fixture
def take_reports(folder, monkeypatch):
    """Reports go to files, so that neither an exit status nor a terminal can hide one."""
    logs = folder / "reports"
    logs.mkdir()
    logs.chmod(0o777)
    # Without io_sync=0, any use of a shared descriptor would count as ordering two threads.
    monkeypatch.setenv("TSAN_OPTIONS", f"log_path={logs}/report atexit_sleep_ms=0 io_sync=0")

    def take():
        paths = list(logs.iterdir())
        text = "".join(path.read_text() for path in paths)
        for path in paths:
            path.unlink()
        return text
    return take


@pytest.fixture
def hotwick(sanitized, folder, take_reports):
    runner = Hotwick(sanitized, folder)
    yield runner
    runner.end_processes()
    if reports := take_reports():
        pytest.fail(reports, pytrace=False)


@pytest.fixture
def mix(build):
    return ["sh", "-c", MIX + "; wait", build("chain.c", flags=["-g"]), sys.executable,
            require("g++")]


def test_a_race_would_be_caught(hotwick, build, launcher, take_reports):
    program = launcher(build("race.c", flags=["-fsanitize=thread"]))
    hotwick.finish(hotwick.spawn(program), status=None)
    assert "data race" in take_reports()


def test_names_while_recording(hotwick, mix, engine):
    assert "leaf" in hotwick.record(*mix, engine=engine, frequency=999).stacks.frames


def test_symbolize(hotwick, mix):
    recording = hotwick.record(*mix, frequency=999, options=["--no-symbols"])
    hotwick.run("symbolize", recording.path, "-o", "named.folded")
    assert ";leaf" in (hotwick.folder / "named.folded").read_text()


def test_downloads_beside_pushes(hotwick, mix, store):
    otlp, debuginfod = store(), store()
    hotwick.folder.chmod(0o755)  # root uses no cache in a folder that others can write to
    environment = os.environ | {"DEBUGINFOD_URLS": debuginfod.url,
                                "DEBUGINFOD_CACHE_PATH": str(hotwick.folder / "cache")}
    hotwick.run("agent", "--push", f"otlp={otlp.url}", "-F", 499, "--interval", "100ms", "--", *mix,
                env=environment)
    assert otlp.accepted and list((hotwick.folder / "cache").glob("*/"))


@pytest.mark.root
@pytest.mark.parametrize("command, metric", [
    pytest.param(["heap"], ["--metric", "alloc_count"], id="heap"),
    pytest.param(["record", "-e", "uprobe:libc:malloc"], [], id="uprobe"),
])
def test_probes_of_a_family(hotwick, command, metric):
    hotwick.run(*command, "-o", "out.hwk", "--", "sh", "-c", "ls | sort | wc; ls")
    stacks = Stacks.parse(hotwick.run("report", "out.hwk", "-f", "folded", *metric).stdout)
    assert {"ls", "sort", "wc"} <= stacks.threads


def test_agent_with_failing_stores_and_scrapes(agent, store):
    otlp = store(reply(503), reply(400), reply(200, b"\x0a\x02\x08\x01"))
    pyroscope = store(otherwise=HANG)
    agent.start("--push", f"otlp={otlp.url}", "--push", f"pyroscope={pyroscope.url}",
                "--queue-size", "8k", "--timeout", "1h", "--flush-timeout", "200ms")

    def scrape(_):
        wait_until(lambda: agent.metrics()["delivered_requests_total"] > 2 and
                   agent.metrics("pyroscope")["dropped_requests_total"], "both queues have moved")

    with ThreadPoolExecutor() as scrapers:
        list(scrapers.map(scrape, range(2)))
    assert "dropped from the full queue" in agent.stop()


@pytest.mark.root
def test_profile_is_compacted_while_names_are_read(hotwick, build, mix, store):
    """A perf map that doubles makes the agent start its profile anew."""
    otlp = store()
    grow = ['sh:yes "$CODE 1 old" | head -n %d >> "$MAP"' % (10_000 << i) for i in range(3)]
    steps = [step for command in grow for step in (command, "run:one", "pause")]
    hotwick.run("agent", "--push", f"otlp={otlp.url}", "-F", 999, "--interval", "100ms", "--", "sh",
                "-c", f'{shlex.join(map(str, mix))} & "$@"; wait', "sh", build("toy_jit.c"), *steps)
    assert b"one" in {text for push in otlp.accepted for text in walk(push.body, 2, 5)}


def test_top(hotwick, build):
    target = hotwick.spawn(build("chain.c"), ENDLESS_MS)
    controller, terminal = pty.openpty()
    with open(controller, "r+b", buffering=0) as screen, open(terminal, "r+b", buffering=0):
        top = hotwick.start("top", "--interval", "100ms", "-p", target.pid, stdin=terminal,
                            stdout=terminal, env=os.environ | {"TERM": "xterm"})
        shown = bytearray()

        def has_shown(text):
            while select.select([screen], [], [], 0)[0]:
                shown.extend(screen.read(1 << 16))
            return text in shown

        wait_until(lambda: has_shown(b"leaf"), "top shows a name")
        screen.write(b"\r")
        wait_until(lambda: has_shown(b"Callers"), "top shows callers")
        screen.write(b"q")
        wait_until(lambda: has_shown(b"") and top.poll() is not None, "top ends")
        hotwick.finish(top)


@pytest.mark.root
def test_watch_with_history(hotwick, build):
    cgroup = Cgroup()
    try:
        if not (cgroup.path / "cpu.pressure").exists():
            unavailable("needs a kernel with PSI")
        hotwick.spawn(build("stall.c"), "cpu", 0, ENDLESS_MS,
                      preexec_fn=lambda: (cgroup.path / "cgroup.procs").write_text("0"))
        result = hotwick.run("watch", "--cgroup", cgroup.path, "--cpu", 5, "-d", "200ms",
                             "--before", "5s", "--count", 2)
        assert len(result.stdout.split()) == 2
    finally:
        hotwick.end_processes()
        cgroup.remove()


@pytest.mark.root
def test_client_of_the_broker(hotwick, mix):
    path, log = hotwick.folder / "socket", hotwick.folder / "log"
    with log.open("w") as stderr:
        hotwick.start("broker", "--socket", path, "--allow-user", "nobody", stderr=stderr,
                      stdout=subprocess.DEVNULL)
    wait_until(lambda: "listening on" in log.read_text(), "the broker listens")
    recording = hotwick.record(*mix, frequency=999, user="nobody",
                               options=["--broker", path, "-e", "cpu", "-e", "uprobe:libc:getenv"])
    assert any(frame.endswith("_[k]") for frame in recording.stacks.frames)
