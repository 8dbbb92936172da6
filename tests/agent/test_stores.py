"""What the agent sends, as the Collector's real receiver and a stand-in for Pyroscope take it."""

import pytest

from support import hwk, wire
from support.stores.collector import Collector
from support.stores.pyroscope import Pyroscope

CPU_SAMPLES = "process_cpu:samples:count:cpu:nanoseconds"
CPU_TIME = "process_cpu:cpu:nanoseconds:cpu:nanoseconds"
GRPC_LIMIT_BYTES = 4 * 1024 * 1024


@pytest.fixture
def collector(hotwick):
    return Collector(hotwick)


@pytest.fixture
def pyroscope():
    with Pyroscope() as server:
        yield server


@pytest.fixture
def push(folder):
    """Saves a profile as hotwick.hwk, and sends and returns the requests that carry it."""
    def run(store, profile, *labels):
        protocol = "otlp" if isinstance(store, Collector) else "pyroscope"
        recording = wire.started_now(profile).save(folder / "hotwick.hwk")
        requests = wire.encode_requests(protocol, recording, *labels)
        for request in requests:
            wire.post(store.url + request.target, request.body, request.content_type)
        return requests
    return run


def one_sample(event="cpu", metric="nanoseconds", **settings):
    profile = hwk.Profile(event, ("samples", metric))
    profile.sample("main", count=3, **settings)
    return profile


@pytest.mark.slow
def test_large_otlp_profiles_are_split(hotwick, collector, push):
    requests = push(collector, wire.many_stacks(1000, name_bytes=9000))
    assert 3 <= len(requests) <= 6
    assert max(len(request.body) for request in requests) < GRPC_LIMIT_BYTES
    assert sum(request.samples for request in requests) == 1000
    assert collector.stacks() == wire.report_stacks(hotwick)


@pytest.mark.slow
def test_a_stack_too_large_for_any_request_is_cut_and_marked(collector, push):
    profile = hwk.Profile()
    profile.sample(*(wire.long_name(index, 50_000) for index in range(100)), "leaf")
    [request] = push(collector, profile)
    [stack] = collector.stacks()
    assert len(request.body) < GRPC_LIMIT_BYTES
    assert stack.startswith("app;[truncated];f") and stack.endswith(";leaf")


@pytest.mark.slow
@pytest.mark.parametrize("event, metric, sample_type, total", [
    ("cpu", "nanoseconds", ("samples", "count"), 3),
    ("offcpu", "nanoseconds", ("off_cpu", "nanoseconds"), 3 * hwk.PERIOD_NS),
    ("wall", "nanoseconds", ("wall", "nanoseconds"), 3 * hwk.PERIOD_NS),
    ("page-faults", "events", ("page_faults", "count"), 3 * hwk.PERIOD_NS),
])
def test_otlp_has_one_type_for_each_event(collector, push, event, metric, sample_type, total):
    push(collector, one_sample(event, metric))
    [profile] = collector.profiles()
    assert (profile.type(), profile.stacks()) == (sample_type, {"app;main": total})


@pytest.mark.slow
def test_the_users_labels_win(collector, push):
    push(collector, wire.varied(), "host.name=node-1", "service.name=shop", "team=a,b\udcff")
    resource = collector.profiles()[0].resource
    assert (resource["host.name"], resource["service.name"]) == ("node-1", "shop")
    assert resource["team"] == r"a,b\xff"


@pytest.mark.slow
def test_nothing_is_sent_for_no_samples(collector, pyroscope, push):
    assert push(collector, hwk.Profile()) == push(pyroscope, hwk.Profile()) == []


@pytest.mark.parametrize("make", [wire.varied, hwk.hostile])
def test_pyroscope_gets_the_stacks_of_the_report(hotwick, pyroscope, push, make):
    push(pyroscope, make())
    for type_id, metric in ((CPU_SAMPLES, "samples"), (CPU_TIME, "nanoseconds")):
        expected = wire.report_stacks(hotwick, "--metric", metric, threads=False)
        assert pyroscope.stacks(type_id) == expected


