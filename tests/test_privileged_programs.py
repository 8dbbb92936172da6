"""A privileged program that a probed process starts runs as it would unprofiled."""

import os
import re
import shutil
import signal
import struct
import subprocess
from pathlib import Path

import pytest

from support import broker as wire
from support.builder import SOURCES
from support.heap import patched_bytes
from support.host import require, unavailable, wait_until
from test_broker import Broker, start_waiting

pytestmark = pytest.mark.root

NOT_FOLLOWED = "is set-uid, set-gid or has file capabilities, so it was not followed"
TAKEN_OUT = "took the uprobes out of pid"
GETPPID = ("record", "-e", "uprobe:libc:getppid")
# Version 2 and effective, with CAP_NET_BIND_SERVICE permitted.
CAPABILITY = struct.pack("5I", 0x02000001, 1 << 10, 0, 0, 0)


@pytest.fixture
def lent(hotwick):
    started = Broker(hotwick, "--allow-user", "nobody")
    yield started
    for connection in started.connections:
        connection.close()


@pytest.fixture
def plain(build):
    return build("broker_client.c")


@pytest.fixture
def set_uid(folder, plain):
    if os.statvfs(folder).f_flag & os.ST_NOSUID:
        unavailable("a file system that honours set-uid")
    path = folder / "set uid"
    shutil.copy(plain, path)
    path.chmod(0o4755)
    return path


@pytest.fixture
def starter(build):
    return build("starter.c")


@pytest.mark.parametrize(
    "how", ["execve", "execveat", "fexecve", "syscall", "thread", "fork", "vfork", "spawn"])
def test_set_uid_program_keeps_its_privilege(lent, starter, set_uid, how):
    result = lent.run(*GETPPID, "--", starter, how, set_uid, "euid")

    assert result.stdout == "0\n"
    assert f"{set_uid} {NOT_FOLLOWED}" in result.stderr
    assert TAKEN_OUT not in lent.log.read_text()
    assert lent.total("before") == 3
    assert lent.total("after") == (5 if how in ("fork", "vfork", "spawn") else 0)


def test_command_itself_may_be_set_uid(lent, set_uid):
    result = lent.run("heap", "--", set_uid, "euid")
    assert result.stdout.startswith("0\n")
    assert NOT_FOLLOWED in result.stderr


def test_script_gets_its_interpreters_privilege(lent, starter, set_uid, folder):
    set_uid.rename(folder / "interpreter")
    script = folder / "script"
    script.write_text("#! ./interpreter euid\n")
    script.chmod(0o755)
    assert lent.run(*GETPPID, "--", starter, "execve", "./script").stdout == "0\n"


@pytest.mark.parametrize("kind", ["set-gid", "capability"])
def test_other_privileges_are_kept(lent, starter, set_uid, kind):
    set_uid.chmod(0o2755 if kind == "set-gid" else 0o755)
    if kind == "capability":
        os.setxattr(set_uid, "security.capability", CAPABILITY)

    result = lent.run(*GETPPID, "--", starter, "execve", set_uid, "rights")
    assert result.stdout == ("0 0\n" if kind == "set-gid" else "65534 400\n")
    assert NOT_FOLLOWED in result.stderr


def test_stripped_static_program_may_start_one(lent, build, set_uid):
    static = build("starter.c", flags=("-static", "-s", "-DSTATIC"))
    result = lent.run(*GETPPID, "--allow-missing", "--", "sh", "-c", 'exec "$@"', "sh",
                      static, "execve", set_uid, "euid")
    assert result.stdout == "0\n"


@pytest.mark.parametrize("how", ["exec", "child"])
def test_go_program_may_start_one(lent, public_folder, set_uid, how):
    path = public_folder / "go-starter"
    if not path.exists():
        subprocess.run([require("go"), "build", "-ldflags=-s -w", "-o", path, "starter.go"],
                       cwd=SOURCES, check=True)
    result = lent.run("record", "-e", f"uprobe:{path}:main.main", "--", path, how, set_uid, "euid")
    assert result.stdout == "0\n"


def test_probes_return_if_the_exec_fails(lent, starter, set_uid):
    result = lent.run(*GETPPID, "--", starter, "failing", set_uid)
    assert (lent.total("before"), lent.total("after")) == (3, 5)
    assert "had no probes for a moment" in result.stderr


def test_root_lets_go_of_another_users_program_too(lent, starter, set_uid):
    result = lent.hotwick.run(*GETPPID, "--", require("setpriv"), "--reuid=65534", starter,
                              "fork", set_uid, "euid")
    assert result.stdout == "0\n"
    assert NOT_FOLLOWED in result.stderr
    assert (lent.total("before"), lent.total("after")) == (3, 5)


