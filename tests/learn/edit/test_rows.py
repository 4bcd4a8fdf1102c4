"""Edits that read rows: growing anew, forcing a test below the root, and recounting."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from gainwood.errors import GainwoodError, InvalidOption, Notice
from gainwood.evaluate.labelled import evaluate_table
from gainwood.explain.report import node_report
from gainwood.explain.rules.checks import check
from gainwood.explain.rules.types import Rule
from gainwood.export.importing import from_json
from gainwood.export.json import to_json
from gainwood.tree.nodes import LEAF, children_of, groups_of
from gainwood.tree.unverified import as_unverified
from tests.learn.samples import arrays, assert_same, column_of, from_arrays, generated, plain, predicted
from tests.support.edits import edit, warning_codes
from tests.support.trees import as_version_1, labels, table_of, train

LEVELS = {"x4": [f"v000{code}" for code in (3, 0, 5, 1, 4, 2)]}
UP = {"monotonic": {"x0": "increasing", "x3": "decreasing"}}
WAYS = {
    "id3": {"algorithm": "id3", "min_gain": 0.2, "pruning": None},
    "c4.5": {"algorithm": "c4.5", "max_depth": 4},
    "cart": {"pruning": None},
    "costs": {"alpha": 0.005, "pruning": None, "costs": "balanced", "n_classes": 3},
    "entropy loss": {"pruning": "entropy_loss", "alpha": 4},
    "leaves": {"max_leaves": 9},
    "weights": {"weight": "w", "min_leaf_count": 20},
    "ordered": {"ordered": LEVELS, "max_depth": 5},
    "monotonic": UP | {"n_classes": 0, "max_depth": 5},
    "shrunk": UP | {"algorithm": "auto", "pruning": None, "min_leaf_count": 5, "positive_class": "v0000"},
    "distilled": UP | {"algorithm": "auto", "pruning": None, "n_classes": 0},
}
SMALL = {"x": [1, 2, 3, 4], "kind": list("abab"), "y": ["no", "no", "no", "yes"]}


def rows_of(way, seed=1, n_rows=300):
    columns = arrays(seed, n_rows, n_classes=WAYS[way].get("n_classes", 2), missing=0.05)
    weights = {"w": np.random.default_rng(seed).integers(1, 4, n_rows) * 1.0} if "weight" in WAYS[way] else {}
    return from_arrays(**columns, **weights)


@cache
def grown(way):
    table = rows_of(way)
    return table, train(table, **{name: value for name, value in WAYS[way].items() if name != "n_classes"})


def splits(tree):
    return np.flatnonzero(tree.nodes.test != LEAF).tolist()


def assert_has_the_counts_of(tree, table):
    ends, y = predicted(tree, table), column_of(table, "y")
    weight = column_of(table, "w") if "weight" in tree.about.parameters else np.ones(len(y))
    assert tree.nodes.weight[0] == pytest.approx(weight.sum())
    for node in () if tree.blends else range(len(tree.depths)):
        here = (node <= ends.node_ids) & (ends.node_ids < node + tree.subtree_sizes[node])
        if tree.classes:
            assert (
                tree.nodes.class_counts[node].tolist() == np.bincount(y[here], weight[here], len(tree.classes)).tolist()
            )
        else:
            assert tree.nodes.mean[node] == pytest.approx(y[here].mean())
    if tree.classes:
        assert tree.about.scores.training["accuracy"] == pytest.approx(np.average(ends.decisions == y, weights=weight))
    assert (tree.about.scores.cross_validated, tree.about.comparison) == (None, [])
    assert all(step.cross_validated is None for step in tree.about.pruning_path)


def test_the_ways_are_what_they_are_called():
    assert grown("distilled")[1].about.parameters["prior"] == "forest"
    assert grown("shrunk")[1].about.parameters["shrinkage"] > 0
    assert grown("c4.5")[1].blends
    assert 4 in grown("ordered")[1].used_features


@pytest.mark.parametrize("way", [way for way in WAYS if way != "distilled"])
def test_a_subtree_that_was_cut_grows_back_as_it_was(way):
    table, tree = grown(way)

    for node in splits(tree)[:: len(splits(tree)) // 3 + 1]:
        again = edit(edit(tree, node=node, leaf=True), table, node=node, grow=True)

        assert_same(plain(again), plain(tree))
        assert set(again.candidates.node.tolist()) == set(splits(tree))
        assert again.about.counted_on is None


@pytest.mark.parametrize("way", WAYS)
def test_a_forced_test_changes_nothing_outside_its_node(way):
    table, tree = grown(way)
    node = int(max(children_of(tree.nodes, 0), key=lambda child: tree.nodes.weight[child]))

    edited = edit(tree, table, node=node, split={"feature": "x1", "threshold": 0})

    n_after = len(tree.depths) - node - int(tree.subtree_sizes[node])
    for name in ("feature", "threshold", "weight", "answer", "missing_branch"):
        old, new = getattr(tree.nodes, name), getattr(edited.nodes, name)
        assert np.array_equal(old[:node], new[:node])
        assert np.array_equal(old[len(old) - n_after :], new[len(new) - n_after :])
    assert (edited.nodes.feature[node], edited.nodes.threshold[node], edited.about.forced_tests) == (1, 0, [node])
    assert set(edited.candidates.node.tolist()) == set(splits(edited))
    assert_has_the_counts_of(edited, table)
    assert edited.depth <= WAYS[way].get("max_depth", 99)
    assert edited.leaf_count <= WAYS[way].get("max_leaves", 3 * tree.leaf_count)
    if "monotonic" in WAYS[way]:
        assert check(edited, "", [Rule(**UP)])["holds"]


@pytest.mark.parametrize("way", ["id3", "c4.5", "costs", "leaves", "monotonic"])
def test_forcing_the_root_is_training_with_first_split(way):
    (table, tree), split = grown(way), {"feature": "x2", "groups": [["v0001"], ["v0000", "v0002"]]}
    options = {name: value for name, value in WAYS[way].items() if name != "n_classes"}

    assert edit(tree, table, node=0, split=split).fingerprint == train(table, **options, first_split=split).fingerprint


@pytest.mark.parametrize("way", WAYS)
def test_recounting_on_the_training_rows_changes_nothing(way):
    table, tree = grown(way)

    assert edit(as_version_1(tree), table).fingerprint == tree.fingerprint


@pytest.mark.parametrize("way", ["c4.5", "cart", "weights", "ordered", "shrunk", "distilled"])
def test_recounting_keeps_the_tests_and_takes_all_statistics_from_the_rows(way):
    (table, tree), random = grown(way), np.random.default_rng(0)
    more = table.subset(np.append(np.arange(300), random.integers(0, 300, 30)))
    more.cells(0)[-1], more.cells(2)[-1] = 99.0, 0

    edited = edit(tree, more)

    tests = tree.nodes._fields.index("weight")
    assert all(map(np.array_equal, edited.nodes[:tests], tree.nodes[:tests]))
    assert_has_the_counts_of(edited, more)
    fresh = train(more, max_depth=1, weight=WAYS[way].get("weight"), ordered=WAYS[way].get("ordered")).about
    assert (edited.about.category_counts, edited.about.distributions) == (fresh.category_counts, fresh.distributions)
    assert (edited.columns[0].maximum, edited.about.counted_on.row_count) == (99.0, 330)
    assert edited.about.edits[0]["description"] == "Took all statistics from the 330 rows of rows.csv."
    assert "prior" not in edited.about.parameters
    for entry in node_report(edited, "")["nodes"]:
        assert entry["estimate"].get("adjustment") in (None, "monotonic")
        if entry["split"] and not tree.blends:
            assert sum(branch["count"] for branch in entry["candidates"][0]["branches"]) == entry["count"]


def test_rows_with_the_same_counts_still_give_their_own_candidates():
    tree = train(SMALL, algorithm="id3")

    edited = edit(tree, SMALL | {"kind": list("aaab")})

    gains = [node_report(each, "")["nodes"][0]["candidates"][1]["gain"] for each in (tree, edited)]
    assert gains == pytest.approx([0.8113 - 0.5, 0.8113], abs=1e-4)


def test_edits_follow_their_nodes_as_ids_shift():
    table = generated(4, 300)
    tree = train(table, max_depth=3)
    right = int(children_of(tree.nodes, 0)[1])
    tree = edit(tree, table, node=right, split={"feature": "x2", "groups": [["v0000"], ["v0001"], ["v0002"]]})
    tree = edit(tree, node=right + 1, prediction="v0000")

    cut = edit(tree, node=1, leaf=True)
    again = edit(edit(cut, table, node=1, grow=True), table.subset(np.tile(np.arange(300), 2)))

    assert (cut.about.forced_tests, cut.about.fixed_predictions) == ([2], {3: "v0000"})
    assert (again.about.forced_tests, again.about.fixed_predictions) == ([right], {right + 1: "v0000"})
    assert groups_of(again.nodes, right) == [[0], [1], [2]]
    assert [each.get("node") for each in again.about.edits] == [right, right + 1, 1, 1, None]
    replaced = edit(again, table, node=0, grow=True)
    assert (replaced.about.forced_tests, replaced.about.fixed_predictions) == ([], {})
    assert "edits_replaced" in warning_codes(replaced)


def test_at_the_limit_nothing_grows_but_a_forced_test_is_made():
    table = generated(4, 300)
    tree = train(table, max_depth=1)

    forced = edit(tree, table, node=1, split={"feature": "x0"})

    assert warning_codes(edit(tree, table, node=1, grow=True)) == ["nothing_grown"]
    assert (forced.leaf_count, warning_codes(forced)) == (3, ["limit_overruled"])


def test_a_new_category_is_counted_where_the_tree_sends_it():
    table = {"kind": list("bbbdd"), "y": list("nnnyy")}
    later = {"kind": list("abcdd"), "y": list("ynyyy")}

    cart, id3 = (edit(train(table, algorithm=algorithm), later) for algorithm in ("cart", "id3"))

    assert cart.nodes.class_counts.tolist() == [[1, 4], [1, 2], [0, 2]]  # CART sends it down the heavier branch.
    assert labels(cart, [{"kind": "a"}]) == ["y"]
    assert (cart.columns[0].categories, groups_of(cart.nodes, 0)) == (tuple("abcd"), [[1], [3]])
    assert id3.nodes.class_counts.tolist() == [[1, 2], [1, 0], [0, 2]]  # ID3 has no branch for it.
    assert [(each.code, each.rows) for each in id3.about.warnings] == [("rows_left_out", [0, 2])]
    assert edit(train(table, algorithm="id3"), later, node=0, grow=True).leaf_count == 4


def test_the_positive_class_stays_when_it_is_no_longer_the_rarer():
    tree = train({"x": [1, 1, 2], "y": ["good", "good", "bad"]}, cutoff=0.2)

    edited = edit(tree, {"x": [1, 1, 1, 2, 2], "y": ["good", "good", "bad", "bad", "bad"]})

    assert labels(edited, [{"x": 1}, {"x": 2}]) == ["bad", "bad"]


def test_recounting_verifies_an_imported_tree():
    table, tree = grown("leaves")
    bare = replace(tree, about=replace(as_unverified(tree.about), parameters={}))
    imported = from_json(
        to_json(bare).replace(b'"checksum": "', b'"checksum": "0'), max_nodes=99, max_columns=9, max_classes=2
    )

    edited = edit(imported, table)

    assert (len(imported.candidates.node), warning_codes(edit(imported, cutoff=0.4))) == (0, ["unverified_counts"])
    assert warning_codes(edited) == []
    np.testing.assert_allclose(edited.candidates.figures, tree.candidates.figures)
    assert edit(imported, table, node=0, grow=True).fingerprint == train(table, pruning=None).fingerprint


@pytest.mark.parametrize(
    ("options", "later", "words"),
    [
        ({}, SMALL | {"x": [1, 2, 3, 3]}, r"of all rows, none meets the condition x > 3\.5"),
        ({}, SMALL | {"y": ["no", "no", "maybe", "yes"]}, "never saw in 'y': 'maybe'"),
        ({}, {"kind": SMALL["kind"], "y": SMALL["y"]}, "lacks the column 'x'"),
        ({}, {"x": SMALL["x"]}, "lacks the column 'y'"),
        ({"weight": "w"}, SMALL, "the tree's `weight`"),
        ({"monotonic": {"x": "increasing"}}, SMALL | {"y": ["yes", "no", "no", "no"]}, "against `monotonic`"),
    ],
)
def test_rows_that_do_not_fit_the_tree_are_refused(options, later, words):
    tree = train(SMALL | {"w": [1] * 4}, features=["x", "kind"], **options)

    with pytest.raises(GainwoodError, match=words) as refusal:
        edit(tree, later)

    assert refusal.value.status == 422
    assert "allow_absent" not in refusal.value.detail


def test_a_dataset_may_lack_columns_that_the_tree_does_not_test():
    edited = edit(train(SMALL | {"z": [1, 2, 1, 1]}), {"x": [1, 4, 5], "y": ["no", "yes", "no"]})

    assert edited.nodes.class_counts.tolist() == [[2, 1], [1, 0], [1, 1]]


def test_a_forced_test_is_checked_against_the_rows_at_its_node():
    with pytest.raises(InvalidOption, match="none here has more than 3 in 'x'"):
        edit(train(SMALL), SMALL, node=1, split={"feature": "x", "threshold": 3})


def test_a_recount_keeps_the_warnings_about_columns_and_so_the_group_of_its_intervals():
    rows = {"x": [1, 1, 2, 2], "customer": [7, 7, 8, 8], "y": list("aabb")}
    tree = train(rows, ignore=["customer"])
    found = [Notice("group_column", "", "customer"), Notice("target_leak", "", "x"), Notice("rows_without_target", "")]
    later = {name: cells * 2 for name, cells in rows.items()}
    recounted = edit(replace(tree, about=replace(tree.about, warnings=found)), later)

    assert warning_codes(recounted) == ["group_column", "target_leak"]
    assert evaluate_table(recounted, table_of(later)).group == "customer"
