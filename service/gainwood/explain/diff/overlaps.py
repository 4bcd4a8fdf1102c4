"""Which regions of one tiling meet which of another. The first's go down the second together, as arrays."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from gainwood.explain.cells import unit_of
from gainwood.explain.region_walk import Piece, Tiling
from gainwood.kernels import Flags, Floats, Ints, Longs
from gainwood.tables.spec import Column
from gainwood.tree.branches import ANYTHING, Values
from gainwood.tree.regions import Region

MOST_COMPARISONS = 60_000_000  # Of a region with a branch, in one call of `overlaps`.


class OverBudget(Exception):
    """Finding the overlaps would take more than `MOST_COMPARISONS`."""


class _Axis:
    """The distinct sets of values that regions have in one column, and how much of another set each one holds.

    Known values count as spread evenly over the training range, or over the categories.
    """

    def __init__(self, column: Column, missing_rate: float, sets: list[Values]) -> None:
        self._column, self._missing_rate = column, missing_rate
        self._missing = np.array([values.missing for values in sets])
        if column.is_categorical:
            self._words = np.array([self._words_of(values) for values in sets]).T.copy()
            self._unseen = np.array([values.has_unseen for values in sets])
        else:
            self._low, self._high = np.array([_bounds(values) for values in sets]).T.copy()
            self._from, self._to = self._position(self._low), self._position(self._high)

    def overlap(self, values: Values, sets: Ints) -> tuple[Flags, Floats]:
        if self._column.is_categorical:
            words = self._words_of(values)
            used = words.nonzero()[0]
            common = np.bitwise_count(self._words[used].take(sets, axis=1) & words[used, None]).sum(axis=0)
            meets = (common > 0) | (self._unseen[sets] & values.has_unseen)
            n_categories = len(self._column.categories) or 1
            shared, size = common / n_categories, int(np.bitwise_count(words).sum()) / n_categories
        else:
            low, high = _bounds(values)
            meets = (self._low[sets] < high) & (self._high[sets] > low)
            start, end = self._position(np.array([low, high]))
            shared = np.maximum(np.minimum(self._to[sets], end) - np.maximum(self._from[sets], start), 0.0)
            size = max(end - start, 0.0)
        if values.missing:
            missing, odds = self._missing[sets], self._missing_rate / (1 - self._missing_rate)
            meets |= missing
            shared, size = shared + missing * odds, size + odds
        return meets, shared / size if size else meets.astype(np.float64)

    def _words_of(self, values: Values) -> np.ndarray[tuple[int], np.dtype[np.uint64]]:
        n_categories = len(self._column.categories)
        bits = values.bits & ((1 << n_categories) - 1)
        return np.frombuffer(bits.to_bytes(8 * (n_categories // 64 + 1), "little"), "<u8")

    def _position(self, numbers: Floats) -> Floats:
        """The part of the training range that is at or below each number."""
        column = self._column
        unit = unit_of(column) if column.whole else 0.0
        first, last = (column.minimum or 0.0) - unit, column.maximum or 0.0
        within = np.minimum(np.maximum(numbers, first), last)
        return ((within // unit * unit if unit else within) / 2 - first / 2) / (last / 2 - first / 2 or 1.0)


def _bounds(values: Values) -> tuple[float, float]:
    return (values.low, values.high) if values.has_known else (np.inf, -np.inf)


class Boxes:
    """Many regions, laid out by column."""

    def __init__(self, columns: Sequence[Column], missing_rates: Sequence[float], regions: list[Region]) -> None:
        self._columns, self._missing_rates = columns, missing_rates
        self._sets: defaultdict[int, dict[Values, int]] = defaultdict(lambda: {ANYTHING: 0})
        self._set_of: defaultdict[int, Ints] = defaultdict(lambda: np.zeros(len(regions), np.int32))
        for index, region in enumerate(regions):
            for feature, values in region.items():
                sets = self._sets[feature]
                self._set_of[feature][index] = sets.setdefault(values, len(sets))
        self._axes: dict[int, _Axis] = {}

    def overlap(self, feature: int, values: Values, members: Longs) -> tuple[Flags, Floats]:
        """Whether each of these regions meets `values`, and what part of `values` it holds."""
        if feature not in self._axes:
            self._axes[feature] = _Axis(self._columns[feature], self._missing_rates[feature], list(self._sets[feature]))
        return self._axes[feature].overlap(values, self._set_of[feature][members])


class Overlap(NamedTuple):
    """The regions that meet a piece, each with the share of the training count estimated to lie in both."""

    piece: Piece
    members: Longs
    shares: Floats


def overlaps(
    boxes: Boxes,
    shares: Floats,
    tiling: Tiling,
    place: Callable[[Piece], tuple[int, Values]],
    keep: Callable[[Overlap], Flags],
) -> Iterator[Overlap]:
    """One for each end of the tiling that a kept region meets. `place` gives a piece's turn in the boxes' terms."""
    pending, budget = [Overlap(tiling.pieces[0], np.arange(len(shares)), shares)], MOST_COMPARISONS
    while pending:
        piece, members, shares = overlap = pending.pop()
        kept = keep(overlap)
        members, shares = members[kept], shares[kept]
        if not len(members):
            continue
        if not piece.parts:
            yield Overlap(piece, members, shares)
            continue
        if (budget := budget - len(members) * len(piece.parts)) < 0:
            raise OverBudget
        # By Bayes' rule, a region's rows take a turn as likely as the turn is, times the part of it that they hold.
        turns, total = [], np.zeros(len(members))
        for part in piece.parts:
            meets, held = boxes.overlap(*place(part), members)
            at, likelihood = meets.nonzero()[0], held * part.weight
            total += likelihood
            turns.append((part, at, likelihood[at]))
        total[total == 0.0] = 1.0
        pending += [Overlap(part, members[at], shares[at] * (likely / total[at])) for part, at, likely in turns[::-1]]
