"""A privileged program that a probed process starts runs as it would unprofiled."""

import os
import shutil
import signal
import struct
import subprocess

import pytest

from support import broker as wire
from support.builder import SOURCES
from support.host import require, unavailable
from test_broker import Broker, start_waiting

pytestmark = pytest.mark.root

NOT_FOLLOWED = "is set-uid, set-gid or has file capabilities, so it was not followed"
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


@pytest.mark.parametrize("withdrawn", ["own", "other"])
def test_only_a_process_without_probes_is_spared(lent, plain, set_uid, withdrawn):
    process = start_waiting(lent.hotwick, plain, "wait", set_uid, "euid")
    connection = lent.connect()
    assert not connection.ask(wire.load(wire.LOAD_UPROBES)).code
    with open(plain, "rb") as file:
        entry = struct.unpack_from("Q", file.read(32), 24)[0]
        lease, = connection.ask(wire.uprobe(process.pid, entry), [file.fileno()]).fds

    pid = process.pid if withdrawn == "own" else connection.process.pid
    assert not connection.ask(wire.request(wire.WITHDRAW, struct.pack("i", pid))).code
    if withdrawn == "own":
        assert os.read(lease, 1) == b""
        assert lent.hotwick.finish(process, input="\n").stdout == "0\n"
    else:
        lent.hotwick.finish(process, -signal.SIGKILL, input="\n")
