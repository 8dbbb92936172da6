"""Lays out results: one line for each target, and for each peer that has none."""

import statistics
from collections.abc import Iterator, Sequence

from bench.harness import AtLeast, AtMostTimes, Result, Series, Target, Verdict, ratio
from bench.spread import Spread

HEADER = ["measure", "hotwick", "compared with", "ratio (90% interval)", "rounds",
          "complete stacks", "target", "verdict"]


def aligned(rows: Sequence[Sequence[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)


def text(results: Sequence[Result]) -> str:
    rows = [row for result in results for row in _rows(result, result.figure.name)]
    return "\n".join([aligned([HEADER, *rows]), *_failures(results)])


def markdown(results: Sequence[Result]) -> str:
    rows = [row for result in results
            for row in _rows(result, f"`{result.figure.name}`: {result.figure.title}")]
    lines = ["| " + " | ".join(cell.replace("|", r"\|") for cell in row) + " |"
             for row in [HEADER, ["---"] * len(HEADER), *rows]]
    return "\n".join([*lines, *(f"\n{failure}" for failure in _failures(results))])


def details(results: Sequence[Result]) -> str:
    """Every contender's own spread and note, which the table has no room for."""
    lines = []
    for result in results:
        figure = result.figure
        verdicts = ", ".join(_verdict(result, target) for target in figure.targets)
        lines.append(f"{figure.name}: {figure.title}: {verdicts or 'no target'}")
        lines += aligned([["", series.name, f"{_spread(Spread.of(series.values))} {figure.unit}",
                           _complete(series), series.measurements[-1].note]
                          for series in result.series if series.rounds]).splitlines()
    return "\n".join([*lines, *_failures(results)])


def _failures(results: Sequence[Result]) -> list[str]:
    """A reason is given once, however many figures it holds up."""
    figures: dict[str, list[str]] = {}
    for result in results:
        for series in result.series:
            if series.failure is not None:
                reason = f"{series.name} did not run: {series.failure}"
                figures.setdefault(reason, []).append(result.figure.name)
    return [f"In {', '.join(names)}, {reason}" for reason, names in figures.items()]


def _rows(result: Result, label: str) -> Iterator[list[str]]:
    for number, (ours, *cells) in enumerate(_comparisons(result)):
        if result.figure.shows_worst and result.series[0].rounds:
            ours += f", at worst {_number(max(result.series[0].values))}"
        yield ["", "", *cells] if number else [label, ours, *cells]


def _comparisons(result: Result) -> Iterator[list[str]]:
    ours, *peers = result.series
    unit = result.figure.unit
    named = set()
    for target in result.figure.targets:
        if isinstance(target, AtMostTimes):
            named.add(target.peer)
            peer = next((each for each in peers if each.name == target.peer), Series(target.peer))
            cells = [*_against(ours, peer, unit), f"≤ {target.ratio:.3g} ×"]
        else:
            spread = result.judged(target)
            cells = [f"{_spread(spread)} {unit}" if spread else "", "", "", str(len(ours.rounds)),
                     _complete(ours),
                     f"{'≥' if isinstance(target, AtLeast) else '≤'} {target.value:g} {unit}"]
        yield [*cells, _verdict(result, target)]

    for peer in peers:
        if peer.name not in named and peer.rounds:
            yield [*_against(ours, peer, unit), "", ""]


def _against(ours: Series, peer: Series, unit: str) -> list[str]:
    spread = ratio(ours, peer)
    shares = [_complete(ours), _complete(peer)]
    return [f"{_median(ours)} {unit}", f"{peer.name}: {_median(peer)}", _spread(spread),
            str(spread.count if spread else 0),
            " / ".join(share or "-" for share in shares) if any(shares) else ""]


def _verdict(result: Result, target: Target) -> str:
    verdict, spread = result.verdict(target), result.judged(target)
    alone = verdict is not Verdict.NOT_MEASURED and spread and spread.count == 1
    return f"{verdict.value} in one run" if alone else verdict.value


def _complete(series: Series) -> str:
    shares = [each.complete for each in series.measurements if each.complete is not None]
    return f"{statistics.median(shares):.2%}" if shares else ""


def _median(series: Series) -> str:
    return _number(statistics.median(series.values)) if series.rounds else "-"


def _spread(spread: Spread | None) -> str:
    if not spread:
        return "-"
    interval = f" ({_number(spread.low)}–{_number(spread.high)})" if spread.count > 1 else ""
    return _number(spread.median) + interval


def _number(value: float) -> str:
    if abs(value) >= 100:
        return f"{value:,.0f}"
    return f"{value:.2f}" if abs(value) >= 1 else f"{value:.2g}"
