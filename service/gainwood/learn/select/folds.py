"""Folds that do not depend on the order of the rows, and that keep each case on one side."""

from collections.abc import Iterator
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gainwood.kernels import Flags, Floats, Ints, Longs
from gainwood.learn.sample import Hashes, Sample, hashed

_MOST_LEFT_OUT_SINGLY = 10
_MOST_FOR_FIVE_FOLDS = 500_000

_Period = tuple[float, float, int, int]  # Its start, its end, its turn, and the number of turns.


def salted(hashes: Hashes, seed: int) -> Hashes:
    return hashed([np.full(len(hashes), float(seed))], hashes)


def order_keys(row_hashes: Hashes, labels: Ints, seed: int) -> Hashes:
    keys = salted(row_hashes, seed)
    return labels.astype(np.uint64) << np.uint64(53) | keys >> np.uint64(11) if len(labels) else keys


def count_folds(n_cases: int, n_rows: int) -> int:
    return n_cases if n_cases <= _MOST_LEFT_OUT_SINGLY else 5 if n_rows <= _MOST_FOR_FIVE_FOLDS else 3


def weight_in_fold(sample: Sample, turn: NDArray[Any], by_case: bool, fold: int, n_folds: int) -> Floats:
    """`turn` is each row's case, or the place of its first copy."""
    if by_case or not len(sample.weight):
        return sample.weights_or_ones * (turn % n_folds == fold)  # type: ignore[no-any-return]
    before = turn + (n_folds - 1 - fold)
    in_fold = (before + sample.copies) // n_folds - before // n_folds
    return np.rint(sample.weight / sample.copies * in_fold / sample.grid) * sample.grid  # type: ignore[no-any-return]


