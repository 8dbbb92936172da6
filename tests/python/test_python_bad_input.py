"""An interpreter whose frames are damaged: a marked stack, a counted reason, no wrong name."""

import pytest

from support.chains import assert_all, sampled
from support.python.interpreters import CONDA, DEBIAN, parameters
from support.python.stacks import assert_outline, build_c_frames, command, is_part_of, outline
from support.runner import Hotwick

pytestmark = pytest.mark.root

CHAIN = ("<module>", "caller", "victim", "c_spin")
REASONS = ("runtime_frame_loop", "bad_runtime_frame", "bad_runtime_name", "runtime_frames_missing")
# Before 3.11 each Python frame has native ones, more than a copy of the stack holds.
REASONS_OF_DEPTH = ("too_deep", "stack_copy_ended")
DAMAGE = ("loop", "link-null", "link-unmapped", "link-garbage", "code-unmapped", "code-other-type",
          "code-freed", "name-too-long", "name-huge", "name-unmapped", "name-other-type",
          "name-negative", "name-no-unicode")


@pytest.fixture(scope="module", params=parameters([DEBIAN, *CONDA.values()]))
def recording(request, build, hotwick_binary, tmp_path_factory):
    hotwick = Hotwick(hotwick_binary, tmp_path_factory.mktemp("python"))
    try:
        return hotwick.record(*command(request.param, "damage.py", build_c_frames(build)),
                              engine="bpf", frequency=1999)
    finally:
        hotwick.end_processes()


def while_damaged(recording, label):
    return sampled(recording.stacks.of_thread(label), "c_spin")


@pytest.mark.parametrize("label", DAMAGE)
def test_damaged_stack_is_marked_and_has_no_wrong_name(recording, label):
    stacks = while_damaged(recording, label)

    assert_all(stacks, lambda stack: is_part_of(outline(stack), CHAIN), f"part of {CHAIN}")
    assert_all(stacks, lambda stack: stack.truncated, "marked")


def test_every_marked_stack_has_a_counted_reason(recording):
    reasons = recording.info["stop_reasons"]
    damaged = sum(while_damaged(recording, label).total for label in DAMAGE)
    deep = while_damaged(recording, "too-deep").total

    assert sum(reasons.get(reason, 0) for reason in REASONS) >= damaged, reasons
    assert sum(reasons.get(reason, 0) for reason in REASONS_OF_DEPTH) >= deep, reasons
    assert reasons.get("bad_runtime_name", 0) >= while_damaged(recording, "name-huge").total


def test_stacks_are_whole_before_and_after_the_damage(recording):
    assert_outline(while_damaged(recording, "intact"), CHAIN)
    assert_outline(while_damaged(recording, "intact-again"), CHAIN)


def test_name_of_4096_bytes_is_kept(recording):
    assert_outline(while_damaged(recording, "longest-name"),
                   ("<module>", "caller", "n" * 4096, "c_spin"))


def test_stack_past_the_limit_is_marked_and_keeps_its_innermost_frames(recording):
    stacks = while_damaged(recording, "too-deep")

    assert_all(stacks, lambda stack: stack.truncated, "marked")
    assert_all(stacks, lambda stack: set(outline(stack)) == {"descend", "c_spin"}, "in descend")
