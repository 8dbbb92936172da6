"""The benchmark's arithmetic and verdicts, on made-up measurements."""

import sys

import pytest

from support.host import REPOSITORY

sys.path.append(str(REPOSITORY))

from bench import commands, table  # noqa: E402
from bench.harness import (AtLeast, AtMost, AtMostTimes, Case, Contender,  # noqa: E402
                           Figure, Measurement, Verdict, interleave)
from bench.meters import Reading, warming_cpu_s  # noqa: E402
from bench.profilers import Counts, Perf  # noqa: E402
from bench.spread import Spread  # noqa: E402


def scripted(name, values, calls=None):
    remaining = iter(values)

    def measure():
        if calls is not None:
            calls.append(name)
        value = next(remaining)
        return value if isinstance(value, Measurement) else Measurement(value)

    return Contender(name, measure)


def race(target, contenders, rounds, **options):
    options = {"warms_up": False, "budget_s": 0, **options}
    case = Case("name", "title", "ms", target, lambda _: contenders, rounds, **options)
    return interleave(case, contenders)


def test_rounds_rotate_and_the_warm_up_is_dropped():
    calls = []
    [result] = race(AtMost(9), [scripted("a", [99, 1, 2], calls), scripted("b", [99, 3, 4], calls)],
                    2, warms_up=True)
    assert "".join(calls) == "abbaab"
    assert [series.values for series in result.series] == [[1, 2], [3, 4]]


# The ranks are those of the sign test's tables.
@pytest.mark.parametrize("count, low, high", [(1, 1, 1), (5, 1, 5), (7, 1, 7), (8, 2, 7),
                                              (11, 3, 9), (20, 6, 15)])
def test_interval_of_the_median(count, low, high):
    assert Spread.of(range(count, 0, -1)) == Spread((count + 1) / 2, low, high, count)


@pytest.mark.parametrize("values, low, high", [([-1, 0, 1], -1.686, 1.686),
                                               ([0.5, 1, 2], 2 ** -1.686, 2 ** 1.686)])
def test_interval_of_few_values_is_wider_than_their_range(values, low, high):
    spread = Spread.of(values)
    assert (spread.low, spread.high) == pytest.approx((low, high), rel=1e-3)


@pytest.mark.parametrize("target, verdict", [
    (AtMostTimes(0.5, "peer"), Verdict.HOLDS),
    (AtMostTimes(0.4, "peer"), Verdict.UNSETTLED),
    (AtMostTimes(0.05, "peer"), Verdict.MISSES),
    (AtLeast(1), Verdict.HOLDS),
    (AtLeast(2), Verdict.UNSETTLED),
    (AtLeast(6), Verdict.MISSES),
    (AtMost(5), Verdict.HOLDS),
    (AtMost(0), Verdict.MISSES),
])
def test_whole_interval_decides(target, verdict):
    [result] = race(target, [scripted("ours", [1, 2, 3, 4, 5]), scripted("peer", [10] * 5)], 5)
    assert result.verdict(target) is verdict


def test_unsettled_target_gets_more_rounds_of_its_own_contenders():
    targets = AtMostTimes(1, "close"), AtMostTimes(1, "far")
    [result] = race(targets, [scripted("ours", [3] + [1] * 20), scripted("close", [2] * 20),
                              scripted("far", [100] * 20)], 5, budget_s=60)
    assert [len(series.values) for series in result.series] == [8, 8, 5]
    assert [result.verdict(target) for target in targets] == [Verdict.HOLDS] * 2


def test_figures_share_their_runs_and_one_table():
    ours = Measurement(1, 0.995, others={"size": Measurement(30)})
    results = race(AtMostTimes(0.5, "a|b"), [scripted("hotwick", [ours] * 2),
                                             scripted("a|b", [Measurement(4, 0.5)] * 2)], 2,
                   others=(Figure("size", "how large", "MB", AtMost(20)),))
    assert table.markdown(results).splitlines()[2:] == [
        r"| `name`: title | 1.00 ms | a\|b: 4.00 | 0.25 (0.25–0.25) | 2 | 99.50% / 50.00% "
        "| ≤ 0.5 × | holds |",
        "| `size`: how large | 30.00 (30.00–30.00) MB |  |  | 2 |  | ≤ 20 MB | MISSES |"]


def test_peer_that_does_not_run_is_named_and_wins_nothing(tmp_path):
    results = race(AtMostTimes(1, "peer"), [
        scripted("ours", [1]), Contender("peer", lambda: commands.run([tmp_path / "absent"]))], 1)

    for text in table.text(results), table.markdown(results), table.details(results):
        assert "peer did not run: absent: No such file or directory" in text
        assert "NOT MEASURED" in text


def test_warming_is_what_exceeds_the_later_rate():
    readings = [Reading(100 + second, 0.5 + 0.01 * second, 0) for second in range(1, 11)]
    assert warming_cpu_s(readings, 100) == pytest.approx(0.5)


def test_lost_samples_count_against_completeness():
    assert Counts(samples=80, complete=75, lost=20).complete_share == 0.75


@pytest.mark.parametrize("frames, complete", [
    (["\t 11a0 work (/p)", "\t 27304 __libc_start_main (/libc.so.6)", "\t 10 ? (/p)"], True),
    (["\tffffffff81000000 do_exit ([kernel.kallsyms])"], True),
    (["\tffffffff81000000 read ([kernel.kallsyms])", "\t 11a0 work_start (/p)"], False),
    ([], False),
])
def test_perf_stack_is_complete_only_with_a_root(frames, complete):
    assert Perf.is_complete(frames) is complete
