"""A runtime that unwinds its generated code within the native walk.

No real runtime does so yet. hotwick-toy is hotwick with the runtime of tests/toy added to its
tables, and tests/programs/runtimes/toy_vm.c is that runtime.
"""

import platform
import sys

import pytest

from support.host import REPOSITORY
from support.python.stacks import PYTHON_FRAME

pytestmark = [pytest.mark.root,
              pytest.mark.skipif(platform.machine() != "x86_64", reason="the toy VM is x86-64's")]

FLAGS = (f"-I{REPOSITORY}", "-rdynamic")
# Generated code with an inlined function, which calls native code, which calls generated code.
CALLS = ("toy_call", "outer", "inlined", "native_middle")

CALLS_BOTH_WAYS = """
import ctypes, sys, time
toy = ctypes.CDLL(sys.argv[1])
def called_from_toy():
    while time.process_time() < 0.7:
        sum(range(10000))
def calls_toy():
    toy.toy_call(ctypes.CFUNCTYPE(None)(called_from_toy))
toy.toy_start()
calls_toy()
"""


@pytest.fixture(scope="module")
def hotwick_binary():
    return REPOSITORY / "build" / "tests" / "toy" / "hotwick-toy"


@pytest.fixture(scope="module")
def vm(build):
    return build("toy_vm.c", flags=FLAGS)


def record_hits(hotwick, vm, scenario):
    return hotwick.record(vm, scenario, frequency=None, options=["-e", f"uprobe:{vm}:probed"])


def below_main(stacks):
    assert not stacks.where(lambda stack: stack.truncated), stacks
    return {stack.below("main")[1:]: stack.count for stack in stacks}


def test_steps_give_inlined_frames_and_can_read_a_register(hotwick, vm):
    recording = hotwick.record(vm, "spin", engine="bpf")

    spinning = recording.stacks.through("native_spin")
    assert {stack.below("main")[1:7] for stack in spinning} == {(*CALLS, "inner", "native_spin")}
    assert spinning.ending_in("leaf").total > 0.8 * recording.stacks.total, recording.stacks
    assert not spinning.where(lambda stack: stack.truncated)
    assert "warning" not in recording.result.stderr


def test_user_space_steps_through_a_thread_that_is_asleep(hotwick, vm):
    sleeper = hotwick.spawn(vm, "sleep")
    assert sleeper.stdout.readline() == "asleep\n"

    recording = hotwick.record(frequency=None, options=["-e", "offcpu", "-d", "300ms",
                                                        "-p", sleeper.pid])

    assert {calls[:6] for calls in below_main(recording.stacks)} == {
        (*CALLS, "inner", "native_sleep")}


@pytest.mark.statistical
def test_code_that_is_replaced_in_place_gets_its_own_frame_size_and_name(hotwick, vm):
    recording = record_hits(hotwick, vm, "reuse")

    assert below_main(recording.stacks) == {
        ("warm_up", *CALLS, "inner", "probed"): 3,
        ("first_phase", *CALLS, "first", "probed"): 50,
        ("second_phase", *CALLS, "second", "probed"): 50,
    }


@pytest.mark.statistical
def test_slow_path_keeps_a_stepped_frame_whose_function_is_then_unloaded(hotwick, vm):
    recording = record_hits(hotwick, vm, "unload")

    assert below_main(recording.stacks.through("far_caller")) == {
        ("call_while_hotwick_is_stopped", "far_caller", "unloaded", "probed"): 1}


@pytest.mark.statistical
def test_two_runtimes_in_one_process_take_turns_in_a_stack(hotwick, build):
    library = build("toy_vm.c", flags=(*FLAGS, "-shared", "-fPIC"), name="libtoy.so")
    expected = ["<module>", "calls_toy", *CALLS, "inner", "called_from_toy"]

    def outline(stack):
        names = (match["name"] if (match := PYTHON_FRAME.fullmatch(frame)) else frame
                 for frame in stack.user)
        return [name for name in names if name in expected]

    recording = hotwick.record(sys.executable, "-c", CALLS_BOTH_WAYS, library, engine="bpf")

    inside = recording.stacks.through("inner")
    assert inside.total > 0.5 * recording.stacks.total, recording.stacks
    in_order = inside.where(lambda stack: outline(stack) == expected)
    assert in_order.total > 0.98 * inside.total, inside
    assert {runtime["kind"] for runtime in recording.info["runtimes"]} == {"cpython", "toy"}


def test_no_runtimes_leaves_generated_code_to_the_frame_pointer(hotwick, vm):
    recording = hotwick.record(vm, "spin", engine="bpf", options=["--no-runtimes"])

    assert not recording.stacks.frames & {"outer", "inner", "leaf"}
    assert recording.complete_share < 0.5
