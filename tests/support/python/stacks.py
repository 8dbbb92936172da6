"""The programs in tests/programs/python, and assertions about their Python frames."""

import re

from support.builder import SOURCES
from support.chains import MIN_SAMPLES

PROGRAMS = SOURCES / "python"
PYTHON_FRAME = re.compile(r"(?P<name>.*?) \((?P<file>.*\.py|<.*>)(:(?P<line>\d+))?\)")

# The native frames whose place among the Python frames is checked.
LANDMARKS = {"c_middle", "c_subinterpreter", "c_spin", "deflate"}

MIN_SHARE = 0.98


def build_c_frames(build):
    return build("python/c_frames.c", flags=("-shared", "-fPIC"), name="c_frames.so")


def command(python, program, *arguments):
    """Writes no bytecode into the source tree, and ignores the user's own settings."""
    return [python.executable, "-BEs", "-X", "utf8", PROGRAMS / program, *arguments]


def python_frames(stack):
    return tuple(frame for frame in stack.user if PYTHON_FRAME.fullmatch(frame))


def outline(stack):
    """The plain names of the Python functions and of the landmarks, outermost first."""
    matches = ((frame, PYTHON_FRAME.fullmatch(frame)) for frame in stack.user)
    return tuple(match["name"].rpartition(".")[2] if match else frame
                 for frame, match in matches if match or frame in LANDMARKS)


def is_part_of(names, chain):
    """Whether leaving out some of `chain` gives `names`."""
    remaining = iter(chain)
    return all(name in remaining for name in names)


def labelled(stacks, label):
    """The stacks of the threads with this name, of which there must be enough to judge."""
    found = stacks.of_thread(label)
    assert found.total >= MIN_SAMPLES, f"too few samples in thread {label}, among {stacks}"
    return found


def assert_nearly_all(stacks, predicate, what):
    """Of few samples, two may differ: those taken while the thread's name was being changed."""
    assert stacks.total >= MIN_SAMPLES, f"too few samples: {stacks}"
    wrong = stacks.where(lambda stack: not predicate(stack))
    allowed = max(2, (1 - MIN_SHARE) * stacks.total)
    assert wrong.total <= allowed, f"of {stacks.total} samples, these are not {what}: {wrong}"


def assert_outline(stacks, *chains):
    """Nearly every stack is complete, and is exactly one of the chains."""
    assert_nearly_all(stacks, lambda stack: not stack.truncated and outline(stack) in chains,
                      " or ".join(map(str, chains)))
