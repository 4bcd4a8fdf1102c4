"""What the rules for identifiers and cases must count in the rows. A table in shards has its own way to count."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from gainwood.kernels import Floats, Longs, lean_kernel
from gainwood.learn.sample import Hashes, Sample, hashed
from gainwood.learn.select.folds import Folds
from gainwood.tables.keys import column_keys
from gainwood.tables.spec import Column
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

    def count_values(self, column: Column) -> tuple[int, int]:
        """Its distinct values, and the rows that have one."""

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

    def count_values(self, column: Column) -> tuple[int, int]:
        known = known_keys(self._keys(column))
        return len(np.unique(known)), len(known)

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
        return keys_of(self._keys(column), if_missing)

    def largest(self, cases: Hashes, sample: Sample) -> float:
        return float(np.bincount(np.unique(cases, return_inverse=True)[1], sample.copies).max())

    def joined(self, cases: Hashes, others: Hashes, sample: Sample, most: float) -> Hashes | None:
        joined = _components(cases, others)
        return joined if self.largest(joined, sample) <= most else None

    def folds(self, sample: Sample, seed: int, cases: Hashes | None, time: Column | None, repeated: bool) -> Folds:
        return Folds(sample, seed, cases, None if time is None else self._cells(time), repeated=repeated)

    def _keys(self, column: Column) -> Floats:
        return column_keys(self.table, self._places[column.name])

    def _cells(self, column: Column) -> NDArray[Any]:
        return self.table.cells(self._places[column.name])

    @cached_property
    def _places(self) -> dict[str, int]:
        return {column.name: index for index, column in enumerate(self.table.columns)}


class _Copies:
    def __init__(self, sample: Sample) -> None:
        self._sample, self.n_kinds = sample, _count_keys(sample.feature_hashes)

    def feature_pairs(self) -> float:
        return self._pairs(self._sample.feature_hashes)

    def row_pairs(self) -> float:
        return self._pairs(hashed([self._target], self._sample.feature_hashes))

    def target_pairs(self) -> float:
        return self._pairs(self._keys(self._target))

    def among_kinds(self, feature: int) -> tuple[int, float]:
        return _count_singles(self._keys(self._sample.cells(feature)[self._one_of_each_kind]))

    def _pairs(self, keys: Hashes) -> float:
        if self._sample.n_copies == len(keys):
            return _count_singles(keys)[1]
        order = keys.argsort()
        return _count_runs(keys[order], self._sample.copies[order])[1]

    @staticmethod
    def _keys(cells: NDArray[Any]) -> Hashes:
        return hashed([cells], np.zeros(len(cells), np.uint64))

    @cached_property
    def _one_of_each_kind(self) -> NDArray[np.intp]:
        order = self._sample.feature_hashes.argsort()
        keys = self._sample.feature_hashes[order]
        return order.compress(np.append(True, keys[1:] != keys[:-1]))

    @property
    def _target(self) -> NDArray[Any]:
        return self._sample.labels if self._sample.n_classes else self._sample.target


def known_keys(keys: Floats) -> Floats:
    return keys.compress(~np.isnan(keys))


def keys_of(keys: Floats, if_missing: Hashes) -> Hashes:
    return np.where(np.isnan(keys), if_missing, hashed([keys], np.ones(len(keys), np.uint64)))


def _count_keys(keys: Hashes) -> int:
    ordered = np.sort(keys)
    return 1 + int(np.count_nonzero(ordered[1:] != ordered[:-1]))


def _count_singles(keys: Hashes) -> tuple[int, float]:
    return _count_runs(np.sort(keys), np.ones(len(keys), np.int64))


@lean_kernel
def _count_runs(ordered: Hashes, copies: Longs) -> tuple[int, float]:
    """The distinct keys, and the sum of the squares of their numbers of copies."""
    n_keys, pairs, run = 0, 0.0, 0.0
    for index in range(len(ordered)):
        is_new = index == 0 or ordered[index] != ordered[index - 1]
        n_keys, run = n_keys + is_new, run * (not is_new)
        pairs, run = pairs + copies[index] * (2.0 * run + copies[index]), run + copies[index]
    return n_keys, pairs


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
