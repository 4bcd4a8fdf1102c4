"""A category with an order is learnt as a number, its level's rank. The finished tree tests groups of levels."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from gainwood.kernels import Floats
from gainwood.learn.sample import Sample
from gainwood.tables.spec import Column, label_order
from gainwood.tables.table import profiled
from gainwood.tree.candidates import Candidates
from gainwood.tree.nodes import CATEGORIES, THRESHOLD, Nodes

Splits = TypeVar("Splits", Nodes, Candidates)


def as_ranks(sample: Sample) -> Sample:
    columns, slots, added = list(sample.columns), sample.slots.copy(), []
    for index, column in enumerate(sample.columns):
        if column.levels:
            added.append(np.append(_ranks(column), np.nan)[sample.cells(index)])
            columns[index] = profiled(Column(column.name, "numeric"), added[-1])
            slots[index] = len(sample.numbers) + len(added) - 1
    return (
        replace(sample, columns=tuple(columns), slots=slots, numbers=np.vstack([sample.numbers, *added]))
        if added
        else sample
    )


def as_groups(splits: Splits, columns: Sequence[Column]) -> Splits:
    """A test of ranks becomes one of categories. It lists every level, also those that no row at the node has."""
    ranks = {index: _ranks(column) for index, column in enumerate(columns) if column.levels}
    ranked = np.isin(splits.feature, list(ranks))
    if not ranked.any():
        return splits
    codes: list[NDArray[Any]] = np.split(splits.category_code, splits.category_start[1:-1])
    branches: list[NDArray[Any]] = np.split(splits.category_branch, splits.category_start[1:-1])
    for at in np.flatnonzero(ranked):
        own = ranks[splits.feature[at]]
        codes[at], branches[at] = np.arange(len(own)), (own > splits.threshold[at]) & (splits.test[at] == THRESHOLD)
    return splits._replace(
        test=np.where(ranked, CATEGORIES, splits.test).astype(np.uint8),
        threshold=np.where(ranked, 0.0, splits.threshold),
        category_start=np.cumsum([0, *map(len, codes)], dtype=np.int32),
        category_code=np.concatenate(codes).astype(np.int32),
        category_branch=np.concatenate(branches).astype(np.int32),
    )


def _ranks(column: Column) -> Floats:
    """By code."""
    rank = {label_order(label): place for place, label in enumerate(column.levels)}
    return np.array([rank[label_order(label)] for label in column.categories], np.float64)
