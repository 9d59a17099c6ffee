import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tracegate_envelope.oversight import statistics

samples = st.integers(1, 1500).flatmap(lambda n: st.tuples(st.integers(0, n), st.just(n)))


@settings(max_examples=25)
@given(samples)
def test_bounds_and_intervals_are_scipys(stats, sample):
    one_sided = stats.binomtest(*sample, alternative="less").proportion_ci(0.95, "exact")
    assert statistics.upper_bound(*sample) == pytest.approx(one_sided.high, abs=1e-9)
    assert statistics.interval(*sample) == pytest.approx(tuple(stats.binomtest(*sample).proportion_ci()), abs=1e-9)


@given(samples)
def test_the_sign_test_is_scipys(stats, sample):
    wins, n = sample
    assert statistics.sign_test(wins, n - wins) == pytest.approx(stats.binomtest(wins, n).pvalue, abs=1e-9)


def test_known_values():
    assert [round(statistics.sign_test(*pair), 3) for pair in [(8, 0), (12, 4), (0, 0)]] == [0.008, 0.077, 1]
    assert [statistics.trials_needed(wrong, 0.05) for wrong in range(3)] == [59, 93, 124]
    assert statistics.trials_needed(0, 0) is None
    assert statistics.upper_bound(0, 0) == 1


@given(st.integers(0, 40), st.floats(0.001, 0.9))
def test_the_trials_needed_are_the_fewest_that_bring_the_bound_under_the_target(stats, count, target):
    n = statistics.trials_needed(count, target)
    assert stats.binom.cdf(count, n, target) < 0.05 <= stats.binom.cdf(count, n - 1, target) + 1e-12


@given(st.lists(st.sampled_from([-1, 0, 1]), min_size=2, max_size=200))
def test_the_paired_bound_uses_scipys_standard_error(stats, differences):
    n, error = len(differences), stats.sem(differences)
    expected = sum(differences) / n, error, sum(differences) / (n + 2) - error
    assert statistics.paired_bound(differences) == pytest.approx(expected)