def test_processes_with_equal_labels_share_a_request(pyroscope, push):
    profile = one_sample(cgroup="/system.slice/web.service", container=wire.CONTAINER)
    profile.property("host", "alder")
    for pid in range(100, 200):
        profile.sample("main", pid=pid, tid=pid)
    assert [request.samples for request in push(pyroscope, profile)] == [3, 100]
    assert pyroscope.ingested[0].labels == {
        "service_name": "web", "host_name": "alder", "process_executable_name": "app",
        "container_id": wire.CONTAINER, "systemd_unit_name": "web.service"}


@pytest.mark.parametrize("count, name_bytes", [(16_100, 1), (1000, 5000)])
def test_large_pyroscope_profiles_are_split(hotwick, pyroscope, push, count, name_bytes):
    requests = push(pyroscope, wire.many_stacks(count, name_bytes))
    assert 2 <= len(requests) <= 10
    assert len({part.time_ns // 1_000_000 for part in pyroscope.ingested}) == len(requests)
    assert pyroscope.stacks(CPU_SAMPLES) == wire.report_stacks(hotwick, threads=False)


def test_pyroscope_keeps_the_leaf_of_a_deep_stack(pyroscope, push):
    profile = hwk.Profile()
    profile.sample(*[profile.frame("recurse")] * 1500, "日" * 21_000 + "\x01" * 2000)
    push(pyroscope, profile)
    [stack] = pyroscope.stacks(CPU_SAMPLES)
    assert stack == "[truncated];" + "recurse;" * 998 + "日" * 20_000 + "…"


@pytest.mark.parametrize("event, metric, type_id", [
    ("offcpu", "nanoseconds", "waiting:waiting:nanoseconds:waiting:nanoseconds"),
    ("wall", "nanoseconds", "wall:wall:nanoseconds:wall:nanoseconds"),
    ("cpu-migrations", "events", "events:events:count:cpu_migrations:count"),
    ("kprobe:alloc_pages", "events", "events:events:count:kprobe_alloc_pages:count"),
])
def test_pyroscope_files_only_cpu_time_as_cpu_time(pyroscope, push, event, metric, type_id):
    push(pyroscope, one_sample(event, metric))
    assert [part.stacks for part in pyroscope.ingested] == [{type_id: {"main": 3 * hwk.PERIOD_NS}}]


def test_labels_are_made_legal_for_pyroscope(pyroscope, push):
    push(pyroscope, one_sample(), "service.name=café {eu}", "k8s.node-name=a,b=c&d+e%", "9z=\udcff",
         "__name__=x", "long=" + "é" * 2000, "k" * 2000 + "=v", "process_executable_name=mine")
    assert pyroscope.ingested[0].labels == {
        "service_name": "café _eu_", "k8s_node_name": "a_b=c&d+e%", "_9z": r"\xff", "_name__": "x",
        "long": "é" * 1024, "k" * 1024: "v", "process_executable_name": "mine"}


def test_labels_past_pyroscopes_limit_cost_no_profile(pyroscope, push):
    push(pyroscope, one_sample(), *(f"key{index}=v" for index in range(40)))
    assert {"service_name", "key0", "key23"} <= pyroscope.ingested[0].labels.keys()


SPIN = """
import time
def spin():
    while time.process_time() < 1:
        sum(range(1000))
spin()
"""


@pytest.mark.slow
@pytest.mark.root
def test_the_agent_gives_both_stores_the_stacks_of_the_report(hotwick, collector, pyroscope):
    hotwick.run("agent", "--push", f"otlp={collector.url}", "--push", f"pyroscope={pyroscope.url}",
                "-F", 999, "--interval", "500ms", "--label", "env=test", "-o", "hotwick.hwk", "--",
                "/usr/bin/python3", "-c", SPIN)
    stacks = collector.stacks()
    assert stacks == wire.report_stacks(hotwick)
    assert sum(count for stack, count in stacks.items() if "spin (<string>)" in stack) > 500
    assert pyroscope.stacks(CPU_TIME) == wire.report_stacks(
        hotwick, "--metric", "nanoseconds", threads=False)

    assert len(collector.messages()) > 1
    assert {profile.resource["env"] for profile in collector.profiles()} == {"test"}
    assert {part.labels["env"] for part in pyroscope.ingested} == {"test"}
