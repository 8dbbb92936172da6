"""Processes with very many threads or mappings."""

import pytest

import guest
from support.chains import CHAIN, assert_chain

# 101 threads on the guest's two CPUs would take 303 descriptors.
FEW_DESCRIPTORS = """
crowds sleepers chain 1500 >/tmp/ready &
target=$!
until [ -s /tmp/ready ]; do sleep 0.1; done
(ulimit -n 200; exec hotwick record -F 99 -U -o /out/crowd.hwk -p $target) &
recorder=$!
until [ -s /out/crowd.hwk.*.part ]; do
    kill -0 $recorder || exit 1
    sleep 0.1
done
sleep 1
for stranger in 1 2 3; do chain 1; done
kill -USR1 $target
wait $recorder
"""


@pytest.mark.statistical
@pytest.mark.root
def test_code_beyond_thousands_of_mappings_is_unwound_in_the_kernel(hotwick, build):
    recording = hotwick.record(build("crowds.c"), "mappings", engine="bpf", frequency=999)

    assert_chain(recording.stacks, ("main", "among_mappings"))
    assert recording.info["fast_path"] >= 0.8 * recording.info["samples"] > 0


@pytest.mark.statistical
@pytest.mark.root
def test_thread_at_its_first_instruction_has_a_complete_stack(hotwick, build, engine):
    stacks = hotwick.record(build("crowds.c"), "births", engine=engine, frequency=4999).stacks
    if engine == "perf":
        # The kernel copies nothing of a stack whose newest page is still being faulted in.
        stacks = stacks.where(lambda stack: "page_fault" not in "".join(stack.kernel))

    assert stacks.total > 20
    assert not stacks.where(lambda stack: stack.truncated)


@pytest.mark.root
def test_short_threads_get_a_warning_without_privilege(hotwick, build):
    result = hotwick.run("record", "-F", 99, "--", build("crowds.c"), "threads", 100, 3000, 100,
                         user="nobody")

    assert "under-counted: 101 ended with up to 10.1 ms" in result.stderr
    assert "under-counted" in hotwick.run("info").stdout


@pytest.mark.parametrize("threads, length_us", [(5, 300), (60, 0), (60, 10000)])
def test_threads_that_hide_little_get_no_warning(hotwick, build, threads, length_us):
    result = hotwick.run("record", "--", build("crowds.c"), "threads", threads, length_us, 400)

    assert "under-counted" not in result.stderr


@pytest.mark.guest
def test_attaching_needs_no_descriptor_for_each_thread_on_each_cpu(
        hotwick, hotwick_binary, build, folder):
    result = guest.run(FEW_DESCRIPTORS, [hotwick_binary, build("crowds.c"), build("chain.c")], 120)
    assert result.status == 0, result.stderr
    result.save_files(folder)

    recording = hotwick.read(folder / "crowd.hwk")
    assert_chain(recording.stacks.of_thread("chain"), CHAIN)
    assert recording.info["processes"] == 2
