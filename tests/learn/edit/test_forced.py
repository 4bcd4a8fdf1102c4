"""`first_split`. What grows below it is held against trees that are trained on each branch's rows."""

import numpy as np
import pytest

from gainwood.errors import GainwoodError
from gainwood.explain.report import node_report
from gainwood.learn.options import PruningOptions
from gainwood.learn.prune.stored import prune
from gainwood.tree.nodes import BLEND, children_of, groups_of
from gainwood.tree.validate import validate
from tests.learn.samples import ALGORITHMS, arrays, column_of, from_arrays, generated, predicted
from tests.support.edits import edit, warning_codes
from tests.support.trees import labels, train

TABLE = {
    "x": [1, 2, 3, 4, 5, 6, 7, 8] * 2,
    "kind": list("abcabcab") * 2,
    "day": [f"2024-01-0{day}" for day in (1, 5, 2, 6, 3, 7, 4, 8)] * 2,
    "y": (["no"] * 4 + ["yes"] * 4) * 2,
}
GROUPS = [["v0005", "v0001"], ["v0000"], ["v0002", "v0003", "v0004"]]


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_below_a_forced_test_grow_the_trees_of_its_branches(algorithm):
    table = generated(1, 400)
    tree = train(table, algorithm=algorithm, max_depth=3, first_split={"feature": "x0", "threshold": 0.3})

    for branch in (column_of(table, "x0") <= 0.3, column_of(table, "x0") > 0.3):
        rows = table.subset(np.flatnonzero(branch))
        alone = train(rows, algorithm=algorithm, max_depth=2)
        np.testing.assert_allclose(predicted(tree, rows).answers, predicted(alone, rows).answers)
    assert (tree.nodes.threshold[0], tree.about.forced_tests) == (0.3, [0])


@pytest.mark.parametrize("algorithm", [*ALGORITHMS, "auto"])
@pytest.mark.parametrize("options", [{}, {"max_leaves": 5}, {"alpha": 9}, {"confidence_factor": 0.01}], ids=str)
def test_a_useless_forced_test_survives_all_pruning(algorithm, options):
    columns = arrays(2, 150, missing=0.1)
    table = from_arrays(**columns | {"x4": np.random.default_rng(0).integers(-1, 6, 150)})

    tree = validate(train(table, "y", algorithm, None, first_split={"feature": "x4", "groups": GROUPS}, **options))

    for each in (tree, prune(tree, PruningOptions(alpha=9))):
        assert (each.nodes.feature[0], groups_of(each.nodes, 0)) == (4, [[1, 5], [0], [2, 3, 4]])
        assert each.about.pruning_path[-1].leaf_count == 3
        assert each.about.scores.baseline["accuracy"] == pytest.approx(np.bincount(columns["y"]).max() / 150)
    assert tree.leaf_count <= options.get("max_leaves", 150)
    assert tree.about.scores.training["accuracy"] == pytest.approx(
        np.mean(predicted(tree, table).decisions == columns["y"])
    )


@pytest.mark.parametrize("algorithm", ALGORITHMS)
@pytest.mark.parametrize("feature", ["x0", "x4"])
def test_with_only_a_feature_the_test_is_that_of_a_stump_on_it(algorithm, feature):
    table = generated(3, 400, missing=0.05, noise=0.1)

    tree = train(table, algorithm=algorithm, first_split={"feature": feature})

    stump = train(table, algorithm=algorithm, features=[feature], max_depth=1)
    assert stump.leaf_count > 1
    assert (tree.nodes.threshold[0], groups_of(tree.nodes, 0)) == (stump.nodes.threshold[0], groups_of(stump.nodes, 0))


@pytest.mark.parametrize("algorithm", ["cart", "auto"])
def test_the_folds_are_held_to_the_forced_test_too(algorithm):
    random = np.random.default_rng(0)
    signal = random.normal(size=300)
    table = from_arrays(noise=random.normal(size=300), signal=signal, y=signal > 0)

    tree = train(table, "y", algorithm, None, max_depth=1, first_split={"feature": "noise"})

    assert tree.about.scores.cross_validated["accuracy"] < 0.6  # A free stump is always right.


def test_a_fold_that_lacks_a_forced_branch_does_not_stop_the_training():
    table = TABLE | {"kind": ["rare"] + ["usual"] * 15}

    tree = train(table, "y", "auto", None, first_split={"feature": "kind", "groups": [["rare"], ["usual"]]})

    assert tree.nodes.weight[children_of(tree.nodes, 0)].tolist() == [1, 15]


