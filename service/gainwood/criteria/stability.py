"""The population stability index: how far rows have moved between the bins of a histogram."""

import numpy as np
from numpy.typing import ArrayLike


def psi(expected_counts: ArrayLike, actual_counts: ArrayLike) -> float:
    """Σ (a − e)·ln(a / e) over the bins' actual and expected shares. It is 0 if either side has no rows.

    An empty bin would make it infinite. So it counts as half a row, but never as a larger share than the other side's.
    """
    counts = np.array([expected_counts, actual_counts], np.float64)
    totals = counts.sum(axis=1, keepdims=True)
    if not totals.all():
        return 0.0
    shares = counts[:, counts.any(axis=0)] / totals
    expected, actual = np.where(shares > 0, shares, np.minimum(0.5 / totals, shares[::-1]))
    return float((actual - expected) @ np.log(actual / expected))
