"""Whether two samples differ by more than chance. The training rows are a sample too, with noise of their own."""

import math

import numpy as np
from numpy.typing import ArrayLike

from gainwood.kernels import Floats

FEWEST_ROWS = 30
# Chance may raise a false alarm in this share of reports through the columns, and in as many through the splits.
FALSE_ALARM_RATE = 0.01
LEAST_PSI = 0.05  # A smaller change is no drift, however many rows prove it.
_FEWEST_EXPECTED = 5.0  # In a bin, for the tests that take counts to be normal.


def two_sided(z: float) -> float:
    return math.erfc(abs(z) / math.sqrt(2))


def share_z(part: ArrayLike, whole: ArrayLike, other_part: ArrayLike, other_whole: ArrayLike) -> Floats:
    """How many standard deviations two shares are apart, for counts of any size.

    It is the root of the G statistic of their 2 × 2 table, with Yates's correction: close to Fisher's exact test.
    """
    part, whole, other_part, other_whole = np.broadcast_arrays(part, whole, other_part, other_whole)
    pooled = (part + other_part) / (whole + other_whole)
    expected = np.array([pooled * whole, (1 - pooled) * whole, pooled * other_whole, (1 - pooled) * other_whole])
    gap = part - expected[0]
    gap -= gap.clip(-0.5, 0.5)
    return np.sqrt(_g(expected + np.array([gap, -gap, -gap, gap]), expected))


def histograms_p(first: Floats, second: Floats, *, ordered: bool) -> float:
    """The p-value of two histograms, by the strongest of up to three tests, times their number.

    Each bin against all others finds a narrow change, and the G-test a broad one. The rank sums find a shift.
    """
    counts = np.array([first, second])
    counts, totals = counts[:, counts.any(axis=0)], counts.sum(axis=1)
    if counts.shape[1] < 2 or not totals.all():
        return 1.0
    z = share_z(counts[0], totals[0], counts[1], totals[1])
    found = [two_sided(z.max()) * (len(z) if len(z) > 2 else 1)]
    counts = _merged(counts if ordered else counts[:, np.argsort(counts.sum(axis=0), kind="stable")])
    if counts.shape[1] > 2:
        found += [g_test_p(counts), *([rank_sum_p(counts)] if ordered else [])]
    return min(min(found) * len(found), 1.0)


def g_test_p(counts: Floats) -> float:
    """Of a table with two rows. For whole degrees of freedom, the tail of χ² is a finite sum."""
    expected = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / counts.sum()
    half, freedom = float(_g(counts.ravel(), expected.ravel())) / 2, counts.shape[1] - 1
    if not half:
        return 1.0
    terms = (math.exp(k * math.log(half) - half - math.lgamma(k + 1)) for k in np.arange(freedom / 2 - 1, -0.5, -1))
    return math.fsum([*terms, freedom % 2 * math.erfc(math.sqrt(half))])


def rank_sum_p(counts: Floats) -> float:
    """The Mann–Whitney test. The rows of a bin share its middle rank."""
    pooled, (n_first, n_second), total = counts.sum(axis=0), counts.sum(axis=1), counts.sum()
    ranks = pooled.cumsum() - pooled / 2 - total / 2
    return two_sided(counts[0] @ ranks / math.sqrt(n_first * n_second / (total * (total - 1)) * (pooled @ ranks**2)))


def _g(observed: Floats, expected: Floats) -> Floats:
    """2 Σ o·ln(o / e), along the first axis."""
    ratios = np.divide(observed, expected, out=np.ones_like(expected), where=(observed > 0) & (expected > 0))
    return np.maximum(2 * (observed * np.log(ratios)).sum(axis=0), 0.0)  # type: ignore[no-any-return]


def _merged(counts: Floats) -> Floats:
    """With neighbours merged until both samples expect enough rows in every bin."""
    expected = counts.sum(axis=0) * counts.sum(axis=1).min() / counts.sum()
    starts, held = [0], 0.0
    for at, size in enumerate(expected.tolist()):
        held += size
        if held >= _FEWEST_EXPECTED:
            starts, held = [*starts, at + 1], 0.0
    return np.add.reduceat(counts, starts[:-1] or [0], axis=1)
