"""Training one table in memory and in shards, and holding the two trees equal."""

from dataclasses import asdict

import numpy as np
import pytest

from gainwood.learn.fit import fit
from gainwood.learn.options import TrainingOptions
from gainwood.learn.sharded.fit import fit_sharded
from gainwood.learn.sharded.runners import LocalRunner
from gainwood.tables.shards import ShardedTable
from gainwood.tree.validate import validate

# Sums of squares, and the logarithms of many classes, round in the order of the rows.
ROUNDED = {"variance", "score", "figures"}


def in_shards(table, seed=0, n_shards=4):
    """Of uneven sizes. One is empty, and one has a single row."""
    cuts = np.sort(np.random.default_rng(seed).integers(0, table.n_rows, n_shards - 1))
    return ShardedTable.of(table, [1, 0, *np.diff(cuts, prepend=0).tolist()])


def train_sharded(shards, scratch, memory_bytes, threads=1, **options):
    with LocalRunner(scratch, threads, memory_bytes) as runner:
        return fit_sharded(shards, TrainingOptions(**{"target": "y"} | options), runner=runner)


def assert_same_in_shards(table, scratch, memory_bytes, seed=0, n_shards=4, threads=1, **options):
    options = {"target": "y", "algorithm": "cart"} | options
    tree = train_sharded(in_shards(table, seed, n_shards), scratch, memory_bytes, threads, **options)
    assert_same(tree, fit(table, TrainingOptions(**options)))
    return tree


def assert_same(tree, expected):
    validate(tree)
    for found, wanted in ((tree.nodes, expected.nodes), (tree.candidates, expected.candidates)):
        for name, one, other in zip(found._fields, found, wanted, strict=True):
            assert (one.dtype, one.shape) == (other.dtype, other.shape), name
            np.testing.assert_allclose(one, other, *((1e-9, 1e-10) if name in ROUNDED else (0, 0)), err_msg=name)
    assert tree.fingerprint == expected.fingerprint
    found, wanted = (dict(flat(asdict(each.about) | {"fit_seconds": 0})) for each in (tree, expected))
    assert found == {
        key: pytest.approx(value, 1e-7, 1e-7) if type(value) is float else value for key, value in wanted.items()
    }


def flat(value, path=""):
    if not isinstance(value, dict | list | tuple):
        yield path, value
        return
    for key, item in value.items() if isinstance(value, dict) else enumerate(value):
        yield from flat(item, f"{path}/{key}")
