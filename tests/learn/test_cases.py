"""Inputs that other tree tools get wrong."""

import json
import sys

import numpy as np
import pytest

from gainwood.errors import AbsentColumn, InvalidValue, TooLarge, TreeTooLarge
from gainwood.learn.fit import fit
from gainwood.learn.options import TrainingOptions
from gainwood.tree.nodes import PRESENCE
from gainwood.tree.predict import predict
from gainwood.tree.stored import pack_tree, unpack_tree
from tests.learn import samples
from tests.support.trees import encode, labels, table_of, train

LARGEST, SMALLEST = sys.float_info.max, 5e-324
each_algorithm = pytest.mark.parametrize("algorithm", samples.ALGORITHMS)


def reloaded(tree):
    return unpack_tree(b"".join(pack_tree(tree)))


def answers(tree, *values):
    return labels(reloaded(tree), [{"x": value} for value in values])


def codes(tree):
    return [warning.code for warning in tree.about.warnings]


def test_a_threshold_is_compared_in_64_bits():
    assert answers(train({"x": [1, 2, 3, 4], "y": "aabb"}), 2.5, 2.50000001) == ["a", "b"]


def test_a_value_on_the_threshold_goes_left():
    assert answers(train({"x": [10, 20], "y": "ab"}), 15) == ["a"]


@each_algorithm
@pytest.mark.parametrize("copies", [1, 8], ids=["listed", "binned"])
@pytest.mark.parametrize(
    "x",
    [
        [1e-9, 2e-9, 8e-9, 9e-9],
        [20270103, 20270103, 20270104, 20270104],
        [2**53 - 1, 2**53 - 1, 2**53, 2**53],
        [-LARGEST, -LARGEST, LARGEST, LARGEST],
        [0, np.nextafter(LARGEST, 0), LARGEST, LARGEST],
        [-LARGEST, -LARGEST, np.nextafter(-LARGEST, 0), 0],
        [0.0, -0.0, SMALLEST, SMALLEST],
        [-SMALLEST, -SMALLEST, -0.0, 0.0],
        [SMALLEST, SMALLEST, 2 * SMALLEST, LARGEST],
        [-1e300, 1.0, np.nextafter(1.0, 2), 1e300],
        [0.1, 0.3, 0.1 + 0.2, 0.5],
    ],
    ids=str,
)
def test_any_two_floats_can_be_parted(x, copies, algorithm):
    table = samples.from_arrays(x=np.repeat(np.array(x, float), copies), y=np.repeat([0, 0, 1, 1], copies))
    tree = reloaded(train(table, algorithm=algorithm))

    assert tree.nodes.class_counts[1:].tolist() == [[2 * copies, 0], [0, 2 * copies]]
    assert samples.predicted(tree, table).decisions.tolist() == samples.column_of(table, "y").tolist()


def test_a_crowd_of_neighbouring_floats_beside_an_outlier_is_sorted():
    steps = np.random.default_rng(0).permutation(3_000)
    x = np.append(1.0 + steps * 2.0**-52, [1e300, np.nan, -1e300])
    tree = train(samples.from_arrays(x=x, y=np.append(steps >= 1_000, [1, 1, 0])))

    assert tree.nodes.class_counts.tolist() == [[1_001, 2_002], [1_001, 0], [0, 2_002]]


def test_both_zeros_are_one_value():
    assert train(samples.from_arrays(x=[0.0, -0.0], y=[0, 1])).leaf_count == 1


def test_a_threshold_is_the_short_number_that_one_would_write():
    assert repr(train({"x": [0.001, 0.002, 0.003, 0.004], "y": "aabb"}).nodes.threshold[0].item()) == "0.0025"
    assert repr(train({"x": [0.1, 0.7], "y": "ab"}).nodes.threshold[0].item()) == "0.4"


@pytest.mark.parametrize("options", [{}, {"max_leaves": 3}, {"pruning": "cost_complexity", "alpha": 0}], ids=str)
@pytest.mark.parametrize(
    "y",
    [[1e15 + 1, 1e15 + 1, 1e15 + 2, 1e15 + 4], [1e-9, 1e-9, 2e-9, 1e100], [1e308] * 4, [0, 0, 1e-200, 3e-200]],
    ids=str,
)
def test_a_regression_target_loses_no_digits(y, options):
    table = samples.from_arrays(x=np.arange(4.0), y=np.array(y, float))

    assert samples.predicted(reloaded(train(table, task="regression", **options)), table).labels() == y


def test_a_target_whose_variance_overflows_is_refused():
    with pytest.raises(InvalidValue, match=r"'y'.*overflow"):
        train(samples.from_arrays(x=[1.0, 2.0], y=[-1e200, 1e200]), task="regression")


@pytest.mark.parametrize("algorithm", ["id3", "cart"])
def test_missing_values_learn_their_side(algorithm):
    assert answers(train({"x": [1, 2, 8, 9, 9, None, None], "y": "aabbbaa"}, algorithm=algorithm), None) == ["a"]