class Folds:
    """Rows stand in an order given by their class and a hash, and go to the folds in turn.

    Ordinarily a row of weight 3 is three rows, which go to three folds. With `cases`, a key for each row, whole cases
    take their turns. With `times`, the later half of the rows is cut into periods, each tested after training on all
    before it.
    """

    def __init__(
        self,
        sample: Sample,
        seed: int,
        cases: Hashes | None = None,
        times: Floats | None = None,
        *,
        repeated: bool = False,
    ) -> None:
        self.sample, self._times, self._keys = sample, times, order_keys(sample.row_hashes, sample.labels, seed)
        # How many observations there are, and what one weighs.
        self.n_rows = len(self._kinds[0]) if repeated else sample.n_copies
        self.row_weight = sample.total_weight / self.n_rows
        self._case = None if cases is None else self._in_turn(salted(cases, seed))
        self.n_cases = sample.n_copies if self._case is None else int(self._case.max()) + 1
        n_folds = count_folds(self.n_cases, self.n_rows)
        self._periods = [] if times is None else self._cut_periods(times, min(n_folds, 5))
        self.n_folds = len(self._periods) if times is not None else n_folds if n_folds > 1 else 0

    def split(self, fold: int) -> tuple[Floats, Floats]:
        """Each row's weight in training, and in the test."""
        weight = self.sample.weights_or_ones
        if self._times is not None:
            past, tested = self._sides(self._times, *self._periods[-1 - fold])  # The latest says most.
            return weight * past, weight * tested
        turn = self._first_copy if self._case is None else self._case
        held_out = weight_in_fold(self.sample, turn, self.has_cases, fold, self.n_folds)
        return weight - held_out, held_out

    def weight_of(self, n_rows: float) -> float:
        """What so many observations weigh, as a round number."""
        return float(f"{n_rows * self.row_weight:.3g}") if self.row_weight != 1.0 else float(n_rows)

    def needed_to_hold_out(self, n_rows: int) -> int:
        """How many folds it takes."""
        return -(-n_rows * self.n_folds * (1 if self._times is None else 2) // self.n_rows)

    def distinct(self, weight: Floats) -> tuple[NDArray[np.intp], Floats]:
        """One row of each kind that has weight, in the folds' order, and how many observations that weight makes."""
        rows, kind = self._kinds
        counts = np.bincount(kind, weight) / self.row_weight
        return rows[counts > 0], counts[counts > 0]

    def bootstraps(self, weight: Floats, random: np.random.Generator, share: float = 1.0) -> Iterator[Floats]:
        """Again and again each row's weight, in observations, when a `share` of the cases is drawn with replacement."""
        if self._case is not None:
            counts = np.ceil(weight / self.row_weight * 1024) / 1024  # Multiples of 2⁻¹⁰ add without rounding.
            while True:
                drawn: Floats = counts * random.poisson(share, self.n_cases)[self._case]
                yield drawn if drawn.any() else counts
        rows, counts = self.distinct(weight)
        while True:
            drawn = np.zeros(len(weight))
            drawn[rows] = random.poisson(share * counts)
            yield drawn if drawn.any() else weight

    @cached_property
    def units(self) -> NDArray[np.intp]:
        """Each row's case or, without cases, its kind: identical rows share one. Numbered in the folds' order."""
        return self._kinds[1] if self._case is None else self._case

    @property
    def stands_for_its_kind(self) -> Flags:
        """Of identical rows, one does."""
        rows, kind = self._kinds
        return rows[kind] == np.arange(len(kind))  # type: ignore[no-any-return]

    @property
    def has_cases(self) -> bool:
        return self._case is not None

    @cached_property
    def _kinds(self) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
        """A row of each kind, and each row's kind."""
        keys, kind = self._keys[self._order], np.empty(len(self._keys), np.intp)
        starts = np.append(True, keys[1:] != keys[:-1])
        kind[self._order] = starts.cumsum() - 1
        return self._order[starts], kind

    @cached_property
    def _order(self) -> NDArray[np.intp]:
        return np.argsort(self._keys)

    @cached_property
    def _first_copy(self) -> Longs:
        copies, first_copy = self.sample.copies[self._order], np.empty(self.sample.n_rows, np.int64)
        first_copy[self._order] = copies.cumsum() - copies
        return first_copy

    def _in_turn(self, cases: Hashes) -> NDArray[np.intp]:
        """Each row's case, numbered by mean class and then by key, so that each fold gets some of a rare class."""
        case, copies = np.unique(cases, return_inverse=True)[1], self.sample.copies
        if not self.sample.n_classes:
            return case
        mean_class = np.bincount(case, copies * self.sample.labels) / np.bincount(case, copies)
        return np.argsort(np.argsort(mean_class, kind="stable"))[case]

    def _cut_periods(self, times: Floats, n_folds: int) -> list[_Period]:
        values, index = np.unique(times, return_inverse=True)
        shares = np.bincount(index, self.sample.copies).cumsum() / self.sample.n_copies
        last_before = np.searchsorted(shares, np.linspace(0.5, 1.0, n_folds + 1)[:-1] - 1e-9)
        starts = [*values[np.unique(np.minimum(last_before + 1, len(values) - 1))].tolist(), np.inf]
        periods = [(*bounds, turn, max(len(starts) - 1, 2)) for turn, bounds in enumerate(pairwise(starts))]
        return [period for period in periods if all(side.any() for side in self._sides(times, *period))]

    def _sides(self, times: Floats, start: float, end: float, turn: int, n_turns: int) -> tuple[Flags, Flags]:
        """A case with rows on both sides is tested if this is its turn, and otherwise stays in training.

        Were the same cases tested in every period, the other folds' choice would have seen each fold's answers.
        """
        past, tested = times < start, (start <= times) & (times < end)
        if self._case is None:
            return past, tested
        both = (np.bincount(self._case, past) * np.bincount(self._case, tested) > 0)[self._case]
        in_turn = self._case % n_turns == turn
        return past & ~(both & in_turn), tested & ~(both & ~in_turn)
