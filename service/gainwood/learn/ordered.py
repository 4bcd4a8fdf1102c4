"""A category with an order is learnt as a number, its level's rank. The finished tree tests groups of levels."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from gainwood.errors import InvalidOption
from gainwood.kernels import Floats
from gainwood.learn.sample import Sample
from gainwood.tables.spec import Column
from gainwood.tables.table import profiled
from gainwood.tables.values.levels import ranks_of
from gainwood.tree.candidates import Candidates
from gainwood.tree.nodes import (
    CATEGORIES,
    PRESENCE,
    THRESHOLD,
    Nodes,
    children_of,
    gather_runs,
    groups_of,
    subtree_sizes,
)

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
    if not ranks or not (ranked := np.isin(splits.feature, list(ranks))).any():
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


def as_thresholds(nodes: Nodes, columns: Sequence[Column]) -> Nodes:
    """The tree of ranks from which `as_groups` makes this one."""
    ranked = np.isin(nodes.feature, [index for index, column in enumerate(columns) if column.levels])
    test, threshold = nodes.test.copy(), nodes.threshold.copy()
    for node in np.flatnonzero(ranked).tolist():
        groups = groups_of(nodes, node)
        cut = cut_between(columns[nodes.feature[node]], groups)
        test[node], threshold[node] = (THRESHOLD, cut) if groups[1] else (PRESENCE, 0.0)
    start, listed = gather_runs(nodes.category_start, np.arange(len(test)), ranked)
    codes, branches = nodes.category_code[listed], nodes.category_branch[listed]
    return nodes._replace(
        test=test, threshold=threshold, category_start=start, category_code=codes, category_branch=branches
    )


def cut_between(column: Column, groups: Sequence[Sequence[int]]) -> float:
    """The rank that parts these groups of levels."""
    ranks = [ranks_of(column)[list(group)] for group in groups]
    if len(groups) != 2 or not groups[0] or ranks[0].max() > ranks[1].min(initial=len(column.levels)):
        raise InvalidOption(
            f"Column '{column.name}' is `ordered`, so a test of it has two groups: the low levels, and then the high "
            "ones. For more, force a second test below the first.",
            column=column.name,
        )
    return float(ranks[0].max())


def _bounds(tree: Nodes, feature: int) -> Floats:
    """By node: the ranks that can reach it are above the first number, and at most the second."""
    bounds, sizes = np.tile([-np.inf, np.inf], (len(tree.test), 1)), subtree_sizes(tree)
    for node in np.flatnonzero((tree.feature == feature) & (tree.test == THRESHOLD)).tolist():
        left, right = children_of(tree, node)
        bounds[left : left + sizes[left], 1] = bounds[right : right + sizes[right], 0] = tree.threshold[node]
    return bounds
