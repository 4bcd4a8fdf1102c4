"""Which rows are one case, and so must never sit on both sides of a fold."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from gainwood.learn.sample import Hashes, Sample, hashed
from gainwood.tables.spec import MISSING

_TIMES_CHANCE = 10.0
_MOST_DISAGREEMENT = 0.25  # Among rows with the same features, as a share of that among all rows.
_FEWEST_CASES, _FEWEST_WITHOUT_A_MEASUREMENT = 20, 200
_VALUES_OF_A_MEASUREMENT = 10


def copies_are_one_case(sample: Sample) -> bool:
    """Whether identical rows are one case counted again, as by a sampling weight, or separate cases that agree.

    They are one case if they are far more common than the columns' values would make them by chance, and agree in
    the target too. A table with few distinct rows is a table of counts, such as `buys_computer`.
    """
    if len(np.unique(sample.feature_hashes)) == sample.n_copies:
        return False
    _, rows, kind = np.unique(sample.feature_hashes, return_index=True, return_inverse=True)
    chance, measured = 1.0, False
    for index, column in enumerate(sample.columns):
        counts = np.unique(sample.cells(index)[rows], return_counts=True)[1]
        chance *= _pairs(counts) / len(rows) ** 2
        measured |= not column.is_categorical and len(counts) > _VALUES_OF_A_MEASUREMENT
    if len(rows) < (_FEWEST_CASES if measured else _FEWEST_WITHOUT_A_MEASUREMENT):
        return False
    n_rows, copies = float(sample.n_copies), sample.copies
    target = sample.labels if sample.n_classes else np.unique(sample.target, return_inverse=True)[1]
    same_features = _pairs(np.bincount(kind, copies)) - n_rows
    same_rows = (
        _pairs(np.bincount(np.unique(kind * (target.max() + 1) + target, return_inverse=True)[1], copies)) - n_rows
    )
    disagreement = 1.0 - _pairs(np.bincount(target, copies)) / n_rows**2
    agree = same_features - same_rows <= _MOST_DISAGREEMENT * disagreement * same_features
    return agree and same_features > _TIMES_CHANCE * chance * n_rows**2


def _pairs(counts: NDArray[Any]) -> float:
    """Ordered pairs within each count, those of a row with itself included."""
    return float(np.square(counts, dtype=np.float64).sum())


def cases_of(sample: Sample, group: NDArray[Any] | None, repeated: bool) -> Hashes:
    """A key for each row's case. A row with no value in `group` is a case of its own."""
    own = sample.feature_hashes if repeated else sample.row_hashes
    if group is None:
        return own
    known = group != MISSING if group.dtype == np.int32 else ~np.isnan(group)
    return np.where(known, hashed([group], np.ones(sample.n_rows, np.uint64)), own)
