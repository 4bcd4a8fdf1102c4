"""The folds that the table would have in memory. A tally gives each row its place in their order."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gainwood.kernels import Floats, Longs
from gainwood.learn.sample import Hashes, Sample
from gainwood.learn.select.folds import Folds, count_folds, order_keys, salted, weight_in_fold
from gainwood.learn.sharded.grow.grower import Weights
from gainwood.learn.sharded.rows import Rows, Shards, without_rows
from gainwood.learn.sharded.runners import Kept
from gainwood.learn.sharded.tally import Tally


class ShardedFolds(Folds):
    """They can be counted and split, but not drawn from."""

    def __init__(
        self,
        sample: Sample,
        shards: Shards,
        seed: int,
        row_hashes: list[Kept],
        copies: list[Kept] | None,
        cases: list[Kept] | None,
        repeated: bool,
    ) -> None:
        self.sample, self.cases, self._shards, self._times = sample, cases, shards, None
        runner = shards.runner
        self.n_rows = self.n_cases = sample.n_copies
        if cases is None or repeated:
            rows = Tally(runner, runner.keep(_order_keys, row_hashes, shards.kept, seed=seed), copies)
            self.n_rows = rows.n_keys if repeated else self.n_rows
        if cases is not None:
            in_turn = self._in_order(runner.keep(salted, cases, seed=seed), copies)
            self.n_cases = in_turn.n_keys
        self.row_weight = sample.total_weight / self.n_rows
        n_folds = count_folds(self.n_cases, self.n_rows)
        self.n_folds = n_folds if n_folds > 1 else 0
        turns = rows.by_row("before") if cases is None else in_turn.by_row("rank")
        self._turns = runner.keep(_narrowed, turns, n_folds=n_folds)

    def split(self, fold: int) -> tuple[Any, Any]:
        """As `Weights`."""
        runner, dealing = (
            self._shards.runner,
            _Dealing(without_rows(self.sample), self.cases is not None, fold, self.n_folds),
        )
        sides = runner.split(_split, 3, self._shards.kept, self._turns, dealing=dealing)
        held_out = sum(runner.collect(float, sides[2]))
        return Weights(sides[0], self.sample.total_weight - held_out), Weights(sides[1], held_out)

    def _in_order(self, cases: list[Kept], copies: list[Kept] | None) -> Tally:
        """By mean class, and then by key."""
        runner = self._shards.runner
        by_key = Tally(runner, cases, copies)
        if not self.sample.n_classes:
            return by_key
        classes = runner.keep(_class_sums, self._shards.kept, spec=without_rows(self.sample))
        means = runner.keep(np.divide, Tally(runner, cases, classes).by_row("total"), by_key.by_row("total"))
        by_mean = Tally(runner, means).by_row("rank")
        return Tally(runner, runner.keep(_two_ranks, by_mean, by_key.by_row("rank"), n_keys=by_key.n_keys))


def _order_keys(row_hashes: Hashes, rows: Rows, seed: int) -> Hashes:
    return order_keys(row_hashes, rows.labels, seed)


def _class_sums(rows: Rows, spec: Sample) -> Longs:
    return rows.into(spec).copies * rows.labels


def _two_ranks(first: Longs, second: Longs, n_keys: int) -> Longs:
    return first * n_keys + second


def _narrowed(turns: Longs, n_folds: int) -> NDArray[np.int8]:
    return (turns % n_folds).astype(np.int8)


@dataclass(frozen=True)
class _Dealing:
    spec: Sample
    by_case: bool
    fold: int
    n_folds: int


def _split(rows: Rows, turns: NDArray[np.int8], dealing: _Dealing) -> tuple[Floats, Floats, float]:
    sample = rows.into(dealing.spec)
    held_out = weight_in_fold(sample, turns, dealing.by_case, dealing.fold, dealing.n_folds)
    return sample.weights_or_ones - held_out, held_out, float(held_out.sum())
