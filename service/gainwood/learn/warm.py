"""Compiles the learner's kernels, or loads them from the cache, by training small trees that use them all.

It starts no thread, since a worker's children are forked from the process that calls it.
"""

from typing import Any

import numpy as np

from gainwood.criteria.impurity import impurities
from gainwood.learn.fit import fit
from gainwood.learn.options import TrainingOptions
from gainwood.tables.spec import Column
from gainwood.tables.table import Table, profiled
from gainwood.tree.descent import reach

_WAYS: list[dict[str, Any]] = [
    {"algorithm": "forest", "tree_count": 2, "max_leaves": 3},
    {"algorithm": "forest", "tree_count": 1, "target": "few", "task": "regression"},
    {"algorithm": "auto"},
    {"algorithm": "auto", "monotonic": {"many": "increasing"}},
    {"algorithm": "cart", "pruning": "min_gain", "first_split": {"feature": "few", "threshold": 0}},
    {"algorithm": "c4.5", "features": ["many"]},  # Rows without a value take both branches.
    {"algorithm": "id3", "pruning": "error_based"},
]


def compile_kernels() -> None:
    rows = np.arange(24)
    specs = [
        Column("many", "numeric"),
        Column("few", "numeric"),
        Column("kind", "categorical", ("a", "b")),
        Column("y", "categorical", ("no", "yes")),
    ]
    cells = [np.where(rows % 7, rows * 0.5, np.nan), rows % 3 * 1.0, rows % 2, ((rows // 12) ^ (rows % 11 == 5))]
    table = Table.of([profiled(*pair) for pair in zip(specs, cells, strict=True)], cells, len(rows))
    for way in _WAYS:
        tree = fit(table, TrainingOptions(**{"target": "y", **way}))
    fit(table.take(np.tile(rows, 2)), TrainingOptions(target="y"))  # With copies of rows.
    for own in (table, table.take(rows[:1])):  # Few rows descend by a kernel of their own.
        reach(tree.nodes, tree.slots, own.numbers, own.codes)
    impurities(tree.nodes.class_counts, True)
