"""A category with an order is learnt as a number, its level's rank. The finished tree tests groups of levels."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from gainwood.kernels import Floats
from gainwood.learn.sample import Sample
from gainwood.tables.spec import Column
from gainwood.tables.table import profiled
from gainwood.tables.values.levels import ranks_of
from gainwood.tree.candidates import Candidates
from gainwood.tree.nodes import CATEGORIES, THRESHOLD, Nodes, children_of, subtree_sizes

Splits = TypeVar("Splits", Nodes, Candidates)


def as_ranks(sample: Sample) -> Sample:
    columns, slots, added = list(sample.columns), sample.slots.copy(), []
    for index, column in enumerate(sample.columns):
        if column.levels:
            added.append(np.append(ranks_of(column), np.nan)[sample.cells(index)])
            columns[index] = profiled(Column(column.name, "numeric"), added[-1])
            slots[index] = len(sample.numbers) + len(added) - 1
    return (
        replace(sample, columns=tuple(columns), slots=slots, numbers=np.vstack([sample.numbers, *added]))
        if added
        else sample
    )


def as_groups(splits: Splits, columns: Sequence[Column], tree: Nodes | None = None) -> Splits:
    """A test of ranks becomes one of categories. It also lists the levels that no row at the node has.

    Given the `tree` of ranks that the splits belong to, it leaves out those that the tests above send elsewhere.
    """
    ranks = {index: ranks_of(column) for index, column in enumerate(columns) if column.levels}
    ranked = np.isin(splits.feature, list(ranks))
    if not ranked.any():
        return splits
    codes: list[NDArray[Any]] = np.split(splits.category_code, splits.category_start[1:-1])
    branches: list[NDArray[Any]] = np.split(splits.category_branch, splits.category_start[1:-1])
    bounds = {} if tree is None else {index: _bounds(tree, index) for index in ranks}
    for at in np.flatnonzero(ranked):
        own, node = ranks[splits.feature[at]], splits.node[at] if isinstance(splits, Candidates) else at
        low, high = bounds[splits.feature[at]][node] if bounds else (-np.inf, np.inf)
        codes[at] = np.flatnonzero((low < own) & (own <= high))
        branches[at] = (own[codes[at]] > splits.threshold[at]) & (splits.test[at] == THRESHOLD)
    return splits._replace(
        test=np.where(ranked, CATEGORIES, splits.test).astype(np.uint8),
        threshold=np.where(ranked, 0.0, splits.threshold),
        category_start=np.cumsum([0, *map(len, codes)], dtype=np.int32),
        category_code=np.concatenate(codes).astype(np.int32),
        category_branch=np.concatenate(branches).astype(np.int32),
    )


def _bounds(tree: Nodes, feature: int) -> Floats:
    """By node: the ranks that can reach it are above the first number, and at most the second."""
    bounds, sizes = np.tile([-np.inf, np.inf], (len(tree.test), 1)), subtree_sizes(tree)
    for node in np.flatnonzero((tree.feature == feature) & (tree.test == THRESHOLD)).tolist():
        left, right = children_of(tree, node)
        bounds[left : left + sizes[left], 1] = bounds[right : right + sizes[right], 0] = tree.threshold[node]
    return bounds
