"""Compiled kernels do not check their indices, so they also run as plain Python, where one past the end raises."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

from gainwood.tree.predict import predict
from gainwood.tree.validate import validate
from tests.learn import samples
from tests.learn.sharded.comparing import in_shards, train_sharded
from tests.support.shared import ROOT
from tests.support.trees import train

WAYS = [
    (3, {"algorithm": "id3", "pruning": "error_based"}),
    (2, {"algorithm": "id3", "pruning": "min_gain", "min_gain": 0.2}),
    (3, {"algorithm": "c4.5", "pruning": "error_based", "min_leaf_count": 1}),
    (2, {"algorithm": "c4.5", "pruning": "entropy_loss", "max_depth": 2, "costs": "balanced"}),
    (5, {"criterion": "entropy", "max_leaves": 4, "weight": "w"}),
    (2, {"monotonic": {"x0": "increasing"}, "min_leaf_count": 3, "positive_class": "v0000"}),
    (0, {"pruning": "cost_complexity", "alpha": 0.01, "weight": "w"}),
]


def tables(n_classes):
    """A mixed table, one with a category for each row, and one of two rows."""
    for n_rows, features in ((50, ["many", "few", 4]), (14, ["few", 2, 10_000]), (2, ["many", 2])):
        columns = samples.arrays(n_rows, n_rows, features, n_classes, missing=0.15)
        yield samples.from_arrays(**columns, w=np.arange(n_rows) % 3 + 0.5)


def sizes():
    """Of every tree. Compiled arithmetic may round differently, so fingerprints would be too strict."""
    wide = samples.from_arrays(x0=np.arange(280) % 270 - 1, x1=np.arange(280) % 2, y=np.arange(280) // 7 % 3)
    jobs = [(table, options) for n_classes, options in WAYS for table in tables(n_classes)]
    jobs += [(wide, {"algorithm": algorithm, "max_depth": 2}) for algorithm in samples.ALGORITHMS]
    found = []
    for table, options in jobs:
        tree = validate(train(table, **options))
        found.append(
            (tree.leaf_count, int(predict(tree, samples.strangers(table, tree.columns, 0, 10)).node_ids.sum()))
        )
    return found + sizes_in_shards()


def sizes_in_shards():
    found = []
    for n_classes, options in [(0, {"weight": "w"}), (2, {"max_depth": 3}), (3, {"algorithm": "id3", "max_depth": 2})]:
        columns = samples.arrays(1, 150, [4, "few", "many"], n_classes, missing=0.15)
        shards = in_shards(samples.from_arrays(**columns, w=np.arange(150) % 3 * 1.0), n_shards=2)
        with tempfile.TemporaryDirectory() as scratch:
            options = {"algorithm": "cart", "pruning": "none", "max_depth": 4} | options
            found.append(train_sharded(shards, Path(scratch), 16_000, **options).leaf_count)
    return found


def test_no_kernel_indexes_past_an_end():
    script = "from tests.learn.test_bounds import sizes; print(sizes())"
    environment = os.environ | {"NUMBA_DISABLE_JIT": "1"}
    plain = subprocess.run([sys.executable, "-c", script], env=environment, cwd=ROOT, capture_output=True, text=True)

    assert plain.returncode == 0, plain.stderr
    assert plain.stdout.strip() == str(sizes())
