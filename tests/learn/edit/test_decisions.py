"""Cut-offs and fixed predictions, against hand calculation and against the predictor's own rows."""

import numpy as np
import pytest

from gainwood.errors import InvalidOption
from gainwood.explain.estimates import estimate_of
from gainwood.learn.options import PruningOptions
from gainwood.learn.prune.stored import prune
from gainwood.tree.predict import predict
from tests.learn.samples import column_of, generated, predicted
from tests.support.edits import edit, warning_codes, with_leaves_reversed
from tests.support.trees import encode, labels, train

# Of ten rows each, 1, 3 and 6 are bad.
RISKS = {
    "x": [1] * 10 + [2] * 10 + [3] * 10,
    "y": [y for bad in (1, 3, 6) for y in ["bad"] * bad + ["good"] * (10 - bad)],
}
EACH = [{"x": 1}, {"x": 2}, {"x": 3}]


def accuracy(tree, table):
    return np.mean(predicted(tree, table).decisions == column_of(table, "y"))


@pytest.mark.parametrize(
    ("cutoff", "expected", "right"),
    [(0.1, "bbb", 10), (0.1 + 0.2, "gbb", 18), (0.3001, "ggb", 22), (0.7, "ggg", 20), (0, "bbb", 10), (1, "ggg", 20)],
)
def test_the_positive_class_is_predicted_from_the_cutoff_up(cutoff, expected, right):
    trained, edited = train(RISKS, cutoff=cutoff), edit(train(RISKS), cutoff=cutoff)

    for tree in (trained, edited):
        assert "".join(label[0] for label in labels(tree, EACH)) == expected
        assert tree.about.scores.training["accuracy"] == pytest.approx(right / 30)
        assert tree.about.scores.baseline["accuracy"] == pytest.approx(1 / 3 if cutoff < 1 / 3 else 2 / 3)
    assert trained.fingerprint == edited.fingerprint != train(RISKS).fingerprint


def test_the_cutoff_speaks_of_the_named_class():
    assert labels(train(RISKS, cutoff=0.8, positive_class="good"), EACH) == ["good", "bad", "bad"]


@pytest.mark.parametrize("algorithm", ["auto", "cart", "c4.5", "forest"])
def test_a_cutoff_changes_only_decisions_and_accuracy(algorithm):
    table = generated(1, 150, missing=0.1)
    options = {"algorithm": algorithm, "pruning": None, "cross_validate": algorithm != "forest"}

    plain, low, zero = (train(table, **options, cutoff=cutoff) for cutoff in (None, 0.2, 0))

    assert all(map(np.array_equal, plain.nodes, low.nodes))
    rows = predicted(low, table)
    assert np.array_equal(rows.decisions == low.positive_class, rows.answers[:, low.positive_class] >= 0.2 - 1e-9)
    own, flagging_all = (each.about.scores.cross_validated or each.about.scores.out_of_bag for each in (plain, zero))
    assert flagging_all["accuracy"] == pytest.approx(np.mean(column_of(table, "y") == zero.positive_class))
    assert flagging_all["roc_auc"] == own["roc_auc"]
    if algorithm != "forest":
        assert low.about.scores.training["accuracy"] == pytest.approx(accuracy(low, table))


def test_a_forest_takes_a_new_cutoff_and_drops_the_scores_of_the_old_one():
    forest = edit(train(RISKS, algorithm="forest"), cutoff=0.2)

    assert labels(forest, EACH) == ["good", "bad", "bad"]
    assert forest.about.scores.out_of_bag is None
    assert forest.about.scores.baseline["accuracy"] == pytest.approx(1 / 3)


@pytest.mark.parametrize(
    ("table", "options", "words"),
    [
        (RISKS, {"costs": "balanced"}, "without costs"),
        ({"x": [1, 2, 3], "y": list("abc")}, {}, "two classes"),
        ({"x": [1, 2], "y": [0.5, 1.5]}, {"task": "regression"}, "classes"),
    ],
)
def test_a_cutoff_needs_two_classes_and_no_costs(table, options, words):
    with pytest.raises(InvalidOption, match=words):
        train(table, cutoff=0.2, **options)
    with pytest.raises(InvalidOption, match=words):
        edit(train(table, **options), cutoff=0.2)


def test_a_fixed_leaf_keeps_its_measured_probabilities():
    tree = train(RISKS)
    leaf = int(predict(tree, encode(tree, EACH)).node_ids[0])

    fixed = edit(edit(tree, node=leaf, prediction="bad"), cutoff=0.5)

    assert labels(fixed, EACH) == ["bad", "good", "bad"]
    assert np.array_equal(fixed.nodes.answer, tree.nodes.answer)
    assert fixed.about.scores.training["accuracy"] == pytest.approx((1 + 7 + 6) / 30)
    assert estimate_of(fixed, leaf)["detail"].endswith(
        "fixed the prediction here as bad. By its rows it would be good."
    )
    assert [each["description"] for each in fixed.about.edits] == [
        "Fixed the prediction as bad for the rows where x <= 1.5.",
        "Set the cut-off to predict bad from a probability of 0.5 up.",
    ]
    released = edit(fixed, node=leaf, leaf=True)
    assert (labels(released, EACH), warning_codes(released)) == (["good", "good", "bad"], ["edits_replaced"])


