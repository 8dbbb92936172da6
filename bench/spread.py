"""How sure a median is."""

import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass

# The chance that the true median lies beyond one given end of the interval.
TAIL = 0.05
# Student's t for that tail, by the number of values. From five on, their ranks are enough.
STUDENT_T = {2: 6.314, 3: 2.920, 4: 2.353}


@dataclass(frozen=True)
class Spread:
    """A median and its 90% confidence interval. One value has no interval: both ends are it."""

    median: float
    low: float
    high: float
    count: int

    @classmethod
    def of(cls, values: Sequence[float]) -> "Spread":
        interval = _from_student if len(values) in STUDENT_T else _from_ranks
        low, high = interval(sorted(values))
        median = statistics.median(values)
        return cls(median, min(low, median), max(high, median), len(values))


def _from_ranks(ordered: Sequence[float]) -> tuple[float, float]:
    """Each value falls below the true median as a coin falls, whatever the distribution."""
    count = len(ordered)
    dropped = 0
    while sum(math.comb(count, below) for below in range(dropped + 2)) / 2 ** count <= TAIL:
        dropped += 1
    return ordered[dropped], ordered[-1 - dropped]


def _from_student(ordered: Sequence[float]) -> tuple[float, float]:
    """Takes the noise to be normal; in the logarithm, as for times, if every value is positive."""
    if ordered[0] == ordered[-1]:
        return ordered[0], ordered[-1]

    positive = ordered[0] > 0
    values = [math.log(value) for value in ordered] if positive else ordered
    margin = STUDENT_T[len(values)] * statistics.stdev(values) / math.sqrt(len(values))
    low, high = statistics.mean(values) - margin, statistics.mean(values) + margin
    return (math.exp(low), math.exp(high)) if positive else (low, high)
