"""How a column's values were spread in training, which is what drift compares later rows with."""

import math
from dataclasses import dataclass, field
from itertools import pairwise

MOST_EDGES = 30
_MOST_ROWS = 1e16


@dataclass(frozen=True)
class Distribution:
    """Bin k has the values above edge k − 1, up to edge k. Categories have no edges, and so one bin."""

    counts: list[int]  # The rows in each bin, and last those that are missing.
    edges: list[float] = field(default_factory=list)
    # Only under row weights:
    weights: list[float] = field(default_factory=list)  # Like `counts`.
    category_weights: list[float] = field(default_factory=list)  # By code.
    effective_count: float = 0.0  # (Σ w)² / Σ w²: so many rows of equal weight would tell as much.

    def __post_init__(self) -> None:
        """An imported one is untrusted."""
        edges = [-math.inf, *self.edges, math.inf]
        if len(self.edges) > MOST_EDGES or not all(low < high for low, high in pairwise(edges)):
            raise ValueError(f"a distribution has at most {MOST_EDGES} edges, in rising order")
        if len(self.counts) != len(edges) or len(self.weights) not in (0, len(edges)):
            raise ValueError("a distribution has a count for each bin, and one of missing values")
        sizes = (*self.counts, *self.weights, *self.category_weights, self.effective_count)
        if not all(size == 0 or 1 / _MOST_ROWS**2 <= size <= _MOST_ROWS for size in sizes):
            raise ValueError("a distribution has a count out of range")