@pytest.mark.parametrize("algorithm", ["id3", "cart"])
def test_being_missing_can_be_the_signal(algorithm):
    tree = train({"x": [1, 2, 3, None, None], "y": "aaabb"}, algorithm=algorithm)

    assert (tree.nodes.test[0], tree.leaf_count) == (PRESENCE, 2)
    assert answers(tree, None, -1e300, 1e300) == ["b", "a", "a"]


@pytest.mark.parametrize("algorithm", ["id3", "cart"])
def test_the_lower_of_tied_thresholds_wins_whichever_side_the_missing_values_take(algorithm):
    tree = train({"x": [1, 2, 3, None], "y": "abaa"}, algorithm=algorithm)

    assert (tree.nodes.threshold[0], tree.nodes.missing_branch[0]) == (1.5, 0)


def test_an_unseen_category_follows_the_crowd_with_a_warning():
    tree = train({"x": ["red", "red", "red", "blue"], "y": "aaab"})
    predictions = predict(tree, encode(tree, [{"x": "blue"}, {"x": "green"}]))

    assert predictions.labels() == ["b", "a"]
    assert [(warning.code, warning.rows) for warning in predictions.warnings] == [("unseen_category", [1])]


def test_punctuation_stays_in_names_and_values():
    name, values = 'R&D "tier"', ["Cork, IE", "O'Neil", "<5"]

    assert labels(reloaded(train({name: values, "y": "abc"})), [{name: value} for value in values]) == list("abc")


@each_algorithm
def test_a_size_limit_counts_weight_and_not_rows(algorithm):
    options = {"algorithm": algorithm, "min_leaf_count": 5}
    weighted = train({"x": [1, 2, 1.2], "y": "abc", "w": [30, 30, 0]}, weight="w", **options)

    assert weighted.leaf_count == 2
    assert weighted.fingerprint == train({"x": [1] * 30 + [2] * 30, "y": "a" * 30 + "b" * 30}, **options).fingerprint


def test_ten_tenths_fill_a_leaf_of_one():
    table = {"x": list(range(20)), "y": "a" * 10 + "b" * 10, "w": [0.1] * 20}

    assert train(table, weight="w", min_leaf_count=1).leaf_count == 2


@pytest.mark.parametrize("weight", [-1.0, np.nan, 1e300])
def test_a_weight_that_is_no_count_is_refused(weight):
    with pytest.raises(InvalidValue, match="'w'"):
        train(samples.from_arrays(x=[1.0, 2.0], y=[0, 1], w=[1.0, weight]), weight="w")


@each_algorithm
@pytest.mark.parametrize("pruning", ["none", "error_based", "cost_complexity"])
def test_weights_of_very_different_sizes_give_a_valid_tree(algorithm, pruning):
    w = 10.0 ** np.random.default_rng(0).uniform(-12, 12, 300)
    table = samples.from_arrays(**samples.arrays(0, 300, n_classes=3, missing=0.2), w=w)
    tree = reloaded(train(table, algorithm=algorithm, pruning=pruning, weight="w"))

    assert tree.nodes.weight[0] == pytest.approx(w.sum())


@pytest.mark.parametrize("weight", [1.0, 1e9, 1e14])
def test_c45_shares_out_a_row_in_proportion_however_heavy(weight):
    table = {"x": [1, 2, 3, 4, 5, 6, 7, None], "y": "aabbbbba", "w": [weight] * 8}

    assert train(table, algorithm="c4.5", weight="w").nodes.weight / weight == pytest.approx([8, 16 / 7, 40 / 7], 1e-7)


def test_leaves_with_one_label_keep_their_own_probabilities():
    tree = train({"x": [0, 0, 1, 1], "y": ["n", "y", "n", "y"], "w": [99, 1, 60, 40]}, weight="w")

    assert predict(tree, encode(tree, [{"x": 0}, {"x": 1}])).answers[:, 1].tolist() == [0.01, 0.4]


def test_a_very_deep_tree_needs_no_recursion():
    x = list(range(1_500))
    tree = train({"x": x, "y": [value % 2 for value in x]})

    assert (tree.depth, tree.leaf_count) == (1_499, 1_500)
    assert answers(tree, *x) == [value % 2 for value in x]


@pytest.mark.parametrize("y", [[False, True], ["01", "1"], [10, 20], ["10", "20"]], ids=str)
def test_labels_come_back_in_their_own_type(y):
    assert json.dumps(answers(train({"x": [1, 2], "y": y}), 1, 2)) == json.dumps(y)


def test_columns_match_by_name_and_a_misspelt_one_is_refused():
    tree = train({"z": [1, 2], "a": [5, 5], "y": "ab"})

    assert labels(tree, [{"a": 1, "z": 2}, {"z": 2, "a": 1}]) == ["b", "b"]
    with pytest.raises(AbsentColumn, match="'z'"):
        labels(tree, [{"z": 2, "a": 1}, {"zz": 2, "a": 1}])


