"""An endless recording: its slices add up, also when its profile is compacted after each."""

import shutil

import pytest

from support.host import REPOSITORY, require
from support.python.interpreters import DEBIAN, SHARED, parameters
from support.stacks import Stacks

TAKE_SLICES = REPOSITORY / "build" / "tests" / "unit" / "take-slices"
OFTEN = ("-d", "30ms", "--compact", 1)
PYTHON_WORK = """
import time
def first(): sum(range(20000))
def second(): sum(range(20000))
for work in first, second, first:
    end = time.process_time() + 0.15
    while time.process_time() < end:
        work()
"""


def start(hotwick, *arguments):
    return hotwick.spawn(TAKE_SLICES, "-o", "slice", *arguments)


def slices(hotwick):
    return sorted(hotwick.folder.glob("slice.*.hwk"))


def folded(hotwick, paths, *options):
    return Stacks.parse(hotwick.run("report", *paths, "-f", "folded", *options).stdout)


@pytest.mark.statistical
def test_totals_and_names_outlast_compactions(hotwick, build, engine):
    result = hotwick.finish(start(hotwick, "-e", "cpu", "-F", 1999, "--engine", engine, *OFTEN,
                                  "--", build("shares.c")))
    assert len(slices(hotwick)) >= 4
    stacks = folded(hotwick, slices(hotwick), "--metric", "nanoseconds").through("main")
    assert stacks.total == pytest.approx(int(result.stdout) * 1000, rel=0.1)
    for name, share in {"sixty": 0.6, "thirty": 0.3, "ten": 0.1}.items():
        assert stacks.share(name) == pytest.approx(share, abs=0.04)
    assert stacks.threads == {build("shares.c").name[:15]}


@pytest.mark.statistical
@pytest.mark.root
def test_python_frames_outlast_compactions(hotwick):
    hotwick.finish(start(hotwick, "-e", "cpu", *OFTEN, "--", "/usr/bin/python3", "-c", PYTHON_WORK))
    stacks = folded(hotwick, slices(hotwick))
    first, second = (stacks.where(lambda stack: any(frame.startswith(name + " ")
                                                    for frame in stack.frames)).total
                     for name in ("first", "second"))
    assert first + second > 0.8 * stacks.total, stacks
    assert first / second == pytest.approx(2, rel=0.2)


@pytest.mark.statistical
@pytest.mark.root
@pytest.mark.parametrize("python", parameters([DEBIAN, SHARED[0]]))
def test_short_python_processes_have_their_frames_at_a_low_rate(hotwick, python):
    work = "import time\nwhile time.process_time() < 0.04: pass"
    script = '"$0" -Sc pass; sleep 0.3; for i in $(seq 30); do "$0" -Sc "$1"; done'
    hotwick.finish(start(hotwick, "-e", "cpu", "-F", 99, "-d", 10, "--", "sh", "-c", script,
                         python.executable, work))
    recording = hotwick.read(*slices(hotwick))
    assert recording.info["samples"] > 60
    assert recording.complete_share > 0.9, recording.info


@pytest.mark.root
def test_jit_names_outlast_compactions(hotwick, build):
    hotwick.finish(start(hotwick, "-e", "cpu", *OFTEN, "--", build("toy_jit.c"), "run:one",
                         "spin", "spin", 'sh:sleep 0.3; rm "$MAP"'))
    compiled = folded(hotwick, slices(hotwick)).through("main").where(
        lambda stack: stack.user[-1].endswith(("_[j]", "[unknown]")))
    assert {stack.user[-1] for stack in compiled} == {"one_[j]"}


@pytest.mark.statistical
@pytest.mark.root
def test_deleted_short_programs_keep_their_names(hotwick, build, folder):
    shutil.copy(build("shares.c"), folder / "original")
    script = 'for name in a b c; do cp original $name; ./$name; rm $name; done'
    hotwick.finish(start(hotwick, "-e", "cpu", "-F", 99, *OFTEN, "--", "sh", "-c", script))
    stacks = folded(hotwick, slices(hotwick))
    for name in "abc":
        assert stacks.of_thread(name).share("main") > 0.9, stacks


@pytest.mark.statistical
@pytest.mark.root
def test_lasting_wait_is_divided_among_slices(hotwick):
    hotwick.finish(start(hotwick, "-e", "offcpu", "-d", "200ms", "--compact", 1, "--",
                         require("sleep"), 1.5))
    lengths = []
    for path in slices(hotwick):
        stacks = folded(hotwick, [path]).where(
            lambda stack: any("clock_nanosleep" in frame for frame in stack.user))
        lengths.append(stacks.total)
    assert sum(lengths) == pytest.approx(1.5e9, rel=0.05)
    assert max(lengths) < 1e9
    whole = folded(hotwick, slices(hotwick), "--metric", "samples")
    assert whole.where(lambda stack: "do_nanosleep_[k]" in stack.frames).total == 1
