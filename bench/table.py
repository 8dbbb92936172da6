"""Lays out one case's results."""

from collections.abc import Sequence

from bench.harness import AtLeast, AtMost, Case, Series, Spread, holds, ratio

VERDICTS = {True: "holds", False: "MISSES", None: "NOT MEASURED"}


def render(case: Case, results: Sequence[Series]) -> str:
    ours = results[0]
    header = ["", f"{case.unit} (range)", "complete stacks", f"{ours.name} / this (range)", ""]
    rows = [header] + [_row(ours, series) for series in results if series.failure is None]
    widths = [max(map(len, column)) for column in zip(*rows)]

    lines = ["   ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
    lines += [f"{series.name} did not run: {series.failure}"
              for series in results if series.failure is not None]
    lines.append(f"target: {_target(case)}: {VERDICTS[holds(case.target, results)]}")
    return "\n".join(f"  {line}" for line in lines)


def _row(ours: Series, series: Series) -> list[str]:
    shares = [each.complete for each in series.measurements if each.complete is not None]
    return [
        series.name,
        _spread(Spread.of(series.values)),
        f"{Spread.of(shares).median:.2%}" if shares else "-",
        "" if series is ours else _spread(ratio(ours, series)),
        series.measurements[-1].note,
    ]


def _target(case: Case) -> str:
    if isinstance(case.target, AtLeast):
        return f"at least {case.target.value:g} {case.unit}"
    if isinstance(case.target, AtMost):
        return f"at most {case.target.value:g} {case.unit}"
    return f"at most {case.target.ratio:g} × {case.target.peer}"


def _spread(spread: Spread | None) -> str:
    if not spread:
        return "-"
    return f"{_number(spread.median)} ({_number(spread.low)}–{_number(spread.high)})"


def _number(value: float) -> str:
    if value >= 100:
        return f"{value:,.0f}"
    return f"{value:.2f}" if value >= 1 else f"{value:.2g}"
