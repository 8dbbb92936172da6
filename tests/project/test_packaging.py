"""The systemd units and the DaemonSet, against their tools and the binary."""

import json
import re
import shlex
import subprocess

import pytest

import guest
from guest_image import CACHE
from support.host import REPOSITORY, require, unavailable
from support.stores.agent import libcurl

PACKAGING = REPOSITORY / "packaging"
MANIFEST = PACKAGING / "kubernetes" / "daemonset.yaml"
VALIDATOR = CACHE / "kubernetes-validate" / "bin"
UNITS = ["hotwick-agent.service", "hotwick-watch.service", "hotwick-broker.service",
         "hotwick-broker.socket"]
# The oldest that knows appArmorProfile, and the newest that the validator knows.
KUBERNETES_VERSIONS = ["1.30", "1.37"]
POD_FIELDS = {"spec.nodeName": "node-7", "status.podIP": "127.0.0.1"}
GUEST_TIMEOUT_S = 240

# The target belongs to nobody, and its file is deleted, so that names take every right to read.
SCRIPT = """
ip link set lo up
mkdir -p /etc/hotwick /var/lib/hotwick /tmp/private
echo 'Authorization: Bearer secret' >/etc/hotwick/headers
echo 1 >/proc/sys/kernel/kptr_restrict
cp {program} /tmp/private/chain
chown -R nobody /tmp/private
chmod 700 /tmp/private /tmp/private/chain
for i in 1 2 3 4 5 6; do su nobody -c '/tmp/private/chain 999999' >/dev/null 2>&1 & done
until [ $(pidof chain | wc -w) = 6 ]; do sleep 0.1; done
rm /tmp/private/chain
# Under KVM the others spend too little time in the kernel for a sample.
cat /dev/zero >/dev/null &
run() {{
    name=$1 bounds=$3
    echo $2 >/proc/sys/kernel/perf_event_paranoid
    shift 3
    {setpriv} --bounding-set=$bounds --inh-caps=-all --no-new-privs hotwick "$@" \\
        2>/out/$name.stderr
    echo $? >/out/$name.status
}}
{runs}
cp /var/lib/hotwick/stall-*.hwk /out/watch.hwk
"""


def source(name):
    [path] = (PACKAGING / "systemd").glob(f"{name}*")
    return path.read_text().replace("@sysconfdir@", "/etc")


def setting(unit, name):
    return re.search(f"^{name}=(.*)$", source(unit), re.MULTILINE)[1]


def unit_capabilities(command):
    listed = setting(f"hotwick-{command}.service", "CapabilityBoundingSet")
    return listed.replace("CAP_", "").split()


def unit_arguments(command):
    unit = f"hotwick-{command}.service"
    assert setting(unit, "EnvironmentFile") == f"/etc/hotwick/{command}.env"
    [options] = shlex.split(setting(f"{command}.env", "HOTWICK_OPTIONS"))
    return shlex.split(setting(unit, "ExecStart").replace("$HOTWICK_OPTIONS", options))[1:]


def verify(hotwick, spoil=lambda text: text):
    """What systemd says about the units. A mistyped setting is only a warning."""
    for name in UNITS:
        text = spoil(source(name)).replace("@bindir@", str(hotwick.binary.parent))
        (hotwick.folder / name).write_text(text)
    paths = [hotwick.folder / name for name in UNITS]
    command = [require("systemd-analyze"), "verify", "--man=no", *paths]
    result = hotwick.finish(hotwick.spawn(*command), None)
    return [line for line in (result.stdout + result.stderr).splitlines() if "hotwick" in line]


def validator(program):
    if not (VALIDATOR / "kubernetes-validate").exists():
        unavailable("kubernetes-validate is not installed; ./dev test --slow does it")
    return VALIDATOR / program


def validate(hotwick, path, version, status):
    result = hotwick.finish(hotwick.spawn(validator("kubernetes-validate"), "--strict",
                                          "--kubernetes-version", version, path), status)
    return result.stdout + result.stderr


@pytest.fixture(scope="module")
def pod():
    convert = "import json, sys, yaml; json.dump(yaml.safe_load(sys.stdin), sys.stdout)"
    text = subprocess.check_output([validator("python"), "-c", convert],
                                   input=MANIFEST.read_bytes())
    return json.loads(text)["spec"]["template"]["spec"]


