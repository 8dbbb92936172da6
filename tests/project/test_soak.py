"""The soak's verdicts on made-up readings, and its first seconds on the real agent."""

import sys
from contextlib import closing

import pytest

from support.host import REPOSITORY

sys.path.append(str(REPOSITORY))

from bench.soak.__main__ import soak  # noqa: E402
from bench.soak.stage import MAX_GROWTH, TRUNCATED, Stage, failures  # noqa: E402
from bench.soak.workload import PARTS  # noqa: E402


def stage(parts=PARTS, other=(), **growth):
    made = Stage("late")
    made.add_usage({name: 50 + growth.get(name, 0) for name in MAX_GROWTH})
    for part in parts:
        made.add_stack(["work", f"{part}1", "main"], 100)
    made.add_stack(other, 20)
    return made


@pytest.mark.parametrize("name, limit", MAX_GROWTH.items())
def test_growth_fails_only_past_its_limit(name, limit):
    assert not list(failures([stage(), stage(**{name: limit})]))
    [failure] = failures([stage(), stage(**{name: limit + 1}), stage()])
    assert f"{name} grew by {limit + 1}" in failure


@pytest.mark.parametrize("late, text", [
    (stage(parts=PARTS[1:]), f"no sample arrived with a function {PARTS[0]}"),
    (stage(other=["read", TRUNCATED]), "96.2% of the stacks are complete"),
    (stage(other=["work", "lib1.so+0x10"]), "96.2% of the callers have names"),
])
def test_poor_profiles_fail(late, text):
    [failure] = failures([stage(), late])
    assert text in failure


def test_cut_at_a_swapped_library_is_counted_apart():
    late = stage(other=["work", "library_inline_1", "library_1", TRUNCATED])
    assert (late.counts["swapped"], late.complete_percent) == (20, 100)


@pytest.mark.root
def test_every_part_of_the_workload_arrives_named(folder):
    missing = set(PARTS)
    with closing(soak(minutes=0.3, frequency_hz=499, scratch=folder)) as stages:
        for seen in stages:
            missing -= set(seen.counts)
            if not missing:
                break
    assert not missing
    assert all(seen.peaks.values())
