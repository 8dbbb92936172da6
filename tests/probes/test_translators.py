"""A program under Valgrind or qemu-user would die of a probe, so it gets none."""

import pytest

from support.heap import Heap
from support.host import require, slow_but

pytestmark = pytest.mark.root

CALLS = 1234  # of inlined_start.c
COMMANDS = {"Valgrind": ("valgrind", "-q", "--tool=none"), "qemu": ("qemu-x86_64",)}


@pytest.fixture(params=slow_but(["Valgrind"], COMMANDS))
def translator(request):
    require(COMMANDS[request.param][0])
    return request.param


def translated_then_alone(translator, program):
    return ("sh", "-ec", f'{" ".join(COMMANDS[translator])} "$0"; "$0"', program)


def test_translated_program_survives_heap(hotwick, build, translator):
    heap = Heap.record(hotwick, *translated_then_alone(translator, build("inlined_start.c")))

    assert f"would crash a program under {translator}" in heap.result.stderr


def test_only_the_translated_program_goes_without_uprobes(hotwick, build, translator):
    program = build("inlined_start.c")
    recording = hotwick.record(*translated_then_alone(translator, program), frequency=None,
                               options=["-e", f"uprobe:{program}:probed"])

    assert recording.stacks.total == CALLS


def test_program_that_is_only_named_like_a_translator_is_probed(hotwick, build):
    program = build("inlined_start.c", name="tool-amd64-linux")
    recording = hotwick.record(program, frequency=None, options=["-e", f"uprobe:{program}:probed"])

    assert recording.stacks.total == CALLS
