"""Rows that go down a tree together end where a plain walk takes each of them."""

import numpy as np
import pytest

from gainwood.tables.encode.stored import recode
from gainwood.tables.spec import MISSING, UNSEEN
from gainwood.tree.descent import reach
from gainwood.tree.nodes import CATEGORIES, LEAF, PRESENCE, children_of, groups_of
from tests.learn import samples
from tests.support.trees import train


def walk(tree, rows, row):
    nodes, node, doubtful = tree.nodes, 0, False
    while nodes.test[node] != LEAF:
        cell, categorical = rows.cells(nodes.feature[node])[row], nodes.test[node] == CATEGORIES
        if cell == MISSING if categorical else np.isnan(cell):
            branch, doubtful = nodes.missing_branch[node], True
        elif categorical:
            listing = [branch for branch, group in enumerate(groups_of(nodes, node)) if cell in group]
            branch, doubtful = (listing or [nodes.unseen_branch[node]])[0], doubtful or cell == UNSEEN
        else:
            branch = int(nodes.test[node] != PRESENCE and cell > nodes.threshold[node])
        if branch < 0:
            break
        node = children_of(nodes, node)[branch]
    return node, doubtful


@pytest.mark.parametrize("algorithm", samples.ALGORITHMS)
def test_batches_of_every_size_agree_with_a_walk(algorithm):
    random, table = np.random.default_rng(0), samples.generated(0, 900, [*samples.MIXED, 40, 90], missing=0.1)
    tree = train(table.take(np.arange(500)), algorithm=algorithm)
    rows = recode(table, tree.columns, ())
    rows.codes[random.random(rows.codes.shape) < 0.05] = UNSEEN
    ends, doubts = map(np.array, zip(*(walk(tree, rows, row) for row in range(900)), strict=True))

    for size in [1] * 50 + [2, 3, 10, 100, 2**13 + 1, 2**17 + 5]:
        picked = random.integers(900, size=size)
        batch = rows.take(picked)
        node_ids, doubtful = reach(tree.nodes, tree.slots, batch.numbers, batch.codes)

        assert np.array_equal(node_ids, ends[picked])
        assert np.array_equal(doubtful, np.flatnonzero(doubts[picked]))
