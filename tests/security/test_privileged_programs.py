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
from support.broker_process import Broker, start_waiting
from support.builder import SOURCES
from support.heap import patched_bytes
from support.host import require, unavailable, wait_until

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
    "how", ["execve", "execveat", "fexecve", "thread", "fork", "vfork", "spawn"])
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
                       cwd=SOURCES / "probes", check=True)
    result = lent.run("record", "-e", f"uprobe:{path}:main.main", "--", path, how, set_uid, "euid")
    assert result.stdout == "0\n"


def test_probes_return_if_the_exec_fails(lent, starter, set_uid):
    result = lent.run(*GETPPID, "--", starter, "failing", set_uid)
    assert (lent.total("before"), lent.total("after")) == (3, 5)
    assert ", 0 lost" in result.stderr


def test_root_lets_go_of_another_users_program_too(lent, starter, set_uid):
    result = lent.hotwick.run(*GETPPID, "--", require("setpriv"), "--reuid=65534", starter,
                              "fork", set_uid, "euid")
    assert result.stdout == "0\n"
    assert NOT_FOLLOWED in result.stderr
    assert (lent.total("before"), lent.total("after")) == (3, 5)


@pytest.mark.parametrize("how", ["own", "syscall"])
@pytest.mark.parametrize("command", [GETPPID, ("heap", "--mmap")], ids=["uprobe", "heap"])
def test_exec_past_the_library_keeps_its_privilege(lent, starter, set_uid, command, how):
    assert lent.run(*command, "--", starter, how, set_uid, "euid").stdout.startswith("0\n")
    assert TAKEN_OUT in lent.log.read_text()


@pytest.mark.parametrize("fate", [signal.SIGSTOP, signal.SIGINT, signal.SIGKILL])
def test_exec_needs_nothing_of_hotwick(lent, plain, set_uid, fate):
    target = start_waiting(lent.hotwick, plain, "wait", set_uid, "euid")
    recorder = lent.hotwick.start("heap", "--broker", lent.path, "-p", target.pid, user="nobody")
    wait_until(lambda: patched_bytes(target.pid), "the first probes are in place")

    recorder.send_signal(fate)
    assert lent.hotwick.finish(target, input="\n").stdout == "0\n"


def probe_entry(lent, pid, path, semaphore=0):
    """Returns a new connection, and its lease of a probe on the program's first instruction."""
    connection = lent.connect()
    assert not connection.load(wire.LOAD_UPROBES).code
    with open(path, "rb") as file:
        request = wire.uprobe(pid, entry_of(path), semaphore=semaphore)
        lease, = connection.ask(request, [file.fileno()]).fds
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


def stop_workers(lent):
    workers = proc_text(lent.process.pid, f"task/{lent.process.pid}/children").split()
    for worker in map(int, workers):
        os.kill(worker, signal.SIGSTOP)
        wait_until_stopped(worker)
    return [int(worker) for worker in workers]


def start_exec_with_stopped_workers(lent, process):
    workers = stop_workers(lent)
    print(file=process.stdin, flush=True)
    wait_until_stopped(process.pid)
    return workers


def signal_state(pid):
    return re.findall(r"\n(?:SigPnd|ShdPnd|SigBlk|SigIgn):.*", proc_text(pid, "status"))


@pytest.mark.parametrize("connections", [1, 2])
@pytest.mark.parametrize("last", ["broker", "user"])
def test_privileged_program_runs_only_without_probes(lent, plain, set_uid, connections, last):
    process = start_waiting(lent.hotwick, plain, "wait", set_uid, "wait", plain, "euid")
    leases = [probe_entry(lent, process.pid, set_uid)[1] for _ in range(connections)]
    workers = start_exec_with_stopped_workers(lent, process)
    for worker in workers[1:]:
        os.kill(worker, signal.SIGCONT)
        lent.wait_for(TAKEN_OUT)
        wait_until_stopped(process.pid)
    assert has_breakpoint_at_entry(process.pid, set_uid)

    if last == "user":
        process.send_signal(signal.SIGCONT)
        fatal = signal.SIGSYS if connections == 1 else signal.SIGXFSZ
        assert lent.hotwick.finish(process, -fatal).stdout == ""
    os.kill(workers[0], signal.SIGCONT)
    if last == "broker":
        assert process.stdout.readline() == "ready\n"
        assert not has_breakpoint_at_entry(process.pid, set_uid)
        assert [os.read(lease, 1) for lease in leases] == [b""] * connections
        assert lent.hotwick.finish(process, input="\n").stdout == "0\n"


@pytest.mark.parametrize("options, connections", [
    (["--block-signal=SYS,XCPU", "--ignore-signal=XFSZ,SEGV"], 2), ([], 9)], ids=["few", "all"])
def test_held_program_keeps_its_signal_state(lent, plain, set_uid, options, connections):
    process = start_waiting(lent.hotwick, "env", "--default-signal", *options, plain, "wait",
                            set_uid, "wait", plain, "euid")
    before = signal_state(process.pid)
    for _ in range(connections):
        probe_entry(lent, process.pid, set_uid)
    print(file=process.stdin, flush=True)

    assert process.stdout.readline() == "ready\n", (process.wait(), lent.log.read_text())
    assert lent.log.read_text().count(TAKEN_OUT) == connections
    assert signal_state(process.pid) == before
    assert lent.hotwick.finish(process, input="\n").stdout == "0\n"


def test_users_own_signal_is_not_taken_for_the_brokers(lent, plain, set_uid):
    process = start_waiting(lent.hotwick, plain, "wait", set_uid, "euid")
    probe_entry(lent, process.pid, set_uid)
    worker, = start_exec_with_stopped_workers(lent, process)
    process.send_signal(signal.SIGABRT)
    os.kill(worker, signal.SIGCONT)
    assert lent.hotwick.finish(process, -signal.SIGABRT).stdout == ""


def test_program_that_cannot_be_held_never_runs(lent, plain, set_uid):
    process = start_waiting(lent.hotwick, "env", "--block-signal", plain, "wait", set_uid, "euid")
    probe_entry(lent, process.pid, set_uid)
    assert lent.hotwick.finish(process, -signal.SIGKILL, input="\n").stdout == ""


@pytest.mark.parametrize("place", ["its data", "elsewhere"])
def test_semaphore_changes_no_privileged_programs_data(lent, plain, set_uid, place):
    """The kernel raises a semaphore from -1 to 0, and refuses to lower it again."""
    process = start_waiting(lent.hotwick, plain, "wait", set_uid, "data")
    offset = set_uid.read_bytes().index(b"\xff\xffmarked") if place == "its data" else 1 << 30
    probe_entry(lent, process.pid, set_uid, offset)

    status, output = (-signal.SIGKILL, "") if place == "its data" else (0, "-1\n")
    assert lent.hotwick.finish(process, status, input="\n").stdout == output


def test_guard_outlasts_a_connection_whose_semaphores_may_be_in_an_exec(lent, plain, set_uid):
    """From outside, a process that has just hidden itself looks like one that is in the exec."""
    process = start_waiting(lent.hotwick, plain, "later-secret", set_uid, "euid")
    connection, lease = probe_entry(lent, process.pid, plain, 1 << 30)
    print(file=process.stdin, flush=True)
    assert process.stdout.readline() == "ready\n"

    assert not connection.ask(wire.request(wire.WITHDRAW, struct.pack("i", process.pid))).code
    connection.close()
    assert lent.hotwick.finish(process, input="\n").stdout == "0\n"
    assert TAKEN_OUT in lent.log.read_text()
    lent.assert_all_released()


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
