"""Forced tests, regrowing and grafting, against hand calculation."""

from dataclasses import replace

import numpy as np
import pytest

from gainwood.errors import InvalidOption
from gainwood.learn.algorithms import ALGORITHMS
from gainwood.learn.grow.graft import graft
from gainwood.learn.grow.grower import Grower, GrowthOptions
from gainwood.learn.grow.node_plan import REGROW, forcing, keeping, regrowing
from gainwood.learn.options import TrainingOptions
from gainwood.learn.plan import make_plan
from gainwood.learn.sample import prepare
from gainwood.tree.nodes import children_of, groups_of
from tests.support.trees import table_of

COLUMNS = {
    "kind": ["a", "a", "b", "b", "c", "c", "d", "d"],
    "x": [1, 5, 2, 6, 3, 7, 4, 8],
    "y": ["no", "yes", "no", "yes", "no", "yes", "no", "no"],
}
KIND, X = 0, 1


def grow(plan, algorithm="cart", columns=COLUMNS, directions=None, **limits):
    table, choices = table_of(columns), ALGORITHMS[algorithm]
    sample, _, _ = prepare(table, make_plan(TrainingOptions(target="y"), table.columns))
    grower = Grower(replace(sample, directions=directions))
    return grower.grow(GrowthOptions(choices, choices.criterion, **limits), plan=plan, candidate_floor=0.0)


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_a_forced_grouping_keeps_its_groups_under_every_algorithm(algorithm):
    nodes, candidates = grow(forcing(KIND, groups=[[0, 3], [1, 2]]), algorithm)

    assert groups_of(nodes, 0) == [[0, 3], [1, 2]]
    assert nodes.class_counts[children_of(nodes, 0)].tolist() == [[3, 1], [2, 2]]
    assert nodes.feature[children_of(nodes, 0)[1]] == X  # It grows on below.
    assert candidates.feature[candidates.node == 0].tolist() == [KIND, X, KIND]  # The last is its own best split.


@pytest.mark.parametrize(
    ("algorithm", "weights"), [("id3", [2, 2, 5]), ("cart", [2, 2, 5]), ("c4.5", [2.25, 2.25, 4.5])]
)
def test_missing_values_at_a_forced_test_lose_no_weight(algorithm, weights):
    columns = {name: [*cells, added] for (name, cells), added in zip(COLUMNS.items(), [None, 9, "no"], strict=True)}

    nodes, _ = grow(forcing(KIND, groups=[[0], [1], [2, 3]]), algorithm, columns)

    assert nodes.weight[children_of(nodes, 0)].tolist() == weights


@pytest.mark.parametrize(
    ("plan", "limits", "fault"),
    [
        (forcing(X, 8.0), {}, "without rows"),
        (forcing(KIND, groups=[[0], [1, 2]]), {}, "no branch for a category"),
        (forcing(X), {"min_leaf_count": 5}, "has no split"),
        (forcing(X, 4.0), {"directions": np.array([0, -1])}, "monotonic"),
    ],
)
def test_a_forced_test_is_held_to_the_limits(plan, limits, fault):
    with pytest.raises(InvalidOption, match=fault):
        grow(plan, **limits)


def test_a_plan_pins_tests_and_regrows_below_them():
    stump, _ = grow(forcing(KIND, groups=[[0, 1, 2], [3]]), "id3", max_depth=1)

    nodes, _ = grow(keeping(stump, pinned=True, at_leaves=REGROW), "id3")

    # Kinds a to c have x = 1, 2, 3 (no) and 5, 6, 7 (yes); kind d has two of no.
    assert (nodes.feature.tolist(), nodes.threshold[1]) == ([KIND, X, -1, -1, -1], 4)
    assert nodes.class_counts.tolist() == [[5, 3], [3, 3], [3, 0], [0, 3], [2, 0]]


def test_a_subtree_grown_on_its_own_rows_grafts_into_the_whole_tree():
    whole, _ = grow(regrowing())
    stump, _ = grow(regrowing(), max_depth=1)
    high = {
        name: [cell for cell, x in zip(cells, COLUMNS["x"], strict=True) if x > 4] for name, cells in COLUMNS.items()
    }

    joined, _ = graft(stump, {2: grow(regrowing(), columns=high)[0]})

    assert len(whole.test) == 5
    assert [array.tolist() for array in joined] == [array.tolist() for array in whole]
