"""Runs `agent` and `watch` on a cgroup of the bench's own, and reads what they use."""

import ctypes
import os
import platform
import re
import secrets
import subprocess
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

from bench.commands import TIMEOUT_S, CannotRun, Command
from bench.profilers import HOTWICK

MB = 1 << 20
BPF_SYSCALL = {"x86_64": 321, "aarch64": 280}
BPF_ENABLE_STATS = 32


def total(key: str, text: str) -> int:
    """Adds up the numbers on the lines that start with `key`."""
    return sum(map(int, re.findall(rf"^{key}:?\s+(\d+)", text, re.MULTILINE)))


def threads_cpu_s(process: Path) -> float:
    return sum(int(path.read_text().split()[0]) for path in process.glob("task/*/schedstat")) / 1e9


def bpf_descriptors(process: Path) -> str:
    """What /proc says of a process's BPF maps and programs."""
    texts = []
    for path in (process / "fdinfo").iterdir():
        try:
            texts.append(path.read_text())
        except FileNotFoundError:
            continue
    return "".join(text for text in texts if "memlock" in text)


def unmapped_bpf_bytes(fdinfo: str, smaps: str) -> int:
    """What a process's BPF maps add to its resident memory, where a ring counts twice."""
    maps = re.findall(r"^map_type:.*\n(?:.*\n)*?memlock:\s+(\d+)", fdinfo, re.MULTILINE)
    mapped_kb = re.findall(r"bpf-map\n(?:.*\n)*?Rss: +(\d+)", smaps)
    return sum(map(int, maps)) - 1024 * sum(map(int, mapped_kb))


class Cgroup:
    def __init__(self, path: Path) -> None:
        self.path = path

    def start(self, command: Command) -> subprocess.Popen[bytes]:
        return subprocess.Popen(["sh", "-c", 'echo $$ >"$0" && exec "$@"',
                                 self.path / "cgroup.procs", *command], stdout=subprocess.DEVNULL)

    def cpu_seconds(self) -> float:
        return total("usage_usec", (self.path / "cpu.stat").read_text()) / 1e6


@contextmanager
def own_cgroup() -> Iterator[Cgroup]:
    """What still runs in it at the end is killed."""
    mounts = map(str.split, Path("/proc/self/mounts").read_text().splitlines())
    mount = next((fields[1] for fields in mounts if fields[2] == "cgroup2"), None)
    if not mount or not os.access(mount, os.W_OK):
        raise CannotRun("it needs root and a cgroup2 mount")
    own = Path("/proc/self/cgroup").read_text().split("0::")[-1].strip()
    path = Path(f"{mount}{own}/hotwick-bench-{secrets.token_hex(4)}")
    path.mkdir()
    try:
        yield Cgroup(path)
    finally:
        (path / "cgroup.kill").write_text("1")
        while "populated 1" in (path / "cgroup.events").read_text():
            time.sleep(0.05)
        path.rmdir()


@contextmanager
def timed_bpf_programs() -> Iterator[None]:
    """The kernel counts their run time for as long as the descriptor is open."""
    run_time = ctypes.c_uint32(0)
    fd = ctypes.CDLL(None).syscall(BPF_SYSCALL[platform.machine()], BPF_ENABLE_STATS,
                                   ctypes.byref(run_time), ctypes.sizeof(run_time))
    if fd < 0:
        raise CannotRun("the kernel does not time BPF programs for this user")
    try:
        yield
    finally:
        os.close(fd)


class Accepting(BaseHTTPRequestHandler):
    def take(self, body: bytes) -> None:
        pass

    def do_POST(self) -> None:
        self.take(self.rfile.read(int(self.headers["Content-Length"])))
        self.send_response(200)
        self.send_header("Content-Length", "0")
        self.end_headers()

    def log_message(self, format: str, *arguments: object) -> None:
        pass


@contextmanager
def store(handler: type[Accepting] = Accepting) -> Iterator[str]:
    """The address of a server that accepts every push."""
    with HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


class Daemon:
    def __init__(self, process: subprocess.Popen[bytes], log: Path) -> None:
        self.process = process
        self.log = log

    def folder(self) -> Path:
        if self.process.poll() is not None:
            raise CannotRun(f"hotwick ended early: {self.log.read_text().strip()}")
        return Path(f"/proc/{self.process.pid}")

    def cpu_seconds(self) -> float:
        """Of its threads, and of its BPF programs, which run on the target's time."""
        folder = self.folder()
        return threads_cpu_s(folder) + total("run_time_ns", bpf_descriptors(folder)) / 1e9

    def heap_mb(self) -> float:
        return total("RssAnon", (self.folder() / "status").read_text()) * 1024 / MB

    def peak_mb(self) -> float:
        """Peak resident memory plus BPF maps. Those that it has mapped count once."""
        maps = unmapped_bpf_bytes(bpf_descriptors(self.folder()),
                                  (self.folder() / "smaps").read_text())
        return (total("VmHWM", (self.folder() / "status").read_text()) * 1024 + maps) / MB


@contextmanager
def daemon(arguments: Command, cgroup: Cgroup, scratch: Path) -> Iterator[Daemon]:
    log = scratch / f"{arguments[0]}.log"
    with log.open("w") as stderr:
        process = subprocess.Popen([HOTWICK, *arguments, "--cgroup", cgroup.path], cwd=scratch,
                                   stdin=subprocess.DEVNULL, stderr=stderr,
                                   env=os.environ | {"no_proxy": "127.0.0.1"})
    try:
        yield Daemon(process, log)
    finally:
        process.terminate()
        process.wait(TIMEOUT_S)