@pytest.mark.parametrize("command", [GETPPID, ("heap",)], ids=["uprobe", "heap"])
def test_exec_that_passes_no_gate_keeps_its_privilege(lent, starter, set_uid, command):
    assert lent.run(*command, "--", starter, "own", set_uid, "euid").stdout.startswith("0\n")
    assert TAKEN_OUT in lent.log.read_text()


@pytest.mark.parametrize("fate", [signal.SIGSTOP, signal.SIGINT, signal.SIGKILL])
def test_exec_needs_nothing_of_hotwick(lent, plain, set_uid, fate):
    target = start_waiting(lent.hotwick, plain, "wait", set_uid, "euid")
    recorder = lent.hotwick.start("heap", "--broker", lent.path, "-p", target.pid, user="nobody")
    wait_until(lambda: patched_bytes(target.pid), "the first probes are in place")

    recorder.send_signal(fate)
    assert lent.hotwick.finish(target, input="\n").stdout == "0\n"


def probe_entry(lent, pid, path):
    """Returns a new connection, and its lease of a probe on the program's first instruction."""
    connection = lent.connect()
    assert not connection.ask(wire.load(wire.LOAD_UPROBES)).code
    with open(path, "rb") as file:
        lease, = connection.ask(wire.uprobe(pid, entry_of(path)), [file.fileno()]).fds
    return connection, lease


def entry_of(path):
    return struct.unpack_from("Q", path.read_bytes(), 24)[0]


def has_breakpoint_at_entry(pid, path):
    start = int(re.search(rf"^(\w+)-.*{path}$", proc_text(pid, "maps"), re.MULTILINE)[1], 16)
    with open(f"/proc/{pid}/mem", "rb") as memory:
        memory.seek(start + entry_of(path))
        return memory.read(4) != path.read_bytes()[entry_of(path):][:4]


def proc_text(pid, name):
    return Path(f"/proc/{pid}/{name}").read_text()


def wait_until_stopped(pid):
    wait_until(lambda: "\nState:\tT" in proc_text(pid, "status"), f"pid {pid} has stopped")


@pytest.mark.parametrize("first", ["broker", "process"])
def test_privileged_program_runs_only_without_probes(lent, plain, set_uid, first):
    process = start_waiting(lent.hotwick, plain, "wait", set_uid, "wait", plain, "euid")
    _, lease = probe_entry(lent, process.pid, set_uid)
    worker = int(proc_text(lent.process.pid, f"task/{lent.process.pid}/children"))
    os.kill(worker, signal.SIGSTOP)
    wait_until_stopped(worker)
    print(file=process.stdin, flush=True)
    wait_until_stopped(process.pid)
    assert has_breakpoint_at_entry(process.pid, set_uid)

    if first == "process":
        process.send_signal(signal.SIGCONT)
        assert lent.hotwick.finish(process, -signal.SIGXCPU).stdout == ""
    os.kill(worker, signal.SIGCONT)
    if first == "broker":
        assert process.stdout.readline() == "ready\n"
        assert not has_breakpoint_at_entry(process.pid, set_uid)
        assert os.read(lease, 1) == b""
        assert lent.hotwick.finish(process, input="\n").stdout == "0\n"


@pytest.mark.parametrize("obstacle", ["blocked", "ignored", "second connection"])
def test_program_that_cannot_be_held_never_runs(lent, plain, set_uid, obstacle):
    options = {"blocked": ["--block-signal=XCPU"], "ignored": ["--ignore-signal=XCPU"]}
    process = start_waiting(lent.hotwick, "env", *options.get(obstacle, []), plain, "wait",
                            set_uid, "euid")
    for _ in range(1 if obstacle in options else 2):
        probe_entry(lent, process.pid, set_uid)
    assert lent.hotwick.finish(process, -signal.SIGKILL, input="\n").stdout == ""


@pytest.mark.parametrize("withdrawn", ["own", "other"])
def test_only_a_process_with_probes_is_held(lent, plain, set_uid, withdrawn):
    process = start_waiting(lent.hotwick, plain, "wait", set_uid, "euid")
    connection, lease = probe_entry(lent, process.pid, plain)

    pid = process.pid if withdrawn == "own" else connection.process.pid
    assert not connection.ask(wire.request(wire.WITHDRAW, struct.pack("i", pid))).code
    if withdrawn == "own":
        assert os.read(lease, 1) == b""
    assert lent.hotwick.finish(process, input="\n").stdout == "0\n"
    assert (TAKEN_OUT in lent.log.read_text()) == (withdrawn == "other")