@pytest.fixture(scope="module")
def results(hotwick_binary, build, pod, tmp_path_factory):
    """Runs each packaged command line in the guest, with its capabilities and no others."""
    [container] = pod["containers"]
    values = {entry["name"]: POD_FIELDS[entry["valueFrom"]["fieldRef"]["fieldPath"]]
              for entry in container["env"]}
    pod_arguments = [re.sub(r"\$\((\w+)\)", lambda match: values[match[1]], word)
                     for word in container["args"]]
    pod_capabilities = container["securityContext"]["capabilities"]["add"]

    def run(name, paranoid, capabilities, arguments):
        if arguments[0] == "agent":
            arguments = [*arguments, "--flush-timeout", "100ms", "-o", f"/out/{name}.hwk"]
        bounds = ",".join(["-all", *(f"+{capability.lower()}" for capability in capabilities)])
        return shlex.join(["run", name, str(paranoid), bounds, *arguments, "-d", "1s", "-F", "49"])

    modest = [name for name in unit_capabilities("agent") if name != "SYS_ADMIN"]
    runs = [run("watch", 3, unit_capabilities("watch"), [*unit_arguments("watch"), "--count=1"]),
            "kill $(pidof chain | cut -d ' ' -f 2-)",
            run("agent", 3, unit_capabilities("agent"), unit_arguments("agent")),
            run("pod", 3, pod_capabilities, pod_arguments),
            run("modest", 2, modest, unit_arguments("agent"))]
    program, setpriv = build("chain.c"), require("setpriv")
    script = SCRIPT.format(program=program, setpriv=setpriv, runs="\n".join(runs))
    folder = tmp_path_factory.mktemp("packaging")
    files = [hotwick_binary, program, setpriv, libcurl()]
    guest.run(script, files, GUEST_TIMEOUT_S).save_files(folder)
    return folder


def test_systemd_accepts_every_unit(hotwick):
    assert set(UNITS) == {path.name.removesuffix(".in") for path in PACKAGING.glob("*/hotwick-*")}
    assert verify(hotwick) == []


@pytest.mark.parametrize("unit", UNITS)
def test_no_unit_makes_systemd_refuse_openat2(unit):
    assert "\nRestrictSUIDSGID=" not in source(unit)


@pytest.mark.parametrize("right, wrong", [
    ("ProtectSystem=", "ProtectSistem="), ("@debug", "@debugg")])
def test_systemd_refuses_a_spoiled_unit(hotwick, right, wrong):
    said = verify(hotwick, lambda text: text.replace(right, wrong))
    for unit in "hotwick-agent.service", "hotwick-watch.service":
        assert any(unit in line and wrong.rstrip("=") in line for line in said)


@pytest.mark.slow
@pytest.mark.parametrize("version", KUBERNETES_VERSIONS)
def test_the_manifest_fits_the_schema(hotwick, version):
    assert "passed for resource daemonset" in validate(hotwick, MANIFEST, version, 0)


@pytest.mark.slow
@pytest.mark.parametrize("right, wrong, cause", [
    ("hostPID:", "hostPid:", "hostPid"), ("containerPort: 9464", "containerPort: web", "web")])
def test_a_spoiled_manifest_does_not(hotwick, right, wrong, cause):
    spoiled = hotwick.folder / "spoiled.yaml"
    spoiled.write_text(MANIFEST.read_text().replace(right, wrong))
    assert cause in validate(hotwick, spoiled, KUBERNETES_VERSIONS[-1], 1)


@pytest.mark.slow
def test_the_manifests_parts_agree(hotwick, pod):
    [container] = pod["containers"]
    [port], [mount], [volume] = container["ports"], container["volumeMounts"], pod["volumes"]
    assert pod["hostPID"]
    assert f"--metrics=[$(POD_IP)]:{port['containerPort']}" in container["args"]
    assert f"--header-file={mount['mountPath']}/headers" in container["args"]
    assert mount["name"] == volume["name"]
    assert container["image"] == hotwick.run("--version").stdout.strip().replace(" ", ":")
    assert container["securityContext"]["capabilities"] == {
        "drop": ["ALL"], "add": unit_capabilities("agent")}


@pytest.mark.guest
@pytest.mark.parametrize("name", ["agent", "pod", "modest", "watch"])
def test_the_arguments_and_capabilities_give_named_stacks(hotwick, results, name):
    log = (results / f"{name}.stderr").read_text()
    status = int((results / f"{name}.status").read_text())
    if name == "watch":
        assert status == 0, log
    else:
        # The guest has no store.
        assert status == 1 and "still queued" in log and "metrics are at" in log, log
    assert hotwick.read(results / f"{name}.hwk").info["engine"] == "bpf"
    folded = hotwick.run("report", results / f"{name}.hwk", "-f", "folded").stdout
    assert "main;outer;middle;leaf" in folded, log
    assert "_[k]" in folded and "kernel frames have no names" not in log
