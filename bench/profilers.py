"""Hotwick and its peers behind one interface."""

import json
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from bench.commands import Command, Finished, run
from bench.harness import Contender, Measurement

HOTWICK = Path(__file__).resolve().parent.parent / "build" / "hotwick"
DEFAULT_FREQUENCY_HZ = 999

PERF_FRAME_POINTERS = "perf -g"
PERF_DWARF = "perf dwarf"


@dataclass(frozen=True)
class Counts:
    samples: int
    complete: int | None
    lost: int
    note: str = ""

    @property
    def complete_share(self) -> float | None:
        """Lost samples count against the profiler."""
        taken = self.samples + self.lost
        return self.complete / taken if taken and self.complete is not None else None

    def percent_as(self, figure: str) -> dict[str, Measurement]:
        """For `Measurement.others`; empty if the share is not known."""
        share = self.complete_share
        return {} if share is None else {figure: Measurement(100 * share, note=f"{self.lost} lost")}

    def beside(self, value: float) -> Measurement:
        return Measurement(value, self.complete_share, self.note)


class Profiler(ABC):
    """Each `record` replaces the recording that the other methods read."""

    def __init__(self, name: str, scratch: Path, options: Sequence[str] = ()) -> None:
        self.name = name
        self.scratch = scratch
        self.options = options
        self.recording = scratch / f"{name}.recording"

    @abstractmethod
    def recorder(self, command: Command, frequency_hz: int) -> Command: ...

    def record(self, command: Command, frequency_hz: int = DEFAULT_FREQUENCY_HZ) -> Finished:
        return run(self.recorder(command, frequency_hz))

    @abstractmethod
    def report(self) -> Finished: ...

    @abstractmethod
    def counts(self) -> Counts: ...


class Hotwick(Profiler):
    def recorder(self, command: Command, frequency_hz: int) -> Command:
        return [HOTWICK, "record", "-o", self.recording, "-F", str(frequency_hz), *self.options,
                "--", *command]

    def report(self) -> Finished:
        return run([HOTWICK, "report", self.recording])

    def counts(self) -> Counts:
        info = json.loads(run([HOTWICK, "info", self.recording, "--json"]).stdout)
        return Counts(info["samples"], info["complete"], info["lost"], f"{info['engine']} engine")


class Perf(Profiler):
    # perf does not say whether a stack is whole, so its frames are judged, in perf's favour.
    ROOT = re.compile(r" (_start|__libc_start_\w+|start_thread|_*clone3?)\b")
    DYNAMIC_LINKER = re.compile(r"/ld-[^/]*\)$")
    KERNEL_FRAME = re.compile(r"\s*ffff[0-9a-f]{12} ")

    def _perf(self, *arguments: str | Path) -> Command:
        return ["perf", "--buildid-dir", self.scratch / "perf-cache", *arguments]

    def recorder(self, command: Command, frequency_hz: int) -> Command:
        # Without -e, perf takes a hardware counter where there is one: another interrupt.
        return self._perf("record", "-o", self.recording, "-e", "cpu-clock",
                          "-F", str(frequency_hz), *self.options, "--", *command)

    def report(self) -> Finished:
        return run(self._perf("report", "-i", self.recording, "--stdio"))

    def script(self, *options: str) -> Command:
        """Its output is what `count_script` takes."""
        return self._perf("script", "-i", self.recording, "--max-stack", "1024",
                          "--show-lost-events", *options)

    def counts(self) -> Counts:
        return self.count_script(
            run(self.script("-F", "tid,ip,sym,dso", "--no-inline", "--no-demangle")).stdout)

    @classmethod
    def count_script(cls, script: str) -> Counts:
        blocks = ([line for line in block.splitlines() if "PERF_RECORD_LOST" not in line]
                  for block in script.split("\n\n"))
        stacks = [lines[1:] for lines in blocks if lines]
        lost = sum(map(int, re.findall(r"PERF_RECORD_LOST lost (\d+)", script)))
        return Counts(len(stacks), sum(map(cls.is_complete, stacks)), lost)

    @classmethod
    def is_complete(cls, frames: Sequence[str]) -> bool:
        """Takes the lines that `perf script` prints for one sample, innermost first."""
        user = [frame for frame in frames if not cls.KERNEL_FRAME.match(frame)]
        if not user:
            return bool(frames)
        return any(map(cls.ROOT.search, user)) or bool(cls.DYNAMIC_LINKER.search(user[-1]))


def contenders(profilers: Sequence[Profiler],
               measure: Callable[[Profiler], Measurement]) -> list[Contender]:
    return [Contender(profiler.name, partial(measure, profiler)) for profiler in profilers]
