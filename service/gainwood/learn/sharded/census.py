"""What the rules for identifiers and cases must count, counted in shards. Keys are lists of kept hashes."""

from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gainwood.kernels import Flags, Floats, Longs
from gainwood.learn.sample import Hashes, Sample, hashed
from gainwood.learn.select.census import Copies, keys_of, known_keys
from gainwood.learn.select.folds import Folds
from gainwood.learn.sharded.folds import ShardedFolds
from gainwood.learn.sharded.rows import Rows, Shards, without_rows
from gainwood.learn.sharded.runners import Kept
from gainwood.learn.sharded.tally import Tally
from gainwood.tables.shards import Shard, ShardedTable
from gainwood.tables.spec import MISSING, Column


class ShardedCensus:
    def __init__(self, table: ShardedTable, sample: Sample, shards: Shards) -> None:
        self._table, self._spec, self.shards, self.runner = table, without_rows(sample), shards, shards.runner
        self.n_rows = table.n_rows
        self._feature_keys: dict[bytes, list[Kept]] = {}
        self._column_keys: dict[str, list[Kept]] = {}
        self._counts: dict[str, tuple[int, int]] = {}

    def count_values(self, column: Column) -> tuple[int, int]:
        if column.name not in self._counts:
            known = self.runner.keep(known_keys, self._keys(column))
            n_known = sum(self.runner.collect(len, known))
            self._counts[column.name] = n_known and Tally(self.runner, known).n_keys, n_known
        return self._counts[column.name]

    def count_known(self, column: Column) -> int:
        if self.amounts is None:
            return self.n_rows - column.missing_count
        return sum(self.runner.collect(_count_known, self._table.shards, self.amounts, column=column))

    def count_keys(self, keys: list[Kept]) -> int:
        return Tally(self.runner, keys).n_keys

    def copies(self, sample: Sample) -> Copies:
        return _Copies(self, sample)

    def feature_keys(self, sample: Sample) -> list[Kept]:
        features = repr([column.name for column in sample.columns]).encode()
        if features not in self._feature_keys:
            self._feature_keys[features] = self.runner.keep(
                _feature_hashes, self.shards.kept, spec=without_rows(sample)
            )
        return self._feature_keys[features]

    def row_keys(self, sample: Sample) -> list[Kept]:
        return self.runner.keep(_row_hashes, self.shards.kept, self.feature_keys(sample), self.targets, spec=self._spec)

    def column_keys(self, column: Column, if_missing: list[Kept]) -> list[Kept]:
        return self.runner.keep(keys_of, self._keys(column), if_missing)

    def largest(self, cases: list[Kept], sample: Sample) -> float:
        return Tally(self.runner, cases, self.amounts).largest

    def joined(self, cases: list[Kept], others: list[Kept], sample: Sample, most: float) -> list[Kept] | None:
        """The least key spreads one link further in each round."""
        joined, runner = cases, self.runner
        while True:
            before = joined
            for keys in (others, cases):
                joined = Tally(runner, keys, joined, np.minimum).by_row("total")
            if self.largest(joined, sample) > most:
                return None
            if all(runner.collect(np.array_equal, before, joined)):
                return joined

    def folds(self, sample: Sample, seed: int, cases: list[Kept] | None, time: Column | None, repeated: bool) -> Folds:
        return ShardedFolds(sample, self.shards, seed, self.row_keys(sample), self.amounts, cases, repeated)

    def _keys(self, column: Column) -> list[Kept]:
        if column.name not in self._column_keys:
            self._column_keys[column.name] = self.runner.keep(_keys, self._table.shards, column=column)
        return self._column_keys[column.name]

    @cached_property
    def amounts(self) -> list[Kept] | None:
        """How many observations each row is, unless all are one."""
        one_each = self._spec.n_copies == self.n_rows
        return None if one_each else self.runner.keep(_copies, self.shards.kept, spec=self._spec)

    @cached_property
    def targets(self) -> list[Kept]:
        """Each row's class, or the rank of its value."""
        cells = self.runner.keep(_targets, self.shards.kept)
        return cells if self._spec.n_classes else Tally(self.runner, cells).by_row("rank")


class _Copies:
    def __init__(self, census: ShardedCensus, sample: Sample) -> None:
        self._census, self._runner, self._spec = census, census.runner, without_rows(sample)
        self._keys = census.feature_keys(sample)
        self._kinds = Tally(census.runner, self._keys, census.amounts)
        self.n_kinds = self._kinds.n_keys

    def feature_pairs(self) -> float:
        return self._kinds.pairs

    def row_pairs(self) -> float:
        return Tally(
            self._runner, self._runner.keep(_both, self._keys, self._census.targets), self._census.amounts
        ).pairs

    def target_pairs(self) -> float:
        return Tally(self._runner, self._census.targets, self._census.amounts).pairs

    def among_kinds(self, feature: int) -> tuple[int, float]:
        kept = self._census.shards.kept
        tally = Tally(self._runner, self._runner.keep(_cells, kept, self._firsts, spec=self._spec, feature=feature))
        return tally.n_keys, tally.pairs

    @cached_property
    def _firsts(self) -> list[Kept]:
        """Whether each row is the first of its kind."""
        return self._runner.keep(np.equal, self._kinds.by_row("earlier"), [0] * len(self._keys))


def _keys(shard: Shard, column: Column) -> Floats:
    return shard.keys(column)


def _count_known(shard: Shard, copies: Longs, column: Column) -> int:
    return int(copies[shard.read([column]).cells(0) != MISSING].sum())


def _feature_hashes(rows: Rows, spec: Sample) -> Hashes:
    return rows.into(spec).feature_hashes


def _row_hashes(rows: Rows, feature_hashes: Hashes, targets: NDArray[Any], spec: Sample) -> Hashes:
    """As `Sample.row_hashes`, with the targets ranked among all rows."""
    sample = rows.into(spec)
    return hashed([targets, sample.weights_or_ones / sample.copies], feature_hashes)


def _copies(rows: Rows, spec: Sample) -> Longs:
    return np.ascontiguousarray(rows.into(spec).copies)


def _targets(rows: Rows) -> NDArray[Any]:
    return rows.labels if len(rows.labels) else rows.target


def _both(feature_hashes: Hashes, targets: NDArray[Any]) -> Hashes:
    return hashed([targets], feature_hashes)


def _cells(rows: Rows, taken: Flags, spec: Sample, feature: int) -> NDArray[Any]:
    cells = rows.into(spec).cells(feature)[taken]
    return np.where(np.isnan(cells), np.inf, cells)
