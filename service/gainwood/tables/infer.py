"""Give each column of a training table its type."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from gainwood.errors import Notice
from gainwood.tables.options import ReadOptions
from gainwood.tables.raw import RawTable, Reading
from gainwood.tables.spec import MISSING, Column, ColumnType, Label, label_order
from gainwood.tables.table import Table, profiled


@dataclass(frozen=True)
class TypedTable:
    table: Table
    reading: Reading
    warnings: list[Notice]


@dataclass(frozen=True)
class ValueCount:
    value: Label
    count: int


@dataclass(frozen=True)
class ColumnSummary:
    name: str
    type: ColumnType
    missing_count: int
    distinct_count: int | None
    minimum: Label | None = None
    maximum: Label | None = None
    mean: Label | None = None
    commonest: list[ValueCount] | None = None


def infer_table(raw: RawTable, options: ReadOptions, *, target: str | None = None) -> TypedTable:
    columns, arrays = [], []
    for name, cells in zip(raw.names, raw.cells, strict=True):
        values = [None if v in ("", "?") else v for v in (cells if isinstance(cells, list) else cells.to_pylist())]
        array: Any
        try:
            if name in (options.categorical or ()) or any(isinstance(v, bool) for v in values):
                raise ValueError
            column, array = Column(name, "numeric"), np.array(values, dtype=float)
        except ValueError:
            keys = sorted({label_order(v) for v in values if v is not None})
            code = {key: index for index, key in enumerate(keys)}
            column = Column(name, "categorical", tuple(key[1] for key in keys))
            array = np.array([MISSING if v is None else code[label_order(v)] for v in values])
        columns.append(profiled(column, array))
        arrays.append(array)
    return TypedTable(Table.of(columns, arrays, raw.n_rows), raw.reading, [])


def summarize(table: Table) -> list[ColumnSummary]:
    return [ColumnSummary(c.name, c.type, c.missing_count, c.distinct_count) for c in table.columns]
