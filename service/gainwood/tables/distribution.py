"""How a column's values were spread in training, which is what drift compares later rows with."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gainwood.tables.spec import Column


@dataclass(frozen=True)
class Distribution:
    edges: list[float]
    counts: list[float]  # Bin k has the values above edge k − 1, up to edge k.


def distribution_of(column: Column, cells: NDArray[Any], weight: NDArray[np.float64] | None) -> Distribution | None:
    if column.is_categorical or not (known := ~np.isnan(cells)).any():
        return None
    edges = np.unique(np.quantile(cells[known], np.arange(1, 10) / 10, method="lower"))
    counts = np.bincount(edges.searchsorted(cells[known]), None if weight is None else weight[known], len(edges) + 1)
    return Distribution(edges.tolist(), counts.astype(np.float64).tolist())
