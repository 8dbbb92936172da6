"""CPUs that go offline and come back, and the kernel's limits. One boot makes all recordings."""

import pytest

import guest
from support.builder import FOR_GUEST
from support.chains import CHAIN, assert_all, assert_chain

RATE_HZ = 199
SPIN_MS = 500
ENGINES = ("bpf", "perf")

SCRIPT = rf"""
set_cpu() {{ echo "$1" >/sys/devices/system/cpu/cpu1/online; }}
# Spins on the second CPU, in a thread with this name.
cat >spin <<END
cp $(which chain) \$1 && taskset -c 1 ./\$1 {SPIN_MS}
END
attached() {{ ls -l /proc/$1/fd 2>/dev/null | grep -c perf_event; }}
until_true() {{ until eval "$1"; do sleep 0.1; done; }}
# It is busy until the kernel has freed the last BPF program.
set_max_stack() {{ until_true "echo $1 >/proc/sys/kernel/perf_event_max_stack" 2>/dev/null; }}
start() {{
    name=$1
    shift
    hotwick record -o /out/$name.hwk "$@" 2>/out/$name.stderr &
    recorder=$!
    until_true "hotwick report /out/$name.hwk.* -f folded 2>/dev/null | grep -q ."
}}
finish() {{ kill $recorder; wait $recorder; }}

for engine in {" ".join(ENGINES)}; do
    options="--engine $engine -F {RATE_HZ} -U"
    set_cpu 0
    hotwick record $options -o /out/command-$engine.hwk -- sh -c '
        cpu=/sys/devices/system/cpu/cpu1/online
        echo 1 >$cpu; sh spin first; echo 0 >$cpu; echo 1 >$cpu; sh spin second; echo 0 >$cpu
    ' 2>/out/command-$engine.stderr || exit

    start machine-$engine $options -a
    set_cpu 1
    until_true "grep -q 'CPU 1' /out/machine-$engine.stderr"
    two=$(attached $recorder)
    sh spin first

    set_cpu 0
    until_true '[ $(attached $recorder) -lt $two ]'
    set_cpu 1
    until_true '[ $(attached $recorder) = $two ]'
    sh spin second

    # Unseen, as in a suspend.
    kill -STOP $recorder
    set_cpu 0
    set_cpu 1
    kill -CONT $recorder
    cp $(which chain) third
    taskset -c 1 ./third 1000000 &
    until_true "hotwick report /out/machine-$engine.hwk.* -f folded 2>/dev/null |
                awk '/^third;.*leaf/ {{ n += \$NF }} END {{ exit n < 20 }}'"
    kill $!
    echo "$two $(attached $recorder)" >/out/machine-$engine.descriptors
    finish || exit

    limit=/proc/sys/kernel/perf_event_max_sample_rate
    hotwick record --engine $engine -F 1000 -o /out/throttled-$engine.hwk -- \
        sh -c "echo 250 >$limit; exec chain 1000" 2>/out/throttled-$engine.stderr || exit
    echo 100000 >$limit

    set_max_stack 3
    hotwick record --engine $engine -F {RATE_HZ} -o /out/shallow-$engine.hwk -- kernel_time || exit
    set_max_stack 127
done

# As if the second CPU were plugged in later.
echo 0 >one
mount --bind one /sys/devices/system/cpu/present
hotwick record --engine perf -- umount -l /sys/devices/system/cpu/present 2>/out/plugged.stderr
"""


@pytest.fixture(scope="module")
def results(hotwick_binary, build, tmp_path_factory):
    programs = [build(source, flags=[FOR_GUEST]) for source in ("chain.c", "kernel_time.c")]
    result = guest.run(SCRIPT, [hotwick_binary, *programs], 300)
    assert result.status == 0, f"{result.stderr}{list(result.files)}"
    folder = tmp_path_factory.mktemp("cpus")
    result.save_files(folder)
    return folder


def assert_spin_is_whole(recording, thread):
    assert_chain(recording.stacks.of_thread(thread), CHAIN)


@pytest.mark.parametrize("engine", ENGINES)
def test_command_is_followed_to_a_cpu_that_was_offline(hotwick, results, engine):
    recording = hotwick.read(results / f"command-{engine}.hwk")
    assert_spin_is_whole(recording, "first")
    assert_spin_is_whole(recording, "second")
    assert recording.info["lost"] == 0
    assert "warning" not in (results / f"command-{engine}.stderr").read_text()


@pytest.mark.parametrize("engine", ENGINES)
def test_machine_is_sampled_on_cpus_that_come_online(hotwick, results, engine):
    recording = hotwick.read(results / f"machine-{engine}.hwk")
    assert_spin_is_whole(recording, "first")
    assert_spin_is_whole(recording, "second")
    assert_chain(recording.stacks.of_thread("third"), CHAIN)
    assert recording.info["lost"] > 0
    assert "CPU 1 came online" in (results / f"machine-{engine}.stderr").read_text()


@pytest.mark.parametrize("engine", ENGINES)
def test_events_of_a_cpu_that_went_offline_are_closed(results, engine):
    before, after = (results / f"machine-{engine}.descriptors").read_text().split()
    assert before == after


def test_cpu_that_is_plugged_in_gets_a_warning(results):
    assert "a CPU was added to the machine" in (results / "plugged.stderr").read_text()


@pytest.mark.statistical
@pytest.mark.parametrize("engine", ENGINES)
def test_throttled_samples_count_as_lost(hotwick, results, engine):
    """With 250 ticks a second, the limit lets one sample in four through."""
    info = hotwick.read(results / f"throttled-{engine}.hwk").info
    assert info["lost"] > info["samples"] > 10
    assert "the kernel throttled sampling" in (results / f"throttled-{engine}.stderr").read_text()


@pytest.mark.parametrize("engine", ENGINES)
def test_kernel_stack_cut_by_a_low_sysctl_is_marked(hotwick, results, engine):
    stacks = hotwick.read(results / f"shallow-{engine}.hwk").stacks
    cut = stacks.where(lambda stack: len(stack.kernel) == 3)
    assert cut
    assert_all(cut, lambda stack: stack.truncated, "marked")
