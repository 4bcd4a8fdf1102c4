"""The order of a column's categories."""

import numpy as np
from numpy.typing import NDArray

from gainwood.tables.spec import Column, label_order


def ranks_of(column: Column) -> NDArray[np.float64]:
    """Each category's place among the `levels`, by code."""
    rank = {label_order(label): place for place, label in enumerate(column.levels)}
    return np.array([rank[label_order(label)] for label in column.categories], np.float64)
