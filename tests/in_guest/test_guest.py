"""Both engines on the oldest kernel tested, and what may only be tried on a machine of our own.

One boot makes all the recordings. The tests read them on the host.
"""

from pathlib import Path

import pytest

import guest
from support.builder import FOR_GUEST
from support.chains import ANY, CHAIN, HANDLER_CHAIN, assert_all, assert_chain, sampled
from support.host import require
from support.python.interpreters import DEBIAN
from support.python.stacks import assert_outline

PROGRAMS = ("chain.c", "deep.c", "family.c", "kernel_time.c", "killed.c", "late_bpf.c",
            "realigned.c", "signals.c")

# The rates are low because a sample costs an emulated CPU far more.
SCRIPT = r"""
# record NAME USER ARGUMENT... leaves NAME.hwk, NAME.stderr and NAME.status in /out.
record() {
    name=$1 user=$2
    shift 2
    su "$user" -c "hotwick record -o /out/$name.hwk -F 499 $*" 2>"/out/$name.stderr"
    echo $? >"/out/$name.status"
}

record steady root --engine bpf -F 199 -- chain 8000
record deep root --engine bpf -F 299 -- deep 900
record signal root --engine bpf -- signals
record realigned root --engine bpf -- realigned
record family root --engine bpf -- family 200
record kernel root --engine bpf -- kernel_time
record short root --engine bpf -- "sh -c 'for run in \$(seq 20); do chain 5; done'"
# Both go on for a time, since under KVM one round gives too few samples.
cat >spin.pl <<'END'
do { $n{$_ % 99} .= $_ =~ s/1/2/r for 1..60000 } until (times)[0] > 0.5;
END
record perl root --engine bpf -- perl spin.pl
cat >spin.py <<END
import time
def inner(count): return sum(range(count))
def outer(): return list(map(inner, [100000] * 100))
outer()
while time.process_time() < 0.5: outer()
END
record python root --engine bpf -F 199 -- "$(ls /usr/bin/python3.*)" -IS spin.py

chain 1000000 &
spinner=$!
record attached root --engine bpf -p $spinner -d 1

# No controller has been enabled yet, so perf cannot watch this cgroup and BPF has to filter.
mkdir /sys/fs/cgroup/box
sh -c 'echo $$ >/sys/fs/cgroup/box/cgroup.procs; while deep 3; do :; done' &
record cgroup root -F 199 --cgroup /box -d 2
kill $!

# Each write has a kernel worker on every CPU fold the memory statistics.
while :; do echo >/proc/sys/vm/stat_refresh; done &
# Otherwise the spinner leaves the workers too little time.
renice -n 5 -p $spinner
for engine in bpf perf; do
    record machine-$engine root --engine $engine -F 199 -a -d 5
done
kill $spinner $!

# A thread's own events end before its memory goes, so only those of a CPU see that.
for engine in bpf perf; do
    hotwick record --engine $engine -F 499 -a -o /out/killed-$engine.hwk 2>/dev/null &
    until hotwick report /out/killed-$engine.hwk.* -f folded |
        awk '/^killed;.*exit_mmap/ { n += $NF } END { exit n < 10 }'; do killed; done 2>/dev/null
    kill $!
    wait $!
done

record late root -- late_bpf
sysctl -q -w kernel.kptr_restrict=2
record hidden root -- kernel_time
sysctl -q -w kernel.kptr_restrict=0

record forbidden nobody -- touch /out/forbidden.ran
sysctl -q -w kernel.perf_event_paranoid=2
record unprivileged nobody --engine perf -- chain 300
record unprivileged-auto nobody -- chain 300
record unprivileged-bpf nobody --engine bpf -- chain
record unprivileged-machine nobody -a -d 1
"""

TIMEOUT_S = 600


@pytest.fixture(scope="module")
def out(hotwick_binary, build, tmp_path_factory):
    """The guest's /out, after the script."""
    # All that Python needs of its library to start.
    library = Path(DEBIAN.evaluate("sysconfig.get_path('stdlib')"))
    python = [DEBIAN.executable, library / "os.py", library / "encodings"]
    programs = [build(source, flags=[FOR_GUEST]) for source in PROGRAMS]
    files = [hotwick_binary, require("perl"), *python, *programs]
    result = guest.run(SCRIPT, files, TIMEOUT_S)
    assert (result.status, result.stderr) == (0, "")
    assert "WARNING:" not in result.console

    folder = tmp_path_factory.mktemp("guest")
    result.save_files(folder)
    return folder


def outcome(out, name):
    return int((out / f"{name}.status").read_text()), (out / f"{name}.stderr").read_text()


@pytest.fixture
def recorded(out, hotwick):
    def read(name, engine="bpf"):
        status, stderr = outcome(out, name)
        assert status == 0, stderr
        recording = hotwick.read(out / f"{name}.hwk")
        assert recording.info["engine"] == engine
        return recording

    return read


