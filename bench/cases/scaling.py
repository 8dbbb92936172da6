"""Hotwick's own CPU time and memory for ten times the job.

The time is that of `record` and `report`, without the profiled program's. What a job of no units
costs is taken off, or start-up would make the small job look dear and hide a steeper growth.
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
from bench.harness import AtMostTimes, Case, Contender, Measurement
from bench.profilers import HOTWICK, Hotwick

FREQUENCY_HZ = 4999
GROWTH = 10
LIMIT = 1.3
EMPTY_RUNS = 5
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
    record: Command = ("record", "-F", str(FREQUENCY_HZ))
    report: Command = ()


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
        recorder = (stack.enter_context(started([*record, "-p", str(first.pid)], scratch))
                    if attaches else first)
        own_cost.wait_until_quiet(recorder)
        # Attaching is part of the job. Otherwise start-up is over, and its noise can stay out.
        start_up_s = 0 if attaches else own_cost.cpu_seconds(recorder)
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


def both_sizes(job: Job, scratch: Path, figure: Callable[[Outcome, int], float]) -> list[Contender]:
    def measure(count: int) -> Measurement:
        outcome = perform(job, scratch, count)
        counts = Hotwick("hotwick", scratch).counts()
        return Measurement(figure(outcome, count), counts.complete_share,
                           f"found {job.found(outcome):,} of {count:,} {job.units}, "
                           f"{counts.lost} lost, peak {outcome.peak_mb:.1f} MB")

    return [Contender(LARGE, partial(measure, GROWTH * job.count)),
            Contender(SMALL, partial(measure, job.count))]


def time_per_unit(job: Job, scratch: Path) -> list[Contender]:
    prepare(job, scratch)
    empty_s = statistics.median(perform(job, scratch, 0).cpu_s for _ in range(EMPTY_RUNS))

    def microseconds(outcome: Outcome, count: int) -> float:
        # Where noise is larger than the job, the ratio must come out bad, not negative.
        return 1e6 * max(outcome.cpu_s - empty_s, 1e-6) / count

    return both_sizes(job, scratch, microseconds)


def peak_memory(job: Job, scratch: Path) -> list[Contender]:
    prepare(job, scratch)
    return both_sizes(job, scratch, lambda outcome, _: outcome.peak_mb)


def time_case(job: Job, what: str) -> Case:
    return Case(f"scale-{job.kind}",
                f"hotwick's CPU time for {GROWTH * job.count:,} and {job.count:,} {what}",
                "µs each", AtMostTimes(LIMIT, SMALL), partial(time_per_unit, job),
                rounds=3, warms_up=False)


def memory_case(job: Job, limit: float) -> Case:
    return Case(f"scale-{job.kind}-memory",
                f"the recorder's peak memory for {GROWTH * job.count:,} and {job.count:,} "
                f"{job.units} with the same stacks",
                "MB", AtMostTimes(limit, SMALL), partial(peak_memory, job),
                rounds=1, warms_up=False)


def seen_processes(outcome: Outcome) -> int:
    info = json.loads(run([HOTWICK, "info", outcome.recording, "--json"]).stdout)
    return int(info["processes"]) - WARM_UP_COUNT - 1


SAMPLES = Job("samples", "samples", 2500, lambda outcome: total(outcome.folded, ";keep_spinning"))
THREADS = Job("threads", "threads", 200, named_units)
ATTACHED = Job("attached", "threads", 200, named_units)
PROCESSES = Job("processes", "processes", 400, seen_processes)
LIBRARIES = Job("libraries", "libraries", 100, named_units)
BLOCKS = Job("blocks", "blocks", 50_000,
             lambda outcome: total(outcome.folded, ";make_blocks") - WARM_UP_COUNT,
             record=["heap"], report=["--metric", "live_count"])

CASES = [
    time_case(SAMPLES, "samples"),
    time_case(THREADS, "threads of a launched command"),
    time_case(ATTACHED, "threads of a running process"),
    time_case(PROCESSES, "short processes"),
    time_case(LIBRARIES, "libraries"),
    time_case(BLOCKS, "live heap blocks"),
    memory_case(SAMPLES, 1.1),
    memory_case(PROCESSES, LIMIT),
]
