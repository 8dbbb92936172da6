"""What a case is, and how its contenders are run against each other."""

import statistics
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from bench.commands import CannotRun


@dataclass(frozen=True)
class Measurement:
    value: float
    # The share of stacks that reached their root. A cheap run is worth little without it.
    complete: float | None = None
    note: str = ""


@dataclass(frozen=True)
class Contender:
    name: str
    measure: Callable[[], Measurement]


@dataclass(frozen=True)
class AtMostTimes:
    """Hotwick's value divided by the peer's may not exceed `ratio`."""

    ratio: float
    peer: str


@dataclass(frozen=True)
class AtLeast:
    """Hotwick's own value may not fall below `value`."""

    value: float


@dataclass(frozen=True)
class AtMost:
    """Hotwick's own value may not exceed `value`."""

    value: float


Target = AtMostTimes | AtLeast | AtMost


@dataclass(frozen=True)
class Case:
    name: str
    title: str
    unit: str
    target: Target
    # Prepares the workload in a scratch folder. The first contender is the one that is judged.
    contenders: Callable[[Path], list[Contender]]
    rounds: int = 5
    # False for a long measurement that lets things settle by itself.
    warms_up: bool = True


@dataclass(frozen=True)
class Spread:
    median: float
    low: float
    high: float

    @classmethod
    def of(cls, values: Sequence[float]) -> "Spread":
        return cls(statistics.median(values), min(values), max(values))


@dataclass
class Series:
    """One contender's measurements, one a round, or the reason why it has none."""

    name: str
    measurements: list[Measurement] = field(default_factory=list)
    failure: str | None = None

    @property
    def values(self) -> list[float]:
        return [measurement.value for measurement in self.measurements]


def interleave(contenders: Sequence[Contender], rounds: int, warms_up: bool = True) -> list[Series]:
    """Runs every contender once a round, so that drift in the machine's speed hits all alike.

    With `warms_up`, an extra first round is dropped. The order rotates from round to round.
    """
    runs = [(contender, Series(contender.name)) for contender in contenders]
    for number in range(0 if warms_up else 1, rounds + 1):
        first = number % len(runs)
        for contender, series in runs[first:] + runs[:first]:
            if series.failure is not None:
                continue
            try:
                measurement = contender.measure()
            except CannotRun as error:
                series.failure = str(error)
                series.measurements.clear()
                continue
            if number > 0:
                series.measurements.append(measurement)
    return [series for _, series in runs]


def ratio(ours: Series, peer: Series) -> Spread | None:
    """Divides round by round; None if either did not run."""
    ratios = [mine / theirs for mine, theirs in zip(ours.values, peer.values) if theirs]
    return Spread.of(ratios) if ratios else None


def holds(target: Target, results: Sequence[Series]) -> bool | None:
    """Judges the median; None if what the target needs did not run."""
    ours = results[0]
    if isinstance(target, AtLeast):
        return Spread.of(ours.values).median >= target.value if ours.values else None
    if isinstance(target, AtMost):
        return Spread.of(ours.values).median <= target.value if ours.values else None

    spread = ratio(ours, next(series for series in results if series.name == target.peer))
    return spread.median <= target.ratio if spread else None
