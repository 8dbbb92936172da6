"""Control groups that tests make."""

import os
import secrets
from pathlib import Path

from support.host import unavailable, wait_until


class Cgroup:
    """A cgroup of the test's own, below the one that the test runs in."""

    def __init__(self):
        mounts = map(str.split, Path("/proc/self/mounts").read_text().splitlines())
        mount = next((fields[1] for fields in mounts if fields[2] == "cgroup2"), None)
        if not mount or not os.access(mount, os.W_OK):
            unavailable("needs a writable cgroup2 mount")
        own = Path("/proc/self/cgroup").read_text().split("0::")[-1].strip()
        self.name = f"{own.rstrip('/')}/hotwick-test-{secrets.token_hex(4)}"
        self.path = Path(mount + self.name)
        self.path.mkdir()

    def add(self, process, below=""):
        (self.path / below).mkdir(parents=True, exist_ok=True)
        (self.path / below / "cgroup.procs").write_text(str(process.pid))

    def remove(self):
        wait_until(lambda: "populated 0" in (self.path / "cgroup.events").read_text(), "it empties")
        for path, _, _ in os.walk(self.path, topdown=False):
            os.rmdir(path)
