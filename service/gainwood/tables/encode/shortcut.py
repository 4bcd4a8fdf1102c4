"""What the shortcuts share. One only extracts a usual request's cells, and the encoder's conformers read them.

It gives None where the table needs the full rules, also to say what is wrong with it.
"""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from gainwood.errors import TooLarge
from gainwood.tables.encode.conform import Unreadable
from gainwood.tables.encode.encoder import Encoder
from gainwood.tables.encode.json_scan import UNUSED
from gainwood.tables.infer.numbers_and_dates import AMBIGUOUS_NUMBER, ROWS_CONSULTED
from gainwood.tables.spec import MISSING
from gainwood.tables.table import Table
from gainwood.tables.values.cells import clean

Elements = list[Any] | NDArray[Any]  # An array's floats have 64 bits.
Columns = Sequence[Elements] | NDArray[Any]  # An array has the shape (n_columns, n_rows).

NEEDS_FULL_RULES = TypeError, ValueError, OverflowError, RecursionError, Unreadable, TooLarge
MOST_LAYOUTS_CACHED = 8
FEW_VALUES = 100  # Up to here, reading value by value costs less than setting up a column.


class Layout(NamedTuple):
    columns: list[int]  # For each name, its column or UNUSED.
    absent: frozenset[str]
    is_number_block: bool  # The names are the columns in their order, and all are numeric.


class Shortcut:
    """It numbers the columns as a table has them: those of `numbers` first, and then those of `codes`."""

    def __init__(self, encoder: Encoder) -> None:
        order = sorted(range(len(encoder.columns)), key=lambda index: encoder.columns[index].is_categorical)
        self.encoder = encoder
        self.conformers = [encoder.conformers[index] for index in order]
        self.lookups = [encoder.lookups[index] for index in order]
        self.names = [each.column.name for each in self.conformers]
        self.takes_number = [each.column.type == "numeric" and not each.is_void for each in self.conformers]
        self.n_ordered = sum(not column.is_categorical for column in encoder.columns)
        self.n_categorical = len(order) - self.n_ordered
        self.layout = lru_cache(MOST_LAYOUTS_CACHED)(self.plan_layout)

    def encode_columns(self, names: tuple[str, ...], sent: Columns, *, allow_absent: bool) -> Table | None:
        layout, n_rows = self.layout(names), len(sent[0])
        if layout is None or not n_rows or not self.allows(layout.absent, allow_absent):
            return None
        try:
            self.encoder.limits.check_shape(n_rows, max(len(names), len(self.names)))
            if layout.is_number_block and isinstance(sent, np.ndarray) and sent.dtype.kind != "b":
                return self.encode_number_block(sent)
            numbers, codes = self.all_missing(n_rows)
            others = []
            for column, cells in zip(layout.columns, sent, strict=True):
                if column == UNUSED:
                    continue
                if self.takes_number[column] and not isinstance(cells, list) and cells.dtype.kind != "b":
                    numbers[column] = cells
                else:
                    others.append((column, cells if isinstance(cells, list) else cells.tolist()))
            numbers = self.conform_numbers(numbers)
            for column, values in others:
                self.cells(numbers, codes, column)[:] = self.conform(column, values)
        except NEEDS_FULL_RULES:
            return None
        return Table(self.encoder.columns, numbers, codes, layout.absent)

    def encode_number_block(self, block: NDArray[Any]) -> Table:
        """Shape (n_columns, n_rows). It is not copied if the kernels can read it as it is."""
        numbers = self.conform_numbers(np.require(block, np.float64, ["C", "W"]))
        return Table(self.encoder.columns, numbers, np.empty((0, numbers.shape[1]), np.int32))

    def all_missing(self, n_rows: int) -> tuple[NDArray[np.float64], NDArray[np.int32]]:
        numbers, codes = np.empty((self.n_ordered, n_rows)), np.empty((self.n_categorical, n_rows), np.int32)
        numbers.fill(np.nan)
        codes.fill(MISSING)
        return numbers, codes

    def cells(self, numbers: NDArray[np.float64], codes: NDArray[np.int32], column: int) -> NDArray[Any]:
        return numbers[column] if column < self.n_ordered else codes[column - self.n_ordered]  # type: ignore[no-any-return]

    def allows(self, absent: frozenset[str], allow_absent: bool) -> bool:
        return allow_absent or absent.isdisjoint(self.encoder.required)

    def conform_numbers(self, numbers: NDArray[np.float64]) -> NDArray[np.float64]:
        if np.count_nonzero(np.isinf(numbers)):
            raise Unreadable("which is not finite.")
        return self.encoder.number_rules.conform(numbers)

    def conform(self, column: int, values: list[Any]) -> Elements:
        conformer, lookup = self.conformers[column], self.lookups[column]
        if len(values) <= FEW_VALUES or conformer.column.is_categorical:
            return list(map(lookup, values))
        if any(conformer.meets_another_mark([value]) for value in values[:ROWS_CONSULTED] if type(value) is str):
            raise Unreadable(AMBIGUOUS_NUMBER)
        is_text = set(map(type, values)) <= {str, type(None)}  # Arrow converts a whole column of it at once.
        return conformer.cells(pa.chunked_array([values], pa.large_string()) if is_text else values, in_doubt=False)

    def plan_layout(self, names: tuple[str, ...]) -> Layout | None:
        if len(names) > self.encoder.limits.max_columns:
            return None
        cleaned = [clean(name) for name in names]
        positions = self.encoder.positions(cleaned)
        if not all(cleaned) or len(set(cleaned)) < len(names) or any(len(found) > 1 for found in positions.values()):
            return None
        column_at = {positions[name][0]: column for column, name in enumerate(self.names) if name in positions}
        absent = frozenset(self.names).difference(positions)
        columns = [column_at.get(position, UNUSED) for position in range(len(names))]
        return Layout(columns, absent, columns == list(range(len(self.names))) and all(self.takes_number))
