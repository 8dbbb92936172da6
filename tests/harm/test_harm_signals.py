"""A program runs on unharmed when hotwick is stopped or killed, at whatever moment."""

import itertools
import random
import signal
import statistics
import time

import pytest

from support.harm import (INTRUSIVE_MODES, MODES, Job, every_intrusive_mode,
                          launched_and_attached)
from support.heap import heap_program
from support.host import slow, wait_until
from support.processes import NS_PER_MS
from support.workloads import WORKLOADS, bench  # noqa: F401

pytestmark = pytest.mark.root

MAX_PAUSE_MS = 250

# A hotwick that is stopped or dead cannot tell when its command ends, or how. This parent does.
REPORTING_SHELL = ("sh", "-c", ': >"$0"; "$@"; echo $? >"$0"')


def spread(first):
    """Pairs each workload with two ways to profile it, so that all six are used in turn."""
    ways = list(itertools.product((False, True), INTRUSIVE_MODES))
    for index, workload in enumerate(WORKLOADS):
        for step in (0, 4):
            attached, mode = ways[(first + index + step) % len(ways)]
            case = pytest.param if workload == "bash" else slow
            yield case(workload, mode, attached,
                       id=f"{workload}-{mode}-{'attached' if attached else 'launched'}")


@pytest.fixture
def sleep_up_to(request):
    """Sleeps for a random share of a time. The test's name is the seed."""
    generator = random.Random(request.node.name)
    return lambda seconds: time.sleep(generator.uniform(0, seconds))


@pytest.fixture
def run_with_signal(hotwick, bench, sleep_up_to):  # noqa: F811
    """Signals hotwick during the workload, which must then end as it does bare. Returns the Job."""
    def run(number, mode, attached):
        status = hotwick.folder / "status"
        job = bench.start(hotwick, mode, attached, parent=(*REPORTING_SHELL, status))
        wait_until(status.exists, "the job has begun")
        sleep_up_to(bench.bare_s)
        job.signal_hotwick(number)

        bench.assert_as_bare(job, int(wait_until(status.read_text, "the job has ended")))
        return job
    return run


@pytest.mark.parametrize("workload, mode, attached", list(spread(0)))
def test_program_ends_as_unprofiled_while_hotwick_is_stopped(run_with_signal, mode, attached):
    job = run_with_signal(signal.SIGSTOP, mode, attached)

    # With a job of a few milliseconds, hotwick may have ended before the signal came.
    assert job.hotwick_state in "TZ"
    job.signal_hotwick(signal.SIGCONT)
    job.finish()
    job.info()


@pytest.mark.parametrize("workload, mode, attached", list(spread(1)))
def test_program_ends_as_unprofiled_after_hotwick_is_killed(run_with_signal, mode, attached):
    run_with_signal(signal.SIGKILL, mode, attached)


@pytest.mark.parametrize("number", [signal.SIGSTOP, signal.SIGKILL], ids=["stopped", "killed"])
@pytest.mark.parametrize("mode", ["heap", "sample"])
def test_children_that_are_just_starting_print_nothing(hotwick, build, sleep_up_to, mode, number):
    """The loader complains on standard error if a preloaded library has gone."""
    for _ in range(5):
        job = Job(hotwick, [heap_program(build, "harm_spawner.c")], MODES[mode])
        job.wait_for_lines(1)
        sleep_up_to(0.05)
        job.signal_hotwick(number)
        job.wait_for_lines(3)

        job.close_input()
        job.signal_hotwick(signal.SIGCONT)
        job.finish()
        assert job.stderr == ""


@pytest.mark.statistical
@pytest.mark.parametrize("seed", [0, slow(1)])
@launched_and_attached
@every_intrusive_mode
def test_stopped_hotwick_pauses_the_program_for_a_moment_at_most(
        hotwick, build, sleep_up_to, mode, attached, seed):
    # The rounds after the signal allocate more often than hotwick's buffers have room for.
    job = Job(hotwick, [heap_program(build, "harm_rounds.c"), 3000], MODES[mode], attached)
    job.wait_for_lines(10)
    sleep_up_to(0.1)
    stopped_ns = time.monotonic_ns()
    job.signal_hotwick(signal.SIGSTOP)
    job.wait_for_lines(40)
    rounds = [map(int, line.split()) for line in job.lines]

    assert job.hotwick_state == "T"
    job.close_input()
    job.signal_hotwick(signal.SIGCONT)
    job.assert_succeeds()
    assert job.info()["samples"] > 0

    # Waiting for a CPU is the doing of the machine's other load.
    before_ms, after_ms = [], []
    for end_ns, elapsed_ns, queued_ns in rounds:
        times = before_ms if end_ns < stopped_ns else after_ms
        times.append(max(elapsed_ns - queued_ns, 0) / NS_PER_MS)
    usual_ms = statistics.median(before_ms)
    # A round of up to twice the usual time is noise.
    pauses_ms = [round(ms - usual_ms) for ms in after_ms if ms > 2 * usual_ms]
    assert sum(pauses_ms) <= MAX_PAUSE_MS, f"a round usually takes {usual_ms:.1f} ms"
