import numpy as np
import pytest
from scipy import stats

from gainwood.explain.drift.chance import g_test_p, histograms_p, rank_sum_p, share_z, two_sided

COUNTS = np.array([[30.0, 25, 20, 15, 10], [20, 35, 40, 45, 60]])


@pytest.mark.parametrize("table", [(0, 100, 9, 100), (3, 40, 300, 1000), (0, 50, 10**5, 10**6), (60, 99, 20, 70)])
def test_two_shares_are_judged_much_as_by_fishers_exact_test(table):
    part, whole, other_part, other_whole = table
    cells = [[part, whole - part], [other_part, other_whole - other_part]]
    exact = 2 * min(stats.fisher_exact(cells, side).pvalue for side in ("less", "greater"))

    assert exact / 1.5 < two_sided(share_z(*table)) < exact * 1.5


@pytest.mark.parametrize("counts", [COUNTS, COUNTS[:, :4], COUNTS[:, :3]])
def test_the_g_test_and_the_rank_sums_are_scipys(counts):
    samples = [np.repeat(range(len(row)), row.astype(int)) for row in counts]

    assert rank_sum_p(counts) == pytest.approx(stats.mannwhitneyu(*samples, use_continuity=False).pvalue)
    assert g_test_p(counts) == pytest.approx(stats.chi2_contingency(counts, lambda_="log-likelihood").pvalue)


@pytest.mark.parametrize("sizes", [(30, 30), (40, 10**6), (10**5, 35)])
@pytest.mark.parametrize("ordered", [False, True])
def test_chance_passes_a_level_no_more_often_than_it_says_even_with_nearly_empty_bins(sizes, ordered):
    random, shares = np.random.default_rng(0), [0.001, 0.3, 0.3, 0.2, 0.1, 0.05, 0.03, 0.01, 0.008, 0.001]
    pairs = zip(*(random.multinomial(size, shares, 1000).astype(float) for size in sizes), strict=True)

    assert np.mean([histograms_p(*pair, ordered=ordered) <= 0.02 for pair in pairs]) <= 0.02


def test_order_gives_a_shift_more_weight():
    even, tilted = np.full(10, 50.0), np.linspace(30, 70, 10)

    assert histograms_p(even, tilted, ordered=True) < 0.001 < histograms_p(even, tilted, ordered=False)
