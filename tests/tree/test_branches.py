"""The branch that the kernel gives a cell is the one whose set of values holds the cell."""

import numpy as np
import pytest
from numba import njit

from gainwood.errors import TooLarge
from gainwood.tables.spec import UNSEEN
from gainwood.tree import branches
from gainwood.tree.branches import branch_of, branch_values, branches_of
from gainwood.tree.nodes import LEAF
from gainwood.tree.regions import endings
from tests.learn import samples
from tests.support.trees import train


@njit
def branch_taken(nodes, node, cell):
    """Only compiled code can call an inline kernel."""
    return branch_of(nodes, node, cell)


@pytest.mark.parametrize("algorithm", samples.ALGORITHMS)
@pytest.mark.parametrize("seed", range(3))
def test_a_cell_is_among_the_values_of_its_branch_and_of_no_other(algorithm, seed):
    tree = train(samples.generated(seed, 150, samples.MIXED, missing=0.15), algorithm=algorithm)
    nodes, inner = tree.nodes, np.flatnonzero(tree.nodes.test != LEAF).tolist()
    assert len(inner) > 3

    for node in inner:
        column, threshold = tree.columns[nodes.feature[node]], nodes.threshold[node]
        around = [-1e300, np.nextafter(threshold, -np.inf), threshold, np.nextafter(threshold, np.inf), 1e300]
        sets = dict(branches_of(nodes, node))
        assert all(values == branch_values(nodes, node, branch) for branch, values in sets.items())
        for cell in [np.nan, *([UNSEEN, *range(len(column.categories))] if column.is_categorical else around)]:
            holding = [branch for branch, values in sets.items() if values.holds(column, cell)]
            assert holding == [branch_taken(nodes, node, float(cell))]


def test_a_split_with_too_many_branches_is_refused(monkeypatch):
    monkeypatch.setattr(branches, "MOST_BRANCHES", 2)

    with pytest.raises(TooLarge, match="3 branches"):
        list(endings(train({"id": list("pqr"), "y": list("abc")}, algorithm="id3")))