def test_in_a_blend_a_fixed_leaf_is_certain_for_the_decision_only():
    tree = train({"x": list("aaaaaabbbb"), "y": ["no"] * 6 + ["yes"] * 3 + ["no"]}, algorithm="c4.5")

    blended = predict(fixed := edit(tree, node=2, prediction="yes"), encode(tree, [{"x": None}]))

    # The leaves have 6 and 4 rows, so the vote for yes is 0.4, where its probability is 0.4 × 0.75.
    assert blended.answers[0] == pytest.approx([0.7, 0.3])
    assert [labels(edit(fixed, cutoff=cutoff), [{"x": None}])[0] for cutoff in (0.4, 0.41)] == ["yes", "no"]
    assert labels(edit(tree, cutoff=0.4), [{"x": None}]) == ["no"]


@pytest.mark.parametrize("with_rows", [False, True])
def test_training_accuracy_counts_fixed_leaves_in_blends(with_rows):
    table = generated(2, 200, missing=0.2)
    tree = with_leaves_reversed(train(table, algorithm="c4.5", max_depth=3))

    edited = edit(tree, table if with_rows else None, cutoff=0.3)

    assert len(predicted(edited, table).blended_rows) > 20
    assert edited.about.scores.training["accuracy"] == pytest.approx(accuracy(edited, table))


def test_a_fixed_value_is_the_answer_and_the_mean_stays():
    tree = edit(train({"x": [1, 1, 2, 2], "y": [0.5, 1.5, 7.5, 8.5]}), node=1, prediction=0)

    assert labels(tree, [{"x": 1}, {"x": 2}]) == [0.0, 8.0]
    assert tree.nodes.mean.tolist() == [4.5, 1.0, 8.0]
    assert tree.about.scores.training["rmse"] == pytest.approx(((0.25 + 2.25 + 0.25 + 0.25) / 4) ** 0.5)
    assert estimate_of(tree, 1)["adjustment"] == "fixed"
    assert labels(edit(tree, node=1, leaf=True), [{"x": 1}]) == [1.0]


@pytest.mark.parametrize(
    "options",
    [
        {"alpha": 9},
        {"min_gain": 9},
        {"pruning": "entropy_loss", "alpha": 999},
        {"confidence_factor": 1e-4},
        {"max_leaves": 1},
        {"max_depth": 1},
    ],
)
def test_no_pruning_removes_a_fixed_leaf(options):
    table = generated(3, 200)
    tree = train(table, max_depth=4)
    leaf = int(np.flatnonzero(tree.depths == 4)[-1])
    fixed = edit(tree, node=leaf, prediction=tree.classes[tree.decisions[leaf] - 1])

    pruned = prune(fixed, PruningOptions(**options))

    ((new_id, label),) = pruned.about.fixed_predictions.items()
    assert np.array_equal(predicted(pruned, table).node_ids == new_id, predicted(tree, table).node_ids == leaf)
    assert pruned.prediction_at(new_id) == label != tree.prediction_at(leaf)
    assert pruned.about.pruning_path[-1].leaf_count == 5 <= pruned.leaf_count < tree.leaf_count
    assert pruned.about.scores.baseline == pytest.approx(tree.about.scores.baseline)
    assert ("limit_overruled" in warning_codes(pruned)) == ("max" in str(options))


def test_a_fixed_prediction_must_keep_the_monotonic_order():
    tree = train(RISKS, monotonic={"x": "increasing"}, positive_class="bad")
    low, middle, _ = predict(tree, encode(tree, EACH)).node_ids.tolist()

    allowed = edit(tree, node=middle, prediction="bad")

    assert labels(allowed, EACH) == ["good", "bad", "bad"]
    with pytest.raises(InvalidOption, match="break `monotonic` for 'x'"):
        edit(tree, node=low, prediction="bad")
    with pytest.raises(InvalidOption, match="break `monotonic`"):
        edit(allowed, cutoff=0.9)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"node": 1, "prediction": "bda"}, "no value of 'y'"),
        ({"node": 1, "prediction": "?"}, "one of the classes"),
        ({"node": 9, "leaf": True}, "no node 9"),
        ({"node": 1}, "Say what to change"),
        ({"node": 1, "leaf": False}, "Say what to change"),
        ({"leaf": True}, "Say what to change"),
        ({"node": 1, "cutoff": 0.1}, "Say what to change"),
        ({"node": 1, "leaf": True, "grow": True}, "one change"),
    ],
)
def test_what_is_no_edit_is_refused(change, words):
    with pytest.raises(InvalidOption, match=words):
        edit(train(RISKS), **change)


def test_a_cutoff_that_flags_every_row_allows_no_leaf_that_does_not():
    with pytest.raises(InvalidOption, match="not even certainty"):
        edit(train(RISKS, cutoff=0), node=0, prediction="good")


def test_a_pruning_that_leaves_no_leaf_above_the_cutoff_says_so():
    rows = {"x": [1] * 20 + [2] * 10 + [3] * 2, "y": ["good"] * 20 + ["good", "bad"] * 5 + ["bad"] * 2}
    tree = edit(train(rows), cutoff=0.9)  # The leaves have 0, 0.5 and 1, and the last two together 7/12.

    assert warning_codes(tree) == []
    assert warning_codes(prune(tree, PruningOptions(max_leaves=2))) == ["class_never_predicted"]
