"""Passes over the shards until some nodes' sums are fine enough to give the same splits as their rows would.

1. Each number is summed in cells of a few bins, and each category by value.
2. Cells that cannot hold a best threshold are merged. The others are cut into parts, and so on.
3. Once those have few rows in all, the shards list them, which gives a cell for each value.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from operator import add
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gainwood.kernels import Flags, Floats, Longs
from gainwood.learn.sharded.grow import sums
from gainwood.learn.sharded.grow.answers import Sums, add_rows
from gainwood.learn.sharded.grow.bins import Binning, bits_for
from gainwood.learn.sharded.grow.contenders import Numbers, contenders
from gainwood.learn.sharded.grow.layout import ALIGNMENT, Layout
from gainwood.learn.sharded.grow.placed import joined
from gainwood.learn.sharded.grow.stumps import Histogram, Level, Stumps
from gainwood.learn.sharded.grow.sums import Spans
from gainwood.learn.sharded.runners import Kept
from gainwood.learn.split.numeric import NO_GAIN

_LISTED_SHARE = 0.005  # Of the values that a pass reads. Sorting more takes longer than one more pass.
_FEWEST_LISTED = 20_000
_DENSE_SHARE = 0.5
_CELLS_THAT_REMAIN = 8  # Of a number at a node, once it has been searched.
_PARTS_OF_ROOT_N = 0.5  # For a cell of n rows. With more, they take longer than the rows that they spare from listing.
_FEWEST_PART_BITS, _MOST_PART_BITS = 2, 10


class Cells(NamedTuple):
    """Those that have rows, in the order of node, feature and value."""

    origin: Longs  # The cell of the layout that it is part of.
    low: Floats  # No value in it is lower. Once it has only one, that is it.
    high: Floats
    table: Floats
    settled: Flags  # No best threshold is in it or beside it.

    @classmethod
    def unsettled(cls, origin: Longs, low: Floats, high: Floats, table: Sums) -> "Cells":
        return cls(origin, low, high, table.astype(float, copy=False), np.zeros(len(origin), np.bool_))

    def take(self, cells: NDArray[Any]) -> "Cells":
        return Cells._make(array.take(cells, axis=0) for array in self)


@dataclass(eq=False)
class Search:
    stumps: Stumps
    binning: Binning
    level: Level
    placed: list[Kept]
    weights: list[Kept]

    def __post_init__(self) -> None:
        sample = self.stumps.sample
        self._weighted = bool(len(sample.weight)) or self.weights[0] is not None
        self._categories = [at for at, column in enumerate(sample.columns) if column.is_categorical]
        self._category_start = np.cumsum([0, *(len(sample.columns[at].categories) + 1 for at in self._categories)])
        self._bits = np.array([min(bits_for(max(n_rows, 1)), self.binning.bits) for n_rows in self.level.n_rows])
        self._best = np.full((len(self._bits), 1), NO_GAIN)  # Of the numbers that have been searched.

    def histograms(self, places: Sequence[int]) -> Iterator[tuple[int, list[Histogram]]]:
        """For each of these nodes of the level, one for each feature.

        As many nodes are searched at once as there is room for with one number. Each batch of nodes reads the shards
        anew, but a batch of numbers reads only its own columns.
        """
        batch, n_cells, n_numbers = list[int](), 0, len(self.binning.slots)
        for place in places:
            own = self._category_start[-1] + (bool(n_numbers) << self._bits[place]) + _CELLS_THAT_REMAIN * n_numbers
            if batch and n_cells + own > self.binning.most_cells:
                yield from self._search(np.array(batch))
                batch, n_cells = [], 0
            batch.append(place)
            n_cells += own
        yield from self._search(np.array(batch)) if batch else ()

    def _search(self, batch: Longs) -> Iterator[tuple[int, list[Histogram]]]:
        room = (self.binning.most_cells - len(batch) * self._category_start[-1]) // (1 << self._bits[batch]).sum()
        n_numbers, found = len(self.binning.slots), list[list[Histogram]]()
        for turn, numbers in enumerate(np.array_split(np.arange(n_numbers), -(-n_numbers // max(room, 1)) or 1)):
            found += self._search_features(self._layout(batch, numbers, with_categories=not turn), batch)
        numeric = [at for at, column in enumerate(self.stumps.sample.columns) if not column.is_categorical]
        in_order = [found[at] for at in np.argsort([*self._categories, *numeric])]
        for node, place in enumerate(batch.tolist()):
            yield place, [own[node] for own in in_order]

    def _search_features(self, layout: Layout, batch: Longs) -> list[list[Histogram]]:
        """For each of the layout's features, each node's histogram."""
        table, starts, found = self._pass(np.add, sums.sum_cells, layout=layout), layout.number_starts(batch), []
        for start, end in pairwise(layout.category_start):
            tables = table[layout.run_starts(batch) + np.arange(start, end)]
            found.append([Histogram(own[1:], own[0], np.empty(0)) for own in tables])
        if not len(layout.numbers):
            return found
        missing, cells = table[starts, : self.stumps.width].astype(float), self._first_cells(table, layout, batch)
        del table
        while True:
            cells = self._merged(cells, layout, missing, batch)
            unsettled = np.flatnonzero(~cells.settled & (cells.low < cells.high))
            if not len(unsettled):
                break
            cells = self._refined(cells, unsettled, layout, batch)
        runs = [slice(*ends) for ends in pairwise([*cells.origin.searchsorted(starts.ravel()).tolist(), None])]
        by_node = [
            Histogram(cells.table[run], own, cells.low[run])
            for run, own in zip(runs, missing.reshape(len(runs), -1), strict=True)
        ]
        return found + [by_node[number :: len(layout.numbers)] for number in range(len(layout.numbers))]

    def _pass(self, combine: Any, task: Any, **keywords: Any) -> Any:
        shards = self.binning.shards
        items = self.placed, shards.kept, self.weights, self.binning.kept
        return shards.runner.reduce_groups(combine, task, *items, **keywords)

    def _layout(self, batch: Longs, numbers: Longs, with_categories: bool) -> Layout:
        sample, n_categories = self.stumps.sample, len(self._categories) * with_categories
        sizes = self._category_start[n_categories] + len(numbers) * (1 + (1 << np.append(0, self._bits[batch])))
        sizes += -sizes % ALIGNMENT
        runs = np.full(len(self._bits) + 1, self.binning.bits, np.uint32)
        runs[batch + 1] = sizes.cumsum()[:-1] + self.binning.bits - self._bits[batch]
        return Layout(
            runs=runs,
            bits=self.binning.bits,
            numbers=numbers,
            number_slots=self.binning.slots[numbers],
            category_slots=sample.slots[self._categories[:n_categories]],
            category_start=self._category_start[: n_categories + 1],
            n_cells=int(sizes.sum()),
            n_columns=sample.n_classes + self._weighted if sample.n_classes else 4,
            has_counts=bool(sample.n_classes) and not self._weighted and self.binning.shards.n_rows < 2**32,
            is_sparse=self.level.n_rows[batch].sum() < _DENSE_SHARE * self.binning.shards.n_rows,
            nodes=self.level.nodes[:0] if sample.n_classes else self.level.nodes,
        )

    def _n_rows(self, table: Sums) -> Sums:
        return table[:, -1] if self._weighted or not self.stumps.sample.n_classes else np.einsum("ck->c", table)

    def _first_cells(self, table: Sums, layout: Layout, batch: Longs) -> Cells:
        has_rows, found = self._n_rows(table) > 0, []
        extremes = {bits: self.binning.extremes(layout.numbers, bits) for bits in {*self._bits[batch]}}
        for first, bits in zip(layout.number_starts(batch), self._bits[batch], strict=True):
            cells = first[:, None] + 1 + np.arange(1 << bits)
            filled = np.flatnonzero(has_rows[cells])
            found.append([each.take(filled) for each in (cells, *extremes[bits])])
        origin, low, high = map(np.concatenate, zip(*found, strict=True))
        return Cells.unsettled(origin, low, high, table.take(origin, axis=0))

    def _merged(self, cells: Cells, layout: Layout, missing: Floats, batch: Longs) -> Cells:
        """With the cells that do not contend settled, and each run of them as one."""
        stumps, n_numbers, directions = self.stumps, len(layout.numbers), self.stumps.directions[layout.numbers]
        bounds = np.append(cells.origin.searchsorted(layout.number_starts(batch).ravel()), len(cells.origin))
        mixed, settled = ~cells.settled & (cells.low < cells.high), cells.settled.copy()
        ends = list(bounds[1:] - 1)
        for node, place in enumerate(batch):
            start = bounds[node * n_numbers :][: n_numbers + 1]
            run = slice(start[0], start[-1])
            numbers = Numbers(start - start[0], cells.table[run], mixed[run], missing[node].copy(), directions)
            record, totals = self.level.nodes[place : place + 1], self.level.totals[place]
            flags = contenders(stumps.scoring, record, stumps.rules.min_leaf, totals, numbers, self._best[place])
            settled[run] |= ~flags
            number, threshold = stumps.given_threshold(record[0]) or (-1, 0.0)
            if layout.numbers[0] <= number <= layout.numbers[-1]:  # No cell may lie across it.
                first, end = start[number - layout.numbers[0] :][:2]
                if n_below := cells.low[first:end].searchsorted(threshold, "right"):
                    ends.append(first + n_below - 1)
                    settled[ends[-1]] &= cells.high[ends[-1]] <= threshold
        goes_on = np.append(settled[:-1] & settled[1:], False)  # Into the next cell.
        goes_on[ends] = False
        last = np.flatnonzero(~goes_on[: len(settled)])
        first = np.append(0, last[:-1] + 1)[: len(last)]
        table = np.add.reduceat(cells.table, first)
        return Cells(cells.origin[first], cells.low[first], cells.high[last], table, settled[first])

    def _refined(self, cells: Cells, chosen: Longs, layout: Layout, batch: Longs) -> Cells:
        """With these cells, or those of as many numbers as there is room for, cut into smaller ones."""
        n_rows, room, n_numbers = self._n_rows(cells.table[chosen]), self.binning.most_cells // 2, len(layout.numbers)
        number = (layout.number_starts(batch).ravel().searchsorted(cells.origin[chosen]) - 1) % n_numbers
        worth_listing = max(_LISTED_SHARE * self.level.n_rows[batch].sum() * n_numbers, _FEWEST_LISTED)
        is_listed = n_rows.sum() <= (most_listed := min(worth_listing, self.binning.most_cells))
        if not is_listed:  # A number with few such rows waits for the listing, and the pass need not read it.
            is_cut = np.bincount(number, n_rows)[number] * n_numbers > most_listed
            chosen, number, n_rows = chosen[is_cut], number[is_cut], n_rows[is_cut]
        most_bits = min(_MOST_PART_BITS, max(room.bit_length() - 1, _FEWEST_PART_BITS))
        bits = np.ceil(np.log2(_PARTS_OF_ROOT_N * np.sqrt(n_rows))).clip(_FEWEST_PART_BITS, most_bits).astype(np.int64)
        if not is_listed and (1 << bits).sum() > room:
            order = np.argsort(number, kind="stable")
            kept = np.sort(order[: max((1 << bits[order]).cumsum().searchsorted(room, "right"), 1)])
            chosen, number, bits = chosen[kept], number[kept], bits[kept]
        low, high = cells.low[chosen], cells.high[chosen]
        shift = np.maximum(np.frexp(sums.floats_between(low, high))[1] - bits, 0)
        spans = Spans(cells.origin[chosen], low, high, np.append(0, (1 << bits).cumsum()), shift, np.unique(number))
        span, parts = self._listed(spans, layout) if is_listed else self._cut(spans, layout)
        others = np.delete(np.arange(len(cells.origin)), chosen)
        both = Cells._make(map(np.concatenate, zip(cells.take(others), parts, strict=True)))
        return both.take(np.argsort(np.append(others, chosen[span]), kind="stable"))

    def _cut(self, spans: Spans, layout: Layout) -> tuple[Longs, Cells]:
        table, extremes = self._pass(joined, sums.sum_parts, spans=spans, layout=layout)
        parts = np.flatnonzero(extremes[:, 0] < np.inf)
        span = np.repeat(np.arange(len(spans.cell)), np.diff(parts.searchsorted(spans.first_part)))
        low, negated_high = extremes.take(parts, axis=0).T
        return span, Cells.unsettled(spans.cell[span], low, -negated_high, table.take(parts, axis=0))

    def _listed(self, spans: Spans, layout: Layout) -> tuple[Longs, Cells]:
        span, values, answers = sums.end_to_end(*self._pass(add, sums.list_spans, spans=spans, layout=layout))
        # Complex numbers sort as pairs, and a stable sort only has to merge the tasks' lists.
        order = np.column_stack([span, values]).view(np.complex128).ravel().argsort(kind="stable")
        span, values = span[order], values[order]
        is_new = np.append(True, (values[1:] != values[:-1]) | (span[1:] != span[:-1]))
        span, values = span[is_new].astype(np.int64), values[is_new]
        table = np.zeros((len(span), layout.n_columns))
        add_rows((is_new.cumsum() - 1).astype(np.uint32), answers.take(order), 0, table)
        return span, Cells.unsettled(spans.cell[span], values, values, table)
