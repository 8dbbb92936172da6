"""A made-up profile of a large C++ server: a million samples in 100,000 distinct stacks.

It is the same on every run, and the folded text and the recording hold the same samples.
"""

import random
from collections import Counter
from functools import cache
from itertools import accumulate
from pathlib import Path

from tests.support import hwk

SAMPLES = 1_000_000
STACKS = 100_000
THREADS = 16
MIN_DEPTH, MAX_DEPTH = 15, 40
FUNCTIONS_PER_LAYER = 120
CALLEES = 6
# A new stack shares all but about this many frames with an earlier one.
MEAN_NEW_FRAMES = 7
ROWS_PER_CHUNK = 100_000
PID = 4000
SEED = 1

SPACES = ("storage", "query", "net::http", "index", "rpc", "cache", "planner", "util::detail")
CLASSES = ("Table", "Cursor", "Session", "Buffer", "Parser", "Scheduler", "HashJoin", "Page",
           "Arena<char>", "Map<std::string, Row>", "Queue<std::unique_ptr<Task> >", "Codec")
VERBS = ("read", "write", "find", "insert", "flush", "visit", "decode", "merge", "scan", "lock")
NOUNS = ("", "_row", "_block", "_key", "_range", "_batch", "_header", "_next")

# A thread, then functions from the outermost on.
Stack = tuple[int, ...]


@cache
def function_names() -> list[str]:
    names = [f"{space}::{owner}::{verb}{noun}"
             for space in SPACES for owner in CLASSES for verb in VERBS for noun in NOUNS]
    return ["start_thread", *random.Random(SEED).sample(names, FUNCTIONS_PER_LAYER * MAX_DEPTH)]


def thread_name(thread: int) -> str:
    return f"worker-{thread}"


def call_graph(chance: random.Random) -> list[list[int]]:
    """Each function's callees, which lie in the next layer."""
    def layer_below(function: int) -> range:
        first = -(-function // FUNCTIONS_PER_LAYER) * FUNCTIONS_PER_LAYER + 1
        return range(first, first + FUNCTIONS_PER_LAYER)

    return [chance.sample(layer_below(function), CALLEES)
            for function in range(len(function_names()))]


@cache
def stacks() -> list[Stack]:
    chance = random.Random(SEED)
    callees = call_graph(chance)
    found: list[Stack] = []
    seen: set[Stack] = set()
    while len(found) < STACKS:
        if len(found) < THREADS:
            stack, depth = [len(found), 0], (MIN_DEPTH + MAX_DEPTH) // 2
        else:
            earlier = chance.choice(found)
            depth = min(max(len(earlier) - 1 + chance.randint(-4, 4), MIN_DEPTH), MAX_DEPTH)
            stack = list(earlier[:max(2, depth - int(chance.expovariate(1 / MEAN_NEW_FRAMES)))])
        while len(stack) <= depth:
            stack.append(callees[stack[-1]][int(chance.random() ** 2 * CALLEES)])
        if tuple(stack) not in seen:
            found.append(tuple(stack))
            seen.add(found[-1])
    return found


@cache
def samples() -> list[int]:
    """Indexes of stacks in the order of time: each once, and the rest by Zipf's law."""
    chance = random.Random(SEED)
    weights = list(accumulate(1 / (rank + 10) for rank in range(STACKS)))
    drawn = [*range(STACKS),
             *chance.choices(range(STACKS), cum_weights=weights, k=SAMPLES - STACKS)]
    chance.shuffle(drawn)
    return drawn


def folded(path: Path) -> Path:
    names, counts = function_names(), Counter(samples())
    lines = [f"{thread_name(thread)};{';'.join(names[call] for call in calls)} {counts[index]}\n"
             for index, (thread, *calls) in enumerate(stacks())]
    path.write_text("".join(sorted(lines)))
    return path


def add_stacks(profile: hwk.Profile) -> list[int]:
    """Returns the recording's id for each of stacks()."""
    frames = [profile.frame(name, path="/usr/bin/server") for name in function_names()]
    rows = profile.rows["stacks"]
    nodes: dict[tuple[int, int], int] = {}
    leaves = []
    for _, *calls in stacks():
        node = 0
        for call in calls:
            parent, node = node, nodes.setdefault((node, call), len(rows) + 1)
            if node > len(rows):
                rows.append((len(rows) - parent, frames[call]))
        leaves.append(node)
    return leaves


def recording(path: Path) -> Path:
    profile = hwk.Profile()
    profile.property("command", "server --threads 16")
    leaves = add_stacks(profile)
    profile.rows["threads"] = [
        (PID, PID + thread, 0, profile.string(thread_name(thread)), profile.string("server"), 0, 0)
        for thread in range(THREADS)]
    threads = [stack[0] for stack in stacks()]
    step_ns = hwk.PERIOD_NS // THREADS
    profile.rows["samples"] = [
        (number * step_ns, 1, hwk.PERIOD_NS, 0, threads[index], leaves[index], 0)
        for number, index in enumerate(samples())]
    profile.rows["totals"] = [(0, SAMPLES * step_ns, 0, SAMPLES, 0, 1)]

    chunks = [(kind, hwk.table(codings, profile.rows[name][first:first + ROWS_PER_CHUNK]))
              for name, (kind, codings) in hwk.TABLES.items()
              for first in range(0, len(profile.rows[name]), ROWS_PER_CHUNK)]
    path.write_bytes(hwk.pack([*chunks, (hwk.END, b"")]))
    return path
