"""Seeded tables straight from arrays, and the learner's tables and trees in the slow learner's terms."""

from math import inf, isclose

import numpy as np

from gainwood.tables.encode.stored import recode
from gainwood.tables.spec import MISSING, UNSEEN, Column
from gainwood.tables.table import Table, profiled
from gainwood.tree import nodes as kinds
from gainwood.tree.forest.predict import predict_model
from tests.learn import slow

ALGORITHMS = ["id3", "c4.5", "cart"]
MIXED = ("many", "few", 3, "tied", 6)


def from_arrays(**arrays):
    """Integers are categories, with -1 for missing, and floats are numbers."""
    columns, cells = [], []
    for name, values in arrays.items():
        values, column = np.array(values), Column(name, "numeric")
        if values.dtype.kind in "ib":
            values = values.astype(np.int32)
            codes, values[values >= 0] = np.unique(values[values >= 0], return_inverse=True)
            column = Column(name, "categorical", tuple(f"v{code:04}" for code in codes))
        columns.append(profiled(column, values))
        cells.append(values)
    return Table.of(columns, cells, len(cells[0]))


def arrays(seed, n_rows, features=MIXED, n_classes=2, missing=0.0, noise=0.7):
    """Features x0, x1, … and a y that depends on all. A feature is a kind of number, or a count of categories."""
    random, columns = np.random.default_rng(seed), {}
    signal = random.normal(0, noise, (n_rows, n_classes or 1))
    for index, kind in enumerate(features):
        if isinstance(kind, int):
            cells = (random.random(n_rows) ** 1.5 * kind).astype(int)
            signal += random.normal(0, 0.7, (kind, signal.shape[1]))[cells]
        else:
            cells = random.normal(size=n_rows)
            cells = {"many": cells.round(6), "tied": (cells * n_rows / 10).round() / 8, "few": cells.round()}[kind]
            signal += np.sin(np.outer(cells / (cells.std() or 1), random.normal(0, 1.5, signal.shape[1])))
        if index != 1:  # One column is complete, so that some splits blend nothing.
            cells[random.random(n_rows) < missing] = MISSING if isinstance(kind, int) else np.nan
        columns[f"x{index}"] = cells
    return columns | {"y": signal.argmax(axis=1) if n_classes else (4 * signal[:, 0]).round() / 4 + 0.125}


def generated(seed, n_rows, features=MIXED, **shape):
    return from_arrays(**arrays(seed, n_rows, features, **shape))


def numeric(seed, n_rows, n_classes, n_features=4):
    """A table that scikit-learn reads without rounding, with its X and y."""
    columns = arrays(seed, n_rows, ["many"] * n_features, n_classes)
    y = columns.pop("y")
    y = y if n_classes else y + np.random.default_rng(seed).normal(0, 0.1, n_rows)
    columns = {name: cells.astype(np.float32).astype(float) for name, cells in columns.items()}
    return from_arrays(**columns, y=y), np.column_stack(list(columns.values())), y


def column_of(table, name):
    return table.cells([column.name for column in table.columns].index(name))


def predicted(tree, table):
    return predict_model(tree, recode(table, tree.columns, ()))


def strangers(table, columns, seed, n_rows=60):
    """New rows, mixed from the table's cells, with missing values, unseen categories and numbers in between."""
    random, cells = np.random.default_rng(seed), []
    for column in columns:
        own = random.choice(column_of(table, column.name), n_rows)
        if column.is_categorical:
            own[random.random(n_rows) < 0.1] = UNSEEN
        else:
            own += random.choice([0, 0.5, 0.0371], n_rows)
        own[random.random(n_rows) < 0.15] = MISSING if column.is_categorical else np.nan
        cells.append(own)
    return Table.of(columns, cells, n_rows)


def slow_rows(table, columns, target=None, weight=None):
    def cells(column):
        own = column_of(table, column.name).tolist()
        return [None if (cell == MISSING if column.is_categorical else np.isnan(cell)) else cell for cell in own]

    y, weights = (column_of(table, name).tolist() if name else [1.0] * table.n_rows for name in (target, weight))
    return [slow.Row(*row) for row in zip(zip(*map(cells, columns), strict=True), y, weights, strict=True)]


def slow_learner(tree, **options):
    """For the same columns, classes and algorithm."""
    learner = {"id3": slow.Id3, "c4.5": slow.C45, "cart": slow.Cart}[tree.about.algorithm]
    n_categories = [len(column.categories) if column.is_categorical else None for column in tree.columns]
    return learner(n_categories, len(tree.classes), **options)


def plain(tree, node=0):
    """The tree as the slow learner would hold it."""
    nodes, split = tree.nodes, None
    if nodes.test[node] != kinds.LEAF:
        groups = {code: branch for branch, group in enumerate(kinds.groups_of(nodes, node)) for code in group}
        threshold = {kinds.THRESHOLD: float(nodes.threshold[node]), kinds.PRESENCE: inf}.get(nodes.test[node])
        routes = (int(nodes.missing_branch[node]), int(nodes.unseen_branch[node]))
        routes = [{kinds.STOP: slow.STOP, kinds.BLEND: slow.BLEND}.get(route, route) for route in routes]
        split = slow.Split(int(nodes.feature[node]), threshold, groups or None, *routes)
    children = [plain(tree, child) for child in kinds.children_of(nodes, node)]
    weight, answer = float(nodes.weight[node]), nodes.answer[node].tolist()
    return slow.Node(weight, answer, split, children, int(nodes.empty_branches[node]))


def assert_same(found, expected):
    """Of two plain trees."""
    found, expected = list(found.walk()), list(expected.walk())
    for index, (one, other) in enumerate(zip(found, expected, strict=False)):
        thresholds = [node.split and node.split.threshold for node in (one, other)]
        if None not in thresholds and isclose(*thresholds, rel_tol=1e-12, abs_tol=1e-13):
            other.split = other.split._replace(threshold=one.split.threshold)
        tests = [(node.split, node.empty_branches) for node in (one, other)]
        assert tests[0] == tests[1], f"Node {index} has {tests[0]}, and should have {tests[1]}."
    figures = [[[node.weight, *node.answer] for node in nodes] for nodes in (found, expected)]
    np.testing.assert_allclose(*figures, rtol=1e-9, atol=1e-9)