@pytest.mark.statistical
def test_steady_program_is_unwound_in_the_kernel(recorded):
    recording = recorded("steady")

    assert_chain(recording.stacks, CHAIN)
    assert recording.complete_share >= 0.99
    assert recording.info["fast_path"] >= 0.95 * recording.info["samples"]


def test_900_frames_are_complete(recorded):
    assert_chain(recorded("deep").stacks, ("main", *["descend"] * 900, "leaf"))


def test_stack_crosses_signal_frame(recorded):
    assert_chain(recorded("signal").stacks, HANDLER_CHAIN)


def test_stack_crosses_realigned_frame(recorded):
    assert_chain(recorded("realigned").stacks, ("main", "outer", "realign", "leaf"))


def test_threads_and_children_are_followed(recorded):
    stacks = recorded("family").stacks

    for name in ("first", "second"):
        assert_chain(stacks.of_thread(name), ("thread_main", "work"), root=ANY)
    for name in ("child", "grandchild"):
        assert_chain(stacks.of_thread(name), ("main", "child_main", "work"))


def test_kernel_frames_join_user_stack(recorded):
    in_read = recorded("kernel").stacks.through("vfs_read_[k]").through("main")

    assert_chain(in_read, ("main", "read_zeroes", "read"))


def test_cgroup_without_perf_controller_is_filtered_in_bpf(recorded):
    stacks = recorded("cgroup").stacks

    assert_chain(stacks, ("main", "descend", "descend", "descend", "leaf"))
    assert not stacks.of_thread("chain").total


def test_bpf_program_loaded_while_recording_is_named(recorded):
    assert any(frame.endswith("_latecomer_[k]")
               for stack in recorded("late").stacks for frame in stack.frames)


def test_hidden_kernel_addresses_give_one_warning_and_no_names(out, recorded):
    stacks = recorded("hidden").stacks

    assert outcome(out, "hidden")[1].count("kptr_restrict") == 1
    kernel_frames = {frame for stack in stacks for frame in stack.frames
                     if frame.endswith("_[k]")}
    assert kernel_frames == {"[unknown]_[k]"}


def test_short_processes_have_complete_stacks(recorded):
    recording = recorded("short")

    assert_chain(recording.stacks, CHAIN)
    assert recording.info["processes"] >= 20


@pytest.mark.statistical
def test_stripped_perl_has_complete_stacks(recorded):
    recording = recorded("perl")

    sampled(recording.stacks, "perl_run")
    assert recording.complete_share >= 0.99, recording.stacks.where(lambda stack: stack.truncated)


def test_python_frames_are_walked(recorded):
    stacks = sampled(recorded("python").stacks, "inner (/tmp/spin.py)")

    assert_outline(stacks, ("<module>", "outer", "inner"))


def test_attaching_to_a_pid(recorded):
    stacks = recorded("attached").stacks

    assert_chain(stacks, CHAIN)
    assert stacks.threads == {"chain"}


@pytest.mark.parametrize("name", ["bpf", "perf"])
def test_whole_machine_includes_kernel_threads(recorded, name):
    stacks = recorded(f"machine-{name}", engine=name).stacks

    assert_chain(stacks.of_thread("chain"), CHAIN)
    workers = sampled(stacks, "worker_thread_[k]")
    assert_all(workers, lambda stack: stack.thread.startswith("kworker/"), "a worker's")
    assert_all(workers, lambda stack: stack.frames == stack.kernel, "kernel frames alone")
    assert_all(workers, lambda stack: "kthread_[k]" in stack.frames, "rooted in kthread")


@pytest.mark.parametrize("engine", ["bpf", "perf"])
def test_exit_by_a_signal_is_complete_with_its_kernel_frames(hotwick, out, engine):
    stacks = hotwick.read(out / f"killed-{engine}.hwk").stacks.of_thread("killed")

    exiting = sampled(stacks, "do_exit_[k]").through("exit_mmap_[k]")
    assert exiting
    assert_all(exiting, lambda stack: stack.frames == stack.kernel, "kernel frames alone")


@pytest.mark.parametrize("name", ["unprivileged", "unprivileged-auto"])
def test_perf_engine_needs_no_privilege_at_paranoid_2(recorded, name):
    stacks = recorded(name, engine="perf").stacks

    assert_chain(stacks, CHAIN)
    assert_all(stacks, lambda stack: not stack.kernel, "free of kernel frames")


@pytest.mark.parametrize("name, words", [
    ("forbidden", ["perf_event_paranoid", "sudo"]),
    ("unprivileged-bpf", ["bpf", "sudo", "--engine perf"]),
    ("unprivileged-machine", ["sudo"]),
])
def test_missing_privilege_is_explained(out, name, words):
    status, stderr = outcome(out, name)

    assert status == 1
    assert [word for word in words if word not in stderr.lower()] == [], stderr
    assert not (out / f"{name}.hwk").exists()


def test_command_is_not_run_when_debians_default_forbids_profiling(out):
    assert outcome(out, "forbidden")[0] == 1
    assert not (out / "forbidden.ran").exists()
