"""What the rules for identifiers and cases must count in the rows. A table in shards has its own way to count."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from gainwood.learn.sample import Hashes, Sample, hashed
from gainwood.learn.select.folds import Folds
from gainwood.tables.spec import MISSING, Column
from gainwood.tables.table import Table

Keys = Any  # One for each row, in the census's own form.


class Copies(Protocol):
    """Rows with the same features are of one kind. Pairs are ordered, and include those of a row with itself."""

    @property
    def n_kinds(self) -> int: ...

    def feature_pairs(self) -> float:
        """Of rows of one kind."""

    def row_pairs(self) -> float:
        """Of rows of one kind and with one target."""

    def target_pairs(self) -> float: ...

    def among_kinds(self, feature: int) -> tuple[int, float]:
        """The feature's distinct values, and the pairs of kinds that share one."""


class Census(Protocol):
    @property
    def n_rows(self) -> int: ...

    def count_distinct(self, column: Column) -> int:
        """Of a number's known values."""

    def count_known(self, column: Column) -> int:
        """The observations that have a category."""

    def count_keys(self, keys: Keys) -> int: ...

    def copies(self, sample: Sample) -> Copies: ...

    def feature_keys(self, sample: Sample) -> Keys: ...

    def row_keys(self, sample: Sample) -> Keys: ...

    def column_keys(self, column: Column, if_missing: Keys) -> Keys: ...

    def largest(self, cases: Keys, sample: Sample) -> float:
        """The most observations that share a key."""

    def joined(self, cases: Keys, others: Keys, sample: Sample, most: float) -> Keys | None:
        """Each row gets the least of the `cases` that a chain of shared keys leads to, unless over `most` get one."""

    def folds(self, sample: Sample, seed: int, cases: Keys | None, time: Column | None, repeated: bool) -> Folds: ...


@dataclass(frozen=True, eq=False)
class TableCensus:
    table: Table
    sample: Sample  # Of the same rows.

    @property
    def n_rows(self) -> int:
        return self.table.n_rows

    def count_distinct(self, column: Column) -> int:
        cells = self._cells(column)
        return len(np.unique(cells[~np.isnan(cells)]))

    def count_known(self, column: Column) -> int:
        return int(self.sample.copies[self._cells(column) >= 0].sum())

    def count_keys(self, keys: Hashes) -> int:
        return _count_keys(keys)

    def copies(self, sample: Sample) -> Copies:
        return _Copies(sample)

    def feature_keys(self, sample: Sample) -> Hashes:
        return sample.feature_hashes

    def row_keys(self, sample: Sample) -> Hashes:
        return sample.row_hashes

    def column_keys(self, column: Column, if_missing: Hashes) -> Hashes:
        return keys_of(self._cells(column), if_missing)

    def largest(self, cases: Hashes, sample: Sample) -> float:
        return float(np.bincount(np.unique(cases, return_inverse=True)[1], sample.copies).max())

    def joined(self, cases: Hashes, others: Hashes, sample: Sample, most: float) -> Hashes | None:
        joined = _components(cases, others)
        return joined if self.largest(joined, sample) <= most else None

    def folds(self, sample: Sample, seed: int, cases: Hashes | None, time: Column | None, repeated: bool) -> Folds:
        return Folds(sample, seed, cases, None if time is None else self._cells(time), repeated=repeated)

    def _cells(self, column: Column) -> NDArray[Any]:
        return self.table.cells(self._places[column.name])

    @cached_property
    def _places(self) -> dict[str, int]:
        return {column.name: index for index, column in enumerate(self.table.columns)}


class _Copies:
    def __init__(self, sample: Sample) -> None:
        self._sample, self.n_kinds = sample, _count_keys(sample.feature_hashes)

    def feature_pairs(self) -> float:
        return _pairs(np.bincount(self._kinds[1], self._sample.copies))

    def row_pairs(self) -> float:
        both = self._kinds[1] * (self._target.max() + 1) + self._target
        return _pairs(np.bincount(np.unique(both, return_inverse=True)[1], self._sample.copies))

    def target_pairs(self) -> float:
        return _pairs(np.bincount(self._target, self._sample.copies))

    def among_kinds(self, feature: int) -> tuple[int, float]:
        counts = np.unique(self._sample.cells(feature)[self._kinds[0]], return_counts=True)[1]
        return len(counts), _pairs(counts)

    @cached_property
    def _kinds(self) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
        return np.unique(self._sample.feature_hashes, return_index=True, return_inverse=True)[1:]

    @cached_property
    def _target(self) -> NDArray[Any]:
        sample = self._sample
        return sample.labels if sample.n_classes else np.unique(sample.target, return_inverse=True)[1]


def keys_of(cells: NDArray[Any], if_missing: Hashes) -> Hashes:
    known = cells != MISSING if cells.dtype == np.int32 else ~np.isnan(cells)
    return np.where(known, hashed([cells], np.ones(len(cells), np.uint64)), if_missing)


def _count_keys(keys: Hashes) -> int:
    ordered = np.sort(keys)
    return 1 + int(np.count_nonzero(ordered[1:] != ordered[:-1]))


def _pairs(counts: NDArray[Any]) -> float:
    return float(np.square(counts, dtype=np.float64).sum())


def _components(cases: Hashes, others: Hashes) -> Hashes:
    keys, case = np.unique(cases, return_inverse=True)
    first, other = np.unique(others, return_index=True, return_inverse=True)[1:]
    root, neighbour = np.arange(len(keys)), case[first][other]
    while (apart := root[case] != root[neighbour]).any():
        case_root, neighbour_root = root[case[apart]], root[neighbour[apart]]
        np.minimum.at(root, np.maximum(case_root, neighbour_root), np.minimum(case_root, neighbour_root))
        while (root[root] != root).any():
            root = root[root]
    return keys[root[case]]
