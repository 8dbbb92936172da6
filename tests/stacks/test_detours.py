"""Stacks of a program in which another tool has return probes."""

import pytest

from support.chains import assert_all

pytestmark = pytest.mark.root


@pytest.mark.statistical
def test_caller_is_true_where_a_return_probe_replaced_the_address(hotwick, build):
    program = build("slow_malloc.c")
    # With --mmap, the C library gets probes.
    recording = hotwick.record(hotwick.binary, "heap", "--mmap", "-o", "heap.hwk", "--", program,
                               engine="bpf")

    stacks = recording.stacks.of_thread("slow_malloc")
    # calloc ends by jumping to memset, which so returns through calloc's probe.
    whole = stacks.where(lambda stack: not stack.truncated)
    clearing = whole.where(lambda stack: stack.user[-2:-1] == ("allocate",))
    assert clearing.total >= 0.7 * stacks.total, stacks
    assert_all(clearing, lambda stack: stack.user[-3] == "main", "called from main")
