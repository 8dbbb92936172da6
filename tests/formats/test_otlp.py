"""`report -f otlp`, as protoc and the OpenTelemetry Collector's receiver read it."""

import hashlib
import json
import re
import subprocess

import pytest

from support import hwk, wire
from support.builder import source_path
from support.host import TIMEOUT_S, require
from support.stores.collector import Collector, collector_program

pytestmark = pytest.mark.slow

POD = "3f2b8c1e-77aa-4d0e-9b1c-5e6f7a8b9c0d"
POD_SLICE = "kubepods-burstable-pod" + POD.replace("-", "_") + ".slice"
ID = wire.CONTAINER


@pytest.fixture
def received(hotwick, folder):
    """Gives a Collector that has taken a report of the profile."""
    def run(profile, *options):
        profile.save(folder / "hotwick.hwk")
        hotwick.run("report", "-o", "out.otlp", *options)
        collector = Collector(hotwick)
        wire.post(collector.url + "/v1development/profiles", (folder / "out.otlp").read_bytes())
        return collector
    return run


@pytest.mark.parametrize("make", [wire.varied, hwk.hostile, hwk.Profile])
def test_protoc_knows_every_field(hotwick, folder, make):
    (folder / "schema").write_bytes(subprocess.check_output([collector_program(), "schema"]))
    make().save(folder / "hotwick.hwk")
    hotwick.run("report", "-f", "otlp", "-o", "out")

    def protoc(action, data):
        return subprocess.run(
            [require("protoc"), "--descriptor_set_in=schema",
             f"--{action}=opentelemetry.proto.slim.profiles.v1development.ProfilesData"],
            input=data, cwd=folder, capture_output=True, check=True, timeout=TIMEOUT_S).stdout

    message = (folder / "out").read_bytes()
    text = protoc("decode", message)
    assert b'string_table: ""' in text and not re.search(rb"(?m)^ *\d+[: ]", text)
    assert protoc("encode", text) == message


@pytest.mark.parametrize("options", [
    (), ("--metric", "nanoseconds"), ("--all-frames",), ("--thread", "worker"), ("--pid", "20"),
])
def test_the_collector_decodes_the_stacks_of_the_report(hotwick, received, options):
    stacks = received(wire.varied(), *options).stacks()
    assert stacks and stacks == wire.report_stacks(hotwick, *options)


def test_hostile_names_stay_text(hotwick, received):
    assert received(hwk.hostile()).stacks() == wire.report_stacks(hotwick)


def test_tables_start_with_zero_and_repeat_nothing(received):
    [message] = received(wire.varied()).messages()
    tables = message["dictionary"]
    assert len(tables) == 7
    for name, table in tables.items():
        assert table[0] in ("", {}, {"value": {}}), name
        assert len(set(map(json.dumps, table))) == len(table), name


def test_each_process_is_a_resource(received):
    app, script = received(wire.varied()).profiles()
    common = {"service.name": "app", "host.name": "alder", "process.executable.name": "app"}
    assert app.resource == common | {"process.pid": 10}
    assert script.resource == common | {"process.pid": 20, "container.id": ID}
    assert script.attributes(script.fields["samples"][0]) == {"thread.name": "script",
                                                              "thread.id": 21}
    assert app.fields["profileId"] != script.fields["profileId"]
    assert (app.type(), app.type("periodType")) == (("samples", "count"), ("cpu", "nanoseconds"))
    assert int(app.fields["period"]) == hwk.PERIOD_NS


def test_locations_have_types_addresses_and_build_ids(received):
    app, script = received(wire.varied()).profiles()
    native, python = script.locations(script.fields["samples"][0])
    assert script.attributes(python) == {"profile.frame.type": "cpython"}
    assert script.attributes(native) == {"profile.frame.type": "native"}
    assert int(native["address"]) == 0x405000
    mapping = script.entry("mapping", native, "mappingIndex")
    assert script.entry("string", mapping, "filenameStrindex") == "/bin/python3"
    assert script.attributes(mapping) == {
        "process.executable.build_id.gnu": "ab12",
        "process.executable.build_id.htlhash": hashlib.sha256(b"ab12").hexdigest()[:32]}

    leaves = [app.locations(sample)[0] for sample in app.fields["samples"]]
    [kernel] = [leaf for leaf in leaves if app.functions(leaf) == ["vfs_write"]]
    assert app.attributes(kernel) == {"profile.frame.type": "kernel"} and "address" not in kernel


def test_every_sample_keeps_its_time(received):
    profile = wire.started_now(hwk.Profile())
    profile.sample("main", count=2)
    late_ns = 5_000_000_000
    profile.rows["samples"].append((late_ns, 3, *profile.rows["samples"][0][2:]))
    start_ns = profile.rows["totals"][0][0]

    [decoded] = received(profile).profiles()
    assert [(*map(int, sample["values"]), *map(int, sample["timestampsUnixNano"]))
            for sample in decoded.fields["samples"]] == [(2, start_ns), (3, start_ns + late_ns)]
    assert int(decoded.fields["timeUnixNano"]) == start_ns
    assert int(decoded.fields["durationNano"]) > late_ns