@each_algorithm
def test_a_column_of_ids_gets_a_warning(algorithm):
    tree = train({"id": [f"r{row}" for row in range(200)], "x": [1, 2] * 100, "y": "ab" * 100}, algorithm=algorithm)

    assert "id" in [warning.column for warning in tree.about.warnings]


@each_algorithm
@pytest.mark.parametrize("pruning", ["none", "min_gain", "entropy_loss", "error_based", "cost_complexity"])
@pytest.mark.parametrize(
    "columns",
    [
        {"x": [1], "y": "a"},
        {"x": [1, 2, 3, 4, 5], "y": "aaaaa"},
        {"x": [7] * 5, "c": "kkkkk", "y": "aabab"},
        {"x": [None] * 5, "y": "aabab"},
        {"y": "aabab"},
    ],
    ids=["one row", "one class", "constant", "empty", "no feature"],
)
def test_a_table_with_nothing_to_learn_gives_one_leaf(columns, pruning, algorithm):
    tree = train(columns, algorithm=algorithm, pruning=pruning)

    assert (tree.node_count, tree.required_columns) == (1, [])
    assert answers(tree, 3) == ["a"]


@each_algorithm
def test_rows_without_a_target_are_counted_and_leave_no_trace(algorithm):
    tree = train({"c": "pqrpq", "y": ["a", "b", None, "a", "b"]}, algorithm=algorithm)
    warning = tree.about.warnings[codes(tree).index("rows_without_target")]

    assert (warning.rows, warning.row_count, tree.leaf_count) == ([2], 1, 2)
    assert tree.fingerprint == train({"c": "pqpq", "y": "abab"}, algorithm=algorithm).fingerprint


@pytest.mark.parametrize("algorithm", ["id3", "cart"])
@pytest.mark.parametrize("values", [[0, 1], ["p", "q"]], ids=str)
def test_xor_is_solved_through_a_split_that_gains_nothing(values, algorithm):
    rows = [{"a": a, "b": b} for a in values for b in values]
    tree = train({name: [row[name] for row in rows] for name in "ab"} | {"y": "nyyn"}, algorithm=algorithm)

    assert labels(tree, rows) == list("nyyn")


def test_fractional_frequency_weights_get_a_warning():
    table = {"x": [1, 2], "y": "ab", "w": [120.5, 340.25]}

    assert codes(train(table, weight="w")) == ["survey_weights"]
    assert codes(train(table, weight="w", weight_kind="sampling")) == []


def test_a_thousand_classes_train_and_one_more_is_refused():
    table = samples.from_arrays(x=np.arange(1_001.0), y=np.arange(1_001))
    fewer = table.subset(np.arange(1_000))

    assert samples.predicted(train(fewer, criterion="entropy"), fewer).decisions.tolist() == list(range(1_000))
    with pytest.raises(TooLarge, match="1,000 classes"):
        train(table)


@pytest.mark.parametrize("threads", [1, 2])
def test_growth_stops_past_max_nodes(threads):
    table, options = samples.generated(0, 6_000), TrainingOptions(target="y", algorithm="cart", pruning="none")
    n_nodes = train(table).node_count

    assert fit(table, options, threads=threads, max_nodes=n_nodes).node_count == n_nodes
    with pytest.raises(TreeTooLarge, match=f"{n_nodes - 1:,} nodes.*max_depth"):
        fit(table, options, threads=threads, max_nodes=n_nodes - 1)


@each_algorithm
def test_a_tree_limited_to_few_leaves_is_not_refused_for_its_size(algorithm):
    options = TrainingOptions(target="y", algorithm=algorithm, pruning="none", max_leaves=16)

    assert fit(samples.generated(0, 40_000), options, max_nodes=5_000).leaf_count <= 16


@pytest.mark.parametrize("threads", [1, 2])
@pytest.mark.parametrize(
    "options",
    [{"algorithm": "id3"}, {"algorithm": "c4.5"}, {"algorithm": "cart"}, {"algorithm": "cart", "max_leaves": 500}],
    ids=str,
)
def test_progress_rises_from_0_to_1(options, threads):
    shares = []
    table = samples.generated(0, 8_000, missing=0.2)
    fit(table, TrainingOptions(target="y", **options), threads=threads, progress=shares.append)

    assert any(0 < share < 1 for share in shares)
    assert 0 <= min(shares) <= max(shares) <= 1
    assert threads > 1 or shares == sorted(shares)


def test_progress_counts_the_folds_of_cross_validation():
    shares = []
    fit(
        table_of({"x": list(range(40)), "y": "ab" * 20}),
        TrainingOptions(target="y", algorithm="cart"),
        progress=shares.append,
    )

    assert shares[0] < 0.5
