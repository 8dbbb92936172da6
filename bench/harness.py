"""What a case is, and how its contenders are run against each other."""

import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum
from pathlib import Path

from bench.commands import CannotRun
from bench.spread import Spread

MOST_ROUNDS = 200


@dataclass(frozen=True)
class Measurement:
    value: float
    # The share of stacks that reached their root. A cheap run is worth little without it.
    complete: float | None = None
    note: str = ""
    # What the same run gave for the case's other figures, by their names.
    others: Mapping[str, "Measurement"] = field(default_factory=dict)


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
class Figure:
    """One quantity that a case measures."""

    name: str
    title: str
    unit: str
    target: Target | tuple[Target, ...]
    # For a wait, where a median would hide a delay that comes only now and then.
    shows_worst: bool = field(default=False, kw_only=True)

    @property
    def targets(self) -> tuple[Target, ...]:
        return self.target if isinstance(self.target, tuple) else (self.target,)


@dataclass(frozen=True)
class Case(Figure):
    # Prepares the workload in a scratch folder. The first contender is the one that is judged.
    contenders: Callable[[Path], list[Contender]]
    # The least number. More follow while a target is unsettled and they fit into `budget_s`.
    rounds: int = 5
    # False for a long measurement that lets things settle by itself.
    warms_up: bool = True
    budget_s: float = 15
    # Further figures from the same runs: see `Measurement.others`.
    others: tuple[Figure, ...] = ()

    @property
    def figures(self) -> tuple[Figure, ...]:
        return (self, *self.others)


@dataclass
class Series:
    """One contender's measurements, by round, or the reason why it has none."""

    name: str
    rounds: dict[int, Measurement] = field(default_factory=dict)
    failure: str | None = None

    @property
    def measurements(self) -> list[Measurement]:
        return list(self.rounds.values())

    @property
    def values(self) -> list[float]:
        return [measurement.value for measurement in self.measurements]

    def of_other(self, name: str) -> "Series":
        return Series(self.name, {number: each.others[name] for number, each in self.rounds.items()
                                  if name in each.others}, self.failure)


class Verdict(Enum):
    HOLDS = "holds"
    MISSES = "MISSES"
    UNSETTLED = "unsettled"
    NOT_MEASURED = "NOT MEASURED"


@dataclass(frozen=True)
class Result:
    figure: Figure
    # Hotwick's comes first.
    series: Sequence[Series]

    def judged(self, target: Target) -> Spread | None:
        """What the target limits; None if a contender that it needs did not run."""
        ours = self.series[0]
        if not isinstance(target, AtMostTimes):
            return Spread.of(ours.values) if ours.values else None
        peer = next((series for series in self.series if series.name == target.peer), None)
        return ratio(ours, peer) if peer else None

    def verdict(self, target: Target) -> Verdict:
        spread = self.judged(target)
        if not spread:
            return Verdict.NOT_MEASURED
        limit = target.ratio if isinstance(target, AtMostTimes) else target.value
        met = [end >= limit if isinstance(target, AtLeast) else end <= limit
               for end in (spread.low, spread.high)]
        return Verdict.HOLDS if all(met) else Verdict.UNSETTLED if any(met) else Verdict.MISSES

    def open_targets(self) -> list[Target]:
        """Those that another round could decide, or give their first interval."""
        return [target for target in self.figure.targets if (spread := self.judged(target))
                and (spread.count == 1 or self.verdict(target) is Verdict.UNSETTLED)]


def ratio(ours: Series, peer: Series) -> Spread | None:
    """Divides round by round; None if either did not run."""
    ratios = [ours.rounds[number].value / theirs.value for number, theirs in peer.rounds.items()
              if number in ours.rounds and theirs.value]
    return Spread.of(ratios) if ratios else None


class Race:
    """Runs contenders once a round, so that drift in the machine's speed hits all alike."""

    def __init__(self, case: Case, contenders: Sequence[Contender]) -> None:
        self.case = case
        self.contenders = {contender.name: contender for contender in contenders}
        self.series = {name: Series(name) for name in self.contenders}
        self.last_seconds = dict.fromkeys(self.contenders, 0.0)

    def run_round(self, number: int, names: Sequence[str]) -> None:
        """The order rotates from round to round. Round 0 only warms up."""
        first = number % len(names)
        for name in [*names[first:], *names[:first]]:
            series = self.series[name]
            if series.failure is not None:
                continue
            start = time.monotonic()
            try:
                measurement = self.contenders[name].measure()
            except CannotRun as error:
                series.failure = str(error)
                series.rounds.clear()
                continue
            self.last_seconds[name] = time.monotonic() - start
            if number > 0:
                series.rounds[number] = measurement

    def results(self) -> list[Result]:
        every = list(self.series.values())
        return [Result(self.case, every),
                *(Result(figure, [series.of_other(figure.name) for series in every])
                  for figure in self.case.others)]

    def undecided(self) -> list[str]:
        """The contenders that the open targets need."""
        targets = [target for result in self.results() for target in result.open_targets()]
        peers = {target.peer for target in targets if isinstance(target, AtMostTimes)}
        ours, *others = self.contenders
        return [ours, *(name for name in others if name in peers)] if targets else []


def interleave(case: Case, contenders: Sequence[Contender]) -> list[Result]:
    """One result for each of the case's figures."""
    deadline = time.monotonic() + case.budget_s
    race = Race(case, contenders)
    for number in range(0 if case.warms_up else 1, case.rounds + 1):
        race.run_round(number, list(race.contenders))

    for number in range(case.rounds + 1, MOST_ROUNDS + 1):
        names = race.undecided()
        if not names or time.monotonic() + sum(race.last_seconds[n] for n in names) >= deadline:
            break
        race.run_round(number, names)
    return race.results()
