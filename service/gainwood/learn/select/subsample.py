"""Parts of a fold's rows. Like the folds, they depend neither on the rows' order nor on how repeats are written."""

from dataclasses import replace

import numpy as np

from gainwood.kernels import Floats
from gainwood.learn.sample import Sample
from gainwood.learn.select.folds import Folds


def rows_with(n_rows: int, n_rarer: int, sample: Sample) -> float:
    """So many rows, or as many more as it takes to have so many of the rarer of two classes."""
    if sample.n_classes != 2 or not sample.class_weights.all():
        return n_rows
    return max(n_rows, n_rarer * sample.total_weight / float(sample.class_weights.min()))


class Subsamples:
    """Of the rows that have `weight`. Each takes every k-th in the folds' order, and so keeps the mix of classes."""

    def __init__(self, folds: Folds, weight: Floats) -> None:
        self._folds, (self._rows, counts) = folds, folds.distinct(weight)
        self._counted = np.append(0.0, counts.cumsum())
        self.n_rows = float(self._counted[-1])

    def of_size(self, n_rows: float) -> Sample:
        share = min(n_rows / self.n_rows, 1.0)
        return self._with_counts(np.diff(np.floor(self._counted * share + 0.5)))

    def halves(self) -> list[Sample]:
        """They take the observations in turn or, where there are cases, the cases."""
        counts: Floats = np.diff(self._counted)
        first: Floats
        if self._folds.has_cases:
            first = counts * (np.unique(self._folds.units[self._rows], return_inverse=True)[1] % 2)
        else:
            first = np.diff(self._counted // 2 + np.minimum(self._counted % 2, 1.0))
        return [self._with_counts(first), self._with_counts(counts - first)]

    def _with_counts(self, counts: Floats) -> Sample:
        sample, taken = self._folds.sample, np.flatnonzero(counts > 0.0)
        rows, weight = self._rows[taken], counts[taken] * self._folds.row_weight
        return replace(
            sample,
            numbers=sample.numbers.take(rows, axis=1),
            codes=sample.codes.take(rows, axis=1),
            labels=sample.labels[rows] if sample.n_classes else sample.labels,
            target=sample.target if sample.n_classes else sample.target[rows],
            weight=np.maximum(np.rint(weight / sample.grid), 1.0) * sample.grid,
        )
