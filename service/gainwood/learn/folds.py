"""Folds that do not depend on the order of the rows, and that treat a weight as repeated rows."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from gainwood.kernels import Floats, Longs
from gainwood.learn.sample import Sample


@dataclass(frozen=True, eq=False)
class Folds:
    """Rows stand in a canonical order, each as a number of copies, and the copies are dealt like cards."""

    n_folds: int
    weight: Floats
    first_copy: Longs
    n_copies: Longs
    grid: float

    def held_out(self, fold: int) -> Floats:
        """Each row's weight in the fold."""
        before = self.first_copy + (self.n_folds - 1 - fold)
        in_fold = (before + self.n_copies) // self.n_folds - before // self.n_folds
        return np.rint(self.weight / self.n_copies * in_fold / self.grid) * self.grid  # type: ignore[no-any-return]


def deal(sample: Sample, seed: int) -> Folds:
    """Stratified by class. There are more folds where rows are few, since each then tells less and costs less."""
    weight = sample.weights_or_ones
    n_copies = np.ones(sample.n_rows, np.int64) if sample.whole_rows else np.maximum(weight, 1.0).astype(np.int64)
    order = canonical_order(sample, weight / n_copies, seed)
    first_copy = np.empty_like(n_copies)
    first_copy[order] = n_copies[order].cumsum() - n_copies[order]
    total = int(n_copies.sum())
    n_folds = min(total, 10 if total <= 20_000 else 5 if total <= 500_000 else 3)
    return Folds(n_folds, weight, first_copy, n_copies, sample.grid)


def canonical_order(sample: Sample, copy_weight: Floats, seed: int) -> NDArray[np.intp]:
    """By class, then by a hash of the row. Only rows that are alike in everything have no fixed order."""
    hashes = np.full(sample.n_rows, seed, np.uint64)
    blocks = [sample.codes if column.is_categorical else sample.numbers for column in sample.columns]
    features = [block[slot] for block, slot in zip(blocks, sample.slots, strict=True)]
    for cells in (*features, sample.labels if sample.n_classes else sample.target, copy_weight):
        hashes ^= np.where(np.isnan(cells), np.inf, cells + 0.0).view(np.uint64)  # One NaN, and one zero.
        for shift, multiplier in ((32, 0x9E3779B97F4A7C15), (29, 0xBF58476D1CE4E5B9)):
            hashes ^= hashes >> np.uint64(shift)
            hashes *= np.uint64(multiplier)
    if sample.n_classes:
        hashes = sample.labels.astype(np.uint64) << np.uint64(53) | hashes >> np.uint64(11)
    return np.argsort(hashes)
