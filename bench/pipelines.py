"""The whole way from a command to its named stacks in a file, and what that way costs."""

import json
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from bench.commands import CACHE, CannotRun, Command, run
from bench.harness import Contender, Measurement
from bench.meters import Cost, Meter, readings_of, warming_cpu_s
from bench.profilers import HOTWICK, PERF_DWARF, Counts, Hotwick, Perf, Profiler

SAMPLY = CACHE / "samply" / "bin" / "samply"
PERF_BEST = "perf dwarf, best flags"
PERF_NO_INLINE = "perf dwarf, script --no-inline"
SAMPLY_IMPORT = "perf dwarf, samply import"

# Names the recorder, which is the shell's parent, and prints when the command starts and ends.
WRAPPER = 'echo $PPID >"$0"; echo $EPOCHREALTIME; "$@" >/dev/null && echo $EPOCHREALTIME'


@dataclass(frozen=True)
class RecorderCost(Cost):
    """Its seconds count from the command's end."""

    # The part of its CPU time that a longer recording would not add to: the start, first symbols.
    warming_cpu_s: float


@dataclass(frozen=True)
class Outcome:
    name: str
    recorder: RecorderCost
    converter: Cost
    file_bytes: int
    counts: Counts

    def wait_ms(self) -> Measurement:
        return self._both(1000 * self.recorder.seconds, 1000 * self.converter.seconds, sum)

    def cpu_us_per_sample(self, with_warming: bool) -> Measurement:
        scale = 1e6 / self.counts.samples
        recorder_s = self.recorder.cpu_s - (0 if with_warming else self.recorder.warming_cpu_s)
        return self._both(scale * recorder_s, scale * self.converter.cpu_s, sum)

    def peak_mb(self) -> Measurement:
        return self._both(self.recorder.peak_mb, self.converter.peak_mb, max)

    def size_as(self, figure: str) -> dict[str, Measurement]:
        """For `Measurement.others`. perf's file is the same whoever converts it."""
        size = self.counts.beside(self.file_bytes / self.counts.samples)
        return {figure: size} if self.name in ("hotwick", PERF_BEST) else {}

    def _both(self, recorder: float, converter: float,
              join: Callable[[list[float]], float]) -> Measurement:
        return replace(self.counts.beside(join([recorder, converter])),
                       note=f"{recorder:.1f} to record, {converter:.1f} to convert")


class Recorder:
    """Several converters may read one recording; one that has read it already gets a new one."""

    def __init__(self, profiler: Profiler, command: Command, frequency_hz: int) -> None:
        self.profiler = profiler
        self.command = command
        self.frequency_hz = frequency_hz
        self.readers: set[str] = set()
        self.cost: RecorderCost | None = None

    def record_for(self, reader: str) -> RecorderCost:
        if not self.cost or reader in self.readers:
            self.cost = self._record()
            self.readers.clear()
        self.readers.add(reader)
        return self.cost

    def _record(self) -> RecorderCost:
        scratch = self.profiler.scratch
        outer, inner = Meter(scratch / "outer.time"), Meter(scratch / "inner.time")
        command: Command = ["bash", "-c", WRAPPER, scratch / "pid", *inner.prefix, *self.command]
        self.profiler.recording.unlink(missing_ok=True)
        with readings_of(scratch / "pid") as readings:
            printed = run([*outer.prefix, *self.profiler.recorder(command, self.frequency_hz)])
            now = time.time()

        started, ended = map(float, printed.stdout.replace(",", ".").split())
        both = outer.cost(now - ended)
        during = [reading for reading in readings if reading.unix_time < ended]
        return RecorderCost(both.seconds, both.cpu_s - inner.cost(0).cpu_s,
                            both.peak_mb + (during[-1].maps_mb if during else 0),
                            warming_cpu_s(during, started))


def _pipe(name: str, recorder: Recorder, converter: Command,
          count: Callable[[Path], Counts]) -> Outcome:
    recorded = recorder.record_for(name)
    scratch = recorder.profiler.scratch
    meter, output = Meter(scratch / "converter.time"), scratch / "converted"
    converted = meter.cost(run([*meter.prefix, *converter], output).seconds)

    counts = count(output)
    output.unlink()
    if not counts.samples:
        raise CannotRun("the recording holds no samples")
    return Outcome(name, recorded, converted, recorder.profiler.recording.stat().st_size, counts)


def _count_script(output: Path) -> Counts:
    return Perf.count_script(output.read_text(errors="replace"))


def _count_samply(output: Path) -> Counts:
    """Its file holds addresses, and does not tell which stacks are whole."""
    threads = json.loads(output.with_name("samply.json").read_text())["threads"]
    return Counts(sum(thread["samples"]["length"] for thread in threads), None, 0)


def pipelines(scratch: Path, command: Command, frequency_hz: int,
              measure: Callable[[Outcome], Measurement], *, plain_name: str = PERF_DWARF,
              shares_recording: bool = False) -> list[Contender]:
    """Hotwick, perf with its best flags, plain perf, and samply's converter.

    Plain perf is PERF_DWARF or PERF_NO_INLINE. With `shares_recording`, only its script is plain.
    """
    hotwick = Hotwick("hotwick", scratch)
    best = Perf(PERF_BEST, scratch, ["--call-graph", "dwarf", "--no-bpf-event"])
    plain = best if shares_recording else Perf(PERF_DWARF, scratch, ["--call-graph", "dwarf"])
    recorders = {each: Recorder(each, command, frequency_hz) for each in (hotwick, best, plain)}
    plain_options = ["--no-inline"] if plain_name == PERF_NO_INLINE else []

    ways: list[tuple[str, Profiler, Command, Callable[[Path], Counts]]] = [
        (hotwick.name, hotwick, [HOTWICK, "report", hotwick.recording, "-f", "folded"],
         lambda _: hotwick.counts()),
        (PERF_BEST, best, best.script("--no-inline"), _count_script),
        (plain_name, plain, plain.script(*plain_options), _count_script),
        (SAMPLY_IMPORT, best, [SAMPLY, "import", "--save-only", "--unstable-presymbolicate",
                               "-o", scratch / "samply.json", best.recording], _count_samply),
    ]

    def measured(name: str, profiler: Profiler, converter: Command,
                 count: Callable[[Path], Counts]) -> Measurement:
        return measure(_pipe(name, recorders[profiler], converter, count))

    return [Contender(way[0], partial(measured, *way)) for way in ways]
