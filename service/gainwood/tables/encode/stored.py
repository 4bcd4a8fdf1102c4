"""A stored table, as a tree's columns would have encoded it."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gainwood.errors import AbsentColumn, InvalidValue, did_you_mean
from gainwood.tables.encode.encoder import parse_cell
from gainwood.tables.raw import find_name
from gainwood.tables.spec import MISSING, Column
from gainwood.tables.table import Table


def recode(table: Table, columns: Sequence[Column], required: Collection[str], allow_absent: bool = False) -> Table:
    names = {column.name: index for index, column in enumerate(table.columns)}
    cells: list[NDArray[Any]] = []
    for column in columns:
        name = find_name(column.name, names) or column.name
        if name in names:
            cells.append(_recoded(table.columns[names[name]], table.cells(names[name]), column))
        elif allow_absent or name not in required:
            cells.append(np.array(MISSING if column.is_categorical else np.nan))
        else:
            raise AbsentColumn(
                f"The dataset lacks the column '{name}', which the tree needs.{did_you_mean(name, names)} "
                "Send allow_absent to treat it as unknown.",
                column=name,
            )
    absent = frozenset(column.name for column in columns if find_name(column.name, names) is None)
    return replace(Table.of(columns, cells, table.n_rows), absent=absent)


def _recoded(stored: Column, cells: NDArray[Any], wanted: Column) -> NDArray[Any]:
    """Each distinct value goes through the same rules as a cell of a request."""
    if stored.type == wanted.type and stored.categories == wanted.categories:
        return cells
    values, first_rows, indices = np.unique(cells, return_index=True, return_inverse=True)
    known = values != MISSING if stored.is_categorical else ~np.isnan(values)
    recoded = np.empty(len(values))
    for index, value in enumerate(values):
        try:
            recoded[index] = parse_cell(wanted, stored.label(value) if known[index] else None)
        except InvalidValue as error:
            raise InvalidValue(
                f"Column '{wanted.name}' is {wanted.type} in the tree, but row {first_rows[index]} of the dataset has "
                f"{stored.label(value)!r}. Store the dataset again with that cell mended, or marked as `missing`.",
                column=wanted.name,
                row=int(first_rows[index]),
            ) from error
    return recoded[indices]
