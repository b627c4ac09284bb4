import math

import numpy as np
import pytest
from scipy import stats

from fundusbench.metrics import statistics
from fundusbench.metrics.bootstrap import mean_interval, mean_intervals, rank_intervals

TESTS = (statistics.t_test, statistics.rank_sum_test, statistics.ks_test)
X = np.random.default_rng(0).normal(0.7, 0.05, 40)


@pytest.mark.parametrize(
    ("x", "y", "expected"),
    [
        ([1, 2, 2, 3, 5], [2, 4, 5, 6, 7, 7], [0.039787, 0.060606, 0.133000]),
        (np.arange(10), np.arange(10) + 3.5, [0.018682, 0.031209, 0.312853]),
        (np.arange(20), np.arange(20) + 7.5, [0.000275, 0.001014, 0.059142]),
    ],
)
def test_p_values_follow_matlabs_conventions(x, y, expected):
    assert [test(x, y) for test in TESTS] == pytest.approx(expected, abs=1e-6)
    assert [test(y, [*x, math.nan]) for test in TESTS] == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("test", TESTS)
def test_equal_constants_do_not_differ_and_nothing_is_undefined(test):
    assert test([1, 1, 1], [1, 1, 1]) == 1
    assert math.isnan(test([], [1, 2]))


def test_effect_sizes():
    assert statistics.hedges_g([2, 3, 4], [0, 1, 2]) == pytest.approx(2 * 0.8)
    assert statistics.cliffs_delta([2, 3, 4], [0, 1, 2]) == pytest.approx(8 / 9)


def test_equivalence_needs_evidence_and_not_just_a_failed_test():
    assert statistics.tost(X[:20], X[20:], margin=0.1) < 0.001
    assert statistics.t_test(X[:3], X[3:6]) > 0.05 < statistics.tost(X[:3], X[3:6], margin=0.02)
    assert statistics.tost(X, X + 0.01, margin=0.02, paired=True) < 0.001


def test_holm_steps_down_and_keeps_the_order():
    adjusted = statistics.holm([0.04, 0.01, math.nan, 0.03, 0.005])
    assert adjusted == pytest.approx([0.06, 0.03, math.nan, 0.06, 0.02], nan_ok=True)


def test_few_pairs_get_the_paired_t_test():
    assert statistics.paired_difference(X[:6], X[6:12]).p == pytest.approx(
        stats.ttest_rel(X[:6], X[6:12]).pvalue
    )


def test_one_failed_case_does_not_hide_a_loss_on_all_the_others():
    worse = np.r_[0, X[1:16] - 0.01]
    assert statistics.paired_difference(worse, X[:16]).p < 0.001


@pytest.mark.parametrize("n", [4, 40])
def test_equal_methods_share_a_rank_and_do_not_differ(n):
    ranks = rank_intervals(np.column_stack([X, X - 0.1, X])[:n])
    assert ranks.rank.tolist() == ranks.high.tolist() == [1, 3, 1]
    assert statistics.paired_difference(X[:n], X[:n])[:4] == (0, 0, 0, 1)


def test_intervals_cover_the_mean_of_sixteen_cases_as_often_as_they_say():
    low, high = mean_intervals(np.random.default_rng(1).normal(size=(16, 1000))).T
    assert 0.93 < np.mean((low < 0) & (high > 0)) < 0.97


def test_copies_of_one_patients_eye_do_not_narrow_the_interval():
    assert mean_interval(X.repeat(3), np.arange(40).repeat(3)) == pytest.approx(mean_interval(X))
