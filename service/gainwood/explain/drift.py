"""Live traffic against training, from counts alone.

A row counts at the node that decided it and at all above. One that C4.5 blends is decided at the fork, so
training's blended rows are left at their forks too. A forest's rows are decided at no node, so it is compared
by column only.
"""

from collections.abc import Iterator
from typing import Annotated

import numpy as np
from pydantic import Field
from typing_extensions import TypedDict

from gainwood.explain.report import condition_of
from gainwood.kernels import Floats, Ints, Longs, lean_kernel
from gainwood.tables.spec import MISSING, UNSEEN
from gainwood.tables.table import Table
from gainwood.tree.forest.model import single_leaf_of
from gainwood.tree.model import Model, Tree
from gainwood.tree.nodes import add_down, add_up, children_of

MOST_SPLITS = 10
MOST_BRANCHES = 10  # Of one split.


class NodeDrift(TypedDict):
    """Shares are of all rows. The live one is null while there are none."""

    id: int
    live_count: int
    live_share: float | None
    training_share: float


class BranchDrift(TypedDict):
    """Shares are of the rows at the split."""

    id: Annotated[int, Field(description="The child, or the split's own id for rows that it answers or blends.")]
    condition: str | None
    live_share: float
    training_share: float


class SplitDrift(TypedDict):
    id: int
    feature: str
    live_count: int
    distance: Annotated[float, Field(description="The part of its rows that would have to change branch, 0 to 1.")]
    moved_share: Annotated[float, Field(description="The same as a part of all live rows.")]
    branches: Annotated[list[BranchDrift], Field(description="Those that moved most first.")]


class ColumnDrift(TypedDict):
    """For a column that the tree tests."""

    name: str
    missing_rate: float | None
    unseen_rate: float | None
    training_missing_rate: Annotated[float | None, Field(description="Null if row weights leave it unknown.")]


class Drift(TypedDict):
    """A forest has no `distance`, `splits` or `nodes`: they are null or empty."""

    tree: str
    row_count: int
    distance: Annotated[float | None, Field(description="The part of the rows that would have to end elsewhere.")]
    splits: Annotated[list[SplitDrift], Field(description="Those that moved the most rows.")]
    columns: list[ColumnDrift]
    nodes: list[NodeDrift]
    next: Annotated[str | None, Field(description="The `cursor` of the next page of nodes.")]


def n_counters(tree: Model) -> int:
    return (len(tree.nodes.test) if isinstance(tree, Tree) else 1) + 2 * len(tree.columns)


def no_counts(tree: Model) -> Longs:
    return np.zeros(n_counters(tree), np.int64)


def add_rows(counts: Longs, node_ids: Ints | None, rows: Table) -> None:
    """Without `node_ids`, the first counter has all rows."""
    count_rows(np.zeros(rows.n_rows, np.int32) if node_ids is None else node_ids, rows.numbers, rows.codes, counts)


@lean_kernel
def count_rows(node_ids: Ints, numbers: Floats, codes: Ints, counts: Longs) -> None:
    """Counters are stored, in this order: each node's rows, each column's missing cells, and its unseen ones.

    The columns of `numbers` come before those of `codes`.
    """
    n_rows, n_columns = len(node_ids), len(numbers) + len(codes)
    first = len(counts) - 2 * n_columns
    for row in range(n_rows):
        counts[node_ids[row]] += 1
    for slot in range(len(numbers)):
        n_missing = 0
        for row in range(n_rows):
            n_missing += np.isnan(numbers[slot, row])
        counts[first + slot] += n_missing
    for slot in range(len(codes)):
        n_missing = n_unseen = 0
        for row in range(n_rows):
            n_missing += codes[slot, row] == MISSING
            n_unseen += codes[slot, row] == UNSEEN
        counts[first + len(numbers) + slot] += n_missing
        counts[first + n_columns + len(numbers) + slot] += n_unseen


