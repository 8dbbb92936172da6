"""What it costs to track a loop that does nothing but allocate, and a browser."""

import re
import resource
import shlex
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from bench.commands import WORKLOADS, CannotRun, Command, Finished, run
from bench.harness import AtLeast, AtMostTimes, Case, Contender, Measurement
from bench.profilers import HOTWICK, Hotwick

SAMPLE = ("--sample", "524288")
SAMPLED_PAIRS = 20_000_000
EXACT_PAIRS = 100_000
BASELINE = f"{EXACT_PAIRS} pairs"
EMPTY_PROBES = HOTWICK.parent / "tests" / "unit" / "empty-probes"

# What a leak finder needs: each live block's size and stack.
BPFTRACE_SCRIPT = """
uprobe:LIBRARY:malloc /pid == cpid/ { @size[tid] = arg0; }
uretprobe:LIBRARY:malloc /pid == cpid/ { @live[retval] = @size[tid]; @stacks[ustack] = count(); }
uprobe:LIBRARY:free /pid == cpid/ { delete(@live[arg0]); }
"""


@dataclass(frozen=True)
class Loop:
    """What the workload says of its own run."""

    pair_ns: float
    allocated_bytes: float
    parent_peak_kb: float

    @classmethod
    def of(cls, finished: Finished) -> "Loop":
        found = re.search(r"^result (.*)$", finished.stdout, re.MULTILINE)
        if not found:
            raise CannotRun("the workload did not finish")
        return cls(*map(float, found[1].split()))


class HeapProfiler(Hotwick):
    def __init__(self, scratch: Path, options: Sequence[str] = ()) -> None:
        super().__init__("hotwick", scratch, options)

    def wrap(self, command: Command) -> Command:
        return [HOTWICK, "heap", "-o", self.recording, *self.options, "--", *command]

    def allocated_bytes(self) -> int:
        folded = run([HOTWICK, "report", self.recording, "-f", "folded", "--metric", "alloc_bytes"])
        return sum(int(line.split()[-1]) for line in folded.stdout.splitlines())

    def beside(self, value: float) -> Measurement:
        counts = self.counts()
        return Measurement(value, counts.complete_share, f"{counts.lost} lost")


def workload(scratch: Path, *flags: str | Path) -> Path:
    program = scratch / "allocations"
    run(["gcc", "-O2", "-fomit-frame-pointer", WORKLOADS / "allocations.c", "-o", program, *flags])
    return program


