"""Which categories are rare. One that few training rows have may be a person, so it is named only where it must be."""

from weakref import WeakKeyDictionary

import numpy as np
from cachetools import cached

from gainwood.kernels import Flags, Floats, Ints
from gainwood.tree.candidates import Candidates
from gainwood.tree.model import Model, Tree
from gainwood.tree.nodes import BLEND, Nodes

FEWEST_COMMON_ROWS = 10
_FEWEST_NAMES = 30


@cached(WeakKeyDictionary(), key=lambda tree: tree)
def common_bits(tree: Tree) -> dict[int, int]:
    """For each column that the tree tests by category, those that are not rare, as `Values.bits` has them."""
    counts = row_counts(tree)
    return {
        feature: int.from_bytes(np.packbits(counts[feature] >= FEWEST_COMMON_ROWS, bitorder="little"), "little")
        for feature in tree.used_features.tolist()
        if tree.columns[feature].is_categorical
    }


def tests_names(tree: Model) -> bool:
    """Whether it tests a column of many categories that are mostly rare, as those of names and emails are."""
    return any(
        len(rows) >= _FEWEST_NAMES and np.median(rows) < FEWEST_COMMON_ROWS and name in tree.required_columns
        for name, rows in tree.about.category_counts.items()
    )


def row_counts(tree: Model) -> list[Floats]:
    """By column and code, how many training rows had the category. If the tree has not stored it: at least how many."""
    # A forest's branches count rows that were drawn again, so they prove nothing.
    counts = _least_row_counts(tree) if isinstance(tree, Tree) else [np.zeros(len(c.categories)) for c in tree.columns]
    for feature, column in enumerate(tree.columns):
        if len(stored := tree.about.category_counts.get(column.name, ())) == len(column.categories):
            counts[feature] = np.array(stored, np.float64)
    return counts


def _least_row_counts(tree: Tree) -> list[Floats]:
    """What the counts of the branches prove. Under row weights they prove nothing."""
    first = np.cumsum([0, *(len(column.categories) for column in tree.columns)])
    least = np.zeros(first[-1])
    if not tree.about.parameters.get("weight"):
        nodes, candidates = tree.nodes, tree.candidates
        n_seen = np.array([max(len(column.categories), column.distinct_count or 0) for column in tree.columns] + [0])
        takes_unlisted = np.zeros(len(nodes.children), np.bool_)
        routing = (nodes.unseen_branch >= 0) & (np.diff(nodes.category_start) < n_seen[nodes.feature])
        takes_unlisted[nodes.child_start[:-1][routing] + nodes.unseen_branch[routing]] = True
        in_candidates = candidates.branches.sum(axis=1) if tree.classes else candidates.branches[:, 0]
        for splits, branch_start, branch_rows in (
            (nodes, nodes.child_start, np.where(takes_unlisted, 0.0, nodes.weight[nodes.children])),
            (candidates, candidates.branch_start, in_candidates),
        ):
            features, rows = _rows_of_lone_categories(tree, splits, branch_start, branch_rows)
            np.maximum.at(least, first[features] + splits.category_code, rows)
    return np.split(least, first[1:-1])


def _rows_of_lone_categories(
    tree: Tree, splits: Nodes | Candidates, branch_start: Ints, branch_rows: Floats
) -> tuple[Ints, Floats]:
    """For each listed category its column, and the known rows of its branch if it has that to itself, or else 0."""
    owner = np.repeat(np.arange(len(splits.test)), np.diff(splits.category_start))
    features, missing = splits.feature[owner], splits.missing_branch[owner]
    branch = branch_start[owner] + splits.category_branch
    has_missing: Flags = (missing == splits.category_branch) | (missing == BLEND)
    n_missing = np.array([column.missing_count for column in tree.columns], np.float64)[features]
    return features, np.where(np.bincount(branch)[branch] == 1, branch_rows[branch] - has_missing * n_missing, 0.0)
