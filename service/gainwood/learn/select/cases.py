"""Which rows are one case, and so must never sit on both sides of a fold."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gainwood.learn.sample import Hashes, Sample, hashed
from gainwood.tables.spec import MISSING

_TIMES_CHANCE = 10.0
_MOST_DISAGREEMENT = 0.25  # Among rows with the same features, as a share of that among all rows.
_FEWEST_CASES, _FEWEST_WITHOUT_A_MEASUREMENT = 20, 50
_VALUES_OF_A_MEASUREMENT = 10
_LARGEST_JOINED_SHARE = 0.1  # Half a fold.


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


def cases_of(sample: Sample, links: Sequence[NDArray[Any]], repeated: bool) -> tuple[Hashes, list[bool]]:
    """A key for each row's case, and which of the `links` the cases keep together. A link is a column of identifiers.

    The first link is always kept, and a row with no value in it is a case of its own. A later link joins the cases
    that share a value, unless that chains too many rows together to deal them into folds.
    """
    cases, kept = _keys(links[0], sample.feature_hashes if repeated else sample.row_hashes), [True]
    for link in links[1:]:
        joined = _joined(cases, _keys(link, cases))
        kept.append(_largest(joined, sample) <= max(_largest(cases, sample), _LARGEST_JOINED_SHARE * sample.n_copies))
        cases = joined if kept[-1] else cases
    return cases, kept


def _keys(link: NDArray[Any], if_missing: Hashes) -> Hashes:
    if link.dtype == np.uint64:  # Keys already.
        return link
    known = link != MISSING if link.dtype == np.int32 else ~np.isnan(link)
    return np.where(known, hashed([link], np.ones(len(link), np.uint64)), if_missing)


def _joined(cases: Hashes, others: Hashes) -> Hashes:
    """Connected components: each row gets the least of the `cases` that a chain of shared keys leads to."""
    keys, case = np.unique(cases, return_inverse=True)
    first, other = np.unique(others, return_index=True, return_inverse=True)[1:]
    root, neighbour = np.arange(len(keys)), case[first][other]
    while (apart := root[case] != root[neighbour]).any():
        case_root, neighbour_root = root[case[apart]], root[neighbour[apart]]
        np.minimum.at(root, np.maximum(case_root, neighbour_root), np.minimum(case_root, neighbour_root))
        while (root[root] != root).any():
            root = root[root]
    return keys[root[case]]


def _largest(cases: Hashes, sample: Sample) -> float:
    return float(np.bincount(np.unique(cases, return_inverse=True)[1], sample.copies).max())
