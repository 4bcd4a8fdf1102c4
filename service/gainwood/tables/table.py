"""A typed table in memory, laid out so that kernels read it without a copy."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from gainwood import packing
from gainwood.tables.spec import MISSING, MOST_DISTINCT_COUNTED, Column, Label, levels_among

FORMAT_VERSION = 2
_MAGIC = b"GWTABLE\0"
_NOTES = ("spellings", "labels")  # The fields that are stored as JSON.


@dataclass(frozen=True, eq=False)
class Table:
    """Column `i` is row `slots[i]` of `codes` if it is categorical, and of `numbers` otherwise."""

    columns: tuple[Column, ...]
    numbers: NDArray[np.float64]  # (n_ordered_columns, n_rows), C order.
    codes: NDArray[np.int32]  # (n_categorical_columns, n_rows), C order.
    absent: frozenset[str] = frozenset()  # Of rows to predict: the columns that some of them left out.
    spellings: dict[str, list[str]] | None = None  # Of a dataset: examples of how each column's cells were written.
    labels: dict[str, list[tuple[Label, str]]] | None = None  # Of a dataset: its file's codes and their value labels.

    @classmethod
    def of(cls, columns: Sequence[Column], cells: Sequence[NDArray[Any]], n_rows: int) -> "Table":
        n_categorical = sum(column.is_categorical for column in columns)
        numbers = np.empty((len(columns) - n_categorical, n_rows))
        table = cls(tuple(columns), numbers, np.empty((n_categorical, n_rows), np.int32))
        for index, values in enumerate(cells):
            table.cells(index)[:] = values
        return table

    @property
    def n_rows(self) -> int:
        return int(self.numbers.shape[1])

    @cached_property
    def slots(self) -> NDArray[np.int32]:
        return slots_of(self.columns)

    def cells(self, index: int) -> NDArray[Any]:
        block = self.codes if self.columns[index].is_categorical else self.numbers
        return block[int(self.slots[index])]  # type: ignore[no-any-return]

    def take(self, rows: NDArray[Any]) -> "Table":
        """These rows under the same specs."""
        return Table(self.columns, self.numbers.take(rows, axis=1), self.codes.take(rows, axis=1))

    def subset(self, rows: NDArray[Any]) -> "Table":
        """These rows as if there had been no others: profiled anew, without categories that are gone."""
        table = self.take(rows)
        columns = []
        for index, column in enumerate(self.columns):
            cells = table.cells(index)
            if column.is_categorical:
                known = cells != MISSING
                kept, cells[known] = np.unique(cells[known], return_inverse=True)
                categories = tuple(column.categories[code] for code in kept)
                column = replace(column, categories=categories, levels=levels_among(column.levels, categories))
            columns.append(profiled(column, cells))
        return replace(table, columns=tuple(columns))


def slots_of(columns: Sequence[Column]) -> NDArray[np.int32]:
    categorical = np.array([column.is_categorical for column in columns], dtype=bool)
    return (np.where(categorical, categorical.cumsum(), (~categorical).cumsum()) - 1).astype(np.int32)


def profiled(column: Column, cells: NDArray[Any]) -> Column:
    """The spec with the figures that describe these cells."""
    if column.is_categorical:
        missing_count = int(np.count_nonzero(cells == MISSING))
        return replace(column, missing_count=missing_count, distinct_count=len(column.categories))
    lowest = cells.min(initial=np.inf)  # NaN if any is.
    known = cells[~np.isnan(cells)] if np.isnan(lowest) else cells
    if not len(known):
        return replace(column, missing_count=len(cells), distinct_count=0, minimum=None, maximum=None, whole=True)
    lowest, highest = float(lowest if known is cells else known.min()), float(known.max())
    head = known[: 2 * MOST_DISTINCT_COUNTED]  # Mostly enough to rule out a count, or whole numbers.
    distinct = np.unique(head)
    if len(distinct) <= MOST_DISTINCT_COUNTED and len(head) < len(known):
        if highest - lowest < len(known) and (np.rint(known) == known).all():  # Counting is faster than sorting.
            offsets = np.subtract(known, lowest, out=np.empty(len(known), np.intp), casting="unsafe")
            distinct = np.flatnonzero(np.bincount(offsets)) + lowest
        else:
            distinct = np.unique(known)
    counted = len(distinct) <= MOST_DISTINCT_COUNTED
    return replace(
        column,
        missing_count=len(cells) - len(known),
        distinct_count=len(distinct) if counted else None,
        minimum=lowest + 0.0,  # -0.0 becomes 0.0.
        maximum=highest + 0.0,
        whole=_is_whole(column, distinct) and (counted or _is_whole(column, known)),
    )


def _is_whole(column: Column, values: NDArray[np.float64]) -> bool:
    rounded = np.rint(values / 86_400) * 86_400 if column.type == "datetime" else np.rint(values)  # Faster than %.
    return bool((rounded == values).all())


def pack_table(table: Table) -> Iterator[packing.Buffer]:
    arrays: dict[str, NDArray[Any]] = {"numbers": table.numbers, "codes": table.codes}
    for name in _NOTES:
        if note := getattr(table, name):
            arrays[name] = np.frombuffer(msgspec.json.encode(note), np.uint8)
    return packing.pack(_MAGIC, FORMAT_VERSION, table.columns, arrays)


def packed_columns(pieces: Iterable[packing.Buffer]) -> tuple[Column, ...]:
    return packing.peek(pieces, FORMAT_VERSION, tuple[Column, ...])


def unpack_table(data: packing.Buffer) -> Table:
    columns, arrays = packing.unpack(data, _MAGIC, FORMAT_VERSION, tuple[Column, ...])
    notes = {name: msgspec.json.decode(arrays[name].data) for name in _NOTES if name in arrays}
    return Table(columns, arrays["numbers"], arrays["codes"], **notes)
