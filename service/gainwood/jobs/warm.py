"""Compile the kernels, or load them from numba's cache, before a request has to wait for them."""

import inspect
import json
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import cast

import numpy as np
from filelock import lock_descriptor
from numba.core import event

from gainwood.criteria.impurity import impurities
from gainwood.evaluate.leaves import add_blended
from gainwood.explain.drift.counts import count_table
from gainwood.explain.drift.report import drift
from gainwood.explain.drift.splits import nearest_ends
from gainwood.explain.rows.shapley import Attribution
from gainwood.export.document import EXAMPLE
from gainwood.export.importing import from_json
from gainwood.logs import announce
from gainwood.tables.table import Table
from gainwood.tables.values.floats import widened
from gainwood.tree.forest.model import Forest
from gainwood.tree.forest.predict import predict_forest
from gainwood.tree.forest.stored import pack_forest, unpack_forest
from gainwood.tree.model import Tree
from gainwood.tree.predict import predict
from gainwood.tree.stored import pack_tree, unpack_tree


def warm_serving() -> None:
    _under_lock(_use_serving_kernels, "prediction")


def warm_training() -> None:
    from gainwood.learn.warm import compile_kernels  # A serving process does without the learner.

    _under_lock(compile_kernels, "training")


class _Announcer(event.Listener):  # type: ignore[misc]
    def __init__(self, purpose: str) -> None:
        self._message = f"Compiling the {purpose} kernels. This happens once, and takes up to a minute."

    def on_start(self, _: object) -> None:
        if self._message:
            announce(self._message)
            self._message = ""

    def on_end(self, _: object) -> None:
        """Only the start is worth a word."""


def _under_lock(warm: Callable[[], object], purpose: str) -> None:
    """One process compiles while the others wait for its cache. The lock is on a source file, as the cache is."""
    with Path(inspect.getfile(warm)).open() as lock, event.install_listener("numba:compile", _Announcer(purpose)):
        with suppress(OSError):  # A file system without locks only costs time.
            lock_descriptor(lock.fileno())
        warm()


def _use_serving_kernels() -> None:
    """Every kernel that answers requests must be reached from here."""
    example = from_json(json.dumps(EXAMPLE).encode(), max_nodes=3, max_columns=1, max_classes=2)
    tree = unpack_tree(bytearray().join(pack_tree(cast("Tree", example))))  # With the array types of a stored tree.
    rows = Table.of(tree.columns, [np.array([10.0, 90.0, np.nan])], 3)
    predictions = predict(tree, rows)
    predictions.labels()
    predict(tree, rows.take(np.arange(1)))
    _ = tree.depth, tree.subtree_sizes, tree.importance, impurities(tree.nodes.class_counts, True)
    Attribution(tree).contributions(rows, predictions.decisions)
    drift(tree, "", count_table(tree, predictions.node_ids, rows))
    nearest_ends(tree.nodes.child_start, tree.nodes.children, tree.nodes.weight, *np.zeros((3, len(tree.nodes.test))))
    forest = Forest.of(replace(tree.about, algorithm="forest"), [tree.nodes], {})
    forest = unpack_forest(bytearray().join(pack_forest(forest)))
    predict_forest(forest, rows)
    predict_forest(forest, rows.take(np.arange(1)))
    first, sums = np.arange(1), np.zeros(len(tree.nodes.test))
    add_blended(tree.nodes, tree.slots, rows.numbers, rows.codes, first, predictions.node_ids[:1], np.ones(1), sums)
    widened(np.zeros(1, np.float32))
