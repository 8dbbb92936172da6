"""Real Python programs, which hotwick and py-spy watch during the same run."""

from collections import Counter

import pytest

from support.host import unavailable
from support.python.interpreters import DEBIAN, py_spy
from support.python.stacks import (MIN_SHARE, assert_nearly_all, command, is_part_of, outline,
                                   python_frames)

pytestmark = [pytest.mark.root, pytest.mark.slow]

TOP_FUNCTIONS = ("heavy", "medium", "light")
MAX_DIFFERENCE = 0.03
PY_SPY_RATE_HZ = 500

# One run gives py-spy too few samples to be sure of three points, so runs are added until it is.
MAX_RUNS = 12

# The modules that each program needs, and some of the callers of its top functions.
PROGRAMS = {
    "numpy": (["numpy"], ("<module>", "serve")),
    "gunicorn": (["flask", "gunicorn"],
                 ("spawn_worker", "handle_request", "wsgi_app", "index", "serve")),
    "asyncio": ([], ("<module>", "run_forever", "_run_once", "handle", "serve")),
    "multiprocessing": ([], ("_bootstrap", "worker", "mapstar", "serve")),
}


def record_with_py_spy(hotwick, program):
    """Returns hotwick's stacks, and py-spy's as pairs of function names and a count.

    py-spy pauses its target. With --nonblocking it drops the samples that it misreads, and those
    are mostly of one function.
    """
    output = hotwick.folder / "py-spy.txt"
    output.unlink(missing_ok=True)
    # py-spy's status says nothing: it can fail to wait for a child that it has already reaped.
    recording = hotwick.record(
        py_spy(), "record", "--format", "raw", "--output", output, "--rate", PY_SPY_RATE_HZ,
        "--subprocesses", "--", *command(DEBIAN, f"with_{program}.py"),
        engine="bpf", frequency=1999, status=None)
    assert "Traceback" not in recording.result.stderr, recording.result.stderr

    lines = (line.rpartition(" ") for line in output.read_text().splitlines())
    theirs = [([frame.partition(" (")[0] for frame in stack.split(";")], int(count))
              for stack, _, count in lines]
    return recording.stacks.where(lambda stack: stack.thread.startswith("python")), theirs


def top_shares(stacks):
    counts = Counter()
    for names, count in stacks:
        counts.update({name: count for name in TOP_FUNCTIONS if name in names})
    assert set(counts) == set(TOP_FUNCTIONS)
    return {name: count / counts.total() for name, count in counts.items()}


def assert_true_stacks(stacks, callers):
    # The collector's last run comes after all Python frames have ended.
    stacks = stacks.where(lambda stack: "Py_FinalizeEx" not in stack.frames)
    in_python = stacks.where(lambda stack: python_frames(stack) and not stack.truncated)
    assert in_python.total >= 0.9 * stacks.total, stacks.where(lambda s: not python_frames(s))
    assert stacks.where(lambda stack: not stack.truncated).total >= MIN_SHARE * stacks.total

    working = stacks.where(lambda stack: set(outline(stack)) & set(TOP_FUNCTIONS))
    assert_nearly_all(working, lambda stack: is_part_of(callers, outline(stack)), f"in {callers}")


def require_modules(modules):
    for module in modules:
        if DEBIAN.evaluate(f"__import__('importlib.util').util.find_spec('{module}')") == "None":
            unavailable(f"Debian's python3-{module} is not installed")


@pytest.mark.statistical
@pytest.mark.parametrize("program", PROGRAMS)
def test_stacks_are_true_and_top_functions_agree_with_py_spy(hotwick, program):
    modules, callers = PROGRAMS[program]
    require_modules(modules)

    all_ours, all_theirs = [], []
    for _ in range(MAX_RUNS):
        stacks, theirs = record_with_py_spy(hotwick, program)
        assert_true_stacks(stacks, callers)

        all_ours += [(outline(stack), stack.count) for stack in stacks]
        all_theirs += theirs
        ours = top_shares(all_ours)
        expected = pytest.approx(top_shares(all_theirs), abs=MAX_DIFFERENCE)
        if ours == expected:
            break
    assert ours == expected


def test_extension_frames_stay_under_their_python_caller(hotwick):
    require_modules(["numpy"])
    stacks = hotwick.record(*command(DEBIAN, "with_numpy.py", 0.3), frequency=1999).stacks

    def is_in_numpy(stack):
        return any("_multiarray_umath" in frame for frame in stack.below(python_frames(stack)[-1]))

    sorting = stacks.where(lambda stack: {"heavy", "sort"} <= set(outline(stack)))
    assert_nearly_all(sorting, is_in_numpy, "inside numpy's extension module")