def test_samples_that_count_once_share_a_message(received):
    profile = hwk.Profile()
    for frame in [profile.frame("main")] * 3:
        profile.sample(frame)
    [decoded] = received(profile).profiles()
    [sample] = decoded.fields["samples"]
    assert "values" not in sample and len(set(sample["timestampsUnixNano"])) == 3


def test_many_values_are_split_into_profiles_of_different_milliseconds(received):
    profile = wire.started_now(hwk.Profile())
    for frame in [profile.frame("main")] * 16001:
        profile.sample(frame, count=2)
    collector = received(profile)
    assert collector.stacks() == {"app;main": 32002}
    assert len({int(part.fields["timeUnixNano"]) // 10**6 for part in collector.profiles()}) == 2


def frame_types(profiles):
    return {profile.functions(location)[-1]: profile.attributes(location)["profile.frame.type"]
            for profile in profiles for sample in profile.fields["samples"]
            for location in profile.locations(sample)}


def test_every_kind_of_frame_has_a_type(received):
    profile = hwk.Profile()
    for name, path in ("js", "/bin/node"), ("java", "/lib/libjvm.so"), ("other", "/bin/app"):
        profile.sample(profile.frame("start", path=path), profile.frame(name, kind=hwk.JIT))
    profile.sample(profile.frame("app::run", file="main.rs"), profile.frame("copy", file="a.S"),
                   profile.frame("lost", kind=hwk.UNKNOWN), stop="too_deep")
    assert frame_types(received(profile).profiles()) == {
        "start": "native", "js": "v8js", "java": "jvm", "other": "native", "app::run": "native",
        "copy": "native", "lost": "native", "[truncated]": "abort-marker"}


def test_a_recorded_go_program_has_its_type_and_its_files_hash(hotwick, folder):
    hotwick.finish(hotwick.spawn(require("go"), "build", "-o", "app", source_path("hot_call.go")),
                   timeout=300)
    hotwick.run("record", "--", "./app")
    hotwick.run("report", "-o", "out.otlp")
    collector = Collector(hotwick)
    wire.post(collector.url + "/v1development/profiles", (folder / "out.otlp").read_bytes())

    types = frame_types(collector.profiles())
    assert types["main.measure"] == types["runtime.goexit"] == "go"
    file = (folder / "app").read_bytes()
    digest = hashlib.sha256(file[:4096] + file[-4096:] + len(file).to_bytes(8, "big")).hexdigest()
    profile = collector.profiles()[0]
    assert digest[:32] in [profile.attributes(mapping).get("process.executable.build_id.htlhash")
                           for mapping in profile.dictionary["mappingTable"]]


def test_a_heap_level_has_no_times(received):
    heap = hwk.Heap()
    heap.site("main", allocated=(5, 500), live=(2, 200), peak=300)
    [decoded] = received(heap, "--metric", "live_bytes").profiles()
    assert decoded.type() == ("inuse_space", "bytes") and decoded.stacks() == {"app;main": 200}
    assert "timestampsUnixNano" not in decoded.fields["samples"][0]


@pytest.mark.parametrize("cgroup, service, unit, pod", [
    ("/", "app", None, None),
    ("/system.slice/nginx.service", "nginx", "nginx.service", None),
    ("/system.slice/db@main.service/workers", "db@main", "db@main.service", None),
    ("/user.slice/user-7.slice/user@7.service/app.slice/sync.service", "sync", "sync.service",
     None),
    ("/user.slice/user-7.slice/session-3.scope", "app", "session-3.scope", None),
    (f"/kubepods/burstable/pod{POD}/{ID}", "app", None, POD),
    (f"/kubepods/pod{POD.replace('-', '')}/{ID}", "app", None, POD.replace("-", "")),
    (f"/kubepods.slice/kubepods-burstable.slice/{POD_SLICE}/crio-{ID}.scope", "app",
     f"crio-{ID}.scope", POD),
    (f"/system.slice/containerd.service/{POD_SLICE}:cri-containerd:{ID}", "app",
     "containerd.service", POD),
    (f"/machine.slice/libpod-{ID}.scope/system.slice/web.service", "web", "web.service", None),
    (f"/tripod{POD}/pod{POD[:-1]}/pod", "app", None, None),
])
def test_the_cgroup_tells_service_unit_and_pod(received, cgroup, service, unit, pod):
    profile = hwk.Profile()
    profile.sample("main", cgroup=cgroup, container=ID if ID in cgroup else "")
    [decoded] = received(profile).profiles()
    keys = ("service.name", "systemd.unit.name", "k8s.pod.uid")
    assert tuple(map(decoded.resource.get, keys)) == (service, unit, pod)
