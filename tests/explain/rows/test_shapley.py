import warnings
from dataclasses import replace
from itertools import combinations
from math import factorial

import numpy as np
import pytest

from gainwood.explain.cells import cell_of
from gainwood.explain.rows.shapley import Attribution
from gainwood.tables.table import Table
from gainwood.tree.branches import branches_of
from gainwood.tree.nodes import BLEND, LEAF, STOP, children_of
from gainwood.tree.predict import predict
from tests.explain.worlds import each_world, some_rows, world
from tests.support.trees import encode, train


def worth(tree, cells, given, node=0):
    """The answer when only the features `given` are looked at, and the others averaged out."""
    nodes, feature = tree.nodes, tree.nodes.feature[node]
    if nodes.test[node] == LEAF:
        return nodes.answer[node]
    way = BLEND
    if feature in given:
        way = next(
            way for way, values in branches_of(nodes, node) if values.holds(tree.columns[feature], cells[feature])
        )
    if way == STOP:
        return nodes.answer[node]
    children = children_of(nodes, node)
    if way == BLEND:
        return sum(nodes.weight[child] / nodes.weight[node] * worth(tree, cells, given, child) for child in children)
    return worth(tree, cells, given, children[way])


def by_definition(tree, cells):
    n = len(cells)
    worths = {frozenset(s): worth(tree, cells, s) for size in range(n + 1) for s in combinations(range(n), size)}
    return [
        sum(
            factorial(len(s)) * factorial(n - len(s) - 1) / factorial(n) * (worths[s | {feature}] - worths[s])
            for s in worths
            if feature not in s
        )
        for feature in range(n)
    ]


def contributions(tree, rows, output):
    return Attribution(tree).contributions(rows, np.full(rows.n_rows, output, np.int32))


@each_world
def test_contributions_equal_the_definition(kind, seed):
    tree = world(kind, seed)
    rows, output = encode(tree, some_rows(seed, 12)), tree.nodes.answer.shape[1] - 1

    found = contributions(tree, rows, output)

    for row in range(rows.n_rows):
        expected = by_definition(tree, [cell_of(rows, feature, row) for feature in range(4)])
        assert found[row] == pytest.approx(np.array(expected)[:, output], abs=1e-12)
    total = Attribution(tree).base[output] + found.sum(axis=1)
    assert total == pytest.approx(predict(tree, rows).answers[:, output], abs=1e-12)


def test_the_base_is_the_mean_of_the_leaves_when_answers_were_shrunk():
    tree = train({"x": [1, 2, 3, 4], "y": list("abbb")})
    shrunk = replace(tree, nodes=tree.nodes._replace(answer=np.array([[0.25, 0.75], [0.6, 0.4], [0.1, 0.9]])))

    assert Attribution(shrunk).base == pytest.approx([0.225, 0.775])  # 0.6 / 4 + 0.1 · 3 / 4


@pytest.mark.parametrize("regression", [False, True])
def test_contributions_equal_those_of_the_shap_package(regression):
    with warnings.catch_warnings():  # shap warns as it is imported.
        warnings.simplefilter("ignore")
        from benchmarks.explaining import shap_explainer
    random = np.random.default_rng(0)
    x = random.integers(0, 50, (1500, 12)).astype(float)
    score = x[:, :6].sum(axis=1) + x[:, 6] * x[:, 7] / 20 + random.normal(size=len(x)) * 30
    x[random.random(x.shape) < 0.05] = np.nan
    columns = {f"x{at}": [None if v != v else v for v in cells] for at, cells in enumerate(x.T.tolist())}
    tree = train(columns | {"y": (score if regression else score > np.median(score)).tolist()}, max_leaves=300)
    output = 0 if regression else 1

    expected = shap_explainer(tree, output).shap_values(x[:100])

    rows = Table.of(tree.columns, list(x[:100].T), 100)
    assert contributions(tree, rows, output) == pytest.approx(expected, abs=1e-9)


def test_a_chain_of_many_features_loses_no_digits():
    """Only the row of zeros is 'a', so 150 features share the credit, and by symmetry of AND none is negative."""
    n = 150
    tree = train({f"x{at}": [int(row == at) for row in range(n + 1)] for at in range(n)} | {"y": ["b"] * n + ["a"]})
    rows = Table.of(tree.columns, [np.zeros(1)] * n, 1)

    found = contributions(tree, rows, 0)[0]

    assert tree.depth == n
    assert found.min() > 0
    assert found.sum() == pytest.approx(n / (n + 1), abs=1e-12)


def test_a_target_far_from_zero_keeps_its_precision():
    tree = train({"x": [1, 2], "y": [1e12 + 0.25, 1e12 + 0.75]})

    assert contributions(tree, encode(tree, [{"x": 2}]), 0)[0, 0] == pytest.approx(0.25, abs=1e-12)
