"""Each sample is named from the files that its process had mapped at that moment."""

import os
import shutil
import subprocess

import pytest

from support.chains import ANY, CHAIN, assert_chain, sampled
from support.processes import wait_for_cpu_time, wait_until_sampled
from support.runner import FREQUENCY_HZ
from support.twins import (NAMES, assert_twins, for_each_user, twins, with_and_without_build_id)

LIBRARY = ("-shared", "-fPIC", "-Dmain=entry")
LIBRARY_CHAIN = ("main", "run_libraries", "entry", "outer", "middle")
ALPHA = (*CHAIN[:-1], "alpha")


def attach_then_release(hotwick, target, engine, user):
    """Records a target that spins until it has input. Returns the recording and its output."""
    recorder = hotwick.start("record", "--engine", engine, "-F", FREQUENCY_HZ, "-p", target.pid,
                             user=user)
    wait_until_sampled(recorder, target.pid)
    output = hotwick.finish(target, input="\n").stdout
    return hotwick.read("hotwick.hwk", hotwick.finish(recorder)), output


@pytest.mark.statistical
@for_each_user
@with_and_without_build_id
def test_processes_that_live_two_milliseconds(hotwick, build, engine, user, build_id):
    script = 'for i in $(seq 40); do "$0" 2; "$1" 2; done'
    recording = hotwick.record("sh", "-c", script, *twins(build, build_id), engine=engine,
                               user=user)

    assert recording.complete_share >= 0.97
    assert_twins(recording.stacks)
    assert not recording.stacks.of_thread("alpha").through("omega")


@for_each_user
@pytest.mark.parametrize("mode", ["exec", "thread-exec"])
def test_exec_at_the_same_addresses(hotwick, build, engine, user, mode):
    programs = build("lifecycle.c", flags=["-no-pie"]), twins(build, flags=["-no-pie"])[0]
    stacks = hotwick.record(programs[0], mode, programs[1], engine=engine, user=user).stacks

    assert_chain(stacks.of_thread("lifecycle"), ("replace_process",), root=ANY)
    assert_chain(stacks.of_thread("alpha"), ALPHA)
    assert not stacks.of_thread("lifecycle").through("alpha")


@pytest.mark.root
def test_pid_used_twice(hotwick, build, engine):
    hotwick.finish(hotwick.spawn(
        "unshare", "--pid", "--fork", "--mount-proc", hotwick.binary, "record", "--engine", engine,
        "--", build("lifecycle.c"), "one-pid", *twins(build, flags=["-no-pie"])))

    recording = hotwick.read("hotwick.hwk")
    assert_twins(recording.stacks)
    assert recording.info["processes"] == 3
    of_pid = hotwick.run("report", "--pid", 500).stdout
    assert all(name in of_pid for name in NAMES)


@pytest.mark.statistical
@for_each_user
@with_and_without_build_id
def test_another_library_at_the_same_address(hotwick, build, engine, user, build_id):
    recording = hotwick.record(build("lifecycle.c"), "libraries", *twins(build, build_id, LIBRARY),
                               engine=engine, user=user)

    first, second = recording.result.stdout.split()
    assert first == second
    # Until hotwick hears of the new library, the kernel has the old one's rules, and says so.
    assert set(recording.info["stop_reasons"]) <= {"stale_mapping", "stack_copy_ended"}
    assert recording.complete_share >= 0.8
    assert_twins(recording.stacks.where(lambda stack: not stack.truncated), LIBRARY_CHAIN)


@for_each_user
@with_and_without_build_id
@pytest.mark.parametrize("change", ["rm app", "true"], ids=["replaced", "rewritten"])
def test_one_path_holds_two_programs_in_turn(hotwick, build, engine, user, build_id, change):
    script = f'cp "$0" app; ./app 100; {change}; cp "$1" app; ./app 100; rm app'
    assert_twins(hotwick.record("sh", "-c", script, *twins(build, build_id), engine=engine,
                                user=user).stacks)


@for_each_user
@with_and_without_build_id
def test_program_replaced_before_attach(hotwick, build, folder, engine, user, build_id):
    old, new = twins(build, build_id)
    target = hotwick.spawn(shutil.copy(old, folder / "app"), 60_000, user=user)
    wait_for_cpu_time(target.pid, 10)
    os.replace(shutil.copy(new, folder / "new"), folder / "app")

    options = ["-p", target.pid, "-d", "200ms"]
    assert_chain(hotwick.record(engine=engine, user=user, options=options).stacks, ALPHA)


@for_each_user
def test_program_in_a_memfd(hotwick, build, engine, user):
    assert_chain(hotwick.record(build("lifecycle.c"), "memfd", twins(build)[0], 200, engine=engine,
                                user=user).stacks, ALPHA)


@for_each_user
@pytest.mark.parametrize("stand_in", ["fifo", "sparse", "twin"])
def test_something_else_where_a_library_was(hotwick, build, folder, engine, user, stand_in):
    old, new = twins(build, flags=LIBRARY)
    path = shutil.copy(old, folder / "libwork.so")
    target = hotwick.spawn(build("lifecycle.c"), "libraries", path, user=user,
                           stdin=subprocess.PIPE)
    target.stdout.readline()
    path.unlink()
    if stand_in == "fifo":
        os.mkfifo(path)
    elif stand_in == "sparse":
        path.touch()
        os.truncate(path, 100 * 2**30)
    else:
        shutil.copy(new, path)

    recording, _ = attach_then_release(hotwick, target, engine, user)
    sampled(recording.stacks, "run_libraries")
    assert "omega" not in recording.stacks.frames
    # Only root can reach a deleted library.
    if user or os.geteuid():
        assert str(path) in recording.result.stderr
    else:
        assert_chain(recording.stacks, (*LIBRARY_CHAIN, "alpha"))


@for_each_user
def test_threads_that_start_during_attach_count_once(hotwick, build, engine, user):
    target = hotwick.spawn(build("lifecycle.c"), "threads", user=user, stdin=subprocess.PIPE)
    recording, output = attach_then_release(hotwick, target, engine, user)

    ratios = {name: recording.stacks.of_thread(name).total / (int(us) * FREQUENCY_HZ / 1e6)
              for name, us in map(str.split, output.splitlines())}
    assert len(ratios) > 50
    assert {name: ratio for name, ratio in ratios.items() if not 0 < ratio < 1.7} == {}


@for_each_user
def test_no_inherit_takes_threads_but_no_children(hotwick, build, engine, user):
    stacks = hotwick.record(build("family.c"), engine=engine, user=user,
                            options=["--no-inherit"]).stacks

    assert stacks.threads - {"family"} == {"first", "second"}
