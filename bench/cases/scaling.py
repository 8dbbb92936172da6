"""Hotwick's own CPU time and memory for ten times the job.

The time is that of `record` and `report`, without the profiled program's. What a tenth of the small
job costs is taken off both, or start-up would make the small job look dear and hide a steep growth.
"""

import json
import os
import re
import signal
import statistics
import subprocess
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from bench import own_cost
from bench.commands import WORKLOADS, CannotRun, Command, run
from bench.harness import AtMostTimes, Case, Contender, Figure, Measurement
from bench.profilers import HOTWICK, Hotwick

RECORD = ("record", "-F", "4999")
GROWTH = 10
LIMIT = 1.3
FLOOR_RUNS = 3
WARM_UP_COUNT = 20  # as in scaled.c
SMALL, LARGE = "the small job", "ten times the job"
NUMBER_MARK = b"XXXXX"


@dataclass(frozen=True)
class Outcome:
    cpu_s: float
    peak_mb: float
    folded: str
    recording: Path


def named_units(outcome: Outcome) -> int:
    return sum(int(number) >= WARM_UP_COUNT
               for number in set(re.findall(r"unit_(\d+)", outcome.folded)))


def total(folded: str, frame: str) -> int:
    return sum(int(line.split()[-1]) for line in folded.splitlines() if frame in line)


@dataclass(frozen=True)
class Job:
    kind: str
    units: str
    count: int
    # How many of the units the recording holds.
    found: Callable[[Outcome], int]
    record: Command = RECORD
    report: Command = ()
    # For the ratio of peaks, where neither the stacks nor the live state grow with the job.
    memory_limit: float = 0

    @property
    def memory_figure(self) -> str:
        return f"scale-{self.kind}-memory"


@contextmanager
def started(command: Command, scratch: Path) -> Iterator[subprocess.Popen[str]]:
    try:
        process = subprocess.Popen(command, cwd=scratch, text=True, start_new_session=True,
                                   stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                                   stderr=subprocess.PIPE)
    except OSError as error:
        raise CannotRun(f"{command[0]}: {error.strerror}") from None
    with process:
        try:
            yield process
        finally:
            if process.returncode is None:
                with suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)


def perform(job: Job, scratch: Path, count: int) -> Outcome:
    recording = Hotwick("hotwick", scratch).recording
    record: Command = [HOTWICK, *job.record, "-o", recording]
    workload: Command = [scratch / "scaled", job.kind, str(count)]
    attaches = job.kind == "attached"

    with ExitStack() as stack:
        first = stack.enter_context(
            started(workload if attaches else [*record, "--", *workload], scratch))
        assert first.stdin and first.stdout and first.stderr
        if first.stdout.readline() != "ready\n":
            raise CannotRun(f"the workload did not start: {first.stderr.read().strip()}")
        # Start-up's noise is larger than the small job, so the clock starts after it.
        if attaches:
            recorder = stack.enter_context(started([*record, "-p", str(first.pid)], scratch))
            own_cost.wait_until_attaching(recorder)
            start_up_s = own_cost.cpu_seconds(recorder)
            own_cost.wait_until_quiet(recorder)
        else:
            recorder = first
            own_cost.wait_until_quiet(recorder)
            start_up_s = own_cost.cpu_seconds(recorder)
        first.stdin.close()
        recorded = own_cost.wait_for_end(recorder)

    folded = scratch / "report.folded"
    with started([HOTWICK, "report", recording, *job.report, "-o", folded], scratch) as reporter:
        reported = own_cost.wait_for_end(reporter)
    return Outcome(recorded.cpu_s - start_up_s + reported.cpu_s, recorded.peak_mb,
                   folded.read_text(), recording)


def make_libraries(scratch: Path, count: int) -> None:
    pattern = scratch / "pattern.so"
    run(["gcc", "-O2", "-shared", "-fPIC", f"-Wl,--build-id=0x{(4 * NUMBER_MARK).hex()}",
         WORKLOADS / "scaled_library.c", "-o", pattern])
    image = pattern.read_bytes()
    for number in range(WARM_UP_COUNT + count):
        (scratch / f"lib{number:05}.so").write_bytes(image.replace(NUMBER_MARK, b"%05d" % number))


def prepare(job: Job, scratch: Path) -> None:
    run(["gcc", "-O2", "-fomit-frame-pointer", "-pthread", WORKLOADS / "scaled.c", "-ldl",
         "-o", scratch / "scaled"])
    if job.kind == "libraries":
        make_libraries(scratch, GROWTH * job.count)


def both_sizes(job: Job, scratch: Path) -> list[Contender]:
    prepare(job, scratch)
    least = job.count // GROWTH
    floors = [perform(job, scratch, least) for _ in range(FLOOR_RUNS)]
    floor_s = statistics.median(outcome.cpu_s for outcome in floors)
    floor_mb = statistics.median(outcome.peak_mb for outcome in floors)

    def measure(count: int) -> Measurement:
        outcome = perform(job, scratch, count)
        counts = Hotwick("hotwick", scratch).counts()
        note = f"found {job.found(outcome):,} of {count:,} {job.units}, {counts.lost} lost"
        memory = Measurement(outcome.peak_mb, counts.complete_share, note)
        if not job.memory_limit and count > job.count:
            note += f"; {(outcome.peak_mb - floor_mb) * 2**20 / (count - least):,.0f} bytes each"

        # Where noise swallows the small job, the ratio must come out bad, not negative.
        microseconds = max(1e6 * (outcome.cpu_s - floor_s), 1) / (count - least)
        return Measurement(microseconds, counts.complete_share, note, {job.memory_figure: memory})

    return [Contender(LARGE, partial(measure, GROWTH * job.count)),
            Contender(SMALL, partial(measure, job.count))]


def case(job: Job, what: str) -> Case:
    sizes = f"{GROWTH * job.count:,} and {job.count:,} {what}"
    memory = Figure(job.memory_figure, f"the recorder's private memory for {sizes}", "MB",
                    AtMostTimes(job.memory_limit, SMALL))
    return Case(f"scale-{job.kind}", f"hotwick's CPU time for {sizes}", "µs each",
                AtMostTimes(LIMIT, SMALL), partial(both_sizes, job), rounds=3, warms_up=False,
                budget_s=60, others=(memory,) if job.memory_limit else ())


def seen_processes(outcome: Outcome) -> int:
    info = json.loads(run([HOTWICK, "info", outcome.recording, "--json"]).stdout)
    return int(info["processes"]) - WARM_UP_COUNT - 1


def probe_hits(outcome: Outcome) -> int:
    return total(outcome.folded, ";be_sampled") - WARM_UP_COUNT


def live_blocks(outcome: Outcome) -> int:
    return total(outcome.folded, ";make_blocks") - WARM_UP_COUNT


CASES = [
    case(Job("samples", "samples", 100_000, probe_hits, memory_limit=1.1,
             record=["record", "-e", "uprobe:./scaled:be_sampled"]), "samples of the same stack"),
    case(Job("threads", "threads", 200, named_units), "threads of a launched command"),
    # Reading symbols would fall inside the clock here, and it does not depend on threads.
    case(Job("attached", "threads", 200, named_units, record=[*RECORD, "-U", "--no-symbols"]),
         "threads of a running process"),
    case(Job("processes", "processes", 300, seen_processes, memory_limit=LIMIT), "short processes"),
    case(Job("libraries", "libraries", 100, named_units), "libraries"),
    case(Job("blocks", "blocks", 50_000, live_blocks, record=["heap"],
             report=["--metric", "live_count"]), "live heap blocks"),
]