def test_a_forced_test_stands_beside_the_one_that_it_overruled():
    def candidates(threshold):
        root = node_report(train(TABLE, "y", "id3", first_split={"feature": "x", "threshold": threshold}), "")["nodes"][
            0
        ]
        assert root["split"]["forced"]
        return [(each["feature"], each["threshold"], each["verdict"], each["gain"]) for each in root["candidates"]]

    # Above 2 are two of no and four of yes: 1 − 0.75 × 0.9183 bits.
    assert candidates(2)[:2] == [("x", 2, "chosen", pytest.approx(0.3113, abs=1e-4)), ("x", 4.5, "overruled", 1.0)]
    assert [feature for feature, *_ in candidates(4)].count("x") == 1


def test_dates_and_ordered_levels_are_thresholds():
    ordered = {"kind": ["c", "a", "b"]}
    by_date = train(TABLE, max_depth=1, first_split={"feature": "day", "threshold": "2024-01-02"})
    by_level = train(TABLE, ordered=ordered, first_split={"feature": "kind", "threshold": "a"})
    by_groups = train(TABLE, ordered=ordered, first_split={"feature": "kind", "groups": [["c", "a"], ["b"]]})

    assert by_date.nodes.weight.tolist() == [16, 4, 12]
    assert groups_of(by_level.nodes, 0) == [[0, 2], [1]]
    assert by_level.fingerprint == by_groups.fingerprint


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_missing_values_go_where_the_test_says(algorithm):
    table = TABLE | {"kind": [None, *TABLE["kind"][1:]]}

    def grown(**test):
        return train(table, "y", algorithm, None, first_split={"feature": "kind"} | test)

    listed, usual = grown(groups=[["c", None], ["a", "b"]]), grown(groups=[["c"], ["a", "b"]])
    assert listed.nodes.weight[children_of(listed.nodes, 0)].tolist() == [5, 11]
    assert listed.fingerprint == grown(groups=[["c"], ["a", "b"]], missing_branch=0).fingerprint
    assert usual.nodes.missing_branch[0] == (BLEND if algorithm == "c4.5" else 1)


def test_a_policy_covers_the_categories_that_no_row_at_its_node_has():
    table = TABLE | {"kind": list("aabbaacc") * 2}  # Up to x = 4 there is no c.
    split = {"feature": "kind", "groups": [["a"], ["b", "c"]]}

    tree = edit(edit(train(table), table, node=1, split=split), node=3, prediction="yes")

    assert labels(tree, [{"x": 1, "kind": kind} for kind in "abc"]) == ["no", "yes", "yes"]


def test_size_limits_yield_to_a_forced_test_with_a_warning():
    split = {"feature": "kind", "groups": [["a"], ["b"], ["c"]]}

    tree = train(TABLE, first_split=split, max_leaves=2, min_leaf_count=5)

    assert (tree.leaf_count, warning_codes(tree).count("limit_overruled")) == (3, 2)


@pytest.mark.parametrize(
    ("split", "options", "words"),
    [
        ({"feature": "x", "threshold": 8}, {}, "none here has more than 8 in 'x'"),
        ({"feature": "x", "threshold": "?"}, {}, "stands for a missing value"),
        ({"feature": "x", "groups": [[1], [2]]}, {}, "takes a `threshold`"),
        ({"feature": "kind", "threshold": "a"}, {}, "have no order"),
        ({"feature": "kind", "groups": [["a"], ["b"]]}, {}, "'c' in 'kind', for which"),
        ({"feature": "kind", "groups": [["a"], ["b", "c", "d"]]}, {}, "no value of 'kind'"),
        ({"feature": "kind", "groups": [["a", "b"], ["b", "c"]]}, {}, "'b' twice"),
        ({"feature": "kind", "groups": [["a", "b", "c"], []]}, {}, "without rows"),
        ({"feature": "kind", "groups": [["a", None], ["b", "c", None]]}, {}, "two branches"),
        ({"feature": "kind", "groups": [["a", "c"], ["b"]]}, {"ordered": {"kind": list("abc")}}, "low levels"),
        ({"feature": "y"}, {}, "not a feature"),
        ({"feature": "x"}, {"algorithm": "forest"}, "no meaning for a forest"),
        ({"feature": "x", "threshold": 4}, {"monotonic": {"x": "decreasing"}}, "against `monotonic`"),
        ({"feature": "x"}, {"monotonic": {"x": "decreasing"}, "algorithm": "auto"}, "has no split"),
    ],
)
def test_a_test_that_cannot_be_made_is_refused(split, options, words):
    with pytest.raises(GainwoodError, match=words) as refusal:
        train(TABLE, first_split=split, **options)

    assert refusal.value.status == 422
