"""Folds that do not depend on the order of the rows, and that treat a weight as repeated rows."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from gainwood.kernels import Floats, Longs
from gainwood.learn.sample import Sample

_MOST_LEFT_OUT_SINGLY = 10
_MOST_FOR_FIVE_FOLDS = 500_000


@dataclass(frozen=True, eq=False)
class Folds:
    """Rows stand in a canonical order, each as a number of copies, and the copies are dealt like cards."""

    n_folds: int
    sample: Sample
    keys: NDArray[np.uint64]  # Equal only for rows that are alike in everything.
    first_copy: Longs

    def held_out(self, fold: int) -> Floats:
        """Each row's weight in the fold."""
        copies, grid = self.sample.copies, self.sample.grid
        before = self.first_copy + (self.n_folds - 1 - fold)
        in_fold = (before + copies) // self.n_folds - before // self.n_folds
        return np.rint(self.sample.weights_or_ones / copies * in_fold / grid) * grid

    def distinct(self, weight: Floats) -> tuple[NDArray[np.intp], Floats]:
        """One row of each kind that has weight, in the canonical order, and how many copies that weight makes."""
        rows, kind = self._kinds
        counts = np.bincount(kind, weight) / self.sample.copy_weight
        return rows[counts > 0], counts[counts > 0]

    @cached_property
    def _kinds(self) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
        return np.unique(self.keys, return_index=True, return_inverse=True)[1:]


def deal(sample: Sample, seed: int) -> Folds:
    """Five folds, stratified by class; three for a very large table, and one a row for a very small one."""
    keys = _keys(sample, seed)
    order = np.argsort(keys)
    first_copy = np.empty(sample.n_rows, np.int64)
    first_copy[order] = sample.copies[order].cumsum() - sample.copies[order]
    n_copies = sample.n_copies
    n_folds = n_copies if n_copies <= _MOST_LEFT_OUT_SINGLY else 5 if n_copies <= _MOST_FOR_FIVE_FOLDS else 3
    return Folds(n_folds, sample, keys, first_copy)


def _keys(sample: Sample, seed: int) -> NDArray[np.uint64]:
    """The row's class, and then a hash of the row."""
    hashes = np.full(sample.n_rows, seed, np.uint64)
    features = [sample.cells(index) for index in range(len(sample.columns))]
    target = sample.labels if sample.n_classes else np.unique(sample.target, return_inverse=True)[1]  # In any unit.
    for cells in (*features, target, sample.weights_or_ones / sample.copies):
        hashes ^= np.where(np.isnan(cells), np.inf, cells + 0.0).view(np.uint64)  # One NaN, and one zero.
        for shift, multiplier in ((32, 0x9E3779B97F4A7C15), (29, 0xBF58476D1CE4E5B9)):
            hashes ^= hashes >> np.uint64(shift)
            hashes *= np.uint64(multiplier)
    if sample.n_classes:
        return sample.labels.astype(np.uint64) << np.uint64(53) | hashes >> np.uint64(11)
    return hashes
