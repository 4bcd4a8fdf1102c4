"""What is kept of a column while its shards pass by. Each kind is found for a shard, and then added up."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from gainwood.tables.spec import MOST_DISTINCT_COUNTED, Column
from gainwood.tables.summary import mean_of
from gainwood.tables.table import profiled
from gainwood.tables.values.cells import BLANKS, MISSING_TEXTS, Distinct, plain, python_values


@dataclass(frozen=True)
class Profile:
    """Of numbers or dates."""

    column: Column  # With the figures of the rows so far.
    distinct: NDArray[np.float64] | None  # None once there are too many to count.
    n_known: int
    mean: float

    @classmethod
    def of(cls, column: Column, cells: NDArray[np.float64], counts: NDArray[np.int64] | None = None) -> "Profile":
        """`counts` says how many rows each cell stands for."""
        is_missing = np.isnan(cells)
        known = cells[~is_missing] if is_missing.any() else cells
        n_missing = len(cells) - len(known) if counts is None else int(counts[is_missing].sum())
        weights = None if counts is None else counts[~is_missing]
        is_varied = len(np.unique(known[: 2 * MOST_DISTINCT_COUNTED])) > MOST_DISTINCT_COUNTED
        distinct = None if is_varied else np.unique(pa.array(known).unique())
        column = replace(profiled(column, known if distinct is None else distinct), missing_count=n_missing)
        n_known = len(known) if weights is None else int(weights.sum())
        mean = mean_of(column, known, weights) if n_known else 0.0
        return cls(column, None if column.distinct_count is None else distinct, n_known, mean)

    def __add__(self, other: "Profile") -> "Profile":
        one, two, n_known = self.column, other.column, self.n_known + other.n_known
        distinct = None
        if self.distinct is not None and other.distinct is not None:
            distinct = np.union1d(self.distinct, other.distinct)
            distinct = distinct if len(distinct) <= MOST_DISTINCT_COUNTED else None
        ends = [end for end in (one.minimum, one.maximum, two.minimum, two.maximum) if end is not None]
        column = replace(
            one,
            missing_count=one.missing_count + two.missing_count,
            distinct_count=None if distinct is None else len(distinct),
            minimum=min(ends, default=None),
            maximum=max(ends, default=None),
            whole=one.whole and two.whole,
        )
        share = other.n_known / max(n_known, 1)
        return Profile(column, distinct, n_known, self.mean * (1 - share) + other.mean * share)


@dataclass(frozen=True)
class Tally:
    """A column's distinct cells, in the order in which they first occur."""

    cells: Any  # An Arrow array.
    counts: NDArray[np.int64]
    first_rows: NDArray[np.int64]

    @classmethod
    def of(cls, cells: Any, rows: NDArray[np.int64], counts: NDArray[np.int64] | None = None) -> "Tally":
        kind = cells.type
        if is_wrapped := isinstance(kind, pa.BaseExtensionType):  # Such as a UUID.
            cells = pa.chunked_array([chunk.storage for chunk in cells.chunks], kind.storage_type)
        encoded = (cells if pa.types.is_dictionary(cells.type) else cells.dictionary_encode()).combine_chunks()
        n_values = len(encoded.dictionary)
        index = encoded.indices.cast(pa.int32()).fill_null(n_values).to_numpy().astype(np.intp)
        totals = np.bincount(index, counts, n_values + 1).astype(np.int64)
        first_rows = np.full(n_values + 1, np.iinfo(np.int64).max)
        np.minimum.at(first_rows, index, rows)
        used = np.argsort(first_rows)[: np.count_nonzero(totals)]
        values = encoded.dictionary.take(pa.array(used, mask=used == n_values))
        return cls(kind.wrap_array(values) if is_wrapped else values, totals[used], first_rows[used])

    @classmethod
    def of_rows(cls, cells: Any, rows: NDArray[np.int64], start: int) -> "Tally | None":
        """Of a few rising rows of a shard that begins at row `start`. Its dictionaries are left as they are."""
        if not len(rows):
            return None
        starts = np.cumsum([0, *map(len, cells.chunks[:-1])])
        by_chunk = zip(cells.chunks, starts, np.split(rows, rows.searchsorted(starts[1:])), strict=True)
        taken = [chunk.take(own - first) for chunk, first, own in by_chunk]
        if pa.types.is_dictionary(cells.type):
            taken = [chunk.dictionary_decode() for chunk in taken]
        return cls.of(pa.chunked_array(taken), start + rows)

    def __add__(self, other: "Tally") -> "Tally":
        rows, counts = np.append(self.first_rows, other.first_rows), np.append(self.counts, other.counts)
        return Tally.of(pa.chunked_array([self.cells, other.cells]), rows, counts)

    def head(self, n_values: int) -> "Tally":
        first = np.arange(min(n_values, len(self.cells)))  # A slice would keep all of them in memory.
        return Tally(self.cells.take(first), self.counts[first], self.first_rows[first])

    def distinct(self) -> "Tallied":
        return Tallied(list(map(plain, python_values(self.cells))), np.arange(len(self.cells)), self)


@dataclass(frozen=True)
class Tallied(Distinct):
    """Typing sees each value once. It is told how many rows have it, and which is the first of them."""

    tally: Tally

    @cached_property
    def counts(self) -> list[int]:
        return self.tally.counts.tolist()  # type: ignore[no-any-return]

    def rows_of(self, positions: Iterable[int]) -> list[int]:
        return self.tally.first_rows[sorted(positions)].tolist()  # type: ignore[no-any-return]

    def at(self, row: int) -> Any:
        return self.values[self.tally.first_rows.searchsorted(row)]


def count_missing(cells: Any, markers: Iterable[str]) -> int:
    """Of a column that has too many values to look at each."""
    if not (pa.types.is_dictionary(cells.type) and pa.types.is_large_string(cells.type.value_type)):
        return int(cells.null_count)
    words = pa.array([*MISSING_TEXTS, *markers], pa.large_string())
    flags = (pc.is_in(pc.utf8_trim(chunk.dictionary, BLANKS), words).take(chunk.indices) for chunk in cells.chunks)
    return int(cells.null_count + sum(each.true_count for each in flags))
