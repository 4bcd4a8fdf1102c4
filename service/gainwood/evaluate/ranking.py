"""How well probabilities put positive rows before negative ones. Every figure comes from the weights at each level."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gainwood.kernels import Flags, Floats, Longs

_MOST_LEVELS_SEARCHED = 1024  # With more, sorting the rows is faster than a search for each.


def levels_of(values: Floats) -> tuple[Floats, Longs]:
    """The distinct values from low to high, and each row's index into them."""
    levels = np.unique(values)
    if len(levels) > _MOST_LEVELS_SEARCHED:
        return np.unique(values, return_inverse=True)
    return levels, levels.searchsorted(values)


@dataclass(frozen=True, eq=False)
class Ranking:
    levels: Floats  # The distinct probabilities, from low to high.
    row_levels: Longs  # Each row's index into them.
    positives: Floats  # By level, as a share of all rows' weight.
    negatives: Floats

    @classmethod
    def of(cls, probability: Floats, is_positive: Flags, share: Floats) -> "Ranking":
        levels, row_levels = levels_of(probability)
        shares = np.bincount(2 * row_levels + is_positive, share, 2 * len(levels)).astype(np.float64)
        return cls(levels, row_levels, shares[1::2], shares[::2])

    @cached_property
    def has_both(self) -> bool:
        return bool(self.positives.any() and self.negatives.any())

    @cached_property
    def flagged(self) -> tuple[Floats, Floats]:
        """The positives and the negatives at or above each level, from the highest level down."""
        return self.positives[::-1].cumsum(), self.negatives[::-1].cumsum()

    @cached_property
    def roc_curve(self) -> tuple[Floats, Floats]:
        """The false and the true positive rate of each level as a cut-off, from the highest down. Needs both."""
        positives, negatives = self.flagged
        return negatives / negatives[-1], positives / positives[-1]

    @cached_property
    def placements(self) -> tuple[Floats, Floats]:
        """By level, the share of negatives that a positive outranks, and of positives that outrank a negative."""
        positives, negatives = self.positives / self.positives.sum(), self.negatives / self.negatives.sum()
        return negatives.cumsum() - negatives / 2, 1.0 - (positives.cumsum() - positives / 2)

    @cached_property
    def roc_auc(self) -> float | None:
        """The chance that a positive row outranks a negative one, with ties counting half."""
        if not self.has_both:
            return None
        right = self.positives @ (self.negatives.cumsum() - self.negatives / 2)
        wrong = self.negatives @ (self.positives.cumsum() - self.positives / 2)
        return float(right / (right + wrong))  # Exactly 1 if no pair is in the wrong order.

    @property
    def ks(self) -> float | None:
        """Kolmogorov–Smirnov: the widest gap between the two classes' cumulative distributions."""
        return float(np.abs(np.subtract(*self.roc_curve)).max()) if self.has_both else None

    @property
    def average_precision(self) -> float | None:
        positives, negatives = self.flagged
        if not positives[-1]:
            return None
        found = self.positives[::-1] > 0
        precision = positives[found] / (positives + negatives)[found]
        return min(float(self.positives[::-1][found] @ precision / positives[-1]), 1.0)
