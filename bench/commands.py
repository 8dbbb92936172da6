"""Runs the programs that are measured."""

import os
import signal
import subprocess
import sys
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

WORKLOADS = Path(__file__).resolve().parent / "workloads"
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "hotwick-dev"
TIMEOUT_S = 300
REASON_LINES = 3

Command = Sequence[str | Path]


class CannotRun(Exception):
    """Says why a program gave no result."""


@dataclass(frozen=True)
class Finished:
    stdout: str
    seconds: float


def run(command: Command, output: Path | None = None) -> Finished:
    """With `output`, standard output goes to that file."""
    if not output:
        return _run(command, subprocess.PIPE)
    with output.open("wb") as file:
        return _run(command, file.fileno())


def _run(command: Command, destination: int) -> Finished:
    name = Path(command[0]).name
    start = time.perf_counter()
    try:
        process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=destination,
                                   stderr=subprocess.PIPE, errors="replace", start_new_session=True)
    except OSError as error:
        raise CannotRun(f"{name}: {error.strerror}") from None

    try:
        stdout, stderr = process.communicate(timeout=TIMEOUT_S)
    except subprocess.TimeoutExpired:
        raise CannotRun(f"{name} ran for over {TIMEOUT_S} s") from None
    finally:
        if process.returncode is None:
            os.killpg(process.pid, signal.SIGKILL)
            process.wait()
    seconds = time.perf_counter() - start

    if process.returncode:
        reason = " ".join(stderr.strip().splitlines()[:REASON_LINES])
        raise CannotRun(f"{name} exited with {process.returncode}: {reason}")
    return Finished(stdout or "", seconds)


def stop(number: int, _: object) -> None:
    """Running programs and the scratch folder go too. A second signal must not cut that short."""
    signal.signal(number, lambda *_: None)
    sys.exit(128 + number)


def compile_templates(scratch: Path) -> Command:
    """The C++ compilation that `./dev demo` profiles too."""
    return ["g++", "-O2", "-c", WORKLOADS / "templates.cpp", "-o", scratch / "templates.o"]