def drift(tree: Model, tree_id: str, counts: Longs, *, limit: int = 1000, start: int = 0) -> Drift:
    """`counts` are from `count_rows`. Those of several processes or periods add up."""
    if not isinstance(tree, Tree):
        columns = list(_columns(tree, counts[1:], n_rows := int(counts[0])))
        return Drift(tree=tree_id, row_count=n_rows, distance=None, splits=[], columns=columns, nodes=[], next=None)
    n_nodes = len(tree.nodes.test)
    decided, cell_counts = np.split(counts, [n_nodes])
    shares = _Shares(tree, decided)
    n_rows = int(shares.live[0])
    nodes = [
        NodeDrift(
            id=node,
            live_count=int(shares.live[node]),
            live_share=_rate(shares.live[node], n_rows),
            training_share=float(shares.training[node]),
        )
        for node in range(start, min(start + limit, n_nodes))
    ]
    most_moved = np.argsort(-shares.moved, kind="stable")[:MOST_SPLITS].tolist()
    expected = n_rows * shares.training * shares.staying
    return Drift(
        tree=tree_id,
        row_count=n_rows,
        distance=_rate(np.abs(decided - expected).sum() / 2, n_rows),
        splits=[shares.split(node) for node in most_moved if shares.moved[node] > 1e-9 * n_rows],
        columns=list(_columns(tree, cell_counts, n_rows)),
        nodes=nodes,
        next=str(start + limit) if start + limit < n_nodes else None,
    )


class _Shares:
    def __init__(self, tree: Tree, decided: Longs) -> None:
        self._tree, self._decided, nodes, parent = tree, decided, tree.nodes, np.maximum(tree.parents, 0)
        self.live: Floats = decided.astype(np.float64)
        add_up(tree.parents, self.live)
        # In training: the part of a node's rows that stayed there, and the part of its parent's that came.
        blended = nodes.blended_counts.sum(axis=1) / nodes.weight if len(nodes.blended_counts) else 0.0
        self.staying: Floats = np.where(tree.subtree_sizes == 1, 1.0, blended)
        self._coming = nodes.weight / nodes.weight[parent] * (1 - self.staying[parent])
        self._coming[0] = 1.0
        logs = np.log(self._coming)
        add_down(tree.parents, logs)
        self.training: Floats = np.exp(logs) if len(nodes.blended_counts) else nodes.weight / nodes.weight[0]
        surplus = np.abs(self.live - self.live[parent] * self._coming)
        self.moved: Floats = (
            np.bincount(parent, surplus, len(parent)) + np.abs(decided - self.live * self.staying)
        ) / 2

    def split(self, node: int) -> SplitDrift:
        tree, count = self._tree, self.live[node]
        ways = [(child, self.live[child] / count, self._coming[child]) for child in children_of(tree.nodes, node)]
        if self._decided[node] or self.staying[node]:
            ways.append((np.int32(node), self._decided[node] / count, self.staying[node]))
        branches = [
            BranchDrift(
                id=int(way),
                condition=None if way == node else condition_of(tree, int(way)),
                live_share=float(live),
                training_share=float(training),
            )
            for way, live, training in sorted(ways, key=lambda way: -abs(way[1] - way[2]))[:MOST_BRANCHES]
        ]
        return SplitDrift(
            id=node,
            feature=tree.columns[tree.nodes.feature[node]].name,
            live_count=int(count),
            distance=float(self.moved[node] / count),
            moved_share=float(self.moved[node] / self.live[0]),
            branches=branches,
        )


def _columns(tree: Model, cell_counts: Longs, n_rows: int) -> Iterator[ColumnDrift]:
    missing, unseen = np.split(cell_counts, 2)
    n_numeric = sum(not column.is_categorical for column in tree.columns)
    n_trained = single_leaf_of(tree).count
    for feature in tree.used_features.tolist():
        column = tree.columns[feature]
        at = tree.slots[feature] + (n_numeric if column.is_categorical else 0)
        is_hidden = column.missing_count and tree.about.parameters.get("weight")
        yield ColumnDrift(
            name=column.name,
            missing_rate=_rate(missing[at], n_rows),
            unseen_rate=_rate(unseen[at], n_rows),
            training_missing_rate=None if is_hidden else _rate(column.missing_count, n_trained),
        )


def _rate(part: float, whole: float) -> float | None:
    return float(part / whole) if whole else None