def cpu_seconds(command: Command) -> float:
    """Of the command and all that it waited for."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    run(command)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def sampled_cost(scratch: Path) -> list[Contender]:
    command: Command = [workload(scratch), str(SAMPLED_PAIRS)]
    hotwick = HeapProfiler(scratch, SAMPLE)

    def added_ns(profiled: Command) -> float:
        return 1e9 * (cpu_seconds(profiled) - cpu_seconds(command)) / SAMPLED_PAIRS

    heaptrack: Command = ["heaptrack", "-o", scratch / "heaptrack", *command]
    return [Contender("hotwick", lambda: hotwick.beside(added_ns(hotwick.wrap(command)))),
            Contender("heaptrack", lambda: Measurement(added_ns(heaptrack)))]


def sampled_accuracy(scratch: Path) -> list[Contender]:
    hotwick = HeapProfiler(scratch, SAMPLE)
    command = hotwick.wrap([workload(scratch), str(SAMPLED_PAIRS)])

    def measure() -> Measurement:
        truth = Loop.of(run(command)).allocated_bytes
        return hotwick.beside(100 * (1 - abs(hotwick.allocated_bytes() - truth) / truth))

    return [Contender("hotwick", measure)]


def exact_cost(scratch: Path, by_probes: bool) -> list[Contender]:
    # bpftrace probes every process that maps a file, so it gets a copy that no other maps.
    installed = Path(run(["gcc", "-print-file-name=libjemalloc.so"]).stdout.strip()).resolve()
    if not installed.exists():
        raise CannotRun("jemalloc is not installed")
    library = shutil.copy(installed, scratch / installed.name)
    command = [str(workload(scratch, library, f"-Wl,-rpath,{scratch}")), str(EXACT_PAIRS)]
    # With --mmap, a shared allocator gets the probes that a linked-in one always has.
    hotwick = HeapProfiler(scratch, ["--mmap"] if by_probes else [])

    def pair_us(profiled: Command) -> float:
        return Loop.of(run(profiled)).pair_ns / 1000

    script = BPFTRACE_SCRIPT.replace("LIBRARY", str(library))
    bpftrace = ["bpftrace", "-o", "/dev/null", "-e", script, "-c", shlex.join(command)]
    empty = Contender("hotwick's probes, doing nothing",
                      lambda: Measurement(pair_us([EMPTY_PROBES, library, *command])))
    return [Contender("hotwick", lambda: hotwick.beside(pair_us(hotwick.wrap(command)))),
            Contender("bpftrace", lambda: Measurement(pair_us(bpftrace))),
            *([empty] if by_probes else [])]


def browser(scratch: Path) -> list[Contender]:
    page = scratch / "page.html"
    page.write_text("<p id=sum></p><script>sum.textContent = 40 + 2</script>")
    profile = scratch / "profile"
    command: Command = [
        "chromium", "--headless", "--no-sandbox", "--disable-gpu", "--no-first-run",
        "--disable-background-networking", "--disable-component-update", "--disable-sync",
        "--host-resolver-rules=MAP * ~NOTFOUND", f"--user-data-dir={profile}", "--dump-dom",
        page.as_uri()]
    hotwick = HeapProfiler(scratch)

    def seconds(profiled: Command) -> float:
        """Until the browser ends, so without the writing of the recording."""
        shutil.rmtree(profile, ignore_errors=True)
        run(profiled)
        return float((scratch / "seconds").read_text())

    timed: Command = ["bash", "-c", 'TIMEFORMAT=%R; { time "$@" 2>/dev/null; } 2>"$0"',
                      scratch / "seconds", *command]
    return [Contender("hotwick", lambda: hotwick.beside(seconds(hotwick.wrap(timed)))),
            Contender("no profiler", lambda: Measurement(seconds(timed)))]


def memory(scratch: Path) -> list[Contender]:
    program = workload(scratch)
    hotwick = HeapProfiler(scratch)

    def measure(pairs: int) -> Measurement:
        loop = Loop.of(run(hotwick.wrap([program, str(pairs)])))
        return hotwick.beside(loop.parent_peak_kb / 1024)

    return [Contender(f"{pairs} pairs", partial(measure, pairs))
            for pairs in (10 * EXACT_PAIRS, EXACT_PAIRS)]


CASES = [
    Case("heap-sampled", "CPU time that a sampled heap profile adds to a malloc and free loop",
         "ns a pair", AtMostTimes(0.05, "heaptrack"), sampled_cost, rounds=3),
    Case("heap-estimate", "accuracy of the sampled estimate of allocated bytes", "%",
         AtLeast(90), sampled_accuracy, rounds=3),
    Case("heap-exact", "jemalloc's malloc and free, every call counted, 16 frames deep",
         "µs a pair", AtMostTimes(0.25, "bpftrace"), partial(exact_cost, by_probes=False),
         budget_s=30),
    Case("heap-probed", "the same through probes, as for a running process", "µs a pair",
         AtMostTimes(0.25, "bpftrace"), partial(exact_cost, by_probes=True), budget_s=30),
    Case("heap-browser", "headless Chromium, whose allocator is linked in, showing a page", "s",
         AtMostTimes(5, "no profiler"), browser, rounds=3),
    Case("heap-memory", "the recorder's peak memory at ten times the calls, same live set", "MB",
         AtMostTimes(1.2, BASELINE), memory, rounds=1),
]
