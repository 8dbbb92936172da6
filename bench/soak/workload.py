"""Processes, threads, libraries, Python functions and JIT code that all come and go."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from bench.commands import WORKLOADS, CannotRun, run
from bench.daemons import Cgroup

# How a function's name starts, for each part of the workload.
PARTS = ("short_process", "library_inline_", "jit_", "python_long_", "python_short_")
BUILD_ID = b"hotwick soakSERIAL00".hex()


@contextmanager
def churning(cgroup: Cgroup, scratch: Path) -> Iterator[Callable[[], None]]:
    """The result raises CannotRun if the workload has ended."""
    program, library = scratch / "churn", scratch / "library.so"
    run(["gcc", "-O2", "-g", "-pthread", WORKLOADS / "churn.c", "-o", program, "-ldl"])
    run(["gcc", "-O2", "-g", "-shared", "-fPIC", f"-Wl,--build-id=0x{BUILD_ID}",
         WORKLOADS / "churn_library.c", "-o", library])

    python = [sys.executable, "-I", "-S", str(WORKLOADS / "churn.py")]
    native = cgroup.start(["env", "-C", scratch, program, library, *python, "short"])
    processes = [native, cgroup.start([*python, "long"])]

    def check() -> None:
        if any(process.poll() is not None for process in processes):
            raise CannotRun("the workload failed")

    try:
        yield check
    finally:
        for process in processes:
            process.kill()
            process.wait()
        Path(f"/tmp/perf-{native.pid}.map").unlink(missing_ok=True)
