"""Compile the kernels, or load them from numba's cache, before a request has to wait for them."""

import json
import multiprocessing
from dataclasses import replace
from typing import cast

import msgspec
import numpy as np

from gainwood.compiling.lock import compile_under_lock
from gainwood.criteria.impurity import impurities
from gainwood.evaluate.leaves import add_blended
from gainwood.explain.drift.counts import count_table
from gainwood.explain.drift.report import drift
from gainwood.explain.drift.splits import nearest_ends
from gainwood.explain.rows.shapley import Attribution
from gainwood.export.document import EXAMPLE
from gainwood.export.importing import from_json
from gainwood.logs import announce
from gainwood.tables.encode.encoder import Encoder
from gainwood.tables.encode.json_rows import PlainJson
from gainwood.tables.encode.shortcut import Shortcut
from gainwood.tables.table import Table
from gainwood.tables.values.floats import widened
from gainwood.tree.forest.model import Forest
from gainwood.tree.forest.predict import predict_forest
from gainwood.tree.forest.stored import pack_forest, unpack_forest
from gainwood.tree.model import Tree
from gainwood.tree.predict import predict
from gainwood.tree.stored import pack_tree, unpack_tree


def warm_serving() -> None:
    compile_under_lock(_use_serving_kernels, "prediction", announce)


def warm_training() -> None:
    from gainwood.learn.sharded.warm import compile_kernels  # A serving process does without the learner.

    compile_under_lock(compile_kernels, "training", announce)


def warm_all() -> None:
    """The two groups compile side by side. Should the other process fail, this one does its work and shows why."""
    other = multiprocessing.get_context("fork").Process(target=warm_serving, daemon=True)
    other.start()
    warm_training()
    other.join()
    warm_serving()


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
    PlainJson(Shortcut(Encoder(tree.columns, ()))).encode_rows(msgspec.Raw(b"[{}]"), None, 1, allow_absent=True)
