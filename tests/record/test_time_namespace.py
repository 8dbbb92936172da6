"""A time namespace shifts a process's clocks, but not the kernel's timestamps."""

import json
import time

import pytest

from support.host import require
from support.stacks import Stacks
from support.stores.mock_store import reply

pytestmark = pytest.mark.root

NAPS_NS = 20 * 10_000_000


def shifted(seconds, *options):
    return (require("unshare"), "--time", f"--monotonic={seconds}", f"--boottime={2 * seconds}",
            *options)


@pytest.fixture(params=[86400, -5])
def inside(request, hotwick):
    """Runs hotwick in a time namespace."""
    return lambda *arguments, status=0: hotwick.finish(
        hotwick.spawn(*shifted(request.param, "--fork"), hotwick.binary, *arguments), status)


@pytest.mark.statistical
def test_waits_and_sample_times(hotwick, inside, build):
    inside("record", "-e", "wall", "-o", "wall.hwk", "--", build("forks_and_naps.c"))
    report = hotwick.run("report", "wall.hwk", "-f", "folded", "--metric", "nanoseconds",
                         "--from", "0.000001", "--to", "4")
    naps = Stacks.parse(report.stdout).through("nap")
    assert NAPS_NS <= naps.total < 10 * NAPS_NS, naps


def test_heap_holds_children_for_their_probes(hotwick, inside, build):
    inside("heap", "--mmap", "-o", "heap.hwk", "--", build("forks_and_naps.c"))
    info = json.loads(hotwick.run("info", "heap.hwk", "--json").stdout)
    assert (info["lost"], info["warnings"]) == (0, [])


def test_attached_recording_ends_in_time(hotwick, inside, build):
    target = hotwick.spawn(build("chain.c"), 60000)
    inside("record", "-p", target.pid, "-d", "0.3", "-o", "attached.hwk")
    assert hotwick.run("report", "attached.hwk", "-f", "folded", "--from", "0.1").stdout


@pytest.mark.statistical
def test_agent_dates_its_pushes_and_retries(inside, build, store):
    otlp = store(reply(503))
    before_ns = time.time_ns()
    inside("agent", "-F", 499, "--interval", "100ms", "--push", f"otlp={otlp.url}", "--",
           build("chain.c"), 300)
    assert otlp.samples > 100
    assert all(before_ns < push.start_ns < time.time_ns() for push in otlp.accepted)


@pytest.mark.statistical
@pytest.mark.parametrize("seconds", [86400, -5])
def test_jitdump_of_a_target_in_another_namespace(hotwick, build, seconds):
    stacks = hotwick.record(*shifted(seconds, "--fork"), build("toy_jit.c"),
                            "dump:one", "dump:two", "dump:three").stacks
    for name in ("one", "two", "three"):
        assert stacks.share(f"{name}_[j]") > 0.25, stacks
