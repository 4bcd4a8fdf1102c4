"""Intervals, against DeLong's pairs, the bootstrap, scipy and their own coverage."""

import numpy as np
import pytest
from scipy import stats

from gainwood.evaluate.intervals import means_by, roc_auc_interval
from tests.evaluate.support import answered


def drawn(random, y, separation=1.0, shift=0.0):
    """Six probabilities, as from a small tree."""
    return np.digitize(random.normal(y * separation + shift), [-1, 0, 0.7, 1.4, 2.1]) / 6


def pairs(p, y):
    return (np.sign(p[y == 1][:, None] - p[y == 0]) + 1) / 2


def area(p, y, weights):
    """By a table of the six probabilities."""
    negatives, positives = (np.bincount(np.rint(p * 6).astype(int), weights * (y == side), 6) for side in (0, 1))
    return positives @ (np.tri(6) - np.eye(6) / 2) @ negatives / positives.sum() / negatives.sum()


def overall(scored):
    return means_by(scored, np.zeros_like(scored.rows), 1).figures(0)[3]


def test_on_many_rows_with_ties_the_interval_is_delongs():
    y = np.repeat([1, 0], [800, 2_000])
    p = drawn(np.random.default_rng(0), y)
    won = pairs(p, y)
    margin = 1.96 * np.sqrt(won.mean(axis=1).var(ddof=1) / 800 + won.mean(axis=0).var(ddof=1) / 2_000)
    low, high = roc_auc_interval(answered(p, y))

    assert high - low == pytest.approx(2 * margin, rel=0.005)
    assert (low, high) == pytest.approx((won.mean() - margin, won.mean() + margin), abs=0.001)


def test_a_frequency_is_so_many_rows_and_a_sampling_weight_has_no_unit():
    random, y = np.random.default_rng(0), np.repeat([1, 0], [15, 45])
    p, weights = drawn(random, y), random.integers(1, 6, 60)

    for interval in (roc_auc_interval, overall):
        assert interval(answered(p, y, weights)) == pytest.approx(
            interval(answered(p.repeat(weights), y.repeat(weights)))
        )
        assert interval(answered(p, y, np.full(60, 1e6), kind="sampling")) == pytest.approx(interval(answered(p, y)))


@pytest.mark.parametrize("rows_in_a_group", [1, 5])
def test_with_sampling_weights_and_groups_the_interval_is_the_bootstraps(rows_in_a_group):
    random, cases = np.random.default_rng(0), np.arange(1_000).repeat(rows_in_a_group)
    y = (random.random(len(cases)) < random.beta(0.3, 0.6, 1_000)[cases]).astype(int)
    p, weights = drawn(random, y, 1.5, random.normal(0, 1, 1_000)[cases]), random.lognormal(0, 0.5, 1_000)[cases]
    scored = answered(p, y, weights, kind="sampling", cases=cases if rows_in_a_group > 1 else None)
    draws = [weights * times[cases] for times in random.multinomial(1_000, np.full(1_000, 0.001), 2_000)]

    for found, estimates in (
        (roc_auc_interval(scored), [area(p, y, each) for each in draws]),
        (overall(scored), [np.average(y, weights=each) for each in draws]),
    ):
        assert found == pytest.approx(np.percentile(estimates, [2.5, 97.5]), abs=0.3 * np.std(estimates))


@pytest.mark.parametrize(("n_positive", "separation"), [(3, 1.0), (10, 2.3), (30, 3.0), (100, 1.0)])
def test_the_interval_holds_the_true_area_with_few_positives_and_near_1(n_positive, separation):
    """DeLong's plain interval, the estimate ± 1.96 standard errors, holds it in about 80% of the first three."""
    random, y = np.random.default_rng(0), np.repeat([1, 0], [n_positive, 200])
    shares = [np.diff(stats.norm.cdf([-np.inf, -1, 0, 0.7, 1.4, 2.1, np.inf], mean)) for mean in (separation, 0)]
    truth = area(np.tile(np.arange(6) / 6, 2), np.repeat([1, 0], 6), np.concatenate(shares))
    low, high = np.array([roc_auc_interval(answered(drawn(random, y, separation), y)) for _ in range(400)]).T

    assert np.mean((low <= truth) & (truth <= high)) >= 0.93  # Two standard errors below 95%.


def test_ten_positives_above_all_negatives_prove_as_much_as_ten_successes_do():
    y = np.repeat([1, 0], [10, 15])

    expected = stats.binomtest(10, 10).proportion_ci(method="wilson")
    assert roc_auc_interval(answered(y, y)) == pytest.approx(expected)


@pytest.mark.parametrize(("n_positive", "n_rows"), [(0, 1), (0, 40), (3, 7), (12, 300), (25, 25)])
def test_a_rate_has_wilsons_interval(n_positive, n_rows):
    y = np.arange(n_rows) < n_positive

    expected = stats.binomtest(n_positive, n_rows).proportion_ci(method="wilson")
    assert overall(answered(np.zeros(n_rows), y)) == pytest.approx(expected, abs=1e-12)


def test_one_group_is_one_case_however_many_rows_it_has():
    low, high = overall(answered(np.zeros(1_000), np.arange(1_000) % 2, cases=np.zeros(1_000, int)))

    assert low < 0.1 < 0.9 < high


@pytest.mark.parametrize("n_rows", [2, 3, 7, 9, 13, 22, 60, 1_000])
def test_a_mean_has_students_interval(n_rows):
    y = np.random.default_rng(0).normal(size=n_rows)
    low, high = overall(answered(y, y, regression=True))

    expected = stats.ttest_1samp(y, 0).confidence_interval()
    assert (high - low, (low + high) / 2) == pytest.approx((expected.high - expected.low, y.mean()), rel=0.002)
    assert overall(answered([1], [1], regression=True)) is None
