"""Namespaces, overlayfs and cgroups."""

import secrets
import shutil

import pytest

from support.cgroups import Cgroup
from support.chains import CHAIN, assert_chain
from support.host import require
from support.processes import ENDLESS_MS, wait_for_cpu_time, wait_until_sampled
from support.twins import NAMES, assert_twins, for_each_user, twins, with_and_without_build_id

pytestmark = pytest.mark.root

ENTER = {
    "chroot": 'exec chroot root "$@"',
    "pivot_root": 'cd root; pivot_root . old; exec "$@"',
}


def container(folder, program, user, enter="pivot_root"):
    """A script that runs its arguments on an overlayfs in which `program` is /app."""
    home = folder / program.name
    for name in ("root", "empty", "image/usr", "image/old"):
        (home / name).mkdir(parents=True)
    for name in ("bin", "lib", "lib64"):
        (home / "image" / name).symlink_to(f"usr/{name}")
    shutil.copy(program, home / "image/app")

    script = home / "run"
    script.write_text(f"""#!/bin/sh
PATH=$PATH:/usr/sbin:/sbin
cd {home}
exec {require("unshare")} {"--map-root-user" if user else ""} --mount --pid --fork sh -ec '
    mount -t overlay -o lowerdir=image:empty overlay root
    mount --rbind /usr root/usr
    {ENTER[enter]}' sh "$@"
""")
    script.chmod(0o755)
    return script


@for_each_user
@with_and_without_build_id
@pytest.mark.parametrize("enter", ENTER)
def test_two_containers_with_one_path(hotwick, build, folder, engine, user, build_id, enter):
    scripts = [container(folder, program, user, enter) for program in twins(build, build_id)]
    assert_twins(hotwick.record("sh", "-c", '"$0" /app 100 & "$1" /app 100; wait', *scripts,
                                engine=engine, user=user).stacks)


@pytest.mark.statistical
@for_each_user
@with_and_without_build_id
def test_short_processes_in_containers(hotwick, build, folder, engine, user, build_id):
    scripts = [container(folder, program, user) for program in twins(build, build_id)]
    recording = hotwick.record("sh", "-c", '"$0" sh -c "$2"; "$1" sh -c "$2"', *scripts,
                               "for i in $(seq 60); do /app 2; done", engine=engine, user=user)

    assert recording.complete_share >= 0.97
    assert_twins(recording.stacks)


@for_each_user
@pytest.mark.parametrize("proc", [["--mount-proc"], []], ids=["own-proc", "outer-proc"])
def test_hotwick_inside_a_pid_namespace(hotwick, build, engine, user, proc):
    result = hotwick.finish(hotwick.spawn(
        "unshare", *["--map-root-user"] * bool(user), "--pid", "--fork", *proc, hotwick.binary,
        "record", "--engine", engine, "--", "sh", "-c", 'echo $$; exec "$0"', build("chain.c"),
        user=user))

    assert_chain(hotwick.read("hotwick.hwk").stacks, CHAIN)
    assert "leaf" in hotwick.run("report", "--pid", result.stdout).stdout


@pytest.fixture
def cgroup(hotwick):
    group = Cgroup()
    yield group
    hotwick.end_processes()
    group.remove()


def test_cgroup_takes_its_members_and_those_that_enter_later(hotwick, build, cgroup, engine):
    early, late, _ = (hotwick.spawn(program, ENDLESS_MS)
                      for program in (*twins(build), build("chain.c")))
    cgroup.add(early, "early")
    recorder = hotwick.start("record", "--engine", engine, "--cgroup", cgroup.path)
    wait_until_sampled(recorder, early.pid)
    cgroup.add(late, "late")
    wait_for_cpu_time(late.pid, 100)
    recorder.terminate()
    hotwick.finish(recorder)

    recording = hotwick.read("hotwick.hwk")
    assert recording.stacks.threads == set(NAMES)
    for name in NAMES:
        assert_chain(recording.stacks.of_thread(name), (*CHAIN[:-1], name))
    assert {entry["path"]: entry["samples"] for entry in recording.info["cgroups"]} == {
        f"{cgroup.name}/{below}": recording.stacks.of_thread(name).total
        for below, name in zip(("early", "late"), NAMES)}


def test_sample_carries_its_container_id(hotwick, build, cgroup, engine):
    styles = ("docker/{}", "docker-{}.scope", "cri-containerd-{}.scope", "crio-{}.scope",
              "libpod-{}.scope/container")
    ids = [secrets.token_hex(32) for _ in styles]
    for style, container_id in zip(styles, ids):
        cgroup.add(hotwick.spawn(build("chain.c"), ENDLESS_MS), style.format(container_id))
    recording = hotwick.record(engine=engine, options=["--cgroup", cgroup.path, "-d", "500ms"])

    assert {entry["id"] for entry in recording.info["containers"]} == set(ids)
    assert "leaf" in hotwick.run("report", recording.path, "--cgroup", ids[0][:12]).stdout
