"""Rows to predict, through the columns that a tree stored."""

from collections.abc import Collection, Sequence
from typing import Any

import numpy as np

from gainwood.errors import AbsentColumn, InvalidValue
from gainwood.tables.options import Limits, ReadOptions
from gainwood.tables.raw import RawTable
from gainwood.tables.read import read_rows
from gainwood.tables.spec import MISSING, UNSEEN, Column
from gainwood.tables.table import Table


class Encoder:
    def __init__(self, columns: Sequence[Column], required: Collection[str]) -> None:
        self.columns, self.required = tuple(columns), frozenset(required)

    def encode(self, raw: RawTable, options: ReadOptions, *, allow_absent: bool = False) -> Table:
        arrays = []
        for column in self.columns:
            if column.name in self.required and column.name not in raw.names and not allow_absent:
                raise AbsentColumn(f"The rows lack the column '{column.name}'.", column=column.name)
            cells = raw.column(column.name) if column.name in raw.names else [None] * raw.n_rows
            arrays.append(
                np.array([parse_cell(column, v) for v in (cells if isinstance(cells, list) else cells.to_pylist())])
            )
        return Table.of(self.columns, arrays, raw.n_rows)

    def encode_rows(
        self, rows: list[Any], columns: list[str] | None, options: ReadOptions, *, allow_absent: bool = False
    ) -> Table:
        return self.encode(read_rows(rows, columns, Limits()), options, allow_absent=allow_absent)


def parse_cell(column: Column, value: Any) -> float:
    if value in (None, "", "?"):
        return MISSING if column.is_categorical else np.nan
    if column.is_categorical:
        return column.categories.index(value) if value in column.categories else UNSEEN
    try:
        return float(value)
    except (TypeError, ValueError):
        raise InvalidValue(f"Column '{column.name}' is numeric, but has {value!r}.", column=column.name) from None
