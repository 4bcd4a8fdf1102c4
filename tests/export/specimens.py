"""Trees to export, and rows that try each of their tests at its edges."""

import math
import sys
from datetime import datetime, timedelta
from functools import cache

import numpy as np

from gainwood.tables.spec import EPOCH
from gainwood.tree.nodes import THRESHOLD
from tests.support.edits import edit, with_leaves_reversed
from tests.support.trees import table_of, train

HOSTILE_NAME = 'R&D "tier" \'; -- </a> {} %s \\'
HOSTILE_VALUES = [
    "Cork, IE",
    "O'Neil",
    "<5",
    "a\nb",
    "'''); import os #",
    "\\",
    '"]) --> x; %%{init}%% `#35;`',
    "<script>alert(1)</script> &amp; ]]>",
    "*/ --",
    "有自己的房子",
]


def mixed_table(seed, n_rows=160):
    """Every type of column, with missing cells, and targets that depend on them all."""
    random = np.random.default_rng(seed)
    x, whole, colour = random.normal(size=n_rows), random.integers(0, 9, n_rows), random.integers(0, 6, n_rows)
    flag, seconds, size = (
        random.integers(0, 2, n_rows),
        random.uniform(-1e9, 2e9, n_rows),
        random.integers(0, 4, n_rows),
    )
    score = x + whole / 3 + colour % 3 + flag + seconds / 1e9 + size % 2 + random.normal(size=n_rows) / 3

    def holed(values, share=0.12):
        return [None if random.random() < share else value for value in values]

    columns = {
        "x": holed(x.tolist()),
        "whole": whole.tolist(),
        "colour": holed([["red", "Green", "blue", "Aa", "aa", "New York"][code] for code in colour]),
        "flag": holed([bool(value) for value in flag]),
        "when": holed([(EPOCH + timedelta(seconds=value)).isoformat() for value in seconds]),
        "size": [[1, 2, 2.5, 40][code] for code in size],
        "y": ["abc"[code] for code in np.digitize(score, np.quantile(score, [0.3, 0.7]))],
        "amount": (score * 1000 / 3).tolist(),
    }
    return table_of(columns, categorical=["size"])


def _generated(seed, algorithm, **options):
    return lambda: train(mixed_table(seed), algorithm=algorithm, **{"ignore": ["amount"]} | options)


def _edited(seed, algorithm, two_classes=False, **options):
    """With a forced test whose missing values have a branch, and with fixed leaves."""

    def recipe():
        table = mixed_table(seed)
        split = {"feature": "colour", "groups": [["red", "aa", None], ["Green", "blue"], ["Aa", "New York"]]}
        target = {"target": "flag", "ignore": ["y"]} if two_classes else {"ignore": ["amount"]}
        tree = train(table, algorithm=algorithm, max_depth=3, **target | options)
        return with_leaves_reversed(edit(tree, table, node=0, split=split), every=3)

    return recipe


def _hostile(algorithm):
    return lambda: train({HOSTILE_NAME: HOSTILE_VALUES * 2, "y": HOSTILE_VALUES[::-1] * 2}, algorithm=algorithm)


def _alternating(values, algorithm="cart", **reading):
    columns = {"x": values * 2, "y": [("a", "b")[index % 2] for index in range(len(values))] * 2}
    return lambda: train(table_of(columns, **reading), algorithm=algorithm)


_COSTS = {"a": {"b": 4, "c": 2}, "c": {"a": 7}}
_EXTREMES = [-sys.float_info.max, -1e300, -5e-324, 0.0, 5e-324, 1e-300, 0.1, 1.0, 1 + 2**-52, 1e22, sys.float_info.max]

RECIPES = {
    "id3": _generated(1, "id3"),
    "c4.5": _generated(2, "c4.5"),
    "cart": _generated(3, "cart"),
    "cart with costs": _generated(4, "cart", costs=_COSTS, max_depth=4),
    "c4.5 with costs": _generated(5, "c4.5", costs=_COSTS),
    "regression": _generated(6, "cart", target="amount", ignore=["y"], max_depth=7),
    "edited c4.5 with costs": _edited(7, "c4.5", costs=_COSTS),
    "edited c4.5 with a cut-off": _edited(8, "c4.5", two_classes=True, cutoff=0.4),
    "edited cart with a cut-off": _edited(9, "cart", two_classes=True, cutoff=0.25, positive_class=False),
    "blend on the cut-off": lambda: train({"x": [1] * 7 + [2] * 3, "y": list("aaaaaaabbb")}, "y", "c4.5", cutoff=0.3),
    "hostile id3": _hostile("id3"),
    "hostile c4.5": _hostile("c4.5"),
    "hostile cart": _hostile("cart"),
    "extreme floats": _alternating(_EXTREMES),
    "missing is the signal": lambda: train({"x": [1, 2, 3, None, None], "y": list("aaabb")}),
    "tied blend": lambda: train({"x": [1, 1, 1, 2, 2, 2], "y": list("bbbaaa")}, algorithm="c4.5"),
    "times of day": _alternating(["08:00", "09:30:15", "12:00", "23:59"]),
    "days": _alternating(["1899-12-31", "2000-02-29", "2000-03-01", "2024-01-31", "2100-03-01"]),
    "marked": _alternating([1, 2, -999, 4, "none"], missing=[-999, "none"]),
    "boolean classes": lambda: train({"x": [1, 2], "y": [False, True]}),
    "integer classes": lambda: train({"x": [1, 1, 2, 2], "y": [10, 10, 20, 20]}, algorithm="c4.5"),
    "float classes": lambda: train({"x": [1, 2], "y": [0.1, 2]}, task="classification"),
    "classes like numbers": lambda: train({"x": [1, 2], "y": ["01", "1"]}),
    "one leaf": lambda: train({"x": [1, 2], "y": ["a", "a"]}),
    "deep": lambda: train({"x": list(range(1500)), "y": [x % 2 for x in range(1500)]}),
    "wide": lambda: train(
        {"x": [f"N{code}" for code in range(4000)] * 2, "y": ["abc"[code % 3] for code in range(4000)] * 2},
        algorithm="id3",
    ),
}


@cache
def specimen(name):
    return RECIPES[name]()


@cache
def trying_rows(name):
    """Values that a typed column can hold: on and beside each threshold, every category, missing and unseen."""
    tree, random = specimen(name), np.random.default_rng(0)
    pools = {column.name: _pool(tree, feature) for feature, column in enumerate(tree.columns)}
    if len(pools) == 1:
        values = pools[tree.columns[0].name]
        return [{tree.columns[0].name: value} for value in values[:: len(values) // 100 + 1] + values[-4:]]
    return [
        {name: None if random.random() < 0.15 else pool[random.integers(len(pool))] for name, pool in pools.items()}
        for _ in range(400)
    ]


def _pool(tree, feature):
    column, nodes = tree.columns[feature], tree.nodes
    if column.is_categorical:
        unseen = {str: ["never seen"], bool: []}.get(type(column.categories[0]), [77])
        return [*column.categories, *unseen, None]
    thresholds = nodes.threshold[(nodes.feature == feature) & (nodes.test == THRESHOLD)].tolist()
    thresholds += [column.minimum, column.maximum]
    if column.type == "numeric":
        near = [math.nextafter(value, toward) for value in thresholds for toward in (-math.inf, value, math.inf)]
        return [*filter(math.isfinite, near), None]
    moments = [EPOCH + timedelta(seconds=value, microseconds=step) for value in thresholds for step in (-1, 0, 1)]
    return [*(each.time().isoformat() if column.time_only else datetime.isoformat(each) for each in moments), None]
