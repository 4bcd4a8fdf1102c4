"""Passes over the shards until some nodes' sums are fine enough to give the same splits as their rows would.

1. Each number is summed in cells of a few bins, and each category by value.
2. Cells that cannot hold a best threshold are merged. The others are cut into parts, and so on.
3. Once those have few rows in all, the shards list them, which gives a cell for each value.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gainwood.kernels import Flags, Floats, Longs
from gainwood.learn.sharded.grow import sums
from gainwood.learn.sharded.grow.bins import Binning, bits_for
from gainwood.learn.sharded.grow.contenders import Numbers, contenders
from gainwood.learn.sharded.grow.placed import add_rows, joined
from gainwood.learn.sharded.grow.stumps import Histogram, Level, Stumps
from gainwood.learn.sharded.grow.sums import Layout, Spans
from gainwood.learn.sharded.runners import Kept

_LISTED_SHARE = 0.003  # Of the cells that a pass reads. Sorting more takes longer than one more pass.
_FEWEST_LISTED = 20_000
_PARTS_OF_ROOT_N = 32  # A part has about √n / 32 rows.
_FEWEST_PART_BITS, _MOST_PART_BITS = 2, 10


class Cells(NamedTuple):
    """Those that have rows, in the order of node, feature and value."""

    origin: Longs  # The cell of the layout that it is part of.
    low: Floats  # No value in it is lower. Once it has only one, that is it.
    high: Floats
    table: Floats
    settled: Flags  # No best threshold is in it or beside it.

    def take(self, cells: NDArray[Any]) -> "Cells":
        return Cells._make(array.take(cells, axis=0) for array in self)


@dataclass(eq=False)
class Search:
    stumps: Stumps
    binning: Binning
    level: Level
    placed: list[Kept]
    weighted: bool

    def histograms(self, places: Sequence[int]) -> Iterator[tuple[int, list[Histogram]]]:
        """For each of these nodes of the level, one for each feature. As many are searched at once as there is room."""
        n_categories = sum(len(column.categories) + 1 for column in self.stumps.sample.columns if column.is_categorical)
        batch, n_cells = list[int](), 0
        for place in places:
            own = n_categories + (len(self.binning.slots) << self._bits(place))
            if batch and n_cells + own > self.binning.most_cells:
                yield from self._search(batch)
                batch, n_cells = [], 0
            batch.append(place)
            n_cells += own
        yield from self._search(batch) if batch else ()

    def _bits(self, place: int) -> int:
        return min(bits_for(self.level.n_rows[place]), self.binning.bits)

    def _search(self, batch: list[int]) -> Iterator[tuple[int, list[Histogram]]]:
        layout, n_numbers = self._layout(batch), len(self.binning.slots)
        table = self._pass(np.add, sums.sum_cells, layout=layout)
        starts = layout.first[:n_numbers].T  # By node and number.
        missing, cells = table[starts, : self.stumps.width], self._first_cells(table, starts, batch)
        while True:
            cells = self._merged(cells, starts, missing, batch)
            unsettled = np.flatnonzero(~cells.settled & (cells.low < cells.high))
            if not len(unsettled):
                break
            cells = self._refined(cells, unsettled, layout, batch)
        bounds = np.append(cells.origin.searchsorted(starts.ravel()), len(cells.origin))
        for node, place in enumerate(batch):
            runs = (slice(*bounds[node * n_numbers + number :][:2]) for number in range(n_numbers))
            numbers = (
                Histogram(cells.table[run], own, cells.low[run]) for run, own in zip(runs, missing[node], strict=True)
            )
            firsts, histograms = iter(layout.first[n_numbers:, node]), []
            for column in self.stumps.sample.columns:
                if column.is_categorical:
                    own = table[next(firsts) :][: len(column.categories) + 1]
                histograms.append(Histogram(own[1:], own[0], cells.low[:0]) if column.is_categorical else next(numbers))
            yield place, histograms

    def _pass(self, combine: Any, task: Any, **keywords: Any) -> Any:
        shards = self.binning.shards
        return shards.runner.reduce_groups(combine, task, self.placed, shards.kept, self.binning.kept, **keywords)

    def _layout(self, batch: list[int]) -> Layout:
        sample, bits = self.stumps.sample, np.array([self._bits(place) for place in batch])
        categories = [at for at, column in enumerate(sample.columns) if column.is_categorical]
        sizes = np.empty((len(batch), len(sample.columns)), np.int64)
        sizes[:, : len(self.binning.slots)] = 1 + (1 << bits[:, None])
        sizes[:, len(self.binning.slots) :] = [1 + len(sample.columns[at].categories) for at in categories]
        return Layout(
            places=np.array(batch),
            first=(sizes.cumsum().reshape(sizes.shape) - sizes).T.copy(),
            shift=self.binning.bits - bits,
            number_slots=self.binning.slots,
            category_slots=sample.slots[categories],
            n_cells=int(sizes.sum()),
            n_columns=sample.n_classes + self.weighted if sample.n_classes else 4,
        )

    def _n_rows(self, table: Floats) -> Floats:
        return table[:, -1] if self.weighted or not self.stumps.sample.n_classes else np.einsum("ck->c", table)

    def _first_cells(self, table: Floats, starts: Longs, batch: list[int]) -> Cells:
        has_rows, extremes = (
            self._n_rows(table) > 0,
            {bits: self.binning.extremes(bits) for bits in {*map(self._bits, batch)}},
        )
        found = []
        for first, bits in zip(starts, map(self._bits, batch), strict=True):
            cells = first[:, None] + 1 + np.arange(1 << bits)
            found.append([each[has_rows[cells]] for each in (cells, *extremes[bits])])
        origin, low, high = map(np.concatenate, zip(*found, strict=True))
        return Cells(origin, low + 0.0, high + 0.0, table.take(origin, axis=0), np.zeros(len(origin), np.bool_))

    def _merged(self, cells: Cells, starts: Longs, missing: Floats, batch: list[int]) -> Cells:
        """With the cells that do not contend settled, and each run of them as one."""
        stumps, n_numbers = self.stumps, starts.shape[1]
        bounds = np.append(cells.origin.searchsorted(starts.ravel()), len(cells.origin))
        mixed, settled = ~cells.settled & (cells.low < cells.high), cells.settled.copy()
        ends = list(bounds[1:] - 1)
        for node, place in enumerate(batch):
            start = bounds[node * n_numbers :][: n_numbers + 1]
            run = slice(start[0], start[-1])
            numbers = Numbers(start - start[0], cells.table[run], mixed[run], missing[node].copy(), stumps.directions)
            record, totals = self.level.nodes[place : place + 1], self.level.totals[place]
            flags = contenders(stumps.scoring, record, stumps.rules.min_leaf, totals, numbers)
            settled[run] |= ~flags
            if given := stumps.given_threshold(record[0]):  # No cell may lie across it.
                first, end = start[given[0] :][:2]
                if n_below := cells.low[first:end].searchsorted(given[1], "right"):
                    ends.append(first + n_below - 1)
                    settled[ends[-1]] &= cells.high[ends[-1]] <= given[1]
        goes_on = np.append(settled[:-1] & settled[1:], False)  # Into the next cell.
        goes_on[ends] = False
        last = np.flatnonzero(~goes_on[: len(settled)])
        first = np.append(0, last[:-1] + 1)[: len(last)]
        table = np.add.reduceat(cells.table, first)
        return Cells(cells.origin[first], cells.low[first], cells.high[last], table, settled[first])

    def _refined(self, cells: Cells, chosen: Longs, layout: Layout, batch: list[int]) -> Cells:
        """With these cells, or as many of the first as there is room for, cut into smaller ones."""
        n_rows, most_cells = self._n_rows(cells.table[chosen]), self.binning.most_cells
        node, feature = np.divmod(layout.first.T.ravel().searchsorted(cells.origin[chosen]) - 1, len(layout.first))
        node_rows, n_numbers = self.level.n_rows[batch], len(self.binning.slots)
        worth_listing = max(_LISTED_SHARE * node_rows.sum() * n_numbers, _FEWEST_LISTED)
        is_listed = n_rows.sum() <= min(worth_listing, most_cells)
        bits = np.ceil(np.log2(_PARTS_OF_ROOT_N * n_rows / np.sqrt(node_rows[node])))
        bits = bits.clip(_FEWEST_PART_BITS, min(_MOST_PART_BITS, max(most_cells.bit_length() - 2, _FEWEST_PART_BITS)))
        first_part = np.append(0, np.cumsum(1 << bits.astype(np.int64)))
        chosen = chosen if is_listed else chosen[: max(first_part.searchsorted(most_cells, "right") - 1, 1)]
        low, high, n_spans = cells.low[chosen], cells.high[chosen], len(chosen)
        shift = np.maximum(np.frexp(sums.floats_between(low, high))[1] - bits[:n_spans], 0).astype(np.int64)
        searched = np.zeros((n_numbers, len(batch)), np.bool_)
        searched[feature[:n_spans], node[:n_spans]] = True
        spans = Spans(cells.origin[chosen], low, high, first_part[: n_spans + 1], shift, searched)
        span, parts = self._listed(spans, layout) if is_listed else self._cut(spans, layout)
        others = np.delete(np.arange(len(cells.origin)), chosen)
        both = Cells._make(map(np.concatenate, zip(cells.take(others), parts, strict=True)))
        return both.take(np.argsort(np.append(others, chosen[span]), kind="stable"))

    def _cut(self, spans: Spans, layout: Layout) -> tuple[Longs, Cells]:
        table, extremes = self._pass(joined, sums.sum_parts, spans=spans, layout=layout)
        parts = np.flatnonzero(extremes[:, 0] < np.inf)
        span, settled = spans.first_part.searchsorted(parts, "right") - 1, np.zeros(len(parts), np.bool_)
        return span, Cells(spans.cell[span], extremes[parts, 0], -extremes[parts, 1], table[parts], settled)

    def _listed(self, spans: Spans, layout: Layout) -> tuple[Longs, Cells]:
        span, values, answers = self._pass(sums.end_to_end, sums.list_spans, spans=spans, layout=layout)
        order = np.lexsort((values, span))
        span, values = span[order], values[order]
        is_new = np.append(True, (values[1:] != values[:-1]) | (span[1:] != span[:-1]))
        span, values = span[is_new].astype(np.int64), values[is_new]
        table = np.zeros((len(span), layout.n_columns))
        add_rows((is_new.cumsum() - 1).astype(np.uint32), answers.take(order), 0, table)
        return span, Cells(spans.cell[span], values, values, table, np.zeros(len(span), np.bool_))
