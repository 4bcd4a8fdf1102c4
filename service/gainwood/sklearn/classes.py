"""The labels in `y`, and which of the engine's classes each one became."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gainwood.errors import InvalidValue, Notice
from gainwood.tables.spec import MISSING, Label, label_order
from gainwood.tables.table import Table
from gainwood.tables.values.cells import Cells, distinct, listed


class Labels(NamedTuple):
    given: NDArray[Any]  # Distinct, sorted and in y's own type: scikit-learn's `classes_`.
    read: list[Label]  # What the reader made of each.

    @classmethod
    def of(cls, y: Any, cells: Cells, table: Table, target: int) -> "Labels":
        """`cells` is y as it was sent. One row stands for each label, so that y is not sorted."""
        values, column = distinct(cells), table.columns[target]
        rows = np.empty(len(values.values), np.intp)
        rows[values.index] = np.arange(table.n_rows)
        typed = table.cells(target)
        rows = rows[typed[rows] != MISSING if column.is_categorical else ~np.isnan(typed[rows])]
        if any(isinstance(values.at(row), float) for row in rows):
            raise InvalidValue(
                "y is continuous: it has fractions. Use a regressor or, if they are classes, give them as text."
            )
        try:
            given, first = np.unique(np.asarray(y.take(rows) if hasattr(y, "take") else y[rows]), return_index=True)
        except TypeError:
            raise InvalidValue("Unknown label type: y mixes texts and numbers. Give its labels one type.") from None
        return cls(given, [column.class_label(cell) for cell in typed[rows[first]].tolist()])

    def places(self, classes: tuple[Label, ...]) -> NDArray[np.intp]:
        """Where each of a model's classes is in `given`. Of several spellings, the model's own is taken."""
        places: dict[object, int] = {}
        for place, (given, read) in enumerate(zip(self.given.tolist(), self.read, strict=True)):
            if label_order(read) not in places or given == read:
                places[label_order(read)] = place
        return np.array([places[label_order(label)] for label in classes], np.intp)

    def warnings(self) -> list[Notice]:
        spellings: dict[object, list[Any]] = {}
        for given, read in zip(self.given.tolist(), self.read, strict=True):
            spellings.setdefault(label_order(read), []).append(given)
        return [
            Notice("merged_classes", f"The labels {listed(alike)} were read as one class. Only one is ever predicted.")
            for alike in spellings.values()
            if len(alike) > 1
        ]
