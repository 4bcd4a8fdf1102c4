"""95% intervals that respect weights and groups.

An estimate's variance is a sum over independent cases: rows, copies of a row, or groups of rows. For a rate or an AUC,
which lie between 0 and 1, that variance is turned into an effective number of cases, and the interval is Wilson's.
It never leaves that range, and does not shrink to a point at its ends.
"""

from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from gainwood.evaluate.scored import Scored
from gainwood.kernels import Floats, Longs

Interval = tuple[float, float]

_Z = NormalDist().inv_cdf(0.975)
# Student's 97.5% points by degrees of freedom. Between them, interpolating in 1 / degrees errs by under 0.2%.
_T = {np.inf: _Z, 30: 2.0423, 15: 2.1314, 10: 2.2281, 7: 2.3646, 5: 2.5706, 4: 2.7764, 3: 3.1824, 2: 4.3027, 1: 12.7062}
_PRIOR = 0.125  # Half a row, times the greatest variance of a value between 0 and 1.


class Means(NamedTuple):
    """Each array has an entry for each band of rows. It is NaN where there is nothing to tell from."""

    weight: Floats
    predicted: Floats
    observed: Floats
    low: Floats
    high: Floats

    def figures(self, band: int) -> tuple[float, float | None, float | None, Interval | None]:
        """The count, the predicted and the observed mean, and the interval of the latter."""
        count, predicted, observed, low, high = (float(array[band]) for array in self)
        if not count:
            return 0.0, None, None, None
        return count, predicted, observed, None if np.isnan(low) else (low, high)


class Cases:
    """The rows of each band as independent cases."""

    def __init__(self, scored: Scored, bands: Longs, n_bands: int) -> None:
        self.weight = _sums(bands, scored.weight, n_bands)
        self.share = scored.weight / self.weight[bands]  # Of the row's band.
        self._bands, self._n_bands = bands, n_bands
        self._copies = scored.copies
        self._groups = None
        if scored.cases is not None:
            self._groups = np.unique(scored.cases * n_bands + bands, return_inverse=True)
        with np.errstate(divide="ignore"):  # Kish's effective sizes: 1 / Σ share².
            self.n_rows = 1.0 / _sums(bands, self.share**2 / self._copies, n_bands)
            self.n_cases = self.n_rows if self._groups is None else 1.0 / self.squares(self.share)

    def squares(self, terms: Floats) -> Floats:
        """By band, the sum over its cases of the square of the case's total."""
        if self._groups is None:
            return _sums(self._bands, terms**2 / self._copies, self._n_bands)
        groups, group_of_row = self._groups
        return _sums(groups % self._n_bands, _sums(group_of_row, terms, len(groups)) ** 2, self._n_bands)


def means_by(scored: Scored, bands: Longs, n_bands: int) -> Means:
    cases = Cases(scored, bands, n_bands)
    with np.errstate(divide="ignore", invalid="ignore"):
        whole = _sums(bands, cases.share, n_bands)  # 1 but for rounding, which would keep a rate from being 1.
        predicted, observed = (
            _sums(bands, cases.share * values, n_bands) / whole for values in (scored.predicted, scored.observed)
        )
        variance, n_cases = cases.squares(cases.share * scored.deviations(observed[bands])), cases.n_cases
        if scored.classes:
            ends = _wilson(observed, variance, cases.n_rows, n_cases)
        else:
            margin = np.where(n_cases.round() > 1, _student(n_cases) * np.sqrt(variance * _bessel(n_cases)), np.nan)
            ends = observed - margin, observed + margin
    return Means(cases.weight, predicted, observed, *ends)


def roc_auc_interval(scored: Scored) -> Interval | None:
    """The variance is DeLong's, summed by group as Obuchowski does."""
    ranking = scored.ranking
    if (area := ranking.roc_auc) is None:
        return None
    side = scored.is_positive.astype(np.int64)
    sides = Cases(scored, side, 2)
    placement = np.array(ranking.placements[::-1])[side, ranking.row_levels]
    deviation = sides.share * (placement - area) * np.sqrt(_bessel(sides.n_cases))[side]
    variance = Cases(scored, np.zeros_like(side), 1).squares(deviation)
    low, high = _wilson(np.array([area]), variance, sides.n_rows.min(), sides.n_cases.min())
    return float(low[0]), float(high[0])


def _sums(bands: Longs, values: Floats, n_bands: int) -> Floats:
    return np.bincount(bands, values, n_bands).astype(np.float64, copy=False)


def _bessel(n_cases: Floats) -> Floats:
    return n_cases / np.maximum(n_cases - 1.0, 1.0)


def _student(n_cases: Floats) -> Floats:
    return np.interp(1.0 / np.maximum(n_cases - 1.0, 1.0), [1 / degrees for degrees in _T], list(_T.values()))


def _wilson(estimate: Floats, variance: Floats, n_rows: Floats, n_cases: Floats) -> tuple[Floats, Floats]:
    """With variance = ratio × estimate × (1 − estimate), the ratio is 1 / the effective number of cases.

    Few rows, or an estimate near 0 or 1, say little about it. So half an imaginary row draws it toward its greatest
    value, 1 / `n_cases`; for an AUC those are the cases of the rarer class (van Dantzig's bound). Student's t widens it
    toward the same. For a rate of independent rows it has that value already, and this is Wilson's plain interval.
    """
    worst = 1.0 / n_cases
    spread, degrees = estimate * (1.0 - estimate), np.maximum(n_rows - 1.0, 0.0)
    ratio = (degrees * variance + _PRIOR * worst) / (degrees * spread + _PRIOR)
    widened = np.where(n_cases.round() > 1, _student(n_cases) ** 2 * ratio, np.inf)
    pull = np.maximum(_Z**2 * ratio, np.minimum(widened, _Z**2 * worst))
    centre, margin = estimate + pull / 2, np.sqrt(pull * (spread + pull / 4))
    return np.clip((centre - margin) / (1 + pull), 0, estimate), np.clip((centre + margin) / (1 + pull), estimate, 1)
