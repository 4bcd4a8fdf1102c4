"""Trees over a domain small enough to try every row of it."""

from functools import cache
from itertools import product

import numpy as np
import pytest

from gainwood.tree.predict import predict
from tests.support.edits import with_leaves_reversed
from tests.support.trees import encode, train

# Thresholds and the tests' bounds are multiples of 0.5, so quarters meet every interval between them.
DOMAIN = {
    "n": [*np.arange(-0.25, 4.5, 0.25).tolist(), None],
    "x": [*np.arange(0.25, 3.0, 0.25).tolist(), None],
    "colour": ["blue", "green", "red", "white", "never seen", None],
    "flag": ["off", "on", "never seen", None],
}
GRID = [dict(zip(DOMAIN, values, strict=True)) for values in product(*DOMAIN.values())]
SHAPE = [len(values) for values in DOMAIN.values()]

KINDS = {
    "id3": {"algorithm": "id3", "max_depth": 4},
    "c4.5": {"algorithm": "c4.5", "max_depth": 3},
    "c4.5-three-classes": {"algorithm": "c4.5", "max_depth": 3, "n_classes": 3},
    "c4.5-costs": {"algorithm": "c4.5", "max_depth": 3, "costs": {"a": {"b": 3}}},
    "c4.5-edited": {"algorithm": "c4.5", "max_depth": 3, "cutoff": 0.35, "fixed_leaves": True},
    "cart": {"algorithm": "cart", "max_depth": 5, "n_classes": 3},
    "cart-complete": {"algorithm": "cart", "max_depth": 4, "missing": 0.0},
    "regression": {"algorithm": "cart", "max_depth": 4, "n_classes": 0},
}
WORLDS = [(kind, seed) for kind in KINDS for seed in range(3)]
each_world = pytest.mark.parametrize(("kind", "seed"), WORLDS)


def sample(seed, n_classes=2, missing=0.12, colours=("blue", "green", "red", "white"), n_rows=120):
    random = np.random.default_rng(seed)
    codes = [random.integers(0, size, n_rows) for size in (5, 3, len(colours), 2)]
    score = sum(random.normal(size=5)[code] for code in codes) + random.normal(size=n_rows) * 0.5
    columns = {
        "n": codes[0].tolist(),
        "x": (codes[1] + 0.5).tolist(),
        "colour": [colours[code] for code in codes[2]],
        "flag": [("off", "on")[code] for code in codes[3]],
    }
    columns = {name: [None if random.random() < missing else v for v in cells] for name, cells in columns.items()}
    ranks = score.argsort().argsort() * n_classes // n_rows
    target = ["abc"[rank] for rank in ranks] if n_classes else score.tolist()
    return columns | {"w": random.integers(1, 4, n_rows).tolist(), "y": target}


@cache
def world(kind, seed):
    options = dict(KINDS[kind])
    table = sample(seed, options.pop("n_classes", 2), options.pop("missing", 0.12))
    has_fixed_leaves = options.pop("fixed_leaves", False)
    tree = train(table, weight="w", **options)
    return with_leaves_reversed(tree, every=3) if has_fixed_leaves else tree


@cache
def on_grid(tree):
    return predict(tree, encode(tree, GRID))


def some_rows(seed, n_rows):
    """Rows such as training has, and some with missing and unseen values."""
    usual = [row for row in GRID if (row["n"] or 0) % 1 == 0 and (row["x"] or 0.5) % 1 == 0.5]
    return [usual[at] for at in np.random.default_rng(seed).choice(len(usual), n_rows, replace=False)]
